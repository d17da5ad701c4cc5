import * as routes from "../../api/routes";
import type { DiffRow, Frame, HeapDiff, Snapshot } from "../../api/types";
import { go, linkWith, param } from "../../place";
import { facts, figures, frameName, pane, stack } from "../../ui/blocks";
import { button, type Child, h } from "../../ui/dom";
import { bytes, count, plural, signed } from "../../ui/format";
import { placeholder, warnings } from "../../ui/notes";
import { paged } from "../../ui/paging";
import { switcher } from "../../ui/regions";
import { table, type TableSpec, withBar } from "../../ui/table";
import { chosenPair } from "./snapshots";

const PAGE_SIZE = 100;

// Nearly every stack begins in these, so they do not tell one from another.
const ALLOCATOR_MODULE = /^(ntdll|kernel32|kernelbase|ucrtbased?|msvcr\w+|vcruntime\w+)(\.dll)?$/i;

const STACKLESS = {
  no_stack: { name: "(no stack)", reason: "These blocks were allocated before stacks were being recorded." },
  unknown_stack: { name: "(unknown stack)", reason: "The snapshot does not list the stack of these blocks." },
};

const selectedIndex = () => Number(param("row") ?? 0);

function headline({ frames }: DiffRow): Frame | undefined {
  return frames.find(({ module }) => !ALLOCATOR_MODULE.test(module ?? "")) ?? frames[0];
}

function origin(row: DiffRow): Child {
  if (row.kind !== "stack") return STACKLESS[row.kind].name;
  const first = headline(row);
  const callers = first ? row.frames.slice(row.frames.indexOf(first) + 1) : [];
  const trail = callers.map((frame) => ` ← ${frameName(frame)}`).join("");
  return [first && frameName(first), h("span", { class: "quiet" }, trail)];
}

function diffTable(rows: readonly DiffRow[]): TableSpec<DiffRow> {
  const most = Math.max(...rows.map((row) => Math.abs(row.bytes_delta)));
  const change = ({ bytes_delta: delta }: DiffRow) =>
    withBar(signed(delta, bytes), Math.abs(delta) / most, delta > 0 ? "growth" : "shrinkage");
  return {
    label: "Changed stacks",
    columns: [
      { title: "Change", width: "10em", kind: "number", cell: change },
      { title: "Blocks", width: "6.5em", kind: "number", cell: (row) => signed(row.blocks_delta, count) },
      { title: "In target", width: "7em", kind: "number", cell: (row) => bytes(row.target_bytes) },
      { title: "Allocated by", kind: "code", cell: origin },
    ],
    selection: {
      isSelected: (_, index) => index === selectedIndex(),
      select: (_, index) => go(linkWith({ row: index }), "replace"),
    },
  };
}

function rowDetail(row: DiffRow): HTMLElement {
  const usage = (size: number, blocks: number) => `${plural(size, "byte")} in ${plural(blocks, "block")}`;
  return h(
    "section",
    { class: "scroll details aside", "aria-label": "Selected stack", tabindex: 0 },
    h("h3", {}, "Memory"),
    facts([
      ["Change", signed(row.bytes_delta, (size) => plural(size, "byte"))],
      ["Base", usage(row.base_bytes, row.base_blocks)],
      ["Target", usage(row.target_bytes, row.target_blocks)],
    ]),
    h("h3", {}, "Stack"),
    row.kind === "stack" ? stack(row.frames, headline(row)) : h("p", {}, STACKLESS[row.kind].reason),
  );
}

function drawDiff(diff: HeapDiff, signal: AbortSignal): Child {
  const totals = figures([
    ["Change in use", signed(diff.bytes_delta, bytes)],
    ["Change in blocks", signed(diff.blocks_delta, count)],
    ["Stacks that changed", count(diff.changed_stacks)],
  ]);
  const selectedRow = () => diff.items[selectedIndex()];
  const detail = switcher(signal, selectedRow, (row) => row && rowDetail(row));
  return [
    totals,
    warnings(diff.warnings),
    diff.items.length === 0
      ? placeholder("Nothing changed", "Each stack holds as much in the target as in the base.")
      : h("div", { class: "split joined" }, table(signal, diffTable(diff.items), diff.items), detail),
  ];
}

export function diffPane(signal: AbortSignal, snapshots: readonly Snapshot[]): HTMLElement {
  const pair = () => chosenPair(snapshots);
  const isWhole = () => Object.values(pair()).every((id) => snapshots.find((each) => each.id === id)?.complete ?? true);
  const call = () => routes.heapDiff({ ...pair(), allow_incomplete: param("incomplete"), limit: PAGE_SIZE });
  const refusal = () => {
    const notice = placeholder("A chosen snapshot is incomplete", "Blocks that it lacks would look new, or freed.");
    notice.append(button("Compare what can be read", () => go(linkWith({ incomplete: "true" }))));
    return notice;
  };
  const draw = (mayCompare: boolean, content: AbortSignal) =>
    mayCompare ? paged(content, { call, cursorParam: "page", onTurn: { row: null }, draw: drawDiff }) : refusal();
  return pane(
    "Diff",
    switcher(signal, () => isWhole() || param("incomplete") !== null, draw),
  );
}
