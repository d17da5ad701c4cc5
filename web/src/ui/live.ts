// A trace that is recording is asked for again and again, and the views that show its present follow.

import * as routes from "../api/routes";
import type { Trace } from "../api/types";

const BEAT_MS = 2000;
const changes = new EventTarget();

/** Keeps `trace` up to date for as long as it records. */
export function watch(signal: AbortSignal, trace: Trace): void {
  const beat = async () => {
    if (signal.aborted) return;
    if (!document.hidden) {
      // The next beat tries again, and a view says what is wrong as soon as it is used.
      const latest = await routes
        .trace(trace.id)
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
