// A leak hunt in a running process. It is a job of the service, whose id the URL holds.

import { everyItem } from "../../api/call";
import { checkJob, isUnderWay, pause, startJob } from "../../api/jobs";
import * as routes from "../../api/routes";
import type { Process } from "../../api/types";
import { go, linkTo, linkWith, param } from "../../place";
import { actionButton } from "../../ui/actions";
import { labelled, option, optionsOf } from "../../ui/controls";
import { dialogButton } from "../../ui/dialog";
import { button, fill, h } from "../../ui/dom";
import { note, problemNote } from "../../ui/notes";
import { processOptions } from "../../ui/process_select";
import { panel, switcher } from "../../ui/regions";
import { hunt, type Hunted } from "./api";

const LIVE = "live";
const POLL_MS = 1000;
/** Long enough for a hunt that cannot begin to fail while its form is still open. */
const FIRST_POLL_MS = 400;
const LAST_SYSTEM_PID = 4;
const INTERVALS = { "10s": "10 seconds", "1m": "1 minute", "5m": "5 minutes", "30m": "30 minutes" };

function isHuntable({ pid, end_ts: end }: Process): boolean {
  return end === null && pid > LAST_SYSTEM_PID;
}

export function huntButton(): HTMLElement {
  return dialogButton("Hunt a leak…", (signal) => {
    const process = h("select", { required: true });
    const interval = h("select", {}, optionsOf(INTERVALS));
    interval.value = "1m";
    const snapshots = h("input", { type: "number", min: 3, max: 64, value: 6, required: true });
    const running = panel(
      signal,
      () => everyItem(routes.processes(LIVE)),
      (processes) => {
        fill(process, option("", "Choose one"), processOptions(processes.filter(isHuntable), "pid"));
        queueMicrotask(() => process.focus());
        return labelled("Process", process);
      },
    );
    const advice =
      "etwlens records who allocates, takes snapshots, and then stops. Keep the program at its work meanwhile.";
    return {
      title: "Hunt a leak in a running process",
      verb: "Start",
      fields: [
        h("p", { class: "quiet" }, advice),
        running,
        labelled("Snapshots", snapshots),
        labelled("Time between them", interval),
      ],
      submit: async () => {
        const { id } = await startJob(hunt({ pid: process.value, interval: interval.value, count: snapshots.value }));
        await pause(FIRST_POLL_MS);
        await checkJob(id, signal);
        go(linkTo(["traces", LIVE, "heap"], { hunt: id }));
      },
    };
  });
}

async function watchHunt(signal: AbortSignal, id: string, progress: HTMLProgressElement): Promise<void> {
  let job = await checkJob(id, signal);
  while (isUnderWay(job)) {
    progress.value = job.progress;
    await pause(POLL_MS);
    job = await checkJob(id, signal);
  }
  const taken = (job.result as Hunted | undefined)?.snapshots ?? [];
  go(linkWith({ hunt: null, base: taken[0]?.id ?? null, target: taken.at(-1)?.id ?? null }), "replace");
}

/** The progress of the URL's hunt. When that ends, the URL names its snapshots. */
export function huntProgress(signal: AbortSignal): HTMLElement {
  const draw = (id: string | null, content: AbortSignal) => {
    if (id === null) return null;
    const progress = h("progress", { "aria-label": "Progress of the hunt" });
    const cancel = actionButton("Cancel", () => routes.cancelJob(id).load());
    const line = h("div", { class: "line" }, "Hunting. It goes on if you leave this page.", progress, cancel);
    const element = h("div", { class: "hunt" }, note("info", line));
    const dismiss = button("Dismiss", () => go(linkWith({ hunt: null }), "replace"));
    watchHunt(content, id, progress).catch(
      (failure: unknown) => content.aborted || fill(element, problemNote(failure, dismiss)),
    );
    return element;
  };
  return switcher(signal, () => param("hunt"), draw);
}
