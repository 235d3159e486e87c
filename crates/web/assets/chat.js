// Shows a reply as it is written, and keeps the end of the conversation in view.

import { refresh } from "./live.js";
import { morph } from "./morph.js";

/** @typedef {{ mark: string, run: string | null, draft: string }} Progress */

const RECONNECT_MS = 2000;
/** Somebody who has scrolled up further than this is reading, and is left there. */
const NEAR_END_PX = 80;

export function enhanceChat() {
  const talk = () => document.getElementById("talk")?.dataset ?? {};
  if (!talk().events) return;
  const root = document.documentElement;
  /** @type {EventSource | undefined} */
  let stream;
  /** @type {Progress | undefined} */
  let latest;
  let isFollowing = true;

  const draw = () => {
    const draft = document.getElementById("draft");
    if (draft && latest?.draft && draft.dataset.run === latest.run) {
      const fresh = /** @type {HTMLElement} */ (draft.cloneNode());
      // The server has sanitised it, as it does every message.
      fresh.innerHTML = latest.draft;
      morph(draft, fresh);
    }
    if (isFollowing) root.scrollTop = root.scrollHeight;
  };

  const connect = () => {
    stream?.close();
    const { events } = talk();
    if (document.hidden || !events) return;
    const own = (stream = new EventSource(events));
    own.onmessage = ({ data }) => {
      latest = JSON.parse(data);
      draw();
      if (latest?.mark !== talk().mark) void refresh();
    };
    own.onerror = () => {
      own.close();
      setTimeout(() => stream === own && connect(), RECONNECT_MS);
    };
  };

  document.addEventListener("shown", () => {
    if (!stream?.url.endsWith(talk().events ?? "")) connect();
    draw();
  });
  document.addEventListener("visibilitychange", connect);
  document.addEventListener("scroll", () => (isFollowing = root.scrollHeight - root.scrollTop - innerHeight < NEAR_END_PX));
  document.addEventListener("submit", ({ target }) => (isFollowing ||= target === document.getElementById("say")));
  document.addEventListener("keydown", (event) => {
    const { target, key, shiftKey, ctrlKey, metaKey, isComposing } = event;
    const isMessage = target instanceof HTMLTextAreaElement && target.id === "say-body";
    // A phone has no Shift+Enter, so there Enter makes a new line.
    if (!isMessage || key !== "Enter" || shiftKey || ctrlKey || metaKey || isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    if (target.value.trim()) target.form?.requestSubmit();
  });
  document.getElementById("say-body")?.focus();
  connect();
  draw();
}
