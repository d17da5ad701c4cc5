// A trace that is recording is asked for again and again, and the views that show its present follow.

import { openTrace } from "../api/open_trace";
import type { OpenTrace } from "../api/types";

const BEAT_MS = 2000;
const changes = new EventTarget();

/** Keeps `trace` up to date for as long as it records. */
export function watch(signal: AbortSignal, trace: OpenTrace): void {
  const beat = async () => {
    if (signal.aborted) return;
    if (!document.hidden) {
      // The next beat tries again, and a view says what is wrong as soon as it is used.
      const latest = await openTrace(trace.id)
        .load(signal)
        .catch(() => null);
      Object.assign(trace, latest);
      if (latest) changes.dispatchEvent(new Event("change"));
    }
    watch(signal, trace);
  };
  if (trace.state === "recording") setTimeout(() => void beat(), BEAT_MS);
}

export function onTraceChange(signal: AbortSignal, listener: () => void): void {
  changes.addEventListener("change", listener, { signal });
}

/** Whether redrawing would take something from under the reader's pointer, keyboard or eye. */
export function isInUse(element: HTMLElement): boolean {
  return element.matches(":hover, :focus-within") || [...element.children].some((child) => child.scrollTop > 0);
}
