import type { OpenTrace } from "../api/types";
import { follow, go, linkWith, param } from "../place";
import { isFollowing, range, rangeOf, resolveRange, setRange, type Span, WHOLE_TRACE, zoomed } from "../range";
import { actionButton } from "../ui/actions";
import { labelled, textInput } from "../ui/controls";
import { button, fill, h } from "../ui/dom";
import { NANOS_PER_SECOND } from "../ui/format";
import { onTraceChange } from "../ui/live";

const ZOOM_OUT_FACTOR = 3;
const PAUSE_STEP_NS = 10e6; // so that the ends fit their fields

// The page shows times in seconds, so that is what a bare number means.
function withTimeUnit(value: string): string {
  return /^-?\d+(\.\d+)?$/.test(value) ? `${value}s` : value;
}

function timeInput(signal: AbortSignal, label: string, name: string, hint: string): HTMLElement {
  const set = (value: string) => go(linkWith({ [name]: withTimeUnit(value) }));
  const input = textInput(signal, "text", hint, { get: () => param(name) ?? "", set });
  input.title = "Seconds (1.5), a span (1900ms), a span before the end (-2m) or an RFC 3339 time";
  return labelled(label, input);
}

/** Pausing pins both ends of the range. Following again keeps its length. */
function togglePause({ from, to }: Span): void {
  if (isFollowing()) setRange(rangeOf(from - (from % PAUSE_STEP_NS), to - (to % PAUSE_STEP_NS)));
  else setRange({ from: range().from && `-${Math.max(Math.round((to - from) / NANOS_PER_SECOND), 1)}s`, to: null });
}

/** The controls of the range, which every view shares. */
export function rangeBar(signal: AbortSignal, trace: OpenTrace): HTMLElement {
  // By the time of the answer, the URL may be another trace's.
  const withSpan = (change: (span: Span) => void) => async () => {
    const span = await resolveRange(trace.id);
    if (!signal.aborted) change(span);
  };
  const zoomOut = (span: Span) => setRange(zoomed(span, (span.from + span.to) / 2, ZOOM_OUT_FACTOR, trace.last_ts));
  const widen = [actionButton("Zoom out", withSpan(zoomOut)), button("All", () => setRange(WHOLE_TRACE))];
  const pause = actionButton("Pause", withSpan(togglePause), "pause");
  const update = () => {
    for (const control of widen) control.classList.toggle("idle", (range().from ?? range().to) === null);
    pause.hidden = trace.state !== "recording";
    pause.classList.toggle("primary", !isFollowing());
    fill(pause, isFollowing() ? "Pause" : "Follow");
  };
  follow(signal, update);
  onTraceChange(signal, update);
  const inputs = [timeInput(signal, "From", "from", "start"), timeInput(signal, "To", "to", "end")];
  return h("div", { class: "tools range", role: "group", "aria-label": "Time range" }, inputs, widen, pause);
}
