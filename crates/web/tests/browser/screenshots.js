// Remakes the README's pictures, in the folder that it is given.

import { join } from "node:path";

import { busy } from "./company.js";
import { deliver } from "./greeter.js";
import { open } from "./harness.js";

const site = await open({ deviceScaleFactor: 1.5, viewport: { width: 1280, height: 840 } });
try {
  const { page } = site;
  const { path } = await busy(site);
  await page.goto(path);
  await page.locator("#running").getByRole("img", { name: "Running" }).nth(3).waitFor();
  await page.screenshot({ path: join(process.argv[2], "home.png") });
  await page.emulateMedia({ colorScheme: "dark" });
  await page.goto(`${path}/org`);
  await page.screenshot({ path: join(process.argv[2], "org.png") });
  await page.emulateMedia({ colorScheme: "light" });
  await page.setViewportSize({ width: 1280, height: 1180 });
  await deliver(site);
  await page.goto(new URL(page.url()).pathname);
  await page.screenshot({ path: join(process.argv[2], "diff.png") });
} finally {
  await site.close();
}
