import type { Snapshot, Trace } from "../../api/types";
import { follow, go, linkWith, param } from "../../place";
import { type Child, h } from "../../ui/dom";
import { bytes, count, processName, seconds } from "../../ui/format";
import { badge } from "../../ui/notes";
import { type Column, table, timeWidth, withBar } from "../../ui/table";

/** The parameters that belong to one diff, cleared. */
export const NEW_DIFF = { page: null, row: null, incomplete: null };

export interface Pair {
  base: string;
  target: string;
}

/** The whole snapshots of the process that has most, or failing two such, all of them. */
function longestSeries(snapshots: readonly Snapshot[]): readonly Snapshot[] {
  const byProcess = new Map<string, Snapshot[]>();
  for (const snapshot of snapshots.filter(({ complete }) => complete)) {
    const key = `${snapshot.trace}/${snapshot.process_id ?? processName(snapshot)}`;
    const series = byProcess.get(key) ?? [];
    series.push(snapshot);
    byProcess.set(key, series);
  }
  const [longest = []] = [...byProcess.values()].sort((a, b) => b.length - a.length);
  const isOneTrace = snapshots.every(({ trace }) => trace === snapshots[0]?.trace);
  return isOneTrace && longest.length > 1 ? longest : snapshots;
}

/** What the URL names, or else the first and the last of a series. */
export function chosenPair(snapshots: readonly Snapshot[]): Pair {
  const series = longestSeries(snapshots);
  return { base: param("base") ?? series[0]?.id ?? "", target: param("target") ?? series.at(-1)?.id ?? "" };
}

function remarks(snapshot: Snapshot, trace: Trace): Child {
  return [
    snapshot.trace !== trace.id && badge("info", "Other trace"),
    !snapshot.complete && [badge("warning", "Incomplete"), " ", snapshot.problem],
  ];
}

export function snapshotTable(signal: AbortSignal, trace: Trace, snapshots: readonly Snapshot[]): HTMLElement {
  const radios: { input: HTMLInputElement; role: keyof Pair; id: string }[] = [];
  const chooser = (role: keyof Pair) => (snapshot: Snapshot, index: number) => {
    const input = h("input", { type: "radio", name: role, "aria-label": `Snapshot ${index + 1} as ${role}` });
    input.addEventListener("change", () =>
      go(linkWith({ ...chosenPair(snapshots), [role]: snapshot.id, ...NEW_DIFF })),
    );
    radios.push({ input, role, id: snapshot.id });
    return input;
  };
  const most = snapshots.reduce((largest, snapshot) => Math.max(largest, snapshot.bytes ?? 0), 0);
  const size = ({ bytes: value }: Snapshot) => value !== null && withBar(bytes(value), value / most);
  const columns: Column<Snapshot>[] = [
    { title: "Base", width: "5em", cell: chooser("base") },
    { title: "Target", width: "5em", cell: chooser("target") },
    {
      title: "Time (s)",
      width: timeWidth(trace.duration_ns, 3),
      kind: "number",
      cell: (snapshot) => seconds(snapshot.ts, 3),
    },
    { title: "Process", width: "18em", cell: processName },
    { title: "Blocks", width: "8em", kind: "number", cell: ({ blocks }) => blocks !== null && count(blocks) },
    { title: "In use", width: "18em", kind: "number", cell: size },
    { title: "Remarks", kind: "quiet", cell: (snapshot) => remarks(snapshot, trace) },
  ];
  const element = table(signal, { label: "Snapshots", columns }, snapshots);
  follow(signal, () => {
    const pair = chosenPair(snapshots);
    for (const { input, role, id } of radios) input.checked = pair[role] === id;
  });
  return element;
}
