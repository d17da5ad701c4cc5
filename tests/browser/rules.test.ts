import assert from "node:assert/strict";
import { assertAccessible, column, eventually, pageTest, rows } from "./harness";

pageTest("a rule is tried, added, disabled and deleted on the page", async ({ page, open }) => {
  await open("/rules");
  await page.getByLabel("Name", { exact: true }).fill("long");
  await page.getByLabel("When", { exact: true }).selectOption("long_dpc");
  await page.getByLabel("duration", { exact: true }).fill("10ms");
  await page.getByLabel("Try on", { exact: true }).selectOption({ label: "demo" });
  await page.getByRole("button", { name: "Dry run" }).click();
  await page.getByText("It would have fired 1 time.").waitFor();
  await page.getByText("nightcopy.sys").waitFor();

  await page.getByRole("button", { name: "Add rule" }).click();
  await rows(page, "Rules").getByText("long_dpc, duration 10ms on live · Keep").waitFor();
  await page.getByRole("button", { name: "Disable long" }).click();
  await rows(page, "Rules").getByText("It was disabled on request.").waitFor();
  await assertAccessible(page);
  page.once("dialog", (dialog) => void dialog.accept());
  await page.getByRole("button", { name: "Delete long" }).click();
  await page.getByText("No rules yet").waitFor();
});

pageTest("a faulty condition is explained, and stays in its field", async ({ page, open, expectRefusal }) => {
  expectRefusal(422);
  await open("/rules");
  await page.getByLabel("Name", { exact: true }).fill("own");
  await page.getByLabel("When", { exact: true }).selectOption("SQL");
  await page.getByLabel("Condition", { exact: true }).fill("SELECT name FROM events");
  await page.getByRole("button", { name: "Add rule" }).click();
  await page.getByText("The condition has no column named ts.").waitFor();
  assert.equal(await page.getByLabel("Condition", { exact: true }).inputValue(), "SELECT name FROM events");
});

pageTest("a firing appears by itself, shows its details as text, and leads to its trace", async (visit) => {
  const { page, open, service } = visit;
  await open("/rules");
  await page.getByText("No rule has fired yet").waitFor();
  const when = "SELECT ts, '<b>x</b>' AS mark FROM interrupts WHERE duration_ns > 1e7";
  const rule = { name: "past", trace: "demo", history: true, when, actions: { keep: {} } };
  await service.call("POST", "/rules", Buffer.from(JSON.stringify(rule)));
  await eventually(() => column(page, "Firings", "Details"), ["mark <b>x</b>"]);
  await rows(page, "Firings").getByRole("link", { name: "Keep" }).waitFor();
  await assertAccessible(page);
  await rows(page, "Firings").getByRole("link", { name: "Keep" }).click();
  await page.getByRole("heading", { name: "past-1" }).waitFor();
});
