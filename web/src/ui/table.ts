import { follow } from "../place";
import { type Child, h } from "./dom";
import { seconds } from "./format";
import { switcher } from "./regions";
import { sortedRows, sortHeading, sortOf } from "./sorting";

export interface Column<Row> {
  title: string;
  cell: (row: Row, index: number) => Child;
  /** In CSS. Columns without one share what is left. */
  width?: string;
  kind?: "number" | "code" | "quiet";
  /** Makes the heading sort: a value of the API's `sort`, or a key for sorting the rows at hand. */
  sort?: string | ((row: Row) => number | string | null);
}

/** A choice of one row, which the URL holds. */
export interface Selection<Row> {
  isSelected: (row: Row, index: number) => boolean;
  select: (row: Row, index: number) => void;
}

export interface TableSpec<Row> {
  label: string;
  columns: readonly Column<Row>[];
  selection?: Selection<Row>;
  rowClass?: (row: Row) => string | null;
  /** The URL's parameter for the order, if not `sort`. Each table of a view needs its own. */
  sortParam?: string;
  /** The API's `sort` where the URL has none. */
  usualSort?: string;
}

const MIN_TIME_DIGITS = 7; // leaves room for the heading

export const KEY_STEPS = new Map([
  ["ArrowUp", -1],
  ["ArrowDown", 1],
  ["PageUp", -15],
  ["PageDown", 15],
  ["Home", -Infinity],
  ["End", Infinity],
  ["Enter", 0],
  [" ", 0],
]);

export function heading<Row>(column: Column<Row>): HTMLElement {
  const { title, width, kind } = column;
  const element = h("th", { scope: "col", class: kind === "number" ? kind : null }, title);
  if (width) element.style.width = width;
  return element;
}

export function showClippedText({ target }: MouseEvent): void {
  if (target instanceof HTMLTableCellElement && target.scrollWidth > target.clientWidth) {
    target.title = target.textContent;
  }
}

// The table is one stop for Tab, and the arrow keys move within it.
function makeSelectable<Row>(signal: AbortSignal, lines: HTMLElement[], rows: readonly Row[], choice: Selection<Row>) {
  rows.forEach((row, index) => {
    lines[index]?.addEventListener("click", () => choice.select(row, index));
    lines[index]?.addEventListener("keydown", (event) => {
      const step = KEY_STEPS.get(event.key);
      if (step === undefined || event.altKey) return;
      event.preventDefault();
      const next = lines[Math.max(0, Math.min(index + step, lines.length - 1))];
      next?.focus({ preventScroll: true });
      next?.scrollIntoView({ block: "nearest" });
      next?.click();
    });
  });
  follow(signal, () => {
    const selected = rows.findIndex(choice.isSelected);
    lines.forEach((line, index) => {
      line.setAttribute("aria-selected", String(index === selected));
      line.tabIndex = index === Math.max(selected, 0) ? 0 : -1;
    });
  });
  requestAnimationFrame(() => lines[rows.findIndex(choice.isSelected)]?.scrollIntoView({ block: "nearest" }));
}

function drawTable<Row>(signal: AbortSignal, spec: TableSpec<Row>, rows: readonly Row[]): HTMLElement {
  const { label, columns, selection, rowClass } = spec;
  const lines = rows.map((row, index) => {
    const cells = columns.map(({ cell, kind }) => h("td", { class: kind ?? null }, cell(row, index)));
    return h("tr", { class: rowClass?.(row) ?? null }, cells);
  });
  if (selection) makeSelectable(signal, lines, rows, selection);
  const headings = columns.map((column) => sortHeading(heading(column), spec, column));
  const element = h(
    "table",
    { "aria-label": label, role: selection ? "grid" : null },
    h("thead", {}, h("tr", {}, headings)),
    h("tbody", {}, lines),
  );
  element.addEventListener("mouseover", showClippedText);
  return h("div", { class: "scroll", tabindex: selection ? null : 0 }, element);
}

export function table<Row>(signal: AbortSignal, spec: TableSpec<Row>, rows: readonly Row[]): HTMLElement {
  if (!spec.columns.some(({ sort }) => sort !== undefined)) return drawTable(signal, spec, rows);
  const draw = (_order: unknown, content: AbortSignal) => drawTable(content, spec, sortedRows(spec, rows));
  return switcher(signal, () => sortOf(spec), draw);
}

/** Wide enough for any time of a trace that is `durationNs` long. */
export function timeWidth(durationNs: number, decimals?: number): string {
  return `calc(${Math.max(seconds(durationNs, decimals).length, MIN_TIME_DIGITS)}ch + 20px)`;
}

/** A cell's content over a bar whose length is `share`, from 0 to 1. */
export function withBar(content: Child, share: number, tone: "plain" | "growth" | "shrinkage" = "plain"): HTMLElement {
  const element = h("div", { class: `bar ${tone}` }, content);
  element.style.setProperty("--share", `${Number.isFinite(share) ? 100 * share : 0}%`);
  return element;
}
