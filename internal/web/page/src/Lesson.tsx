import { useCallback, useEffect, useRef, useState } from "react";
import { go, noSubject } from "./address";
import type { Blackboard } from "./answers";
import { Command, Spliced } from "./parts";
import { ask, describeFailure } from "./server";

/** Opens the view that a page of a lesson asks for. */
function showView({ id, page: { show } }: Blackboard) {
  const filters = { namespace: null, kind: null, search: null, cascade: null, unrelated: true, links: show.links ?? false };
  go({ ...noSubject, ...filters, lesson: id, view: show.view ?? "graph", object: show.object ?? null }, "replace");
}

/** A lesson's text has paragraphs, and code between backticks. */
function Prose({ text }: { text: string }) {
  return text.split("\n\n").map((paragraph) => (
    <p key={paragraph}>
      <Spliced pieces={paragraph.split("`")} />
    </p>
  ));
}

/** Reports whether the reader has run the open page's commands. It asks again whenever the cluster's version changes. */
function useDone(board: Blackboard | undefined, version: string): boolean {
  const [done, setDone] = useState<Blackboard>();
  // biome-ignore lint/correctness/useExhaustiveDependencies: see above.
  useEffect(() => {
    if (!board?.page.commands) return;
    const asking = new AbortController();
    ask<number>("lesson/done", new URLSearchParams({ lesson: board.id }).toString(), { signal: asking.signal }).then(
      (page) => setDone(page === board.page.number ? board : undefined),
      () => {}, // The header reports a lost connection, and the button checks for itself.
    );
    return () => asking.abort();
  }, [board, version]);
  return board !== undefined && done === board;
}

export function Lesson({ id, version, onPage }: { id: string; version: string; onPage: (page: string) => void }) {
  const [board, setBoard] = useState<Blackboard>();
  const [failure, setFailure] = useState("");
  const [busy, setBusy] = useState(false);
  const aside = useRef<HTMLElement>(null);
  const send = useCallback(
    async (route: string, method: string, parameters: Record<string, string> = {}) => {
      setBusy(true);
      try {
        const next = await ask<Blackboard>(route, new URLSearchParams({ lesson: id, ...parameters }).toString(), { method });
        if (method === "POST" || !new URLSearchParams(location.search).has("view")) showView(next);
        setBoard(next);
        aside.current?.scrollTo(0, 0);
        setFailure("");
        onPage(`${next.id} ${next.page.number}`);
      } catch (error) {
        setFailure(describeFailure(error));
      }
      setBusy(false);
    },
    [id, onPage],
  );
  useEffect(() => void send("lesson", "GET"), [send]);
  const done = useDone(board, version);
  if (!board) return <aside className="lesson">{failure}</aside>;

  const { page, lessons } = board;
  const open = (lesson: string) => go({ ...noSubject, lesson, view: null, namespace: null });
  const following = lessons[lessons.findIndex((lesson) => lesson.id === board.id) + 1];
  const turn = () => busy || void send("lesson/next", "POST", { page: String(page.number) });
  return (
    <aside ref={aside} className="lesson" aria-label="Lesson" aria-busy={busy} data-lesson={board.id} data-page={page.number}>
      <select aria-label="Lesson" value={board.id} onChange={(event) => open(event.target.value)}>
        {lessons.map((lesson, i) => (
          <option key={lesson.id} value={lesson.id}>
            {i + 1}. {lesson.title}
          </option>
        ))}
      </select>
      <p className="progress dim">
        Page {page.number} of {page.pages}
        <button type="button" name="reset" onClick={() => busy || void send("lesson/reset", "POST")}>
          Reset
        </button>
      </p>
      <div className="prose" aria-live="polite">
        <Prose text={page.text} />
      </div>
      {failure && (
        <p role="alert" className="tone-error">
          {failure}
        </p>
      )}
      {page.do || following ? (
        <button
          type="button"
          name={page.do ? "do" : "following"}
          className="primary"
          onClick={() => (page.do ? turn() : open(following?.id ?? ""))}
        >
          {done ? "You have run the commands. Continue" : page.do || `Next lesson: ${following?.title}`}
        </button>
      ) : (
        <p className="dim">That was the last lesson. To see a cluster of your own, run kinship ui.</p>
      )}
      {page.commands && (
        <div className="commands">
          <Command text={page.commands} />
        </div>
      )}
      <details>
        <summary>Use your own terminal</summary>
        <p>This cluster is real, and yours alone. What you do to it shows here. For commands of your own:</p>
        <Command text={board.connect} />
      </details>
      <details>
        <summary>How it was set up</summary>
        <Command text={page.setup} />
      </details>
    </aside>
  );
}
