import { lackFor } from "../../api/open_trace";
import type { OpenTrace } from "../../api/types";
import { go, linkWith, param } from "../../place";
import { pane } from "../../ui/blocks";
import { Choice } from "../../ui/choices";
import { type Child, h } from "../../ui/dom";
import { placeholder } from "../../ui/notes";
import { Panel, panel, switcher } from "../../ui/regions";
import { type Section, sections } from "../../ui/sections";
import type { View } from "../view";
import { CODE_PARAMS, iptEvents, PathCalls, type Summary } from "./api";
import { callTree } from "./call_tree";
import { codeChoices, missingImages } from "./code";
import { comparePaths } from "./compare";
import { eventList, listFilters } from "./event_list";
import { instructionList } from "./instructions";
import { packetList } from "./packets";
import { pasteHexButton } from "./paste";
import { type Path, SHARED_PARAMS } from "./path";
import { rareCode } from "./totals";
import { trustLine, trustReport } from "./trust";

const LISTING = new Choice("view", "Show", { instructions: "Instructions", packets: "Packets" });

function treeAndListing(signal: AbortSignal, path: Path): Child {
  const listing = switcher(
    signal,
    () => LISTING.value,
    (view, content) => (view === "packets" ? packetList : instructionList)(content, path),
  );
  const calls = h(
    "div",
    { class: "half tree" },
    h("header", {}, h("h3", {}, `Calls of event ${path.calls.event}`)),
    callTree(signal, path),
  );
  const code = h("div", { class: "half" }, h("header", {}, LISTING.segments(signal)), listing);
  return [missingImages(signal, path), h("div", { class: "halves" }, calls, code)];
}

function pathSections(signal: AbortSignal, path: Path): Child {
  const items: Section[] = [
    { name: "path", title: "Path", draw: (content) => treeAndListing(content, path) },
    { name: "compare", title: "Compare", draw: (content) => comparePaths(content, path) },
    { name: "trust", title: "Trust report", draw: (content) => trustReport(content, path) },
    { name: "totals", title: "Rare code", draw: (content) => rareCode(content, path.trace) },
  ];
  const tools = trustLine(signal, path.summary);
  return sections(signal, { label: "Views of the path", trace: path.trace, items, shared: SHARED_PARAMS, tools });
}

function pathPane(signal: AbortSignal, trace: OpenTrace, event: string): HTMLElement {
  const calls = new PathCalls(trace.id, event);
  const decoded: Panel<Summary> = new Panel(
    signal,
    () => calls.decode("summary"),
    (summary, content) => pathSections(content, { trace, calls, summary, reload: () => decoded.reload() }),
  );
  const offersChoices = () => param("show") === "trust" || CODE_PARAMS.some((name) => param(name) !== null);
  const choices = switcher(signal, offersChoices, (isOffered, content) => isOffered && codeChoices(content));
  return pane("Decoded path", decoded.element, choices);
}

/** Where the URL names no event, puts the list's first there, from the time `at` on. */
function chooseFirst(signal: AbortSignal, trace: OpenTrace): Child {
  const first = () => iptEvents(trace.id, { ...listFilters(), from: param("at") ?? param("from"), limit: 1 });
  return panel(signal, first, ({ items: [event] }) => {
    if (event) queueMicrotask(() => go(linkWith({ event: event.id, at: null }), "replace"));
    return pane("Decoded path", !event && placeholder("No path is chosen"));
  });
}

function browser(signal: AbortSignal, trace: OpenTrace): Child {
  const decode = switcher(
    signal,
    () => param("event"),
    (event, content) => (event === null ? chooseFirst(content, trace) : pathPane(content, trace, event)),
  );
  return h("div", { class: "split paths" }, eventList(signal, trace), decode);
}

function drawIpt(signal: AbortSignal, trace: OpenTrace): Child {
  const lack = lackFor(trace, "ipt");
  if (!lack) return browser(signal, trace);
  const notice = placeholder("This trace has no Intel PT events", lack.remedy);
  notice.append(pasteHexButton());
  return pane("Recorded paths", notice);
}

export const IPT_VIEW: View = {
  name: "ipt",
  title: "Intel PT",
  routes: ["ipt"],
  lanes: ["ipt"],
  paramsFor: (_route, query) => ({ at: query.from ?? null, from: null, limit: null }),
  draw: drawIpt,
};
