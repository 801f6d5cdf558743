import { type Node as FlowNode, Handle, type NodeProps, Position } from "@xyflow/react";
import type { Node } from "../answers";
import { Icon } from "../Icon";
import { statusOf, thousands, wordFor } from "../words";

export type CardNode = FlowNode<{ node: Node; selected: boolean; withNamespace: boolean; choose: (node: Node) => void }>;

const longName = 16;

function Badge({ node }: { node: Node }) {
  if (!node.mark || node.mark === "cause") return null;
  // There is no room for both a finding's severity and its code. The icon gives the severity.
  const isFinding = ["error", "warning", "info"].includes(node.mark);
  return (
    <span className={`badge tone-${node.mark}`}>
      <Icon name={node.mark} />
      <span className={isFinding && node.note ? "unseen" : undefined}>
        {wordFor(node.mark)}
        {node.note && " · "}
      </span>
      {node.note}
    </span>
  );
}

function Face({ node, withNamespace }: { node: Node; withNamespace: boolean }) {
  if (node.mark === "cause" && !node.fold) {
    return (
      <>
        <span className="verdict">
          <Icon name="cause" /> {node.name}
        </span>
        <span className="reason">{node.note}</span>
      </>
    );
  }
  const finalizers = node.finalizers?.length ?? 0;
  return (
    <>
      <span className="line heading dim">
        <span className="kind">{withNamespace && node.namespace ? `${node.kind} · ${node.namespace}` : node.kind}</span>{" "}
        <span className="uid">{node.uid?.slice(0, 6)}</span>
      </span>{" "}
      <span className={node.name.length > longName ? "name long" : "name"}>
        {node.fold ? `× ${thousands(node.fold.members.total)}` : node.name}
      </span>{" "}
      <span className="line">
        <span className={`status tone-${node.state}`}>
          <Icon name={node.state} /> {statusOf(node)}
        </span>{" "}
        {finalizers > 0 && (
          <span className="finalizers">
            <Icon name="finalizer" /> {finalizers}
            <span className="unseen"> {finalizers === 1 ? "finalizer" : "finalizers"}</span>
          </span>
        )}
      </span>
    </>
  );
}

export function Card({ data: { node, selected, withNamespace, choose } }: NodeProps<CardNode>) {
  const traits = [node.fold && "fold", node.current && "current", node.context && "context"].filter(Boolean).join(" ");
  const tooltip = [`${node.kind} ${node.name}`, statusOf(node), node.note, ...(node.finalizers ?? []).map((name) => `finalizer ${name}`)];
  return (
    <>
      <Handle type="target" position={Position.Top} isConnectable={false} />
      <button
        type="button"
        className={`card ${traits}`}
        data-id={node.id}
        data-object={`${node.kind}/${node.name}`}
        data-state={node.state}
        data-mark={node.mark}
        aria-pressed={selected}
        title={tooltip.filter(Boolean).join("\n")}
        onClick={() => choose(node)}
      >
        <Face node={node} withNamespace={withNamespace} /> <Badge node={node} />
      </button>
      <Handle type="source" position={Position.Bottom} isConnectable={false} />
    </>
  );
}
