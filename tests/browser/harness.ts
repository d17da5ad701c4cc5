import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, before, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { type Browser, chromium, type Locator, type Page } from "playwright-core";
import { Service } from "./service";

const PATIENCE_MS = 30_000;
const RETRY_MS = 50;
const REFUSAL = /^Failed to load resource: the server responded with a status of (\d+)/;

export interface Visit {
  page: Page;
  service: Service;
  /** Signs in with a one-time link, then goes to a place such as "/traces/demo/events". */
  open: (place: string) => Promise<void>;
  /** Chromium logs each refused request as an error. This lets those with one status pass. */
  expectRefusal: (status: number) => void;
}

let service: Service | undefined;
let browser: Browser | undefined;

function findChromium(): string {
  const candidates = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  return candidates.find(existsSync) ?? assert.fail("No chromium is on PATH. Run scripts/setup browser.");
}

before(async () => {
  service = await Service.start();
  browser = await chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] });
});

after(async () => {
  await browser?.close();
  await service?.stop();
});

/** Chromium reports what breaks the content security policy as a console error too. */
function collectFaults(page: Page, origin: string, refusals: Set<number>): string[] {
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("console", (message) => {
    const isExpected = refusals.has(Number(REFUSAL.exec(message.text())?.[1]));
    if (message.type() === "error" && !isExpected) faults.push(message.text());
  });
  page.on("request", (request) => {
    if (!request.url().startsWith(`${origin}/`)) faults.push(`The page asked for ${request.url()}`);
  });
  return faults;
}

/** A test in a fresh browser profile. It fails on any console error, script error or request to another host. */
export function pageTest(name: string, body: (visit: Visit) => Promise<void>): void {
  test(name, async () => {
    assert(service && browser);
    const running = service;
    const permissions = ["clipboard-read", "clipboard-write"];
    const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, permissions });
    context.setDefaultTimeout(PATIENCE_MS);
    const page = await context.newPage();
    const refusals = new Set<number>();
    const faults = collectFaults(page, running.origin, refusals);
    const open = async (place: string) => {
      await page.goto(await running.signInLink());
      await page.getByRole("heading", { name: "Traces" }).waitFor();
      await page.goto(`${running.origin}/#${place}`);
    };
    try {
      await body({ page, service: running, open, expectRefusal: (status) => refusals.add(status) });
    } finally {
      await context.close();
    }
    assert.deepEqual(faults, []);
  });
}

/** Repeats `read` until it gives `expected`, or until patience runs out. */
export async function eventually<T>(read: () => Promise<T>, expected: T): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const actual = await read();
    try {
      assert.deepEqual(actual, expected);
      return;
    } catch (mismatch) {
      if (Date.now() > deadline) throw mismatch;
    }
    await setTimeout(RETRY_MS);
  }
}

export function rows(page: Page, table: string): Locator {
  return page.locator(`table[aria-label="${table}"] tbody tr`);
}

/** The texts under one heading of a table; none while the table is not there. */
export function column(page: Page, table: string, title: string): Promise<string[]> {
  return rows(page, table).evaluateAll((lines: HTMLTableRowElement[], wanted) => {
    const headings = [...(lines[0]?.closest("table")?.querySelectorAll("th") ?? [])];
    const index = headings.findIndex((heading) => heading.textContent === wanted);
    return lines.map((line) => line.cells[index]?.textContent ?? "");
  }, title);
}

export async function distinct(page: Page, table: string, title: string): Promise<string[]> {
  return [...new Set(await column(page, table, title))];
}

/** The value beside a name, in a list of facts or figures. */
export function fact(within: Page | Locator, name: string): Promise<string | null> {
  return within.getByText(name, { exact: true }).locator("xpath=self::dt/following-sibling::dd").first().textContent();
}

export async function pickFile(page: Page, button: string, name: string, buffer: Buffer): Promise<void> {
  const chooser = page.waitForEvent("filechooser");
  await page.getByRole("button", { name: button }).click();
  await (await chooser).setFiles({ name, mimeType: "application/octet-stream", buffer });
}
