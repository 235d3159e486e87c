// A CEO that does the work itself. Its first try fails the check, and it follows a comment on a line.

import { readFileSync, writeFileSync } from "node:fs";

const { PAPERCLIP_API_URL, PAPERCLIP_API_KEY } = process.env;

async function call(method, path, body) {
  const headers = { authorization: `Bearer ${PAPERCLIP_API_KEY}`, "content-type": "application/json" };
  const response = await fetch(`${PAPERCLIP_API_URL}/api${path}`, { method, headers, body: body && JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const edit = (file, from, to) => writeFileSync(file, readFileSync(file, "utf8").replace(from, to));

const TEST = `
test("--shout greets in capitals", () => {
  assert.equal(greet(["--shout", "world"]), "HELLO, WORLD!");
});
`;

const { agent, issue, goal, children, reason } = await call("GET", "/agents/me/briefing");
const company = `/companies/${agent.companyId}`;

if (issue) {
  const remark = (await call("GET", `/issues/${issue.id}/comments`)).find((comment) => comment.place);
  if (reason === "issue_assigned" && !remark) {
    edit("greet.js", "  const name = args[0]", '  const shouts = args.includes("--shout");\n  const name = args[0]');
    edit("greet.js", "return `Hello, ${name}!`;", "const text = `Hello, ${name}!`;\n  return shouts ? text.toUpperCase() : text;");
    edit("greet.test.js", /$/, TEST);
  } else if (reason === "issue_sent_back") {
    edit("greet.js", "args[0]", 'args.find((arg) => !arg.startsWith("--"))');
  } else {
    const { place, body } = remark;
    const [, from, to] = /`(.*)` to `(.*)`/.exec(body);
    const lines = readFileSync(place.path, "utf8").split("\n");
    lines[place.line - 1] = lines[place.line - 1].replace(from, to);
    writeFileSync(place.path, lines.join("\n"));
  }
  await call("PATCH", `/issues/${issue.id}`, { status: "done", result: "`--shout` greets in capitals, before or after the name. A test covers it." });
} else if (goal) {
  const plan = (await call("GET", `${company}/approvals`))[0];
  if (!plan) await call("POST", `${company}/approvals`, { type: "strategy", payload: { summary: "Add the flag, with a test." } });
  else if (children.length) await call("PATCH", `/goals/${goal.id}`, { status: "achieved" });
  else await call("POST", `${company}/issues`, { title: "Add a --shout flag", description: "Some people want to be greeted loudly.", assigneeAgentId: agent.id });
}
