// Ctrl+K opens the search, and the arrow keys move through what it finds.

import { openSheet } from "./forms.js";

export function enhanceSearch() {
  const field = () => document.getElementById("search-q");
  field()?.focus();
  document.addEventListener("keydown", (event) => {
    const link = document.getElementById("open-search");
    if (event.key.toLowerCase() === "k" && (event.ctrlKey || event.metaKey) && link instanceof HTMLAnchorElement) {
      event.preventDefault();
      return field()?.checkVisibility() ? field()?.focus() : void openSheet(link.href);
    }
    const stops = [field(), ...document.querySelectorAll("#hits a")];
    const [place, step] = [stops.indexOf(document.activeElement), { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    const isCurrent = document.getElementById("hits")?.dataset.query === /** @type {HTMLInputElement | null} */ (field())?.value;
    const next = step ? stops[place + step] : event.key === "Enter" && place === 0 && isCurrent && stops[1];
    if (place < 0 || !(next instanceof HTMLElement)) return;
    event.preventDefault();
    if (step) next.focus();
    else next.click();
  });
}
