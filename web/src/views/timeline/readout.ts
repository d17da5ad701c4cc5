// The timeline in words: each lane's label, and the values under the cursor.

import type { OpenTrace } from "../../api/types";
import { segment } from "../../place";
import { swatch } from "../../ui/chart";
import { liveLink } from "../../ui/controls";
import { type Child, h } from "../../ui/dom";
import { decimalsFor, duration, seconds } from "../../ui/format";
import { evidenceLink, viewOf } from "../evidence";
import { bandsOf, type Picture } from "./picture";
import { heightOf, totals, type Track } from "./track";

const MAX_SHADE_LINES = 8;

function summaryOf(track: Track): string {
  return track.kind === "areas" ? `peak ${track.format(Math.max(...totals(track), 0))}` : track.summary;
}

export function laneLabels(signal: AbortSignal, trace: OpenTrace, { base, lanes }: Picture): Child {
  const labels = lanes.map(({ lane: { title, route, isThin }, track }) => {
    const link = () => (route === undefined || viewOf(route)?.name === segment(2) ? null : evidenceLink(trace, route));
    const name = link() === null ? h("span", {}, title) : liveLink(signal, title, () => link() ?? "");
    const summary = h("span", { class: "quiet", title: summaryOf(track) }, summaryOf(track));
    const label = h("li", { class: isThin ? "thin" : null }, name, summary);
    label.style.height = `${heightOf(track)}px`;
    return label;
  });
  const length = h("p", { class: "quiet" }, `${duration(base.coverage.to - base.from)} shown`);
  return [h("ul", { "aria-label": "Lanes" }, labels), length];
}

function line(name: Child, value: string, isMarked = false): HTMLElement {
  return h("div", { class: isMarked ? "marked" : null }, h("span", {}, name), h("span", {}, value));
}

/** `depth` is how far down the lane the cursor is, from 0 to 1. */
function valuesOf(track: Track, bucket: number, depth: number): Child {
  switch (track.kind) {
    case "areas":
      return track.series
        .filter(({ values }) => (values[bucket] ?? 0) > 0)
        .map(({ label, values, colour }) => line([swatch(colour), label], track.format(values[bucket] ?? 0)));
    case "shades": {
      const row = Math.min(Math.floor(depth * track.rows.length), track.rows.length - 1);
      const first = row - (row % MAX_SHADE_LINES);
      return track.rows
        .slice(first, first + MAX_SHADE_LINES)
        .map(({ label, describe }, index) => line(label, describe(bucket) || "unknown", first + index === row));
    }
    case "marks":
      return line(track.describe(track.counts[bucket] ?? 0), "");
    case "remark":
      return line(track.detail, "");
  }
}

/** What lies in a bucket, in the lane that is `y` pixels from the top. */
export function readout(picture: Picture, bucket: number, y: number): Child {
  const bands = bandsOf(picture);
  const index = bands.findIndex(({ top, height }) => y <= top + height);
  const band = bands[index];
  if (!band) return null;
  const { from, bucket_ns: width } = picture.base;
  const title = `${picture.lanes[index]?.lane.title ?? ""} at ${seconds(from + bucket * width, decimalsFor(width))} s`;
  const total = band.track.kind === "areas" ? band.track.format(totals(band.track)[bucket] ?? 0) : "";
  const hasParts = band.track.kind !== "areas" || band.track.series.length > 1;
  return [
    line(title, total, true),
    hasParts && valuesOf(band.track, bucket, (y - band.top) / band.height),
    h("p", { class: "quiet" }, "Drag to zoom in"),
  ];
}
