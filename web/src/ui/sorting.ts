// A table's order, which the URL holds: a value of the API's `sort`, or a column's title, after "-" if descending.

import { compareNames } from "../lists";
import { go, linkWith, param } from "../place";
import { button, fill } from "./dom";
import type { Column, TableSpec } from "./table";

// Sorting redraws the table, and the new heading takes over the keyboard's focus.
let focusedHeading: string | undefined;

export function sortOf<Row>(spec: TableSpec<Row>): string | null {
  return param(spec.sortParam ?? "sort");
}

/** The value for the API's `sort`. */
export function remoteSort<Row>(spec: TableSpec<Row>): string | null {
  return spec.columns.some(({ sort }) => sort === sortOf(spec)) ? sortOf(spec) : null;
}

export function localSort<Row>(spec: TableSpec<Row>) {
  const order = sortOf(spec);
  const column = spec.columns.find(({ title }) => order === title || order === `-${title}`);
  return typeof column?.sort === "function" ? { key: column.sort, sign: order === column.title ? 1 : -1 } : null;
}

/** What is unknown comes last either way. */
export function sortedRows<Row>(spec: TableSpec<Row>, rows: readonly Row[]): readonly Row[] {
  const order = localSort(spec);
  if (!order) return rows;
  return [...rows].sort((first, second) => {
    const [a, b] = [order.key(first), order.key(second)];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return order.sign * (typeof a === "number" && typeof b === "number" ? a - b : compareNames(`${a}`, `${b}`));
  });
}

export function sortHeading<Row>(cell: HTMLElement, spec: TableSpec<Row>, column: Column<Row>): HTMLElement {
  const { title, kind, sort } = column;
  if (sort === undefined) return cell;
  const current = sortOf(spec) ?? spec.usualSort;
  const [first, second] = kind === "number" ? [`-${title}`, title] : [title, `-${title}`];
  const next = typeof sort === "string" ? sort : current === first ? second : first;
  if (typeof sort === "string" ? current === sort : current === first || current === second) {
    const isDescending = typeof sort === "string" ? kind === "number" : current !== title;
    cell.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
  }
  const name = `${spec.label}/${title}`;
  const control = button(title, () => {
    focusedHeading = name;
    go(linkWith({ [spec.sortParam ?? "sort"]: next }));
  });
  control.addEventListener("keydown", () => (focusedHeading = undefined));
  if (focusedHeading === name) {
    requestAnimationFrame(() => document.activeElement === document.body && control.focus({ preventScroll: true }));
  }
  fill(cell, control);
  return cell;
}
