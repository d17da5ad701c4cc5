import * as routes from "../../api/routes";
import type { IptEvent, Trace } from "../../api/types";
import { go, linkWith, param } from "../../place";
import { pane, titledPane } from "../../ui/blocks";
import { type Child, h } from "../../ui/dom";
import { bytes, processName, seconds } from "../../ui/format";
import { badge, placeholder } from "../../ui/notes";
import { paged } from "../../ui/paging";
import { panel, switcher } from "../../ui/regions";
import { type Column, table, timeWidth } from "../../ui/table";
import { decodePane } from "./decode";
import { CURSOR_PARAM } from "./listings";

const PAGE_SIZE = 200;

function describe(event: IptEvent): Child {
  const owner = [processName(event), event.tid !== null && `thread ${event.tid}`].filter(Boolean).join(", ");
  return [
    event.trigger ?? "Unknown trigger",
    event.wrapped && badge("info", "Wrapped"),
    h("div", { class: "quiet" }, owner),
  ];
}

const columns = (trace: Trace): Column<IptEvent>[] => [
  {
    title: "Time (s)",
    width: timeWidth(trace.duration_ns),
    kind: "number",
    cell: (event) => [
      seconds(event.ts),
      h("div", { class: "quiet" }, event.bytes === null ? "damaged" : bytes(event.bytes)),
    ],
  },
  { title: "Trigger", cell: describe },
];

function browser(signal: AbortSignal, trace: Trace, first: IptEvent): Child {
  const selectedId = () => param("event") ?? String(first.id);
  const selection = {
    isSelected: (event: IptEvent) => String(event.id) === selectedId(),
    select: (event: IptEvent) => go(linkWith({ event: event.id, [CURSOR_PARAM]: null }), "replace"),
  };
  const list = paged(signal, {
    call: () => routes.iptEvents(trace.id).with({ limit: PAGE_SIZE }),
    cursorParam: "events",
    draw: ({ items }, content) =>
      table(content, { label: "Intel PT events", columns: columns(trace), selection }, items),
  });
  const decode = switcher(signal, selectedId, (id, content) => decodePane(content, trace, id));
  return h("div", { class: "split list-first" }, titledPane("Recorded paths", list), decode);
}

export function iptView(signal: AbortSignal, trace: Trace): Child {
  const advice = "Record with a WPR profile that turns on processor trace, or import Intel PT as bytes or hex.";
  return panel(
    signal,
    () => routes.iptEvents(trace.id).with({ limit: 1 }),
    ({ items: [first] }, content) =>
      first
        ? browser(content, trace, first)
        : pane("Recorded paths", placeholder("This trace has no Intel PT events", advice)),
  );
}
