// What a lane of the timeline draws, with one value for each bucket.

import { sum } from "../../lists";
import type { Series } from "../../ui/chart";

/** Stacked areas, whose peak fills the lane. */
export interface Areas {
  kind: "areas";
  series: readonly Required<Series>[];
  format: (value: number) => string;
  /** For counts, in which one burst would flatten all else. */
  isRootScale?: boolean;
}

/** A thin row for each processor, whose shade is from 0 to 1. */
export interface Shades {
  kind: "shades";
  colour: string;
  rows: readonly { label: string; shades: readonly (number | null)[]; describe: (bucket: number) => string }[];
  summary: string;
}

/** Whether something happened in each bucket. */
export interface Marks {
  kind: "marks";
  colour: string;
  counts: readonly number[];
  /** Whether a mark is a tick, and does not fill its bucket. */
  areInstants: boolean;
  describe: (count: number) => string;
  summary: string;
}

/** In place of what is still loading, or has failed. */
export interface Remark {
  kind: "remark";
  summary: string;
  detail: string;
  isThin: boolean;
}

export type Track = Areas | Shades | Marks | Remark;

const AREA_PIXELS = 40;
const MARK_PIXELS = 22;
const SHADE_ROW_PIXELS = 9;
const MAX_SHADE_PIXELS = 128;

export function heightOf(track: Track): number {
  if (track.kind === "marks" || (track.kind === "remark" && track.isThin)) return MARK_PIXELS;
  if (track.kind !== "shades") return AREA_PIXELS;
  return Math.max(AREA_PIXELS, Math.min(track.rows.length * SHADE_ROW_PIXELS + 6, MAX_SHADE_PIXELS));
}

export function totals({ series }: Areas): number[] {
  return (series[0]?.values ?? []).map((_, bucket) => sum(series.map(({ values }) => values[bucket])));
}
