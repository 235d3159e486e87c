import assert from "node:assert/strict";

import { found } from "./company.js";
import { audit, button, field, link, scenario, sees } from "./harness.js";

const seat = (page, name) => page.locator(".seat").filter({ has: page.getByText(name, { exact: true }) });
const beneath = (page, manager) => page.locator(`#seat-${manager.id} > ul`);

scenario("an agent is moved by drag and terminated by menu, each after a preview", async (site) => {
  const { page, api } = site;
  const { path, hire, task } = await found(site, "Acme");
  const ceo = await hire("CEO");
  const [cto, cmo] = [await hire("CTO", ceo), await hire("CMO", ceo)];
  const engineer = await hire("Engineer", cto);
  await task("Build it", engineer, { status: "backlog" });
  await api.post(`/agents/${cmo.id}/pause`);
  await page.goto(`${path}/org`);
  const dialog = page.getByRole("dialog");

  await seat(page, "CEO").dragTo(seat(page, "Engineer"));
  await sees(dialog, "Circular hierarchy detected");
  assert.ok(await button(dialog, "Move CEO").isDisabled());
  await link(dialog, "Cancel").click();

  await seat(page, "Engineer").dragTo(seat(page, "CMO"));
  await sees(dialog, "Escalation path is paused");
  assert.equal((await api.get(`/agents/${engineer.id}`)).reportsTo, cto.id);
  await button(dialog, "Move Engineer").click();
  await sees(beneath(page, cmo), "Escalation path is paused");

  await button(page, "Change CMO").click();
  await button(page, "Resume").click();
  await page.locator(".flag").waitFor({ state: "detached" });

  await button(page, "Change Engineer").click();
  await button(page, "Terminate…").click();
  await sees(dialog, "1 task would change hands");
  await field(dialog, "Successor").selectOption(cto.id);
  await link(dialog, "CTO").waitFor();
  await audit(page);
  await button(dialog, "Terminate Engineer").click();
  await sees(seat(page, "CTO"), "1 open");
  assert.equal(await seat(page, "Engineer").count(), 0);
});

scenario("a chart of 1,000 agents folds, finds, zooms and pans, and an update undoes none of it", async (site) => {
  const { page, api } = site;
  const { path, hire } = await found(site, "Large");
  const agents = [];
  for (let number = 0; number < 1000; number += 1) agents.push(await hire(`Agent ${number}`, agents[Math.floor((number - 1) / 5)]));
  await page.goto(`${path}/org`);
  const showing = () => page.locator(".seat").filter({ visible: true }).count();
  assert.deepEqual([await page.locator(".seat").count(), await showing()], [1000, 6]);
  await button(page, "155 beneath Agent 5").click();
  assert.equal(await showing(), 11);

  await field(page, "Find an agent").fill("agent 999");
  await page.keyboard.press("Enter");
  const place = () => seat(page, "Agent 999").boundingBox();
  const [before, frame] = [await place(), await page.locator("#canvas").boundingBox()];
  assert.ok(before.y > frame.y && before.y + before.height < frame.y + frame.height && before.x > frame.x);
  await page.mouse.move(frame.x + frame.width - 40, frame.y + 20);
  await page.mouse.down();
  await page.mouse.move(frame.x + frame.width - 40, frame.y + 120);
  await page.mouse.up();
  assert.equal(Math.round((await place()).y - before.y), 100);
  await button(page, "Zoom out").click();
  const [zoomed, unfolded] = [await place(), await showing()];
  assert.ok(zoomed.width < before.width);

  await api.post(`/agents/${agents[999].id}/pause`);
  await sees(seat(page, "Agent 999"), "Paused");
  assert.deepEqual([await place(), await showing()], [zoomed, unfolded]);
  await button(page, "Expand all").click();
  assert.equal(await showing(), 1000);
});
