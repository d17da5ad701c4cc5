import type { OpenTrace, Page } from "../../api/types";
import { largest } from "../../lists";
import { linkWith } from "../../place";
import { mainPane } from "../../ui/blocks";
import { Choice, filterChips } from "../../ui/choices";
import { amount, processColumn, text } from "../../ui/columns";
import { type Child, h } from "../../ui/dom";
import { bytes, bytesPerSecond, count, perSecond } from "../../ui/format";
import { listing } from "../../ui/listing";
import { processSelect } from "../../ui/process_select";
import { analysis } from "../../ui/regions";
import { ifRecorded } from "../../ui/sections";
import type { Column } from "../../ui/table";
import { CHART_BUCKETS, chartRow, type SmallChart } from "../series";
import { type Checked, layoutNotes } from "../unknown_layouts";
import type { View } from "../view";
import { type Flow, networkCall } from "./api";

const GROUP = new Choice("group", "By", { flow: "Connection", process: "Process", remote: "Remote address" });
const CHARTS: readonly SmallChart[] = [
  {
    label: "Traffic",
    lines: { received_bytes: ["Received", "series-0"], sent_bytes: ["Sent", "series-2"] },
    format: bytesPerSecond,
    isRate: true,
    isBinary: true,
  },
  {
    label: "Trouble",
    lines: { retransmits: ["Retransmits", "series-3"], failures: ["Failed connects", "series-1"] },
    format: perSecond,
    isRate: true,
  },
];

function identityColumns(): Column<Flow>[] {
  const only = ({ remote }: Flow) => remote && h("a", { href: linkWith({ address: remote, group: null }) }, remote);
  const remote = text<Flow>("Remote", (row) => row.remote, { kind: "code", cell: only });
  if (GROUP.value !== "flow") return [GROUP.value === "remote" ? remote : processColumn()];
  return [
    processColumn("13em"),
    text("Type", ({ protocol }) => protocol?.toUpperCase() ?? null, { width: "4.6em" }),
    text("Local", (row) => row.local, { kind: "code" }),
    remote,
  ];
}

function columns({ items }: Page<Flow>): Column<Flow>[] {
  const whole = largest(items, (row) => Math.max(row.sent_bytes, row.received_bytes));
  return [
    ...identityColumns(),
    amount({ title: "Sent", value: (row) => row.sent_bytes, format: bytes, sort: "sent", whole }),
    amount({ title: "Received", value: (row) => row.received_bytes, format: bytes, sort: "received", whole }),
    amount({
      title: "Retransmits",
      value: (row) => row.retransmits,
      format: count,
      sort: "retransmits",
      isGrave: true,
    }),
    amount({ title: "Connects", value: (row) => row.connects + row.accepts, format: count, sort: "connects" }),
    amount({ title: "Failures", value: (row) => row.failures, format: count, sort: "failures", isGrave: true }),
  ];
}

function traffic(signal: AbortSignal, trace: OpenTrace): Child {
  const tools = [
    filterChips(signal, { pid: "Pid", protocol: "Only", address: "Address", port: "Port" }),
    processSelect(signal, trace),
  ];
  const timeline = () => networkCall(trace.id, "timeline", { buckets: CHART_BUCKETS });
  return [
    h("header", {}, GROUP.segments(signal), h("div", { class: "tools" }, tools)),
    analysis(signal, timeline, (reply, content) => chartRow(content, reply, CHARTS)),
    listing<Flow, Checked>(signal, {
      label: "Connections",
      call: () => networkCall(trace.id, "connections", { group: GROUP.value }),
      columns,
      sorts: ["sent", "received", "retransmits", "connects", "failures"],
      above: layoutNotes,
      empty: ["No traffic here", "Widen the range, or remove a filter."],
    }),
  ];
}

export const NETWORK_VIEW: View = {
  name: "network",
  title: "Network",
  routes: ["network"],
  lanes: ["network", "idle"],
  draw: (signal, trace) =>
    mainPane(
      "Network",
      ifRecorded(trace, "network", () => traffic(signal, trace)),
    ),
};
