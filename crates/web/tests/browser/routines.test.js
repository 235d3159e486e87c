// Routines, on a clock that starts at midnight UTC on Thursday 10 January 2030 and moves only when it is told to.

import assert from "node:assert/strict";

import { found } from "./company.js";
import { NARROW, button, field, link, look, scenario, sees } from "./harness.js";

const HOUR = 3600;
const WEEK = 7 * 24 * HOUR;

const nextTimes = (within) => within.getByRole("list", { name: "The next times" }).filter({ visible: true }).locator("li").allTextContents();

async function weekly(site) {
  const { page, api, pass } = site;
  const { path, hire } = await found(site, "Tea");
  await hire("CEO", null, { role: "ceo" });
  const tasks = () => api.get(`${path}/issues`);
  await page.goto(path);
  await link(page, "Routines").click();
  await link(page, "New routine").click();
  await field(page, "Title").fill("Summary of {{date}}");
  await field(page, "Repeat").selectOption("By a cron line");
  await field(page, "Cron line").fill("0 9 31 2 *");
  await sees(page, "names a day that never comes");
  await button(page, "Create the routine").click();
  await sees(page.locator("#routine-cronExpression-error"), "Cron line names a day that never comes");
  assert.deepEqual(await api.get(`${path}/routines`), []);
  await field(page, "Repeat").selectOption("Every Monday");
  await field(page, "Monthly budget").fill("20");
  await sees(page, "(Europe/Berlin)");
  assert.deepEqual(await nextTimes(page), ["Mon 14 Jan 2030, 09:00", "Mon 21 Jan 2030, 09:00", "Mon 28 Jan 2030, 09:00"]);
  await look(page, "routine-new");
  await button(page, "Create the routine").click();
  await sees(page, "It has not fired yet.");

  // Nine in Berlin is eight in UTC.
  await pass(4 * 24 * HOUR + 8 * HOUR - 1);
  assert.deepEqual(await tasks(), []);
  await pass(2);
  await sees(page.locator("#history"), "Summary of 2030-01-14");
  await api.patch(`/issues/${(await tasks())[0].id}`, { status: "done" });
  await pass(WEEK);
  await sees(page.locator("#history"), "Summary of 2030-01-21");
  await api.patch(`/issues/${(await tasks()).find(({ status }) => status !== "done").id}`, { status: "done" });

  await button(page, "Pause").click();
  await button(page, "Resume").waitFor();
  await pass(WEEK);
  await button(page, "Resume").click();
  await button(page, "Pause").waitFor();
  await pass(HOUR);
  assert.equal((await tasks()).length, 2);

  await page.getByText("Change the schedule").click();
  assert.equal(await field(page, "Repeat").inputValue(), "monday");
  await field(page, "Repeat").selectOption("Every month");
  await field(page, "Day of the month").selectOption("The last");
  await button(page, "Save the schedule").click();
  await sees(page, "Saved");
  assert.deepEqual(await nextTimes(page), ["Thu 31 Jan 2030, 09:00", "Thu 28 Feb 2030, 09:00", "Sun 31 Mar 2030, 09:00"]);
  await button(page, "Run now").click();
  await sees(page.locator("#history"), "Summary of 2030-01-28");
  await look(page, "routine");
  await page.locator("#history a").first().click();
  await link(page, "Summary of {{date}}").waitFor();
  await page.goto(`${path}/routines`);
  await look(page, "routines");
  await page.goto(`${path}/activity`);
  await sees(page, /fired\s+the routine Summary/);
}

scenario("a weekly routine fires each Monday, and not while it is paused", weekly, { ownClock: true, timezoneId: "Europe/Berlin" });

async function called(site) {
  const { page, api } = site;
  const { path, hire } = await found(site, "Tea");
  await hire("CEO", null, { role: "ceo" });
  await page.goto(`${path}/routines/new`);
  await field(page, "Title").fill("Answer {{customer}}");
  await field(page, "Repeat").selectOption("Only when it is run or called");
  await button(page, "Create the routine").click();
  await button(page, "Run now").click();
  await sees(page.locator("#run .error"), "is required");
  await field(page, "customer").fill("Ada");
  await button(page, "Run now").click();
  await sees(page.locator("#history"), "Answer Ada");
  await page.getByText("Set their defaults").click();
  await field(page.locator("#defaults"), "customer").fill("whoever wrote");
  await button(page, "Save the defaults").click();
  await sees(page, "Saved");

  await page.getByText("Add a webhook").click();
  await button(page, "Add the webhook").click();
  const [first, address] = [await page.locator(".secret").textContent(), await page.locator(".address").textContent()];
  const call = async (secret) => (await fetch(address, { method: "POST", headers: { authorization: `Bearer ${secret}` } })).ok;
  assert.ok(await call(first));
  await sees(page.locator("#history"), "Answer whoever wrote");
  await look(page, "routine-webhook");
  page.on("dialog", (dialog) => dialog.accept());
  await button(page, "New secret").click();
  await sees(page, "This is its new secret.");
  const second = await page.locator(".secret").textContent();
  assert.deepEqual([await call(first), await call(second)], [false, true]);
  await page.setViewportSize(NARROW);
  await look(page, "routine-narrow");
  await page.reload();
  assert.ok(!(await page.content()).includes(second));
  await button(page, "Delete").click();
  await sees(page, "Only Run now");

  await page.getByText("Edit the routine").click();
  await field(page, "Monthly budget").fill("12.50");
  await button(page, "Save").click();
  await sees(page, "of $12.50 spent");
  await button(page, "Archive").click();
  await button(page, "Bring it back, paused").waitFor();
  assert.equal((await api.get(`${path}/routines`))[0].status, "archived");
}

scenario("a routine is run with variables, and called by a webhook whose secret shows once", called, { ownClock: true });

async function proposed(site) {
  const { page, api, pass } = site;
  const { path, hire, as } = await found(site, "Tea");
  const ceo = await hire("CEO", null, { role: "ceo" });
  // With no manager, it leaves no heir.
  const cook = await hire("Cook");
  const payload = { title: "Count the stock", description: "Every tin.", assigneeAgentId: cook.id, cronExpression: "0 9 * * *" };
  await (await as(ceo)).post(`${path}/approvals`, { type: "create_routine", payload });
  await page.goto(path);
  await link(page, "Routine: Count the stock").click();
  await sees(page, "Thu 10 Jan 2030, 09:00");
  await look(page, "routine-request");
  await button(page, "Approve").click();
  await sees(page.locator("#answer"), "Approved");

  await api.post(`/agents/${cook.id}/terminate`);
  await page.goto(path);
  await pass(9 * HOUR + 1);
  await sees(page, "cannot make its task");
  await look(page, "routine-finding");
  await link(page, "Open the routine").click();
  await sees(page.locator("#problem"), "It has no assignee.");
}

scenario("a proposed routine is approved, and is a finding once it cannot fire", proposed, { ownClock: true });

async function withoutScript(site) {
  const { page } = site;
  const { path, hire } = await found(site, "Tea");
  await hire("CEO", null, { role: "ceo" });
  await page.goto(`${path}/routines/new`);
  await field(page, "Title").fill("Stand-up");
  await field(page, "Repeat").selectOption("Every weekday");
  await field(page, "Time").fill("17:30");
  await button(page, "Show the next times").click();
  await sees(page, "Fri 11 Jan 2030, 17:30");
  await button(page, "Create the routine").click();
  await page.waitForURL(/\/routines\/[\da-f-]{36}$/);
  assert.deepEqual(await nextTimes(page), ["Thu 10 Jan 2030, 17:30", "Fri 11 Jan 2030, 17:30", "Mon 14 Jan 2030, 17:30"]);
}

scenario("the next times are shown with no script", withoutScript, { ownClock: true, javaScriptEnabled: false });
