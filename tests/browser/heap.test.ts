import assert from "node:assert/strict";
import { column, eventually, fact, pageTest } from "./harness";
import { heapStream } from "./inputs";

pageTest("verdicts follow the chosen snapshots, the range and the suppressions", async ({ page, open }) => {
  await open("/traces/demo/heap");
  const top = async () => [
    (await column(page, "Verdicts", "Verdict"))[0],
    (await column(page, "Verdicts", "Change"))[0],
  ];
  await eventually(top, ["Leaking", "+480 KB"]);

  await page.getByLabel("First snapshot").selectOption({ index: 3 });
  await eventually(top, ["Grew", "+120 KB"]);
  await page.reload();
  await eventually(top, ["Grew", "+120 KB"]);
  assert.equal(await fact(page, "Leaked"), "Needs 3 snapshots");
  await page.goBack();
  await eventually(top, ["Leaking", "+480 KB"]);

  await page.getByLabel("Suppress").fill("pricing!Quote::*");
  await page.keyboard.press("Enter");
  await eventually(() => fact(page, "Leaked"), "None found");

  await page.goto(page.url().replace(/\?.*/, "?from=80s&to=-60s"));
  await eventually(() => fact(page, "Judged"), "3 snapshots over 2 min");
});

pageTest("snapshots of two traces are compared, and shrinkage has a width", async ({ page, service, open }) => {
  await service.import("before.bin", heapStream(5));
  await open(`/traces/${await service.import("after.bin", heapStream(2))}`);
  await page.getByText("A comparison needs two snapshots").waitFor();
  await page.getByLabel("Compare with").selectOption({ label: "before.bin" });
  await eventually(() => column(page, "Verdicts", "Change"), ["−300 B"]);
  assert.deepEqual(await column(page, "Verdicts", "Allocated by"), ["0x4010"]);
  await page.getByRole("link", { name: "Flame graph" }).click();
  await page.getByRole("treeitem", { name: "0x4010" }).hover();
  await page.getByText("−300 B, from 500 B to 200 B · Shrank").waitFor();
});

pageTest("an incomplete snapshot is compared only on request, with a warning", async ({ page, service, open }) => {
  const whole = await service.import("whole.bin", heapStream(1));
  await open(`/traces/${await service.import("cut.bin", heapStream(5).subarray(0, -30))}/heap?with=${whole}`);
  await page.getByRole("button", { name: "Use what can be read" }).click();
  await eventually(() => column(page, "Verdicts", "Change"), ["+300 B"]);
  await page.getByRole("note").filter({ hasText: "incomplete" }).waitFor();
});

pageTest("a hunt that cannot begin says why", async ({ page, open }) => {
  await open("/traces/demo/heap");
  await page.getByRole("button", { name: "Hunt a leak…" }).click();
  await page.getByRole("dialog").getByLabel("Process").selectOption({ label: "orders.exe (4312)" });
  await page.getByRole("button", { name: "Start" }).click();
  await page.getByRole("alert").filter({ hasText: "Heap tracking exists only on Windows." }).waitFor();
});

pageTest("a hunt shows its progress, and then the verdicts on its snapshots", async ({ page, service, open }) => {
  // Only Windows can hunt, so the job is made up here, and ends with the demo's last three snapshots.
  const { items } = await service.call<{ items: unknown[] }>("GET", "/traces/demo/heap/snapshots");
  let job: object = { state: "running", progress: 0.5 };
  await page.route("**/api/v1/jobs/made-up", (route) => route.fulfill({ json: job }));
  await open("/traces/demo/heap?hunt=made-up");
  await eventually(() => page.getByLabel("Progress of the hunt").getAttribute("value"), "0.5");
  job = { state: "succeeded", result: { snapshots: items.slice(-3) } };
  await eventually(() => fact(page, "Judged"), "3 snapshots over 2 min");
  assert.equal(await page.getByLabel("Progress of the hunt").count(), 0);
});
