import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { delimiter, dirname } from "node:path";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { column, eventually, pageTest } from "./harness";

const PATH = [
  dirname(process.env.ETWLENS_BINARY ?? ""),
  process.env.PATH,
  `${process.env.ETWLENS_CACHE ?? ""}/powershell/bin`,
].join(delimiter);

async function copiedLine(page: Page): Promise<string> {
  await page.getByRole("button", { name: "Copy as curl" }).click();
  await page.getByRole("button", { name: "Copied" }).waitFor();
  return page.evaluate(() => navigator.clipboard.readText());
}

pageTest("the copied curl line runs in a shell and holds no token", async ({ page, service, open }) => {
  await open(`/traces/demo/events?tid=4328&search=${encodeURIComponent("$(exit) `x` !\"'")}`);
  const line = await copiedLine(page);
  assert(!line.includes(service.token));
  const env = { PATH, ETWLENS_TOKEN: service.token };
  const reply = execFileSync("sh", ["-c", `${line} --silent --fail`], { env, encoding: "utf8" });
  assert.deepEqual((JSON.parse(reply) as { items: unknown[] }).items, []);
});

const ON_WINDOWS = "on Windows, the line keeps its body whole, even where quotes in arguments get lost";
if (spawnSync("pwsh", ["-Version"], { env: { PATH } }).error) {
  test(ON_WINDOWS, { skip: "PowerShell is not installed" });
} else {
  pageTest(ON_WINDOWS, async ({ page, service, open }) => {
    const text = 'a "b" \u2019; exit 1 # $x \u00e9';
    await page.addInitScript(() => Object.defineProperty(navigator, "userAgent", { value: "Windows" }));
    await open("/traces/demo/sql");
    await page.getByLabel("SQL").fill(`SELECT '${text}' AS text`);
    await page.keyboard.press("Control+Enter");
    await eventually(() => column(page, "Result", "text"), [text]);
    const likeWindowsPowerShell =
      "$PSNativeCommandArgumentPassing = 'Legacy'; $OutputEncoding = [Text.Encoding]::ASCII; Set-Alias curl.exe curl";
    const script = `${likeWindowsPowerShell}; ${await copiedLine(page)} --silent --fail`;
    const env = { ...process.env, PATH, ETWLENS_TOKEN: service.token, POWERSHELL_TELEMETRY_OPTOUT: "1" };
    const reply = execFileSync("pwsh", ["-NoProfile", "-Command", script], { env, encoding: "utf8" });
    assert.deepEqual((JSON.parse(reply) as { rows: unknown }).rows, [[text]]);
  });
}
