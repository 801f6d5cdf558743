import { freshDrawing, go } from "../address";
import type { Plan } from "../answers";
import { Command, ObjectLink, PanelTitle, Section } from "../parts";
import { describeTallies, sentence, wordFor } from "../words";

export function PlanPanel({ plan }: { plan: Plan }) {
  return (
    <>
      <PanelTitle kind={`Deleting ${plan.subject.kind}`} name={plan.subject.name} close={{ ...freshDrawing, object: null }} />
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
      <Command text={plan.command} />
      <Section title="Warnings" tone="warning" list={plan.warnings}>
        {(warning) => warning}
      </Section>
      {plan.sections.map(({ outcome, entries }) => (
        <Section key={outcome} title={sentence(wordFor(outcome))} tone={outcome} list={entries}>
          {(entry) => (
            <>
              <ObjectLink object={entry} /> <span className="aside dim">stage {entry.step}</span>
              <div className="dim">{entry.reasons.join("; ")}</div>
            </>
          )}
        </Section>
      ))}
      <Section title="Notes" tone="info" list={plan.notes}>
        {(note) => note}
      </Section>
    </>
  );
}
