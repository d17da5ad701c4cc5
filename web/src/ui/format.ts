import type { EventType, Owned } from "../api/types";

export const NANOS_PER_SECOND = 1e9;

const BYTE_UNITS = ["B", "KB", "MB", "GB", "TB"];
const TIME_UNITS = [
  { name: "d", nanos: 86_400e9, from: 172_800e9 },
  { name: "h", nanos: 3600e9, from: 7200e9 },
  { name: "min", nanos: 60e9, from: 120e9 },
  { name: "s", nanos: 1e9, from: 999.5e6 },
  { name: "ms", nanos: 1e6, from: 999.5e3 },
  { name: "µs", nanos: 1e3, from: 999.5 },
];

// The page is in English, and its times are typed back with a decimal point.
const grouped = new Intl.NumberFormat("en-US");
const abbreviated = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

/** To three digits, for what is not a whole number. */
export function decimal(value: number): string {
  return grouped.format(Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
}

export function count(value: number): string {
  return grouped.format(value);
}

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${Math.abs(value) === 1 ? "" : "s"}`;
}

/** In powers of 1024, as Windows shows sizes. */
export function bytes(value: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(Math.abs(value), 1)) / 10), BYTE_UNITS.length - 1);
  return `${decimal(value / 1024 ** power)} ${BYTE_UNITS[power] ?? ""}`;
}

export function bytesPerSecond(value: number): string {
  return `${bytes(value)}/s`;
}

export function perSecond(value: number): string {
  return `${decimal(value)}/s`;
}

/** Such as 1.2M, where there is little room. */
export function compact(value: number): string {
  return abbreviated.format(value);
}

/** `value` is from 0 to 100, as in the API. What is too small to show is still told from nothing. */
export function percent(value: number): string {
  if (value > 0 && value < 0.05) return "<0.1%";
  return `${grouped.format(Number(value.toFixed(1)))}%`;
}

export function megahertz(value: number): string {
  return value >= 1000 ? `${decimal(value / 1000)} GHz` : `${decimal(value)} MHz`;
}

export function signed(value: number, format: (size: number) => string): string {
  const sign = value > 0 ? "+" : "−";
  return (value === 0 ? "" : sign) + format(Math.abs(value));
}

export function duration(nanos: number): string {
  const unit = TIME_UNITS.find(({ from }) => Math.abs(nanos) >= from);
  return unit ? `${decimal(nanos / unit.nanos)} ${unit.name}` : `${decimal(nanos)} ns`;
}

/** Seconds since a trace's start. ETW's clock has seven decimals. */
export function seconds(ts: number, decimals = 7): string {
  return (ts / NANOS_PER_SECOND).toFixed(decimals);
}

/** How many decimals of a second tell times apart that are `nanos` from each other. */
export function decimalsFor(nanos: number): number {
  return Math.max(0, Math.min(9, Math.ceil(-Math.log10(nanos / NANOS_PER_SECOND) - 1e-9)));
}

/** An RFC 3339 time in UTC, to the second. */
export function dateTime(time: string): string {
  return `${time.replace("T", " ").replace(/(\.\d+)?Z$/, "")} UTC`;
}

/** Without the prefix that most providers share, which would fill a narrow column. */
export function shortProviderName(type: Pick<EventType, "provider" | "provider_name">): string {
  return type.provider_name?.replace(/^Microsoft-Windows-/, "") ?? type.provider;
}

export function processName({ pid, process }: Pick<Owned, "pid" | "process">): string {
  if (pid === null) return "";
  return process === null ? `pid ${pid}` : `${process} (${pid})`;
}

/** One of the API's snake_case names, for a reader. */
export function words(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");
}
