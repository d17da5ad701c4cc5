import type { Page, Trace } from "../../api/types";
import { go, linkWith, param, params } from "../../place";
import { facts, toolbar } from "../../ui/blocks";
import { filterChips } from "../../ui/choices";
import { processColumn, text } from "../../ui/columns";
import { bindParam } from "../../ui/controls";
import { type Child, h } from "../../ui/dom";
import { duration, processName, words } from "../../ui/format";
import { frameName, stack } from "../../ui/frames";
import { badge, note, placeholder, prose } from "../../ui/notes";
import { paged } from "../../ui/paging";
import { processSelect } from "../../ui/process_select";
import { switcher } from "../../ui/regions";
import { type Column, table } from "../../ui/table";
import { viewLink } from "../links";
import { type DumpThread, threads, type Walked } from "./api";

const PAGE_SIZE = 200;
/** Nearly every thread stands in these, so they do not tell one from another. */
const SYSTEM_MODULE = /^(ntoskrnl|ntkrnlmp|hal|ntdll|kernel32|kernelbase|win32u|user32|wow64\w*)\./i;

export function walkedStack(trace: Trace, { stack: frames, stack_end: end }: Walked): Child {
  if (!frames || frames.length === 0)
    return h("p", { class: "quiet" }, end?.text ?? "The dump does not hold this stack.");
  const guessed = frames.findIndex(({ found_by: means }) => means === "scan");
  const remedy = (end?.needs.length ?? 0) > 0 && [" ", h("a", { href: viewLink(trace, "symbols") }, "Add symbols")];
  return [
    stack(guessed < 0 ? frames : frames.slice(0, guessed)),
    guessed >= 0 && [h("h3", {}, "Guessed by scanning the stack"), stack(frames.slice(guessed))],
    end && (remedy || end.reason !== "thread_start") && note("info", prose(end.text), remedy),
  ];
}

function standing({ state, wait_reason: reason }: DumpThread): string {
  return words([state, reason].filter(Boolean).join(": "));
}

function whereabouts({ stack: frames }: DumpThread): string | null {
  const frame = frames?.find(({ module }) => !SYSTEM_MODULE.test(module ?? "")) ?? frames?.[0];
  return frame ? frameName(frame) : null;
}

function marks({ faulted, suspend_count: suspensions }: DumpThread): Child {
  return [faulted && badge("error", "Faulted"), (suspensions ?? 0) > 0 && badge("warning", "Suspended")];
}

const COLUMNS: Column<DumpThread>[] = [
  { title: "Thread", cell: (row) => [row.tid, " ", row.name, marks(row)], sort: ({ tid }) => tid },
  processColumn("22%"),
  text("State", standing, { width: "22%" }),
  text("In", whereabouts, { kind: "code" }),
];

function detail(trace: Trace, thread: DumpThread): HTMLElement {
  return h(
    "section",
    { class: "scroll details aside", "aria-label": "Selected thread", tabindex: 0 },
    h("h3", {}, `Thread ${thread.tid} `, thread.name, marks(thread)),
    facts([
      ["Process", processName(thread)],
      ["State", standing(thread)],
      ["Age", thread.age_ns === null ? null : duration(thread.age_ns)],
    ]),
    h("h3", {}, "Stack"),
    walkedStack(trace, thread),
  );
}

export function threadList(signal: AbortSignal, trace: Trace): Child {
  const draw = ({ items }: Page<DumpThread>, content: AbortSignal) => {
    if (items.length === 0) return placeholder("The dump lists no threads here");
    const chosen = () =>
      items.find(({ tid }) => String(tid) === param("tid")) ?? items.find(({ faulted }) => faulted) ?? items[0];
    const selection = {
      isSelected: (row: DumpThread) => row === chosen(),
      select: ({ tid }: DumpThread) => go(linkWith({ tid }), "replace"),
    };
    const list = table(content, { label: "Threads", columns: COLUMNS, selection }, items);
    return h(
      "div",
      { class: "halves" },
      list,
      switcher(content, chosen, (thread) => thread && detail(trace, thread)),
    );
  };
  const call = () => threads(trace.id, { ...params("process_id", "pid"), limit: PAGE_SIZE });
  const process = processSelect(signal, trace, bindParam("process_id", { pid: null }));
  return [
    toolbar(h("div", { class: "tools" }, process, filterChips(signal, { pid: "Pid" }))),
    paged(signal, { call, cursorParam: "page", exports: ["csv", "jsonl"], draw }),
  ];
}
