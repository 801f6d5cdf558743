// The view lives in the URL's query, and nowhere else.

import { useMemo, useSyncExternalStore } from "react";
import type { Release } from "./answers";

type Flag = "links" | "unrelated";
type Name =
  "view" | "namespace" | "kind" | "search" | "object" | "release" | "selected" | "cascade" | "step" | "episode" | "lesson" | "theme";

/** Parameters to set. Null or false removes one. */
export type Change = { [name in Name]?: string | null } & { [flag in Flag]?: boolean } & { unfold?: string[] };

/** What one view's drawing leaves behind, and another must not inherit. */
export const freshDrawing: Change = { selected: null, step: null, episode: null, unfold: [] };

/** Leaves a view without a subject. Each link to a new one starts from this. */
export const noSubject: Change = { ...freshDrawing, object: null, release: null };

const listeners = new Set<() => void>();

function subscribe(listener: () => void) {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useAddress(): URLSearchParams {
  const search = useSyncExternalStore(subscribe, () => location.search);
  return useMemo(() => new URLSearchParams(search), [search]);
}

export const planOfRelease = ({ namespace, name }: Release): Change => ({ ...noSubject, view: "plan", release: `${namespace}/${name}` });

export function addressWith(change: Change): string {
  const query = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(change)) {
    query.delete(name);
    for (const item of [value].flat()) {
      if (item !== null && item !== false) query.append(name, item === true ? "1" : item);
    }
  }
  return `?${query}`;
}

/** Changes the view. With "replace", the Back button passes over the one that it leaves. */
export function go(change: Change, how: "push" | "replace" = "push") {
  const next = addressWith(change);
  if (next === location.search) return;
  if (how === "push") history.pushState(null, "", next);
  else history.replaceState(null, "", next);
  announce();
}

const themeInAddress = () => new URLSearchParams(location.search).get("theme");
let theme = themeInAddress();

function announce() {
  theme = themeInAddress();
  for (const listener of listeners) listener();
}

// The theme is a preference and not a place, so Back and Forward keep it.
addEventListener("popstate", () => {
  history.replaceState(null, "", addressWith({ theme }));
  announce();
});
