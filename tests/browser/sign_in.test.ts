import assert from "node:assert/strict";
import { pageTest } from "./harness";

pageTest("a link signs in, and leaves no code in the URL and no cookie", async ({ page, service }) => {
  await page.goto(await service.signInLink());
  await page.getByRole("link", { name: "demo", exact: true }).waitFor();
  assert.equal(page.url(), `${service.origin}/#/`);
  assert.deepEqual(await page.context().cookies(), []);
  await page.reload();
  await page.getByRole("link", { name: "demo", exact: true }).waitFor();
});

pageTest("a used link says how to get another, which works in the same tab", async (visit) => {
  const { page, service } = visit;
  const link = await service.signInLink();
  await page.goto(link);
  await page.getByRole("button", { name: "Sign out" }).click();
  visit.expectRefusal(401);
  await page.goto(link);
  assert.match(await page.getByRole("alert").innerText(), /etwlens open/);
  await page.goto(await service.signInLink());
  await page.getByRole("link", { name: "demo", exact: true }).waitFor();
});

pageTest("a pasted token leads to the view that was asked for", async ({ page, service, expectRefusal }) => {
  await page.goto(`${service.origin}/#/traces/demo/sql`);
  await page.getByText("etwlens open").waitFor();
  const paste = async (token: string) => {
    await page.getByLabel("Token").fill(token);
    await page.keyboard.press("Enter");
  };
  await paste("“quoted”");
  await page.getByText("That is not a token.").waitFor();
  expectRefusal(401);
  await paste("wrong");
  await page.getByRole("alert").filter({ hasNotText: "That is not a token." }).waitFor();
  await paste(` ${service.token} `);
  await page.getByRole("heading", { name: "Examples" }).waitFor();
});

pageTest("a token that stops working signs the page out", async ({ page, open, expectRefusal }) => {
  await open("/");
  expectRefusal(401);
  await page.evaluate(() => sessionStorage.setItem("etwlens-token", "outdated"));
  await page.reload();
  await page.getByRole("heading", { name: "Sign in to etwlens" }).waitFor();
  assert.match(await page.getByRole("alert").innerText(), /token/);
});
