// A company's life, from the sign-in link to its achieved goal. The board uses only the pages, and never reloads one.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { audit, button, field, link, scenario, sees } from "./harness.js";

const AGENT = `'${process.execPath}' '${fileURLToPath(new URL("agent.js", import.meta.url))}'`;

const POLICY = `{
  "trigger": "issue_resolved",
  "condition": "result_word_count > 500",
  "required_approver": "manager",
  "approval_type": "content_review"
}`;

const go = (page, section) => page.getByRole("navigation", { name: "Company" }).getByRole("link", { name: section }).click();
const request = (page, title) => page.locator("#needs-you li").filter({ has: link(page, title) });

async function approve(page, title) {
  await button(request(page, title), "Approve").click();
  await request(page, title).waitFor({ state: "detached" });
}

async function openAgent(page, name) {
  await go(page, "Org chart");
  await link(page.locator("#tree"), name).click();
  await page.getByRole("heading", { name, exact: true }).waitFor();
}

scenario("a goal is planned, staffed, delegated, reviewed and achieved", async ({ page }) => {
  assert.equal(new URL(page.url()).search, "");
  await field(page, "Company name").fill("Notes");
  await field(page, "Goal").fill("Launch the app");
  await page.getByRole("radio", { name: /Any program.*Ready/ }).check();
  await field(page, "Command").fill(AGENT);
  await button(page, "Start the company").click();

  // The strategy goes back once, and its revision shows what changed.
  await link(request(page, "Proposed strategy"), "Review").click();
  await sees(page, "An editor that works offline.");
  await field(page, "Note").fill("Add marketing.");
  await button(page, "Request Revision").click();
  await sees(page.locator("#revisions ins"), "Marketing");
  await sees(page.locator("#revisions"), "Add marketing.");
  await audit(page);
  await button(page.locator("#decision"), "Approve").click();
  await sees(page.locator("#answer"), "Approved");

  // A hire is read in full, or approved in one click.
  await go(page, "Home");
  await link(page, "Hire CTO").click();
  for (const text of ["starts spending", "agent.js", "$50.00 a month", "Works as the company's CTO."]) await sees(page, text);
  await button(page, "Approve").click();
  await sees(page.locator("#answer"), "Approved");
  await go(page, "Home");
  await approve(page, "Hire CMO");
  await approve(page, "Hire Engineer");

  // The banner comes with a manager's pause, which is previewed, and goes with it.
  await openAgent(page, "CTO");
  await link(page, "Pause").click();
  await sees(page.getByRole("dialog"), "Escalation path is paused");
  await audit(page);
  await button(page, "Pause CTO").click();
  await sees(page, "Its work is held until you resume it.");
  await openAgent(page, "Engineer");
  await sees(page.locator("#escalation-paused"), "Unpause CTO, or change who Engineer reports to.");
  await audit(page);
  await button(page, "Unpause CTO").click();
  await page.locator("#escalation-paused").waitFor({ state: "detached" });

  // A policy has long results reviewed, and a human reviews for the CMO.
  await go(page, "Settings");
  await link(page, "Policies").click();
  await field(page, "The JSON").fill(POLICY.replace("result_word_count", "words"));
  await button(page, "Add from JSON").click();
  await sees(page.locator("#policy-json .error"), "The variables on offer are");
  assert.match(await field(page, "The JSON").inputValue(), /"words > 500"/);
  await audit(page);
  await field(page, "The JSON").fill(POLICY);
  await button(page, "Add from JSON").click();
  await sees(page.locator("#policies"), "content_review");
  assert.equal(await field(page, "The JSON").inputValue(), "");
  await openAgent(page, "CMO");
  await link(page, "Edit").click();
  await page.getByRole("switch", { name: "A human approves in its place" }).check();
  await button(page, "Save").click();
  await sees(page, "Saved");

  await go(page, "Home");
  await approve(page, "Hire Writer");
  await page.getByRole("link", { name: /^Review NOT-\d+: Write the launch post/ }).click();
  await sees(page, "We are live");
  await sees(page.locator("#route"), "decides for CMO, whose approver is a human");
  await button(page, "Approve").click();
  await page.locator("#tasks").getByRole("img", { name: "Verified" }).waitFor();

  await link(page, "Launch the app").click();
  await sees(page.locator(".heading"), "Achieved");
  const tree = await page.locator("#delegation li a[href^='/issues']").allInnerTexts();
  assert.deepEqual(tree.map((line) => line.replace(/^\S+ /, "")), ["Build the app", "Build the editor", "Announce the launch", "Write the launch post"]);
});

/** A stand-in for a model's server, which gives these answers in turn. */
async function startModel(...messages) {
  const server = createServer((request, response) => {
    const message = { role: "assistant", ...messages.shift() };
    const choices = [{ index: 0, message, finish_reason: message.tool_calls ? "tool_calls" : "stop" }];
    request.resume();
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ choices, usage: { prompt_tokens: 1200, completion_tokens: 50 } }));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${server.address().port}/v1`;
}

const calls = (name, input) => ({ tool_calls: [{ id: name, type: "function", function: { name, arguments: JSON.stringify(input) } }] });

scenario("a model's strategy reaches the board, and its transcript shows what was refused", async ({ page }) => {
  const model = await startModel(
    { content: "I will **start at once**.", ...calls("delegate_task", { assignee: "me", title: "Build it" }) },
    calls("propose_strategy", { summary: "Build the editor first.", workstreams: ["The editor"] }),
  );
  await field(page, "Company name").fill("Notes");
  await field(page, "Goal").fill("Launch the app");
  await page.getByRole("radio", { name: "Model API" }).check();
  await field(page, "Model").fill("home-made");
  await field(page, "Server").fill(model);
  await button(page, "Start the company").click();
  await sees(request(page, "Proposed strategy"), "Build the editor first.");
  await sees(page.locator("#spend"), "Unknown");

  await link(page, "All runs").click();
  await link(page, "New goal").click();
  await sees(page.locator("#transcript .banner"), "strategy_not_approved");
  await sees(page.locator("#transcript strong"), "start at once");
  await sees(page.locator("#transcript"), "propose_strategy");
  await audit(page);
});

scenario("one click starts the demo, which runs to its end", async ({ page, folder }) => {
  mkdirSync(join(folder, "tree/src"), { recursive: true });
  writeFileSync(join(folder, "tree/src/main.rs"), "// TODO\n");
  await field(page, "Folder to audit").fill(join(folder, "nowhere"));
  await button(page, "Start the demo").click();
  await sees(page.locator("#demo .error"), "Folder to audit cannot be opened");
  await field(page, "Folder to audit").fill(join(folder, "tree"));
  await button(page, "Start the demo").click();

  for (const title of ["Proposed strategy", "Hire Audit Lead", "Hire Analyst 1", "Hire Analyst 2"]) await approve(page, title);
  await sees(page.locator("#goals"), "Achieved");
  await link(page.locator("#goals"), "Audit the source tree").click();
  await page.locator("#delegation").getByRole("link", { name: "Report on the audit" }).click();
  await sees(page.locator("#result"), "TODO marks: 1");
  await page.locator("#subtasks").getByRole("img", { name: "Verified" }).waitFor();
  await sees(page.locator("#changes"), "paperclip-audit/README.md");
  await button(page, "Land").click();
  await sees(page.locator("#landing"), "It is in the project's folder");
  assert.deepEqual(readdirSync(join(folder, "tree")), ["src"]);

  // Home then suggests another goal, and the same team takes that up too.
  await go(page, "Home");
  await link(page, "Set a goal").click();
  await field(page, "Goal").fill("Audit it again");
  await button(page, "Set it, and wake the CEO").click();
  await link(page, "Proposed strategy").waitFor();
  await go(page, "Home");
  await approve(page, "Proposed strategy");
  await sees(page.locator("#goals li", { hasText: "Audit it again" }), "Achieved");
});

scenario("the demo goes on after a rejected strategy, a lowered budget and a rejected hire", async ({ page, folder, api }) => {
  const answer = async (title, verdict, note) => {
    await link(page, title).click();
    await field(page, "Note").fill(note);
    await button(page.locator("#decision"), verdict).click();
    await sees(page, note);
    await page.locator("#decision form[aria-busy]").waitFor({ state: "detached" });
    await go(page, "Home");
  };
  mkdirSync(join(folder, "tree"));
  await field(page, "Folder to audit").fill(join(folder, "tree"));
  await button(page, "Start the demo").click();
  await answer("Proposed strategy", "Reject", "Think again.");
  await approve(page, "Proposed strategy");
  await answer("Hire Audit Lead", "Request Revision", "Make it $5.");
  await sees(request(page, "Hire Audit Lead"), "$5.00");
  await approve(page, "Hire Audit Lead");
  await answer("Hire Analyst 1", "Reject", "Do it yourself.");
  await sees(page.locator("#goals"), "Achieved");
  const [company] = await api.get("/companies");
  assert.equal((await api.get(`/companies/${company.id}/approvals?status=rejected`)).length, 2);
});
