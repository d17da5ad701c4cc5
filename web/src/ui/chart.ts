import uPlot from "uplot";
import { fill, h, svg } from "./dom";
import { decimalsFor, seconds } from "./format";
import { axisStyle, chooseDraggedRange, colour, mountPlot, RANGE_CURSOR, seriesColour, timeAxis } from "./plot";

const USUAL_HEIGHT = 160;
const VALUE_AXIS_WIDTH = 68;
const TRANSLUCENT = "38";
const NEARLY_OPAQUE = "d0";
const BINARY_STEPS = Array.from({ length: 50 }, (_, power) => 2 ** power);

type Values = readonly (number | null)[];

export interface Series {
  label: string;
  values: Values;
  /** A colour of base.css, such as "series-2". */
  colour?: string;
}

/** The API's buckets, or the ts of each value. */
export type Times = { from: number; bucket_ns: number } | readonly number[];

export interface ChartSpec {
  label: string;
  times: Times;
  series: readonly Series[];
  format: (value: number) => string;
  /** Lines unless given. */
  kind?: "lines" | "areas" | "stacked";
  /** The top of the scale, such as 100 for a percentage. Larger values raise it. */
  max?: number;
  /** Puts the ticks at powers of two, as sizes need. */
  isBinary?: boolean;
  /** In pixels. */
  height?: number;
}

export function swatch(colourName: string): HTMLElement {
  const element = h("span", { class: "swatch" });
  element.style.background = `var(--${colourName})`;
  return element;
}

/** Each series on top of those before it. */
export function stacked(series: readonly Values[]): number[][] {
  let below: number[] = [];
  return series.map((values) => (below = values.map((value, index) => (value ?? 0) + (below[index] ?? 0))));
}

function plotData({ times, series, kind }: ChartSpec): uPlot.AlignedData {
  const plain = series.map(({ values }) => [...values]);
  const rows = kind === "stacked" ? stacked(plain) : plain;
  if (!("from" in times)) return [[...times], ...rows];
  // A bucket is a step that lasts until the next, so the last needs an end.
  const edges = Array.from({ length: (rows[0]?.length ?? 0) + 1 }, (_, index) => times.from + index * times.bucket_ns);
  return [edges, ...rows.map((row) => [...row, row.at(-1) ?? null])];
}

function seriesStyle({ times, kind = "lines" }: ChartSpec, colourName: string): uPlot.Series {
  const stroke = colour(colourName);
  const areas = { lines: undefined, areas: stroke + TRANSLUCENT, stacked: stroke + NEARLY_OPAQUE };
  const style = { stroke, fill: areas[kind], width: kind === "stacked" ? 0 : 1.5 };
  if ("from" in times) return { ...style, paths: uPlot.paths.stepped?.({ align: 1 }), points: { show: false } };
  return { ...style, spanGaps: true, points: { show: true, size: 6, fill: stroke } };
}

/** Values over time. The legend reads out those under the pointer, and a drag chooses the range. */
export function timeChart(signal: AbortSignal, spec: ChartSpec): HTMLElement {
  const { label, series, format, kind, max = 0 } = spec;
  const data = plotData(spec);
  const colours = series.map((one, index) => one.colour ?? seriesColour(index));
  const readouts = series.map(() => h("strong"));
  const time = h("span", { class: "quiet" });
  const readOut = ({ cursor: { idx: index } }: uPlot) => {
    const valueAt = (values?: ArrayLike<number | null>) => (typeof index === "number" ? values?.[index] : null) ?? null;
    readouts.forEach((readout, which) => {
      const value = valueAt(series[which]?.values);
      fill(readout, value !== null && format(value));
    });
    const [ts, step] = [valueAt(data[0]), (data[0][1] ?? 0) - (data[0][0] ?? 0)];
    fill(time, ts !== null && `at ${seconds(ts, decimalsFor(step))} s`);
  };

  const steps = spec.isBinary && { incrs: BINARY_STEPS };
  const host = h("div", { class: "plot", role: "img", "aria-label": label });
  host.style.height = `${spec.height ?? USUAL_HEIGHT}px`;
  mountPlot(signal, host, () => [
    {
      cursor: RANGE_CURSOR,
      padding: [8, 20, 0, 0],
      scales: {
        x: { time: false },
        y: { range: (_plot, least, most) => [Math.min(least, 0), Math.max(most * 1.04, max) || 1] },
      },
      axes: [
        timeAxis(),
        { ...axisStyle(), ...steps, size: VALUE_AXIS_WIDTH, space: 28, values: (_, at) => at.map(format) },
      ],
      series: [{}, ...colours.map((name) => seriesStyle(spec, name))],
      bands: kind === "stacked" ? series.slice(1).map((_, index) => ({ series: [index + 2, index + 1] })) : [],
      hooks: { setSelect: [chooseDraggedRange], setCursor: [readOut] },
    },
    data,
  ]);
  const keys = series.map((one, index) => h("span", {}, swatch(colours[index] ?? ""), one.label, " ", readouts[index]));
  return h("figure", { class: "chart" }, h("figcaption", {}, keys, time), host);
}

/** A chart the size of a word, from zero up, for a table's cell. */
export function sparkline(label: string, values: readonly number[]): SVGElement {
  const [least, most] = [Math.min(...values, 0), Math.max(...values, 1)];
  const line = values.map((value, index) => `${index} ${(most - value) / (most - least)}`).join("L");
  const width = Math.max(values.length - 1, 1);
  return svg(
    "svg",
    { class: "sparkline", viewBox: `0 0 ${width} 1`, preserveAspectRatio: "none", role: "img", "aria-label": label },
    values.length > 0 && [svg("path", { class: "area", d: `M0 1L${line}V1z` }), svg("path", { d: `M${line}` })],
  );
}
