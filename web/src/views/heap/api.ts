import { Call, encode, type Query } from "../../api/call";
import { of } from "../../api/routes";
import type { Frame, Owned, Page } from "../../api/types";

export interface Snapshot extends Owned {
  id: string;
  trace: string;
  ts: number;
  complete: boolean;
  problem: string | null;
  blocks: number | null;
  bytes: number | null;
  committed_bytes: number | null;
}

export type Verdict =
  | "leaking"
  | "growing_buffer"
  | "grew"
  | "levelled_off"
  | "churn"
  | "stable"
  | "unchanged"
  | "shrank"
  | "released";

export interface Usage {
  blocks: number;
  bytes: number;
}

export interface HeapGroup {
  name: string;
  /** What is suppressed is not judged. */
  verdict?: Verdict;
  bytes_delta: number;
  blocks_delta: number;
  base_bytes: number;
  target_bytes: number;
  depth: number;
}

export interface HeapStack extends Omit<HeapGroup, "depth"> {
  kind: "stack" | "no_stack" | "unknown_stack" | "suppressed";
  leaked_bytes?: number;
  bytes_per_hour: number | null;
  series: Usage[];
  survivors?: Usage[];
  usual_sizes?: { size: number; blocks: number }[];
  headline: Frame | null;
  frames: Frame[];
}

export interface Leaks<Row> extends Page<Row> {
  leaked_bytes: number;
  bytes_delta: number;
  blocks_delta: number;
  committed_bytes_delta: number | null;
  duration_ns: number | null;
  warnings: string[];
  snapshots: Snapshot[];
}

export interface Hunted {
  snapshots: Snapshot[];
}

export const snapshots = (trace: string) => new Call<Page<Snapshot>>("GET", `${of(trace)}/heap/snapshots`);
export const snapshotStream = (id: string) =>
  new Call<unknown>("GET", `/heap/snapshots/${encode(id)}/stream`, { allow_incomplete: "true" });
export const leaks = (query: Query) => new Call<Leaks<HeapStack>>("GET", "/heap/leaks", query);
export const leakTree = (query: Query) => new Call<Leaks<HeapGroup>>("GET", "/heap/leaks", { ...query, group: "tree" });
export const hunt = (query: Query) => new Call<Hunted>("POST", "/heap/hunts", query);
