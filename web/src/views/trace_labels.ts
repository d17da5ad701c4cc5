import type { Trace, TraceKind } from "../api/types";
import type { Child } from "../ui/dom";
import { dateTime, plural } from "../ui/format";
import { badge } from "../ui/notes";

const KIND_NAMES: Record<TraceKind, string> = {
  etl: "ETW log",
  heap_stream: "Heap snapshot",
  dump: "Dump",
  umdh: "UMDH",
  intel_pt: "Intel PT",
  live: "Live session",
  replay: "Replay",
  excerpt: "Kept by a rule",
  bundle: "Bundle",
};

export function kindName({ kind }: Trace): string {
  return kind === null ? "" : KIND_NAMES[kind];
}

/** Empty for a kind of file that does not say. */
export function recordedText({ kind, start }: Trace): string {
  return (kind === "etl" || kind === "live") && start !== null ? dateTime(start) : "";
}

/** Such as "12 events and 1 buffer"; empty if nothing was lost. */
export function lossText({ lost }: Pick<Trace, "lost">): string {
  const parts = [
    lost.events > 0 && plural(lost.events, "event"),
    lost.buffers > 0 && plural(lost.buffers, "buffer"),
    lost.outages > 0 && `the events of ${plural(lost.outages, "outage")}`,
  ];
  return parts.filter(Boolean).join(" and ");
}

/** What a reader must know before trusting a trace. */
export function traceBadges(trace: Trace): Child {
  return [
    trace.state === "recording" && badge("good", "Recording"),
    trace.made_up && badge("info", "Made-up data"),
    trace.state === "unreadable" && badge("error", "Unreadable"),
    lossText(trace) !== "" && badge("warning", `Lost ${lossText(trace)}`),
    trace.warnings.length > 0 && badge("warning", plural(trace.warnings.length, "warning")),
  ];
}
