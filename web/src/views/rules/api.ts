import { Call, encode } from "../../api/call";
import { of } from "../../api/routes";
import type { Analysis, Page } from "../../api/types";

export interface Condition {
  when: string;
  with?: Record<string, string>;
  window?: string;
}

export interface Actions {
  keep?: { before?: string; after?: string };
  record?: { profile?: string; duration?: string };
  heap_snapshot?: boolean;
  dump?: boolean;
  webhook?: string;
}

export interface Definition extends Condition {
  name: string;
  trace?: string;
  actions?: Actions;
  cooldown?: string;
  max_firings?: string | number;
  max_bytes?: string;
}

export interface Rule {
  name: string;
  origin: "api" | "configuration";
  enabled: boolean;
  disabled_reason: string | null;
  definition: Partial<Definition>;
  sql: string;
  firings: number;
  bytes: number;
  unchecked_events: number;
  last_check: { time: string; value: number | null; reason: string } | null;
}

export interface Row {
  ts: number;
  time: string;
  value: number | null;
  details: Record<string, string | number | null>;
}

export interface Action {
  action: keyof Actions;
  state: "pending" | "done" | "failed";
  trace: string | null;
  note: string | null;
}

export interface Firing extends Row {
  id: number;
  rule: string;
  trace: string;
  actions: Action[];
}

export interface DryRun extends Page<Row>, Analysis {
  firings: number;
  held_back: number;
  highest_value: number | null;
}

export interface ReadyCondition {
  name: string;
  description: string;
  with: { name: string; description: string; default: string | null }[];
}

export interface Choices {
  conditions: ReadyCondition[];
  webhooks: string[];
}

const SHOWN_FIRINGS = 100;
const SHOWN_ROWS = 5;
const named = (name: string) => `/rules/${encode(name)}`;

export const choices = () => new Call<Choices>("GET", "/rule-choices");
export const rules = () => new Call<Page<Rule>>("GET", "/rules");
export const addRule = (rule: Definition) => new Call<Rule>("POST", "/rules", {}, JSON.stringify(rule));
export const deleteRule = (name: string) => new Call<null>("DELETE", named(name));
export const switchRule = (name: string, to: "enable" | "disable") => new Call<Rule>("POST", `${named(name)}/${to}`);
export const firings = () => new Call<Page<Firing>>("GET", "/firings", { limit: SHOWN_FIRINGS });
export const dryRun = (trace: string, condition: Condition, cooldown?: string) =>
  new Call<DryRun>(
    "POST",
    `${of(trace)}/rules/dry-run`,
    { limit: SHOWN_ROWS },
    JSON.stringify({ ...condition, cooldown }),
  );
