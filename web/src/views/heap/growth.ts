// The differential flame graph of a series of snapshots.

import type { Query } from "../../api/call";
import { exportButtons } from "../../ui/actions";
import { pager } from "../../ui/blocks";
import { Choice } from "../../ui/choices";
import { curlButton } from "../../ui/curl";
import { type Child, h } from "../../ui/dom";
import { changePaint, flameGraph } from "../../ui/flame";
import type { FlameNode } from "../../ui/flame_layout";
import { bytes, count, signed, words } from "../../ui/format";
import { placeholder } from "../../ui/notes";
import { panel, switcher } from "../../ui/regions";
import { type HeapGroup, type Leaks, leaks, leakTree } from "./api";

const MAX_NODES = 5000;
const WIDTH = new Choice("width", "Width", { change: "Change", size: "In use at the end" });
const LEGEND = [
  ["series-3", "Leaks"],
  ["series-1", "Grew"],
  ["series-0", "Shrank"],
] as const;

function paint({ verdict, bytes_delta: change, base_bytes: base, target_bytes: target }: HeapGroup) {
  if (verdict === "leaking" || verdict === "growing_buffer") return { colour: "series-3", strength: 1 };
  const usual = changePaint(change, Math.max(base, target));
  return change > 0 ? { ...usual, colour: "series-1" } : usual;
}

/** By change, a frame is as wide as the changes below it without their signs, or growth and shrinkage would cancel. */
function flameNodes({ items, bytes_delta: change }: Leaks<HeapGroup>): FlameNode[] {
  const amountOf = (group: HeapGroup) => (WIDTH.value === "change" ? group.bytes_delta : group.target_bytes);
  const root = { parent: null, name: "all", weight: 0, ...changePaint(0, 0), detail: signed(change, bytes) };
  const nodes: FlameNode[] = [root];
  const own = [0];
  const callers = [0];
  for (const group of items) {
    const parent = callers[group.depth] ?? 0;
    callers[group.depth + 1] = nodes.length;
    if (parent > 0) own[parent] = (own[parent] ?? 0) - amountOf(group);
    own.push(amountOf(group));
    const sizes = `from ${bytes(group.base_bytes)} to ${bytes(group.target_bytes)}`;
    const detail = `${signed(group.bytes_delta, bytes)}, ${sizes} · ${words(group.verdict ?? "suppressed")}`;
    nodes.push({ parent, name: group.name, weight: 0, ...paint(group), detail });
  }
  for (const [index, node] of [...nodes.entries()].reverse()) {
    node.weight += Math.abs(own[index] ?? 0);
    const caller = nodes[node.parent ?? -1];
    if (caller) caller.weight += node.weight;
  }
  return nodes;
}

function drawGraph(tree: Leaks<HeapGroup>, signal: AbortSignal): Child {
  const draw = (_width: string, content: AbortSignal) => {
    const nodes = flameNodes(tree);
    if (nodes[0]?.weight === 0)
      return placeholder("Nothing changed", "Each stack holds as much at the end as at first.");
    return flameGraph(content, { label: "Heap growth", nodes, legend: LEGEND });
  };
  return [
    switcher(signal, () => WIDTH.value, draw),
    tree.next !== null && h("p", { class: "remark" }, `Only the ${count(MAX_NODES)} gravest frames are drawn.`),
  ];
}

export function growthGraph(signal: AbortSignal, query: () => Query): Child {
  const call = () => leakTree({ ...query(), limit: MAX_NODES });
  const exports = exportButtons(() => leaks(query()), ["folded", "pprof"]);
  return [panel(signal, call, drawGraph), pager(WIDTH.segments(signal), curlButton(call), exports)];
}
