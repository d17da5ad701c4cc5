import type { Trace } from "../../api/types";
import { param } from "../../place";
import { exportButtons } from "../../ui/actions";
import { pager } from "../../ui/blocks";
import { Choice, filterChips } from "../../ui/choices";
import { curlButton } from "../../ui/curl";
import { type Child, h } from "../../ui/dom";
import { changePaint, flameGraph } from "../../ui/flame";
import type { FlameNode } from "../../ui/flame_layout";
import { percent, signed } from "../../ui/format";
import { hash } from "../../ui/hash";
import { seriesColour } from "../../ui/plot";
import { analysis } from "../../ui/regions";
import { cpuCall, type Profile, type TreeNode } from "./api";
import { cpuLink, measureQuery, noStacks, profileQuery, profileRemark, profileTools, weightFormat } from "./profile";

/** All the colours of a series but grey, which is for what is not code. */
const MODULE_COLOURS = 7;
const FRAMES = new Choice("group", "Frames", { function: "Functions", module: "Modules", line: "Lines" });
const CHANGE_LEGEND = [
  ["series-3", "More than in the baseline"],
  ["series-0", "Less"],
] as const;

function paint({ module, total, total_change: change }: TreeNode) {
  if (change !== undefined) return changePaint(change, Math.max(total, 1));
  if (module === undefined) return { colour: "series-7", strength: 0.6 };
  return { colour: seriesColour(hash(module) % MODULE_COLOURS), strength: 0.85 };
}

function functionLinks(name: string): Child {
  return [
    h("a", { href: cpuLink("functions", { function: name }) }, "Hot instructions"),
    h("a", { href: cpuLink("flame", { function: name, direction: "callers" }) }, "Callers"),
    h("a", { href: cpuLink("flame", { function: name }) }, "Callees"),
  ];
}

function flameNode(profile: Profile, node: TreeNode): FlameNode {
  const format = weightFormat(profile);
  const { name, parent, total, self, total_change: change } = node;
  const own = self === 0 ? "" : ` · ${format(self)} in itself`;
  const growth = change === undefined ? "" : ` · ${signed(change, format)} against the baseline`;
  return {
    name,
    parent,
    weight: total,
    ...paint(node),
    detail: `${format(total)}, ${percent((100 * total) / profile.total)}${own}${growth}`,
    links: node.kind === "function" ? () => functionLinks(name) : undefined,
  };
}

export function cpuFlame(signal: AbortSignal, trace: Trace): Child {
  const focus = () => param("function") && { function: param("function"), direction: param("direction") };
  const call = () => cpuCall(trace.id, "tree", { ...profileQuery(), ...(focus() || { group: FRAMES.value }) });
  const exports = exportButtons(() => cpuCall(trace.id, "export", measureQuery()), ["folded", "pprof"]);
  const graph = analysis(signal, call, (tree, content) => {
    if (tree.total === 0) return noStacks();
    const nodes = tree.nodes.map((node) => flameNode(tree, node));
    return [
      flameGraph(content, { label: "Flame graph", nodes, legend: tree.baseline ? CHANGE_LEGEND : undefined }),
      pager(
        profileRemark(trace, tree, tree.truncated && " · the lightest frames are left out"),
        curlButton(call),
        exports,
      ),
    ];
  });
  const chips = filterChips(signal, {
    function: () => (param("direction") === "callers" ? "Callers of" : "Callees of"),
  });
  return [profileTools(signal, trace, FRAMES.select(signal, { function: null }), chips), graph];
}
