import * as routes from "../../api/routes";
import type { Event, OpenTrace, Trace } from "../../api/types";
import { go, linkWith, param, tied, tiedParam } from "../../place";
import { exportButtons } from "../../ui/actions";
import { pager, pane, split } from "../../ui/blocks";
import { curlButton } from "../../ui/curl";
import { type Child, fill, h } from "../../ui/dom";
import { count, plural, processName, seconds, shortProviderName } from "../../ui/format";
import { placeholder } from "../../ui/notes";
import { Panel } from "../../ui/regions";
import { type TableSpec, timeWidth } from "../../ui/table";
import { VirtualTable } from "../../ui/virtual_table";
import { timeline } from "../timeline/timeline";
import { eventDetail } from "./detail";
import { type EventChoice, type EventRows, eventRows, type Order } from "./event_rows";
import { eventFilters, filterBar } from "./filters";
import { fieldTexts } from "./values";

const ROW_PARAM = "row";
const MAX_DIGEST_LENGTH = 400;

function digest(event: Event): string {
  const pairs = fieldTexts(event).map(([name, text]) => `${name}=${text}`);
  return (event.message ?? pairs.join("; ")).slice(0, MAX_DIGEST_LENGTH);
}

const eventTable = (trace: Trace): TableSpec<Event> => ({
  label: "Events",
  columns: [
    {
      title: "Time (s)",
      width: timeWidth(trace.last_ts),
      kind: "number",
      cell: (event) => seconds(event.ts),
    },
    { title: "Process", width: "13em", cell: processName },
    { title: "Thread", width: "5.5em", kind: "number", cell: (event) => event.tid },
    { title: "CPU", width: "3.6em", kind: "number", cell: (event) => event.cpu },
    { title: "Event", width: "17em", cell: (event) => event.name },
    { title: "Provider", width: "9.5em", kind: "quiet", cell: shortProviderName },
    { title: "Stack", width: "4.6em", kind: "quiet", cell: (event) => event.stack_id !== null && "yes" },
    { title: "Details", kind: "quiet", cell: digest },
  ],
  selection: {
    isSelected: (event) => String(event.id) === param("event"),
    select: (event) => go(linkWith({ event: event.id }), "replace"),
  },
});

function whereabouts(rows: EventRows, top: number): string {
  const total = `${rows.isOpenEnded ? "More than " : ""}${plural(rows.count, "event")}`;
  return top === 0 ? total : `${total}, from number ${count(top + 1)}`;
}

function eventList(signal: AbortSignal, trace: Trace, usualOrder: Order): HTMLElement {
  const choice = (): EventChoice => ({
    filters: eventFilters(),
    search: param("search"),
    order: param("order") === "asc" || param("order") === "desc" ? (param("order") as Order) : usualOrder,
  });
  const context = () => JSON.stringify(choice());
  const firstRow = () => Math.max(Math.floor(Number(tiedParam(ROW_PARAM, context()))) || 0, 0);
  const status = h("span", { class: "quiet", role: "status" });
  const draw = (rows: EventRows, content: AbortSignal) => {
    fill(status, whereabouts(rows, 0));
    content.addEventListener("abort", () => fill(status));
    if (rows.count === 0) return placeholder("No events match", "Widen the time range, or clear a filter.");
    const onSettled = (top: number) => {
      fill(status, whereabouts(rows, top));
      go(linkWith({ [ROW_PARAM]: top === 0 || param("search") !== null ? null : tied(context(), top) }), "replace");
    };
    return new VirtualTable(content, { ...eventTable(trace), firstRow: firstRow(), onSettled }, rows).element;
  };
  const list = new Panel(signal, () => eventRows(trace.id, choice(), firstRow()), draw);
  list.keepLive(() => param("event") === null);
  const call = () => routes.events(trace.id, { ...choice().filters, search: choice().search, order: choice().order });
  return pane("Event list", list.element, pager(status, curlButton(call), exportButtons(call)));
}

export function eventsView(signal: AbortSignal, trace: OpenTrace): Child {
  const usualOrder = trace.state === "recording" ? "desc" : "asc";
  return [
    pane(
      "Filters and timeline",
      filterBar(signal, trace, usualOrder),
      timeline(signal, trace, ["events"], eventFilters),
    ),
    split(eventList(signal, trace, usualOrder), eventDetail(signal, trace)),
  ];
}
