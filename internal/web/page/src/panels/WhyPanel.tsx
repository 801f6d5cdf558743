import { freshDrawing } from "../address";
import type { Advice, Effect, RootCause, Why } from "../answers";
import { Icon } from "../Icon";
import { Command, Items, ObjectLink, PanelTitle, Section, whole } from "../parts";
import { count, sentence, thousands } from "../words";

function summary({ state, causes }: Why): string {
  if (state === "stuck") return `It is stuck in Terminating, with ${count(causes.total, "root cause")}.`;
  if (state === "terminating") return "It is terminating, and nothing was seen to hold it.";
  return causes.total > 0 ? `It is live, with ${count(causes.total, "problem")}.` : "It is live, and no problem was seen.";
}

function Consequences({ effect }: { effect: Effect }) {
  const named = 5;
  const list = (verb: string, objects: string[] | null) => {
    if (!objects?.length) return [];
    const more = objects.length > named ? ` and ${thousands(objects.length - named)} more` : "";
    return [`${verb} ${objects.slice(0, named).join(", ")}${more}.`];
  };
  const lines = [...list("Deletes", effect.deletes), ...list("Later deletes", effect.later), ...list("Orphans", effect.orphans)];
  return <p className="dim">{[...lines, ...(effect.warnings ?? [])].join(" ")}</p>;
}

function Step({ advice }: { advice: Advice }) {
  return (
    <>
      <span className={`tag tone-${advice.risk}`}>{advice.risk}</span> {advice.text}
      {advice.command && <Command text={advice.command} />}
      {advice.effect && <Consequences effect={advice.effect} />}
    </>
  );
}

function Cause({ cause }: { cause: RootCause }) {
  return (
    <article id={`cause:${cause.number}`} tabIndex={-1}>
      <h3 className="tone-cause">
        <Icon name="cause" /> {cause.number}. {cause.code} {cause.latent && <span className="dim">holds nothing yet</span>}
      </h3>
      <p>
        <ObjectLink object={cause.object} /> {cause.reason}
      </p>
      <div className="dim">
        <Items list={whole(cause.evidence)}>{(fact) => `· ${fact}`}</Items>
      </div>
      <Items list={whole(cause.advice)}>{(advice) => <Step advice={advice} />}</Items>
    </article>
  );
}

export function WhyPanel({ why }: { why: Why }) {
  return (
    <>
      <PanelTitle kind={why.subject.kind} name={why.subject.name} close={{ ...freshDrawing, object: null }} />
      <p>{summary(why)}</p>
      <Items list={why.causes}>{(cause) => <Cause cause={cause} />}</Items>
      <Section title="Not seen" tone="unknown" list={whole(why.notSeen)}>
        {sentence}
      </Section>
      <Section title="Notes" tone="info" list={whole(why.notes)}>
        {(note) => note}
      </Section>
      <Section title="Comes from" list={why.origins}>
        {(origin) => (
          <>
            <ObjectLink object={origin} /> <div className="dim">{origin.reason}</div>
          </>
        )}
      </Section>
    </>
  );
}
