import { everyItem } from "../../api/call";
import * as routes from "../../api/routes";
import type { Snapshot, Trace } from "../../api/types";
import { go, linkWith, param } from "../../place";
import { pane } from "../../ui/blocks";
import { labelled, option, select } from "../../ui/controls";
import { type Child, h } from "../../ui/dom";
import { placeholder } from "../../ui/notes";
import { panel } from "../../ui/regions";
import { diffPane } from "./diff";
import { NEW_DIFF, snapshotTable } from "./snapshots";

/** A raw snapshot imports as a trace of its own, so a diff often needs two traces. */
function otherTraceSelect(signal: AbortSignal, trace: Trace): HTMLElement {
  const binding = {
    get: () => param("with") ?? "",
    set: (id: string) => go(linkWith({ with: id, base: null, target: null, ...NEW_DIFF })),
  };
  return panel(
    signal,
    () => everyItem(routes.traces()),
    (traces, content) => {
      const others = traces.filter(({ id }) => id !== trace.id).map(({ id, name }) => option(id, name));
      const options = [option("", "No other trace"), others];
      return others.length > 0 && labelled("Compare with", select(content, options, binding), "inline");
    },
  );
}

export function heapView(signal: AbortSignal, trace: Trace): Child {
  const source = () => {
    const traces = [param("with"), trace.id].filter((id) => id !== null);
    return everyItem(...[...new Set(traces)].map(routes.snapshots));
  };
  const draw = (snapshots: Snapshot[], content: AbortSignal) => {
    if (snapshots.length === 0) {
      const advice = "WPR records them: see `wpr -snapshotconfig heap` and `wpr -singlesnapshot heap`.";
      return pane("Snapshots", placeholder("This trace has no heap snapshots", advice));
    }
    const heading = h("header", {}, h("h2", {}, "Snapshots"), otherTraceSelect(content, trace));
    return [
      pane("Snapshots", heading, snapshotTable(content, trace, snapshots)),
      snapshots.length === 1
        ? pane("Diff", placeholder("A diff needs two snapshots", "Import another, and choose it under Compare with."))
        : diffPane(content, snapshots),
    ];
  };
  return panel(signal, source, draw);
}
