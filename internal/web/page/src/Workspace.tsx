import { useCallback, useEffect, useRef } from "react";
import { go, noSubject } from "./address";
import type { Drawing, Node, Screen } from "./answers";
import { Canvas } from "./graph/Canvas";
import { AuditPanel, Elsewhere } from "./panels/AuditPanel";
import { GraphPanel } from "./panels/GraphPanel";
import { CardPanel, ObjectPanel } from "./panels/ObjectPanel";
import { PlanPanel } from "./panels/PlanPanel";
import { TimelinePanel } from "./panels/TimelinePanel";
import { SurveyPanel, WhyPanel } from "./panels/WhyPanel";
import { ScreenContext, ViewLink } from "./parts";
import type { Answered } from "./server";
import { Toolbar } from "./Toolbar";
import { count } from "./words";

const nothing: Drawing = { nodes: [], edges: [] };
const drawingOf = (s: Screen) =>
  ((s.survey?.causes.total ? s.survey : s.graph) ?? s.plan ?? s.why ?? s.audit ?? s.replay)?.drawing ?? nothing;

/** The parameters that choose what is drawn, and not just how it is marked. */
const topicParameters = ["view", "object", "release", "kind", "search", "links", "unrelated", "unfold"];

function Emptiness({ screen, query }: Answered) {
  const place = screen.namespace ? `The namespace ${screen.namespace}` : screen.overview.live ? "The cluster" : "The dump";
  if (screen.absence) return <p>{screen.absence}</p>;
  if (screen.plan) return <p>Nothing is touched.</p>;
  if (screen.audit) {
    return (
      <>
        <p>{place} has no object with a finding.</p>
        <Elsewhere audit={screen.audit} />
      </>
    );
  }
  if (screen.replay && !screen.overview.live) return <p>A dump is one moment, so it has no timeline.</p>;
  if (screen.replay) return <p>Nothing has been created, deleted or given an owner since the watch began.</p>;
  if (query.has("search") || query.has("kind")) return <p>Nothing here matches.</p>;
  if (!screen.graph?.unrelated) return <p>{place} is empty.</p>;
  return (
    <>
      <p>{place} is empty of ownership: nothing in it owns anything.</p>
      <ViewLink to={{ unrelated: true }}>Show its {count(screen.graph.unrelated, "other object")}</ViewLink>
    </>
  );
}

function Panel({ screen, query }: Answered) {
  const selected = query.get("selected");
  if (screen.detail) return <ObjectPanel detail={screen.detail} />;
  if (selected) return <CardPanel node={drawingOf(screen).nodes.find((node) => node.id === selected)} />;
  if (screen.plan) return <PlanPanel plan={screen.plan} />;
  if (screen.why) return <WhyPanel why={screen.why} />;
  if (screen.survey) return <SurveyPanel survey={screen.survey} />;
  if (screen.audit) return <AuditPanel audit={screen.audit} />;
  if (screen.replay) return <TimelinePanel replay={screen.replay} />;
  return screen.graph && <GraphPanel graph={screen.graph} screen={screen} view={query.get("view") ?? "graph"} />;
}

function SidePanel({ screen, query }: Answered) {
  const aside = useRef<HTMLElement>(null);
  const subject = ["view", "object", "release", "selected"].map((name) => query.get(name)).join(" ");
  const shown = useRef(subject);
  useEffect(() => {
    if (shown.current === subject) return;
    shown.current = subject;
    aside.current?.scrollTo(0, 0);
  }, [subject]);
  return (
    <aside id="panel" ref={aside} className="panel" aria-label="Details" tabIndex={-1}>
      <ScreenContext value={screen}>
        <Panel key={subject} screen={screen} query={query} />
      </ScreenContext>
    </aside>
  );
}

/** The drawing, with its toolbar and its panel. */
export function Workspace({ screen, query, pending, occasion }: Answered & { pending: boolean; occasion: string }) {
  const view = query.get("view") ?? "graph";
  const selected = query.get("selected") ?? "";
  const needsSubject = screen.graph !== undefined && view !== "graph";
  const choose = useCallback(
    (node: Node) => {
      const isObject = !node.fold && node.state !== "absent" && node.state !== "unknown";
      const explanation = node.mark === "cause" && document.getElementById(node.id);
      if (explanation) explanation.focus();
      else if (node.mark === "cause" && !node.fold) go({ selected: null });
      else go(needsSubject && isObject ? { ...noSubject, object: node.id } : { selected: node.id });
    },
    [needsSubject],
  );
  const source = screen.overview.version.split(".")[0];
  const topic = JSON.stringify([source, screen.namespace, screen.replay?.episode, topicParameters.map((name) => query.getAll(name))]);
  const drawing = drawingOf(screen);
  const namespaces = new Set(drawing.nodes.flatMap((node) => node.namespace ?? []));
  // Beside a lesson, the graph needs the room more than its introduction does.
  const withPanel = !screen.overview.lessons || view !== "graph" || selected !== "" || query.has("search");
  return (
    <>
      <main aria-busy={pending}>
        <Toolbar screen={screen} />
        <Canvas drawing={drawing} topic={topic} occasion={occasion} selected={selected} withNamespace={namespaces.size > 1} choose={choose}>
          <Emptiness screen={screen} query={query} />
        </Canvas>
      </main>
      {withPanel && <SidePanel screen={screen} query={query} />}
    </>
  );
}
