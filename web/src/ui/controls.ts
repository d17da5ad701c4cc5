// Form controls that show a value of the URL, and report what the user makes of it.

import { follow, go, linkWith, param, type Params } from "../place";
import { button, type Child, h } from "./dom";
import { onTraceChange } from "./live";

const TYPING_PAUSE_MS = 300;

export interface Binding {
  get: () => string;
  set: (value: string) => void;
}

/** To a parameter of the URL. `alongside` is what else a change sets, such as a selection that it ends. */
export function bindParam(name: string, alongside: Params = {}): Binding {
  return { get: () => param(name) ?? "", set: (value) => go(linkWith({ ...alongside, [name]: value })) };
}

export function labelled(label: string, control: HTMLElement, className = ""): HTMLElement {
  control.setAttribute("aria-label", label);
  return h("label", { class: `field ${className}` }, h("span", {}, label), control);
}

/** A `search` applies after a pause in the typing, and `text` on Enter or on leaving it. */
export function textInput(signal: AbortSignal, type: "text" | "search", hint: string, binding: Binding): HTMLElement {
  const input = h("input", { type, placeholder: hint, spellcheck: "false", autocomplete: "off" });
  let applied: string | undefined;
  let timer: number | undefined;
  const apply = () => {
    clearTimeout(timer);
    if (signal.aborted || input.value.trim() === applied) return;
    applied = input.value.trim();
    binding.set(applied);
  };
  input.addEventListener("change", apply);
  input.addEventListener("input", () => {
    clearTimeout(timer);
    if (type === "search") timer = setTimeout(apply, TYPING_PAUSE_MS);
  });
  follow(signal, () => {
    if (binding.get() !== applied) input.value = applied = binding.get();
  });
  return input;
}

export function option(value: string | number, label: string): HTMLOptionElement {
  return h("option", { value }, label);
}

/** One for each value, from its title. */
export function optionsOf(titles: Readonly<Record<string, string>>): HTMLOptionElement[] {
  return Object.entries(titles).map(([value, title]) => option(value, title));
}

/** A value that is not among the options is shown as it is, so that no filter is ever hidden. */
export function select(signal: AbortSignal, options: Child, binding: Binding): HTMLElement {
  const element = h("select", {}, options);
  element.addEventListener("change", () => binding.set(element.value));
  follow(signal, () => {
    const value = binding.get();
    if (![...element.options].some((known) => known.value === value)) element.append(option(value, value));
    element.value = value;
  });
  return element;
}

/** A few choices, all in sight. The first is the one that an empty value means. */
export function segments(signal: AbortSignal, label: string, titles: Record<string, string>, binding: Binding) {
  const buttons = Object.entries(titles).map(([value, title], index) => {
    const element = button(title, () => binding.set(index === 0 ? "" : value));
    const isChosen = () => binding.get() === value || (index === 0 && binding.get() === "");
    follow(signal, () => element.setAttribute("aria-pressed", String(isChosen())));
    return element;
  });
  return h("div", { class: "segments", role: "group", "aria-label": label }, buttons);
}

export function filePicker(label: string, take: (files: File[]) => void, className = ""): Child {
  const input = h("input", { type: "file", multiple: true, hidden: true });
  input.addEventListener("change", () => {
    take([...(input.files ?? [])]);
    input.value = ""; // so that the same file can be chosen again
  });
  return [button(label, () => input.click(), { class: className }), input];
}

/** For a link that keeps the URL's other parameters, and so must change with them. */
export function liveLink(signal: AbortSignal, text: Child, link: () => string): HTMLAnchorElement {
  const anchor = h("a", {}, text);
  follow(signal, () => (anchor.href = link()));
  return anchor;
}

export interface Tab {
  title: string;
  link: () => string;
  isCurrent: () => boolean;
  isShown?: () => boolean;
}

export function tabs(signal: AbortSignal, label: string, items: readonly Tab[]): HTMLElement {
  const anchors = items.map(({ title, link, isCurrent, isShown }) => {
    const anchor = liveLink(signal, title, link);
    const update = () => {
      anchor.setAttribute("aria-current", isCurrent() ? "page" : "false");
      anchor.hidden = !isCurrent() && isShown?.() === false;
    };
    follow(signal, update);
    onTraceChange(signal, update);
    return anchor;
  });
  return h("nav", { class: "tabs", "aria-label": label }, anchors);
}
