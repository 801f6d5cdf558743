import { useEffect, useRef, useState } from "react";
import type { Screen } from "./answers";

/** An answer from the server that asking again will not change. */
export class Refusal extends Error {}

export async function ask<T>(route: string, query: string, init: RequestInit = {}): Promise<T> {
  const token = new URLSearchParams(location.search).get("token") ?? "";
  const response = await fetch(`api/${route}?${query}`, { ...init, headers: { Authorization: `Bearer ${encodeURIComponent(token)}` } });
  if (response.ok) return response.json();
  const message = await response.text();
  throw response.status < 500 ? new Refusal(message) : new Error(message);
}

export function describeFailure(failure: unknown): string {
  // fetch throws a TypeError when nothing answers.
  if (failure instanceof TypeError || !(failure instanceof Error)) return "kinship does not answer. The page will try again.";
  return failure.message;
}

const pause = (milliseconds: number) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** A browser has few connections to one server, so a hidden tab holds none. */
async function untilVisible(signal: AbortSignal) {
  if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true, signal }));
}

/** A screen, with the query that it answers. */
export type Answered = { screen: Screen; query: URLSearchParams };
export type Failure = { message: string; final: boolean };

/** Returns the last screen if the query only names the namespace that the server chose for it. */
function stillFits(last: Answered | undefined, query: string): Screen | undefined {
  if (!last || last.query.has("namespace")) return undefined;
  const named = new URLSearchParams(last.query);
  named.set("namespace", last.screen.namespace);
  return named.toString() === query ? last.screen : undefined;
}

async function follow(
  query: string,
  known: Screen | undefined,
  signal: AbortSignal,
  show: (answered: Answered) => void,
  fail: (failure?: Failure) => void,
) {
  const asked = new URLSearchParams(query);
  while (!signal.aborted) {
    try {
      const began = performance.now();
      const screen = known ?? (await ask<Screen>("screen", query, { signal }));
      known = undefined;
      show({ screen, query: asked });
      fail(undefined);
      // A busy cluster gets at most half of the server's time.
      await pause(Math.max(100, performance.now() - began));
      const { version } = screen.overview;
      const news = new URLSearchParams({ version, lesson: asked.get("lesson") ?? "" }).toString();
      do await untilVisible(signal);
      while ((await ask<string>("news", news, { signal })) === version);
    } catch (failure) {
      if (signal.aborted) return;
      const final = failure instanceof Refusal;
      fail({ message: describeFailure(failure), final });
      if (final) return;
      await pause(1000);
    }
  }
}

/** Keeps the screen for an address up to date. The last one stays until the next has come. */
export function useScreen(address: URLSearchParams): { answered?: Answered; failure?: Failure; pending: boolean } {
  const [answered, setAnswered] = useState<Answered>();
  const [failure, setFailure] = useState<Failure>();
  const asked = new URLSearchParams(address);
  asked.delete("token");
  asked.delete("theme");
  const query = asked.toString();
  const last = useRef<Answered>(undefined);
  useEffect(() => {
    const following = new AbortController();
    const show = (next: Answered) => {
      last.current = next;
      setAnswered(next);
    };
    void follow(query, stillFits(last.current, query), following.signal, show, setFailure);
    return () => following.abort();
  }, [query]);
  return { answered, failure, pending: answered?.query.toString() !== query };
}
