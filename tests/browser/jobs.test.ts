// Five things that people come for, each done on the demo from its first click to its answer.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import type { Page } from "playwright-core";
import { assertAccessible, column, dragTimeline, eventually, fact, pageTest, pickFile, rows } from "./harness";
import { LOOP_CODE, loopTrace } from "./inputs";

const link = (page: Page, name: string | RegExp) => page.getByRole("link", { name, exact: true }).first();
const frame = (page: Page, name: string) => page.getByRole("treeitem", { name, exact: true });

pageTest(
  "a stall: the spike's flame graph shows what grew, down to the instruction",
  async ({ page, service, open }) => {
    await open("/traces/demo/cpu");
    await dragTimeline(page, 0.335, 0.43);
    await page.getByLabel("Compare with").selectOption("before");
    await page.getByText("More than in the baseline").waitFor();
    await frame(page, "report!Report::sort_orders").click();
    await page
      .getByRole("status")
      .filter({ hasText: /sort_orders.* \+2\d(\.\d)? s against the baseline/ })
      .waitFor();
    await assertAccessible(page);

    await page.reload();
    assert.equal(await frame(page, "report!Report::sort_orders").getAttribute("aria-selected"), "true");
    await page.getByRole("button", { name: "Copy as curl" }).click();
    await page.getByRole("button", { name: "Copied" }).waitFor();
    const route = /\/api\/v1(\S+)"$/.exec(await page.evaluate(() => navigator.clipboard.readText()))?.[1] ?? "";
    assert.notEqual((await service.call<{ baseline: unknown }>("GET", route)).baseline, null);

    await frame(page, "ucrtbase!qsort").click();
    await link(page, "Hot instructions").click();
    await eventually(async () => (await column(page, "Functions", "Function"))[0], "ucrtbase!qsort");
    await eventually(() => column(page, "Callers and callees", "Function"), ["report!Report::sort_orders"]);
    assert((await column(page, "Hot instructions", "Total")).some((time) => time.endsWith(" s")));
    await assertAccessible(page);
  },
);

pageTest("a leak: the finding leads to the stack, told apart from a cache", async ({ page, open }) => {
  await open("/traces/demo");
  await link(page, /orders\.exe leaked 480 KB/).click();
  await eventually(() => column(page, "Verdicts", "Verdict"), ["Leaking", "Levelled off", "Churn", "Stable", "Stable"]);
  const detail = page.getByRole("region", { name: "Selected stack" });
  assert.match(await detail.locator(".headline").innerText(), /^pricing!Quote::create\+0x23\s+quote\.cpp:26$/);
  assert.equal(await fact(detail, "Change"), "+491,520 bytes");
  await assertAccessible(page);

  await rows(page, "Verdicts").first().press("ArrowDown");
  await detail.getByText("as a cache that has filled").waitFor();
  await link(page, "Flame graph").click();
  const widthOf = async (name: string) => (await frame(page, name).boundingBox())?.width ?? NaN;
  assert(Math.abs((await widthOf("pricing!Quote::create")) / (await widthOf("all")) - 491_520 / 999_995) < 0.002);
  await assertAccessible(page);

  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Export as Folded stacks" }).click();
  assert.match(await readFile(await (await download).path(), "utf8"), /Quote::create.* 491520$/m);
});

pageTest("a failing call: its path parts from a good one at one branch", async ({ page, open }) => {
  await open("/traces/demo");
  await page.getByRole("button", { name: /^Show/ }).first().click();
  await link(page, /ended in a system call that failed/).click();
  await rows(page, "Calls").filter({ hasText: "LedgerRejectOrder" }).waitFor();
  await assertAccessible(page);

  await link(page, "Compare").click();
  const fork = (table: string) => rows(page, table).and(page.locator(".fork")).innerText();
  assert.match(await fork("Good path"), /LedgerCheckItem\+0x10\s+jbe \$\+0x7 taken/);
  assert.match(await fork("This path"), /LedgerCheckItem\+0x10\s+jbe \$\+0x7 not taken/);
  await assertAccessible(page);

  await link(page, "Whole path").click();
  assert.equal(await fact(page, "Returns"), "16 matched, 0 failed");
  await eventually(() => column(page, "Modules on the path", "Code from"), ["Image"]);
  await assertAccessible(page);
});

pageTest("a customer's hex: pasted, and decoded once its code is added at the gap", async ({ page, open }) => {
  await open("/");
  await page.getByRole("button", { name: /^Paste/ }).click();
  await page.getByLabel("Hex", { exact: true }).fill("02 82 0g");
  await page.getByRole("button", { name: "Decode" }).click();
  await page.getByRole("dialog").getByRole("alert").waitFor();
  await assertAccessible(page);
  await page.getByLabel("Hex", { exact: true }).fill(loopTrace(1).toString("hex").replace(/../g, "$& "));
  await page.getByRole("button", { name: "Decode" }).click();

  await rows(page, "Calls").filter({ hasText: "Gap: missing module" }).waitFor();
  await assertAccessible(page);
  await page.getByLabel("Base").fill("0x401000");
  await pickFile(page, "Add code…", "loop.bin", LOOP_CODE);
  await link(page, "Whole path").waitFor();
  await eventually(async () => (await column(page, "Instructions", "Instruction")).at(-1), "syscall");
});

pageTest("a latency spike: the network's retransmits, and the idle states of that time", async ({ page, open }) => {
  await open("/traces/demo/network");
  await dragTimeline(page, 0.58, 0.63);
  await page.getByRole("button", { name: "Retransmits" }).click();
  await eventually(async () => (await column(page, "Connections", "Remote"))[0], "198.51.100.22:50113");
  await assertAccessible(page);
  const from = await page.getByLabel("From", { exact: true }).inputValue();

  await link(page, "Power").click();
  await eventually(() => column(page, "Processors", "CPU"), ["0", "1", "2", "3"]);
  assert.equal(await page.getByLabel("From", { exact: true }).inputValue(), from);
  const states = await Promise.all(["C0", "C1", "C2", "C3"].map((state) => column(page, "Processors", state)));
  assert(Math.abs(states.reduce((total, [share]) => total + parseFloat(share ?? ""), 0) - 100) < 0.3);
  await assertAccessible(page);
});
