// Every page, for everyone: on a phone, in the dark, by keyboard, and with no script.

import assert from "node:assert/strict";

import { busy, found, records, sections } from "./company.js";
import { NARROW, audit, button, field, link, scenario, sees } from "./harness.js";

for (const [name, options] of [["wide and light", {}], ["narrow and dark", { viewport: NARROW, colorScheme: "dark" }]]) {
  const tour = async (site) => {
    const [empty, company] = [await found(site, "Empty"), await busy(site)];
    for (const path of ["/login", "/new", ...sections(empty.path), ...sections(company.path), ...(await records(site, company))]) {
      assert.equal((await site.page.goto(path)).status(), 200, path);
      await audit(site.page);
    }
  };
  scenario(`every page passes axe-core, ${name}`, tour, options);
}

scenario("a request is decided, and an agent paused, by keyboard alone", async (site) => {
  const { page } = site;
  const { path, hiring } = await busy(site);
  const reach = async (target) => {
    for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses += 1) {
      assert.ok(presses < 60, `Tab never reaches ${target}`);
      await page.keyboard.press("Tab");
    }
  };

  await page.goto(`/approvals/${hiring.id}`);
  await reach(field(page, "Note"));
  await page.keyboard.type("Not this month.");
  await reach(button(page, "Reject"));
  await page.keyboard.press("Enter");
  await sees(page.locator("#answer"), "Not this month.");

  await page.goto(`${path}/org`);
  for (const name of ["Change CMO", "Pause…", "Pause CMO"]) {
    await reach(button(page, name));
    await page.keyboard.press("Enter");
  }
  await sees(page.locator(".seat", { hasText: "CMO" }), "Paused");
  assert.equal(await page.evaluate(() => document.activeElement.ariaLabel), "Change CMO");
});

async function withoutScript(site) {
  const { page } = site;
  const { path, hire } = await found(site, "Plain");
  const [ceo, cto] = [await hire("CEO"), await hire("CTO")];
  await page.goto(`${path}/issues/new`);
  await field(page, "Description").fill("\nKept, to the line break.");
  await button(page, "Create the task").click();
  await sees(page, "Title is required.");
  assert.equal(await field(page, "Description").inputValue(), "\nKept, to the line break.");
  assert.match(site.errors.pop(), /status of 400/);
  await field(page, "Title").fill("Write it down");
  await button(page, "Create the task").click();
  await page.waitForURL("**/issues/PLA-1");

  await page.goto(`/agents/${cto.id}`);
  await link(page, "Move").click();
  await field(page, "Reports to").selectOption(ceo.id);
  await button(page, "Preview").click();
  await button(page, "Move CTO").click();
  await link(page.getByRole("navigation", { name: "Trail" }), "CEO").waitFor();
}

scenario("the forms work with no script", withoutScript, { javaScriptEnabled: false });
