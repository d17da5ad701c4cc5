import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { assertNoProblem, settled } from "./browser";
import { assertAccessible, column, eventually, pageTest, pickFile, rows } from "./harness";
import { etlFile } from "./inputs";

const VIEWS_OF_DEMO = ["cpu", "heap", "ipt", "power", "interrupts", "network", "io", "waits", "symbols"];
const MARKUP = '<img src=x onerror="console.error(1)">';

const sectionLinks = (page: Page) => page.locator(".section-bar .tabs a");

/** Calls `check` on each tab within the present view, or once if it has none. */
async function inEachSection(page: Page, check: () => Promise<void>): Promise<void> {
  await settled(page);
  const count = await sectionLinks(page).count();
  for (let index = 0; index < Math.max(count, 1); index++) {
    if (index > 0) await sectionLinks(page).nth(index).click();
    await assertNoProblem(page);
    await check();
  }
}

pageTest(
  "every section passes axe, with processes and functions named like markup",
  async ({ page, service, open }) => {
    await page.route("**/api/v1/{traces/*/**,heap/**,faults*}", async (route) => {
      const response = await route.fetch();
      const body = (await response.text()).replace(
        /orders|pricing|ledger|MadeUp/g,
        JSON.stringify(MARKUP).slice(1, -1),
      );
      // A function that the page asks about must keep its name.
      await route.fulfill(route.request().url().includes("group=function") ? { response } : { response, body });
    });
    await open("/");
    const places = [...VIEWS_OF_DEMO.map((view) => `traces/demo/${view}`), "traces/demo-crash/dump", "faults"];
    let shown = 0;
    for (const place of places) {
      await page.goto(`${service.origin}/#/${place}`);
      await inEachSection(page, async () => {
        assert.equal(await page.locator("img").count(), 0, page.url());
        shown += Math.min(await page.getByText(MARKUP).count(), 1);
        await assertAccessible(page);
      });
    }
    assert(shown > 15, `Only ${shown} sections showed the markup.`);
  },
);

pageTest("on a trace without their events, the views say what to record", async ({ page, service, open }) => {
  const trace = await service.import("bare.etl", etlFile("app.exe"));
  await open("/");
  for (const view of [...VIEWS_OF_DEMO, "dump"]) {
    await page.goto(`${service.origin}/#/traces/${trace}/${view}`);
    await inEachSection(page, () => page.locator(".view .placeholder strong").first().waitFor());
  }
});

pageTest("the flame graph is searched, and zoomed with the keyboard", async ({ page, open }) => {
  await open("/traces/demo/cpu");
  await page.getByRole("searchbox", { name: "Find" }).fill("STOCKTABLE");
  // The two functions that match lie on one stack, which has 241 of the 1,204 samples.
  await page.getByText("20% matches").waitFor();
  assert.deepEqual(await page.locator(".flame .match").count(), 2);

  const zoomed = () => page.getByRole("treeitem", { selected: true }).getAttribute("aria-label");
  await page.getByRole("treeitem", { name: "all", exact: true }).focus();
  for (const key of ["ArrowDown", "ArrowRight", "Enter"]) await page.keyboard.press(key);
  assert.equal(await zoomed(), "inventory.exe (3480)");
  await page.getByText("100% matches").waitFor();
  assert.equal(await page.getByRole("treeitem", { name: "orders" }).count(), 0);
  await page.keyboard.press("Escape");
  assert.equal(await zoomed(), "all");
  await page.goBack();
  await eventually(zoomed, "inventory.exe (3480)");
});

pageTest("a driver leads to its longest run, and a file to its slowest read", async ({ page, service, open }) => {
  await open("/traces/demo/interrupts");
  await page.getByRole("link", { name: "nightcopy.sys" }).click();
  await eventually(async () => (await column(page, "Longest runs", "Duration"))[0], "48 ms");

  await page.goto(`${service.origin}/#/traces/demo/io?show=files`);
  await page.getByRole("link", { name: "archive.db" }).click();
  await eventually(async () => (await column(page, "Slowest operations", "Duration"))[0], "850 ms");
  await page.getByRole("button", { name: "Time (s)" }).click();
  const times = (await column(page, "Slowest operations", "Time (s)")).map(Number);
  assert.deepEqual(
    times,
    [...times].sort((a, b) => b - a),
  );
});

pageTest("processors that share a clock share a line", async ({ page, open }) => {
  await open("/traces/demo/power?show=timeline");
  await eventually(
    () =>
      page
        .locator(".chart figcaption")
        .allInnerTexts()
        .then((texts) => texts.join().match(/CPU[\d, ]*\d/g)),
    ["CPU 0, 2, 3", "CPU 1"],
  );
});

pageTest("a deadlock is drawn as a ring, with the thread behind it to its left", async ({ page, open }) => {
  await open("/traces/demo/waits");
  const left = async (name: string) => (await page.getByRole("link", { name }).boundingBox())?.x ?? NaN;
  assert.equal(await left("licence server"), await left("licence check"));
  assert((await left("tray")) < (await left("licence server")));
  assert.equal(await page.locator(".wait-graph .ring").count(), 2);
  await page.getByLabel("At", { exact: true }).fill("100s");
  await page.keyboard.press("Enter");
  await page.getByText("No thread waits for another at 100.000 s").waitFor();
});

pageTest("a dump's wait chain leads to its suspended thread", async ({ page, open }) => {
  await open("/traces/demo-hang/dump");
  await page.getByRole("link", { name: "Waits" }).click();
  await page.getByRole("link", { name: "Thread 3496" }).click();
  await page.getByRole("region", { name: "Selected thread" }).getByRole("heading", { name: "Suspended" }).waitFor();
});

pageTest("a crash shows its stack, its sleeping processors and the dumps like it", async ({ page, open }) => {
  await open("/traces/demo-crash/dump");
  assert.match(await page.getByRole("list", { name: "Stack" }).innerText(), /^ntoskrnl!KeBugCheckEx/);
  await page.getByRole("link", { name: "Processors" }).click();
  assert.match((await column(page, "Processors", "State"))[0] ?? "", /^Never woke/);
  await page.goBack();
  await page.getByRole("link", { name: "Dumps with the same fault" }).click();
  await eventually(() => column(page, "Faults", "Fault"), ["DPC_WATCHDOG_VIOLATION"]);
});

pageTest("a profile leads to its missing symbols, which refuse what is no PDB", async ({ page, open }) => {
  await open("/traces/demo/cpu");
  await page.getByRole("link", { name: "No symbols for explorer.exe" }).click();
  await rows(page, "Modules").filter({ hasText: "explorer.pdb with the key" }).waitFor();
  await pickFile(page, "Add files…", "explorer.pdb", Buffer.from("not a PDB"));
  await page.getByRole("alert").waitFor();
});
