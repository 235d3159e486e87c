// A small repository, and a company that the first page founds to work on it.

import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

import { button, field, link } from "./harness.js";

const FILES = {
  "package.json": '{ "type": "module" }\n',
  "greet.js": `// Greets whoever the command line names.
export function greet(args) {
  const name = args[0] ?? "you";
  return \`Hello, \${name}!\`;
}
`,
  "greet.test.js": `import assert from "node:assert";
import { test } from "node:test";
import { greet } from "./greet.js";

test("it greets by name", () => {
  assert.equal(greet(["world"]), "Hello, world!");
});
`,
};

/** Leaves the page on the task, once that is ready to land. Returns a function that runs git in the repository. */
export async function deliver({ page, folder }) {
  const repository = join(folder, "greeter");
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  const git = (...args) => execFileSync("git", [...identity, ...args], { cwd: repository, encoding: "utf8" }).trim();
  mkdirSync(repository);
  for (const [name, content] of Object.entries(FILES)) writeFileSync(join(repository, name), content);
  for (const args of [["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "Greet by name"]]) git(...args);

  await page.goto("/new");
  await field(page, "Company name").fill("Greeter");
  await field(page, "Goal").fill("Let people be greeted loudly");
  await field(page, "Folder or repository").fill(repository);
  await field(page, "Check").fill("node --test");
  await page.getByRole("radio", { name: /Any program/ }).check();
  await field(page, "Command").fill(`node '${fileURLToPath(new URL("coder.js", import.meta.url))}'`);
  await button(page, "Start the company").click();
  await button(page.locator("#needs-you"), "Approve").click();
  await link(page.locator("#needs-you"), "Read the changes").click();
  await page.locator("#landing").waitFor();
  return git;
}

/** Opens the form beneath a line of the diff, and fills it. */
export async function remark(page, code, text) {
  await page.locator(".diff > .added", { hasText: code }).getByRole("button").click();
  await field(page.locator("#line-comment"), "Comment on this line").fill(text);
}
