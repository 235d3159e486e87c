import assert from "node:assert/strict";
import { text } from "node:stream/consumers";

import { found } from "./company.js";
import { button, field, link, look, scenario, sees } from "./harness.js";
import { startModel } from "./model.js";

const RIVALS = "name,price,note\nLeaf & Co,4.50,<b>bold</b>\nBrewline,3.90,=1+1\n";

function analyst(briefing, answers) {
  if (briefing.includes("goal_tasks_completed")) return ["achieve_goal", { summary: "We have **two rivals**, and can undercut one." }];
  if (briefing.includes("goal_set")) return ["delegate_task", { assignee: "me", title: "Write the market report", last: true }];
  return [
    ["read_attachment", { name: "goal/brand guide.pdf" }],
    ["write_document", { name: "report", title: "Market report", body: `# The market\n\nIn our colour, ${/colour is (\w+)/.exec(answers[0])?.[1]}.` }],
    ["write_file", { path: "competitors.csv", content: RIVALS }],
    ["finish_task", { result: "The report and the list are attached." }],
  ][answers.length];
}

/** As a file manager does it. */
async function drop(page, name, bytes, kind = "drop") {
  await page.evaluate(([name, bytes, kind]) => {
    const data = new DataTransfer();
    data.items.add(new File([new Uint8Array(bytes)], name));
    const options = { bubbles: true, cancelable: true };
    document.body.dispatchEvent(kind === "drop" ? new DragEvent(kind, { ...options, dataTransfer: data }) : new ClipboardEvent(kind, { ...options, clipboardData: data }));
  }, [name, [...bytes], kind]);
}

scenario("a goal is given a PDF, and its report and its CSV are two clicks from Home", async (site) => {
  const { page, colleague } = site;
  const company = await found(site, "Tea", { requireStrategyApproval: false });
  await company.hire("Analyst", null, { role: "ceo", ...(await startModel(analyst)) });
  const printer = await page.context().newPage();
  await printer.setContent("<h1>Brand guide</h1><p>Our colour is teal.</p>");
  const guide = await printer.pdf();
  await printer.close();

  await page.goto(`${company.path}/goals/new`);
  await field(page, "Goal").fill("Write a market report with a CSV of competitors");
  await drop(page, "brand guide.pdf", guide);
  await look(page, "new-goal");
  await button(page, "Set it, and wake the CEO").click();
  await link(page, "brand guide.pdf").waitFor();
  await link(page, "Home").click();
  await link(page, "Read the outcome").waitFor();
  await look(page, "home");

  await link(page, "Read the outcome").click();
  await sees(page.locator("#outcome"), "In our colour, teal.");
  await page.getByRole("cell", { name: "<b>bold</b>" }).waitFor();
  const [download] = await Promise.all([page.waitForEvent("download"), link(page, "Download competitors.csv").click()]);
  assert.deepEqual([download.suggestedFilename(), await text(await download.createReadStream())], ["competitors.csv", RIVALS]);
  await look(page, "outcome");

  await page.keyboard.press("Control+k");
  await page.locator("#search-q:focus").fill("TEAL colour");
  await sees(page.locator("#hits"), "brand guide.pdf");
  await look(page, "search");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Market report", level: 1 }).waitFor();
  for (const name of ["issues", "activity"]) await page.goto(`${company.path}/${name}`).then(() => look(page, name));

  await link(page, "Home").click();
  await button(page, "Mark as read").click();
  await page.locator("#away").waitFor({ state: "detached" });
  const theirs = await colleague("Second");
  await theirs.goto(company.path);
  await sees(theirs.locator("#away"), "1 goal achieved");
});

scenario("two people edit the memory, and a pasted picture runs nothing", async (site) => {
  const { page, colleague } = site;
  const company = await found(site, "Tea");
  await page.goto(`${company.path}/memory`);
  await drop(page, "logo.svg", Buffer.from('<svg xmlns="http://www.w3.org/2000/svg" width="80" height="80" onload="alert(1)"><circle cx="40" cy="40" r="30" fill="teal"/></svg>'), "paste");
  page.on("dialog", () => site.errors.push("the picture ran"));
  await link(page, "logo.svg").click();
  await page.waitForFunction(() => document.querySelector("img")?.naturalWidth === 80);
  await look(page, "attachment");

  await link(page.locator(".trail"), "Memory").click();
  await page.getByText("Write a document").click();
  await field(page, "Title").fill("House style");
  await field(page, "Text").fill("Be brief.");
  await look(page, "memory");
  await button(page, "Save the document").click();
  await sees(page, "house-style");
  const theirs = await colleague("Second");
  await theirs.goto(page.url());
  for (const [each, words] of [[theirs, "Be kind."], [page, "Be bold."]]) {
    await each.getByText("Edit", { exact: true }).click();
    await field(each, "Text").fill(words);
  }
  await button(theirs, "Save").click();
  await sees(page.locator("#text"), "Be kind.");
  await button(page, "Save").click();
  await sees(page.locator("#edit"), "changed by somebody else");
  assert.equal(await field(page, "Text").inputValue(), "Be bold.");
  await link(theirs, "What changed").first().click();
  await sees(theirs.locator("ins"), "kind.");
  await look(theirs, "document");

  const task = await company.task("Print the labels");
  await page.goto(`/issues/${task.identifier}`);
  await field(page, "Files with the comment").setInputFiles({ name: "labels.txt", mimeType: "text/plain", buffer: Buffer.from("Green") });
  await button(page, "Comment").click();
  await link(page.locator("#comments"), "labels.txt").waitFor();
  await look(page, "task");
});
