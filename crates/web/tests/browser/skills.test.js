import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { audit, button, field, link, scenario, sees } from "./harness.js";

scenario("a skill is imported and given, and a colleague's edit of it is not overwritten", async ({ page, folder, api, colleague }) => {
  const company = await api.post("/companies", { name: "Tea" });
  const cook = await api.post(`/companies/${company.id}/agents`, { name: "Cook" });
  mkdirSync(join(folder, "skills/brew"), { recursive: true });
  writeFileSync(join(folder, "skills/brew/SKILL.md"), "---\ndescription: For making tea.\n---\nSteep it.\n");

  await page.goto(`/companies/${company.id}/settings/skills`);
  await field(page, "Address").fill(join(folder, "skills"));
  await button(page, "Import").click();
  await sees(page, "For making tea.");
  await audit(page);
  await link(page, "brew").click();
  await field(page, "Give it to").selectOption(cook.id);
  await button(page, "Give").click();
  await button(page, "Take away").waitFor();
  await audit(page);

  const theirs = await colleague("Second");
  await theirs.goto(page.url());
  for (const [each, text] of [[page, "Steep it twice."], [theirs, "Boil it."]]) {
    await each.getByText("Edit it").click();
    await field(each, "SKILL.md").fill(text);
  }
  await button(page, "Save").click();
  await sees(page, "Saved");
  await button(theirs, "Save").click();
  await theirs.locator("#edit .error").waitFor();
  assert.equal((await api.get(`/agents/${cook.id}`)).skills[0].instructions, "Steep it twice.");
});
