import type { Query } from "../../api/call";
import type { Trace } from "../../api/types";
import { go, linkWith, param, params } from "../../place";
import { range } from "../../range";
import { paneWithTools } from "../../ui/blocks";
import { bindParam, labelled, textInput } from "../../ui/controls";
import { type Child, h } from "../../ui/dom";
import { bytes, count, plural, processName, seconds } from "../../ui/format";
import { placeholder } from "../../ui/notes";
import { paged } from "../../ui/paging";
import { processSelect } from "../../ui/process_select";
import { type Column, table } from "../../ui/table";
import { type IptEvent, iptEvents, type Searched } from "./api";
import { pasteHexButton } from "./paste";
import { NEW_PATH } from "./path";

const PAGE_SIZE = 200;
const NEW_LIST = { event: null, ...NEW_PATH };

export function listFilters(): Query {
  return { ...range(), ...params("through", "process_id") };
}

function describe(event: IptEvent): Child {
  const size = event.bytes === null ? "damaged" : bytes(event.bytes) + (event.wrapped ? ", wrapped" : "");
  const title = [event.tid !== null && `Thread ${event.tid}`, size].filter(Boolean).join(", ");
  return [
    h("div", { class: "ends" }, h("span", {}, event.trigger ?? "Unknown trigger"), `${seconds(event.ts, 3)} s`),
    h("div", { class: "ends quiet", title }, h("span", {}, processName(event) || size), `#${event.id}`),
  ];
}

const COLUMNS: Column<IptEvent>[] = [{ title: "Trigger", cell: describe }];

function searchRemark({ decoded }: Searched): Child {
  if (!decoded) return null;
  const doubt = decoded.incomplete > 0 && ` ${count(decoded.incomplete)} have gaps or lack symbols, and may hide it.`;
  return h("p", { class: "remark" }, `Searched ${plural(decoded.events, "path")}.`, doubt);
}

export function eventList(signal: AbortSignal, trace: Trace): HTMLElement {
  const selection = {
    isSelected: ({ id }: IptEvent) => String(id) === param("event"),
    select: ({ id }: IptEvent) => go(linkWith({ event: id, ...NEW_PATH }), "replace"),
  };
  const list = paged(signal, {
    call: () => iptEvents(trace.id, { ...listFilters(), limit: PAGE_SIZE }),
    cursorParam: "events_page",
    isLive: () => listFilters().through === null,
    exports: ["csv"],
    draw: (reply, content) => [
      searchRemark(reply),
      reply.items.length === 0
        ? placeholder("No path matches", "Widen the range, or search for less.")
        : table(content, { label: "Intel PT events", columns: COLUMNS, selection }, reply.items),
    ],
  });
  // A search decodes every path, so it waits for Enter.
  const search = textInput(signal, "text", "module!function, then Enter", bindParam("through", NEW_LIST));
  const filters = [labelled("Runs through", search), processSelect(signal, trace, bindParam("process_id", NEW_LIST))];
  return paneWithTools("Recorded paths", pasteHexButton(), h("div", { class: "toolbar" }, filters), list);
}
