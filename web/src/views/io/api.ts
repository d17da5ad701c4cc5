import { Call, type Query } from "../../api/call";
import { of } from "../../api/routes";
import type { Owned, Page } from "../../api/types";
import { params } from "../../place";
import { range } from "../../range";
import type { SeriesReply } from "../series";
import type { Checked } from "../unknown_layouts";

export interface Flow extends Owned {
  protocol: string | null;
  local: string | null;
  remote: string | null;
  sent_bytes: number;
  received_bytes: number;
  retransmits: number;
  connects: number;
  accepts: number;
  failures: number;
}

export interface Identity extends Owned {
  file?: string | null;
  key?: string | null;
  operation: string | null;
}

export interface Total extends Identity {
  count: number;
  read_bytes: number;
  write_bytes: number;
  failures: number;
  total_ns: number;
  latency: { p50_ns: number; p99_ns: number; max_ns: number } | null;
}

export interface Operation extends Identity {
  start_ts: number;
  duration_ns: number;
  bytes: number;
  status: string | null;
  status_name: string | null;
  event_id: number;
}

interface NetworkReplies {
  connections: Checked & Page<Flow>;
  timeline: SeriesReply;
}

/** Disk requests, file operations, hard faults and the registry have the same routes below their own. */
interface OperationReplies {
  "": Checked & Page<Total>;
  "/slowest": Checked & Page<Operation>;
  "/timeline": SeriesReply;
}

/** With the URL's range and filters. */
export function networkCall<Route extends keyof NetworkReplies>(trace: string, route: Route, query: Query) {
  const filters = params("process_id", "pid", "protocol", "address", "port");
  return new Call<NetworkReplies[Route]>("GET", `${of(trace)}/network/${route}`, { ...range(), ...filters, ...query });
}

/** Over the URL's range. */
export function operationsCall<Route extends keyof OperationReplies>(
  trace: string,
  subject: string,
  route: Route,
  query: Query,
) {
  return new Call<OperationReplies[Route]>("GET", `${of(trace)}/${subject}${route}`, { ...range(), ...query });
}
