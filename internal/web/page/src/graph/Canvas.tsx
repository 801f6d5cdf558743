import { ReactFlow, ReactFlowProvider } from "@xyflow/react";
import { type KeyboardEvent, type ReactNode, useLayoutEffect, useMemo, useRef, useState } from "react";
import type { Drawing, Edge, Node } from "../answers";
import { Icon } from "../Icon";
import { Card, type CardNode } from "./Card";
import { margin, useCamera } from "./camera";
import { Legend, Line, type LineEdge } from "./Line";
import { arrange, card, extend, gutterFor, isLink, type Places, type Size, sharedIn } from "./layout";

type Props = {
  drawing: Drawing;
  /** Cards keep their places for as long as this stays the same. */
  topic: string;
  /** A change of this frames the drawing again. */
  occasion: string;
  selected: string;
  withNamespace: boolean;
  choose: (node: Node) => void;
  /** What to say instead of an empty drawing. */
  children: ReactNode;
};

const nodeTypes = { card: Card };
const edgeTypes = { line: Line };

type Arrangement = { topic: string; shape: string; places: Places; generation: number };

/** A link of a shared card has no say in the layout, and is drawn only while one of its ends is selected. */
const isShared = (edge: Edge, shared: Set<string>) => isLink(edge) && (shared.has(edge.from) || shared.has(edge.to));

function usePlaces(drawing: Drawing, shared: Set<string>, topic: string, canvas: Size): Arrangement {
  const [kept, keep] = useState<Arrangement>({ topic: "", shape: "", places: new Map(), generation: 0 });
  const shape = JSON.stringify([drawing.nodes.map((node) => node.id).sort(), drawing.edges.map((edge) => edge.from + edge.to).sort()]);
  if (kept.topic === topic && kept.shape === shape) return kept;
  const extended = kept.topic === topic ? extend(drawing, kept.places) : undefined;
  const places = extended ?? arrange(drawing, shared, { width: canvas.width - 2 * margin, height: canvas.height - 2 * margin });
  const next = { topic, shape, places, generation: kept.generation + (extended ? 0 : 1) };
  keep(next);
  return next;
}

const directions: Record<string, [number, number]> = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };

/** Returns the nearest card in a direction. Up and down prefer an owner or a dependent. */
function cardToward([dx, dy]: [number, number], id: string, places: Places, drawing: Drawing): string | undefined {
  const from = places.get(id);
  if (!from) return undefined;
  const tied = (other: string) => drawing.edges.some((e) => (e.from === id && e.to === other) || (e.to === id && e.from === other));
  const ahead = [...places].filter(([, p]) => (p.x - from.x) * dx + (p.y - from.y) * dy > 0);
  const cost = ([other, p]: (typeof ahead)[number]) => Math.abs(p.x - from.x) + 20 * Math.abs(p.y - from.y) - (dy && tied(other) ? 1e6 : 0);
  return ahead.sort((a, b) => cost(a) - cost(b))[0]?.[0];
}

function Flow({ drawing, topic, occasion, selected, withNamespace, choose, canvas }: Props & { canvas: Size }) {
  const [tidied, setTidied] = useState(0);
  const shared = useMemo(() => sharedIn(drawing), [drawing]);
  const { places, generation } = usePlaces(
    { ...drawing, edges: drawing.edges.filter((edge) => !isShared(edge, shared)) },
    shared,
    `${topic} ${tidied}`,
    canvas,
  );
  const camera = useCamera(places, canvas, `${generation} ${occasion} ${canvas.width}`, selected);
  const nodes = useMemo(
    () =>
      drawing.nodes.map(
        (node): CardNode => ({
          id: node.id,
          type: "card",
          position: places.get(node.id) ?? { x: 0, y: 0 },
          ...card,
          measured: card,
          data: { node, selected: node.id === selected, shared: shared.has(node.id), withNamespace, choose },
        }),
      ),
    [drawing, places, selected, shared, withNamespace, choose],
  );
  const edges = useMemo(
    () =>
      drawing.edges
        .filter((edge) => !isShared(edge, shared) || edge.from === selected || edge.to === selected)
        .map(
          (edge): LineEdge => ({
            id: `${edge.from} ${edge.relation} ${edge.to}`,
            type: "line",
            source: edge.from,
            target: edge.to,
            data: { edge, gutter: gutterFor(edge, places) },
          }),
        ),
    [drawing, places, shared, selected],
  );
  const idAt = (target: EventTarget) => (target instanceof HTMLElement ? target.dataset.id : undefined) ?? "";
  const walk = (event: KeyboardEvent<HTMLElement>) => {
    const direction = directions[event.key];
    const next = direction && cardToward(direction, idAt(event.target), places, drawing);
    if (next) event.currentTarget.querySelector<HTMLElement>(`.card[data-id="${CSS.escape(next)}"]`)?.focus({ preventScroll: true });
    if (direction) event.preventDefault();
  };
  return (
    <>
      <ReactFlow
        nodes={nodes}
        edges={edges}
        nodeTypes={nodeTypes}
        edgeTypes={edgeTypes}
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        elementsSelectable={false}
        disableKeyboardA11y
        deleteKeyCode={null}
        panActivationKeyCode={null}
        panOnScroll
        zoomOnDoubleClick={false}
        minZoom={0.05}
        proOptions={{ hideAttribution: true }}
        aria-label="Objects. The arrow keys move between them."
        onMoveStart={(event) => event && camera.takeOver()}
        onKeyDown={walk}
        onFocus={(event) => event.target.matches(":focus-visible") && camera.reveal(idAt(event.target))}
      />
      <div className="controls">
        <button type="button" aria-label="Zoom out" onClick={() => camera.zoomBy(0.8)}>
          −
        </button>
        <button type="button" aria-label="Zoom in" onClick={() => camera.zoomBy(1.25)}>
          +
        </button>
        <button type="button" onClick={camera.showAll}>
          Fit
        </button>
        <button type="button" title="Lay the objects out afresh" onClick={() => setTidied(tidied + 1)}>
          Tidy
        </button>
      </div>
    </>
  );
}

export function Canvas(props: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const [canvas, setCanvas] = useState<Size>();
  // A panel may come or go with the topic, so the width to lay it out for is known only once that is on the page.
  const [layoutWidth, setLayoutWidth] = useState(0);
  // biome-ignore lint/correctness/useExhaustiveDependencies: see above.
  useLayoutEffect(() => {
    const element = frame.current;
    if (!element) return;
    const measure = () => {
      const [width, height] = [element.clientWidth, element.clientHeight];
      setCanvas((old) => (old?.width === width && old.height === height ? old : { width, height }));
    };
    measure();
    setLayoutWidth(element.clientWidth);
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    return () => observer.disconnect();
  }, [props.topic]);
  return (
    <>
      <div className="canvas" ref={frame}>
        {props.drawing.nodes.length === 0 && <div className="empty">{props.children}</div>}
        {props.drawing.nodes.length > 0 && canvas && (
          <ReactFlowProvider>
            <Flow {...props} topic={`${props.topic} ${layoutWidth}`} canvas={canvas} />
          </ReactFlowProvider>
        )}
      </div>
      <footer className="legend">
        <Legend />
        <span className="sample">
          <Icon name="finalizer" /> finalizers
        </span>
      </footer>
    </>
  );
}
