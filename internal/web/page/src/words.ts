import type { Node, Tally } from "./answers";

export const thousands = (n: number) => n.toLocaleString("en");

export const count = (n: number, noun: string, plural = `${noun}s`) => `${thousands(n)} ${n === 1 ? noun : plural}`;

const labels: Record<string, string> = {
  unready: "not ready",
  unborn: "not yet made",
  later: "goes later",
  waiting: "waits for others to go",
  harmed: "loses what it needs",
};

/** Puts a state or a mark into words. */
export const wordFor = (label: string) => labels[label] ?? label;

export const describeTallies = (tallies: Tally[]) => tallies.map((t) => `${thousands(t.count)} ${wordFor(t.label)}`).join(", ");

export function statusOf(node: Node): string {
  if (node.fold) return describeTallies(node.fold.tallies);
  if (node.state === "terminating") return "Terminating";
  if (node.state === "absent") return node.status ?? "Absent owner";
  if (node.state === "unknown") return "Not seen";
  return node.status ?? "";
}

export const clockTime = (time: string) => new Date(time).toLocaleTimeString("en-GB");

export const fullTime = (time: string) =>
  `${new Date(time).toLocaleDateString("sv-SE")} ${new Date(time).toLocaleTimeString("en-GB", { timeZoneName: "short" })}`;

export const sentence = (clause: string) => clause.charAt(0).toUpperCase() + clause.slice(1);
