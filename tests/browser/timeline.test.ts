import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { assertNoProblem, settled, tabsOf } from "./browser";
import { column, dragTimeline, eventually, pageTest } from "./harness";
import { etlFile } from "./inputs";

const lanes = (page: Page) => page.getByRole("list", { name: "Lanes" }).getByRole("listitem");

async function rangeInSeconds(page: Page): Promise<number[]> {
  const ends = await Promise.all(["From", "To"].map((end) => page.getByLabel(end, { exact: true }).inputValue()));
  return ends.map((text) => Math.round(parseFloat(text) / 5) * 5);
}

pageTest("the demo's timeline has every lane, and reads out what is under the pointer", async ({ page, open }) => {
  await open("/traces/demo");
  await settled(page);
  const titles = ["CPU", "Idle states", "DPCs and ISRs", "Network", "Disk", "Events", "Intel PT", "Snapshots", "Loss"];
  assert.deepEqual(await lanes(page).locator("> :first-child").allTextContents(), titles);
  assert.doesNotMatch(await page.getByRole("list", { name: "Lanes" }).innerText(), /failed|loading/);
  await page.locator(".timeline .u-over").hover({ position: { x: 300, y: 20 } });
  assert.match(await page.locator(".tip").innerText(), /^CPU at \d+ s[^]*orders\.exe \(4312\)\s+[\d.]+%/);
});

pageTest("a drag chooses the range of every view, and Back undoes it", async ({ page, open }) => {
  await open("/traces/demo");
  await dragTimeline(page, 0.5, 0.6);
  await eventually(() => rangeInSeconds(page), [150, 180]);
  for (const [title, hash] of await tabsOf(page)) assert.match(hash, /from=1[45]\d.*to=1[78]\d/, title);
  await page.getByRole("navigation").getByRole("link", { name: "Events" }).click();
  await eventually(async () => Math.round(Number((await column(page, "Events", "Time (s)"))[0]) / 5) * 5, 150);
  await page.getByRole("button", { name: "Zoom out" }).click();
  await eventually(() => rangeInSeconds(page), [120, 210]);
  await page.goBack();
  await eventually(() => rangeInSeconds(page), [150, 180]);
  await page.getByRole("button", { name: "All", exact: true }).click();
  await page.getByText("5 min shown").waitFor();
});

pageTest("the keyboard selects a range, zooms, and shows all again", async ({ page, open }) => {
  await open("/traces/demo");
  await settled(page);
  await page.getByRole("application", { name: "Timeline" }).focus();
  for (const key of ["PageUp", "Shift+PageDown", "Shift+PageDown", "Enter"]) await page.keyboard.press(key);
  await eventually(() => rangeInSeconds(page), [120, 180]);
  await settled(page);
  await page.keyboard.press("+");
  await eventually(() => rangeInSeconds(page), [135, 165]);
  await page.keyboard.press("Escape");
  await page.getByText("5 min shown").waitFor();
});

pageTest("each finding leads to a view that draws without a problem", async ({ page, open }) => {
  await open("/traces/demo/overview?findings=all");
  await settled(page);
  const findings = page.getByRole("region", { name: "Findings" }).getByRole("listitem");
  assert.match(await findings.allInnerTexts().then((texts) => texts.join()), /Fault\s+orders\.exe leaked/);
  const links = await findings.evaluateAll((lines) =>
    lines.map((line) => line.querySelector("a")?.href ?? line.textContent),
  );
  for (const link of links) {
    assert.match(link, /^http/);
    await page.goto(link);
    await assertNoProblem(page);
  }
});

pageTest(
  "a small file has only the tabs and lanes that it can fill, and shows its loss",
  async ({ page, service, open }) => {
    await open(`/traces/${await service.import("lossy.etl", etlFile("app.exe", 12))}`);
    await settled(page);
    assert.deepEqual(
      (await tabsOf(page)).map(([title]) => title),
      ["Overview", "Events", "SQL", "Symbols"],
    );
    assert.deepEqual(await lanes(page).locator("> :first-child").allTextContents(), ["Events", "Loss"]);
    assert.match(await lanes(page).last().innerText(), /12 events/);
    assert.match(
      await page.getByRole("region", { name: "Questions" }).innerText(),
      /Where does processor time go\?\s+.*cpu/,
    );
  },
);

pageTest("a heading sorts its table, and a reload keeps the order", async ({ page, open }) => {
  await open("/traces/demo");
  await page.getByRole("button", { name: "Process", exact: true }).click();
  await settled(page);
  await page.keyboard.press("Enter");
  await page.reload();
  await settled(page);
  const names = (await column(page, "Processes", "Process")).map((name) => name.replace(/ \(.*/, ""));
  assert(names.length > 3);
  assert.deepEqual(
    names,
    [...names].sort((a, b) => b.localeCompare(a)),
  );
});

pageTest("zoomed in past the samples, the CPU lane stays within all processors", async ({ page, open }) => {
  await open("/traces/demo/overview?from=100s&to=105s");
  await settled(page);
  const peak = Number(/peak ([\d.]+)%/.exec(await lanes(page).first().innerText())?.[1]);
  assert(peak >= 25 && peak <= 100, String(peak));
});

pageTest("a range outside the trace says so", async ({ page, open }) => {
  await open("/traces/demo/overview?from=400s");
  await page.getByText("It runs from 0.0 to 300.0 s.").waitFor();
});
