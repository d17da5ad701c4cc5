// All lanes are one uPlot, whose y scale counts pixels down from the top. Each lane has a band of it.

import uPlot from "uplot";
import type { Timeline } from "../../api/types";
import { sum } from "../../lists";
import { stacked } from "../../ui/chart";
import { chooseDraggedRange, colour, type PlotOptions, RANGE_CURSOR, timeAxis } from "../../ui/plot";
import type { Lane } from "./lanes";
import { type Areas, heightOf, type Marks, type Shades, totals, type Track } from "./track";

export const AXIS_PIXELS = 22;

const LANE_MARGIN = 4;
const MIN_AREA_PIXELS = 1; // a little stays visible beside a lot
const TICK_PIXELS = 2;

export interface Picture {
  base: Timeline;
  lanes: { lane: Lane; track: Track }[];
}

export interface Band {
  track: Track;
  top: number;
  height: number;
}

export function bandsOf({ lanes }: Picture): Band[] {
  const heights = lanes.map(({ track }) => heightOf(track));
  return lanes.map(({ track }, index) => ({ track, top: sum(heights.slice(0, index)), height: heightOf(track) }));
}

/** The highest comes first, so that each lower one is painted over it. */
function areaSeries(track: Areas, { top, height }: Band): { style: uPlot.Series; values: number[] }[] {
  const max = Math.max(...totals(track), 0);
  const floor = top + height;
  const rise = (value: number) => (track.isRootScale ? Math.sqrt(value / max) : value / max) * (height - LANE_MARGIN);
  const sums = stacked(track.series.map(({ values }) => values));
  const layers = track.series.map((series, index) => {
    const tops = (sums[index] ?? []).map((value) =>
      value > 0 ? floor - Math.max(rise(value), MIN_AREA_PIXELS) : floor,
    );
    const fill = colour(series.colour);
    const paths = uPlot.paths.stepped?.({ align: 1 });
    return { style: { fill, fillTo: floor, width: 0, paths, points: { show: false } }, values: [...tops, floor] };
  });
  return layers.reverse();
}

/** Paints within one bucket. `top` and `height` are in the y scale. */
type Brush = (bucket: number, top: number, height: number, isTick?: boolean) => void;

function brushOf(plot: uPlot, { from, bucket_ns: width }: Timeline): Brush {
  const x = (bucket: number) => Math.round(plot.valToPos(from + bucket * width, "x", true));
  const y = (pixels: number) => Math.round(plot.valToPos(pixels, "y", true));
  return (bucket, top, height, isTick = false) => {
    const breadth = isTick ? TICK_PIXELS * devicePixelRatio : x(bucket + 1) - x(bucket);
    plot.ctx.fillRect(x(bucket), y(top), breadth, Math.max(y(top + height) - y(top), 1));
  };
}

function paintShades(canvas: CanvasRenderingContext2D, brush: Brush, track: Shades, band: Band): void {
  const pitch = (band.height - LANE_MARGIN) / track.rows.length;
  const gap = pitch > LANE_MARGIN ? 1 : 0;
  canvas.fillStyle = colour(track.colour);
  track.rows.forEach(({ shades }, row) => {
    shades.forEach((shade, bucket) => {
      canvas.globalAlpha = shade ?? 0;
      brush(bucket, band.top + LANE_MARGIN / 2 + row * pitch + gap, pitch - gap);
    });
  });
  canvas.globalAlpha = 1;
}

function paintMarks(canvas: CanvasRenderingContext2D, brush: Brush, track: Marks, band: Band): void {
  canvas.fillStyle = colour(track.colour);
  track.counts.forEach((count, bucket) => {
    if (count > 0) brush(bucket, band.top + LANE_MARGIN, band.height - 2 * LANE_MARGIN, track.areInstants);
  });
}

function paint(plot: uPlot, picture: Picture): void {
  const { ctx: canvas, bbox } = plot;
  const brush = brushOf(plot, picture.base);
  canvas.save();
  for (const band of bandsOf(picture)) {
    if (band.track.kind === "shades") paintShades(canvas, brush, band.track, band);
    if (band.track.kind === "marks") paintMarks(canvas, brush, band.track, band);
    canvas.fillStyle = colour("line");
    canvas.fillRect(0, Math.round(plot.valToPos(band.top + band.height, "y", true)), bbox.left + bbox.width, 1);
  }
  canvas.restore();
}

export function describePlot(picture: Picture, hooks: uPlot.Hooks.Arrays): [PlotOptions, uPlot.AlignedData] {
  const { from, bucket_ns: width, counts, coverage } = picture.base;
  const bands = bandsOf(picture);
  const layers = bands.flatMap((band) => (band.track.kind === "areas" ? areaSeries(band.track, band) : []));
  const edges = Array.from({ length: counts.length + 1 }, (_, bucket) => from + bucket * width);
  const options: PlotOptions = {
    cursor: RANGE_CURSOR,
    padding: [0, 24, 0, 14],
    scales: {
      x: { time: false, range: [from, Math.max(coverage.to, from + 1)] },
      y: { dir: -1, range: [0, sum(bands.map(({ height }) => height))] },
    },
    axes: [{ ...timeAxis(), size: AXIS_PIXELS }, { show: false }],
    // uPlot needs a series to set up its y scale.
    series: [{}, { show: true, paths: () => null, points: { show: false } }, ...layers.map(({ style }) => style)],
    hooks: { ...hooks, setSelect: [chooseDraggedRange], draw: [(plot) => paint(plot, picture)] },
  };
  return [options, [edges, edges.map(() => 0), ...layers.map(({ values }) => values)]];
}
