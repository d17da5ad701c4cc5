import { Call, type Query } from "../../api/call";
import { of } from "../../api/routes";
import type { Frame, Owned, Page } from "../../api/types";
import { range } from "../../range";
import type { SeriesReply } from "../series";
import type { Checked } from "../unknown_layouts";

export interface Processor {
  cpu: number;
  residency_ns: Record<string, number>;
  unknown_ns: number;
  wakes: Record<string, number>;
  never_woke: boolean;
  asleep_since_ts: number | null;
  mean_mhz: number | null;
  utility_percent: number | null;
  parked_percent: number | null;
}

export interface IdleState {
  state: string;
  periods: number;
  total_ns: number;
  max_ns: number;
  periods_by_bucket: number[];
  mean_expected_ns: number | null;
  mean_actual_ns: number | null;
  woke_early: number;
}

export interface Wake extends Owned {
  cause: "isr" | "dpc" | "thread" | "on_time" | "unexplained";
  routine: Frame | null;
  tid: number | null;
  wakes: number;
  mean_sleep_ns: number | null;
}

export interface StateChoice {
  scope: string;
  state: string;
  count: number;
  vetoes: { reason: string; count: number }[];
}

export interface InterruptTotal {
  kind: "dpc" | "isr";
  module: string | null;
  routine: Frame | null;
  cpu: number | null;
  count: number;
  total_ns: number;
  max_ns: number;
  over_limit: number;
}

export interface InterruptRun {
  ts: number;
  duration_ns: number;
  cpu: number;
  kind: "dpc" | "isr";
  routine: Frame;
  event_id: number;
}

interface Replies {
  power: Checked & { cpus: Processor[] };
  "power/timeline": SeriesReply;
  "power/idle": Checked & { bucket_limits_ns: number[]; states: IdleState[] };
  "power/wakes": Checked & Page<Wake> & { wakes: number };
  "power/selections": Checked & Page<StateChoice>;
  interrupts: Checked & Page<InterruptTotal>;
  "interrupts/longest": Checked & Page<InterruptRun>;
  "interrupts/timeline": SeriesReply;
}

/** Over the URL's range. */
export function powerCall<Route extends keyof Replies>(trace: string, route: Route, query: Query = {}) {
  return new Call<Replies[Route]>("GET", `${of(trace)}/${route}`, { ...range(), ...query });
}
