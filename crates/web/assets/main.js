import { enhanceAttachments } from "./attach.js";
import { enhanceChat } from "./chat.js";
import { enhanceForms } from "./forms.js";
import { followChanges, inLocalTime } from "./live.js";
import { enhanceOrgChart } from "./org.js";
import { enhanceSchedules } from "./schedule.js";
import { enhanceSearch } from "./search.js";

inLocalTime(document);
enhanceForms();
enhanceAttachments();
enhanceSearch();
enhanceOrgChart();
enhanceChat();
enhanceSchedules();
followChanges();

// On a phone, a row of tabs scrolls sideways.
for (const tab of document.querySelectorAll("nav [aria-current=page]")) {
  const [row, box] = [tab.parentElement, tab.getBoundingClientRect()];
  row?.scrollBy(box.x - (row.clientWidth - box.width) / 2, 0);
}
