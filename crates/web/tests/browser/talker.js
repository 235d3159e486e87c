// An agent in a chat. It offers one card of each kind, and finishes its sentence only once its goal has been accepted.

import { setTimeout } from "node:timers/promises";

const { PAPERCLIP_API_URL, PAPERCLIP_API_KEY, PAPERCLIP_AGENT_ID, PAPERCLIP_COMPANY_ID } = process.env;

async function call(path, body) {
  const headers = { authorization: `Bearer ${PAPERCLIP_API_KEY}`, "content-type": "application/json" };
  const response = await fetch(`${PAPERCLIP_API_URL}/api${path}`, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const { chat } = await call("/agents/me/briefing");
if (chat?.messages.at(-1).body === "What else?") {
  const assigneeAgentId = PAPERCLIP_AGENT_ID;
  await call("/chat-cards", { type: "task", title: "Price the teas", assigneeAgentId });
  await call("/chat-cards", { type: "routine", title: "Count the stock", assigneeAgentId, cronExpression: "0 9 * * 1" });
  await call("/chat-cards", { type: "hire", agent: { name: "Taster", adapterType: "claude_local", instructions: "Sip slowly." } });
  console.log("Three more things.");
} else if (chat) {
  console.log("A **tea shop** it is. <img src=x>");
  await call("/chat-cards", { type: "goal", title: "Open a tea shop", description: "By *spring*." });
  while ((await call(`/companies/${PAPERCLIP_COMPANY_ID}/goals`)).length === 0) await setTimeout(50);
  console.log("I shall start on it.");
}
