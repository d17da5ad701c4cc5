// Disk requests, file operations, hard faults and the registry, whose routes have one form.

import type { Query } from "../../api/call";
import type { OpenTrace, Page, Trace } from "../../api/types";
import { largest } from "../../lists";
import { linkWith, type Params, params } from "../../place";
import { mainPane, toolbar } from "../../ui/blocks";
import { Choice, filterChips, searchField } from "../../ui/choices";
import { amount, processColumn, text } from "../../ui/columns";
import { type Child, h } from "../../ui/dom";
import { bytes, bytesPerSecond, count, duration, perSecond, words } from "../../ui/format";
import { listing } from "../../ui/listing";
import { processSelect } from "../../ui/process_select";
import { analysis, switcher } from "../../ui/regions";
import { sections } from "../../ui/sections";
import type { Column } from "../../ui/table";
import { eventTimeColumn } from "../event_time";
import { CHART_BUCKETS, chartRow, type SmallChart } from "../series";
import { type Checked, layoutNotes } from "../unknown_layouts";
import type { View } from "../view";
import { type Identity, type Operation, operationsCall, type Total } from "./api";

interface Subject {
  /** Its route. */
  name: string;
  title: string;
  question: string;
  /** The API's name for its paths. */
  target: "file" | "key";
  canFail: boolean;
}

const SUBJECTS: readonly Subject[] = [
  { name: "disk", title: "Disk", question: "disk", target: "file", canFail: false },
  { name: "files", title: "Files", question: "files", target: "file", canFail: true },
  { name: "hard-faults", title: "Hard faults", question: "hard_faults", target: "file", canFail: false },
  { name: "registry", title: "Registry", question: "registry", target: "key", canFail: true },
];
const SHARED_PARAMS = ["process_id", "pid"];
const EMPTY = ["No operations here", "Widen the range, or remove a filter."] as const;
const GROUP = new Choice("group", "Show", {
  path: "By path",
  process: "By process",
  operation: "By operation",
  slowest: "The slowest",
});

const THROUGHPUT: SmallChart = {
  label: "Throughput",
  lines: { read_bytes: ["Read", "series-0"], write_bytes: ["Written", "series-2"] },
  format: bytesPerSecond,
  isRate: true,
  isBinary: true,
};
const RATE: SmallChart = {
  label: "Operations",
  lines: { count: ["Operations", "series-0"], failures: ["Failures", "series-3"] },
  format: perSecond,
  isRate: true,
};
const LATENCY: SmallChart = {
  label: "Latency",
  lines: { max_ns: ["Slowest operation", "series-1"] },
  format: duration,
};

function filters({ target }: Subject): Query {
  return params(...SHARED_PARAMS, target, "operation");
}

/** The end of a path tells most, so it is the start that gives way in a narrow column. */
function pathColumn<Row extends Identity>({ target }: Subject): Column<Row> {
  const cell = (row: Row) => {
    const path = row[target];
    if (!path) return h("span", { class: "quiet" }, "Not named in the trace");
    const link = h("a", { href: linkWith({ [target]: path, group: "slowest", sort: null }), dir: "ltr" }, path);
    return h("div", { class: "path", title: path }, link);
  };
  return text<Row>(words(target), (row) => row[target] ?? null, { kind: "code", cell });
}

function totalColumns(subject: Subject, { items }: Page<Total>): Column<Total>[] {
  const operation = text<Total>("Operation", (row) => words(row.operation ?? ""));
  const identity = { path: pathColumn<Total>(subject), process: processColumn<Total>(), operation };
  const sizes: Column<Total>[] = [
    amount({ title: "Read", value: (row) => row.read_bytes, format: bytes, sort: "read_bytes" }),
    amount({ title: "Written", value: (row) => row.write_bytes, format: bytes, sort: "write_bytes" }),
  ];
  const failures = amount<Total>({
    title: "Failures",
    value: (row) => row.failures,
    format: count,
    sort: "failures",
    isGrave: true,
  });
  return [
    identity[GROUP.value === "slowest" ? "path" : GROUP.value],
    amount({
      title: "Time",
      value: (row) => row.total_ns,
      format: duration,
      sort: "time",
      whole: largest(items, (row) => row.total_ns),
    }),
    amount({ title: "Count", value: (row) => row.count, format: count, sort: "count" }),
    ...(subject.target === "file" ? sizes : []),
    ...(subject.canFail ? [failures] : []),
    amount({ title: "Median", value: (row) => row.latency?.p50_ns ?? null, format: duration }),
    amount({ title: "99th", value: (row) => row.latency?.p99_ns ?? null, format: duration, sort: "p99" }),
    amount({ title: "Slowest", value: (row) => row.latency?.max_ns ?? null, format: duration, sort: "max" }),
  ];
}

function totals(signal: AbortSignal, trace: Trace, subject: Subject): Child {
  const group = () => (GROUP.value === "path" ? subject.target : GROUP.value);
  return listing<Total, Checked>(signal, {
    label: "Totals",
    call: () => operationsCall(trace.id, subject.name, "", { ...filters(subject), group: group() }),
    columns: (reply) => totalColumns(subject, reply),
    sorts: ["time", "count", "read_bytes", "write_bytes", "failures", "p99", "max"],
    usualSort: subject.target === "file" ? "time" : "count",
    above: layoutNotes,
    empty: EMPTY,
  });
}

function slowest(signal: AbortSignal, trace: Trace, subject: Subject): Child {
  const status = text<Operation>("Status", (row) => row.status_name?.replace(/^STATUS_/, "") ?? row.status, {
    kind: "code",
    width: "14em",
  });
  const size = amount<Operation>({ title: "Size", value: (row) => row.bytes, format: bytes });
  return listing<Operation, Checked>(signal, {
    label: "Slowest operations",
    call: () => operationsCall(trace.id, subject.name, "/slowest", filters(subject)),
    columns: ({ items }) => [
      eventTimeColumn(trace, (row) => row.start_ts),
      amount({ title: "Duration", value: (row) => row.duration_ns, format: duration, whole: items[0]?.duration_ns }),
      text("Operation", (row) => words(row.operation ?? ""), { width: "9em" }),
      pathColumn(subject),
      processColumn("13em"),
      ...(subject.target === "file" ? [size] : []),
      ...(subject.canFail ? [status] : []),
    ],
    empty: EMPTY,
  });
}

function drawSubject(signal: AbortSignal, trace: Trace, subject: Subject): Child {
  const timeline = () =>
    operationsCall(trace.id, subject.name, "/timeline", { ...filters(subject), buckets: CHART_BUCKETS });
  const charts = [subject.target === "file" ? THROUGHPUT : RATE, LATENCY];
  const search = searchField(signal, subject.target, "Path contains", "Any case");
  return [
    analysis(signal, timeline, (reply, content) => chartRow(content, reply, charts)),
    toolbar(GROUP.segments(signal), search, filterChips(signal, { operation: "Only" })),
    switcher(
      signal,
      () => GROUP.value === "slowest",
      (isSlowest, content) => (isSlowest ? slowest : totals)(content, trace, subject),
    ),
  ];
}

function drawIo(signal: AbortSignal, trace: OpenTrace): Child {
  const items = SUBJECTS.map((subject) => ({
    ...subject,
    draw: (content: AbortSignal) => drawSubject(content, trace, subject),
  }));
  const tools = [filterChips(signal, { pid: "Pid" }), processSelect(signal, trace)];
  return mainPane("I/O", sections(signal, { label: "Kinds of I/O", trace, items, shared: SHARED_PARAMS, tools }));
}

function paramsFor(route: string): Params {
  const [show = null, list] = route.split("/");
  return list === "slowest" ? { show, group: list } : { show };
}

export const IO_VIEW: View = {
  name: "io",
  title: "I/O",
  routes: SUBJECTS.map(({ name }) => name),
  lanes: ["disk"],
  paramsFor,
  draw: drawIo,
};
