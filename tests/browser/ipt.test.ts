import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { assertAccessible, column, dropFiles, eventually, fact, pageTest, pickFile, rows } from "./harness";
import {
  callingTrace,
  CALLING_CODE,
  etlFile,
  etlFileWithPath,
  LOOP_CODE,
  LOOP_TIMESTAMP,
  loopImage,
  loopTrace,
} from "./inputs";

const chosen = (page: Page, table: string) => rows(page, table).and(page.locator('[aria-selected="true"]'));

pageTest("a search finds the failing call, whose tree folds and leads to its instructions", async ({ page, open }) => {
  await open("/traces/demo/ipt");
  await page.getByLabel("Runs through").fill("ledger!LedgerRejectOrder");
  await page.keyboard.press("Enter");
  await page.getByText("Searched 199 paths.").waitFor();
  await eventually(() => rows(page, "Calls").count(), 11);
  assert.equal(await rows(page, "Intel PT events").count(), 1);

  await rows(page, "Calls").filter({ hasText: "LedgerRejectOrder" }).click();
  await chosen(page, "Instructions")
    .filter({ hasText: /^147LedgerRejectOrder/ })
    .waitFor();
  await page.keyboard.press("ArrowLeft");
  await eventually(() => rows(page, "Calls").count(), 10);
  await page.keyboard.press("ArrowUp");
  await chosen(page, "Instructions")
    .filter({ hasText: /^136LedgerCheckItem/ })
    .waitFor();

  await rows(page, "Instructions").filter({ hasText: "lock inc" }).last().click();
  await chosen(page, "Calls").filter({ hasText: "LedgerCountError" }).waitFor();
  await page.getByRole("button", { name: "Packets" }).click();
  await page.reload();
  await eventually(async () => (await column(page, "Packets", "Packet"))[0], "psb");
  await chosen(page, "Calls").filter({ hasText: "LedgerCountError" }).waitFor();
});

pageTest("the rarest code leads to the one path that ran it", async ({ page, open }) => {
  await open("/traces/demo/ipt?show=totals");
  await rows(page, "Totals").filter({ hasText: "LedgerRejectOrder" }).getByRole("link").click();
  await chosen(page, "Intel PT events").filter({ hasText: "150.000 s" }).waitFor();
});

pageTest("a gap takes flat code at a base, and a long path is read from its end", async ({ page, service, open }) => {
  await open(`/traces/${await service.import("loop.hex", Buffer.from(loopTrace(50).toString("hex")))}`);
  await page.getByRole("link", { name: "1 gap" }).click();
  assert.equal(await fact(page, "Address"), "0x401000");

  await pickFile(page, "Add code…", "loop.bin", LOOP_CODE);
  assert.match(await page.getByRole("alert").innerText(), /enter its base/);
  await page.getByLabel("Base").fill("00000000`00401000");
  await pickFile(page, "Add code…", "loop.bin", LOOP_CODE);
  await page.getByText("No gaps").waitFor();
  assert.equal(await fact(page, "Instructions"), "603");

  await page.getByRole("link", { name: "Path", exact: true }).click();
  await chosen(page, "Instructions")
    .filter({ hasText: /^602.*syscall/ })
    .waitFor();
  await page.getByRole("button", { name: "Start", exact: true }).click();
  await eventually(async () => (await column(page, "Instructions", "#"))[0], "0");
  await page.getByRole("button", { name: "Take out 1 added file" }).click();
  await page.getByRole("link", { name: "1 gap" }).waitFor();
});

pageTest("a large call tree comes a level at a time, unfolded to its end", async ({ page, service, open }) => {
  await service.call("POST", "/artifacts?name=calls.bin&kind=code", CALLING_CODE);
  await open(`/traces/${await service.import("calls.pt", callingTrace(700))}/ipt?image=calls.bin@0x401000&step=0`);
  await page.getByRole("button", { name: "Show later calls" }).waitFor();
  const atFirst = await rows(page, "Calls").count();
  await page.getByRole("button", { name: "End", exact: true }).click();
  await page.getByRole("button", { name: "Show later calls" }).waitFor({ state: "detached" });
  assert.deepEqual([atFirst, await rows(page, "Calls").count()], [501, 701]);
});

pageTest("a trace without Intel PT says so", async ({ page, service, open }) => {
  await open(`/traces/${await service.import("plain.etl", etlFile("app.exe"))}/ipt`);
  await page.getByText("This trace has no Intel PT events").waitFor();
});

pageTest(
  "a gap refuses another build of its image, and closes when the right one is dropped",
  async ({ page, service, open }) => {
    await open(`/traces/${await service.import("customer.etl", etlFileWithPath())}/ipt`);
    const gap = rows(page, "Calls").filter({ hasText: "Gap: missing module" });
    await page.getByText("The path lacks 1 image.").waitFor();
    await assertAccessible(page);
    const drop = (image: Buffer) => dropFiles(gap.getByText("Drop loop.exe here"), { "loop.exe": image });
    await drop(loopImage(LOOP_TIMESTAMP + 1));
    await gap.getByRole("alert").filter({ hasText: "That is not the build that ran" }).waitFor();
    await drop(loopImage(LOOP_TIMESTAMP));
    await page.getByRole("link", { name: "Whole path" }).waitFor();
    assert.equal(await page.locator(".imports .note").count(), 0);
  },
);
