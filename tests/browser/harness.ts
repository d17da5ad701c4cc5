import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { after, before, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import type axe from "axe-core";
import type { Browser, Locator, Page } from "playwright-core";
import { launchChromium, newPage, PATIENCE_MS, settled, signIn } from "./browser";
import { Service } from "./service";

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

before(async () => {
  service = await Service.start();
  browser = await launchChromium();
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
    const page = await newPage(browser);
    const refusals = new Set<number>();
    const faults = collectFaults(page, running.origin, refusals);
    const open = async (place: string) => {
      await signIn(page, running);
      await page.goto(`${running.origin}/#${place}`);
    };
    try {
      await body({ page, service: running, open, expectRefusal: (status) => refusals.add(status) });
    } finally {
      await page.context().close();
    }
    assert.deepEqual(faults, []);
  });
}

/** Runs axe on what the page shows: all its rules in the light theme, and those of colour in the dark one too. */
export async function assertAccessible(page: Page): Promise<void> {
  await settled(page);
  if (!(await page.evaluate(() => "axe" in window))) {
    await page.evaluate(readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8"));
  }
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    const options: axe.RunOptions = { resultTypes: ["violations"], preload: false };
    if (colorScheme === "dark") options.runOnly = ["color-contrast", "link-in-text-block"];
    const violations = await page.evaluate(async (given) => {
      const results = await (window as unknown as { axe: typeof axe }).axe.run(given);
      return results.violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 200)}`));
    }, options);
    assert.deepEqual(violations, [], `${colorScheme} ${page.url()}\n${violations.join("\n")}`);
  }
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

export async function dropFiles(target: Locator, files: Record<string, Buffer>): Promise<void> {
  const contents = Object.entries(files).map(([name, bytes]) => ({ name, bytes: [...bytes] }));
  const dataTransfer = await target.page().evaluateHandle((all) => {
    const transfer = new DataTransfer();
    for (const { name, bytes } of all) transfer.items.add(new File([new Uint8Array(bytes)], name));
    return transfer;
  }, contents);
  await target.dispatchEvent("drop", { dataTransfer });
}

/** Types into a field, and presses Enter. */
export async function enter(page: Page, label: string, text: string): Promise<void> {
  await page.getByLabel(label, { exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

/** Drags across the timeline, between two shares of its width. */
export async function dragTimeline(page: Page, from: number, to: number): Promise<void> {
  await settled(page);
  const box = await page.locator(".timeline .u-over").boundingBox();
  assert(box);
  await page.mouse.move(box.x + box.width * from, box.y + 10);
  await page.mouse.down();
  await page.mouse.move(box.x + box.width * to, box.y + 10, { steps: 3 });
  await page.mouse.up();
}
