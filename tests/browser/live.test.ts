import assert from "node:assert/strict";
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
