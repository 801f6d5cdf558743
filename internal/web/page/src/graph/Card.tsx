import { type Node as FlowNode, Handle, type NodeProps, Position } from "@xyflow/react";
import type { Node } from "../answers";
import { Icon } from "../Icon";
import { statusOf, thousands, wordFor } from "../words";

export type CardNode = FlowNode<{ node: Node; selected: boolean; shared: boolean; withNamespace: boolean; choose: (node: Node) => void }>;

/** How many characters fit on a line of a card, in the large type and in the small, and how many at the end of a line are never cut. */
const fit = { large: 16, small: 20, end: 12 };

/** A long name takes two lines, and is cut in the middle, since it is the end that tells siblings apart. */
function Name({ name }: { name: string }) {
  if (name.length <= fit.small) return <span className={name.length > fit.large ? "name long" : "name"}>{name}</span>;
  const earliest = name.length - fit.small;
  const hyphen = name.lastIndexOf("-", Math.max(earliest, fit.small) - 1);
  const cut = hyphen >= earliest ? hyphen + 1 : Math.max(earliest, Math.min(fit.small, Math.ceil(name.length / 2)));
  return (
    <span className="name long">
      <span>{name.slice(0, cut)}</span>
      <span>{name.slice(cut)}</span>
    </span>
  );
}

function Badge({ node, shared }: { node: Node; shared: boolean }) {
  if (!node.mark && shared) return <span className="badge tone-info">shared: choose for links</span>;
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
        <span className="culprit">
          <span>{node.status?.slice(0, -fit.end)}</span>
          <span>{node.status?.slice(-fit.end)}</span>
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
      <Name name={node.fold ? `× ${thousands(node.fold.members.total)}` : node.name} />{" "}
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

export function Card({ data: { node, selected, shared, withNamespace, choose } }: NodeProps<CardNode>) {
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
        <Face node={node} withNamespace={withNamespace} /> <Badge node={node} shared={shared} />
      </button>
      <Handle type="source" position={Position.Bottom} isConnectable={false} />
    </>
  );
}
