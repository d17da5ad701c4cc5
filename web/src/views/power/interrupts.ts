import type { OpenTrace, Trace } from "../../api/types";
import { largest } from "../../lists";
import { params } from "../../place";
import { mainPane, toolbar } from "../../ui/blocks";
import { timeChart } from "../../ui/chart";
import { Choice, filterChips } from "../../ui/choices";
import { amount, text } from "../../ui/columns";
import { type Child, h } from "../../ui/dom";
import { count, duration } from "../../ui/format";
import { frameName } from "../../ui/frames";
import { listing } from "../../ui/listing";
import { analysis } from "../../ui/regions";
import { type Section, sectionLink, sections } from "../../ui/sections";
import { eventTimeColumn } from "../event_time";
import { CHART_BUCKETS, type SeriesReply } from "../series";
import { type Checked, layoutNotes } from "../unknown_layouts";
import type { View } from "../view";
import { type InterruptRun, type InterruptTotal, powerCall } from "./api";
import { processorSelect } from "./processors";

const FILTERS = ["cpu", "kind", "module"];
const EMPTY = ["No DPC or ISR ran here", "Widen the range."] as const;
/** Microsoft's advice to the writers of drivers. */
const LIMIT_NS = { dpc: 100_000, isr: 25_000 };
const GROUP = new Choice("group", "By", { module: "Driver", routine: "Routine", cpu: "Processor" });

function timeSpent(signal: AbortSignal, trace: Trace): HTMLElement {
  const call = () => powerCall(trace.id, "interrupts/timeline", { ...params(...FILTERS), buckets: CHART_BUCKETS });
  return analysis(signal, call, (reply: SeriesReply, content) => {
    const series = reply.series.map(({ name, values }) => ({ label: `${name.toUpperCase()}s`, values }));
    const label = `Time in DPCs and ISRs, in each ${duration(reply.bucket_ns)}`;
    return timeChart(content, { label, times: reply, series, format: duration, kind: "stacked", height: 120 });
  });
}

function subject({ module, routine, cpu }: InterruptTotal): string {
  return routine ? frameName(routine) : (module ?? (cpu === null ? "In no module" : `CPU ${cpu}`));
}

function totals(signal: AbortSignal, trace: Trace): Child {
  const link = (row: InterruptTotal) => {
    const only = Object.entries({ kind: row.kind, module: row.module, cpu: row.cpu }).filter(
      ([, value]) => value !== null,
    );
    return h("a", { href: sectionLink("longest", FILTERS, Object.fromEntries(only)) }, subject(row));
  };
  const list = listing<InterruptTotal, Checked>(signal, {
    label: "Interrupts",
    call: () => powerCall(trace.id, "interrupts", { ...params(...FILTERS), group: GROUP.value }),
    columns: ({ items }) => [
      text(GROUP.title, subject, { cell: link }),
      text("Kind", ({ kind }) => kind.toUpperCase(), { width: "6em" }),
      amount({
        title: "Time",
        value: (row) => row.total_ns,
        format: duration,
        whole: largest(items, (row) => row.total_ns),
      }),
      amount({ title: "Runs", value: (row) => row.count, format: count }),
      amount({ title: "Longest", value: (row) => row.max_ns, format: duration }),
      amount({ title: "Too long", value: (row) => row.over_limit, format: count, isGrave: true }),
    ],
    above: layoutNotes,
    empty: EMPTY,
  });
  const advice = `Too long is over ${duration(LIMIT_NS.dpc)} for a DPC, and ${duration(LIMIT_NS.isr)} for an ISR.`;
  return [timeSpent(signal, trace), toolbar(GROUP.segments(signal), h("span", { class: "quiet" }, advice)), list];
}

function longest(signal: AbortSignal, trace: Trace): Child {
  const list = listing<InterruptRun, Checked>(signal, {
    label: "Longest runs",
    call: () => powerCall(trace.id, "interrupts/longest", params(...FILTERS)),
    columns: ({ items }) => [
      eventTimeColumn(trace, ({ ts }) => ts),
      text("Routine", ({ routine }) => frameName(routine), { kind: "code" }),
      text("Kind", ({ kind }) => kind.toUpperCase(), { width: "6em" }),
      amount({ title: "CPU", value: (row) => row.cpu, format: count }),
      amount({ title: "Duration", value: (row) => row.duration_ns, format: duration, whole: items[0]?.duration_ns }),
    ],
    rowClass: (row) => (row.duration_ns > LIMIT_NS[row.kind] ? "grave" : null),
    empty: EMPTY,
  });
  return [timeSpent(signal, trace), list];
}

const SECTIONS: readonly Section[] = [
  { name: "totals", title: "Totals", question: "interrupts", draw: totals },
  { name: "longest", title: "Longest runs", question: "interrupts", draw: longest },
];

function drawInterrupts(signal: AbortSignal, trace: OpenTrace): Child {
  const tools = [filterChips(signal, { kind: "Only", module: "Driver" }), processorSelect(signal, trace)];
  return mainPane(
    "Interrupts",
    sections(signal, { label: "Views of interrupts", trace, items: SECTIONS, shared: FILTERS, tools }),
  );
}

export const INTERRUPTS_VIEW: View = {
  name: "interrupts",
  title: "DPCs",
  routes: ["interrupts"],
  lanes: ["cpu"],
  paramsFor: (route) => ({ show: route.split("/")[1] ?? null }),
  draw: drawInterrupts,
};
