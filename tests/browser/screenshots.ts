// Writes the documentation's pictures of the made-up demo into the folder that it is given.

import assert from "node:assert/strict";
import { join } from "node:path";
import { assertNoProblem, launchChromium, newPage, signIn } from "./browser";
import { Service } from "./service";

const PICTURES = { overview: "/traces/demo/overview", ipt: "/traces/demo/ipt?at=150s", leak: "/traces/demo/heap" };

const folder = process.argv[2] ?? assert.fail("Name the folder for the pictures.");
const service = await Service.start();
const browser = await launchChromium();
try {
  const page = await newPage(browser);
  await signIn(page, service);
  for (const [name, place] of Object.entries(PICTURES)) {
    await page.goto(`${service.origin}/#${place}`);
    await assertNoProblem(page);
    await page.screenshot({ path: join(folder, `page-${name}.png`) });
  }
} finally {
  await browser.close();
  await service.stop();
}
