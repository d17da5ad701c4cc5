// How the processors slept.

import type { Trace } from "../../api/types";
import { compareNames, sum } from "../../lists";
import { go, linkWith, param, params } from "../../place";
import { pager } from "../../ui/blocks";
import { timeChart } from "../../ui/chart";
import { amount, text } from "../../ui/columns";
import { curlButton } from "../../ui/curl";
import { type Child, h } from "../../ui/dom";
import { count, duration, megahertz, percent, processName, seconds, words } from "../../ui/format";
import { frameName } from "../../ui/frames";
import { listing } from "../../ui/listing";
import { analysis } from "../../ui/regions";
import { type Column, table } from "../../ui/table";
import { CHART_BUCKETS, type SeriesReply } from "../series";
import { type Checked, layoutNotes } from "../unknown_layouts";
import { type IdleState, powerCall, type Processor, type StateChoice, type Wake } from "./api";
import { meanByName } from "./metrics";

/** From running to the deepest sleep. */
const STATE_COLOURS = ["series-2", "series-1", "series-4", "series-0", "series-5", "series-6"];
const CAUSES = { isr: "ISR", dpc: "DPC", thread: "Thread", on_time: "On time", unexplained: "Unexplained" };

function stateColour(state: string): string {
  const depth = /^C(\d+)$/.exec(state)?.[1];
  return depth === undefined ? "series-7" : (STATE_COLOURS[Number(depth)] ?? "series-3");
}

function stateChart(reply: SeriesReply, signal: AbortSignal): Child {
  const series = meanByName(reply).map(({ name, values }) => ({
    label: name === "C0" ? "C0 (running)" : name,
    values,
    colour: stateColour(name),
  }));
  const spec = { label: "Time in each idle state", format: percent, max: 100, height: 150 };
  return timeChart(signal, { ...spec, kind: "stacked", times: reply, series });
}

function shareOf({ residency_ns: residency, unknown_ns: unknown }: Processor, state: string): number {
  return (100 * (residency[state] ?? 0)) / Math.max(sum(Object.values(residency)) + unknown, 1);
}

function residencyBar(processor: Processor, states: readonly string[]): HTMLElement {
  const parts = states.map((state) => {
    const part = h("span", { title: `${state}: ${duration(processor.residency_ns[state] ?? 0)}` });
    part.style.width = `${shareOf(processor, state)}%`;
    part.style.background = `var(--${stateColour(state)})`;
    return part;
  });
  return h("div", { class: "shares" }, parts);
}

function processorColumns(processors: readonly Processor[]): Column<Processor>[] {
  const states = [...new Set(processors.flatMap(({ residency_ns: residency }) => Object.keys(residency)))];
  states.sort(compareNames);
  const asleep = ({ never_woke: isAsleep, asleep_since_ts: since }: Processor) => (isAsleep ? since : null);
  return [
    { title: "CPU", width: "5em", kind: "number", cell: ({ cpu }) => cpu, sort: ({ cpu }) => cpu },
    { title: "Residency", cell: (row) => residencyBar(row, states) },
    ...states.map((state) => amount<Processor>({ title: state, value: (row) => shareOf(row, state), format: percent })),
    amount({ title: "Wakes", value: (row) => sum(Object.values(row.wakes)), format: count }),
    amount({ title: "Frequency", value: (row) => row.mean_mhz, format: megahertz }),
    amount({ title: "Utility", value: (row) => row.utility_percent, format: percent }),
    amount({ title: "Parked", value: (row) => row.parked_percent, format: percent }),
    amount({ title: "Never woke after", value: asleep, format: (ts) => `${seconds(ts, 3)} s` }),
  ];
}

export function residency(signal: AbortSignal, trace: Trace): Child {
  const states = () =>
    powerCall(trace.id, "power/timeline", { metric: "idle_state", buckets: CHART_BUCKETS, ...params("cpu") });
  const totals = () => powerCall(trace.id, "power");
  const isSelected = ({ cpu }: Processor) => String(cpu) === param("cpu");
  const select = (row: Processor) => go(linkWith({ cpu: isSelected(row) ? null : row.cpu }), "replace");
  const list = analysis(signal, totals, (reply, content) => [
    layoutNotes(reply),
    table(
      content,
      { label: "Processors", columns: processorColumns(reply.cpus), selection: { isSelected, select } },
      reply.cpus,
    ),
  ]);
  return [analysis(signal, states, stateChart), list, pager(curlButton(totals))];
}

function histogram({ periods_by_bucket: periods }: IdleState, limits: readonly number[], state: string): HTMLElement {
  const bars = periods.map((number, index) => {
    const limit = limits[index];
    const span = limit === undefined ? "Longer" : `Up to ${duration(limit)}`;
    const bar = h("span", { title: `${span}: ${count(number)}` });
    bar.style.height = `${(100 * number) / Math.max(...periods, 1)}%`;
    bar.style.background = `var(--${stateColour(state)})`;
    return bar;
  });
  return h("div", { class: "histogram", role: "img", "aria-label": bars.map(({ title }) => title).join(", ") }, bars);
}

export function idlePeriods(signal: AbortSignal, trace: Trace): Child {
  const periods = analysis(
    signal,
    () => powerCall(trace.id, "power/idle", params("cpu")),
    ({ states, bucket_limits_ns: limits }, content) => {
      const lengths = `Lengths, from ${duration(limits[0] ?? 0)} to over ${duration(limits.at(-1) ?? 0)}`;
      const columns: Column<IdleState>[] = [
        text("State", (row) => row.state, { width: "6em" }),
        { title: lengths, cell: (row) => histogram(row, limits, row.state) },
        amount({ title: "Periods", value: (row) => row.periods, format: count }),
        amount({ title: "In all", value: (row) => row.total_ns, format: duration }),
        amount({ title: "Mean expected", value: (row) => row.mean_expected_ns, format: duration }),
        amount({ title: "Mean actual", value: (row) => row.mean_actual_ns, format: duration }),
        amount({ title: "Longest", value: (row) => row.max_ns, format: duration }),
        amount({ title: "Woke early", value: (row) => row.woke_early, format: count }),
      ];
      return h(
        "div",
        { class: "upper-list" },
        table(content, { label: "Idle periods", columns, sortParam: "order" }, states),
      );
    },
  );
  const refusals = ({ vetoes }: StateChoice) => vetoes.map((veto) => `${veto.reason} ×${count(veto.count)}`).join("; ");
  const choices = listing<StateChoice, Checked>(signal, {
    label: "Choices of state",
    call: () => powerCall(trace.id, "power/selections", params("cpu")),
    columns: [
      text("Chosen", (row) => row.state, { width: "7em" }),
      text("For the", (row) => row.scope, { width: "8em" }),
      amount({ title: "Times", value: (row) => row.count, format: count }),
      text("Why no deeper state", (row) => words(refusals(row))),
    ],
    empty: ["Windows logged no choice of state here"],
  });
  return [periods, choices];
}

function culprit(wake: Wake): string | null {
  if (wake.routine) return frameName(wake.routine);
  return wake.tid === null ? null : `${processName(wake)} thread ${wake.tid}`;
}

export function wakeCauses(signal: AbortSignal, trace: Trace): Child {
  return listing<Wake, Checked & { wakes: number }>(signal, {
    label: "Wakes",
    call: () => powerCall(trace.id, "power/wakes", params("cpu")),
    columns: ({ wakes }) => [
      text("Cause", ({ cause }) => CAUSES[cause], { width: "9em" }),
      text("First to run", culprit),
      amount({ title: "Wakes", value: (row) => row.wakes, format: count, whole: wakes }),
      amount({ title: "Mean sleep before", value: (row) => row.mean_sleep_ns, format: duration }),
    ],
    above: layoutNotes,
    empty: ["No processor woke here", "Widen the range."],
  });
}
