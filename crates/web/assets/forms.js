// Sends forms without leaving the page. Each of them also works without this.

import { fits } from "./attach.js";
import { exclusively, parse, refresh, show, toast } from "./live.js";
import { morph } from "./morph.js";
import { hasSlidIn } from "./pointer.js";
import { upload } from "./upload.js";

const TYPING_MS = 200;
const FAILURE_MS = 8000;
const UNREACHABLE = "The server cannot be reached. What you typed is still here: try again in a moment.";
const SLID = "What you were pointing at was dealt with meanwhile, and something else has taken its place. Nothing was done.";

const sheet = /** @type {HTMLDialogElement} */ (document.getElementById("sheet"));

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} [submitter]
 */
function encode(form, submitter) {
  return new URLSearchParams([...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]));
}

/**
 * Says why an answer is not the page that was asked for.
 * @param {Document} answer
 */
function complain(answer) {
  toast((answer.getElementById("failure") ?? answer.querySelector("h1"))?.textContent ?? UNREACHABLE, FAILURE_MS);
}

/**
 * Shows a page's sheet in the dialog.
 * @param {Document} fresh
 * @param {HTMLFormElement} [sent]
 */
function showSheet(fresh, sent) {
  const content = fresh.getElementById("sheet-content");
  if (!content) return complain(fresh);
  if (sheet.open && sheet.firstChild) return morph(sheet.firstChild, content, sent);
  sheet.replaceChildren(content);
  sheet.showModal();
}

/** @param {string} address */
export async function openSheet(address) {
  await fetch(address).then(parse).then(showSheet, () => toast(UNREACHABLE, FAILURE_MS));
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} submitter
 */
async function send(form, submitter) {
  // The address holds a key that each update renews. Until there is an answer, trying again goes under the same one.
  const address = (form.dataset.attempt ??= form.action);
  const body = form.enctype === "multipart/form-data" ? new FormData(form, submitter) : encode(form, submitter);
  const response = await fetch(address, { method: "POST", body, headers: { "x-in-place": "1" } });
  const fresh = await parse(response);
  if (response.status < 500) delete form.dataset.attempt;
  const inSheet = sheet.contains(form);
  if (!response.ok) {
    if (inSheet) sheet.close();
    return complain(fresh);
  }
  if (response.redirected && !inSheet && new URL(response.url).pathname !== location.pathname) {
    location.assign(response.url);
    // The form stays busy until the page is gone, so that it cannot be sent twice.
    return new Promise((resolve) => addEventListener("pageshow", () => resolve(undefined), { once: true }));
  }

  const refused = !response.redirected && !fresh.getElementById("revealed");
  form.removeAttribute("data-keep");
  document.querySelectorAll("#stray, #revealed").forEach((message) => message.remove());
  // The refusal of a form that is gone repeats its text, so the form need not stay for that.
  if (!refused || !fresh.getElementById(form.id)) {
    form.reset();
    [form, ...form.elements].forEach((part) => part.removeAttribute("data-dirty"));
  }
  if (!refused) {
    if (form.id === "line-comment") history.replaceState(null, "", response.url);
    else form.closest("details")?.removeAttribute("open");
    if (form.dataset.done) toast(form.dataset.done);
  }
  if (!inSheet) show(fresh, form);
  else if (refused) showSheet(fresh, form);
  else {
    sheet.close();
    void refresh();
  }

  const atFault = form.querySelector("[aria-invalid]");
  atFault?.closest("details")?.setAttribute("open", "");
  if (atFault instanceof HTMLElement) atFault.focus();
  document.getElementById("revealed")?.scrollIntoView({ block: "nearest" });
}

/** Counts the searches, so that only the latest is shown. */
let searches = 0;

/**
 * For a form that only changes the address.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} submitter
 */
async function search(form, submitter) {
  const [address, own] = [new URL(form.action), ++searches];
  address.search = encode(form, submitter).toString();
  // What the button would apply is no longer what the form says.
  document.querySelector("#apply button")?.setAttribute("disabled", "");
  const response = await fetch(address);
  const fresh = await parse(response);
  if (own !== searches) return;
  if (!response.ok) return complain(fresh);
  if (sheet.contains(form)) return showSheet(fresh);
  history.replaceState(null, "", address);
  // Half-typed text would keep the form of a line's comment where it was.
  const open = document.getElementById("line-comment");
  const typed = open?.querySelector("textarea")?.value ?? "";
  open?.remove();
  show(fresh);
  const area = document.querySelector("#line-comment textarea");
  if (area instanceof HTMLTextAreaElement) Object.assign(area, { value: typed }).focus();
}

/** @param {SubmitEvent} event */
async function onSubmit(event) {
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (event.defaultPrevented || form.hasAttribute("data-plain")) return;
  event.preventDefault();
  if (form.ariaBusy || !fits(form) || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  try {
    if (form.method === "get") return await search(form, event.submitter);
    form.ariaBusy = "true";
    if (!form.querySelector("[webkitdirectory]")) return await exclusively(() => send(form, event.submitter));
    const failure = await upload(form, event.submitter);
    if (failure) complain(failure);
  } catch {
    toast(UNREACHABLE, FAILURE_MS);
  } finally {
    form.ariaBusy = null;
  }
}

export function enhanceForms() {
  /** @type {number | undefined} */
  let typing;
  document.addEventListener("submit", onSubmit);

  document.addEventListener("input", ({ target }) => {
    const form = target instanceof Element && target.closest("form");
    if (!form) return;
    [form, target].forEach((part) => part.setAttribute("data-dirty", ""));
    if (!form.hasAttribute("data-instant")) return;
    clearTimeout(typing);
    if (target instanceof HTMLSelectElement) form.requestSubmit();
    else typing = setTimeout(() => form.requestSubmit(), TYPING_MS);
  });

  // Ctrl+Enter sends a comment. A decision has three buttons, and no shortcut picks one.
  document.addEventListener("keydown", ({ target, key, ctrlKey, metaKey }) => {
    const isComment = target instanceof HTMLTextAreaElement && target.name === "body";
    if (isComment && key === "Enter" && (ctrlKey || metaKey)) target.form?.requestSubmit();
  });

  document.addEventListener("click", (event) => {
    const link = event.target instanceof Element ? event.target.closest("a") : null;
    // An approved row leaves and the next takes its place, so a double click would approve both.
    if (event.detail > 1 && event.target instanceof Element && event.target.closest("form.single, form.question button")) event.preventDefault();
    if (event.detail === 1 && hasSlidIn(event.target)) {
      event.preventDefault();
      toast(SLID, FAILURE_MS);
    }
    if (event.target === sheet) sheet.close();
    if (!link || event.ctrlKey || event.metaKey) return;
    const dismissed = link.hasAttribute("data-dismiss") && link.closest("dialog, #stray");
    if (link.id === "open-search" && link.ariaCurrent) return;
    if (link.hasAttribute("data-sheet")) void openSheet(link.href);
    else if (dismissed === sheet) sheet.close();
    else if (dismissed) dismissed.remove();
    else return;
    event.preventDefault();
  });
}
