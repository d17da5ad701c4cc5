import assert from "node:assert/strict";
import { column, dropFiles, eventually, fact, pageTest, pickFile, rows } from "./harness";
import { etlFile } from "./inputs";

// Without a slash, at which a process's name would be cut.
const MARKUP = `<img src=x onerror=alert(1)><b>"bold"&amp;`;

pageTest("the demo is labelled as made up, in the list and when open", async ({ page, open }) => {
  await open("/");
  await rows(page, "Traces").filter({ hasText: "demo" }).getByText("Made-up data").first().waitFor();
  await page.getByRole("link", { name: "demo", exact: true }).click();
  await page.getByText("etwlens made it up").waitFor();
  assert.equal(await fact(page, "Length"), "5 min");
});

pageTest("a picked file opens with its loss, and can be deleted", async ({ page, open }) => {
  await open("/");
  await pickFile(page, "Choose files…", "lossy #1 & 100%.etl", etlFile("app.exe", 1500));
  await page.getByRole("heading", { name: "lossy #1 & 100%.etl" }).waitFor();
  assert.equal(await fact(page, "Lost"), "1,500 events");
  await page.getByRole("link", { name: "Home" }).click();
  page.once("dialog", (dialog) => void dialog.accept());
  await page.getByRole("button", { name: "Delete lossy" }).click();
  await page.getByRole("link", { name: "lossy" }).waitFor({ state: "detached" });
  await page.getByRole("link", { name: "demo", exact: true }).waitFor();
});

pageTest("of dropped files, one that is no trace is named and the rest are imported", async ({ page, open }) => {
  await open("/");
  await dropFiles(page.locator("body"), { "notes.txt": Buffer.from("Dear diary"), "dropped.etl": etlFile("app.exe") });
  await page.getByRole("link", { name: "dropped.etl" }).waitFor();
  assert.match(await page.getByRole("alert").innerText(), /notes\.txt was not imported/);
});

pageTest("a missing trace shows the problem's detail and remedy", async ({ page, service, open, expectRefusal }) => {
  expectRefusal(404);
  await open("/traces/gone/events");
  const headers = { Authorization: `Bearer ${service.token}` };
  const reply = await fetch(`${service.origin}/api/v1/traces/gone`, { headers });
  const { detail, remedy } = (await reply.json()) as { detail: string; remedy: string };
  const shown = await page.getByRole("alert").innerText();
  for (const sentence of [detail, remedy]) assert(shown.includes(sentence.replaceAll("`", "")), shown);
});

pageTest("names that hold markup stay text in every view", async ({ page, service, open }) => {
  const assertNoMarkup = async () => assert.equal(await page.locator("img, b").count(), 0);
  await service.import(MARKUP, etlFile(MARKUP));
  await open("/");
  await page.getByRole("link", { name: MARKUP }).waitFor();
  await assertNoMarkup();

  await page.getByRole("link", { name: MARKUP }).click();
  await eventually(async () => (await column(page, "Processes", "Command line")).at(-1), MARKUP);
  assert.equal((await column(page, "Processes", "Process")).at(-1), `${MARKUP} (1234)`);
  await assertNoMarkup();

  await rows(page, "Event types").getByRole("link", { name: MARKUP }).click();
  await eventually(() => column(page, "Events", "Event"), [MARKUP]);
  await rows(page, "Events").click();
  const detail = page.getByRole("region", { name: "Selected event" });
  assert.deepEqual([await fact(detail, MARKUP), await fact(detail, "Provider")], [MARKUP, MARKUP]);
  assert.equal(await page.getByLabel("Event type").locator("option:checked").textContent(), `${MARKUP} (1)`);
  await assertNoMarkup();

  await page.getByRole("link", { name: "SQL" }).click();
  await page.getByRole("button", { name: "Events by process" }).click();
  await rows(page, "Result").getByText(MARKUP).waitFor();
  await assertNoMarkup();
});

pageTest("64-bit fields keep every digit", async ({ page, service, open }) => {
  const id = await service.import("numbers.etl", etlFile("Numbers"));
  await open(`/traces/${id}/events?name=Numbers`);
  const digest = "Numbers=Numbers; Smallest=-9223372036854775808; Largest=18446744073709551615";
  await eventually(() => column(page, "Events", "Details"), [digest]);
  await rows(page, "Events").click();
  assert.equal(await fact(page, "Largest"), "18446744073709551615");
});

pageTest("text with line breaks takes one line in the list", async ({ page, service, open }) => {
  await open(`/traces/${await service.import("lines.etl", etlFile("one\ntwo\nthree"))}/events`);
  const heights = () => rows(page, "Events").evaluateAll((lines) => lines.map((line) => line.clientHeight < 30));
  await eventually(heights, [true, true, true]);
});
