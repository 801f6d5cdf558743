import { go, noSubject } from "../address";
import type { Plan } from "../answers";
import { Command, ObjectLink, PanelTitle, Section } from "../parts";
import { count, describeTallies, sentence, wordFor } from "../words";

export function PlanPanel({ plan }: { plan: Plan }) {
  const { id, kind, name, namespace } = plan.subject;
  return (
    <>
      <PanelTitle kind={`${id ? "Deleting" : "Uninstalling"} ${kind}`} name={name} namespace={namespace} close={noSubject} />
      <div className="losses">
        <Section title="Data loss" tone="error" list={plan.losses}>
          {(loss) => loss}
        </Section>
      </div>
      <fieldset className="policies">
        <legend className="unseen">Policy</legend>
        {plan.policies.map(({ policy, tallies }) => (
          <label key={policy}>
            <input
              type="radio"
              name="cascade"
              value={policy}
              checked={policy === plan.policy}
              onChange={() => go({ cascade: policy, step: null })}
            />
            <b>{sentence(policy)}</b> <span>{describeTallies(tallies) || "nothing is touched"}</span>
          </label>
        ))}
      </fieldset>
      <Section title="Warnings" tone="warning" list={plan.warnings}>
        {(warning) => warning}
      </Section>
      <Command text={plan.command} />
      {plan.sections.map(({ outcome, entries, events }) => (
        <div key={outcome}>
          <Section title={sentence(wordFor(outcome))} tone={outcome} list={entries}>
            {(entry) => (
              <>
                <ObjectLink object={entry} /> <span className="aside dim">stage {entry.step}</span>
                <div className="dim">{entry.reasons.join("; ")}</div>
              </>
            )}
          </Section>
          {events > 0 && (
            <p className="dim">
              Also {wordFor(outcome)}: {count(events, "Event")}.
            </p>
          )}
        </div>
      ))}
      <Section title="Notes" tone="info" list={plan.notes}>
        {(note) => note}
      </Section>
    </>
  );
}
