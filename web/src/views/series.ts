// The timelines of power, interrupts, the network and the disks have one form.

import type { Analysis, NamedSeries } from "../api/types";
import { type ChartSpec, timeChart } from "../ui/chart";
import { h } from "../ui/dom";
import { NANOS_PER_SECOND } from "../ui/format";

export const CHART_BUCKETS = 150;

export interface SeriesReply extends NamedSeries, Analysis {
  from: number;
  bucket_ns: number;
}

export interface SmallChart extends Pick<ChartSpec, "label" | "format" | "kind" | "isBinary"> {
  /** The API's name of each series, with its label and its colour. */
  lines: Readonly<Record<string, readonly [label: string, colour: string]>>;
  /** Whether each bucket's sum becomes a rate for a second. */
  isRate?: boolean;
}

/** Charts side by side, above a table. */
export function chartRow(signal: AbortSignal, reply: SeriesReply, charts: readonly SmallChart[]): HTMLElement {
  const draw = ({ lines, isRate, ...spec }: SmallChart) => {
    const scale = isRate ? NANOS_PER_SECOND / reply.bucket_ns : 1;
    const series = Object.entries(lines).map(([name, [label, colour]]) => {
      const values = reply.series.find((one) => one.name === name)?.values ?? [];
      return { label, colour, values: values.map((value) => (value === null ? null : value * scale)) };
    });
    return timeChart(signal, { kind: "areas", ...spec, times: reply, series, height: 110 });
  };
  return h("div", { class: "chart-row" }, charts.map(draw));
}
