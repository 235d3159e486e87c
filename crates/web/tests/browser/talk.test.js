// The company asks and the board answers, and the other way round.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { found } from "./company.js";
import { NARROW, WIDE, button, field, link, look, scenario, sees } from "./harness.js";

const TALKS = {
  command: process.execPath,
  args: ["--input-type=module", "-e", readFileSync(new URL("talker.js", import.meta.url), "utf8")],
};

const options = (...labels) => labels.map((label) => ({ id: label.toLowerCase(), label }));
const MARKET = { id: "market", prompt: "Which market first?", options: options("Germany", "France") };

/** A company whose CEO asks about a task of its own each time. */
async function asking(site) {
  const { path, hire, task, as } = await found(site, "Tea");
  const ceo = await hire("CEO", null, { role: "ceo" });
  const asCeo = await as(ceo);
  const ask = async (payload, kind = "ask_user_questions") => {
    const about = await task("Plan the launch", ceo);
    const address = `/issues/${about.id}/interactions`;
    const { id } = await asCeo.post(address, { kind, payload });
    return { id, about, read: async () => (await site.api.get(address))[0] };
  };
  return { path, ceo, asCeo, ask };
}

scenario("a question is answered in one click, and a late answer is kept", async (site) => {
  const { page } = site;
  const { path, ask } = await asking(site);
  await page.goto(path);
  const question = await ask({ questions: [MARKET], defaultAnswer: "Germany", defaultAfterSec: 8 * 3600 });
  await sees(page, /With no answer, “Germany” applies in \d hours/);
  await look(page, "question-home");

  const theirs = await site.colleague("Second");
  await theirs.goto(`/approvals/${question.id}`);
  await field(theirs, "In other words").fill("Neither: try Japan.");
  await look(theirs, "question");
  await button(page, "France").click();
  await button(page, "France").waitFor({ state: "detached" });
  assert.equal((await question.read()).answer, "France");

  await button(theirs, "Answer").click();
  await sees(theirs.locator("#stray"), "This question is closed");
  await sees(theirs.locator("#stray"), "Neither: try Japan.");

  await page.goto(`/issues/${question.about.identifier}`);
  await sees(page.locator("#questions"), "Answered by");
  await sees(page.locator("#questions"), "France");
  await look(page, "question-task");
  await page.goto(`${path}/activity`);
  await sees(page, /answered\s+Which market first/);
});

scenario("several parts are answered together, and a confirmation in its own words", async (site) => {
  const { page } = site;
  const { path, ask } = await asking(site);
  const teas = { id: "teas", prompt: "Which teas?", selectionMode: "multi", allowOther: false, options: options("Green", "Black", "White") };
  const several = await ask({ questions: [MARKET, teas, { id: "name", prompt: "What is it called?", required: true }] });
  const confirming = { prompt: "Sign the lease?", detailsMarkdown: "It runs **five years**.", acceptLabel: "Sign it", rejectLabel: "Walk away" };
  const lease = await ask({ ...confirming, rejectRequiresReason: true, rejectReasonLabel: "Why not" }, "request_confirmation");
  await page.goto(path);
  await look(page, "questions");
  await page.setViewportSize(NARROW);
  await look(page, "questions-narrow");
  await page.setViewportSize(WIDE);

  for (const label of ["France", "Green", "White"]) await field(page, label).check();
  await button(page, "Answer").click();
  await sees(page, "needs an answer");
  await field(page, "Your answer").fill("Leaf");
  await button(page, "Answer").click();
  await button(page, "Answer").waitFor({ state: "detached" });
  assert.equal((await several.read()).answer, "Which market first? France\n\nWhich teas? Green, White\n\nWhat is it called? Leaf");

  await button(page, "Walk away").click();
  await sees(page, "Declining this needs a reason.");
  await field(page, "Why not").fill("Too long.");
  await button(page, "Walk away").click();
  await button(page, "Walk away").waitFor({ state: "detached" });
  const { status, answer } = await lease.read();
  assert.deepEqual([status, answer], ["rejected", "Too long."]);
});

async function unanswered(site) {
  const { id } = await (await asking(site)).ask({ questions: [MARKET], defaultAnswer: "Germany", defaultAfterSec: 3600 });
  await site.page.goto(`/approvals/${id}`);
  await site.pass(3601);
  await sees(site.page, "Answered by the system");
  await sees(site.page.locator("blockquote"), "Germany");
}

scenario("a default applies when nobody answers", unanswered, { ownClock: true });

scenario("a chat streams in, and ends in a goal", async (site) => {
  const { page, api } = site;
  const { path, hire } = await found(site, "Tea");
  const ceo = await hire("CEO", null, { role: "ceo", adapterConfig: TALKS });
  await page.goto(path);
  await link(page, "Chat").click();
  await field(page, "Message").fill("I want to sell tea.");
  await page.keyboard.press("Enter");

  // The agent is still running: it waits for the goal.
  await sees(page.locator("#draft strong"), "tea shop");
  await sees(page.locator("#draft"), "<img src=x>");
  await sees(page.locator(".offer em"), "spring");
  await look(page, "chat-streaming");
  await button(page, "Accept").click();
  await sees(page.locator(".said:not(#reply)"), "I shall start on it.");
  const [goal] = await api.get(`${path}/goals`);
  assert.deepEqual([goal.title, await link(page, "Open the goal").getAttribute("href")], ["Open a tea shop", `/goals/${goal.id}`]);

  await button(page, "Start afresh").click();
  await sees(page, "A fresh start.");
  await field(page, "Message").fill("What else?");
  await button(page, "Send").click();
  await sees(page.locator(".said:not(#reply)"), "Three more things.");
  await sees(page, "Sip slowly.");
  await look(page, "chat-cards");
  for (const [title, made] of [["Price the teas", "task"], ["Count the stock", "routine"], ["Taster", "agent"]]) {
    await button(page.locator(".offer", { hasText: title }), "Accept").click();
    const answer = await page.request.get(await link(page, `Open the ${made}`).getAttribute("href"));
    assert.ok(answer.ok() && (await answer.text()).includes(title));
  }

  await api.post(`/agents/${ceo.id}/pause`);
  await field(page, "Message").fill("Are you there?");
  await button(page, "Send").click();
  await sees(page.locator("#say .error"), "paused");
  assert.equal(await field(page, "Message").inputValue(), "Are you there?");
  await page.setViewportSize(NARROW);
  await look(page, "chat-narrow");
});

async function withoutScript(site) {
  const { page } = site;
  const { hire } = await found(site, "Tea");
  const cook = await hire("Cook", await hire("CEO", null, { role: "ceo" }));
  await page.goto(`/agents/${cook.id}`);
  await link(page.locator("main"), "Chat").click();
  await field(page, "Message").fill("Is the kettle on?");
  await button(page, "Send").click();
  await sees(page.locator(".said.mine"), "Is the kettle on?");
  await sees(page, "Chat with Cook");
  await link(page, "Load again").waitFor();
}

scenario("any agent is talked to, with no script", withoutScript, { javaScriptEnabled: false });
