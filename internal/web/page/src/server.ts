import { useEffect, useState } from "react";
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

async function follow(query: string, signal: AbortSignal, show: (answered: Answered) => void, fail: (failure?: Failure) => void) {
  const asked = new URLSearchParams(query);
  while (!signal.aborted) {
    try {
      const began = performance.now();
      const screen = await ask<Screen>("screen", query, { signal });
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
  useEffect(() => {
    const following = new AbortController();
    void follow(query, following.signal, setAnswered, setFailure);
    return () => following.abort();
  }, [query]);
  return { answered, failure, pending: answered?.query.toString() !== query };
}
