// From a goal to one commit on main, with nothing but the pages.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { deliver, remark } from "./greeter.js";
import { NARROW, WIDE, audit, button, field, link, scenario, sees } from "./harness.js";

scenario("a goal passes a failed check and a comment on a line, and lands as one commit", async (site) => {
  const { page } = site;
  const git = await deliver(site);
  await sees(page.locator("#comments"), "it fails the project's check");
  await sees(page.locator("#comments"), "HELLO, --SHOUT!");
  await sees(page.locator("#changes"), "The check passed");
  await sees(page.locator(".added .t-keyword"), "const");
  assert.equal(git("log", "--format=%s", "main"), "Greet by name");

  // Half-typed text follows the form to another line.
  await remark(page, "const shouts", "Change `\"you\"` to `\"stranger\"`");
  await page.locator(".diff > .added", { hasText: "args.find" }).getByRole("button").click();
  await page.locator(".added:has-text('args.find') + #line-comment").waitFor();
  await audit(page);
  await page.emulateMedia({ colorScheme: "dark" });
  await page.setViewportSize(NARROW);
  await audit(page);
  await page.setViewportSize(WIDE);
  await button(page, "Comment and send back").click();
  await sees(page.locator(".diff > .added"), "stranger");
  await sees(page.locator("#comments"), "on greet.js, line 4");
  assert.equal(await page.locator("#line-comment").count(), 0);

  await sees(page.locator("#landing"), "Ready to land");
  const [download] = await Promise.all([page.waitForEvent("download"), link(page, "Download the patch").click()]);
  assert.match(readFileSync(await download.path(), "utf8"), /^\+ {2}const shouts/m);
  await button(page, "Land").click();
  await sees(page.locator("#landing"), "It is in main as");
  assert.equal(git("log", "--format=%s", "main"), "Add a --shout flag\nGreet by name");
  assert.match(git("show", "main:greet.js"), /"stranger"/);
  assert.equal(git("status", "--short"), "");

  // A second goal works on the same files.
  await link(page.getByRole("navigation", { name: "Company" }), "Home").click();
  await link(page, "Set a goal").click();
  assert.equal(await field(page, "Project").locator(":checked").innerText(), "Greeter");
});

async function withoutScript(site) {
  const { page, api } = site;
  await deliver(site);
  await page.route("**/*.js", (route) => route.fulfill({ contentType: "text/javascript", body: "" }));
  await page.reload();
  await remark(page, "const shouts", "Change `shouts` to `shouts`");
  await button(page, "Comment and send back").click();
  await sees(page.locator(".diff > article"), "Change");
  assert.equal((await api.get("/issues/GRE-1/comments"))[0].place.line, 3);
}

scenario("a line is commented on with no script", withoutScript);
