import type { Frame } from "../api/types";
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

export function frameName(frame: Frame): string {
  return frame.symbol ?? frame.address ?? "unknown";
}

/** Innermost frame first. */
export function stack(frames: readonly Frame[], headline?: Frame): HTMLElement {
  const lines = frames.map((frame) =>
    h(
      "li",
      { class: frame === headline ? "headline" : null },
      h("span", {}, frameName(frame)),
      frame.symbol !== null && h("span", { class: "quiet" }, frame.address),
    ),
  );
  return h("ol", { class: "stack", "aria-label": "Stack" }, lines);
}
