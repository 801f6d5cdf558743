import { useEffect, useRef, useState } from "react";
import type { Screen } from "./answers";

/** An answer from the server that asking again will not change. */
export class Refusal extends Error {}

/** The program has been restarted, or the address is incomplete. */
class WrongToken extends Refusal {}

export async function ask<T>(route: string, query: string, init: RequestInit = {}): Promise<T> {
  const token = new URLSearchParams(location.search).get("token") ?? "";
  const response = await fetch(`api/${route}?${query}`, { ...init, headers: { Authorization: `Bearer ${encodeURIComponent(token)}` } });
  if (response.ok) return response.json();
  const message = await response.text();
  if (response.status === 401) throw new WrongToken(message);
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
/** Why the screen is not being kept up to date. If badAddress is set, another address may work. */
export type Failure = { message: string; badAddress?: boolean };

/** The server ends each long poll well within this time. */
const patienceMilliseconds = 8000;

/** Waits for an answer, and reports a failure for as long as it is overdue. A suspended program breaks no connection. */
async function patiently<T>(answer: Promise<T>, fail: (failure?: Failure) => void): Promise<T> {
  const timer = setTimeout(() => fail({ message: "kinship is not answering, so this may be out of date." }), patienceMilliseconds);
  try {
    const value = await answer;
    fail(undefined);
    return value;
  } finally {
    clearTimeout(timer);
  }
}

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
      const screen = known ?? (await patiently(ask<Screen>("screen", query, { signal }), fail));
      known = undefined;
      show({ screen, query: asked });
      // A busy cluster gets at most half of the server's time.
      await pause(Math.max(100, performance.now() - began));
      const { version } = screen.overview;
      const news = new URLSearchParams({ version, lesson: asked.get("lesson") ?? "" }).toString();
      do await untilVisible(signal);
      while ((await patiently(ask<string>("news", news, { signal }), fail)) === version);
    } catch (failure) {
      if (signal.aborted) return;
      const final = failure instanceof Refusal;
      fail({ message: describeFailure(failure), badAddress: final && !(failure instanceof WrongToken) });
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
