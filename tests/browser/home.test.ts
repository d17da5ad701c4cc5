import assert from "node:assert/strict";
import { settled } from "./browser";
import { fact, pageTest } from "./harness";
import { etlFile } from "./inputs";

pageTest("home says what records, what that costs, and why no source is available", async ({ page, open }) => {
  await open("/");
  await page.getByText("Playing a made-up recording").waitFor();
  assert.equal(await fact(page, "Lost"), "Nothing");
  assert.match((await fact(page, "Own memory")) ?? "", /^[\d.]+ MB$/);
  assert.match((await fact(page, "History held")) ?? "", /^[\d.]+ (ns|ms|s|min)$/);
  await page.getByText("ETW exists only on Windows.").waitFor();
  assert(await page.getByRole("radio", { name: /^cpu/ }).isDisabled());
  await page.getByRole("link", { name: "Open the example" }).click();
  await page.getByRole("heading", { name: "Findings" }).waitFor();
});

// There is no ETW here, so the page is told that every source is available, and its session becomes a replay.
pageTest("a preset starts a recording, and Stop keeps its trace", async ({ page, open }) => {
  await page.route("**/api/v1/status", async (route) => {
    const status = (await (await route.fetch()).json()) as object;
    await route.fulfill({ json: { ...status, sources: [] } });
  });
  let asked = "";
  await page.route("**/api/v1/sessions?*", (route) => {
    const { origin, pathname, search } = new URL(route.request().url());
    asked = search;
    return route.continue({ url: `${origin}${pathname}?replay.trace=demo&replay.speed=1&name=by-hand` });
  });
  await open("/");
  await page.getByRole("radio", { name: /^waits/ }).check();
  await page.getByLabel("For", { exact: true }).selectOption("2 minutes");
  await page.getByRole("button", { name: "Start recording" }).click();
  await page.getByRole("button", { name: "Stop by-hand" }).click();
  assert.equal(asked, "?profile=waits&duration=2m");
  await page.getByRole("button", { name: "Delete by-hand" }).waitFor();
  await page.unrouteAll({ behavior: "ignoreErrors" });
});

pageTest(
  "a list that was asked for before a deletion does not bring the trace back",
  async ({ page, service, open }) => {
    await service.import("doomed.etl", etlFile("app.exe"));
    await open("/");
    await settled(page);
    const release = await new Promise<() => Promise<void>>((resolve) => {
      void page.route(
        "**/api/v1/traces?*",
        async (route) => {
          const response = await route.fetch();
          resolve(() => route.fulfill({ response }));
        },
        { times: 1 },
      );
    });
    const link = page.getByRole("link", { name: "doomed.etl" });
    page.once("dialog", (dialog) => void dialog.accept());
    await page.getByRole("button", { name: "Delete doomed" }).click();
    await link.waitFor({ state: "detached" });

    // Under the pointer or the keyboard, the list would not be redrawn anyway.
    await page.getByRole("heading", { name: "This machine" }).click();
    await Promise.all([
      page.waitForEvent("requestfinished", (request) => request.url().includes("/traces?")),
      release(),
    ]);
    await settled(page);
    assert.equal(await link.count(), 0);
  },
);
