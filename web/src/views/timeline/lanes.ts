import { Call, type Query } from "../../api/call";
import * as routes from "../../api/routes";
import type { NamedSeries, OpenTrace, Timeline } from "../../api/types";
import { compareNames, sum } from "../../lists";
import { exactly } from "../../range";
import { bytesPerSecond, compact, NANOS_PER_SECOND, percent, plural, processName } from "../../ui/format";
import { seriesColour } from "../../ui/plot";
import type { Usage } from "../cpu/api";
import { lossText } from "../trace_labels";
import type { LaneName } from "../view";
import type { Areas, Marks, Shades, Track } from "./track";

export const BUCKETS = 300;

const NAMED_PROCESSES = 5;
const PALEST_SHADE = 0.1;

/** What a lane loads from. `base` has the buckets, which every lane shares. */
interface Context {
  trace: OpenTrace;
  base: Timeline;
  signal: AbortSignal;
}

export interface Lane {
  title: string;
  /** The lane is there if the trace can answer one of these. Without any, it always is. */
  questions?: readonly string[];
  /** The view that the title leads to is the one that shows this route. */
  route?: string;
  /** Whether it is as low as a row of marks while it loads. */
  isThin?: boolean;
  load: (context: Context) => Track | Promise<Track>;
}

function get<Reply>({ trace, base, signal }: Context, route: string, query: Query = {}): Promise<Reply> {
  const buckets = { ...exactly(base.coverage), buckets: BUCKETS };
  return new Call<Reply>("GET", `${routes.of(trace.id)}/${route}`, { ...buckets, ...query }).load(signal);
}

function eventRate({ base }: Context): Areas {
  const values = base.counts.map((count) => (count * NANOS_PER_SECOND) / base.bucket_ns);
  const series = [{ label: "Events", values, colour: "series-7" }];
  return { kind: "areas", series, format: (rate) => `${compact(rate)}/s`, isRootScale: true };
}

async function cpuUse(context: Context): Promise<Areas> {
  const usage = await get<Usage>(context, "cpu/usage", { series: NAMED_PROCESSES });
  const { counts, bucket_ns: width } = context.base;
  const spread = ({ busy_percent: shares }: Pick<Usage, "busy_percent">) =>
    counts.map((_, bucket) => shares[Math.floor((bucket * width) / usage.bucket_ns)] ?? 0);
  const named = usage.series.map((one, index) => ({
    label: processName(one) || "Unknown",
    values: spread(one),
    colour: seriesColour(index),
  }));
  const rest = spread(usage).map((all, bucket) => Math.max(all - sum(named.map((one) => one.values[bucket])), 0));
  return { kind: "areas", series: [...named, { label: "Others", values: rest, colour: "series-7" }], format: percent };
}

async function idleStates(context: Context): Promise<Shades> {
  const { series } = await get<NamedSeries>(context, "power/timeline", { metric: "idle_state" });
  const states = [...new Set(["C0", ...series.map(({ name }) => name)])].sort(compareNames);
  const shadeOf = (state: string) => 1 - ((1 - PALEST_SHADE) * states.indexOf(state)) / Math.max(states.length - 1, 1);
  const rows = [...new Set(series.map(({ cpu }) => cpu))].map((cpu) => {
    const own = series.filter((one) => one.cpu === cpu);
    const shares = (bucket: number) => own.map(({ name, values }) => ({ name, share: values[bucket] ?? 0 }));
    const shades = context.base.counts.map((_, bucket) => {
      const known = sum(shares(bucket).map(({ share }) => share));
      return known > 0 ? sum(shares(bucket).map(({ name, share }) => share * shadeOf(name))) / known : null;
    });
    const describe = (bucket: number) =>
      shares(bucket)
        .flatMap(({ name, share }) => (share > 0 ? [`${name} ${percent(share)}`] : []))
        .join(", ");
    return { label: `CPU ${cpu ?? "?"}`, shades, describe };
  });
  return { kind: "shades", colour: "series-2", rows, summary: "faint is asleep" };
}

/** Series of amounts in each bucket, as amounts in each `unitNs`. */
function rates(route: string, labels: Record<string, [string, number]>, unitNs: number, format: Areas["format"]) {
  return async (context: Context): Promise<Areas> => {
    const reply = await get<NamedSeries>(context, route);
    const series = Object.entries(labels).map(([name, [label, colour]]) => {
      const amounts = reply.series.find((one) => one.name === name)?.values;
      const values = context.base.counts.map((_, at) => ((amounts?.[at] ?? 0) * unitNs) / context.base.bucket_ns);
      return { label, values, colour: seriesColour(colour) };
    });
    return { kind: "areas", series, format };
  };
}

function occurrences(noun: string, colour: string, counts: readonly number[]): Marks {
  const describe = (count: number) => plural(count, noun);
  return { kind: "marks", colour, counts, areInstants: true, describe, summary: compact(sum(counts)) };
}

async function iptEvents(context: Context): Promise<Marks> {
  const { counts } = await get<Timeline>(context, "timeline", { name: "ProcessorTrace" });
  return occurrences("recorded path", "series-4", counts);
}

async function snapshots({ trace, base, signal }: Context): Promise<Marks> {
  const bucket = `(ts - ${base.from}) / ${base.bucket_ns}`;
  const sql = `SELECT ${bucket}, count(*) FROM heap_snapshots WHERE ts >= ${base.from} GROUP BY 1 ORDER BY 1 LIMIT ${BUCKETS}`;
  // The first call reads every snapshot, which can take longer than a query is usually given.
  const call = new Call<{ rows: [number, number][] }>("POST", `${routes.of(trace.id)}/query`, { timeout: "600s" }, sql);
  const byBucket = new Map((await call.load(signal)).rows);
  const counts = base.counts.map((_, index) => byBucket.get(index) ?? 0);
  return occurrences("heap snapshot", "series-1", counts);
}

function loss({ trace, base }: Context): Marks {
  const heldFrom = trace.whole_from_ts ?? -Infinity;
  const [lost, expired] = [1, 2];
  const counts = base.lossy.map((isLossy, bucket) =>
    isLossy ? lost : base.from + bucket * base.bucket_ns < heldFrom ? expired : 0,
  );
  const when = trace.kind === "etl" ? "The file does not say when it lost events" : "Events were lost here";
  const describe = (what: number) => ["Nothing was lost", when, "Events have expired here"][what] ?? "";
  const summary = lossText(base.coverage) || (base.coverage.expired ? "expired" : "none");
  return { kind: "marks", colour: "series-3", counts, areInstants: false, describe, summary };
}

export const LANES: Record<LaneName, Lane> = {
  events: { title: "Events", route: "/events", load: eventRate },
  cpu: { title: "CPU", questions: ["cpu_samples", "cpu_time"], route: "/cpu", load: cpuUse },
  idle: { title: "Idle states", questions: ["idle_states"], route: "/power", load: idleStates },
  interrupts: {
    title: "DPCs and ISRs",
    questions: ["interrupts"],
    route: "/interrupts",
    load: rates("interrupts/timeline", { dpc: ["DPCs", 6], isr: ["ISRs", 1] }, 100, percent),
  },
  network: {
    title: "Network",
    questions: ["network"],
    route: "/network",
    load: rates(
      "network/timeline",
      { received_bytes: ["Received", 5], sent_bytes: ["Sent", 4] },
      NANOS_PER_SECOND,
      bytesPerSecond,
    ),
  },
  disk: {
    title: "Disk",
    questions: ["disk"],
    route: "/disk",
    load: rates(
      "disk/timeline",
      { read_bytes: ["Read", 0], write_bytes: ["Written", 1] },
      NANOS_PER_SECOND,
      bytesPerSecond,
    ),
  },
  ipt: { title: "Intel PT", questions: ["ipt"], route: "/ipt", isThin: true, load: iptEvents },
  snapshots: { title: "Snapshots", questions: ["heap_leaks"], route: "/heap", isThin: true, load: snapshots },
  loss: { title: "Loss", isThin: true, load: loss },
};
