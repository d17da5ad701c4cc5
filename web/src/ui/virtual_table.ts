import { follow } from "../place";
import { report } from "./actions";
import { h } from "./dom";
import { ROW_PIXELS, Scroller } from "./scroller";
import { heading, KEY_STEPS, showClippedText, type TableSpec } from "./table";

const READ_AHEAD_ROWS = 10;
const SETTLE_MS = 300;

/** A list of any length, of which only some rows are at hand. */
export interface Rows<Row> {
  readonly count: number;
  at(index: number): Row | undefined;
  /** Gets some of what is missing from `first` to `last`. Null if nothing is. */
  fetch(first: number, last: number, signal: AbortSignal): Promise<void> | null;
}

export function rowsOf<Row>(all: readonly Row[]): Rows<Row> {
  return { count: all.length, at: (index) => all[index], fetch: () => null };
}

export interface VirtualSpec<Row> extends TableSpec<Row> {
  firstRow?: number;
  /** Hears of the top row once the scrolling has stopped. */
  onSettled?: (row: number) => void;
}

/** A table that holds only the rows in sight. It is one stop for Tab, and the arrow keys move within it. */
export class VirtualTable<Row> {
  readonly element: HTMLElement;
  private readonly body = h("tbody");
  private readonly grid: HTMLElement;
  private readonly scroller: Scroller;
  private lines = new Map<number, HTMLElement>();
  /** Where the keyboard or the pointer last chose. It is selected as soon as its row is at hand. */
  private cursor: { index: number; isSelected: boolean } | undefined;
  private isFetching = false;
  private settling: number | undefined;

  constructor(
    private readonly signal: AbortSignal,
    private readonly spec: VirtualSpec<Row>,
    private readonly rows: Rows<Row>,
  ) {
    const headings = h("thead", {}, h("tr", { "aria-rowindex": 1 }, spec.columns.map(heading)));
    this.grid = h("table", { "aria-label": spec.label, role: "grid", tabindex: 0 }, headings, this.body);
    this.grid.addEventListener("keydown", (event) => this.onKey(event));
    this.grid.addEventListener("mouseover", showClippedText);
    this.scroller = new Scroller(this.grid, () => this.onMove());
    this.scroller.top = spec.firstRow ?? 0;
    this.element = this.scroller.element;
    this.draw();
    follow(signal, () => this.markSelection());
  }

  private get sight(): [first: number, last: number] {
    const { top, rowsInSight } = this.scroller;
    return [Math.floor(top), Math.min(Math.ceil(top + rowsInSight), this.rows.count) - 1];
  }

  private onMove(): void {
    this.draw();
    this.fetchMissing();
    clearTimeout(this.settling);
    const settle = () => this.signal.aborted || this.spec.onSettled?.(this.sight[0]);
    this.settling = setTimeout(settle, SETTLE_MS);
  }

  // One request at a time, so a drag of the scroll bar asks only for where it is when the last has been answered.
  private fetchMissing(): void {
    if (this.isFetching || this.signal.aborted) return;
    const [first, last] = this.sight;
    const work =
      this.rows.fetch(first, last, this.signal) ??
      this.rows.fetch(Math.max(first - READ_AHEAD_ROWS, 0), last + READ_AHEAD_ROWS, this.signal);
    if (!work) return;
    this.isFetching = true;
    work.then(
      () => {
        this.isFetching = false;
        this.scroller.setRowCount(this.rows.count);
        this.scroller.refresh();
      },
      (failure: unknown) => {
        this.isFetching = false;
        if (!this.signal.aborted) report(failure);
      },
    );
  }

  private line(index: number): HTMLElement {
    const row = this.rows.at(index);
    const kept = this.lines.get(index);
    if (kept && kept.classList.contains("pending") === (row === undefined)) return kept;
    const cells = this.spec.columns.map(({ cell, kind }) =>
      h("td", { class: kind ?? null }, row !== undefined && cell(row, index)),
    );
    const attributes = { id: `row-${index}`, "aria-rowindex": index + 2, class: row === undefined ? "pending" : null };
    const line = h("tr", attributes, cells);
    line.addEventListener("click", () => this.choose(index));
    return line;
  }

  private draw(): void {
    const [first, last] = this.sight;
    const indexes = Array.from({ length: Math.max(last - first + 1, 0) }, (_, offset) => first + offset);
    this.lines = new Map(indexes.map((index) => [index, this.line(index)]));
    this.placeLines();
    this.body.style.transform = `translateY(${Math.round((first - this.scroller.top) * ROW_PIXELS)}px)`;
    this.grid.setAttribute("aria-rowcount", String(this.rows.count + 1));
    this.scroller.setRowCount(this.rows.count);
    this.selectAtCursor();
    this.markSelection();
  }

  // Lines that stay are not moved, which would lose a click that has begun on one.
  private placeLines(): void {
    const wanted = [...this.lines.values()];
    for (const line of [...this.body.rows]) if (!wanted.includes(line)) line.remove();
    wanted.forEach((line, position) => {
      if (line.parentNode === null) this.body.insertBefore(line, this.body.rows[position] ?? null);
    });
  }

  private markSelection(): void {
    const { selection } = this.spec;
    this.grid.removeAttribute("aria-activedescendant");
    for (const [index, line] of this.lines) {
      const row = this.rows.at(index);
      const isSelected = row !== undefined && (selection?.isSelected(row, index) ?? index === this.cursor?.index);
      line.setAttribute("aria-selected", String(isSelected));
      if (!isSelected) continue;
      this.grid.setAttribute("aria-activedescendant", line.id);
      this.cursor ??= { index, isSelected };
    }
  }

  private selectAtCursor(): void {
    const row = this.cursor && !this.cursor.isSelected ? this.rows.at(this.cursor.index) : undefined;
    if (!this.cursor || row === undefined) return;
    this.cursor.isSelected = true;
    this.spec.selection?.select(row, this.cursor.index);
  }

  private choose(index: number): void {
    this.cursor = { index, isSelected: false };
    this.scroller.reveal(index);
  }

  private onKey(event: KeyboardEvent): void {
    const step = KEY_STEPS.get(event.key);
    if (step === undefined || event.altKey) return;
    event.preventDefault();
    const start = this.cursor?.index ?? this.sight[0] - Math.sign(step);
    this.choose(Math.max(0, Math.min(start + step, this.rows.count - 1)));
  }
}
