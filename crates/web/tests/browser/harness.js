// A real server with its own worker and an empty database, and a real browser signed in to it.

import assert from "node:assert/strict";
import { execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";

import axe from "axe-core";
import { chromium } from "playwright-core";

export const TOKEN = "the-board-token-of-the-tests";
export const WIDE = { width: 1360, height: 860 };
export const NARROW = { width: 375, height: 740 };

/** Only keeps a failure from hanging. */
const PATIENCE_MS = 60_000;

const QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];

export function client(url, token) {
  const call = async (method, path, body) => {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const response = await fetch(`${url}/api${path}`, { method, headers, body: body && JSON.stringify(body) });
    const answer = await response.json();
    assert.ok(response.ok, `${method} ${path}: ${answer.error}`);
    return answer;
  };
  return {
    get: (path) => call("GET", path),
    post: (path, body = {}) => call("POST", path, body),
    patch: (path, body) => call("PATCH", path, body),
    delete: (path) => call("DELETE", path),
  };
}

async function startServer(folder, listen, ownClock) {
  // Only what git work needs is on its PATH or in its environment, so it can find no model's program and no key.
  const env = { PATH: join(folder, "bin"), HOME: folder, TMPDIR: folder, PAPERCLIP_BOARD_TOKEN: TOKEN };
  const child = ownClock
    ? spawn(join(dirname(process.env.SERVER), "examples/clocked"), { env })
    : spawn(process.env.SERVER, ["--data-dir", join(folder, "data"), "--listen", listen], { env, stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "exit");
  const [greeting] = await once(createInterface(child.stderr), "line");
  assert.match(greeting, /^Paperclip is listening on /);
  const pass = (seconds) => (child.stdin.write(`${seconds}\n`), once(child.stdout, "data"));
  return { url: greeting.split(" ").pop(), pass, stop: () => (child.kill(), exited) };
}

/** With `ownClock`, the server is `examples/clocked.rs`: it has no worker, and time passes only by `pass`. */
export async function open({ ownClock, ...options } = {}) {
  assert.ok(process.env.SERVER && process.env.CHROMIUM, "Run these through .ci/pages, which sets SERVER and CHROMIUM.");
  const folder = mkdtempSync(join(tmpdir(), "paperclip-pages-"));
  mkdirSync(join(folder, "bin"));
  for (const name of ["git", "cat", "chmod", "find", "grep", "mkdir", "mv", "node", "rm"]) {
    symlinkSync(execSync(`command -v ${name}`, { encoding: "utf8" }).trim(), join(folder, "bin", name));
  }
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: QUIET });
  let server = await startServer(folder, "127.0.0.1:0", ownClock);
  const { url } = server;
  const context = await browser.newContext({ baseURL: url, viewport: WIDE, ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const errors = [];
  context.on("console", (message) => message.type() === "error" && errors.push(`${message.text()} at ${message.location().url}`));
  context.on("weberror", (error) => errors.push(String(error.error())));
  const page = await context.newPage();
  await page.goto(`/login?token=${TOKEN}`);
  return {
    url,
    folder,
    page,
    errors,
    api: client(url, TOKEN),
    /** The page of another member of the board, in a browser of their own. */
    async colleague(name) {
      const { token } = await client(url, TOKEN).post("/board-tokens", { name });
      const theirs = await (await browser.newContext({ baseURL: url, viewport: WIDE })).newPage();
      theirs.setDefaultTimeout(PATIENCE_MS);
      await theirs.goto(`/login?token=${token}`);
      return theirs;
    },
    pass: (seconds) => server.pass(seconds),
    stopServer: () => server.stop(),
    startServer: async () => (server = await startServer(folder, new URL(url).host)),
    async close() {
      await browser.close();
      await server.stop();
      rmSync(folder, { recursive: true });
    },
  };
}

/** A test with a site of its own. Any error in the browser's console fails it. */
export function scenario(name, play, options) {
  test(name, async () => {
    const site = await open(options);
    try {
      await play(site);
      assert.deepEqual(site.errors, []);
    } finally {
      await site.close();
    }
  });
}

/** Fails on a serious or critical finding of axe-core, and on a page that is wider than its window. */
export async function audit(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ["violations"] }));
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  const found = serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
  assert.deepEqual(found, [], `${page.url()}\n${found.join("\n")}`);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth), 0, `${page.url()} scrolls sideways`);
}

/** Audits a page, and keeps a picture of it in the folder that SHOTS names, if any. */
export async function look(page, name) {
  await audit(page);
  if (process.env.SHOTS) await page.screenshot({ path: join(process.env.SHOTS, `${name}.png`), fullPage: true });
}

export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const link = (within, name) => within.getByRole("link", { name, exact: true });
export const field = (within, label) => within.getByLabel(label, { exact: true }).filter({ visible: true });

/** Waits until a text shows. */
export const sees = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();

/** Waits until a page has caught up with every change so far. */
export async function settled(page) {
  const html = await (await page.request.get(page.url())).text();
  const position = Number(/data-position="(\d+)"/.exec(html)[1]);
  await page.locator("main").evaluate(
    (main, least) =>
      new Promise((resolve) => {
        const check = () => Number(main.dataset.position) >= least && resolve();
        new MutationObserver(check).observe(main, { attributes: true });
        check();
      }),
    position,
  );
}
