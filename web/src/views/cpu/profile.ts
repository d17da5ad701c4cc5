// What the flame graph and the rankings share: how stacks are weighed, and what they are compared with.

import type { Query } from "../../api/call";
import type { Trace } from "../../api/types";
import { param, type Params } from "../../place";
import { range } from "../../range";
import { toolbar } from "../../ui/blocks";
import { Choice } from "../../ui/choices";
import { bindParam, labelled, option, select } from "../../ui/controls";
import { type Child, h } from "../../ui/dom";
import { count, decimal, duration, plural } from "../../ui/format";
import { placeholder } from "../../ui/notes";
import { panel, switcher } from "../../ui/regions";
import { sectionLink } from "../../ui/sections";
import { viewLink } from "../links";
import { counters, FILTER_PARAMS, type Profile } from "./api";

const TIMER = 0;
const MODULES_NAMED = 3;

const MEASURE = new Choice("measure", "Weigh by", {
  samples: "Samples",
  wait: "Time waiting",
  ready: "Time ready to run",
  wake: "Waits ended by the stack",
  system_calls: "System calls",
});
const BASELINE = new Choice("baseline", "Compare with", {
  none: "Nothing",
  before: "All before the range",
  after: "All after the range",
});

export const SHARED_PARAMS = [...FILTER_PARAMS, "measure", "counter", "baseline"];

export function cpuLink(section: string, params: Params): string {
  return sectionLink(section, SHARED_PARAMS, params);
}

export function isSampled(): boolean {
  return MEASURE.value === "samples";
}

export function measureQuery(): Query {
  return { measure: param("measure"), counter: isSampled() ? param("counter") : null };
}

export function profileQuery(): Query {
  const { from, to } = range();
  return {
    ...measureQuery(),
    baseline_to: BASELINE.value === "before" ? from : null,
    baseline_from: BASELINE.value === "after" ? to : null,
  };
}

function counterSelect(signal: AbortSignal, trace: Trace): HTMLElement {
  return panel(
    signal,
    () => counters(trace.id),
    ({ items }, content) => {
      const others = items.filter(({ source }) => source !== TIMER).map(({ name }) => option(name, name));
      const control = select(content, [option("", "Timer"), others], bindParam("counter"));
      return others.length > 0 && labelled("Counter", control, "inline");
    },
  );
}

export function profileTools(signal: AbortSignal, trace: Trace, ...own: Child[]): HTMLElement {
  const counter = switcher(signal, isSampled, (hasCounters, content) => hasCounters && counterSelect(content, trace));
  const lacksRange = () => {
    const query = profileQuery();
    return BASELINE.value !== "none" && query.baseline_to === null && query.baseline_from === null;
  };
  const hint = switcher(
    signal,
    lacksRange,
    (isLacking) => isLacking && h("strong", {}, "Drag across the timeline first."),
  );
  return toolbar(own, MEASURE.select(signal), counter, BASELINE.select(signal, { sort: null }), hint);
}

/** Timer samples become the processor time that they stand for. */
export function weightFormat({ unit, interval_ns: interval }: Profile): (weight: number) => string {
  if (unit === "ns") return duration;
  return unit === "samples" && interval !== null && param("counter") === null
    ? (samples) => duration(samples * interval)
    : decimal;
}

export function noStacks(): HTMLElement {
  return placeholder("No stacks here", "Widen the range, choose another process, or weigh by something else.");
}

/** What the profile rests on, and what it lacks. */
export function profileRemark(trace: Trace, profile: Profile, more: Child = null): Child {
  const { unit, total, without_stack: stackless, unnamed_modules: unnamed } = profile;
  const names = unnamed.slice(0, MODULES_NAMED).map(({ module }) => module);
  const others = unnamed.length > names.length ? ` and ${count(unnamed.length - names.length)} more` : "";
  return h(
    "p",
    { class: "remark" },
    unit === "ns" ? duration(total) : plural(total, unit === "samples" ? "sample" : "call"),
    stackless > 0 && ` · ${count(stackless)} without a stack`,
    more,
    unnamed.length > 0 && [
      " · ",
      h("a", { href: viewLink(trace, "symbols") }, `No symbols for ${names.join(", ")}${others}`),
    ],
  );
}
