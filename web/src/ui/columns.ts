// Kinds of column that many tables share.

import type { Owned } from "../api/types";
import { h } from "./dom";
import { processName } from "./format";
import { type Column, withBar } from "./table";

type Format = (value: number) => string;

export interface Amount<Row> {
  title: string;
  value: (row: Row) => number | null;
  format: Format;
  /** A value of the API's `sort`. Without it the rows at hand are sorted. */
  sort?: string;
  /** Draws a bar behind each value, as a share of this. */
  whole?: number;
  /** Whether anything above zero means trouble. */
  isGrave?: boolean;
}

const MIN_NUMBER_CHARS = 8;
const BAR_CHARS = 6;

/** A right-aligned number that sorts. */
export function amount<Row>({ title, value, format, sort, whole, isGrave }: Amount<Row>): Column<Row> {
  const cell = (row: Row) => {
    const known = value(row);
    if (known === null) return null;
    if (known === 0 || isGrave) return h("span", { class: known === 0 ? "quiet" : "grave" }, format(known));
    return whole === undefined ? format(known) : withBar(format(known), known / whole);
  };
  const chars = Math.max(title.length + 2, MIN_NUMBER_CHARS) + (whole === undefined ? 0 : BAR_CHARS);
  return { title, cell, kind: "number", width: `calc(${chars}ch + 20px)`, sort: sort ?? value };
}

/** Text that sorts. */
export function text<Row>(title: string, value: (row: Row) => string | null, more: Partial<Column<Row>> = {}) {
  return { title, cell: value, sort: value, ...more } satisfies Column<Row>;
}

export function processColumn<Row extends Pick<Owned, "pid" | "process">>(width?: string): Column<Row> {
  return text<Row>("Process", processName, { width });
}
