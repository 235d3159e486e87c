// Two members of the board at once, each in a browser of their own.

import assert from "node:assert/strict";

import { found } from "./company.js";
import { audit, button, field, link, scenario, sees, settled } from "./harness.js";

scenario("a hire that one has sent back is not approved from the other's older page", async (site) => {
  const { page, api } = site;
  const company = await found(site, "Acme");
  const asCeo = await company.as(await company.hire("CEO"));
  const { approval, agent } = await asCeo.post(`${company.path}/agent-hires`, { name: "CTO", budgetMonthlyCents: 50_000 });
  const [other, request] = [await site.colleague("Treasurer"), `/approvals/${approval.id}`];
  await page.route("**/changes*", (route) => route.fulfill({ status: 204 }));
  await page.goto(request);
  await other.goto(request);
  await field(other, "Note").fill("Make it $50.");
  await button(other, "Request Revision").click();
  await sees(other.locator("#answer"), "Make it $50.");

  await button(page, "Approve").click();
  await sees(page, "This request was sent back by Treasurer meanwhile");
  assert.deepEqual([(await api.get(request)).decisionNote, (await api.get(`/agents/${agent.id}`)).status], ["Make it $50.", "pending_approval"]);
});

scenario("a request that slides under the pointer is not approved", async (site) => {
  const { page, api } = site;
  const { path } = await found(site, "Acme");
  const ask = (title) => api.post(`${path}/approvals`, { type: "request_board_approval", payload: { title } });
  const [, second, other] = [await ask("First"), await ask("Second"), await site.colleague("Treasurer")];
  await page.goto(path);
  await button(page, "Approve").first().hover();
  await other.goto(path);
  await button(other, "Approve").first().click();
  await link(page, "First").waitFor({ state: "detached" });
  await page.mouse.down();
  await page.mouse.up();
  await sees(page, "something else has taken its place");
  assert.equal((await api.get(`/approvals/${second.id}`)).status, "pending");
  await button(page, "Approve").click();
  await link(page, "Second").waitFor({ state: "detached" });
});

scenario("correcting a refused form keeps the budget that the other has lowered", async (site) => {
  const { page, api } = site;
  const [{ path }, other] = [await found(site, "Acme", { budgetMonthlyCents: 50_000 }), await site.colleague("Treasurer")];
  await page.goto(`${path}/settings`);
  await field(page, "Name").fill(" ");
  await button(page, "Save").click();
  await sees(page, "Name is required");
  await other.goto(`${path}/settings`);
  await field(other, "In dollars").fill("50");
  await button(other, "Save").click();
  await sees(other, "Saved");

  await field(page, "Name").fill("Hats");
  await button(page, "Save").click();
  await sees(page, "Saved");
  const { name, budgetMonthlyCents } = await api.get(path);
  assert.deepEqual([name, budgetMonthlyCents], ["Hats", 5000]);
});

scenario("the second to edit a description is warned, and can then save", async (site) => {
  const { page, api } = site;
  const [issue, other] = [await (await found(site, "Acme")).task("Write"), await site.colleague("Treasurer")];
  for (const [editor, text] of [[page, "Mine"], [other, "Theirs"]]) {
    await editor.goto(`/issues/${issue.identifier}`);
    await editor.locator("#editing summary").click();
    await field(editor, "Description").fill(text);
  }
  await button(other, "Save").click();
  await sees(other, "Saved");
  await settled(page);
  await button(page, "Save").click();
  await sees(page, "was changed by somebody else meanwhile");
  await sees(page.locator("#editing blockquote"), "Theirs");
  await audit(page);
  await field(page, "Description").fill("Theirs and mine");
  await button(page, "Save").click();
  await sees(page, "Saved");
  assert.equal((await api.get(`/issues/${issue.id}`)).description, "Theirs and mine");
});

scenario("a hire whose manager the other has terminated does not become a root", async (site) => {
  const { page, api } = site;
  const { path, hire } = await found(site, "Acme");
  const manager = await hire("CTO", await hire("CEO"));
  await page.goto(`${path}/agents/new?reportsTo=${manager.id}`);
  await field(page, "Name").fill("Engineer");
  await api.post(`/agents/${manager.id}/terminate`);
  await settled(page);
  await button(page, "Hire").click();
  await sees(page, "CTO is terminated, and cannot have reports.");
});

scenario("a task whose answer was lost is not created twice", async (site) => {
  const { page, api, errors } = site;
  const { path } = await found(site, "Acme");
  await page.goto(`${path}/issues/new`);
  await field(page, "Title").fill("Only once");
  await page.route(/once=/, async (route) => (await route.fetch(), route.abort()), { times: 1 });
  await page.locator("#task button.primary").click();
  await sees(page, "The server cannot be reached.");
  await settled(page);
  await page.locator("#task button.primary").click();
  await page.getByRole("heading", { name: "Only once" }).waitFor();
  assert.equal((await api.get(`${path}/issues`)).length, 1);
  assert.deepEqual(errors.splice(0).filter((error) => !error.includes("net::ERR_FAILED")), []);
});
