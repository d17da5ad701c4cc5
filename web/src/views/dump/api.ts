import { Call, type Query } from "../../api/call";
import { of } from "../../api/routes";
import type { Finding, Frame, Owned, Page } from "../../api/types";

export interface Walked {
  stack: (Frame & { found_by: string })[] | null;
  stack_end: { reason: string; text: string; needs: unknown[] } | null;
}

export interface Fault {
  code: string;
  name: string | null;
  parameters: { value: string; meaning: string | null; reading: string | null; frame: Frame | null }[];
  tid: number | null;
  registers: Record<string, string> | null;
}

export interface Signature {
  id: string;
  text: string;
}

export interface DumpProcessor {
  cpu: number;
  crashed: boolean;
  idle: boolean | null;
  deep_idle: boolean | null;
  in_dpc: boolean | null;
  waiting_on_ipi: boolean | null;
  froze: boolean | null;
  never_woke: boolean;
  last_dpc_ts: number | null;
  last_isr_ts: number | null;
  tid: number | null;
  frame: Frame | null;
}

export interface Logger {
  id: number;
  name: string | null;
  source: string;
  buffers: number;
  events: number;
}

export interface Dump extends Walked {
  kind: string;
  architecture: string;
  ts: number;
  time: string | null;
  uptime_ns: number | null;
  memory_bytes: number;
  findings: Pick<Finding, "severity" | "text">[];
  exception: Fault | null;
  bugcheck: Fault | null;
  signature: Signature | null;
  processors: DumpProcessor[];
  hypervisor: { product: string } | null;
  loggers: Logger[];
  awaits_symbols: boolean;
  warnings: string[];
}

export interface DumpThread extends Owned, Walked {
  tid: number;
  name: string | null;
  state: string | null;
  wait_reason: string | null;
  suspend_count: number | null;
  age_ns: number | null;
  faulted: boolean | null;
}

export interface FaultGroup {
  signature: Signature;
  count: number;
  last_time: string | null;
  dumps: { trace: string; name: string; code: string; code_name: string | null }[];
}

export const dump = (trace: string) => new Call<Dump>("GET", `${of(trace)}/dump`);
export const threads = (trace: string, query: Query) =>
  new Call<Page<DumpThread>>("GET", `${of(trace)}/threads`, query);
export const faults = (query: Query) => new Call<Page<FaultGroup>>("GET", "/faults", query);
