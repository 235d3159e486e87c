// A scripted model on loopback, behind OpenAI's chat completions.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** `script` is given the latest briefing and the tools' answers since, and returns `[tool, input]` or words. */
export async function startModel(script) {
  const server = createServer(async (request, response) => {
    response.setHeader("content-type", "application/json");
    if (request.method !== "POST") return response.end(JSON.stringify({ data: [{ id: "scripted" }] }));
    const { messages } = await json(request);
    const since = messages.slice(messages.findLastIndex(({ role }) => role === "user"));
    const answer = await script(since[0].content, since.filter(({ role }) => role === "tool").map(({ content }) => content));
    const call = ([name, input]) => ({ id: `call-${messages.length}`, type: "function", function: { name, arguments: JSON.stringify(input) } });
    const message = typeof answer === "string" ? { role: "assistant", content: answer } : { role: "assistant", content: null, tool_calls: [call(answer)] };
    const choice = { index: 0, message, finish_reason: message.content ? "stop" : "tool_calls" };
    response.end(JSON.stringify({ model: "scripted", choices: [choice], usage: { prompt_tokens: 100, completion_tokens: 10 } }));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return { adapterType: "llm", adapterConfig: { baseUrl: `http://127.0.0.1:${server.address().port}/v1`, model: "scripted" } };
}
