// Sends a folder without leaving the page, so that it is still chosen after its preview.

import { parse } from "./live.js";

/** A checkout's `.git` is no part of a package, and may be far larger than one. */
const PASSED_OVER = /\/(\.[^/]*|node_modules)\//;

/**
 * Resolves to the answer if that is neither a preview nor a new company.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} submitter
 */
export async function upload(form, submitter) {
  const body = new FormData();
  for (const [name, value] of new FormData(form, submitter)) {
    if (typeof value === "string") body.append(name, value);
    else if (value.name && submitter?.getAttribute("name") !== "test" && !PASSED_OVER.test(value.webkitRelativePath)) body.append(name, value, value.webkitRelativePath);
  }
  const response = await fetch(form.action, { method: "POST", body });
  if (response.redirected) {
    location.assign(response.url);
    await new Promise((resolve) => addEventListener("pageshow", resolve, { once: true }));
    return null;
  }
  const fresh = await parse(response);
  const [shown, outcome] = [document, fresh].map((page) => page.getElementById("outcome"));
  if (!shown || !outcome) return fresh;
  shown.replaceChildren(...outcome.childNodes);
  // What the button would import is no longer what the preview says.
  form.addEventListener("change", () => shown.replaceChildren(), { once: true });
  return null;
}
