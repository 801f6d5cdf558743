import { type Change, go, noSubject, useAddress } from "./address";
import type { Screen } from "./answers";
import { Icon } from "./Icon";
import { Items, ViewLink, whole } from "./parts";
import type { Failure } from "./server";
import { count, sentence } from "./words";

const views = ["graph", "plan", "why", "audit", "timeline"];

function Connection({ screen: { overview }, failure }: { screen: Screen; failure?: Failure }) {
  const lost = overview.lost !== undefined || (failure && (overview.live || !failure.badAddress));
  const [state, word] = lost ? ["unready", "Not connected"] : overview.live ? ["ready", "Live"] : ["", "Dump"];
  return (
    <p className="source">
      <bdi className="dim">{overview.title}</bdi> <span className="dim">{count(overview.objects, "object")}</span>{" "}
      <span className={`tag tone-${state}`}>
        <Icon name={state} /> {word}
      </span>
    </p>
  );
}

export function Header({ screen, failure }: { screen?: Screen; failure?: Failure }) {
  const address = useAddress();
  const subject = screen?.detail?.node.id ?? (screen?.subjectGone ? null : address.get("object"));
  const to = (view: string): Change => ({ ...noSubject, view, object: view === "plan" || view === "why" ? subject : null });
  const dark = (address.get("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")) === "dark";
  return (
    <header className="top">
      <h1>Kinship</h1>
      <nav aria-label="Views">
        {views.map((view) => (
          <ViewLink key={view} to={to(view)} aria-current={view === (address.get("view") ?? "graph")}>
            {sentence(view)}
          </ViewLink>
        ))}
      </nav>
      {screen && <Connection screen={screen} failure={failure} />}
      <button
        type="button"
        className="plain"
        aria-label="Dark theme"
        aria-pressed={dark}
        onClick={() => go({ theme: dark ? "light" : "dark" }, "replace")}
      >
        <Icon name="theme" />
      </button>
    </header>
  );
}

const startOver: Change = { ...noSubject, view: null, cascade: null, lesson: null };

export function Notices({ screen, failure }: { screen?: Screen; failure?: Failure }) {
  const gaps = screen?.overview.gaps ?? [];
  return (
    <div className="notices" role="status">
      {failure && (
        <p className="notice tone-error">
          <Icon name="error" /> {failure.message} {failure.badAddress && <ViewLink to={startOver}>Start over</ViewLink>}
        </p>
      )}
      {screen?.overview.lost && (
        <p className="notice tone-error" title={screen.overview.lost}>
          <Icon name="error" /> The connection to the cluster is lost. This is what was last seen, and the page will catch up by itself.{" "}
          <span className="dim">{screen.overview.lost}</span>
        </p>
      )}
      {gaps.length > 0 && (
        <details className="notice">
          <summary>
            <Icon name="warning" /> Not everything can be seen: {gaps.join("; ")}.
          </summary>
          <Items list={whole(gaps)}>{sentence}</Items>
        </details>
      )}
      {screen?.subjectGone && (
        <p className="notice">
          <Icon name="info" /> What this view was about does not exist now.{" "}
          <ViewLink to={{ ...noSubject, view: "timeline" }}>See the timeline</ViewLink>
        </p>
      )}
    </div>
  );
}
