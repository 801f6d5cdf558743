import { useContext } from "react";
import { noSubject } from "../address";
import type { Advice, Effect, List, Ref, RootCause, Survey, Why } from "../answers";
import { Icon } from "../Icon";
import { Command, Items, ObjectLink, PanelTitle, ScreenContext, Section, whole } from "../parts";
import { count, sentence, thousands } from "../words";

function summary({ state, causes }: Why): string {
  if (state === "stuck") return `It is stuck in Terminating, with ${count(causes.total, "root cause")}.`;
  if (state === "terminating") return "It is terminating, and nothing was seen to hold it.";
  return causes.total > 0 ? `It is live, with ${count(causes.total, "problem")}.` : "It is live, and no problem was seen.";
}

function Consequences({ effect }: { effect: Effect }) {
  const named = 5;
  const list = (verb: string, objects: string[]) => {
    if (objects.length === 0) return [];
    const more = objects.length > named ? ` and ${thousands(objects.length - named)} more` : "";
    return [`${verb} ${objects.slice(0, named).join(", ")}${more}.`];
  };
  const lines = [
    ...list("Deletes", effect.deletes),
    ...list("Later deletes", effect.later),
    ...list("Still held by finalizers of their own:", effect.held),
    ...list("Orphans", effect.orphans),
  ];
  return (
    <>
      {effect.warnings.map((warning) => (
        <p key={warning} className="tone-error">
          <Icon name="warning" /> {warning}
        </p>
      ))}
      {lines.length > 0 && <p className="dim">{lines.join(" ")}</p>}
    </>
  );
}

function Step({ advice }: { advice: Advice }) {
  return (
    <>
      <span className={`tag tone-${advice.risk}`}>{advice.risk}</span> {advice.text}
      {advice.effect && <Consequences effect={advice.effect} />}
      {advice.command && <Command text={advice.command} />}
    </>
  );
}

const askWhy = (object: Ref) => <ObjectLink object={object} to={object.id ? { ...noSubject, object: object.id } : undefined} />;

function Reach({ title, list }: { title: string; list: List<Ref> }) {
  if (list.total === 0) return null;
  return (
    <details open={list.total <= 5}>
      <summary>
        {title} {count(list.total, "object")}
      </summary>
      <Items list={list}>{askWhy}</Items>
    </details>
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
      {cause.reach && (
        <>
          <Reach title="The same goes for" list={cause.reach.alike} />
          <Reach title="It holds" list={cause.reach.stuck} />
          <Reach title="It breaks" list={cause.reach.broken} />
        </>
      )}
      <Items list={whole(cause.advice)}>{(advice) => <Step advice={advice} />}</Items>
    </article>
  );
}

function Footnotes({ notSeen, notes }: { notSeen: string[]; notes: string[] }) {
  return (
    <>
      <Section title="Not seen" tone="unknown" list={whole(notSeen)}>
        {sentence}
      </Section>
      <Section title="Notes" tone="info" list={whole(notes)}>
        {(note) => note}
      </Section>
    </>
  );
}

const relative = (other: Ref & { reason: string }) => (
  <>
    <ObjectLink object={other} /> <div className="dim">{other.reason}</div>
  </>
);

export function WhyPanel({ why }: { why: Why }) {
  return (
    <>
      <PanelTitle kind={why.subject.kind} name={why.subject.name} namespace={why.subject.namespace} close={noSubject} />
      <p>{summary(why)}</p>
      <Items list={why.causes}>{(cause) => <Cause cause={cause} />}</Items>
      <Footnotes notSeen={why.notSeen} notes={why.notes} />
      <Section title="Used by" list={why.users}>
        {relative}
      </Section>
      <Section title="Comes from" list={why.origins}>
        {relative}
      </Section>
    </>
  );
}

function verdict({ stuck, broken, causes, notSeen }: Survey): string {
  if (causes.total === 0) return `Nothing ${notSeen.length > 0 ? "that could be seen " : ""}here is stuck or broken.`;
  const tallies = [stuck > 0 && `${count(stuck, "object")} stuck`, broken > 0 && `${count(broken, "object")} broken`];
  return `${tallies.filter(Boolean).join(" and ")}, with ${count(causes.total, "root cause")}.`;
}

/** The panel of the Why view until an object is chosen. */
export function SurveyPanel({ survey }: { survey: Survey }) {
  const screen = useContext(ScreenContext);
  return (
    <>
      <PanelTitle kind="" name="What is stuck or broken" namespace={screen?.namespace} />
      <p>{screen?.absence ?? verdict(survey)}</p>
      <p className="dim">Choose or search for any object, to see why it exists and what uses it.</p>
      <Items list={survey.causes}>{(cause) => <Cause cause={cause} />}</Items>
      <Section title="Terminating, with no cause seen" tone="terminating" list={survey.terminating}>
        {askWhy}
      </Section>
      <Footnotes notSeen={survey.notSeen} notes={survey.notes} />
    </>
  );
}
