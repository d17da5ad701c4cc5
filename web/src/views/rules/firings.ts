import type { Page } from "../../api/types";
import { linkTo } from "../../place";
import { rangeOf } from "../../range";
import { type Child, h } from "../../ui/dom";
import { count, dateTime, decimal, NANOS_PER_SECOND } from "../../ui/format";
import { badge, placeholder, prose } from "../../ui/notes";
import { type Column, table } from "../../ui/table";
import type { Action, Firing, Row } from "./api";

const AROUND_NS = 5 * NANOS_PER_SECOND;

export const ACTION_TITLES = {
  keep: "Keep",
  record: "Record",
  heap_snapshot: "Heap snapshot",
  dump: "Dump",
  webhook: "Webhook",
};

export function valueText(value: number | null): string | null {
  if (value === null) return null;
  return Number.isInteger(value) ? count(value) : decimal(value);
}

export function detailsText({ details }: Row): string {
  return Object.entries(details)
    .flatMap(([name, value]) => (value === null ? [] : [`${name} ${value}`]))
    .join(", ");
}

/** To the seconds around a firing. */
export function momentLink(trace: string, { ts, time }: Row): HTMLElement {
  const around = rangeOf(Math.max(ts - AROUND_NS, 0), ts + AROUND_NS);
  return h("a", { href: linkTo(["traces", trace, "overview"], around) }, dateTime(time));
}

function actionLine({ action, state, trace, note }: Action): HTMLElement {
  const title = ACTION_TITLES[action];
  return h(
    "div",
    {},
    trace === null ? title : h("a", { href: linkTo(["traces", trace, "overview"]) }, title),
    state === "pending" && badge("info", "Pending"),
    state === "failed" && badge("error", "Failed"),
    note !== null && h("p", { class: "quiet" }, prose(note)),
  );
}

const COLUMNS: Column<Firing>[] = [
  { title: "Time", width: "15em", cell: (firing) => momentLink(firing.trace, firing) },
  { title: "Rule", width: "9em", cell: (firing) => firing.rule },
  { title: "Value", width: "8em", kind: "number", cell: (firing) => valueText(firing.value) },
  { title: "Details", kind: "quiet", cell: detailsText },
  { title: "Actions", cell: (firing) => firing.actions.map(actionLine) },
];

export function firingTable({ items, next }: Page<Firing>, signal: AbortSignal): Child {
  if (items.length === 0) return placeholder("No rule has fired yet");
  return [
    table(signal, { label: "Firings", columns: COLUMNS }, items),
    next !== null && h("p", { class: "remark" }, "These are the newest. An export holds them all."),
  ];
}
