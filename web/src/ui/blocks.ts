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

/** A pane whose heading has controls at its right. */
export function paneWithTools(title: string, tools: Child, ...content: Child[]): HTMLElement {
  return pane(title, h("header", {}, h("h2", {}, title), h("div", { class: "tools" }, tools)), content);
}

/** Panes side by side, which take the height that is left. */
export function split(...panes: Child[]): HTMLElement {
  return h("div", { class: "split" }, panes);
}

/** Such as "quote.cpp:41"; null without a PDB. */
export function sourceLine({ file, line }: Pick<Frame, "file" | "line">): string | null {
  return file ? `${file.split(/[\\/]/).at(-1) ?? file}:${line ?? 0}` : null;
}

export function frameName(frame: Frame): string {
  return frame.symbol ?? frame.address ?? "unknown";
}

/** Innermost frame first. */
export function stack(frames: readonly Frame[], headline?: Frame): HTMLElement {
  const lines = frames.map((frame) =>
    h(
      "li",
      { class: frame === headline ? "headline" : null, title: frame.file ?? null },
      h("span", {}, frameName(frame)),
      frame.symbol !== null && h("span", { class: "quiet" }, sourceLine(frame) ?? frame.address),
    ),
  );
  return h("ol", { class: "stack", "aria-label": "Stack" }, lines);
}
