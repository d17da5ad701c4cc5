import assert from "node:assert/strict";
import { fact, pageTest } from "./harness";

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
