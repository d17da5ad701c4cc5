import assert from "node:assert/strict";
import { settled } from "./browser";
import { column, eventually, fact, pageTest, rows } from "./harness";

pageTest("a trace that is recording says so, and its views follow the present", async ({ page, open }) => {
  await open("/traces/live");
  await page.getByText("Recording", { exact: true }).waitFor();
  const events = await fact(page, "Events");
  await eventually(async () => (await fact(page, "Events")) === events, false);

  await page.goto(page.url().replace("/overview", "/events"));
  await rows(page, "Events").first().waitFor();
  const times = async () => (await column(page, "Events", "Time (s)")).map(Number);
  const [newest = 0, ...older] = await times();
  assert(older.every((time) => time <= newest));
  await eventually(async () => ((await times())[0] ?? 0) > newest, true);
});

pageTest("Pause holds the range still, and Follow returns to the present", async ({ page, open }) => {
  const newest = async () => Number((await column(page, "Events", "Time (s)"))[0]);
  await open("/traces/live/events?from=-30s");
  await page.getByRole("button", { name: "Pause" }).click();
  await page.waitForURL(/to=/);
  await settled(page);
  const held = await newest();
  for (let beat = 0; beat < 2; beat++) await page.waitForResponse(/findings=false/);
  assert.equal(await newest(), held);
  await page.getByRole("button", { name: "Follow" }).click();
  await eventually(async () => (await newest()) > held, true);
  assert.equal(await page.getByLabel("To", { exact: true }).inputValue(), "");
});
