// Brings a part of the page in line with a fresh copy, touching only what differs. Scroll, focus and
// half-typed text belong to the nodes, so they survive with them.

/** Attributes that record what the visitor did, and that the server knows nothing of. */
const VISITORS = new Set(["open", "aria-expanded", "style", "data-dirty", "data-lit", "data-attempt"]);

/**
 * The key under which a node finds its fresh copy. Nodes with the same key pair up in order.
 * @param {Node} node
 */
function keyOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const own = node instanceof HTMLOptionElement ? node.value : node.getAttribute("data-key");
  return `${node.nodeName} ${node.getAttribute("id") ?? own ?? ""}`;
}

/**
 * Whether a node holds something that the visitor has yet to finish with: a refusal, a secret, or their text.
 * @param {Node} node
 */
function isUnfinished(node) {
  if (!(node instanceof Element)) return false;
  // A browser would quietly choose another in its place.
  if (node instanceof HTMLOptionElement) return node.selected && node.form?.hasAttribute("data-dirty") === true;
  const typed = [...node.querySelectorAll("textarea")].some((area) => area.value !== area.defaultValue);
  return typed || node.hasAttribute("data-keep") || node.querySelector("form[data-keep] textarea") !== null;
}

/**
 * Whether a hidden field records what was on screen when somebody began to act, and so must not follow the server.
 * @param {HTMLInputElement} old
 * @param {Element} fresh
 * @param {HTMLFormElement} [sent]
 */
function isPinned({ name, form }, fresh, sent) {
  // A decision names the revision that was on screen first, so that a newer one is never approved unread.
  if (name === "revision") return form !== sent;
  const isEdited = name.startsWith("was.") && form?.querySelector(`[name="${CSS.escape(name.slice(4))}"][data-dirty]`);
  return Boolean(isEdited) && !fresh.hasAttribute("data-renewed");
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function copyAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !VISITORS.has(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !VISITORS.has(name)) old.setAttribute(name, value);
  }
}

/**
 * @param {Node} old
 * @param {Node} fresh
 * @param {HTMLFormElement} [sent] The form that `fresh` is the answer to.
 */
export function morph(old, fresh, sent) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.hasAttribute("data-keep")) return;
  if (old instanceof HTMLInputElement && isPinned(old, fresh, sent)) return;

  const held = old instanceof HTMLSelectElement ? old.selectedOptions[0] : undefined;
  const isWithdrawn = held && ![...fresh.querySelectorAll("option")].some(({ value }) => value === held.value);
  const chosen = held && (old.hasAttribute("data-dirty") || (isWithdrawn && isUnfinished(held))) ? held.value : null;
  copyAttributes(old, fresh);
  morphChildren(old, fresh, sent);
  if (old instanceof HTMLSelectElement && chosen !== null) old.value = chosen;
}

/**
 * @param {Element} old
 * @param {Element} fresh
 * @param {HTMLFormElement} [sent]
 */
function morphChildren(old, fresh, sent) {
  const waiting = Map.groupBy([...old.childNodes].reverse(), keyOf);
  const pairs = [...fresh.childNodes].map((node) => ({ node, twin: waiting.get(keyOf(node))?.pop() }));
  const kept = new Set();
  for (const gone of [...waiting.values()].flat()) {
    if (isUnfinished(gone)) kept.add(gone);
    else gone.remove();
  }

  // Moving an element takes its focus away, so text, which has none, makes way for it instead.
  let place = old.firstChild;
  for (const { node, twin } of pairs) {
    while (place && (kept.has(place) || (twin instanceof Element && !(place instanceof Element)))) {
      place = place.nextSibling;
    }
    if (place && twin === place) place = place.nextSibling;
    else old.insertBefore(twin ?? node, place);
    if (twin) morph(twin, node, sent);
  }
}
