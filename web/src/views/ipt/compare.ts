// The chosen path beside a good one, at a branch where they part.

import { go, linkWith, param } from "../../place";
import { exportButtons } from "../../ui/actions";
import { pager, toolbar } from "../../ui/blocks";
import { bindParam, labelled, liveLink, option, select, textInput } from "../../ui/controls";
import { curlButton } from "../../ui/curl";
import { type Child, h } from "../../ui/dom";
import { count, seconds, words } from "../../ui/format";
import { frameName, sourceLine } from "../../ui/frames";
import { badge, note, placeholder, warnings } from "../../ui/notes";
import { panel, switcher } from "../../ui/regions";
import { type Column, table } from "../../ui/table";
import {
  type Difference,
  type Instruction,
  type IptEvent,
  iptEvents,
  PathCalls,
  type PathDiff,
  pathDiff,
  type Side,
} from "./api";
import { instructionColumns, shortName } from "./instructions";
import { iptLink, type Path } from "./path";

const CANDIDATES = 200;
const BEFORE_BRANCH = 5;
const AFTER_BRANCH = 24;

function ways({ ways: taken }: Side): string {
  return taken.map(({ to, count: times }) => `${sourceLine(to) ?? shortName(to)} ×${count(times)}`).join(", ");
}

const DIFFERENCE_COLUMNS: Column<Difference>[] = [
  { title: "Difference", width: "7.5em", cell: ({ kind }) => words(kind) },
  { title: "Branch", kind: "code", cell: ({ branch }) => frameName(branch) },
  { title: "The good path went to", cell: ({ good }) => ways(good) },
  { title: "This path went to", cell: ({ bad }) => ways(bad) },
];

function side(signal: AbortSignal, calls: PathCalls, role: "good" | "bad", { instruction: branch }: Side): HTMLElement {
  const label = role === "good" ? "Good path" : "This path";
  const start = Math.max(branch - BEFORE_BRANCH, 0);
  const rowClass = ({ index }: Instruction) => (index === branch ? "fork" : index > branch ? `after-${role}` : null);
  const list = panel(
    signal,
    () => calls.decode("instructions", { start, count: branch - start + AFTER_BRANCH }),
    ({ items }, content) => table(content, { label, columns: instructionColumns(items, []).slice(1), rowClass }, items),
  );
  const open = liveLink(signal, "Show in its call tree", () => iptLink("path", { event: calls.event, step: branch }));
  const title = h("h3", {}, label, badge(role === "good" ? "good" : "error", `event ${calls.event}`));
  return h("div", { class: "half" }, h("header", {}, title, open), list);
}

function drawDiff(signal: AbortSignal, diff: PathDiff, good: PathCalls, bad: PathCalls): Child {
  const firstIndex = diff.items.findIndex((each) => JSON.stringify(each) === JSON.stringify(diff.first));
  const chosenIndex = () => Number(param("difference") ?? Math.max(firstIndex, 0));
  const selection = {
    isSelected: (_: Difference, index: number) => index === chosenIndex(),
    select: (_: Difference, index: number) => go(linkWith({ difference: index }), "replace"),
  };
  const sides = switcher(
    signal,
    () => diff.items[chosenIndex()],
    (chosen, content) =>
      chosen &&
      h("div", { class: "halves" }, side(content, good, "good", chosen.good), side(content, bad, "bad", chosen.bad)),
  );
  const list = table(signal, { label: "Differences", columns: DIFFERENCE_COLUMNS, selection }, diff.items);
  return [
    note("info", h("strong", {}, diff.verdict)),
    warnings(diff.warnings),
    diff.items.length === 0
      ? placeholder("No branch differs", diff.alignment.method)
      : [sides, h("div", { class: "short-list", title: diff.alignment.method }, list)],
  ];
}

function comparison(signal: AbortSignal, { trace, calls }: Path, events: readonly IptEvent[]): Child {
  const others = events.filter(({ id }) => String(id) !== calls.event);
  const own = events.find(({ id }) => String(id) === calls.event);
  const likely = others.find(({ trigger, pid }) => trigger === own?.trigger && pid === own.pid) ?? others[0];
  if (!likely)
    return placeholder("There is no other path to compare with", "Record the same request when it works, too.");
  const good = () => (param("good") === calls.event ? null : param("good")) ?? String(likely.id);
  const options = others.map(({ id, ts, trigger }) =>
    option(id, `${id}: ${trigger ?? "event"} at ${seconds(ts, 3)} s`),
  );
  const choice = select(signal, options, { ...bindParam("good", { difference: null }), get: good });
  const within = textInput(signal, "text", "module!function", bindParam("within", { difference: null }));
  const call = () => pathDiff(trace.id, { good: good(), bad: calls.event, within: param("within") });
  return [
    toolbar(labelled("Good event", choice, "inline"), labelled("Only within", within, "inline")),
    panel(signal, call, (diff, content) => drawDiff(content, diff, new PathCalls(trace.id, good()), calls)),
    pager(curlButton(call), exportButtons(call)),
  ];
}

export function comparePaths(signal: AbortSignal, path: Path): Child {
  return panel(
    signal,
    () => iptEvents(path.trace.id, { process_id: param("process_id"), limit: CANDIDATES }),
    ({ items }, content) => comparison(content, path, items),
  );
}
