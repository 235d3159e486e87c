// Every agent of the story's company. Each run reads its briefing, takes one step through the API, and exits.

const { PAPERCLIP_API_URL, PAPERCLIP_API_KEY } = process.env;

async function call(method, path, body) {
  const headers = { authorization: `Bearer ${PAPERCLIP_API_KEY}`, "content-type": "application/json" };
  const response = await fetch(`${PAPERCLIP_API_URL}/api${path}`, { method, headers, body: body && JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Whom each role hires, and the task that it gives them. */
const TEAMS = {
  ceo: { CTO: "Build the app", CMO: "Announce the launch" },
  cto: { Engineer: "Build the editor" },
  cmo: { Writer: "Write the launch post" },
};

const { agent, issue, goal, children, reports, reason } = await call("GET", "/agents/me/briefing");
const company = `/companies/${agent.companyId}`;
const team = Object.entries(TEAMS[agent.role] ?? {});
console.log(`${agent.name} woke for ${reason}.`);

function strategy(revised) {
  return {
    summary: `Build the app first${revised ? ", and announce it in the same week" : ""}.`,
    workstreams: [{ name: "Product", description: "An editor that works offline." }, ...(revised ? [{ name: "Marketing", description: "One long launch post." }] : [])],
    hires: revised ? ["CTO", "CMO"] : ["CTO"],
  };
}

/** Hires whoever is missing, then delegates. Returns whether all the delegated work is closed. */
async function manage() {
  for (const [name] of team.filter(([name]) => !reports.some((report) => report.name === name))) {
    const hire = { name, role: name.toLowerCase(), capabilities: `Works as the company's ${name}.`, budgetMonthlyCents: 5000 };
    await call("POST", `${company}/agent-hires`, hire);
  }
  if (reports.filter((report) => report.status !== "pending_approval").length < team.length) return false;
  for (const [name, title] of team.slice(children.length)) {
    await call("POST", `${company}/issues`, { title, assigneeAgentId: name, parentId: issue?.id });
  }
  return children.length === team.length && children.every((child) => ["done", "verified"].includes(child.status));
}

if (issue) {
  await call("POST", `${company}/cost-events`, { agentId: agent.id, provider: "script", model: "none", costCents: 25 });
  const result = agent.role === "writer" ? `# We are live\n\n${"Notes that keep up. ".repeat(130)}` : "It is done.";
  if (await manage()) await call("PATCH", `/issues/${issue.id}`, { status: "done", result });
} else if (goal) {
  const plan = (await call("GET", `${company}/approvals`)).find((request) => request.type === "approve_ceo_strategy");
  if (!plan) await call("POST", `${company}/approvals`, { type: "strategy", payload: strategy(false) });
  else if (plan.status === "revision_requested") await call("POST", `/approvals/${plan.id}/resubmit`, { payload: strategy(true) });
  else if (plan.status === "approved" && (await manage())) await call("PATCH", `/goals/${goal.id}`, { status: "achieved" });
}
