// A trace that is recording is asked for again and again, and the views that show its present follow.

import { openTrace } from "../api/open_trace";
import type { OpenTrace } from "../api/types";

const BEAT_MS = 2000;
const REST_FACTOR = 4;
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
  const scrollers = element.querySelectorAll(".scroll");
  return element.matches(":hover, :has(:focus-visible)") || [...scrollers].some((scroller) => scroller.scrollTop > 0);
}

/** Skips calls while `work` runs and for a while after, so that a slow answer does not busy the recording machine. */
export function paced(work: () => Promise<unknown>): () => void {
  let notBefore = 0;
  return () => {
    const start = performance.now();
    if (start < notBefore) return;
    notBefore = Infinity;
    void work().finally(() => (notBefore = performance.now() + REST_FACTOR * (performance.now() - start)));
  };
}

/** Calls `listener` every few seconds while the page is in sight. */
export function onBeat(signal: AbortSignal, listener: () => void): void {
  const timer = setInterval(() => document.hidden || listener(), BEAT_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
}
