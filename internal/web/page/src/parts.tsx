// Small pieces that several panels use.

import { type MouseEvent, type ReactNode, useState } from "react";
import { addressWith, type Change, go } from "./address";
import type { List, Ref } from "./answers";
import { Icon } from "./Icon";
import { thousands } from "./words";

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

/** An object's kind and name. It leads to the object if that was seen. */
export function ObjectLink({ object, to = { selected: object.id } }: { object: Ref; to?: Change }) {
  const label = (
    <>
      <span className="dim">{object.kind}</span> <bdi>{object.name}</bdi>
    </>
  );
  return object.id ? <ViewLink to={to}>{label}</ViewLink> : <span>{label}</span>;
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
  const [outcome, setOutcome] = useState({ text: "", label: "" });
  const copy = () =>
    navigator.clipboard.writeText(text).then(
      () => setOutcome({ text, label: "Copied" }),
      () => setOutcome({ text, label: "Not allowed" }),
    );
  return (
    <div className="command">
      <button type="button" aria-live="polite" onClick={copy}>
        {outcome.text === text ? outcome.label : "Copy"}
      </button>
      <pre>
        <Spliced pieces={text.split(/(?<=\s)(--?[\w=-]{1,24})(?=\s|$)/)} />
      </pre>
    </div>
  );
}

export function PanelTitle({ kind, name, close }: { kind: string; name: string; close?: Change }) {
  return (
    <header className="panel-title">
      <h2>
        <span className="dim">{kind}</span> <bdi>{name}</bdi>
      </h2>
      {close && (
        <button type="button" className="plain" aria-label="Close" onClick={() => go(close)}>
          <Icon name="close" />
        </button>
      )}
    </header>
  );
}
