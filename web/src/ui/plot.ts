// What every uPlot of the page shares: colours, the time axis, sizing, and a drag that chooses the range.

/*! This page includes uPlot, copyright (c) 2022 Leon Sorokin, under the MIT License. */
import uPlot from "uplot";
import { roundedRange, setRange } from "../range";
import { decimalsFor, seconds } from "./format";

const SERIES_COLOURS = 8;
const MIN_DRAG_PIXELS = 4;
const TICK_STEPS = Array.from({ length: 16 }, (_, power) => [1, 2, 5].map((factor) => factor * 10 ** power)).flat();
const DARK = matchMedia("(prefers-color-scheme: dark)");

const AXIS_FONT = '11px "Segoe UI", system-ui, sans-serif';

/** The present value of a colour of base.css, such as "quiet". A canvas cannot use a variable. */
export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** The name of the colour for a chart's series. */
export function seriesColour(index: number): string {
  return `series-${index % SERIES_COLOURS}`;
}

export function axisStyle(): uPlot.Axis {
  const line = { stroke: colour("line"), width: 1 };
  return { stroke: colour("quiet"), font: AXIS_FONT, gap: 2, grid: line, ticks: { ...line, size: 4 } };
}

/** For an x scale in nanoseconds since the trace's start. */
export function timeAxis(): uPlot.Axis {
  return {
    ...axisStyle(),
    size: 22,
    space: 90,
    incrs: TICK_STEPS,
    values: (_plot, times, _axis, _space, step) => times.map((ts) => `${seconds(ts, decimalsFor(step))} s`),
  };
}

export const RANGE_CURSOR: uPlot.Cursor = {
  y: false,
  points: { show: false },
  drag: { x: true, y: false, setScale: false, dist: MIN_DRAG_PIXELS },
  bind: { dblclick: () => null },
};

/** For the `setSelect` hook. */
export function chooseDraggedRange(plot: uPlot): void {
  const { left, width } = plot.select;
  plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  if (width >= MIN_DRAG_PIXELS) setRange(roundedRange(plot.posToVal(left, "x"), plot.posToVal(left + width, "x")));
}

export type PlotOptions = Omit<uPlot.Options, "width" | "height">;

/** Draws a plot that fills `host`, and again when that is resized or the theme changes. Returns a way to redraw. */
export function mountPlot(signal: AbortSignal, host: HTMLElement, describe: () => [PlotOptions, uPlot.AlignedData]) {
  let plot: uPlot | undefined;
  const draw = () => {
    plot?.destroy();
    plot = undefined;
    if (host.clientWidth === 0) return;
    const [options, data] = describe();
    const size = { width: host.clientWidth, height: host.clientHeight };
    plot = new uPlot({ legend: { show: false }, ...options, ...size }, data, host);
  };
  // A panel keeps its old content in sight after `signal` has ended, so the plot lasts until it leaves the page.
  const observer = new ResizeObserver(() => {
    draw();
    if (signal.aborted && !host.isConnected) observer.disconnect();
  });
  observer.observe(host);
  DARK.addEventListener("change", draw, { signal });
  return draw;
}
