import { Call, type Query } from "../../api/call";
import { of } from "../../api/routes";
import type { Analysis, Page } from "../../api/types";

/** A thread waits for one thing, so it has at most one edge. */
export interface Edge {
  tid: number;
  kind: string;
  object: string | null;
  waits_for_tid: number | null;
  wait_ns: number | null;
  in_deadlock: boolean;
  /** Its index in `ends`. */
  end: number;
}

export interface WaitingThread {
  tid: number;
  pid: number | null;
  process: string | null;
  name: string | null;
}

export interface ChainEnd {
  cause: string;
  tid: number | null;
  pid: number | null;
  process: string | null;
  text: string;
}

export interface WaitChains extends Page<Edge>, Analysis {
  source: "events" | "dump" | "live";
  ts: number | null;
  threads: WaitingThread[];
  ends: ChainEnd[];
  process_cycles: { text: string }[];
}

export const waitChains = (trace: string, query: Query) => new Call<WaitChains>("GET", `${of(trace)}/waits`, query);
