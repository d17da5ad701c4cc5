import type { Trace } from "../api/types";
import { linkTo, type Params } from "../place";

export type Section = "overview" | "events" | "ipt" | "heap";

const FIRST_SECTION_OF_KIND = new Map<string | null, Section>([
  ["intel_pt", "ipt"],
  ["heap_stream", "heap"],
  ["umdh", "heap"],
]);

export function firstSection(trace: Trace): Section {
  return FIRST_SECTION_OF_KIND.get(trace.kind) ?? "overview";
}

export function traceLink(trace: Trace, section = firstSection(trace), params: Params = {}): string {
  return linkTo(["traces", trace.id, section], params);
}
