import { go, noSubject, planOfRelease, useAddress } from "../address";
import type { Detail, Node, Reference } from "../answers";
import { Icon } from "../Icon";
import { Items, ObjectLink, PanelTitle, Section, ViewLink, whole } from "../parts";
import { clockTime, count, fullTime, sentence, statusOf } from "../words";

const deselect = { selected: null };

function ReferenceLine({ reference }: { reference: Reference }) {
  const traits = [reference.controller && "controller", reference.blocking && "blocks"].filter(Boolean).join(", ");
  return (
    <>
      <ObjectLink object={reference} /> <span className="aside dim">{traits}</span>
      {reference.fault && (
        <div className="tone-warning">
          {sentence(reference.fault)}. The reference has the UID <code>{reference.uid}</code>.
        </div>
      )}
    </>
  );
}

function Facts({ node, deleted }: { node: Node; deleted?: string }) {
  const facts = {
    UID: node.uid,
    Created: node.created && fullTime(node.created),
    Deleted: deleted && fullTime(deleted),
  };
  return (
    <>
      <p className={`tone-${node.state}`}>
        <Icon name={node.state} /> {statusOf(node)}
      </p>
      <dl>
        {Object.entries(facts).map(
          ([name, value]) =>
            value && (
              <div key={name}>
                <dt>{name}</dt>
                <dd>{value}</dd>
              </div>
            ),
        )}
      </dl>
    </>
  );
}

function describeLink(relation: string, inward?: boolean): string {
  const verb = relation === "bound-to" ? "is bound to" : relation;
  return inward ? `${verb} this` : `this ${verb} it`;
}

const pair = ([key, value]: [string, string]) => (
  <code>
    <span className="dim">{key}:</span> {value}
  </code>
);

export function ObjectPanel({ detail }: { detail: Detail }) {
  const { node } = detail;
  const about = { ...noSubject, object: node.id };
  return (
    <>
      <PanelTitle kind={node.kind} name={node.name} namespace={node.namespace} close={deselect} />
      <nav className="actions" aria-label="Ask about this object">
        <ViewLink to={{ ...about, view: "plan" }}>Plan a delete</ViewLink>
        <ViewLink to={{ ...about, view: "why" }}>Ask why</ViewLink>
        <ViewLink to={{ ...about, view: "graph", selected: node.id }}>Its family</ViewLink>
        {detail.release && <ViewLink to={planOfRelease(detail.release)}>Plan its release's uninstall</ViewLink>}
      </nav>
      <Facts node={node} deleted={detail.deleted} />
      <Section title="Finalizers" tone="finalizer" list={whole(node.finalizers)}>
        {(name) => <code>{name}</code>}
      </Section>
      <Section title="Owners" list={whole(detail.owners)}>
        {(owner) => <ReferenceLine reference={owner} />}
      </Section>
      <Section title="Dependents" list={detail.dependents}>
        {(dependent) => <ReferenceLine reference={dependent} />}
      </Section>
      <Section title="Links" list={detail.links}>
        {({ relation, inward, ...other }) => (
          <>
            <ObjectLink object={other} /> <span className="aside dim">{describeLink(relation, inward)}</span>
          </>
        )}
      </Section>
      <Section title="Conditions" list={whole(detail.conditions)}>
        {(condition) => (
          <>
            <b>{condition.type}</b> {condition.status} <span className="dim">{condition.reason}</span>
            <div className="dim">{condition.message}</div>
          </>
        )}
      </Section>
      <Section title="Events" list={detail.events}>
        {(event) => (
          <>
            {event.type === "Warning" && <Icon name="warning" />} <b>{event.reason}</b>{" "}
            <span className="aside dim">{event.time && clockTime(event.time)}</span>
            <div className="dim">{event.message}</div>
          </>
        )}
      </Section>
      <Section title="Labels" list={whole(Object.entries(detail.labels ?? {}))}>
        {pair}
      </Section>
      <Section title="Annotations" list={whole(Object.entries(detail.annotations ?? {}))}>
        {pair}
      </Section>
      <details open>
        <summary>YAML</summary>
        {detail.omitted && <p className="dim">{detail.omitted}</p>}
        <pre className="yaml">{detail.yaml}</pre>
      </details>
    </>
  );
}

/** The panel for what is drawn, but is no object of the cluster: a fold, or an owner that is only named. */
export function CardPanel({ node }: { node?: Node }) {
  const unfolded = useAddress().getAll("unfold");
  if (!node?.fold) {
    return (
      <>
        <PanelTitle kind={node?.kind ?? ""} name={node?.name ?? "Gone"} namespace={node?.namespace} close={deselect} />
        {node && <Facts node={node} />}
        <p>{node?.note ? `${sentence(node.note)}.` : "This object does not exist now."}</p>
      </>
    );
  }
  return (
    <>
      <PanelTitle kind={node.kind} name={count(node.fold.members.total, "object")} close={deselect} />
      <p>{statusOf(node)}</p>
      <p>
        <button type="button" onClick={() => go({ unfold: [...unfolded, node.id], selected: null })}>
          Draw more of them
        </button>
      </p>
      <Items list={node.fold.members}>{(member) => <ObjectLink object={member} />}</Items>
    </>
  );
}
