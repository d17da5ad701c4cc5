// A flame graph with its root at the top. The URL holds its `zoom` and what to `find`.

import { follow, go, linkWith, param } from "../place";
import { swatch } from "./chart";
import { searchField } from "./choices";
import { button, type Child, fill, h } from "./dom";
import { type Cell, type FlameNode, layOut, matchedWeight, visibleCells } from "./flame_layout";
import { percent } from "./format";
import { switcher } from "./regions";

const ROW_PIXELS = 21;
/** A narrower frame leaves out its module, or nothing else would be read. */
const NARROW_SHARE = 0.2;
const MIN_CAPTIONED_SHARE = 0.02;
/** Any more of a colour would leave the text too little contrast. */
const MAX_TINT_PERCENT = 44;

export interface FlameSpec {
  label: string;
  nodes: readonly FlameNode[];
  legend?: readonly (readonly [colour: string, meaning: string])[];
}

function isMatch({ node }: Cell): boolean {
  const wanted = param("find")?.toLowerCase();
  return wanted !== undefined && node.name.toLowerCase().includes(wanted);
}

function caption(name: string, share: number): string {
  if (share < MIN_CAPTIONED_SHARE) return "";
  return share < NARROW_SHARE ? name.replace(/^[^!]*!/, "") : name;
}

function frameElement(cell: Cell, top: Cell): HTMLElement {
  const { name, weight, colour, strength, detail } = cell.node;
  const isCaller = cell.depth < top.depth;
  const element = h(
    "div",
    {
      role: "treeitem",
      "aria-label": name,
      class: isCaller ? "caller" : null,
      title: `${name}\n${detail}`,
      tabindex: cell === top ? 0 : -1,
      "aria-level": cell.depth + 1,
      "aria-selected": String(cell === top),
    },
    caption(name, weight / top.node.weight),
  );
  element.style.top = `${cell.depth * ROW_PIXELS}px`;
  element.style.left = isCaller ? "0" : `${(100 * (cell.start - top.start)) / top.node.weight}%`;
  element.style.width = isCaller ? "100%" : `${(100 * weight) / top.node.weight}%`;
  element.style.setProperty("--tint", `var(--${colour}) ${strength * MAX_TINT_PERCENT}%`);
  return element;
}

function neighbour(key: string, cell: Cell, visible: readonly Cell[]): Cell | undefined {
  const row = visible.filter(({ depth }) => depth === cell.depth);
  const steps: Record<string, Cell | undefined> = {
    ArrowUp: cell.parent,
    ArrowDown: visible.find(({ parent }) => parent === cell),
    ArrowLeft: row[row.indexOf(cell) - 1],
    ArrowRight: row[row.indexOf(cell) + 1],
  };
  return steps[key];
}

class FlameGraph {
  readonly element: Child;
  private readonly cells: readonly Cell[];
  private readonly status = h("div", { class: "flame-status", role: "status" });
  private readonly found = h("span", { class: "quiet", role: "status" });
  private hadFocus = false;

  constructor(
    signal: AbortSignal,
    private readonly spec: FlameSpec,
  ) {
    this.cells = layOut(spec.nodes);
    const reset = button("Whole graph", () => this.zoomTo(undefined));
    follow(signal, () => (reset.hidden = !this.zoomed()?.parent));
    const search = searchField(signal, "find", "Find", "Function or module");
    const keys = spec.legend?.map(([colour, meaning]) => h("span", {}, swatch(colour), meaning));
    const frames = switcher(
      signal,
      () => this.zoomed(),
      (top, content) => top && this.drawFrames(content, top),
    );
    this.element = [
      h("div", { class: "toolbar compact flame-bar" }, search, this.found, this.status, reset),
      h("div", { class: "scroll flame" }, frames),
      keys && h("div", { class: "legend" }, keys),
    ];
  }

  private zoomed(): Cell | undefined {
    const wanted = param("zoom");
    return this.cells.find(({ key, node }) => key === wanted && node.weight > 0) ?? this.cells[0];
  }

  private zoomTo(cell: Cell | undefined): void {
    this.hadFocus = true;
    go(linkWith({ zoom: cell?.parent ? cell.key : null }));
    this.hadFocus = false;
  }

  private describe({ node }: Cell, links: Child = null): void {
    fill(this.status, h("code", {}, node.name), h("span", { class: "quiet" }, node.detail), links);
  }

  private drawFrames(signal: AbortSignal, top: Cell): HTMLElement {
    const visible = visibleCells(top);
    const elements = new Map(visible.map((cell) => [cell, frameElement(cell, top)]));
    const graph = h("div", { role: "tree", "aria-label": this.spec.label }, [...elements.values()]);
    graph.style.height = `${(Math.max(...visible.map(({ depth }) => depth)) + 1) * ROW_PIXELS}px`;
    const describeTop = () => this.describe(top, top.node.links?.());
    for (const [cell, element] of elements) {
      const describe = () => (cell === top ? describeTop() : this.describe(cell));
      element.addEventListener("mouseenter", describe);
      element.addEventListener("focus", describe);
      element.addEventListener("click", () => this.zoomTo(cell));
      element.addEventListener("keydown", (event) => {
        const next = neighbour(event.key, cell, visible);
        if (next) elements.get(next)?.focus();
        else if (event.key === "Enter" || event.key === " ") this.zoomTo(cell);
        else if (event.key === "Escape") this.zoomTo(undefined);
        else return;
        event.preventDefault();
      });
    }
    graph.addEventListener("mouseleave", describeTop);
    follow(signal, () => {
      for (const [cell, element] of elements) element.classList.toggle("match", isMatch(cell));
      const isSearching = param("find") !== null;
      const share = (100 * matchedWeight(top, isMatch)) / top.node.weight;
      graph.classList.toggle("searching", isSearching);
      fill(this.found, isSearching && (share > 0 ? `${percent(share)} matches` : "No frame matches"));
      describeTop();
    });
    if (this.hadFocus) queueMicrotask(() => elements.get(top)?.focus());
    return graph;
  }
}

/** A click or Enter zooms to a frame, the arrow keys move among them, and Escape zooms out. */
export function flameGraph(signal: AbortSignal, spec: FlameSpec): Child {
  return new FlameGraph(signal, spec).element;
}

/** Red for what grew and blue for what shrank, the stronger the more of `size` the change is. */
export function changePaint(change: number, size: number): Pick<FlameNode, "colour" | "strength"> {
  if (change === 0) return { colour: "series-7", strength: 0.35 };
  return { colour: change > 0 ? "series-3" : "series-0", strength: 0.2 + 0.8 * Math.min(Math.abs(change) / size, 1) };
}
