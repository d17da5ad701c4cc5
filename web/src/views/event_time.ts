import type { Trace } from "../api/types";
import { h } from "../ui/dom";
import { seconds } from "../ui/format";
import { type Column, timeWidth } from "../ui/table";
import { viewLink } from "./links";

const DECIMALS = 6;

/** When something began, as a link to its event, which has its stack. */
export function eventTimeColumn<Row extends { event_id: number }>(trace: Trace, ts: (row: Row) => number): Column<Row> {
  const cell = (row: Row) =>
    h("a", { href: viewLink(trace, "events", { event: row.event_id }) }, seconds(ts(row), DECIMALS));
  return { title: "Time (s)", width: timeWidth(trace.last_ts, DECIMALS + 1), kind: "number", cell, sort: ts };
}
