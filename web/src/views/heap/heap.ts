import { everyItem } from "../../api/call";
import * as routes from "../../api/routes";
import type { OpenTrace, Trace } from "../../api/types";
import { go, linkWith, param, type Params } from "../../place";
import { figures, mainPane, paneWithTools } from "../../ui/blocks";
import { bindParam, labelled, option, select, textInput } from "../../ui/controls";
import { button, type Child, h } from "../../ui/dom";
import { bytes, count, duration, plural, processName, seconds, signed } from "../../ui/format";
import { note, placeholder, warnings } from "../../ui/notes";
import { panel, switcher } from "../../ui/regions";
import { type Section, sections } from "../../ui/sections";
import type { View } from "../view";
import { type HeapStack, type Leaks, leaks, type Snapshot } from "./api";
import { growthGraph } from "./growth";
import { huntButton, huntProgress } from "./hunt";
import {
  byProcess,
  candidates,
  chosenProcess,
  chosenSpan,
  evenlyPicked,
  judged,
  leaksQuery,
  NEW_SERIES,
  processKey,
} from "./series";
import { snapshotChart, snapshotTable } from "./snapshots";
import { verdictList } from "./verdicts";

const SHARED_PARAMS = ["with", "process_id", "base", "target", "incomplete", "suppress", "hunt"];

/** A raw snapshot imports as a trace of its own, so a comparison often needs two traces. */
function otherTraceSelect(signal: AbortSignal, trace: Trace): HTMLElement {
  const draw = (traces: Trace[], content: AbortSignal) => {
    const others = traces.filter(({ id, kind }) => id !== trace.id && kind !== "dump");
    const options = [option("", "No other trace"), others.map(({ id, name }) => option(id, name))];
    return others.length > 0 && labelled("Compare with", select(content, options, bindParam("with", NEW_SERIES)));
  };
  return panel(signal, () => everyItem(routes.traces()), draw);
}

function processChoice(signal: AbortSignal, groups: readonly Snapshot[][]): Child {
  const options = groups.map(([first]) => first && option(processKey(first), processName(first)));
  const get = () => chosenProcess(groups)?.map(processKey)[0] ?? "";
  return (
    groups.length > 1 && labelled("Process", select(signal, options, { ...bindParam("process_id", NEW_SERIES), get }))
  );
}

function endSelect(signal: AbortSignal, series: readonly Snapshot[], role: "base" | "target"): HTMLElement {
  const get = () => chosenSpan(series).at(role === "base" ? 0 : -1)?.id ?? "";
  // Thousands of options are slow to draw and no use to pick from. A narrower range offers the others.
  const offered = new Set([get(), ...evenlyPicked(series).map(({ id }) => id)]);
  const options = series.flatMap(({ id, ts }, index) =>
    offered.has(id) ? [option(id, `#${index + 1} at ${seconds(ts, 1)} s`)] : [],
  );
  const control = select(signal, options, { ...bindParam(role, { row: null }), get });
  return labelled(role === "base" ? "First snapshot" : "Last snapshot", control);
}

function totals(reply: Leaks<HeapStack>): Child {
  const { leaked_bytes: lost, committed_bytes_delta: committed, duration_ns: span, snapshots } = reply;
  const leaked = lost === 0 ? "None found" : h("span", { class: "grave" }, bytes(lost));
  return figures([
    ["Leaked", snapshots.length > 2 ? leaked : "Needs 3 snapshots"],
    ["Judged", plural(snapshots.length, "snapshot") + (span === null ? "" : ` over ${duration(span)}`)],
    ["Change in use", `${signed(reply.bytes_delta, bytes)}, ${signed(reply.blocks_delta, count)} blocks`],
    ["Change committed", committed === null ? null : signed(committed, bytes)],
  ]);
}

function incompleteNote(signal: AbortSignal, series: readonly Snapshot[]): Child {
  const leftOut = () =>
    param("incomplete") === null ? chosenSpan(series).filter(({ complete }) => !complete).length : 0;
  return switcher(signal, leftOut, (number) => {
    const text = `${plural(number, "incomplete snapshot")} left out: blocks that are missing would look new, or freed.`;
    const include = button("Use what can be read", () => go(linkWith({ incomplete: "true" })));
    return number > 0 && note("warning", h("div", { class: "line" }, text, include));
  });
}

function drawSeries(signal: AbortSignal, trace: OpenTrace, series: readonly Snapshot[], tools: Child): Child {
  const query = () => leaksQuery(series);
  const ifJudged = (content: AbortSignal, draw: (signal: AbortSignal) => Child, otherwise: Child) =>
    switcher(
      content,
      () => judged(series).length > 1,
      (canJudge, inner) => (canJudge ? draw(inner) : otherwise),
    );
  const advice = "Widen the range, choose other snapshots, or import another and choose it under Compare with.";
  const analysis = (draw: typeof verdictList) => (content: AbortSignal) =>
    ifJudged(content, (inner) => draw(inner, query), placeholder("A comparison needs two snapshots", advice));
  const items: Section[] = [
    { name: "verdicts", title: "Verdicts", draw: analysis(verdictList) },
    { name: "flame", title: "Flame graph", draw: analysis(growthGraph) },
    { name: "snapshots", title: "Snapshots", draw: (content) => snapshotTable(content, trace, series) },
  ];
  const summary = (content: AbortSignal) =>
    panel(
      content,
      () => leaks({ ...query(), limit: 1 }),
      (reply, inner) => [snapshotChart(inner, series, reply), totals(reply), warnings(reply.warnings)],
    );
  const overview = h("div", { class: "heap-summary" }, ifJudged(signal, summary, null));
  const suppress = textInput(signal, "text", "cache.dll, app!load_*", bindParam("suppress", { row: null }));
  const choices = [
    endSelect(signal, series, "base"),
    endSelect(signal, series, "target"),
    labelled("Suppress", suppress),
  ];
  const owner = series.map(processName).at(-1) ?? "";
  return [
    paneWithTools(owner === "" ? "Heap" : `Heap of ${owner}`, tools, overview, incompleteNote(signal, series)),
    mainPane(
      "Stacks",
      sections(signal, { label: "Views of the heap", trace, items, shared: SHARED_PARAMS, tools: choices }),
    ),
  ];
}

function drawHeap(signal: AbortSignal, trace: OpenTrace): Child {
  const draw = ([own, others]: [Snapshot[], Snapshot[]], content: AbortSignal) => {
    const groups = byProcess(own);
    return switcher(
      content,
      () => chosenProcess(groups),
      (series, inner) => {
        if (series) {
          const tools = [processChoice(inner, groups), otherTraceSelect(inner, trace), huntButton()];
          return drawSeries(inner, trace, [...(byProcess(others)[0] ?? []), ...series], tools);
        }
        const advice = "Widen the range, hunt in a running process, or record some with `wpr -singlesnapshot heap`.";
        return paneWithTools("Heap", huntButton(), placeholder("There are no heap snapshots here", advice));
      },
    );
  };
  // The end of a hunt brings new snapshots.
  const list = switcher(
    signal,
    () => param("hunt"),
    (_hunt, content) => panel(content, () => candidates(trace), draw),
  );
  return [huntProgress(signal), list];
}

function paramsFor(_route: string, { snapshots }: Params): Params {
  const ids = typeof snapshots === "string" ? snapshots.split(",") : [];
  return { snapshots: null, base: ids[0] ?? null, target: ids.at(-1) ?? null };
}

export const HEAP_VIEW: View = { name: "heap", title: "Heap", routes: ["heap"], lanes: [], paramsFor, draw: drawHeap };
