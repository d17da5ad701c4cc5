import type { Timeline } from "../api/types";
import { type Child, fill, h, svg } from "./dom";
import { decimalsFor, duration, NANOS_PER_SECOND, plural, seconds } from "./format";

export const TIMELINE_BUCKETS = 300;

const TICKS = 8;
const MIN_DRAG_SHARE = 0.004; // less is a click
const HEIGHT = 100;
const BAR_WIDTH = 0.85;
const MIN_BAR_HEIGHT = 4; // a lone event stays visible beside a burst

/** As the API's `from` and `to`; null is an open end. */
export type OnRange = (range: { from: string | null; to: string | null }) => void;

const percent = (share: number) => `${100 * share}%`;

// On a linear scale, the burst of rundown events at a trace's end would flatten all else.
function bars({ counts }: Timeline, bucketsInView: number): SVGElement {
  const most = Math.max(...counts, 1);
  const height = (count: number) => (count === 0 ? 0 : Math.max(HEIGHT * Math.sqrt(count / most), MIN_BAR_HEIGHT));
  const outlines = counts.map((count, index) => `M${index} ${HEIGHT}v-${height(count)}h${BAR_WIDTH}V${HEIGHT}z`);
  const viewBox = `0 0 ${bucketsInView} ${HEIGHT}`;
  const attributes = { viewBox, preserveAspectRatio: "none", role: "img", "aria-label": "Events over time" };
  return svg("svg", attributes, svg("path", { d: outlines.join("") }));
}

function axis(from: number, length: number): HTMLElement {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(length / TICKS, 1)));
  const step = magnitude * ([1, 2, 5].find((factor) => length / (factor * magnitude) <= TICKS) ?? 10);
  const first = Math.ceil(from / step) * step;
  const times = Array.from({ length: TICKS + 1 }, (_, index) => first + index * step);
  const ticks = times
    .filter((ts) => ts < from + length)
    .map((ts) => {
      const tick = h("span", {}, `${seconds(ts, decimalsFor(step))} s`);
      tick.style.left = percent((ts - from) / length);
      return tick;
    });
  return h("div", { class: "axis", "aria-hidden": "true" }, ticks);
}

/** Reports the pointer's place and finished drags, as shares of the plot's width. */
function trackPointer(plot: HTMLElement, onHover: (at: number) => void, onDrag: (low: number, high: number) => void) {
  const brush = plot.appendChild(h("div", { class: "brush", hidden: true }));
  let anchor: number | undefined;
  const shareAt = (event: PointerEvent) => {
    const box = plot.getBoundingClientRect();
    return Math.max(0, Math.min((event.clientX - box.left) / box.width, 1));
  };
  plot.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    anchor = shareAt(event);
    plot.setPointerCapture(event.pointerId);
  });
  plot.addEventListener("pointermove", (event) => {
    const at = shareAt(event);
    onHover(at);
    if (anchor === undefined) return;
    brush.hidden = false;
    brush.style.left = percent(Math.min(anchor, at));
    brush.style.width = percent(Math.abs(at - anchor));
  });
  plot.addEventListener("pointerup", (event) => {
    const at = shareAt(event);
    if (anchor === undefined || Math.abs(at - anchor) < MIN_DRAG_SHARE) return;
    onDrag(Math.min(anchor, at), Math.max(anchor, at));
  });
  plot.addEventListener("lostpointercapture", () => {
    anchor = undefined;
    brush.hidden = true;
  });
}

/** Counts over time, in which a drag chooses a range. `remark` follows the total. */
export function timeline(data: Timeline, onRange: OnRange, remark?: Child): HTMLElement {
  const { from, bucket_ns: bucket, counts } = data;
  const length = Math.max(data.coverage.to - from, 1);
  const decimals = decimalsFor(length / 1000);
  const total = counts.reduce((sum, count) => sum + count, 0);
  const hint = "Square-root scale. Drag to zoom in.";
  const readout = h("span", { class: "quiet" }, hint);
  const plot = h("div", { class: "plot" }, bars(data, length / Math.max(bucket, 1)));

  const describe = (at: number) => {
    const index = Math.min(Math.floor((at * length) / Math.max(bucket, 1)), counts.length - 1);
    const start = seconds(from + index * bucket, decimals);
    fill(readout, `${plural(counts[index] ?? 0, "event")} in ${duration(bucket)} from ${start} s`);
  };
  // To the API, a span with a minus sign counts from the end.
  const bound = (ts: number) => (ts > 0 ? `${seconds(ts, decimals)}s` : null);
  trackPointer(plot, describe, (low, high) => {
    const slack = high === 1 ? NANOS_PER_SECOND / 10 ** decimals : 0; // rounding must not drop the last events
    onRange({ from: bound(from + low * length), to: bound(from + high * length + slack) });
  });
  plot.addEventListener("pointerleave", () => fill(readout, hint));

  const summary = h("span", {}, h("strong", {}, plural(total, "event")), ` in ${duration(length)}`);
  return h("figure", { class: "timeline" }, h("figcaption", {}, summary, remark, readout), plot, axis(from, length));
}
