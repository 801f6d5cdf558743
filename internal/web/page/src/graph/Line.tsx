import { BaseEdge, type EdgeProps, type Edge as FlowEdge } from "@xyflow/react";
import type { Edge } from "../answers";
import { gap, isLink } from "./layout";

export type LineEdge = FlowEdge<{ edge: Edge; gutter?: number }>;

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

/** The course of a line that leads upward, as in a cycle: down a little, up the gutter, and over the top of its target. */
function upward(startX: number, startY: number, gutter: number, endX: number, endY: number): string {
  const radius = 8;
  const [low, high] = [startY + 2 * radius, endY - 2 * radius];
  const [out, back] = [radius * Math.sign(gutter - startX), radius * Math.sign(endX - gutter)];
  return [
    `V${low - radius}Q${startX} ${low} ${startX + out} ${low}`,
    `H${gutter - out}Q${gutter} ${low} ${gutter} ${low - radius}`,
    `V${high + radius}Q${gutter} ${high} ${gutter + back} ${high}`,
    `H${endX - back}Q${endX} ${high} ${endX} ${high + radius}`,
  ].join("");
}

export function Line({ data, sourceX, sourceY, targetX, targetY }: EdgeProps<LineEdge>) {
  if (!data) return null;
  const { edge, gutter } = data;
  const lean = (toward: number) => Math.max(-70, Math.min(70, toward / 5));
  // Lines from several owners end apart, so that each shows whether it blocks.
  const endX = targetX + lean((gutter ?? sourceX) - targetX);
  const startX = sourceX + (isLink(edge) ? lean((gutter ?? targetX) - sourceX) : 0);
  const curve = (x0: number, y0: number, x1: number, y1: number) => `C${x0} ${(y0 + y1) / 2} ${x1} ${(y0 + y1) / 2} ${x1} ${y1}`;
  const [nextRow, lastRow, endY] = [sourceY + gap.below, targetY - gap.below, targetY - 8];
  let course = curve(startX, sourceY, endX, endY);
  if (gutter !== undefined && targetY < sourceY) course = upward(startX, sourceY, gutter, endX, endY);
  else if (gutter !== undefined) course = `${curve(startX, sourceY, gutter, nextRow)}V${lastRow}${curve(gutter, lastRow, endX, endY)}`;
  const path = `M${startX} ${sourceY}${course}V${targetY}`;
  return (
    <g className={`line-${styleOf(edge)}${edge.cut ? " cut" : ""}`} data-relation={edge.relation} data-from={edge.from} data-to={edge.to}>
      <BaseEdge path={path} interactionWidth={0} />
      <End edge={edge} x={endX} y={targetY} />
      {edge.relation !== "owns" && (
        <text x={(startX + (gutter ?? endX)) / 2} y={sourceY + gap.below / 2}>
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
