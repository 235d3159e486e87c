// A model behind a gateway that wants a key, set up on the pages alone.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import { audit, button, field, link, scenario, sees } from "./harness.js";

const KEY = "a-dummy-key-of-the-gateway";

/** It speaks OpenAI's Chat Completions. Its model proposes a strategy, if it is given the tool. */
async function answer(request, response) {
  const send = (status, body) => response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  if (request.headers.authorization !== `Bearer ${KEY}`) return send(401, { error: { message: "No key." } });
  const { tools, messages } = await json(request);
  const call = { id: "1", type: "function", function: { name: "propose_strategy", arguments: JSON.stringify({ summary: "Sell red hats." }) } };
  const calls = tools && messages.at(-1).role !== "tool";
  const message = calls ? { role: "assistant", content: null, tool_calls: [call] } : { role: "assistant", content: "OK" };
  return send(200, { model: "small", choices: [{ index: 0, message, finish_reason: calls ? "tool_calls" : "stop" }], usage: { prompt_tokens: 10, completion_tokens: 2 } });
}

scenario("a finding leads to the field for the gateway's key, which is tested and then sent", async ({ page, api }) => {
  const gateway = createServer(answer).listen(0, "127.0.0.1").unref();
  await once(gateway, "listening");
  await field(page, "Company name").fill("Hats");
  await field(page, "Goal").fill("Sell hats");
  await field(page, "Model").fill("small");
  await field(page, "Server").fill(`http://127.0.0.1:${gateway.address().port}/v1`);
  await button(page, "Test").click();
  await sees(page.locator("#trial"), "refuses the key, or wants one. Enter one as the Key");
  await button(page, "Start the company").click();

  await link(page, "Edit its settings").click();
  await field(page, "Key").fill(KEY);
  await button(page, "Test").click();
  await sees(page.locator("#trial"), "The model small has answered.");
  await audit(page);
  await button(page, "Save").click();
  await sees(page, "Saved");
  await page.getByRole("navigation", { name: "Company" }).getByRole("link", { name: "Home" }).click();
  await sees(page, "Sell red hats.");
  assert.equal(await page.locator("#needs-you").getByText("refuses the key").count(), 0);
  await sees(page.locator("#away"), "refuses the key");

  const [company] = await api.get("/companies");
  const [ceo] = await api.get(`/companies/${company.id}/agents`);
  assert.deepEqual(ceo.adapterConfig.apiKey, { type: "secret_ref", name: "CEO_KEY" });
});
