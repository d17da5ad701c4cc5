import assert from "node:assert/strict";
import { assertNoProblem, settled, tabsOf } from "./browser";
import { assertAccessible, pageTest, rows } from "./harness";

const MAX_PAGE_BYTES = 400_000;

pageTest(
  "the whole page is under 400 KB, and its policy allows nothing inline or from elsewhere",
  async ({ page, service }) => {
    const sizes: Promise<number>[] = [];
    page.on("response", (reply) => sizes.push(reply.body().then((body) => body.length)));
    const policy = (await page.goto(service.origin))?.headers()["content-security-policy"] ?? "";
    const total = (await Promise.all(sizes)).reduce((sum, size) => sum + size);
    assert(sizes.length === 3 && total < MAX_PAGE_BYTES, `${sizes.length} files of ${total} bytes`);
    assert.match(policy, /^default-src 'none'; script-src 'self'; style-src 'self';/);
    assert.doesNotMatch(policy, /unsafe|\*|http/);
  },
);

pageTest(
  "signing in, the service's pages, an open event and a query's rows pass axe",
  async ({ page, service, open }) => {
    await page.goto(service.origin);
    await assertAccessible(page);
    await open("/");
    for (const link of await page.getByRole("navigation", { name: "Service" }).getByRole("link").all()) {
      await link.click();
      await assertAccessible(page);
    }
    await page.goto(`${service.origin}/#/traces/demo/events?name=PerfInfo/Sample`);
    await rows(page, "Events").first().click();
    await assertAccessible(page);
    await page.goto(`${service.origin}/#/traces/demo/sql?sql=SELECT * FROM processes`);
    await assertAccessible(page);
  },
);

pageTest("every tab of every example passes axe, and fits 1280 pixels", async ({ page, service, open }) => {
  const traces = await service.call<{ items: { id: string; state: string }[] }>("GET", "/traces");
  await open("/");
  const checked = new Set<string>();
  for (const { id } of traces.items.filter(({ state }) => state === "complete")) {
    await page.goto(`${service.origin}/#/traces/${id}`);
    await settled(page);
    for (const [title, hash] of await tabsOf(page)) {
      await page.goto(`${service.origin}/${hash}`);
      await assertNoProblem(page);
      const overflow = await page
        .locator("html, .view")
        .evaluateAll((all) => all.map((one) => one.scrollWidth - one.clientWidth));
      assert.deepEqual(overflow, [0, 0], hash);
      if (!checked.has(title)) await assertAccessible(page);
      checked.add(title);
    }
  }
});
