import { Call, type Query } from "../../api/call";
import { of } from "../../api/routes";
import type { Analysis, Frame, Owned, Page } from "../../api/types";
import { params } from "../../place";
import { range } from "../../range";

export interface Weights {
  self: number;
  total: number;
  self_change?: number;
  total_change?: number;
}

export interface Profile extends Analysis {
  total: number;
  unit: "samples" | "ns" | "calls";
  interval_ns: number | null;
  without_stack: number;
  unnamed_modules: { module: string }[];
  baseline: { total: number } | null;
}

export interface TreeNode extends Weights {
  parent: number | null;
  name: string;
  kind: string;
  module?: string;
}

export interface Ranked extends Weights {
  name: string;
  process_id?: number | null;
  tid?: number | null;
  frame?: Frame;
}

export interface HotInstruction extends Weights, Pick<Frame, "file" | "line"> {
  address: string;
  symbol: string;
  text: string | null;
}

export interface Relative {
  relation: "caller" | "callee";
  name: string;
  total: number;
}

export interface Durations {
  count: number;
  total_ns: number;
  max_ns: number;
}

export interface Usage extends Analysis {
  from: number;
  bucket_ns: number;
  busy_percent: number[];
  series: (Pick<Owned, "pid" | "process"> & { name: string; busy_percent: number[] })[];
}

export interface Scheduled extends Analysis {
  switch_gaps: number;
}

export interface RunTime {
  name: string;
  cpu_ns: number;
  percent: number;
  runs: number;
  max_run_ns: number;
}

export interface Waits {
  name: string;
  waits: Durations;
  ready: Durations;
  preemptions: number;
}

export interface Wakes {
  waker: { name: string } | null;
  woken: { name: string };
  count: number;
  waits: Durations;
  ready: Durations;
}

export interface SystemCalls extends Pick<Owned, "pid" | "process"> {
  routine: Frame;
  status: string | null;
  status_name: string | null;
  calls: number;
  failures: number;
  returned: Durations;
}

interface Replies {
  usage: Usage;
  top: Profile & Page<Ranked>;
  tree: Profile & { truncated: boolean; nodes: TreeNode[] };
  calls: Profile & Page<Relative>;
  disassembly: Profile & Page<HotInstruction> & { missing_image: { detail: string; remedy: string } | null };
  export: unknown;
  time: Scheduled & Page<RunTime>;
  waits: Scheduled & Page<Waits> & Pick<Waits, "waits" | "ready">;
  wakes: Scheduled & Page<Wakes>;
  "system-calls": Scheduled & Page<SystemCalls> & { calls: number };
}

export const FILTER_PARAMS = ["process_id", "pid", "tid", "cpu"];

/** With the URL's range and filters. */
export function cpuCall<Route extends keyof Replies>(trace: string, route: Route, query: Query): Call<Replies[Route]> {
  return new Call("GET", `${of(trace)}/cpu/${route}`, { ...range(), ...params(...FILTER_PARAMS), ...query });
}

export const counters = (trace: string) =>
  new Call<Page<{ source: number; name: string }>>("GET", `${of(trace)}/cpu/counters`);
