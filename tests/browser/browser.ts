import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import type { Service } from "./service";

export const PATIENCE_MS = 30_000;
/** Whatever is still waiting for an answer. */
export const UNSETTLED = "[aria-busy], .loading, tr.pending";

export function launchChromium(): Promise<Browser> {
  const candidates = (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath =
    candidates.find(existsSync) ?? assert.fail("No chromium is on PATH. Run scripts/setup browser.");
  return chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-quic"],
    ignoreDefaultArgs: ["--hide-scrollbars"],
  });
}

/** In a fresh profile. ETWLENS_PAGE names a folder whose app.js and style.css replace the program's own. */
export async function newPage(browser: Browser, options: BrowserContextOptions = {}): Promise<Page> {
  const permissions = ["clipboard-read", "clipboard-write"];
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, permissions, ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const folder = process.env.ETWLENS_PAGE;
  for (const name of folder ? ["app.js", "style.css"] : []) {
    await context.route(`**/${name}`, (route) => route.fulfill({ path: join(folder ?? "", name) }));
  }
  return context.newPage();
}

export async function signIn(page: Page, service: Service): Promise<void> {
  await page.goto(await service.signInLink());
  await page.getByRole("heading", { name: "Traces" }).waitFor();
}

/** Waits until nothing is loading, and the page has been drawn. */
export async function settled(page: Page): Promise<void> {
  const frame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  do {
    await page.locator(UNSETTLED).first().waitFor({ state: "detached" });
    await page.evaluate(frame);
  } while ((await page.locator(UNSETTLED).count()) > 0);
}

/** The links of the open trace's tabs, by title. */
export async function tabsOf(page: Page): Promise<[title: string, hash: string][]> {
  const links = page.getByRole("navigation", { name: "Views of the trace" }).getByRole("link");
  await links.first().waitFor();
  return links.evaluateAll((all: HTMLAnchorElement[]) => all.map((link): [string, string] => [link.text, link.hash]));
}

export async function assertNoProblem(page: Page): Promise<void> {
  await settled(page);
  assert.deepEqual(await page.getByRole("alert").allInnerTexts(), [], page.url());
}
