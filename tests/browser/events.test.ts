import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { delimiter, dirname } from "node:path";
import type { Page, Route } from "playwright-core";
import { column, distinct, eventually, fact, pageTest, pickFile, rows } from "./harness";
import { etlFileWithoutSchema, MANIFEST } from "./inputs";

const EVENTS = "/traces/demo/events";

const times = async (page: Page) => (await column(page, "Events", "Time (s)")).map(Number);

async function enter(page: Page, label: string, text: string): Promise<void> {
  await page.getByLabel(label, { exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

async function isWithin(page: Page, from: number, to: number): Promise<boolean> {
  const shown = await times(page);
  return shown.length > 0 && shown.every((time) => time >= from && time < to);
}

pageTest("filters narrow the events, and reload and back keep them", async ({ page, open }) => {
  await open(EVENTS);
  await page.getByLabel("Process", { exact: true }).selectOption({ label: "inventory.exe (3480)" });
  await eventually(() => distinct(page, "Events", "Process"), ["inventory.exe (3480)"]);
  await enter(page, "From", "100");
  await enter(page, "To", "110s");
  await eventually(() => isWithin(page, 100, 110), true);
  const filtered = await times(page);

  await page.getByRole("link", { name: "Overview" }).click();
  await page.getByRole("link", { name: "Events", exact: true }).click();
  await page.reload();
  await eventually(() => times(page), filtered);
  assert.equal(await page.getByLabel("From").inputValue(), "100s");
  await page.getByRole("button", { name: "Clear" }).click();
  await eventually(async () => (await times(page))[0], 0);
  await page.goBack();
  await eventually(() => times(page), filtered);
});

pageTest("text is searched for, and no match says so", async ({ page, open }) => {
  await open(EVENTS);
  await page.getByLabel("Text").fill("PRICING.dll");
  await eventually(() => distinct(page, "Events", "Process"), ["orders.exe (4312)"]);
  await page.getByLabel("Text").fill("in no event");
  await page.getByText("No events match").waitFor();
});

pageTest("a malformed time is explained, and can be corrected", async ({ page, open, expectRefusal }) => {
  await open(EVENTS);
  expectRefusal(400);
  await enter(page, "From", "noon");
  assert.match(await page.getByRole("alert").last().innerText(), /noon/);
  await enter(page, "From", "-10s");
  await eventually(() => isWithin(page, 290, 301), true);
});

pageTest("a drag across the timeline chooses a range", async ({ page, open }) => {
  await open(EVENTS);
  const box = await page.getByRole("img", { name: "Events over time" }).boundingBox();
  assert(box);
  await page.mouse.move(box.x + box.width * 0.5, box.y + 10);
  await page.mouse.down();
  await page.mouse.move(box.x + box.width * 0.6, box.y + 10);
  await page.mouse.up();
  await eventually(() => isWithin(page, 149, 181), true);
  assert.equal(Math.round(parseFloat(await page.getByLabel("To", { exact: true }).inputValue())), 180);
  await page.getByRole("link", { name: "Zoom out" }).click();
  await eventually(async () => (await times(page))[0], 0);
});

pageTest("pages follow one another, and a new filter starts at the first", async ({ page, service, open }) => {
  const { items } = await service.call<{ items: { ts: number }[] }>("GET", `${EVENTS}?limit=400`);
  const expected = items.map(({ ts }) => ts / 1e9);
  await open(EVENTS);
  await eventually(() => times(page), expected.slice(0, 200));
  await page.getByRole("button", { name: "Next" }).click();
  await eventually(() => times(page), expected.slice(200));
  await page.getByRole("button", { name: "Previous" }).click();
  await eventually(() => times(page), expected.slice(0, 200));
  await page.getByRole("button", { name: "Next" }).click();
  await page.getByLabel("Order").selectOption("Newest first");
  await eventually(async () => (await times(page))[0], 300);
});

pageTest("the keyboard walks the events, with the fields and stack of each", async ({ page, open }) => {
  await open(`${EVENTS}?tid=4328`);
  const type = page.getByLabel("Event type");
  await type.selectOption(await type.locator("option", { hasText: "Sample" }).first().getAttribute("value"));
  await eventually(() => distinct(page, "Events", "Stack"), ["yes"]);
  await rows(page, "Events").first().focus();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("ArrowDown");
  const third = (await column(page, "Events", "Time (s)"))[2] ?? "";
  const detail = page.getByRole("region", { name: "Selected event" });
  await eventually(() => fact(detail, "Time"), `${third} s`);
  assert.equal(await fact(detail, "ThreadID"), "4328");
  assert.match(await detail.getByRole("list", { name: "Stack" }).innerText(), /orders!Worker::run/);
});

pageTest("an added manifest gives a raw event its fields and message", async ({ page, service, open }) => {
  await open(`/traces/${await service.import("shop.etl", etlFileWithoutSchema())}/events`);
  await rows(page, "Events").last().click();
  assert.equal(await fact(page, "raw"), "2a000000");
  await pickFile(page, "Add manifest…", "shop.man", MANIFEST);
  await page.getByRole("region", { name: "Selected event" }).getByText("Sold 42 items.").waitFor();
  assert.equal(await fact(page, "Items"), "42");
});

pageTest("a slow reply never replaces a newer one", async ({ page, open }) => {
  await open(EVENTS);
  await rows(page, "Events").first().waitFor();
  const held = new Promise<Route>((resolve) => void page.route(/\/events\?tid=88&/, resolve));
  await enter(page, "Thread", "88");
  const slow = await held;
  const abandoned = page.waitForEvent("requestfailed", (request) => request === slow.request());
  await enter(page, "Thread", "4328");
  await eventually(() => distinct(page, "Events", "Thread"), ["4328"]);
  await slow.continue();
  await abandoned;
  assert.deepEqual(await distinct(page, "Events", "Thread"), ["4328"]);
});

pageTest("the copied curl line runs in a shell and holds no token", async ({ page, service, open }) => {
  await open(`${EVENTS}?tid=4328&search=${encodeURIComponent("$(exit) `x` !\"'")}`);
  await page.getByRole("button", { name: "Copy as curl" }).click();
  await page.getByRole("button", { name: "Copied" }).waitFor();
  const line = await page.evaluate(() => navigator.clipboard.readText());
  assert(!line.includes(service.token));
  const PATH = [dirname(process.env.ETWLENS_BINARY ?? ""), process.env.PATH].join(delimiter);
  const env = { PATH, ETWLENS_TOKEN: service.token };
  const reply = execFileSync("sh", ["-c", `${line} --silent --fail`], { env, encoding: "utf8" });
  assert.deepEqual((JSON.parse(reply) as { items: unknown[] }).items, []);
});
