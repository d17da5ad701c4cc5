import { type Child, h } from "./dom";

type Fact = readonly [name: string, value: Child];

function terms(list: readonly Fact[]): Child {
  const known = list.filter(([, value]) => value !== null && value !== "");
  return known.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)));
}

/** Names and values in two columns. What is null or empty is left out. */
export function facts(list: readonly Fact[]): HTMLElement {
  return h("dl", { class: "facts" }, terms(list));
}

/** A row of headline numbers. */
export function figures(list: readonly Fact[]): HTMLElement {
  return h("dl", { class: "figures" }, terms(list));
}

export function pane(label: string, ...content: Child[]): HTMLElement {
  return h("section", { class: "pane", "aria-label": label }, content);
}

export function titledPane(title: string, ...content: Child[]): HTMLElement {
  return pane(title, h("header", {}, h("h2", {}, title)), content);
}

/** A pane whose heading has controls at its right. */
export function paneWithTools(title: string, tools: Child, ...content: Child[]): HTMLElement {
  return pane(title, h("header", {}, h("h2", {}, title), h("div", { class: "tools" }, tools)), content);
}

/** Panes side by side, which take the height that is left. */
export function split(...panes: Child[]): HTMLElement {
  return h("div", { class: "split" }, panes);
}

/** A pane that takes the height that is left of a view. */
export function mainPane(label: string, ...content: Child[]): HTMLElement {
  return h("section", { class: "pane main", "aria-label": label }, content);
}

export function toolbar(...content: Child[]): HTMLElement {
  return h("div", { class: "toolbar compact" }, content);
}

/** The line below a list or a graph, for what turns, copies and saves it. */
export function pager(...content: Child[]): HTMLElement {
  return h("div", { class: "pager" }, content);
}
