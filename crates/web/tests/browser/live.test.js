// An open page follows the company, and never takes anything from whoever is using it.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { found } from "./company.js";
import { audit, button, field, link, scenario, sees, settled } from "./harness.js";

async function asked(site) {
  const company = await found(site, "Acme");
  const asCeo = await company.as(await company.hire("CEO"));
  const request = await asCeo.post(`${company.path}/approvals`, { type: "request_board_approval", payload: { summary: "Buy a domain." } });
  await site.page.goto(`/approvals/${request.id}`);
  return { asCeo, request: `/approvals/${request.id}` };
}

scenario("an update keeps scroll, focus, the caret, a choice and half-typed text", async (site) => {
  const { page, api } = site;
  const { hire, task } = await found(site, "Acme");
  const [agent, issue] = [await hire("CTO"), await task("Long", null, { description: "A line.\n\n".repeat(80) })];
  await page.goto(`/issues/${issue.identifier}`);
  await field(page, "Assignee").selectOption(agent.id);
  await field(page, "Comment").fill("Half thought");
  await field(page, "Comment").evaluate((area) => area.setSelectionRange(5, 5));
  const scrolled = await page.evaluate(() => scrollY);
  assert.ok(scrolled > 500);

  await hire("Analyst");
  await api.patch(`/issues/${issue.id}`, { title: "Wide", priority: "high" });
  await page.getByRole("heading", { name: "Wide" }).waitFor();
  assert.equal(await page.evaluate(() => scrollY), scrolled);
  await api.post(`/issues/${issue.id}/comments`, { body: "Meanwhile" });
  await sees(page, "Meanwhile");

  await page.keyboard.type("a ");
  assert.deepEqual([await field(page, "Assignee").inputValue(), await field(page, "Priority").inputValue()], [agent.id, "high"]);
  await page.keyboard.press("Control+Enter");
  await sees(page.locator(".comment"), "Half a thought");
  assert.equal(await field(page, "Comment").inputValue(), "");
  await button(page, "Assign").click();
  await button(page, "Start it").click();
  await sees(page.locator("#why"), "CTO is working on ACM-1 now.");
});

scenario("a revision that arrives while a request is open is not approved unread", async (site) => {
  const { page, api } = site;
  const { asCeo, request } = await asked(site);
  await field(page, "Note").fill("Fine by me.");
  await api.post(`${request}/request-revision`);
  await asCeo.post(`${request}/resubmit`, { payload: { summary: "Buy a company." } });
  await sees(page.locator("#asked"), "Buy a company.");

  await button(page, "Approve").click();
  await sees(page.locator("#decision .error"), "This request is at revision 2, not 1.");
  assert.deepEqual([(await api.get(request)).status, await field(page, "Note").inputValue()], ["pending", "Fine by me."]);
  await button(page, "Approve").click();
  await sees(page.locator("#answer"), "Fine by me.");
  await page.locator("#decision").waitFor({ state: "detached" });
});

scenario("deciding what somebody else has decided says so, and shows the note", async (site) => {
  const { page, api } = site;
  const { request } = await asked(site);
  await field(page, "Note").fill("Too dear.");
  await api.post(`${request}/approve`);
  await sees(page.locator("#answer"), "Approved");
  await button(page, "Reject").click();
  await sees(page.locator("#stray"), "This request was approved by");
  await sees(page.locator("#stray"), "Too dear.");
  await audit(page);
  await link(page, "Dismiss").click();
  await page.locator("#stray").waitFor({ state: "detached" });
});

scenario("a double click on Approve does not approve the next request too", async (site) => {
  const { page, api } = site;
  const { path } = await found(site, "Acme");
  const ask = (title) => api.post(`${path}/approvals`, { type: "request_board_approval", payload: { title } });
  const [, second] = [await ask("First"), await ask("Second")];
  await page.goto(path);
  await button(page, "Approve").first().click();
  await link(page, "First").waitFor({ state: "detached" });
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  assert.equal(await page.locator("form[aria-busy]").count(), 0);
  assert.equal((await api.get(`/approvals/${second.id}`)).status, "pending");
});

scenario("the company's limits are saved, and its switch pauses and resumes it", async (site) => {
  const { page, api } = site;
  const { path } = await found(site, "Acme");
  await page.goto(`${path}/settings`);
  await field(page, "In dollars").fill("250");
  await field(page, "Runs at once").fill("4");
  await page.getByRole("switch", { name: "The board approves each hire" }).uncheck();
  await api.patch(path, { longRunSec: 77 });
  await settled(page);
  await button(page, "Save").click();
  await sees(page, "Saved");
  const { budgetMonthlyCents, maxConcurrentRuns, requireBoardApprovalForNewAgents, longRunSec } = await api.get(path);
  assert.deepEqual([budgetMonthlyCents, maxConcurrentRuns, requireBoardApprovalForNewAgents, longRunSec], [25_000, 4, false, 77]);

  await page.getByRole("switch", { name: "Pause the whole company" }).click();
  await sees(page, "Acme is paused. No run starts.");
  await page.keyboard.press("Space");
  await page.locator("#halted").waitFor({ state: "detached" });
  assert.equal((await api.get(path)).status, "active");
});

scenario("a refusal, and a secret that is shown once, outlast updates", async (site) => {
  const { page } = site;
  const { path, hire } = await found(site, "Acme");
  await page.goto(`${path}/settings`);
  await field(page, "In dollars").fill("1,50");
  await button(page, "Save").click();
  await sees(page, "In dollars must be a number of dollars");
  await hire("CEO");
  await settled(page);
  assert.ok(await page.locator(".field:has(:focus) .error").isVisible());
  assert.equal(await field(page, "In dollars").inputValue(), "1,50");

  await link(page, "Board tokens").click();
  await field(page, "Their name").fill("Treasurer");
  await button(page, "Make a token").click();
  await page.locator("#revealed").waitFor();
  await hire("CTO");
  await settled(page);
  await page.goto(await page.locator("#revealed code").innerText());
  await sees(page.locator(".me"), "Treasurer");
});

scenario("a transcript grows as the run prints, and the run can be stopped", async (site) => {
  const { page, folder } = site;
  const { hire } = await found(site, "Acme");
  const cue = join(folder, "cue");
  writeFileSync(cue, "");
  const script = "fs.watch(process.argv[1], () => console.log('Second <b>line</b>')); console.log('First line')";
  const agent = await hire("CEO", null, { adapterConfig: { command: process.execPath, args: ["-e", script, cue] } });
  await page.goto(`/agents/${agent.id}`);
  await button(page, "Run Heartbeat").click();
  await link(page.locator("#runs"), "Run Heartbeat").click();
  await sees(page.locator("#transcript"), "First line");
  writeFileSync(cue, "go");
  await sees(page.locator("#transcript"), "Second <b>line</b>");
  await button(page, "Stop").click();
  await sees(page, "Stopped by the board.");
});

scenario("a search narrows the list as it is typed, and stays in the address", async (site) => {
  const { page } = site;
  const { path, task } = await found(site, "Acme");
  for (const title of ["Paint the shed", "Mend the fence"]) await task(title);
  await page.goto(`${path}/issues`);
  await field(page, "Search").pressSequentially("fence");
  await page.getByText("Paint the shed").waitFor({ state: "detached" });
  await task("Paint the fence");
  await sees(page, "Paint the fence");
  await page.reload();
  assert.deepEqual(await page.locator("#results a").allInnerTexts(), ["ACM-3 Paint the fence", "ACM-2 Mend the fence"]);
});

scenario("a page says that its company has been deleted", async (site) => {
  const { page, api, errors } = site;
  const issue = await (await found(site, "Acme")).task("Wait");
  await page.goto(`/issues/${issue.identifier}`);
  await field(page, "Comment").fill("Half a thought");
  await api.delete(`/companies/${issue.companyId}`);
  await sees(page, "What this page shows has been deleted.");
  assert.equal(await field(page, "Comment").inputValue(), "Half a thought");
  assert.deepEqual(errors.splice(0).filter((error) => !error.includes("404")), []);
});

scenario("a page says when the server is away, keeps its text, and catches up", async (site) => {
  const { page, api, errors } = site;
  const issue = await (await found(site, "Acme")).task("Wait");
  await page.goto(`/issues/${issue.identifier}`);
  await field(page, "Comment").fill("Anyone there?");
  await site.stopServer();
  await sees(page, "Not live");
  await button(page, "Comment").click();
  await sees(page, "The server cannot be reached.");

  await site.startServer();
  await api.post(`/issues/${issue.id}/comments`, { body: "Back again" });
  await sees(page, "Back again");
  await page.getByText("Not live").waitFor({ state: "detached" });
  await button(page, "Comment").click();
  await sees(page.locator(".comment"), "Anyone there?");
  assert.deepEqual(errors.splice(0).filter((error) => !error.includes("net::ERR_CONNECTION_")), []);
});
