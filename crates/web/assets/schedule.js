// Offers the browser's time zone, and shows a schedule's next times while it is being chosen.

import { parse } from "./live.js";

/** @param {HTMLElement} preview */
async function foresee(preview) {
  const fields = preview.closest("fieldset")?.querySelectorAll("input:not([type=hidden]), select") ?? [];
  const pairs = /** @type {HTMLInputElement[]} */ ([...fields]).map(({ name, value }) => [name, value]);
  const query = new URLSearchParams(pairs).toString();
  if (preview.dataset.query === query) return;
  preview.dataset.query = query;
  const fresh = await fetch(`/next-times?${query}`).then(parse, () => null);
  if (preview.dataset.query !== query) return;
  const times = fresh?.querySelector(".times");
  preview.replaceChildren(...(times ? [times] : []));
  if (!times) delete preview.dataset.query;
}

function update() {
  for (const field of document.querySelectorAll(".zone input[value='']:not([data-dirty])")) {
    /** @type {HTMLInputElement} */ (field).value = Intl.DateTimeFormat().resolvedOptions().timeZone;
  }
  for (const preview of document.querySelectorAll(".foresight")) void foresee(/** @type {HTMLElement} */ (preview));
}

export function enhanceSchedules() {
  document.addEventListener("input", update);
  document.addEventListener("shown", update);
  update();
}
