import { Call, encode, type Query } from "../../api/call";
import { of } from "../../api/routes";
import type { Frame, Owned, Page } from "../../api/types";
import { params } from "../../place";

const MAX_MODULES = 1000;

export interface IptEvent extends Owned {
  id: number;
  ts: number;
  tid: number | null;
  trigger: string | null;
  bytes: number | null;
  wrapped: boolean;
}

export interface Searched {
  decoded: { events: number; incomplete: number } | null;
}

export interface Gap {
  reason: string;
  address: string | null;
  module: string | null;
  key: string | null;
  instruction: number;
  detail: string;
  remedy: string;
}

export interface Summary {
  instructions: number;
  bytes: number;
  skipped_bytes: number;
  import_optimization: "on" | "off" | "either";
  returns: { checked: number; failed: number };
  packets: Record<string, number>;
  gaps: Gap[];
  warnings: string[];
}

export interface CallRow {
  node: number;
  parent: number | null;
  depth: number;
  via: "call" | "jump" | "interrupt" | "system_call" | "resume" | "start" | "return" | "gap";
  target: Frame | null;
  site: Frame | null;
  ending: "returned" | "open" | "unknown";
  first_instruction: number;
  instructions: number;
  duration_ns: number | null;
  descendants: number;
  cut: boolean;
  repeats: number;
  gap: number | null;
}

export interface Instruction {
  index: number;
  frame: Frame;
  text: string;
  entry: "start" | "resume" | "interrupt" | "gap" | null;
  target: Frame | null;
  taken: boolean | null;
}

export interface Packet {
  offset: number;
  type: string;
  value: string | null;
  raw: string;
}

export interface PathModule {
  name: string;
  base: string;
  key: string | null;
  code: "image" | "dump" | "missing";
}

export interface Side {
  instruction: number;
  node: number;
  ways: { to: Frame; count: number }[];
}

export interface Difference {
  kind: "parting" | "omission" | "loop";
  branch: Frame;
  good: Side;
  bad: Side;
}

export interface PathDiff extends Page<Difference> {
  verdict: string;
  warnings: string[];
  alignment: { method: string };
  first: Difference | null;
}

export interface Total {
  frame: Frame;
  to: Frame | null;
  runs: number;
  instructions: number | null;
  events: number;
  first_event_id: number;
}

interface DecodeViews {
  summary: Summary;
  calls: Page<CallRow>;
  instructions: Page<Instruction>;
  packets: Page<Packet>;
}

/** Those of the URL that say where the code comes from. */
export const CODE_PARAMS = ["image", "dump", "import_optimization"];

const withCode = (query: Query) => ({ ...query, ...params(...CODE_PARAMS) });

export const iptEvents = (trace: string, query: Query) =>
  new Call<Page<IptEvent> & Searched>("GET", `${of(trace)}/ipt`, query.through ? withCode(query) : query);
export const iptTotals = (trace: string, query: Query) =>
  new Call<Page<Total> & Searched>("GET", `${of(trace)}/ipt/totals`, withCode(query));
export const pathDiff = (trace: string, query: Query) =>
  new Call<PathDiff>("GET", `${of(trace)}/ipt/diff`, withCode(query));

/** The calls about one recorded path. */
export class PathCalls {
  constructor(
    readonly trace: string,
    readonly event: string,
  ) {}

  decode<View extends keyof DecodeViews>(view: View, query: Query = {}): Call<DecodeViews[View]> {
    return new Call("POST", this.route("decode"), withCode({ view, ...query }));
  }

  modules(): Call<{ items: PathModule[] }> {
    return new Call("GET", this.route("modules"), withCode({ limit: MAX_MODULES }));
  }

  codeDump(): Call<unknown> {
    return new Call("GET", this.route("dump"), withCode({}));
  }

  private route(name: string): string {
    return `${of(this.trace)}/ipt/${encode(this.event)}/${name}`;
  }
}
