// Each view of a trace of 5 million made-up events: how much it asks for, and how long it takes beside its calls.
// `--scale N` multiplies the events.

import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import type { Page } from "playwright-core";
import { launchChromium, newPage, settled, signIn, tabsOf, UNSETTLED } from "./browser";
import { Service } from "./service";

const SCALE = Number(parseArgs({ options: { scale: { type: "string" } } }).values.scale ?? 1);
const EVENTS = 5_000_000 * SCALE;
const ROUNDS = 3;
const POLL_MS = 100;
const TICK_MS = 10; // in which Linux counts CPU time
const PATIENCE_MS = 600_000;
const FLOOR_MS = 200;
const MAX_REPLY_BYTES = 1_000_000 * SCALE; // all the events would be gigabytes
const MAX_LISTED_EVENTS = 300; // a screenful, rounded up to pages, and what a seek skips

interface Drawing {
  drawnMs: number;
  /** While any call was waiting for its answer. */
  apiMs: number;
  bytes: number;
  listedEvents: number;
  problems: number;
}

/** The demo, played over and over. */
async function largeTrace(service: Service): Promise<string> {
  const start = "/sessions?replay.trace=demo&replay.speed=0&replay.loop=true&max_bytes=8GB";
  const { id, trace } = await service.call<{ id: string; trace: string }>("POST", start);
  while ((await service.call<{ events: number }>("GET", `/traces/${trace}`)).events < EVENTS) await sleep(POLL_MS);
  await service.call("DELETE", `/sessions/${id}`);
  return trace;
}

/** Runs in the page. It goes to a hash, or scrolls the events to a share of their length. */
async function timeDrawing({ move, unsettled }: { move: string | number; unsettled: string }): Promise<Drawing> {
  const painted = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  performance.clearResourceTimings();
  const start = performance.now();
  const list = document.querySelector(".virtual");
  if (typeof move === "string") location.hash = move;
  else list?.scrollTo(0, move * list.scrollHeight);
  await painted();
  do await painted();
  while (document.querySelector(unsettled));
  const drawnMs = performance.now() - start;

  const calls = performance.getEntriesByType("resource") as PerformanceResourceTiming[];
  let [apiMs, busyUntil, bytes, listedEvents] = [0, start, 0, 0];
  for (const { name, startTime, responseEnd, decodedBodySize } of calls) {
    apiMs += Math.max(responseEnd - Math.max(startTime, busyUntil), 0);
    busyUntil = Math.max(busyUntil, responseEnd);
    bytes += decodedBodySize;
    const { pathname, searchParams } = new URL(name);
    if (pathname.endsWith("/events")) listedEvents += Number(searchParams.get("limit"));
  }
  return { drawnMs, apiMs, bytes, listedEvents, problems: document.querySelectorAll("[role=alert]").length };
}

const allowedMs = ({ apiMs }: Drawing) => Math.max(2 * apiMs, FLOOR_MS);

/** The service's CPU time and memory so far. */
function usage(): { cpuMs: number; mb: number; peakMb: number } {
  const [userTicks, systemTicks] = readFileSync(`/proc/${service.pid}/stat`, "utf8").split(" ").slice(13, 15);
  const status = readFileSync(`/proc/${service.pid}/status`, "utf8");
  const mb = (label: string) => Number(new RegExp(`${label}:\\s*(\\d+)`).exec(status)?.[1]) / 1000;
  return { cpuMs: (Number(userTicks) + Number(systemTicks)) * TICK_MS, mb: mb("VmRSS"), peakMb: mb("VmHWM") };
}

/** Prints what it cost the service, as tests/bench/growth.py reads it. The time is rounded up. */
async function withCost<Result>(title: string, action: () => Promise<Result>): Promise<Result> {
  writeFileSync(`/proc/${service.pid}/clear_refs`, "5"); // the peak starts afresh
  const before = usage();
  const result = await action();
  const { cpuMs, peakMb } = usage();
  const memory = `${Math.max(peakMb - before.mb, 0).toFixed(1)} MB, holds`;
  console.log(`cost: ${title}; ${events} events; ${cpuMs - before.cpuMs + TICK_MS} CPU ms; ${memory}`);
  return result;
}

/** The best of a few rounds counts. Returns whether it met its targets. */
async function measure(page: Page, title: string, from: string, move: string | number): Promise<boolean> {
  const rounds: Drawing[] = [];
  while (rounds.length < ROUNDS && !rounds.some((round) => round.drawnMs <= allowedMs(round))) {
    await page.evaluate((hash) => (location.hash = hash), "#/");
    await settled(page);
    await page.evaluate((hash) => (location.hash = hash), from);
    await settled(page);
    const draw = () => page.evaluate(timeDrawing, { move, unsettled: UNSETTLED });
    rounds.push(await (rounds.length === 0 ? withCost(title, draw) : draw()));
  }
  const best = rounds.reduce((a, b) => (a.drawnMs / allowedMs(a) <= b.drawnMs / allowedMs(b) ? a : b));
  const { drawnMs, apiMs, bytes, listedEvents, problems } = best;
  const isMet =
    drawnMs <= allowedMs(best) && bytes <= MAX_REPLY_BYTES && listedEvents <= MAX_LISTED_EVENTS && problems === 0;
  const times = `${drawnMs.toFixed(0)} ms (calls ${apiMs.toFixed(0)}, at most ${allowedMs(best).toFixed(0)})`;
  const asked = `${(bytes / 1000).toFixed(0)} KB, ${listedEvents} events${problems > 0 ? ", shows a problem" : ""}`;
  console.log(`  ${title.padEnd(24)} ${times.padEnd(44)} ${asked.padEnd(24)} ${isMet ? "ok" : "MISSED"}`);
  return isMet;
}

const service = await Service.start();
const browser = await launchChromium();
let events = 0;
try {
  const id = await largeTrace(service);
  events = (await service.call<{ events: number }>("GET", `/traces/${id}`)).events;
  const trace = `#/traces/${id}`;
  const page = await newPage(browser);
  page.setDefaultTimeout(PATIENCE_MS);
  await signIn(page, service);
  await page.goto(`${service.origin}/${trace}/sql`);
  console.log(`\nThe page's views of ${events} made-up events`);
  const results: boolean[] = [];
  for (const [title, hash] of await tabsOf(page)) {
    results.push(await measure(page, title, `${trace}/${title === "SQL" ? "events" : "sql"}`, hash));
  }
  results.push(await measure(page, "Events, to the middle", `${trace}/events`, 0.5));
  results.push(await measure(page, "Events, to the end", `${trace}/events`, 1));
  process.exitCode = results.every(Boolean) ? 0 : 1;
} finally {
  await browser.close();
  await service.stop();
}
