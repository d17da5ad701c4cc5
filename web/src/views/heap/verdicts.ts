import type { Query } from "../../api/call";
import { largest } from "../../lists";
import { go, linkWith, param } from "../../place";
import { facts } from "../../ui/blocks";
import { sparkline } from "../../ui/chart";
import { type Child, h } from "../../ui/dom";
import { bytes, count, plural, signed, words } from "../../ui/format";
import { frameName, sourceLine, stack } from "../../ui/frames";
import { badge, badges, placeholder, type Tone } from "../../ui/notes";
import { paged } from "../../ui/paging";
import { switcher } from "../../ui/regions";
import { type Column, table, withBar } from "../../ui/table";
import { type HeapStack, type Leaks, leaks, type Verdict } from "./api";

const PAGE_SIZE = 100;

const VERDICTS: Record<Verdict | "suppressed", readonly [tone: Tone, meaning: string]> = {
  leaking: ["error", "It keeps adding blocks that last, and has not stopped."],
  growing_buffer: ["error", "It has no more blocks than at first, but they keep getting larger."],
  grew: ["warning", "It grew. It takes three snapshots or more to tell a leak from a cache."],
  levelled_off: ["warning", "It grew, but does not go on growing, as a cache that has filled."],
  churn: ["info", "Its blocks come and go, as those of busy code do."],
  stable: ["good", "It neither grew nor freed much."],
  unchanged: ["good", "It holds as much as before."],
  shrank: ["good", "It holds less than before."],
  released: ["good", "It gave back half of its peak or more."],
  suppressed: ["info", "It is not judged."],
};

const STACKLESS = {
  no_stack: "These blocks were allocated before stacks were being recorded.",
  unknown_stack: "The snapshot does not list the stack of these blocks.",
  suppressed: "These are the stacks that you suppressed.",
};

const chosenIndex = () => Number(param("row") ?? 0);

function verdictBadge(verdict: keyof typeof VERDICTS = "suppressed"): HTMLElement {
  return badge(VERDICTS[verdict][0], words(verdict));
}

function headlineIndex({ frames, headline }: HeapStack): number {
  return frames.findIndex((frame) => frameName(frame) === (headline && frameName(headline)));
}

function origin(row: HeapStack): Child {
  const callers = row.frames.slice(headlineIndex(row) + 1).map((frame) => ` ← ${frame.function ?? frameName(frame)}`);
  return [row.name, h("span", { class: "quiet" }, callers.join(""))];
}

function trend({ series, verdict = "stable" }: HeapStack): Child {
  const sizes = series.map((usage) => usage.bytes);
  return h("span", { class: `trend tone-${VERDICTS[verdict][0]}` }, sparkline(sizes.map(bytes).join(", "), sizes));
}

function columns(rows: readonly HeapStack[]): Column<HeapStack>[] {
  const most = largest(rows, (row) => Math.abs(row.bytes_delta));
  const change = ({ bytes_delta: delta }: HeapStack) =>
    withBar(signed(delta, bytes), Math.abs(delta) / most, delta > 0 ? "growth" : "shrinkage");
  return [
    { title: "Verdict", width: "9.5em", cell: ({ verdict }) => badges(verdictBadge(verdict)) },
    { title: "Trend", width: "8em", cell: trend },
    { title: "Change", width: "8em", kind: "number", cell: change },
    { title: "Blocks", width: "6em", kind: "number", cell: (row) => signed(row.blocks_delta, count) },
    { title: "Allocated by", kind: "code", cell: origin },
  ];
}

function detail(row: HeapStack): HTMLElement {
  const { verdict, series, survivors = [], usual_sizes: usual = [], headline, bytes_per_hour: rate } = row;
  const last = series.at(-1);
  const sizes = usual.map(({ size, blocks }) => `${bytes(size)} ×${count(blocks)}`);
  return h(
    "section",
    { class: "scroll details aside", "aria-label": "Selected stack", tabindex: 0 },
    h("h3", {}, h("code", {}, row.name), verdictBadge(verdict)),
    h("p", { class: "lead" }, VERDICTS[verdict ?? "suppressed"][1]),
    facts([
      ["Source", headline && sourceLine(headline)],
      ["Change", signed(row.bytes_delta, (size) => plural(size, "byte"))],
      ["Leaked", row.leaked_bytes ? bytes(row.leaked_bytes) : null],
      ["Rate", rate === null ? null : `${signed(rate, bytes)} an hour`],
      ["At the end", last && `${bytes(last.bytes)} in ${plural(last.blocks, "block")}`],
      ["Usual sizes", sizes.join(", ")],
      ["Left from each snapshot", survivors.map(({ blocks }) => count(blocks)).join(" · ")],
    ]),
    h("h3", {}, "Stack"),
    row.kind === "stack" ? stack(row.frames, row.frames[headlineIndex(row)]) : h("p", {}, STACKLESS[row.kind]),
  );
}

function drawVerdicts({ items }: Leaks<HeapStack>, signal: AbortSignal): Child {
  if (items.length === 0) return placeholder("The snapshots hold no blocks");
  const selection = {
    isSelected: (_: HeapStack, index: number) => index === chosenIndex(),
    select: (_: HeapStack, index: number) => go(linkWith({ row: index }), "replace"),
  };
  const chosen = switcher(
    signal,
    () => items[chosenIndex()],
    (row) => row && detail(row),
  );
  const list = table(signal, { label: "Verdicts", columns: columns(items), selection }, items);
  return h("div", { class: "halves verdicts" }, list, chosen);
}

export function verdictList(signal: AbortSignal, query: () => Query): Child {
  return paged(signal, {
    call: () => leaks({ ...query(), limit: PAGE_SIZE }),
    cursorParam: "page",
    onTurn: { row: null },
    exports: ["csv", "jsonl", "folded", "pprof"],
    draw: drawVerdicts,
  });
}
