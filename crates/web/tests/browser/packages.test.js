import assert from "node:assert/strict";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { audit, button, field, link, scenario, sees } from "./harness.js";

const EXAMPLE = fileURLToPath(new URL("../../../../docs/examples/newsletter", import.meta.url));

scenario("a package is mended, previewed, imported, resumed and downloaded", async ({ page, folder, api }) => {
  const broken = join(folder, "broken");
  cpSync(EXAMPLE, broken, { recursive: true });
  writeFileSync(join(broken, "agents/writer/AGENTS.md"), "---\nname: Writer\nreportsTo: <b>nobody\n---\n");
  await link(page, "import a company").click();
  await field(page, "Folder").setInputFiles(broken);
  await button(page, "Preview").click();
  await sees(page, /agents\/writer\/AGENTS.md:3: .*<b>nobody/);

  await field(page, "Folder").setInputFiles(EXAMPLE);
  await button(page, "Preview").click();
  await sees(page, "3 agents, 1 skill, 1 project and 1 task.");
  await audit(page);
  assert.deepEqual(await api.get("/companies"), []);
  await button(page, "Import the company").click();
  await button(page, "Resume them all").click();
  await button(page, "Resume them all").waitFor({ state: "detached" });
  const [company] = await api.get("/companies");
  assert.deepEqual((await api.get(`/companies/${company.id}/agents`)).map((agent) => agent.pauseReason), [null, null, null]);

  await page.goto(`/companies/${company.id}/settings/export`);
  const [download] = await Promise.all([page.waitForEvent("download"), link(page, "Download the package").click()]);
  const archive = readFileSync(await download.path(), "latin1");
  assert.match(archive, /^PK.*newsletter\/agents\/checker\/AGENTS\.md.*List each claim/s);
});
