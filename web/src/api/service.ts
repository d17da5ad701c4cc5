// The routes and replies that are about the service, and not about one trace.

import { Call, encode, type Query } from "./call";

export interface Session {
  id: string;
  trace: string | null;
  state: "running" | "restarting" | "stopped";
  always_on: boolean;
  duration_ns: number | null;
  problem: { detail: string; remedy: string } | null;
  warnings: string[];
}

export interface SourceStatus {
  name: string;
  available: boolean;
  reason: string | null;
  remedy: string | null;
}

export interface Status {
  platform: "windows" | "linux";
  sources: SourceStatus[];
  always_on: { recording: boolean; trace: string | null; reason: string | null; remedy: string | null };
  sessions: Session[];
  lost: { events: number; buffers: number };
  cost: { cpu_percent: number; memory_bytes: number; disk_bytes: number; disk_free_bytes: number };
}

export interface Preset {
  name: string;
  summary: string;
  sources: string[];
}

export const status = () => new Call<Status>("GET", "/status");
export const profiles = () => new Call<{ presets: Preset[] }>("GET", "/profiles");
export const startSession = (query: Query) => new Call<Session>("POST", "/sessions", query);
export const stopSession = (id: string) => new Call<Session>("DELETE", `/sessions/${encode(id)}`);
