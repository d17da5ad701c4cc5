// The URL's fragment, such as #/traces/demo/events?tid=88, is the page's only state. Controls change it, and views
// follow it.

import { fingerprint } from "./ui/hash";

/** A null or empty value removes its parameter. */
export type Params = Readonly<Record<string, string | number | null>>;

const moves = new EventTarget();
const announceMove = () => moves.dispatchEvent(new Event("move"));
addEventListener("hashchange", announceMove);

function here(): { path: string; params: URLSearchParams } {
  const [path = "", ...query] = location.hash.slice(1).split("?");
  return { path, params: new URLSearchParams(query.join("?")) };
}

function fragment(path: string, params: URLSearchParams, changes: Params): string {
  for (const [name, value] of Object.entries(changes)) {
    if (value === null || value === "") params.delete(name);
    else params.set(name, String(value));
  }
  const query = params.toString();
  return query === "" ? `#${path}` : `#${path}?${query}`;
}

export function segment(index: number): string | null {
  const text = here().path.split("/")[index + 1] ?? "";
  try {
    return text === "" ? null : decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function param(name: string): string | null {
  return here().params.get(name);
}

export function allParams(): Params {
  return Object.fromEntries(here().params);
}

export function linkTo(segments: readonly string[], params: Params = {}): string {
  return fragment(`/${segments.map(encodeURIComponent).join("/")}`, new URLSearchParams(), params);
}

/** A link to the present view with some parameters changed. */
export function linkWith(changes: Params): string {
  const { path, params } = here();
  return fragment(path, params, changes);
}

/** Small steps, such as moving a selection, `replace` the history's entry so that Back skips them. */
export function go(link: string, entry: "push" | "replace" = "push"): void {
  if (link === location.hash) return;
  if (entry === "push") history.pushState(null, "", link);
  else history.replaceState(null, "", link);
  announceMove();
}

/** Calls `listener` now and after each move. Listeners run oldest first, so a view can end its parts before they run. */
export function follow(signal: AbortSignal, listener: () => void): void {
  moves.addEventListener("move", listener, { signal });
  listener();
}

/** For a parameter, such as a cursor, that means something only in one `context`, and lapses when that changes. */
export function tied(context: string, value: string | number): string {
  return `${fingerprint(context)}.${value}`;
}

export function tiedParam(name: string, context: string): string | null {
  const mark = tied(context, "");
  return param(name)?.startsWith(mark) ? (param(name)?.slice(mark.length) ?? null) : null;
}

export function params(...names: readonly string[]): Record<string, string | null> {
  return Object.fromEntries(names.map((name) => [name, param(name)]));
}
