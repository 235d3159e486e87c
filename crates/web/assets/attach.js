// Files that are dropped or pasted on a page go into its form.

import { toast } from "./live.js";

const FIELD = "input[name=attachments]";
const FAILURE_MS = 8000;

/**
 * Whether the server will take a form's files. It refuses more without reading it, which a browser takes for a broken connection.
 * @param {HTMLFormElement} form
 */
export function fits(form) {
  const field = form.querySelector(FIELD);
  if (!(field instanceof HTMLInputElement)) return true;
  const isWithin = [...(field.files ?? [])].reduce((sum, file) => sum + file.size, 0) <= Number(field.dataset.maxBytes);
  if (!isWithin) toast("Up to 100 MiB can be attached at a time. Choose fewer or smaller files.", FAILURE_MS);
  return isWithin;
}

/**
 * The field of the form that an event is in, or else the page's own.
 * @param {Event} event
 */
function fieldFor({ target }) {
  const own = target instanceof Element ? target.closest("form")?.querySelector(FIELD) : null;
  const field = own ?? document.querySelector(`[data-drop] ${FIELD}`) ?? document.querySelector(FIELD);
  return field instanceof HTMLInputElement ? field : null;
}

/**
 * @param {Event} event
 * @param {DataTransfer | null} data
 */
function take(event, data) {
  const field = fieldFor(event);
  if (!field || !data?.files.length) return;
  event.preventDefault();
  const all = new DataTransfer();
  const kept = field.closest("[data-drop]") ? [] : (field.files ?? []);
  for (const file of [...kept, ...data.files]) all.items.add(file);
  field.files = all.files;
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

export function enhanceAttachments() {
  document.addEventListener("dragover", (event) => {
    if (event.dataTransfer?.types.includes("Files") && fieldFor(event)) event.preventDefault();
  });
  document.addEventListener("drop", (event) => take(event, event.dataTransfer));
  document.addEventListener("paste", (event) => {
    // Word and Excel put a picture of a text beside the text itself.
    if (!event.clipboardData?.types.includes("text/html") || !event.clipboardData.getData("text/plain")) take(event, event.clipboardData);
  });
  document.addEventListener("change", ({ target }) => {
    if (target instanceof HTMLInputElement && target.matches(`[data-drop] ${FIELD}`) && target.files?.length) target.form?.requestSubmit();
  });
}
