import { BaseEdge, type EdgeProps, type Edge as FlowEdge } from "@xyflow/react";
import type { Edge } from "../answers";
import { card, isLink, row } from "./layout";

export type LineEdge = FlowEdge<{ edge: Edge }>;

function styleOf(edge: Edge): string {
  if (isLink(edge)) return "link";
  if (edge.relation !== "owns") return "follows";
  return edge.controller ? "controller" : "reference";
}

/** A diamond on a reference that blocks its owner, and an arrow on what is no reference. */
function End({ edge, x, y }: { edge: Edge; x: number; y: number }) {
  if (edge.blocking) return <path className="end" d={`M${x} ${y}l-6-7 6-7 6 7z`} />;
  return edge.relation === "owns" ? null : <path className="end" d={`M${x} ${y}l-4-8h8z`} />;
}

export function Line({ data, sourceX, sourceY, targetX, targetY }: EdgeProps<LineEdge>) {
  if (!data) return null;
  const { edge } = data;
  const [across, down] = [targetX - sourceX, targetY - sourceY];
  // A line that would pass behind a card swings out.
  const swing = (down > row || down < 0) && Math.abs(across) < card.width ? card.width * 0.8 * (across > 0 ? 1 : -1) : 0;
  // Lines from several owners end apart, so that each shows whether it blocks.
  const endX = targetX + Math.max(-70, Math.min(70, swing / 3 - across / 6));
  const startX = sourceX + (isLink(edge) ? Math.max(-70, Math.min(70, swing / 3 + across / 6)) : 0);
  const bend = Math.max(24, Math.min(Math.abs(down) / 2, 60));
  const path = `M${startX} ${sourceY}C${startX + swing} ${sourceY + bend} ${endX + swing} ${targetY - bend - 8} ${endX} ${targetY - 8}v8`;
  return (
    <g className={`line-${styleOf(edge)}${edge.cut ? " cut" : ""}`} data-relation={edge.relation} data-from={edge.from} data-to={edge.to}>
      <BaseEdge path={path} interactionWidth={0} />
      <End edge={edge} x={endX} y={targetY} />
      {edge.relation !== "owns" && (
        <text x={(startX + endX) / 2 + swing * 0.75} y={(sourceY + targetY) / 2 - 2}>
          {edge.relation.replace("-", " ")}
        </text>
      )}
    </g>
  );
}

const samples: [string, Edge][] = [
  ["controller", { from: "", to: "", relation: "owns", controller: true }],
  ["other owner", { from: "", to: "", relation: "owns" }],
  ["blocks its owner", { from: "", to: "", relation: "owns", blocking: true }],
  ["link, not ownership", { from: "", to: "", relation: "selects" }],
];

export function Legend() {
  return samples.map(([meaning, edge]) => (
    <span key={meaning} className="sample">
      <svg viewBox="0 0 30 14" aria-hidden="true">
        <g className={`line-${styleOf(edge)}`}>
          <path className="react-flow__edge-path" d="M0 7h30" />
          {edge.blocking && <End edge={edge} x={23} y={14} />}
        </g>
      </svg>
      {meaning}
    </span>
  ));
}
