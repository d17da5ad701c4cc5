import assert from "node:assert/strict";
import { column, eventually, fact, pageTest, pickFile, rows } from "./harness";
import { etlFile, LOOP_CODE, loopTrace } from "./inputs";

pageTest("the demo's call decodes to instructions and packets", async ({ page, open }) => {
  await open("/traces/demo");
  await page.getByRole("link", { name: "Intel PT" }).click();
  assert.match(await rows(page, "Intel PT events").first().innerText(), /SystemCallExit\s+orders\.exe \(4312\)/);
  await eventually(async () => (await column(page, "Instructions", "Location"))[0], "ledger!LedgerDispatch");
  assert.deepEqual([await fact(page, "Gaps"), await fact(page, "Returns")], ["0", "12 matched, 0 failed"]);
  await page.getByRole("link", { name: "Packets" }).click();
  await page.reload();
  await eventually(async () => (await column(page, "Packets", "Packet"))[0], "psb");
});

pageTest("a gap names what is missing, and added code closes it", async ({ page, open }) => {
  await open("/");
  await pickFile(page, "Import…", "loop.hex", Buffer.from(loopTrace(50).toString("hex")));
  await page.getByRole("link", { name: "1 gap" }).click();
  assert.equal(await fact(page, "Address"), "0x401000");

  await pickFile(page, "Add code…", "loop.bin", LOOP_CODE);
  assert.match(await page.getByRole("alert").innerText(), /enter its base/);
  await page.getByLabel("Base").fill("00000000`00401000");
  await pickFile(page, "Add code…", "loop.bin", LOOP_CODE);
  await page.getByText("No gaps").waitFor();
  assert.equal(await fact(page, "Instructions"), "603");

  await page.getByRole("link", { name: "Instructions" }).click();
  await eventually(() => rows(page, "Instructions").count(), 500);
  await page.getByRole("region", { name: "Decoded path" }).getByRole("button", { name: "Next" }).click();
  await eventually(async () => (await column(page, "Instructions", "#"))[0], "500");
  assert.equal((await column(page, "Instructions", "Instruction")).at(-1), "syscall");
});

pageTest("a trace without Intel PT says so", async ({ page, service, open }) => {
  await open(`/traces/${await service.import("plain.etl", etlFile("app.exe"))}/ipt`);
  await page.getByText("This trace has no Intel PT events").waitFor();
});
