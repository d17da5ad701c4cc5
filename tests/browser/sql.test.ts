import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { withBounds } from "../../web/src/views/sql/bounds";
import { settled } from "./browser";
import { column, enter, eventually, pageTest, rows } from "./harness";

async function run(page: Page, sql: string): Promise<void> {
  await page.getByLabel("SQL").fill(sql);
  await page.keyboard.press("Control+Enter");
}

test("the range's ends replace :from and :to, but not in text or comments", () => {
  const sql = `SELECT ':from', ":to", 1-:from, :total -- :to\n/* :from */ WHERE ts < :to`;
  assert.equal(
    withBounds(sql, { from: -5, to: 7 }),
    `SELECT ':from', ":to", 1-(-5), :total -- :to\n/* :from */ WHERE ts < 7`,
  );
});

pageTest("every example gives rows on the demo", async ({ page, open }) => {
  await open("/traces/demo/sql");
  await settled(page);
  const examples = await page.getByRole("region", { name: "Examples" }).getByRole("button").all();
  assert.equal(examples.length, 8);
  for (const example of examples) {
    await example.click();
    await settled(page);
    assert((await rows(page, "Result").count()) > 0, await example.innerText());
  }
});

pageTest("a query follows the range, survives a reload, and keeps every digit", async ({ page, open }) => {
  await open("/traces/demo/sql");
  await run(page, "SELECT :from AS start, 9223372036854775807 AS large, NULL AS unknown, '<b>' AS text");
  await eventually(
    () => rows(page, "Result").locator("td").allTextContents(),
    ["0", "9223372036854775807", "NULL", "<b>"],
  );
  await enter(page, "From", "2");
  await page.reload();
  await eventually(() => column(page, "Result", "start"), ["2000000000"]);
});

pageTest("a wrong query is explained, and the schema types a column's name", async ({ page, open, expectRefusal }) => {
  await open("/traces/demo/sql");
  expectRefusal(422);
  await run(page, "SELECT nonesuch FROM events");
  assert.match(await page.getByRole("alert").innerText(), /nonesuch/);
  await page.getByLabel("SQL").fill("SELECT id FROM events ORDER BY ");
  await page.getByRole("button", { name: "ts", exact: true }).click();
  await page.getByRole("button", { name: "Run" }).click();
  await page.getByText(/^[\d,]{6,} rows in/).waitFor();
  assert((await rows(page, "Result").count()) < 40);
});
