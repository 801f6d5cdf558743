const cross = "M4 4l8 8M12 4l-8 8";
const warning = "M8 2l6.5 12h-13zM8 6.5v3.5M8 12v.1";
const hourglass = "M4 2h8M4 14h8M5 2c0 5 6 7 6 12M11 2c0 5-6 7-6 12";
const ring = "M8 1.5a6.5 6.5 0 1 0 0 13a6.5 6.5 0 0 0 0-13";

// Each state and mark has a shape of its own, so that none depends on its colour.
const shapes: Record<string, string> = {
  ready: "M3 8.5l3.5 3.5L13 4.5",
  unready: warning,
  terminating: hourglass,
  waiting: hourglass,
  harmed: warning,
  absent: `${ring}M3.5 12.5l9-9`,
  unknown: "M5.5 5.5a2.5 2.5 0 1 1 3.5 2.3c-.7.3-1 .9-1 1.7M8 12.5v.1",
  finalizer: "M3.5 7.5h9V14h-9zM5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5",
  match: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.5 10.5L14 14",
  deleted: cross,
  gone: cross,
  orphaned: "M2 8h4M10 8h4M9.5 3l-3 10",
  stuck: "M5.5 3v10M10.5 3v10",
  later: `${ring}M8 4.5V8l2.5 1.5`,
  cause: warning,
  error: `${ring}M5.5 5.5l5 5M10.5 5.5l-5 5`,
  warning,
  info: `${ring}M8 7.5v4M8 5v.1`,
  recreated: "M8 3v10M3 8h10",
  adopted: "M8 13V3M4 7l4-4 4 4",
  first: "M4 3v10M12 3L7 8l5 5",
  previous: "M10.5 3l-5 5 5 5",
  next: "M5.5 3l5 5-5 5",
  last: "M12 3v10M4 3l5 5-5 5",
  close: cross,
  theme: `${ring}M8 1.5v13M8 5h5M8 8h6.5M8 11h5`,
};

export function Icon({ name }: { name?: string }) {
  const shape = name && shapes[name];
  return shape ? (
    <svg className="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={shape} />
    </svg>
  ) : null;
}
