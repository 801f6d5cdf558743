import { type Change, noSubject, planOfRelease, useAddress } from "../address";
import type { Candidates, Graph, Node, Ref, Screen } from "../answers";
import { Icon } from "../Icon";
import { ObjectLink, PanelTitle, Section, ViewLink } from "../parts";
import { count, statusOf } from "../words";

const prompts: Record<string, [title: string, text: string]> = {
  graph: ["Who owns what", "Owners are above their dependents. Choose an object to see its references, Events and YAML."],
  plan: ["Plan a delete", "Choose an object, to see what deleting it would do. Nothing is changed."],
  why: ["Ask why", "Choose an object, to see why it exists, and what holds it or keeps it from working."],
};

function CandidateLists({ candidates }: { candidates: Candidates }) {
  const link = (object: Ref) => <ObjectLink object={object} to={{ ...noSubject, object: object.id }} />;
  return (
    <>
      <Section title="Helm releases" list={candidates.releases}>
        {(release) => <ObjectLink object={{ ...release, id: "", kind: "Helm release" }} to={planOfRelease(release)} />}
      </Section>
      <Section title="Namespaces" list={candidates.namespaces}>
        {link}
      </Section>
      <Section title="Claims" list={candidates.claims}>
        {link}
      </Section>
    </>
  );
}

export function GraphPanel({ graph, screen, view }: { graph: Graph; screen: Screen; view: string }) {
  const searching = useAddress().has("search");
  const [title, text] = prompts[view] ?? ["", ""];
  const line = (node: Node, to: Change) => (
    <>
      <ObjectLink object={node} to={to} />{" "}
      <span className={`aside tone-${node.state}`}>
        <Icon name={node.state} /> {statusOf(node)}
      </span>
    </>
  );
  const open = (node: Node, inView: string): Change => ({
    ...noSubject,
    view: inView,
    object: node.id,
    selected: inView === "graph" ? node.id : null,
  });
  return (
    <>
      <PanelTitle kind="" name={title} />
      <p>{text}</p>
      {searching && graph.elsewhere > 0 && (
        <p>
          <ViewLink to={{ namespace: "" }}>{count(graph.elsewhere, "match", "matches")} outside this namespace</ViewLink>
        </p>
      )}
      {screen.candidates && <CandidateLists candidates={screen.candidates} />}
      <Section title="Matches" list={graph.matches}>
        {(node) => line(node, open(node, view))}
      </Section>
      {!searching && (
        <Section title="Terminating or not ready" list={graph.troubled}>
          {(node) => line(node, open(node, view === "plan" ? "plan" : "why"))}
        </Section>
      )}
      {!searching && !screen.absence && graph.troubled.total === 0 && (
        <p className="dim">Nothing here is terminating, or says that it is not ready.</p>
      )}
      {graph.unrelated > 0 && (
        <p className="dim">
          Left out: <ViewLink to={{ unrelated: true }}>{count(graph.unrelated, "object")} with no owner or dependent</ViewLink>.
        </p>
      )}
    </>
  );
}
