import * as routes from "../../api/routes";
import type { EventType, OpenTrace, Process, Trace } from "../../api/types";
import { range } from "../../range";
import { exportButtons } from "../../ui/actions";
import { facts, pane, paneWithTools, split, titledPane } from "../../ui/blocks";
import { liveLink } from "../../ui/controls";
import { type Child, h } from "../../ui/dom";
import { bytes, count, duration, processName, seconds, shortProviderName } from "../../ui/format";
import { listing } from "../../ui/listing";
import { note, warnings } from "../../ui/notes";
import { liveRegion } from "../../ui/regions";
import { type Column, timeWidth, withBar } from "../../ui/table";
import { viewLink } from "../links";
import { timeline } from "../timeline/timeline";
import { kindName, lossText, recordedText } from "../trace_labels";
import type { LaneName } from "../view";
import { findingsPane } from "./findings";
import { questionsPane } from "./questions";

const ALL_LANES: readonly LaneName[] = [
  "cpu",
  "idle",
  "interrupts",
  "network",
  "disk",
  "events",
  "ipt",
  "snapshots",
  "loss",
];

function machineText({ machine: { os_build: build, cpus, pointer_size: pointerSize } }: Trace): string {
  const parts = [
    build !== null && `build ${build}`,
    cpus !== null && `${cpus} CPUs`,
    pointerSize !== null && `${8 * pointerSize}-bit`,
  ];
  return parts.filter(Boolean).join(", ");
}

function factsPane(signal: AbortSignal, trace: Trace): HTMLElement {
  const list = liveRegion(signal, () =>
    facts([
      ["Kind", kindName(trace)],
      ["Recorded", recordedText(trace)],
      ["Length", duration(trace.duration_ns)],
      ["Events", count(trace.events)],
      ["Lost", lossText(trace) || "Nothing"],
      ["Machine", machineText(trace)],
      ["On disk", bytes(trace.bytes)],
    ]),
  );
  const origin = trace.made_up && h("p", { class: "quiet" }, "An example: etwlens made it up.");
  const exports = exportButtons(() => routes.exportTrace(trace.id, range()), ["sqlite", "chrome"]);
  return paneWithTools("Trace", exports, h("div", { class: "details" }, list, origin));
}

function cautions(trace: Trace): Child {
  const loss = lossText(trace);
  return [
    loss !== "" && note("warning", `The recording lost ${loss}, so counts are too low and stacks may be missing.`),
    warnings(trace.warnings),
  ];
}

function typeColumns(trace: Trace, most: number): Column<EventType>[] {
  const link = ({ provider, name }: EventType) => h("a", { href: viewLink(trace, "events", { provider, name }) }, name);
  return [
    { title: "Event", cell: link, sort: (type) => type.name },
    { title: "Provider", width: "9.4em", kind: "quiet", cell: shortProviderName, sort: shortProviderName },
    {
      title: "Count",
      width: "7.5em",
      kind: "number",
      cell: (type) => withBar(count(type.count), type.count / most),
      sort: (type) => type.count,
    },
  ];
}

function processColumns(signal: AbortSignal, trace: Trace): Column<Process>[] {
  const link = ({ pid, process_id, name }: Process) =>
    liveLink(signal, processName({ pid, process: name }), () => viewLink(trace, "events", { process_id }));
  const width = timeWidth(trace.last_ts, 3);
  const time = (ts: number | null) => ts !== null && seconds(ts, 3);
  return [
    { title: "Process", width: "12em", cell: link, sort: (process) => process.name },
    { title: "Start (s)", width, kind: "number", cell: (one) => time(one.start_ts), sort: (one) => one.start_ts },
    { title: "Exit (s)", width, kind: "number", cell: (one) => time(one.end_ts), sort: (one) => one.end_ts },
    { title: "Command line", kind: "quiet", cell: (process) => process.command_line },
  ];
}

function contents(signal: AbortSignal, trace: OpenTrace): HTMLElement {
  const types = listing<EventType>(signal, {
    label: "Event types",
    call: () => routes.eventTypes(trace.id).with(range()),
    columns: ({ items }) => typeColumns(trace, items[0]?.count ?? 0),
    sortParam: "types_sort",
    empty: ["No events", "Widen the time range."],
  });
  const processes = listing<Process>(signal, {
    label: "Processes",
    call: () => routes.processes(trace.id),
    columns: (_reply, content) => processColumns(content, trace),
    sortParam: "processes_sort",
    empty: ["No processes", "The kernel's process events name them, and this trace has none."],
  });
  return split(questionsPane(signal, trace), titledPane("Event types", types), titledPane("Processes", processes));
}

export function overviewView(signal: AbortSignal, trace: OpenTrace): Child {
  if (trace.state === "unreadable") return cautions(trace);
  return [
    liveRegion(signal, () => cautions(trace)),
    h("div", { class: "headline-row" }, findingsPane(signal, trace), factsPane(signal, trace)),
    pane("Timeline of the trace", timeline(signal, trace, ALL_LANES)),
    contents(signal, trace),
  ];
}
