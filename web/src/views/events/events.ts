import * as routes from "../../api/routes";
import type { Event, Trace } from "../../api/types";
import { go, linkWith, param } from "../../place";
import { pane } from "../../ui/blocks";
import { liveLink } from "../../ui/controls";
import { type Child, h } from "../../ui/dom";
import { processName, seconds, shortProviderName } from "../../ui/format";
import { placeholder } from "../../ui/notes";
import { paged } from "../../ui/paging";
import { Panel, switcher } from "../../ui/regions";
import { table, type TableSpec, timeWidth } from "../../ui/table";
import { timeline, TIMELINE_BUCKETS } from "../../ui/timeline";
import { eventDetail } from "./detail";
import { CURSOR_PARAM, filterBar, filterLink, sharedFilters } from "./filters";
import { fieldTexts } from "./values";

const PAGE_SIZE = 200;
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
      width: timeWidth(trace.duration_ns),
      kind: "number",
      cell: (event) => seconds(event.ts),
    },
    { title: "Process", width: "13em", cell: processName },
    { title: "Thread", width: "5.5em", kind: "number", cell: (event) => event.tid },
    { title: "CPU", width: "3.6em", kind: "number", cell: (event) => event.cpu },
    { title: "Event", width: "21em", cell: (event) => event.name },
    { title: "Provider", width: "9.5em", kind: "quiet", cell: shortProviderName },
    { title: "Stack", width: "4.6em", kind: "quiet", cell: (event) => event.stack_id !== null && "yes" },
    { title: "Details", kind: "quiet", cell: digest },
  ],
  selection: {
    isSelected: (event) => String(event.id) === param("event"),
    select: (event) => go(linkWith({ event: event.id }), "replace"),
  },
});

function activity(signal: AbortSignal, trace: Trace): HTMLElement {
  const remarks = (content: AbortSignal) => [
    // Counts come from the trace's summaries, which know nothing of text.
    switcher(
      content,
      () => param("search") !== null,
      (isSearching) => isSearching && h("em", {}, "before the text filter"),
    ),
    (param("from") ?? param("to")) !== null &&
      liveLink(content, "Zoom out", () => filterLink({ from: null, to: null })),
  ];
  return new Panel(
    signal,
    () => routes.timeline(trace.id, { ...sharedFilters(), buckets: TIMELINE_BUCKETS }),
    (data, content) => timeline(data, (range) => go(filterLink(range)), remarks(content)),
  ).keepLive(signal, () => param("to") === null).element;
}

export function eventsView(signal: AbortSignal, trace: Trace): Child {
  const usualOrder = trace.state === "recording" ? "desc" : "asc";
  const order = () => param("order") ?? (usualOrder === "desc" ? usualOrder : null);
  const list = paged(signal, {
    call: () =>
      routes.events(trace.id, { ...sharedFilters(), search: param("search"), order: order(), limit: PAGE_SIZE }),
    cursorParam: CURSOR_PARAM,
    isLive: () => param("to") === null && param("event") === null,
    draw: ({ items }, content) =>
      items.length === 0
        ? placeholder("No events match", "Widen the time range, or clear a filter.")
        : table(content, eventTable(trace), items),
  });
  return [
    pane("Filters and timeline", filterBar(signal, trace, usualOrder), activity(signal, trace)),
    h("div", { class: "split" }, pane("Event list", list), eventDetail(signal, trace)),
  ];
}
