// Rankings, and the instructions of one function.

import type { Page, Trace } from "../../api/types";
import { largest } from "../../lists";
import { go, linkWith, param } from "../../place";
import { timeChart } from "../../ui/chart";
import { Choice } from "../../ui/choices";
import { amount } from "../../ui/columns";
import { type Child, h } from "../../ui/dom";
import { percent, signed, words } from "../../ui/format";
import { sourceColumn } from "../../ui/frames";
import { listing } from "../../ui/listing";
import { note, placeholder, prose } from "../../ui/notes";
import { paged } from "../../ui/paging";
import { analysis, panel, switcher } from "../../ui/regions";
import { type Column, table, withBar } from "../../ui/table";
import { cpuCall, type HotInstruction, type Profile, type Ranked, type Relative, type Usage } from "./api";
import { cpuLink, isSampled, measureQuery, profileQuery, profileRemark, profileTools, weightFormat } from "./profile";

const USAGE_SERIES = 6;
const USAGE_BUCKETS = 150;
const MAX_INSTRUCTIONS = 2000;
const BARE_ADDRESS = /^0x[\da-f]+$/;
const EMPTY = ["No stacks here", "Widen the range, or choose another process."] as const;
const GROUP = new Choice("group", "Rank", {
  process: "Processes",
  thread: "Threads",
  module: "Modules",
  line: "Lines",
  instruction: "Instructions",
});

function weightColumns(profile: Profile & Page<Ranked>): Column<Ranked>[] {
  const format = weightFormat(profile);
  const most = largest(profile.items, ({ self }) => self);
  const share = ({ self }: Ranked) => self > 0 && withBar(percent((100 * self) / profile.total), self / most);
  const change = amount<Ranked>({
    title: "Change",
    value: (row) => row.self_change ?? null,
    format: (value) => signed(value, format),
    sort: "self_change",
  });
  return [
    ...(profile.baseline ? [change] : []),
    { title: "Share", width: "7em", kind: "number", cell: share },
    amount({ title: "Self", value: (row) => row.self, format, sort: "self" }),
    amount({ title: "Total", value: (row) => row.total, format, sort: "total" }),
  ];
}

function usualSort(): string {
  const { baseline_from: from, baseline_to: to } = profileQuery();
  return from === null && to === null ? "self" : "self_change";
}

/** The API refuses to sort by change without a baseline. */
const sorts = () => ["self", "total", usualSort()];

function usageChart(usage: Usage, signal: AbortSignal): Child {
  const named = usage.series.map(({ name, busy_percent: values }) => ({ label: name, values }));
  const rest = usage.busy_percent.map((all, at) => named.reduce((left, { values }) => left - (values[at] ?? 0), all));
  const others = { label: "Others", values: rest.map((value) => Math.max(value, 0)), colour: "series-7" };
  const series = named.length < USAGE_SERIES ? named : [...named, others];
  return timeChart(signal, {
    label: "Processor use",
    times: usage,
    series,
    format: percent,
    kind: "stacked",
    height: 130,
  });
}

function rankedName({ name, process_id: process, tid, frame }: Ranked): Child {
  const functionName = frame?.function && `${frame.symbol?.split("!")[0] ?? ""}!${frame.function}`;
  if (functionName) return h("a", { href: cpuLink("functions", { function: functionName }) }, name);
  return process ? h("a", { href: cpuLink("flame", { process_id: process, tid: tid ?? null }) }, name) : name;
}

export function ranking(signal: AbortSignal, trace: Trace): Child {
  const group = () => (GROUP.value === "thread" ? "thread" : "process");
  const usage = () => cpuCall(trace.id, "usage", { group: group(), series: USAGE_SERIES, buckets: USAGE_BUCKETS });
  const list = (sort: string, content: AbortSignal) =>
    listing<Ranked, Profile>(content, {
      label: "Ranking",
      call: () =>
        cpuCall(trace.id, "top", { ...profileQuery(), group: GROUP.value, idle: isSampled() ? "false" : null }),
      columns: (reply) => [{ title: words(GROUP.value), cell: rankedName }, ...weightColumns(reply)],
      sorts: sorts(),
      usualSort: sort,
      empty: EMPTY,
    });
  return [
    profileTools(signal, trace, GROUP.select(signal)),
    analysis(signal, usage, usageChart),
    switcher(signal, usualSort, list),
  ];
}

function instructionColumns(profile: Profile, rows: readonly HotInstruction[]): Column<HotInstruction>[] {
  const format = weightFormat(profile);
  const most = largest(rows, ({ total }) => total);
  const weight = ({ self, total }: HotInstruction) =>
    total > 0 && withBar(format(total), total / most, self > 0 ? "growth" : "plain");
  const offsets = new Map(rows.map(({ address, symbol }) => [address, /\+0x\w+$/.exec(symbol)?.[0] ?? "+0x0"]));
  const offset = ({ address }: HotInstruction) => h("span", { title: address }, offsets.get(address));
  const code = ({ text }: HotInstruction) => text?.replace(/0x\w+$/, (address) => offsets.get(address) ?? address);
  return [
    { title: "Total", width: "7.5em", kind: "number", cell: weight },
    { title: "Offset", width: "6em", kind: "code", cell: offset },
    { title: "Instruction", kind: "code", cell: code },
    sourceColumn(rows, "11em"),
  ];
}

function relatives(signal: AbortSignal, trace: Trace, name: string): Child {
  const call = () => cpuCall(trace.id, "calls", { ...measureQuery(), function: name });
  return panel(signal, call, (reply, content) => {
    const link = (row: Relative) => h("a", { href: linkWith({ function: row.name }) }, row.name);
    const columns: Column<Relative>[] = [
      { title: "Total", width: "7.5em", kind: "number", cell: ({ total }) => weightFormat(reply)(total) },
      { title: "Is its", width: "6em", cell: ({ relation }) => relation },
      { title: "Function", kind: "code", cell: link },
    ];
    const list = table(content, { label: "Callers and callees", columns }, reply.items);
    return reply.items.length > 0 && h("div", { class: "short-list" }, list);
  });
}

function disassembly(signal: AbortSignal, trace: Trace, name: string): Child {
  const call = () => cpuCall(trace.id, "disassembly", { ...measureQuery(), function: name, limit: MAX_INSTRUCTIONS });
  return paged(signal, {
    call,
    cursorParam: "code_page",
    exports: ["csv"],
    draw: (reply, content) => {
      const { items, missing_image: missing } = reply;
      const list = table(content, { label: "Hot instructions", columns: instructionColumns(reply, items) }, items);
      const most = largest(items, ({ total }) => total);
      const hottest = items.findIndex(({ total }) => total === most);
      requestAnimationFrame(() => list.querySelectorAll("tbody tr")[hottest]?.scrollIntoView({ block: "nearest" }));
      const lack = missing && note("warning", missing.detail, " ", prose(missing.remedy));
      return [lack, list, relatives(content, trace, name)];
    },
  });
}

function hotInstructions(signal: AbortSignal, trace: Trace, name: string): Child {
  const flame = h("a", { href: cpuLink("flame", { function: name, direction: "callers" }) }, "Graph of its callers");
  const header = h("header", {}, h("h3", {}, h("code", {}, name)), flame);
  if (!BARE_ADDRESS.test(name)) return [header, disassembly(signal, trace, name)];
  const advice = "It was probably compiled at run time, and a trace does not hold such code.";
  return [header, placeholder("This code lies in no image", advice), relatives(signal, trace, name)];
}

export function functions(signal: AbortSignal, trace: Trace): Child {
  const top = () => cpuCall(trace.id, "top", { ...profileQuery(), group: "function" });
  const selection = {
    isSelected: ({ name }: Ranked, index: number) =>
      param("function") === null ? index === 0 : name === param("function"),
    select: ({ name }: Ranked) => go(linkWith({ function: name }), "replace"),
  };
  const list = (sort: string, content: AbortSignal) =>
    listing<Ranked, Profile>(content, {
      label: "Functions",
      call: top,
      columns: (reply) => [{ title: "Function", kind: "code", cell: ({ name }) => name }, ...weightColumns(reply)],
      sorts: sorts(),
      usualSort: sort,
      selection,
      above: (reply) => profileRemark(trace, reply),
      empty: EMPTY,
    });
  const first = () => top().with({ limit: 1, sort: sorts().find((sort) => sort === param("sort")) ?? usualSort() });
  const detail = switcher(
    signal,
    () => param("function"),
    (name, content) =>
      name === null
        ? panel(content, first, ({ items: [row] }, inner) => row && hotInstructions(inner, trace, row.name))
        : hotInstructions(content, trace, name),
  );
  const halves = [switcher(signal, usualSort, list), detail].map((content) => h("div", { class: "half" }, content));
  return [profileTools(signal, trace), h("div", { class: "halves" }, halves)];
}
