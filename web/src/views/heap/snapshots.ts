import { download } from "../../api/download";
import type { Trace } from "../../api/types";
import { largest } from "../../lists";
import { range } from "../../range";
import { actionButton, exportButtons } from "../../ui/actions";
import { pager } from "../../ui/blocks";
import { timeChart } from "../../ui/chart";
import { amount } from "../../ui/columns";
import { curlButton } from "../../ui/curl";
import type { Child } from "../../ui/dom";
import { bytes, count, processName, seconds } from "../../ui/format";
import { badge } from "../../ui/notes";
import { type Column, table, timeWidth } from "../../ui/table";
import { type HeapStack, type Leaks, type Snapshot, snapshots, snapshotStream } from "./api";

const CHART_HEIGHT = 150;

/** With the gravest leak. Null unless the snapshots lie along one time axis, as those of two traces do not. */
export function snapshotChart(signal: AbortSignal, series: readonly Snapshot[], verdicts: Leaks<HeapStack>): Child {
  const isInOrder = series.every(({ trace, ts }, index) => {
    const before = series[index - 1];
    return !before || (before.trace === trace && before.ts < ts);
  });
  if (!isInOrder) return null;
  const leak = verdicts.items.find(({ leaked_bytes: leaked = 0 }) => leaked > 0);
  const leakAt = ({ id }: Snapshot) =>
    leak?.series[verdicts.snapshots.findIndex((one) => one.id === id)]?.bytes ?? null;
  const lines = [
    { label: "In use", values: series.map((one) => one.bytes) },
    { label: "Committed", values: series.map((one) => one.committed_bytes), colour: "series-7" },
    { label: leak?.name ?? "", values: series.map(leakAt), colour: "series-3" },
  ].filter(({ values }) => values.some((value) => value !== null));
  const times = series.map(({ ts }) => ts);
  return timeChart(signal, {
    label: "Heap size at each snapshot",
    times,
    series: lines,
    format: bytes,
    isBinary: true,
    height: CHART_HEIGHT,
  });
}

function remarks(snapshot: Snapshot, trace: Trace): Child {
  return [
    snapshot.trace !== trace.id && badge("info", "Other trace"),
    !snapshot.complete && [badge("warning", "Incomplete"), " ", snapshot.problem],
  ];
}

export function snapshotTable(signal: AbortSignal, trace: Trace, series: readonly Snapshot[]): Child {
  const save = ({ id }: Snapshot) => actionButton("Download", () => download(snapshotStream(id)));
  const columns: Column<Snapshot>[] = [
    { title: "#", width: "4em", kind: "number", cell: (row) => series.indexOf(row) + 1 },
    { title: "Time (s)", width: timeWidth(trace.last_ts, 3), kind: "number", cell: ({ ts }) => seconds(ts, 3) },
    { title: "Process", width: "16em", cell: processName },
    amount({ title: "Blocks", value: (row) => row.blocks, format: count }),
    amount({
      title: "In use",
      value: (row) => row.bytes,
      format: bytes,
      whole: largest(series, (row) => row.bytes ?? 0),
    }),
    amount({ title: "Committed", value: (row) => row.committed_bytes, format: bytes }),
    { title: "Remarks", kind: "quiet", cell: (row) => remarks(row, trace) },
    { title: "Raw bytes", width: "9em", cell: save },
  ];
  const call = () => snapshots(trace.id).with(range());
  return [
    table(signal, { label: "Snapshots", columns, sortParam: "order" }, series),
    pager(curlButton(call), exportButtons(call)),
  ];
}
