// The processors' speed and settings over time.

import type { Trace } from "../../api/types";
import { compareNames, groupBy, sum } from "../../lists";
import { params } from "../../place";
import { pager, toolbar } from "../../ui/blocks";
import { type Series, timeChart } from "../../ui/chart";
import { Choice } from "../../ui/choices";
import { curlButton } from "../../ui/curl";
import { type Child, h } from "../../ui/dom";
import { decimal, megahertz, percent, words } from "../../ui/format";
import { placeholder } from "../../ui/notes";
import { analysis } from "../../ui/regions";
import { CHART_BUCKETS, type SeriesReply } from "../series";
import { powerCall } from "./api";

type Named = SeriesReply["series"][number];

/** More lines than colours could not be told apart. */
const MAX_LINES = 8;
const METRIC = new Choice("metric", "Show", {
  frequency: "Frequency",
  performance: "Performance and caps",
  utilization: "Utilization",
  tuning: "Tuning",
  hwp: "HWP",
  concurrency: "Concurrency",
  parked: "Parking",
  target_state: "Target state",
  deep_idle: "Deep idle",
});
const TITLES = new Map([
  ["mhz", "Frequency"],
  ["delivered_mhz", "Delivered frequency"],
  ["bios_cap_percent", "Firmware cap"],
  ["epp_percent", "Energy preference"],
  ["epp", "Energy preference"],
  ["exact", "Processors running"],
]);

function byName({ series }: SeriesReply): [string, Named[]][] {
  return [...groupBy(series, ({ name }) => name)];
}

function combined(group: readonly Named[], combine: (known: number[]) => number): (number | null)[] {
  return (group[0]?.values ?? []).map((_, at) => {
    const known = group.flatMap(({ values }) => values[at] ?? []);
    return known.length === 0 ? null : combine(known);
  });
}

/** Over all processors, also those that have no series of that name, as they were never in that state. */
export function meanByName(reply: SeriesReply): { name: string; values: (number | null)[] }[] {
  const processors = new Set(reply.series.map(({ cpu }) => cpu)).size;
  return byName(reply)
    .map(([name, group]) => ({ name, values: combined(group, (known) => sum(known) / processors) }))
    .sort((a, b) => compareNames(a.name, b.name));
}

function alikeLabel(alike: readonly Named[], all: number): string {
  const isAll = alike.length === all && (all > 1 || alike[0]?.cpu === null);
  return isAll ? "All processors" : `CPU ${alike.map(({ cpu }) => cpu).join(", ")}`;
}

/** Processors that share a clock have the same values, and their lines would hide each other. */
function lines(group: readonly Named[]): Series[] {
  const alike = [...groupBy(group, ({ values }) => values.join()).values()];
  if (alike.length <= MAX_LINES) {
    return alike.map((same) => ({ label: alikeLabel(same, group.length), values: same[0]?.values ?? [] }));
  }
  return [
    { label: "Highest", values: combined(group, (known) => Math.max(...known)) },
    { label: "Mean", values: combined(group, (known) => sum(known) / known.length) },
    { label: "Lowest", values: combined(group, (known) => Math.min(...known)) },
  ];
}

function formatOf(name: string): (value: number) => string {
  if (name.endsWith("mhz")) return megahertz;
  return name.endsWith("percent") || ["target_state", "deep_idle"].includes(METRIC.value) ? percent : decimal;
}

function drawCharts(reply: SeriesReply, signal: AbortSignal): Child {
  const groups = byName(reply);
  if (groups.length === 0) return placeholder("The trace does not have this", "Choose something else to show.");
  const charts = groups.map(([name, group]) => {
    const label = TITLES.get(name) ?? words(name.replace(/_percent$/, ""));
    const spec = { label, times: reply, series: lines(group), format: formatOf(name) };
    return [h("h3", {}, label), timeChart(signal, { ...spec, height: groups.length === 1 ? 260 : 120 })];
  });
  return h("div", { class: "scroll chart-list", tabindex: 0 }, charts);
}

export function metricCharts(signal: AbortSignal, trace: Trace): Child {
  const call = () =>
    powerCall(trace.id, "power/timeline", { metric: METRIC.value, buckets: CHART_BUCKETS, ...params("cpu") });
  return [toolbar(METRIC.segments(signal)), analysis(signal, call, drawCharts), pager(curlButton(call))];
}
