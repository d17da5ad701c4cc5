import assert from "node:assert/strict";
import { column, eventually, fact, pageTest, rows } from "./harness";
import { heapStream } from "./inputs";

pageTest("the demo's leak leads the diff, with its stack", async ({ page, open }) => {
  await open("/traces/demo/heap");
  const topChange = async () => (await column(page, "Changed stacks", "Change"))[0];
  await eventually(topChange, "+480 KB");
  assert.match(await rows(page, "Changed stacks").first().innerText(), /\spricing!Quote::create ←/);
  const detail = page.getByRole("region", { name: "Selected stack" });
  assert.equal(await fact(detail, "Change"), "+491,520 bytes");
  assert.match(await detail.getByRole("list", { name: "Stack" }).innerText(), /^ntdll\+[^]*pricing!Quote::create/);

  await page.getByLabel("Snapshot 4 as base").check();
  await eventually(topChange, "+120 KB");
  await page.reload();
  await eventually(topChange, "+120 KB");
  await page.goBack();
  await eventually(topChange, "+480 KB");
  await page.getByLabel("Snapshot 1 as target").check();
  await page.getByText("Nothing changed").waitFor();
});

pageTest("snapshots of two traces are compared", async ({ page, service, open }) => {
  await service.import("before.bin", heapStream(5));
  await open(`/traces/${await service.import("after.bin", heapStream(2))}`);
  await page.getByText("A diff needs two snapshots").waitFor();
  await page.getByLabel("Compare with").selectOption({ label: "before.bin" });
  await eventually(() => column(page, "Changed stacks", "Change"), ["−300 B"]);
  assert.deepEqual(await column(page, "Changed stacks", "Allocated by"), ["0x4010"]);
});

pageTest("an incomplete snapshot is compared only on request, with a warning", async ({ page, service, open }) => {
  const whole = await service.import("whole.bin", heapStream(1));
  await open(`/traces/${await service.import("cut.bin", heapStream(5).subarray(0, -30))}/heap?with=${whole}`);
  await page.getByRole("button", { name: "Compare what can be read" }).click();
  await eventually(() => column(page, "Changed stacks", "Change"), ["+300 B"]);
  await page.getByRole("region", { name: "Diff" }).getByRole("note").first().waitFor();
});
