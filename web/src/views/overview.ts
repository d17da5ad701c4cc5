import * as routes from "../api/routes";
import type { EventType, Process, Trace } from "../api/types";
import { go } from "../place";
import { figures, pane, titledPane } from "../ui/blocks";
import { type Child, h } from "../ui/dom";
import { bytes, count, duration, processName, seconds, shortProviderName } from "../ui/format";
import { note, placeholder, warnings } from "../ui/notes";
import { paged } from "../ui/paging";
import { liveRegion, Panel } from "../ui/regions";
import { type Column, table, timeWidth, withBar } from "../ui/table";
import { timeline, TIMELINE_BUCKETS } from "../ui/timeline";
import { traceLink } from "./links";
import { kindName, lossText, recordedText } from "./trace_labels";

const PAGE_SIZE = 500;

function demoNote(trace: Trace): HTMLElement {
  const leak = h("a", { href: traceLink(trace, "heap") }, "leaks memory");
  const call = h("a", { href: traceLink(trace, "ipt") }, "the path of one system call");
  const story = ["In it a server ", leak, ", and the processor records ", call, "."];
  return note("info", "No machine recorded this trace: etwlens made it up. ", story);
}

function summary(trace: Trace): HTMLElement {
  const { os_build: build, cpus, pointer_size: pointerSize } = trace.machine;
  const loss = lossText(trace);
  return pane(
    "Facts",
    figures([
      ["Kind", kindName(trace)],
      ["Recorded", recordedText(trace) || null],
      ["Length", duration(trace.duration_ns)],
      ["Events", count(trace.events)],
      ["Lost", loss === "" ? "Nothing" : loss],
      ["Windows build", build],
      ["Processors", cpus],
      ["Pointers", pointerSize === null ? null : `${8 * pointerSize}-bit`],
      ["On disk", bytes(trace.bytes)],
    ]),
    trace.made_up && demoNote(trace),
    loss !== "" && note("warning", `The recording lost ${loss}, so counts are too low and stacks may be missing.`),
    warnings(trace.warnings),
  );
}

function typeColumns(trace: Trace, most: number): Column<EventType>[] {
  const link = ({ provider, name }: EventType) =>
    h("a", { href: traceLink(trace, "events", { provider, name }) }, name);
  return [
    { title: "Event", cell: link },
    { title: "Provider", width: "31%", kind: "quiet", cell: shortProviderName },
    { title: "Count", width: "8em", kind: "number", cell: (type) => withBar(count(type.count), type.count / most) },
  ];
}

function processColumns(trace: Trace): Column<Process>[] {
  const link = ({ pid, process_id, name }: Process) =>
    h("a", { href: traceLink(trace, "events", { process_id }) }, processName({ pid, process: name }));
  const width = timeWidth(trace.duration_ns, 3);
  const time = (ts: number | null) => ts !== null && seconds(ts, 3);
  return [
    { title: "Process", width: "14em", cell: link },
    { title: "Start (s)", width, kind: "number", cell: (process) => time(process.start_ts) },
    { title: "Exit (s)", width, kind: "number", cell: (process) => time(process.end_ts) },
    { title: "Command line", kind: "quiet", cell: (process) => process.command_line },
  ];
}

export function overviewView(signal: AbortSignal, trace: Trace): Child {
  if (trace.state === "unreadable") return summary(trace);
  const activity = new Panel(
    signal,
    () => routes.timeline(trace.id, { buckets: TIMELINE_BUCKETS }),
    (data) => timeline(data, (range) => go(traceLink(trace, "events", range))),
  ).keepLive(signal);
  const types = paged(signal, {
    call: () => routes.eventTypes(trace.id).with({ limit: PAGE_SIZE }),
    cursorParam: "types",
    isLive: () => true,
    draw: ({ items }, content) =>
      table(content, { label: "Event types", columns: typeColumns(trace, items[0]?.count ?? 0) }, items),
  });
  const processes = paged(signal, {
    call: () => routes.processes(trace.id).with({ limit: PAGE_SIZE }),
    cursorParam: "processes",
    isLive: () => true,
    draw: ({ items }, content) =>
      items.length === 0
        ? placeholder("No processes", "The kernel's process events name them, and this trace has none.")
        : table(content, { label: "Processes", columns: processColumns(trace) }, items),
  });
  return [
    liveRegion(signal, () => summary(trace)),
    pane("Timeline", activity.element),
    h("div", { class: "split" }, titledPane("Event types", types), titledPane("Processes", processes)),
  ];
}
