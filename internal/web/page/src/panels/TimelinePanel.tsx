import { freshDrawing, go, useAddress } from "../address";
import type { Replay } from "../answers";
import { PanelTitle } from "../parts";
import { clockTime, count, thousands } from "../words";

/** Scrolls only the panel. scrollIntoView would also scroll the page, and take the drawing out of sight. */
function keepInSight(line: HTMLElement | null) {
  const panel = line?.closest(".panel");
  if (!line || !panel) return;
  const [inner, outer] = [line.getBoundingClientRect(), panel.getBoundingClientRect()];
  panel.scrollTop += Math.min(0, inner.top - outer.top) || Math.max(0, inner.bottom - outer.bottom);
}

function Notes({ notes = [] }: { notes?: string[] }) {
  return notes.map((note) => (
    <p key={note} className="fault">
      Fault: {note}
    </p>
  ));
}

export function TimelinePanel({ replay }: { replay: Replay }) {
  const withNamespace = new Set(replay.changes.flatMap((change) => change.namespace ?? [])).size > 1;
  const pinned = useAddress().has("episode");
  return (
    <>
      <PanelTitle kind="" name="Timeline" />
      <p className="dim">
        What the watch has seen, in the order in which the cluster did it. A pause of 2 s begins a new episode, unless Pods are still
        stopping.
      </p>
      {replay.episodes.total > 0 && (
        <select
          className="episodes"
          aria-label="Episode"
          value={pinned ? replay.episode : ""}
          onChange={(event) => go({ ...freshDrawing, episode: event.target.value || null })}
        >
          <option value="">The newest of {count(replay.episodes.total, "episode")}</option>
          {replay.episodes.items.map(({ id, began, steps, first }) => (
            <option key={id} value={id}>
              {clockTime(began)} {first.kind} {first.name} {first.what} ({count(steps, "change")})
            </option>
          ))}
        </select>
      )}
      <ol className="changes">
        {replay.changes.map((change) => (
          <li key={change.step} ref={pinned && change.step === replay.step ? keepInSight : undefined}>
            <Notes notes={change.earlier} />
            <button
              type="button"
              className={change.step > replay.step ? "plain dim" : "plain"}
              aria-current={change.step === replay.step && "step"}
              onClick={() => go({ episode: String(replay.episode), step: String(change.step) }, "replace")}
            >
              <span className="dim">{thousands(change.step)}</span>{" "}
              <span className="what">
                {change.kind} <b>{change.name}</b> {change.what}
                {change.missed && <span className="tone-warning"> (while nothing was watching)</span>}
                {withNamespace && change.namespace && <span className="dim"> · in {change.namespace}</span>}
              </span>
            </button>
            <Notes notes={change.later} />
          </li>
        ))}
      </ol>
    </>
  );
}
