import { useEffect, useState } from "react";
import { type Change, go, noSubject, useAddress } from "./address";
import type { Graph, Plan, Screen, Tally } from "./answers";
import { Stepper } from "./Stepper";
import { thousands } from "./words";

const refilter = (change: Change, how?: "push" | "replace") => go({ ...noSubject, ...change }, how);

function Choice(props: { label: string; all: string; value: string; options: Tally[]; choose: (value: string) => void }) {
  const { value, options } = props;
  const listed = !value || options.some((option) => option.label === value) ? options : [{ label: value, count: 0 }, ...options];
  return (
    <select aria-label={props.label} value={value} onChange={(event) => props.choose(event.target.value)}>
      <option value="">{props.all}</option>
      {listed.map((option) => (
        <option key={option.label} value={option.label}>
          {option.label} ({thousands(option.count)})
        </option>
      ))}
    </select>
  );
}

function Search() {
  const searched = useAddress().get("search") ?? "";
  const [typed, setTyped] = useState<string>();
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => {
      // Back returns from a search in one step, however many keys it took.
      refilter({ search: typed || null }, searched && typed ? "replace" : "push");
      setTyped(undefined);
    }, 100);
    return () => clearTimeout(timer);
  }, [typed, searched]);
  return (
    <input
      id="search"
      type="search"
      aria-label="Search"
      placeholder="Name, type/name, label=value  ( / )"
      autoComplete="off"
      value={typed ?? searched}
      onChange={(event) => setTyped(event.target.value)}
    />
  );
}

function Filters({ graph, withToggles }: { graph: Graph; withToggles: boolean }) {
  const address = useAddress();
  const toggle = (flag: "links" | "unrelated", label: string, title: string) => (
    <label title={title}>
      <input type="checkbox" name={flag} checked={address.has(flag)} onChange={(event) => go({ [flag]: event.target.checked })} /> {label}
    </label>
  );
  return (
    <>
      <Choice
        label="Kind"
        all="All kinds"
        value={address.get("kind") ?? ""}
        options={graph.kinds}
        choose={(kind) => refilter({ kind: kind || null })}
      />
      <Search />
      {withToggles && toggle("links", "Links", "Selectors, volumes and other ties that are not ownership")}
      {withToggles && toggle("unrelated", "Unrelated", "Objects with no owner or dependent")}
      {address.has("object") && (
        <button type="button" onClick={() => refilter({})}>
          All families
        </button>
      )}
    </>
  );
}

function describeStage({ step, steps, stages }: Plan): string {
  if (step === 0) return "Before the delete";
  return `Stage ${step} of ${steps}${step > stages ? ", once the stuck objects are released" : ""}`;
}

export function Toolbar({ screen }: { screen: Screen }) {
  const { overview, graph, plan, why, survey, replay } = screen;
  if (why) return null;
  return (
    <div className="toolbar">
      {!plan && (
        <Choice
          label="Namespace"
          all="All namespaces"
          value={screen.namespace}
          options={overview.namespaces}
          choose={(namespace) => refilter({ namespace })}
        />
      )}
      {graph && <Filters graph={graph} withToggles={!survey?.causes.total} />}
      {plan && <Stepper drawn={plan.step} steps={plan.steps} label={describeStage(plan)} />}
      {replay && replay.steps > 0 && (
        <Stepper
          drawn={replay.step}
          steps={replay.steps}
          label={`Change ${thousands(replay.step)} of ${thousands(replay.steps)}`}
          pin={{ episode: String(replay.episode) }}
        />
      )}
    </div>
  );
}
