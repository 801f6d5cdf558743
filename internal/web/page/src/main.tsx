import "@xyflow/react/dist/base.css";
import "./styles/page.css";
import "./styles/panel.css";
import "./styles/graph.css";
import { useEffect, useState } from "react";
import { createRoot } from "react-dom/client";
import { go, useAddress } from "./address";
import { keepFocus } from "./focus";
import { Header, Notices } from "./Header";
import { Lesson } from "./Lesson";
import { useScreen } from "./server";
import { Workspace } from "./Workspace";

const shortcuts: Record<string, () => void> = {
  "/": () => document.getElementById("search")?.focus(),
  ".": () => document.getElementById("panel")?.focus(),
  Escape: () => go({ selected: null }),
};

function takeShortcut(event: KeyboardEvent) {
  const shortcut = shortcuts[event.key];
  const typing = event.target instanceof HTMLElement && event.target.matches("input[type=search], select");
  if (!shortcut || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  shortcut();
}

function Page() {
  const address = useAddress();
  const { answered, failure, pending } = useScreen(address);
  const [lessonPage, setLessonPage] = useState("");
  const screen = answered?.screen;

  const theme = address.get("theme");
  useEffect(() => {
    document.documentElement.style.colorScheme = theme === "dark" || theme === "light" ? theme : "";
  }, [theme]);

  // The server chooses where to open. From then on the URL says so, and the choice stands.
  const opened = !pending && !address.has("namespace") && !screen?.overview.lessons ? screen?.namespace : undefined;
  useEffect(() => {
    if (opened !== undefined) go({ namespace: opened }, "replace");
  }, [opened]);

  const lesson = address.get("lesson") ?? "";
  return (
    <>
      <Header screen={screen} failure={failure} />
      <Notices screen={screen} failure={failure} />
      <div className="columns">
        {screen?.overview.lessons && <Lesson id={lesson} version={screen.overview.version} onPage={setLessonPage} />}
        {answered && <Workspace {...answered} pending={pending} occasion={lessonPage} />}
        {!answered && !failure && <p className="empty">Reading…</p>}
      </div>
    </>
  );
}

addEventListener("keydown", takeShortcut);
keepFocus();
const root = document.getElementById("page");
if (root) createRoot(root).render(<Page />);
