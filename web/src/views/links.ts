import type { Trace } from "../api/types";
import { linkTo, type Params } from "../place";
import { range } from "../range";

const RECENT_MINUTES = 5;
const RECENT_NS = RECENT_MINUTES * 60e9;

const FIRST_VIEW_OF_KIND = new Map<Trace["kind"], string>([
  ["intel_pt", "ipt"],
  ["heap_stream", "heap"],
  ["umdh", "heap"],
]);

export function firstView(trace: Trace): string {
  return FIRST_VIEW_OF_KIND.get(trace.kind) ?? "overview";
}

/** A recording may hold days, and it is the last minutes that people come for. */
function firstRange(trace: Trace): Params {
  return trace.state === "recording" && trace.last_ts > RECENT_NS ? { from: `-${RECENT_MINUTES}m` } : {};
}

export function traceLink(trace: Trace, view = firstView(trace), params = firstRange(trace)): string {
  return linkTo(["traces", trace.id, view], params);
}

/** To another view of the open trace, over the same range. */
export function viewLink(trace: Trace, view: string, params: Params = {}): string {
  return traceLink(trace, view, { ...range(), ...params });
}
