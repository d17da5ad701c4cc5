// Places the threads of the chains that have one end: a tree, or a ring with trees that lead into it.

import { groupBy } from "../../lists";
import type { Edge } from "./api";

/** A thread's id, or null for an end that is no thread. */
export type NodeId = number | null;

export interface Spot {
  /** How many waits lie between it and the end. */
  distance: number;
  row: number;
}

/** The threads of a deadlock, in the order of their waits. */
function ringOf(edges: readonly Edge[]): NodeId[] {
  const members = new Map(edges.filter((edge) => edge.in_deadlock).map((edge) => [edge.tid, edge.waits_for_tid]));
  const ring = new Set<NodeId>();
  for (let [tid = null] = members.keys(); tid !== null && !ring.has(tid); tid = members.get(tid) ?? null) ring.add(tid);
  return [...ring];
}

/** Each node shares its row with the first that waits for it. A page may cut a chain, which then has several roots. */
export function placeThreads(edges: readonly Edge[]): Map<NodeId, Spot> {
  const chained = edges.filter((edge) => !edge.in_deadlock);
  const waiters = groupBy(chained, (edge) => edge.waits_for_tid);
  const waiting = new Set<NodeId>(chained.map(({ tid }) => tid));
  const others = edges.flatMap(({ tid, waits_for_tid: target }) => [tid, target]).filter((id) => !waiting.has(id));
  const spots = new Map<NodeId, Spot>();
  let row = 0;
  const place = (id: NodeId, distance: number) => {
    spots.set(id, { distance, row });
    const before = waiters.get(id) ?? [];
    if (before.length === 0) row++;
    for (const waiter of before) place(waiter.tid, distance + 1);
  };
  for (const root of new Set([...ringOf(edges), ...others])) place(root, 0);
  return spots;
}
