// Which snapshots are judged.

import { everyItem, type Query, type Source, together } from "../../api/call";
import type { Trace } from "../../api/types";
import { groupBy } from "../../lists";
import { param } from "../../place";
import { range } from "../../range";
import { type Snapshot, snapshots } from "./api";

/** The most that the API judges at once. */
const MAX_JUDGED = 64;

/** The parameters that belong to one series, cleared. */
export const NEW_SERIES = { base: null, target: null, row: null, incomplete: null };

/** The trace's snapshots in the range, and those of the trace that it is compared with. */
export function candidates(trace: Trace): Source<[own: Snapshot[], others: Snapshot[]]> {
  const other = param("with");
  return together(
    everyItem(snapshots(trace.id).with(range())),
    other === null ? everyItem<Snapshot>() : everyItem(snapshots(other)),
  );
}

export function processKey({ process_id: id, pid }: Snapshot): string {
  return String(id ?? pid ?? "");
}

/** A series for each process, the longest first. */
export function byProcess(list: readonly Snapshot[]): Snapshot[][] {
  return [...groupBy(list, processKey).values()].sort((a, b) => b.length - a.length);
}

export function chosenProcess(groups: readonly Snapshot[][]): Snapshot[] | undefined {
  const [target, process] = [param("target"), param("process_id")];
  const isNamed = (snapshot: Snapshot) => snapshot.id === target || processKey(snapshot) === process;
  return groups.find((group) => group.some(isNamed)) ?? groups[0];
}

/** Those from `base` to `target`, whole or not. */
export function chosenSpan(series: readonly Snapshot[]): Snapshot[] {
  const indexOf = (role: string, otherwise: number) => {
    const wanted = param(role);
    const index = series.findIndex(({ id }) => id === wanted);
    return index < 0 ? otherwise : index;
  };
  const ends = [indexOf("base", 0), indexOf("target", series.length - 1)];
  return series.slice(Math.min(...ends), Math.max(...ends) + 1);
}

/** No more than the API judges at once, with the first and the last among them. */
export function evenlyPicked(list: readonly Snapshot[]): Snapshot[] {
  if (list.length <= MAX_JUDGED) return [...list];
  const stride = (list.length - 1) / (MAX_JUDGED - 1);
  return Array.from({ length: MAX_JUDGED }, (_, index) => list[Math.round(index * stride)] ?? []).flat();
}

export function judged(series: readonly Snapshot[]): Snapshot[] {
  const takesAll = param("incomplete") !== null;
  return evenlyPicked(chosenSpan(series).filter(({ complete }) => complete || takesAll));
}

export function leaksQuery(series: readonly Snapshot[]): Query {
  const ids = judged(series).map(({ id }) => id);
  return { snapshots: ids.join(), allow_incomplete: param("incomplete"), suppress: param("suppress") };
}
