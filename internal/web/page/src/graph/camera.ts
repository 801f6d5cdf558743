import { useReactFlow, type Viewport } from "@xyflow/react";
import { useEffect, useEffectEvent, useRef } from "react";
import { boundsOf, card, legible, type Places, type Point, type Size } from "./layout";

export const margin = 24;

/** The viewport that shows everything, or else the top of it at a scale that can be read. */
function framing(places: Places, canvas: Size, least: number): Viewport {
  const all = boundsOf(places);
  const [wide, tall] = [(canvas.width - 2 * margin) / all.width, (canvas.height - 2 * margin) / all.height];
  // Cards shrink further to save their sides from being cut off, and a few cards further still.
  const narrowest = least * (places.size > 12 ? 0.75 : 0.55);
  const zoom = Math.min(1.1, Math.max(wide, narrowest), Math.max(tall, least));
  const top = Math.max(margin, (canvas.height - all.height * zoom) / 3);
  return { zoom, x: (canvas.width - all.width * zoom) / 2 - all.x * zoom, y: top - all.y * zoom };
}

function shows({ x, y, zoom }: Viewport, canvas: Size, box: Point & Size): boolean {
  const [left, top] = [x + box.x * zoom, y + box.y * zoom];
  return left >= 0 && top >= 0 && left + box.width * zoom <= canvas.width && top + box.height * zoom <= canvas.height;
}

/** Frames each new arrangement. After that it moves only to keep all in sight, and not once the reader has moved it. */
export function useCamera(places: Places, canvas: Size, framingKey: string, selected: string) {
  const flow = useReactFlow();
  const framed = useRef({ key: "", byReader: false });

  const reveal = (id: string, viewport = flow.getViewport()) => {
    const place = places.get(id);
    if (!place || shows(viewport, canvas, { ...place, ...card })) return;
    void flow.setCenter(place.x + card.width / 2, place.y + card.height / 2, { zoom: viewport.zoom });
  };
  const revealSelected = useEffectEvent((viewport?: Viewport) => reveal(selected, viewport));

  useEffect(() => {
    if (places.size === 0) return;
    const wanted = framing(places, canvas, legible);
    if (framed.current.key !== framingKey) {
      framed.current = { key: framingKey, byReader: false };
      void flow.setViewport(wanted);
      revealSelected(wanted);
    } else if (
      !framed.current.byReader &&
      !shows(flow.getViewport(), canvas, boundsOf(places)) &&
      shows(wanted, canvas, boundsOf(places))
    ) {
      void flow.setViewport(wanted, { duration: matchMedia("(prefers-reduced-motion)").matches ? 0 : 300 });
    }
  }, [flow, places, canvas, framingKey]);

  const hasSelected = places.has(selected);
  useEffect(() => {
    if (selected && hasSelected) revealSelected();
  }, [selected, hasSelected]);

  const takeOver = () => {
    framed.current.byReader = true;
  };
  return {
    reveal,
    takeOver,
    zoomBy(factor: number) {
      takeOver();
      void flow.zoomTo(flow.getViewport().zoom * factor);
    },
    showAll() {
      takeOver();
      void flow.setViewport(framing(places, canvas, 0));
    },
  };
}
