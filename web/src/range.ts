// The span of time that every view of a trace shows. The URL holds it as the API's `from` and `to`.

import * as routes from "./api/routes";
import { go, linkWith, param } from "./place";

/** A null end is the trace's own. */
export type Range = Readonly<Record<"from" | "to", string | null>>;

/** In nanoseconds since the trace's start, without `to`. */
export interface Span {
  from: number;
  to: number;
}

export const WHOLE_TRACE: Range = { from: null, to: null };

/** To be spread into a call's query. */
export function range(): Range {
  return { from: param("from"), to: param("to") };
}

export function exactly({ from, to }: Span): Range {
  return { from: `${from}ns`, to: `${to}ns` };
}

/** Only the service knows what a time of day, or a time before the end, comes to. */
export async function resolveRange(traceId: string, signal?: AbortSignal): Promise<Span> {
  return (await routes.timeline(traceId, { ...range(), buckets: 1 }).load(signal)).coverage;
}

/** In seconds, to the nanosecond. To the API a minus sign counts from the end, so what is before the start is open. */
function bound(ts: number): string | null {
  return ts > 0 ? `${(ts / 1e9).toFixed(9).replace(/\.?0+$/, "")}s` : null;
}

export function rangeOf(fromTs: number, toTs: number | null): Range {
  return { from: bound(fromTs), to: toTs === null ? null : bound(Math.max(toTs, 1)) };
}

/** Rounds outwards to what a pointer can tell apart, which keeps the URL readable. */
export function roundedRange(fromTs: number, toTs: number): Range {
  const step = 10 ** Math.max(Math.floor(Math.log10(Math.max(toTs - fromTs, 1))) - 2, 0);
  return rangeOf(Math.floor(fromTs / step) * step, Math.ceil(toTs / step) * step);
}

export function setRange(wanted: Range): void {
  go(linkWith(wanted));
}

/** Scales a span about a time within it. An end that passes the trace's is left open. */
export function zoomed({ from, to }: Span, about: number, factor: number, durationNs: number): Range {
  const end = about + (to - about) * factor;
  const wanted = roundedRange(about - (about - from) * factor, end);
  return end > durationNs ? { ...wanted, to: null } : wanted;
}

/** Whether a trace that records is shown up to its present. Giving the range an end pauses it. */
export function isFollowing(): boolean {
  return param("to") === null;
}
