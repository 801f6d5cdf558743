// Small pieces that several panels use.

import { createContext, type MouseEvent, type ReactNode, useContext, useEffect, useState } from "react";
import { addressWith, type Change, go } from "./address";
import type { List, Ref, Screen } from "./answers";
import { Icon } from "./Icon";
import { thousands } from "./words";

/** The screen that the panel belongs to. */
export const ScreenContext = createContext<Screen | undefined>(undefined);

/** A link to another view, which can also be opened in a new tab. */
export function ViewLink({ to, children, ...rest }: { to: Change; children: ReactNode; className?: string; "aria-current"?: boolean }) {
  const follow = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(to);
  };
  return (
    <a href={addressWith(to)} onClick={follow} {...rest}>
      {children}
    </a>
  );
}

/** An object's kind, its name, and its namespace unless the panel's title has that. It leads to the object if that was seen. */
export function ObjectLink({ object, to = object.id ? { selected: object.id } : undefined }: { object: Ref; to?: Change }) {
  const screen = useContext(ScreenContext);
  const subject = screen?.detail?.node ?? (screen?.plan ?? screen?.why)?.subject;
  const home = !subject ? screen?.namespace : subject.kind === "Namespace" ? subject.name : subject.namespace;
  const label = (
    <>
      <span className="dim">{object.kind}</span> <bdi>{object.name}</bdi>
      {object.namespace && object.namespace !== home && <span className="dim"> in {object.namespace}</span>}
    </>
  );
  return to ? <ViewLink to={to}>{label}</ViewLink> : <span>{label}</span>;
}

export const whole = <T,>(items: T[] | null | undefined): List<T> => ({ items: items ?? [], total: items?.length ?? 0 });

export function Items<T>({ list, children }: { list: List<T>; children: (item: T) => ReactNode }) {
  const more = list.total - list.items.length;
  return (
    <ul className="items">
      {list.items.map((item, i) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: items may repeat, and hold no state.
        <li key={i}>{children(item)}</li>
      ))}
      {more > 0 && <li className="dim">… and {thousands(more)} more</li>}
    </ul>
  );
}

/** A titled list, which is left out when it is empty. */
export function Section<T>(props: { title: string; tone?: string; list: List<T>; children: (item: T) => ReactNode }) {
  if (props.list.total === 0) return null;
  return (
    <section aria-label={props.title}>
      <h3 className={`tone-${props.tone}`}>
        <Icon name={props.tone} /> {props.title} <span className="dim">{thousands(props.list.total)}</span>
      </h3>
      <Items list={props.list}>{props.children}</Items>
    </section>
  );
}

/** Sets every second piece of a text apart, as code. */
export function Spliced({ pieces }: { pieces: string[] }) {
  // biome-ignore lint/suspicious/noArrayIndexKey: the pieces never move.
  return pieces.map((piece, i) => (i % 2 ? <code key={i}>{piece}</code> : piece));
}

export function Command({ text }: { text: string }) {
  const [outcome, setOutcome] = useState<{ text: string; label: string }>();
  useEffect(() => {
    if (!outcome) return;
    const timer = setTimeout(() => setOutcome(undefined), 2000);
    return () => clearTimeout(timer);
  }, [outcome]);
  const placeholder = useContext(ScreenContext)?.overview.unknownContext;
  const copy = () =>
    navigator.clipboard.writeText(text).then(
      () => setOutcome({ text, label: "Copied" }),
      () => setOutcome({ text, label: "Not allowed" }),
    );
  return (
    <div className="command">
      <button type="button" aria-live="polite" onClick={copy}>
        {outcome?.text === text ? outcome.label : "Copy"}
      </button>
      <pre>
        <Spliced pieces={text.split(/(?<=\s)(--?[\w=-]{1,24})(?=\s|$)/)} />
      </pre>
      {placeholder && text.includes(placeholder) && (
        <p className="tone-warning">
          <Icon name="warning" /> Name the context, and check that the cluster is still like this.
        </p>
      )}
    </div>
  );
}

export function PanelTitle({ kind, name, namespace, close }: { kind: string; name: string; namespace?: string; close?: Change }) {
  return (
    <header className="panel-title">
      <h2>
        <span className="dim">{kind}</span> <bdi>{name}</bdi>
        {namespace && <span className="dim"> in {namespace}</span>}
      </h2>
      {close && (
        <button type="button" className="plain" aria-label="Close" onClick={() => go(close)}>
          <Icon name="close" />
        </button>
      )}
    </header>
  );
}
