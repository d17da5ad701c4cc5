// The parts of the API's replies that the page uses. /api/v1/openapi.json describes every field, and
// tests/browser/replies.ts lists the route of each reply.

export interface Page<Item> {
  items: Item[];
  next: string | null;
}

export interface NotRecorded {
  source: string | null;
  remedy: string;
}

export interface Coverage {
  from: number;
  to: number;
  lost: { events: number; buffers: number; outages: number };
  expired: boolean;
}

/** What the reply of any analysis may say about itself. */
export interface Analysis {
  not_recorded?: NotRecorded | null;
  coverage?: Coverage;
  warnings?: string[];
}

export interface Finding {
  severity: "fault" | "warning" | "note";
  text: string;
  from: number | null;
  to: number | null;
  route: string;
}

export interface Question {
  name: string;
  question: string;
  answerable: boolean;
  route: string;
  not_recorded: NotRecorded | null;
  problem: string | null;
}

export interface Overview {
  findings: Finding[];
  questions: Question[];
}

export interface Job {
  id: string;
  state: "queued" | "running" | "succeeded" | "failed" | "cancelled";
  progress: number;
  problem: { detail: string; remedy: string } | null;
  result?: unknown;
}

export interface Artifact {
  id: string;
  key: string | null;
}

export type TraceKind = "etl" | "heap_stream" | "dump" | "umdh" | "intel_pt" | "live" | "replay" | "excerpt" | "bundle";

export interface Trace {
  id: string;
  name: string;
  kind: TraceKind | null;
  state: "recording" | "complete" | "unreadable";
  made_up: boolean;
  start: string | null;
  first_ts: number;
  last_ts: number;
  duration_ns: number;
  events: number;
  whole_from_ts: number | null;
  bytes: number;
  lost: { events: number; buffers: number; outages: number };
  machine: { os_build: number | null; cpus: number | null; pointer_size: number | null };
  warnings: string[];
}

/** The trace that the page shows. While it records, its members are kept up to date. */
export interface OpenTrace extends Trace {
  questions: Question[];
}

export interface Process {
  pid: number;
  process_id: number;
  name: string | null;
  command_line: string | null;
  start_ts: number | null;
  end_ts: number | null;
}

export interface EventType {
  provider: string;
  provider_name: string | null;
  name: string;
  count: number;
}

export interface Timeline {
  from: number;
  bucket_ns: number;
  counts: number[];
  lossy: boolean[];
  coverage: Coverage;
}

/** The reply of the timelines of power, interrupts, the network and the disks. */
export interface NamedSeries {
  series: { cpu: number | null; name: string; values: (number | null)[] }[];
}

export interface SqlTable {
  name: string;
  description: string;
  columns: { name: string; type: string }[];
}

export interface SqlResult {
  columns: string[];
  rows: Value[][];
}

export interface Frame {
  address: string | null;
  module: string | null;
  function: string | null;
  symbol: string | null;
  file: string | null;
  line: number | null;
}

/** Whose an event or a snapshot is. */
export interface Owned {
  pid: number | null;
  process_id: number | null;
  process: string | null;
}

export type Value = string | number | boolean | null | Value[] | Fields;

export interface Fields {
  [name: string]: Value;
}

export interface Event extends Owned {
  id: number;
  ts: number;
  time: string;
  cpu: number;
  tid: number | null;
  provider: string;
  provider_name: string | null;
  name: string;
  opcode: number;
  level: number;
  stack_id: number | null;
  fields: Fields;
  labels?: Record<string, string>;
  message?: string;
  problem?: string;
}

export interface EventDetail extends Event {
  stack: Frame[] | null;
  stack_complete: boolean | null;
  header: { id: number; version: number; keyword: string; activity: string | null; payload_bytes: number };
  extended: Fields;
}
