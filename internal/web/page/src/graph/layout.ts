// Where the cards go. dagre arranges each family; this file packs the families, and keeps cards still.

import { Graph, layout } from "@dagrejs/dagre";
import type { Drawing, Edge } from "../answers";

export type Point = { x: number; y: number };
export type Size = { width: number; height: number };
/** The top left corner of each card. */
export type Places = Map<string, Point>;

export const card: Size = { width: 196, height: 76 };
export const gap = { beside: 18, below: 52, families: 30 };
const column = card.width + gap.beside;
const row = card.height + gap.below;

export const isLink = (edge: Edge) => !["owns", "waits-for", "suffers-from", "takes"].includes(edge.relation);

export function boundsOf(places: Places): Point & Size {
  const xs = [...places.values()].map((p) => p.x);
  const ys = [...places.values()].map((p) => p.y);
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) + card.width - x, height: Math.max(...ys) + card.height - y };
}

function neighboursIn(drawing: Drawing): Map<string, string[]> {
  const neighbours = new Map(drawing.nodes.map((node) => [node.id, [] as string[]]));
  for (const edge of [...drawing.edges].sort((a, b) => Number(isLink(a)) - Number(isLink(b)))) {
    neighbours.get(edge.from)?.push(edge.to);
    neighbours.get(edge.to)?.push(edge.from);
  }
  return neighbours;
}

/** Returns all that is connected to the first IDs, the nearest first. */
function reach(first: Iterable<string>, neighbours: Map<string, string[]>): Set<string> {
  const reached = new Set(first);
  for (const id of reached) for (const next of neighbours.get(id) ?? []) reached.add(next);
  return reached;
}

/** Returns the cards that are linked to many families, as a ConfigMap may be. Their links would tie those into one wide strip. */
export function sharedIn(drawing: Drawing): Set<string> {
  const mostFamilies = 3;
  const relatives = neighboursIn({ ...drawing, edges: drawing.edges.filter((edge) => !isLink(edge)) });
  const families = new Map<string, Set<string>>();
  for (const [id, near] of relatives) {
    if (families.has(id) || near.length === 0) continue;
    const family = reach([id], relatives);
    for (const member of family) families.set(member, family);
  }
  const linked = [...neighboursIn({ ...drawing, edges: drawing.edges.filter(isLink) })];
  return new Set(
    linked
      .filter(([, others]) => new Set(others.flatMap((id) => [families.get(id)].filter(Boolean))).size > mostFamilies)
      .map(([id]) => id),
  );
}

/** Cards that dagre places as one: a single card, or a grid of the many leaves of one owner. */
type Block = { ids: string[]; columns: number };

function blocksOf(ids: string[], edges: Edge[]): Block[] {
  const mostInARow = 5;
  const siblings = Map.groupBy(ids, (id) => {
    const [only, ...others] = edges.filter((edge) => edge.from === id || edge.to === id);
    return only?.to === id && others.length === 0 ? `below ${only.from}` : id;
  });
  return [...siblings.values()].flatMap((group) =>
    group.length > mostInARow
      ? [{ ids: group, columns: Math.ceil(Math.sqrt(group.length)) }]
      : group.map((id) => ({ ids: [id], columns: 1 })),
  );
}

function arrangeFamily(members: Set<string>, drawing: Drawing): Places {
  const edges = drawing.edges.filter((edge) => members.has(edge.from));
  const blocks = blocksOf(
    drawing.nodes.map((node) => node.id).filter((id) => members.has(id)),
    edges,
  );
  const graph = new Graph();
  graph.setGraph({ nodesep: gap.beside, ranksep: gap.below, edgesep: 4 });
  // dagre is given numbers, since it keeps IDs as the keys of plain objects.
  const numbers = new Map(blocks.flatMap((block, i) => block.ids.map((id) => [id, String(i)])));
  for (const [i, { ids, columns }] of blocks.entries()) {
    graph.setNode(String(i), { width: columns * column - gap.beside, height: Math.ceil(ids.length / columns) * row - gap.below });
  }
  for (const edge of edges) {
    const [from, to] = [numbers.get(edge.from), numbers.get(edge.to)];
    if (from && to && from !== to && !graph.hasEdge(to, from)) graph.setEdge(from, to, { weight: isLink(edge) ? 1 : 4 });
  }
  layout(graph);
  const boxes: (Point & Size)[] = blocks.map((_, i) => graph.node(String(i)));
  const places: Places = new Map();
  for (const [i, { ids, columns }] of blocks.entries()) {
    // dagre gives centres, and puts siblings in reverse order.
    const { x, y, width } = graph.node(String(i));
    const top = y - Math.max(...boxes.filter((box) => box.y === y).map((box) => box.height)) / 2;
    for (const [j, id] of ids.entries())
      places.set(id, { x: -x - width / 2 + (j % columns) * column, y: top + Math.floor(j / columns) * row });
  }
  const corner = boundsOf(places);
  return shifted(places, { x: -corner.x, y: -corner.y });
}

const shifted = (places: Places, by: Point): Places => new Map([...places].map(([id, p]) => [id, { x: p.x + by.x, y: p.y + by.y }]));

function familiesOf(drawing: Drawing): Places[] {
  const neighbours = neighboursIn(drawing);
  const families: Places[] = [];
  for (const { id } of drawing.nodes) {
    if (!families.some((family) => family.has(id))) families.push(arrangeFamily(reach([id], neighbours), drawing));
  }
  return families.sort((a, b) => boundsOf(b).height - boundsOf(a).height);
}

/** Puts each family in the highest, then leftmost, spot that is free within a width. */
function pack(families: Places[], width: number): Places {
  const packed: Places = new Map();
  const taken: (Point & Size)[] = [];
  for (const family of families) {
    const size = boundsOf(family);
    const box = { width: size.width + gap.families, height: size.height + gap.below };
    const spots = [
      { x: 0, y: 0 },
      ...taken.flatMap((t) => [
        { x: t.x + t.width, y: t.y },
        { x: t.x, y: t.y + t.height },
        { x: 0, y: t.y + t.height },
      ]),
    ];
    const isFree = (p: Point) =>
      (p.x === 0 || p.x + size.width <= width) &&
      taken.every((t) => p.x >= t.x + t.width || t.x >= p.x + box.width || p.y >= t.y + t.height || t.y >= p.y + box.height);
    const spot = spots.sort((a, b) => a.y - b.y || a.x - b.x).find(isFree) ?? { x: 0, y: 0 };
    taken.push({ ...spot, ...box });
    for (const [id, place] of shifted(family, spot)) packed.set(id, place);
  }
  return packed;
}

/** The scale below which cards are hard to read. */
export const legible = 0.72;

/** Lays a drawing out afresh, to fill a canvas, or else to be scrolled downward. The shared cards come first. */
export function arrange(drawing: Drawing, shared: Set<string>, canvas: Size): Places {
  const isShared = (family: Places) => Number([...family.keys()].some((id) => shared.has(id)));
  const families = familiesOf(drawing).sort((a, b) => isShared(b) - isShared(a));
  const widest = Math.max(0, ...families.map((family) => boundsOf(family).width));
  let packed: Places = new Map();
  for (const scale of [1, 0.9, 0.8, legible]) {
    packed = pack(families, Math.max(widest, canvas.width / scale));
    if (boundsOf(packed).height * scale <= canvas.height) break;
  }
  return packed;
}

/**
 * Lays a drawing out without moving the cards that have a place. Returns nothing if that cannot be done well:
 * if most cards are new, or an owner would be no higher than its dependent.
 */
export function extend(drawing: Drawing, before: Places): Places | undefined {
  const places: Places = new Map([...before].filter(([id]) => drawing.nodes.some((node) => node.id === id)));
  const added = drawing.nodes.length - places.size;
  if (places.size === 0 || added > Math.max(4, places.size)) return undefined;
  const families = familiesOf(drawing);
  const ideal: Places = new Map(families.flatMap((family) => [...family]));
  const neighbours = neighboursIn(drawing);
  for (const id of reach(places.keys(), neighbours)) {
    if (places.has(id)) continue;
    const anchor = neighbours.get(id)?.find((other) => places.has(other)) ?? "";
    const [at, from, to] = [places.get(anchor), ideal.get(anchor), ideal.get(id)];
    if (!at || !from || !to) return undefined;
    const y = at.y + to.y - from.y;
    const vacated = [...before].find(
      ([old, p]) => !places.has(old) && p.y === y && Math.abs(p.x - at.x) < 4 * column && isVacant(p, places),
    );
    places.set(id, vacated?.[1] ?? nearestVacancy({ x: at.x, y }, places));
  }
  for (const family of families.filter((family) => ![...family.keys()].some((id) => places.has(id)))) {
    const all = boundsOf(places);
    const corner =
      all.width < 3 * column ? { x: all.x + all.width + gap.families, y: all.y } : { x: all.x, y: all.y + all.height + gap.below };
    for (const [id, place] of shifted(family, corner)) places.set(id, place);
  }
  const descends = (edge: Edge, within: Places) => (within.get(edge.from)?.y ?? 0) < (within.get(edge.to)?.y ?? 0);
  return drawing.edges.every((edge) => isLink(edge) || descends(edge, places) || !descends(edge, ideal)) ? places : undefined;
}

const isVacant = (spot: Point, places: Places) =>
  [...places.values()].every((p) => Math.abs(p.x - spot.x) >= column - 1 || Math.abs(p.y - spot.y) >= row - 1);

function nearestVacancy(wanted: Point, places: Places): Point {
  const beside = [...places.values()].flatMap((p) => [p.x + column, p.x - column]);
  const spots = [wanted.x, ...beside].sort((a, b) => Math.abs(a - wanted.x) - Math.abs(b - wanted.x)).map((x) => ({ x, y: wanted.y }));
  return spots.find((spot) => isVacant(spot, places)) ?? wanted;
}

/** Returns the x at which a line passes the rows between its ends without touching a card, if there are such rows. */
export function gutterFor(edge: Edge, places: Places): number | undefined {
  const [from, to] = [places.get(edge.from), places.get(edge.to)];
  if (!from || !to || to.y - from.y === row) return undefined;
  const [top, bottom] = to.y > from.y ? [from.y + 1, to.y - 1] : [to.y, from.y];
  const between = [...places.values()].filter((p) => p.y >= top && p.y <= bottom);
  const wanted = to.x + card.width / 2;
  const gutters = [wanted, ...between.flatMap((p) => [p.x - gap.beside / 2, p.x + card.width + gap.beside / 2])];
  const detour = (x: number) => 2 * Math.abs(x - wanted) + Math.abs(x - from.x - card.width / 2);
  return gutters.sort((a, b) => detour(a) - detour(b)).find((x) => between.every((p) => x < p.x - 4 || x > p.x + card.width + 4));
}
