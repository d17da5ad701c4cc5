import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import type { Page, Route } from "playwright-core";
import { settled } from "./browser";
import { column, distinct, enter, eventually, fact, pageTest, pickFile, rows } from "./harness";
import { etlFileWithoutSchema, MANIFEST } from "./inputs";

const EVENTS = "/traces/demo/events";

const times = async (page: Page) => (await column(page, "Events", "Time (s)")).map(Number);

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
  await settled(page); // the list has one row until it has been measured
  const filtered = await times(page);

  await page.getByRole("link", { name: "Overview" }).click();
  await page.getByRole("navigation").getByRole("link", { name: "Events" }).click();
  await page.reload();
  await eventually(() => times(page), filtered);
  assert.equal(await page.getByLabel("From").inputValue(), "100s");
  await page.getByRole("button", { name: "Clear" }).click();
  await eventually(async () => (await distinct(page, "Events", "Process")).length > 1, true);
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

/** Each row in sight as its number, time and name. */
async function rowsInSight(page: Page): Promise<[number, number, string][]> {
  await settled(page);
  return rows(page, "Events").evaluateAll((lines: HTMLTableRowElement[]) =>
    lines.map(({ ariaRowIndex, cells }): [number, number, string] => [
      Number(ariaRowIndex) - 2,
      Number(cells[0]?.textContent),
      cells[4]?.textContent ?? "",
    ]),
  );
}

async function scrollTo(page: Page, share: number): Promise<void> {
  await page.locator(".virtual").evaluate((list, to) => (list.scrollTop = to * list.scrollHeight), share);
}

for (const query of ["order=asc", "order=desc", "order=desc&cpu=1&from=20s&to=280s"]) {
  pageTest(`with ${query}, every place of the scroll bar shows the API's rows`, async ({ page, service, open }) => {
    const all = await service.everyItem<{ ts: number; name: string }>(`${EVENTS}?${query}`);
    await open(`${EVENTS}?${query}`);
    await page.getByText(`${all.length.toLocaleString("en-US")} events`).waitFor();
    for (const share of [0, 0.5, 0.013, 0.777, 0.99, 1]) {
      await scrollTo(page, share);
      const shown = await rowsInSight(page);
      assert(Math.abs((shown[0]?.[0] ?? NaN) - share * all.length) < 40, `row ${shown[0]?.[0]} at ${share}`);
      assert.deepEqual(
        shown,
        shown.map(([index]) => [index, Number(((all[index]?.ts ?? NaN) / 1e9).toFixed(7)), all[index]?.name]),
      );
    }
    assert.equal((await rowsInSight(page)).at(-1)?.[0], all.length - 1);
  });
}

pageTest(
  "the wheel moves by rows, a reload keeps the place, and a new filter starts at the top",
  async ({ page, open }) => {
    const top = async () => (await rowsInSight(page))[0]?.[0];
    await open(EVENTS);
    await rows(page, "Events").nth(3).hover();
    await page.mouse.wheel(0, 2400);
    await eventually(top, 100);
    await page.waitForURL(/row=/);
    await page.reload();
    await eventually(top, 100);
    await page.getByLabel("Order").selectOption("Newest first");
    await eventually(async () => (await rowsInSight(page))[0]?.slice(0, 2), [0, 300]);
  },
);

pageTest("the matches of a text grow as they are scrolled", async ({ page, open }) => {
  await open(`${EVENTS}?search=orders.exe`);
  await page.getByText("More than 100 events").waitFor();
  await scrollTo(page, 1);
  await page.getByText("More than 200 events").waitFor();
});

pageTest("an export holds every chosen event", async ({ page, service, open }) => {
  await open(`${EVENTS}?name=TcpIp/Send&from=100s`);
  const saving = page.waitForEvent("download");
  await page.getByRole("button", { name: "Export as JSON Lines" }).click();
  const lines = readFileSync(await (await saving).path(), "utf8")
    .trim()
    .split("\n");
  assert.deepEqual(
    lines.map((line) => JSON.parse(line) as unknown),
    await service.everyItem(`${EVENTS}?name=TcpIp/Send&from=100s`),
  );
});

pageTest("the keyboard walks the events, with the fields and stack of each", async ({ page, open }) => {
  await open(`${EVENTS}?tid=4328`);
  const type = page.getByLabel("Event type");
  await type.selectOption(await type.locator("option", { hasText: "Sample" }).first().getAttribute("value"));
  await eventually(() => distinct(page, "Events", "Stack"), ["yes"]);
  await page.getByRole("grid", { name: "Events" }).focus();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("ArrowDown");
  const third = (await column(page, "Events", "Time (s)"))[2] ?? "";
  const detail = page.getByRole("region", { name: "Selected event" });
  await eventually(() => fact(detail, "Time"), `${third} s`);
  assert.equal(await fact(detail, "ThreadID"), "4328");
  assert.match(await detail.getByRole("list", { name: "Stack" }).innerText(), /orders!Worker::run/);
  await page.keyboard.press("End");
  await eventually(async () => parseFloat((await fact(detail, "Time")) ?? "") > 250, true);
});

pageTest("an added manifest gives a raw event its fields and message", async ({ page, service, open }) => {
  await open(`/traces/${await service.import("shop.etl", etlFileWithoutSchema())}/events`);
  await rows(page, "Events").nth(1).click(); // until the list is measured, its last row is the header event
  assert.equal(await fact(page, "raw"), "2a000000");
  await pickFile(page, "Add manifest…", "shop.man", MANIFEST);
  await page.getByRole("region", { name: "Selected event" }).getByText("Sold 42 items.").waitFor();
  assert.equal(await fact(page, "Items"), "42");
});

pageTest("a slow reply never replaces a newer one", async ({ page, open }) => {
  await open(EVENTS);
  await rows(page, "Events").first().waitFor();
  const held = new Promise<Route>((resolve) => void page.route(/\/events\?.*tid=88&/, resolve));
  await enter(page, "Thread", "88");
  const slow = await held;
  const abandoned = page.waitForEvent("requestfailed", (request) => request === slow.request());
  await enter(page, "Thread", "4328");
  await eventually(() => distinct(page, "Events", "Thread"), ["4328"]);
  await slow.continue();
  await abandoned;
  assert.deepEqual(await distinct(page, "Events", "Thread"), ["4328"]);
});
