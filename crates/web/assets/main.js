import { enhanceForms } from "./forms.js";
import { followChanges, inLocalTime } from "./live.js";
import { enhanceOrgChart } from "./org.js";

inLocalTime(document);
enhanceForms();
enhanceOrgChart();
followChanges();

// On a phone, a row of tabs scrolls sideways.
for (const tab of document.querySelectorAll("nav [aria-current=page]")) {
  const [row, box] = [tab.parentElement, tab.getBoundingClientRect()];
  row?.scrollBy(box.x - (row.clientWidth - box.width) / 2, 0);
}
