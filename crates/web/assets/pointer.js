// Keeps a click that was aimed at one button from landing on another, which an update has moved under the pointer.

/** @type {[number, number] | undefined} */
let position;
/** @type {Element | undefined} */
let newcomer;

const aimedAt = () => (position && document.elementFromPoint(...position)?.closest("form.single, form.question button")) ?? undefined;

addEventListener("pointermove", ({ clientX, clientY }) => {
  position = [clientX, clientY];
  if (newcomer && aimedAt() !== newcomer) newcomer = undefined;
});

/** @param {() => void} update */
export function watchingThePointer(update) {
  const before = aimedAt();
  update();
  const after = aimedAt();
  if (before && after !== before) newcomer = after;
}

/**
 * It says so once, since whoever clicks again has been told.
 * @param {EventTarget | null} target
 */
export function hasSlidIn(target) {
  const slid = target instanceof Node && newcomer?.contains(target) === true;
  newcomer = undefined;
  return slid;
}
