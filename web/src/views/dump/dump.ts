import type { OpenTrace, Trace } from "../../api/types";
import { linkTo } from "../../place";
import { facts, mainPane, pager } from "../../ui/blocks";
import { amount, text } from "../../ui/columns";
import { curlButton } from "../../ui/curl";
import { type Child, h } from "../../ui/dom";
import { bytes, count, dateTime, duration, words } from "../../ui/format";
import { frameName } from "../../ui/frames";
import { badge, badges, findingNotes, note, placeholder, type Tone, warnings } from "../../ui/notes";
import { panel } from "../../ui/regions";
import { ifRecorded, type Section, sections } from "../../ui/sections";
import { type Column, table } from "../../ui/table";
import { viewLink } from "../links";
import type { View } from "../view";
import { type Dump, dump, type DumpProcessor, type Fault, type Logger } from "./api";
import { threadList, walkedStack } from "./threads";

const LOGGER_COLUMNS: Column<Logger>[] = [
  text("Logger", ({ id, name }) => name ?? `Number ${id}`),
  text("Found through", ({ source }) => words(source)),
  amount({ title: "Buffers", value: (row) => row.buffers, format: count }),
  amount({ title: "Events", value: (row) => row.events, format: count }),
];

function faultFacts(title: string, { code, name, parameters, registers }: Fault): Child {
  const explained = parameters.map(({ value, meaning, reading, frame }, index) => {
    const gloss = reading ?? (frame && frameName(frame));
    return [meaning ?? `Parameter ${index + 1}`, [h("code", {}, value), gloss && ` ${gloss}`]] as const;
  });
  const values = Object.entries(registers ?? {}).map(([register, value]) =>
    h("span", {}, `${register.padEnd(4)}${value}`),
  );
  return [
    h("h3", {}, `${title} ${code} ${name ?? ""}`),
    facts(explained),
    values.length > 0 && [h("h3", {}, "Registers"), h("div", { class: "registers code" }, values)],
  ];
}

function summary(trace: Trace, reply: Dump): Child {
  const { bugcheck, exception, signature, uptime_ns: uptime } = reply;
  const about = facts([
    ["Kind", `${words(reply.kind)}, ${reply.architecture}, with ${bytes(reply.memory_bytes)} of memory`],
    ["Taken", reply.time && dateTime(reply.time)],
    ["Up for", uptime === null ? null : duration(uptime)],
    ["Hypervisor", reply.hypervisor?.product ?? null],
  ]);
  const faults = [bugcheck && faultFacts("Bug check", bugcheck), exception && faultFacts("Exception", exception)];
  const alike =
    signature &&
    h(
      "p",
      { class: "lead" },
      h("a", { href: linkTo(["faults"], { signature: signature.id }) }, "Dumps with the same fault"),
    );
  const tid = (bugcheck ?? exception)?.tid ?? null;
  const stack = [h("h3", {}, tid === null ? "Stack" : `Stack of thread ${tid}`), alike, walkedStack(trace, reply)];
  const half = (label: string, content: Child) =>
    h("section", { class: "scroll details half", "aria-label": label, tabindex: 0 }, h("div", {}, content));
  return [
    findingNotes(reply.findings),
    warnings(reply.warnings),
    reply.awaits_symbols &&
      note("info", "The kernel's PDB would tell more. ", h("a", { href: viewLink(trace, "symbols") }, "Add symbols")),
    h(
      "div",
      { class: "halves" },
      half("The dump", [h("h3", {}, "The dump"), about, faults]),
      (bugcheck ?? exception) && half("The fault's stack", stack),
    ),
  ];
}

function conditions(processor: DumpProcessor): Child {
  const all: [boolean | null, Tone, string][] = [
    [processor.crashed, "error", "Crashed"],
    [processor.never_woke, "error", "Never woke"],
    [processor.waiting_on_ipi, "warning", "Waits for an IPI"],
    [processor.froze === false, "warning", "Did not freeze"],
    [processor.in_dpc, "info", "In a DPC"],
    [processor.idle, "info", processor.deep_idle ? "Deep idle" : "Idle"],
  ];
  return badges(all.map(([holds, tone, title]) => holds && badge(tone, title)));
}

function processors(signal: AbortSignal, reply: Dump): Child {
  if (reply.processors.length === 0) return placeholder("Only a kernel dump holds the processors");
  const ago = (title: string, ts: (row: DumpProcessor) => number | null) =>
    amount({ title, value: ts, format: (time) => `${duration(reply.ts - time)} before` });
  const columns: Column<DumpProcessor>[] = [
    { title: "CPU", width: "5em", kind: "number", cell: ({ cpu }) => cpu, sort: ({ cpu }) => cpu },
    { title: "State", cell: conditions },
    { ...ago("Last DPC", (row) => row.last_dpc_ts), width: "10em" },
    { ...ago("Last ISR", (row) => row.last_isr_ts), width: "10em" },
    amount({ title: "Thread", value: (row) => row.tid, format: String }),
    text("In", ({ frame }) => frame && frameName(frame), { kind: "code" }),
  ];
  return table(signal, { label: "Processors", columns }, reply.processors);
}

function loggers(signal: AbortSignal, { loggers: items }: Dump): Child {
  return items.length === 0
    ? placeholder("No ETW buffers were found", "Only a kernel dump can hold them.")
    : table(signal, { label: "Loggers", columns: LOGGER_COLUMNS }, items);
}

function drawDump(signal: AbortSignal, trace: OpenTrace): Child {
  const draw = (reply: Dump, content: AbortSignal) => {
    const curl = () => pager(curlButton(() => dump(trace.id)));
    const items: Section[] = [
      { name: "summary", title: "Summary", draw: () => [summary(trace, reply), curl()] },
      { name: "threads", title: "Threads", draw: threadList },
      { name: "processors", title: "Processors", draw: (inner) => [processors(inner, reply), curl()] },
      { name: "loggers", title: "ETW buffers", draw: (inner) => [loggers(inner, reply), curl()] },
    ];
    return sections(content, { label: "Views of the dump", trace, items, shared: [] });
  };
  return mainPane(
    "Dump",
    ifRecorded(trace, "dump", () => panel(signal, () => dump(trace.id), draw)),
  );
}

export const DUMP_VIEW: View = { name: "dump", title: "Dump", routes: ["dump"], draw: drawDump };
