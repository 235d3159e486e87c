// Keeps an open page current: whenever the server says that something changed, it is loaded again and morphed.

import { morph } from "./morph.js";
import { watchingThePointer } from "./pointer.js";

/** The least time between two loads, and the most: the second keeps "3 minutes ago" true. */
const PACE_MS = 200;
const IDLE_MS = 60_000;
const RECONNECT_MS = 2000;
const TOAST_MS = 3000;

/** Counts what has been shown, so that a slow answer never replaces a newer one. */
let shown = 0;
let sending = 0;
let loading = false;
let wanted = false;
let isDeleted = false;
/** @type {number | undefined} */
let timer;

const main = () => document.querySelector("main");

/**
 * Says something in passing.
 * @param {string} text
 * @param {number} [duration] 0 leaves it to the caller to take it away.
 */
export function toast(text, duration = TOAST_MS) {
  const note = Object.assign(document.createElement("p"), { textContent: text });
  const toasts = document.getElementById("toasts");
  [...(toasts?.children ?? [])].find((other) => other.textContent === text)?.remove();
  toasts?.append(note);
  if (duration) setTimeout(() => note.remove(), duration);
  return note;
}

const LOCAL = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/**
 * The server knows only UTC.
 * @param {Document} page
 */
export function inLocalTime(page) {
  for (const time of page.querySelectorAll("time")) {
    time["local" in time.dataset ? "textContent" : "title"] = LOCAL.format(new Date(time.dateTime));
  }
  return page;
}

/** @param {Response} response */
export async function parse(response) {
  return inLocalTime(new DOMParser().parseFromString(await response.text(), "text/html"));
}

/**
 * @param {Document} fresh
 * @param {HTMLFormElement} [sent] The form that it is the answer to.
 */
export function show(fresh, sent) {
  const [page, copy] = [document, fresh].map((source) => source.getElementById("page"));
  if (!page || !copy) return;
  const root = document.documentElement;
  const following = main()?.matches("[data-follow][data-poll]") && root.scrollHeight - root.scrollTop - innerHeight < 40;
  const focused = document.activeElement;
  shown += 1;
  document.title = fresh.title;
  if (sent) morph(page, copy, sent);
  else watchingThePointer(() => morph(page, copy));
  if (following) root.scrollTop = root.scrollHeight;
  if (focused && !focused.isConnected) main()?.focus({ preventScroll: true });
  document.dispatchEvent(new Event("shown"));
  plan();
}

/**
 * Holds live updates back while a form's own answer is on its way.
 * @param {() => Promise<void>} send
 */
export async function exclusively(send) {
  sending += 1;
  try {
    await send();
  } finally {
    sending -= 1;
    if (wanted) void refresh();
  }
}

/** The page stays, with whatever has been typed into it. */
function sayDeleted() {
  isDeleted = true;
  document.querySelector("#toasts .offline")?.remove();
  toast("What this page shows has been deleted.", 0);
}

export async function refresh() {
  wanted = true;
  if (loading) return;
  loading = true;
  while (wanted && !sending && !isDeleted && !document.hidden) {
    wanted = false;
    const [before, address, began] = [shown, location.href, performance.now()];
    try {
      const response = await fetch(address);
      const fresh = await parse(response);
      if (sending || shown !== before || address !== location.href) wanted = true;
      else if (response.ok) show(fresh);
      else if (response.status === 404) sayDeleted();
    } catch {
      // The stream notices too, says so, and asks again when the server is back.
    }
    // A slow page rests for as long as it took, so that a busy company never has it loading all the time.
    await new Promise((resolve) => setTimeout(resolve, Math.max(PACE_MS, performance.now() - began)));
  }
  loading = false;
  plan();
}

/** Some things write no activity, and their pages name how often to look. */
function plan() {
  clearTimeout(timer);
  const { changes, still, poll } = main()?.dataset ?? {};
  if (changes && still === undefined) timer = setTimeout(refresh, Number(poll ?? IDLE_MS));
}

export function followChanges() {
  const { changes, still } = main()?.dataset ?? {};
  if (!changes || still !== undefined) return;
  /** @type {EventSource | undefined} */
  let stream;
  /** @type {HTMLElement | undefined} */
  let warning;

  // A browser allows six connections to a server, so a tab that nobody looks at gives its own up.
  const connect = () => {
    stream?.close();
    if (document.hidden) return;
    const own = (stream = new EventSource(changes));
    own.onmessage = ({ data }) => {
      if (warning || data !== main()?.dataset.position) void refresh();
      warning?.remove();
      warning = undefined;
    };
    own.onerror = () => {
      own.close();
      // A stream does not say why it failed, and a page does.
      void refresh();
      setTimeout(() => {
        if (stream !== own || isDeleted) return;
        warning ??= toast("Not live: the server is away, or you are signed out. Trying again…", 0);
        warning.className = "offline";
        connect();
      }, RECONNECT_MS);
    };
  };
  document.addEventListener("visibilitychange", () => {
    connect();
    if (!document.hidden) void refresh();
  });
  connect();
  plan();
}
