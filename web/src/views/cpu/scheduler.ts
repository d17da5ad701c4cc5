// What context switches and system calls tell.

import type { Trace } from "../../api/types";
import { largest } from "../../lists";
import { toolbar } from "../../ui/blocks";
import { Choice } from "../../ui/choices";
import { amount, processColumn, text } from "../../ui/columns";
import { liveLink } from "../../ui/controls";
import type { Child } from "../../ui/dom";
import { count, duration, percent, plural } from "../../ui/format";
import { listing } from "../../ui/listing";
import { note } from "../../ui/notes";
import { cpuCall, type RunTime, type Scheduled, type SystemCalls, type Waits, type Wakes } from "./api";
import { cpuLink } from "./profile";

const EMPTY = ["Nothing here", "Widen the range, or choose another process."] as const;
const TIME_GROUP = new Choice("group", "By", { process: "Process", thread: "Thread", cpu: "Processor" });
const WAIT_GROUP = new Choice("group", "By", { reason: "Reason", process: "Process", thread: "Thread" });
const WAKE_GROUP = new Choice("group", "By", { thread: "Thread", process: "Process" });

function gapNote({ switch_gaps: gaps }: Scheduled): Child {
  return (
    gaps > 0 && note("warning", `Switches are missing in ${plural(gaps, "place")}, so some waits may be too long.`)
  );
}

function stacksLink(signal: AbortSignal, measure: string, title: string): HTMLElement {
  return liveLink(signal, title, () => cpuLink("flame", { measure }));
}

export function runTimes(signal: AbortSignal, trace: Trace): Child {
  const list = listing<RunTime, Scheduled>(signal, {
    label: "Processor time",
    call: () => cpuCall(trace.id, "time", { group: TIME_GROUP.value }),
    columns: ({ items }) => [
      text(TIME_GROUP.title, (row) => row.name),
      amount({
        title: "Running",
        value: (row) => row.cpu_ns,
        format: duration,
        whole: largest(items, (row) => row.cpu_ns),
      }),
      amount({ title: "Share", value: (row) => row.percent, format: percent }),
      amount({ title: "Runs", value: (row) => row.runs, format: count }),
      amount({ title: "Longest run", value: (row) => row.max_run_ns, format: duration }),
    ],
    above: gapNote,
    empty: EMPTY,
  });
  return [toolbar(TIME_GROUP.segments(signal)), list];
}

export function waitTimes(signal: AbortSignal, trace: Trace): Child {
  const list = listing<Waits, Scheduled & Pick<Waits, "waits" | "ready">>(signal, {
    label: "Waits",
    call: () => cpuCall(trace.id, "waits", { group: WAIT_GROUP.value }),
    columns: ({ waits, ready }) => [
      text(WAIT_GROUP.title, (row) => row.name),
      amount({
        title: "Waiting",
        value: (row) => row.waits.total_ns,
        format: duration,
        sort: "wait",
        whole: waits.total_ns,
      }),
      amount({ title: "Waits", value: (row) => row.waits.count, format: count }),
      amount({ title: "Longest wait", value: (row) => row.waits.max_ns, format: duration, sort: "max_wait" }),
      amount({
        title: "Ready",
        value: (row) => row.ready.total_ns,
        format: duration,
        sort: "ready",
        whole: ready.total_ns,
      }),
      amount({ title: "Longest ready", value: (row) => row.ready.max_ns, format: duration, sort: "max_ready" }),
      amount({ title: "Preempted", value: (row) => row.preemptions, format: count }),
    ],
    sorts: ["wait", "max_wait", "ready", "max_ready"],
    usualSort: "wait",
    above: gapNote,
    empty: EMPTY,
  });
  return [toolbar(WAIT_GROUP.segments(signal), stacksLink(signal, "wait", "Where they wait")), list];
}

export function wakes(signal: AbortSignal, trace: Trace): Child {
  const list = listing<Wakes, Scheduled>(signal, {
    label: "Wakes",
    call: () => cpuCall(trace.id, "wakes", { group: WAKE_GROUP.value }),
    columns: ({ items }) => [
      text("Waker", ({ waker }) => waker?.name ?? "A DPC"),
      text("Woken", ({ woken }) => woken.name),
      amount({ title: "Wakes", value: (row) => row.count, format: count, whole: largest(items, (row) => row.count) }),
      amount({ title: "Had waited", value: (row) => row.waits.total_ns, format: duration }),
      amount({ title: "Then ready", value: (row) => row.ready.total_ns, format: duration }),
      amount({ title: "Longest ready", value: (row) => row.ready.max_ns, format: duration }),
    ],
    above: gapNote,
    empty: EMPTY,
  });
  return [toolbar(WAKE_GROUP.segments(signal), stacksLink(signal, "wake", "The wakers' stacks")), list];
}

export function systemCalls(signal: AbortSignal, trace: Trace): Child {
  const list = listing<SystemCalls, Scheduled & { calls: number }>(signal, {
    label: "System calls",
    call: () => cpuCall(trace.id, "system-calls", { group: "routine,status,process" }),
    columns: ({ calls }) => [
      text("Routine", ({ routine }) => routine.symbol ?? routine.address, { kind: "code" }),
      text("Status", (row) => row.status_name ?? row.status, { kind: "code" }),
      processColumn("15em"),
      amount({ title: "Calls", value: (row) => row.calls, format: count, sort: "calls", whole: calls }),
      amount({ title: "Failures", value: (row) => row.failures, format: count, sort: "failures", isGrave: true }),
      amount({ title: "Time", value: (row) => row.returned.total_ns, format: duration, sort: "time" }),
      amount({ title: "Longest", value: (row) => row.returned.max_ns, format: duration }),
    ],
    sorts: ["calls", "failures", "time"],
    usualSort: "calls",
    empty: EMPTY,
  });
  return [toolbar(stacksLink(signal, "system_calls", "The callers' stacks")), list];
}
