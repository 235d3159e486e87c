// The org chart's hands: pan, zoom, fold, find, and drag an agent to a new manager.
// The chart scrolls as any box does, so the keyboard and a touch screen need nothing from here.

import { openSheet } from "./forms.js";
import { toast } from "./live.js";

const [LEAST_ZOOM, MOST_ZOOM, ZOOM_STEP] = [0.25, 1.5, 1.2];

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {Event} event
 * @param {string} selector
 */
function within({ target }, selector) {
  return target instanceof Element ? /** @type {HTMLElement | null} */ (target.closest(selector)) : null;
}

/** @param {Element} seat */
const agentOf = (seat) => seat.parentElement?.id.replace("seat-", "") ?? "";

const currentZoom = () => Number(part("tree").style.zoom || 1);

/**
 * Keeps one point of the canvas where it is: by default, the middle of its top.
 * @param {number} wanted
 */
function zoomTo(wanted, x = part("canvas").clientWidth / 2, y = 0) {
  const [canvas, zoom] = [part("canvas"), Math.min(MOST_ZOOM, Math.max(LEAST_ZOOM, wanted))];
  const [left, top, ratio] = [canvas.scrollLeft + x, canvas.scrollTop + y, zoom / currentZoom()];
  part("tree").style.zoom = String(zoom);
  canvas.scrollTo(left * ratio - x, top * ratio - y);
}

function fit() {
  const [canvas, tree] = [part("canvas"), part("tree").getBoundingClientRect()];
  zoomTo(Math.min(1, currentZoom() * Math.min(canvas.clientWidth / tree.width, canvas.clientHeight / tree.height)));
  centre(document.querySelector(".seat"));
}

/** @param {Element | null} seat */
function light(seat) {
  document.querySelector("[data-lit]")?.removeAttribute("data-lit");
  seat?.setAttribute("data-lit", "");
}

/** @param {Element | null | undefined} seat */
function centre(seat) {
  if (!seat) return;
  const canvas = part("canvas");
  const [box, frame] = [seat.getBoundingClientRect(), canvas.getBoundingClientRect()];
  canvas.scrollBy(box.x - frame.x - (frame.width - box.width) / 2, box.y - frame.y - (frame.height - box.height) / 2);
}

/**
 * Shows the next agent whose name holds the text, however deep it is folded away.
 * @param {string} text
 */
function find(text) {
  const matches = [...document.querySelectorAll(".seat")].filter((seat) =>
    seat.firstElementChild?.textContent?.toLowerCase().includes(text.trim().toLowerCase()),
  );
  const seat = matches[(matches.findIndex((match) => match.hasAttribute("data-lit")) + 1) % matches.length];
  light(seat ?? null);
  if (!seat) return void toast("No agent has that in its name.");
  for (let team = seat.closest("ul"); team?.previousElementSibling; team = team.parentElement?.closest("ul") ?? null) {
    team.previousElementSibling.ariaExpanded = "true";
  }
  centre(seat);
}

/**
 * One menu serves every agent.
 * @param {HTMLElement} button
 */
function openMenu(button) {
  const [menu, box, agent] = [part("seat-menu"), button.getBoundingClientRect(), agentOf(button.parentElement ?? button)];
  const absent = [button.dataset.status === "paused" && "pause", !("resumable" in button.dataset) && "resume"];
  const items = [...menu.querySelectorAll("button")];
  for (const item of items) {
    const change = item.dataset.change ?? "";
    item.style.display = absent.includes(change) ? "none" : "";
    item.onclick = () => {
      menu.hidePopover();
      button.focus();
      if (change === "resume") resume(agent);
      else void openSheet(`/agents/${agent}/${change}`);
    };
  }
  menu.showPopover();
  menu.style.left = `${Math.min(box.left, innerWidth - menu.offsetWidth - 8)}px`;
  menu.style.top = `${Math.min(box.bottom + 4, innerHeight - menu.offsetHeight - 8)}px`;
  items[0]?.focus();
}

/** @param {string} agent */
function resume(agent) {
  const form = /** @type {HTMLFormElement} */ (part("resume"));
  form.action = `/agents/${agent}/resume${new URL(form.action).search}`;
  form.requestSubmit();
}

/** @param {MouseEvent} event */
function onClick(event) {
  const button = within(event, "#org button");
  if (!button) return;
  const { zoom, fold } = button.dataset;
  if (button.matches(".more")) openMenu(button);
  else if (zoom === "fit") fit();
  else if (zoom) zoomTo(currentZoom() * (zoom === "in" ? ZOOM_STEP : 1 / ZOOM_STEP));
  else if (fold) {
    document.querySelectorAll("button.fold").forEach((each) => (each.ariaExpanded = String(fold === "open")));
    centre(document.querySelector(".seat"));
  } else {
    // The chart changes its shape, and the button stays under the pointer.
    const before = button.getBoundingClientRect();
    button.ariaExpanded = String(button.ariaExpanded !== "true");
    part("canvas").scrollBy(button.getBoundingClientRect().x - before.x, 0);
  }
}

function enablePanning() {
  document.addEventListener("pointerdown", (event) => {
    if (event.pointerType === "mouse" && within(event, "#canvas") && !within(event, ".seat, .fold")) {
      part("canvas").setPointerCapture(event.pointerId);
    }
  });
  document.addEventListener("pointermove", ({ target, pointerId, movementX, movementY }) => {
    if (target === part("canvas") && part("canvas").hasPointerCapture(pointerId)) part("canvas").scrollBy(-movementX, -movementY);
  });
  // A pinch on a trackpad arrives as this too.
  const onWheel = (/** @type {WheelEvent} */ event) => {
    if (!event.ctrlKey || !within(event, "#canvas")) return;
    event.preventDefault();
    const frame = part("canvas").getBoundingClientRect();
    zoomTo(currentZoom() * Math.exp(-event.deltaY / 300), event.clientX - frame.x, event.clientY - frame.y);
  };
  document.addEventListener("wheel", onWheel, { passive: false });
}

function enableDragging() {
  /** @type {HTMLElement | null} */
  let dragged = null;
  const target = (/** @type {Event} */ event) => (dragged && within(event, ".seat") !== dragged ? within(event, ".seat") : null);
  document.addEventListener("dragstart", (event) => {
    dragged = within(event, ".seat");
    if (dragged) event.dataTransfer?.setData("application/x-agent", agentOf(dragged));
  });
  document.addEventListener("dragover", (event) => {
    light(target(event));
    if (target(event)) event.preventDefault();
  });
  document.addEventListener("drop", (event) => {
    const manager = target(event);
    if (!dragged || !manager) return;
    event.preventDefault();
    void openSheet(`/agents/${agentOf(dragged)}/move?reportsTo=${agentOf(manager)}`);
  });
  document.addEventListener("dragend", () => light((dragged = null)));
}

/** It listens on the document, because the chart may appear only with a live update. */
export function enhanceOrgChart() {
  if (!location.pathname.endsWith("/org")) return;
  document.addEventListener("click", onClick);
  const onSubmit = (/** @type {SubmitEvent} */ event) => {
    if (event.target !== part("find")) return;
    event.preventDefault();
    find(part("find").querySelector("input")?.value ?? "");
  };
  document.addEventListener("submit", onSubmit, { capture: true });
  enablePanning();
  enableDragging();
  centre(document.querySelector(".seat"));
}
