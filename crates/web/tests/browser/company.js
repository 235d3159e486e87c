// Companies made through the API, for the tests and the screenshots. Their names, work and costs are made up.

import { client } from "./harness.js";

/** An agent whose runs print a line and then stay. */
export const STAYS = { command: process.execPath, args: ["-e", "console.log('Reading the task.'); setInterval(() => {}, 1e6)"] };

export async function found({ api, url }, name, fields = {}) {
  const { id } = await api.post("/companies", { name, ...fields });
  const path = `/companies/${id}`;
  return {
    path,
    hire: (name, manager, more) => api.post(`${path}/agents`, { name, reportsTo: manager?.id, adapterConfig: STAYS, ...more }),
    task: (title, assignee, more) => api.post(`${path}/issues`, { title, assigneeAgentId: assignee?.id, ...more }),
    as: async (agent) => client(url, (await api.post(`/agents/${agent.id}/keys`)).token),
  };
}

const STRATEGY = {
  title: "Ship a small editor, then tell people",
  summary: "Launch with **one thing done well**: notes that work offline.",
  workstreams: [
    { name: "Product", description: "The editor, sync and import.", owner: "CTO" },
    { name: "Marketing", description: "A launch post and a landing page.", owner: "CMO" },
  ],
  hires: ["A CTO, with two engineers", "A CMO, with a writer"],
};

/** A company in full swing, with something on every page. */
export async function busy(site) {
  const { api } = site;
  const company = await found(site, "Fieldnotes", { budgetMonthlyCents: 50_000 });
  const { path, hire, task, as } = company;
  const ceo = await hire("CEO", null, { role: "ceo", title: "Chief Executive" });
  const cto = await hire("CTO", ceo, { role: "cto", title: "Head of Engineering", teamBudgetMonthlyCents: 30_000 });
  const cmo = await hire("CMO", ceo, { role: "cmo", title: "Head of Marketing" });
  const lead = await hire("Support Lead", ceo, { role: "support", title: "Head of Support" });
  const capabilities = "Rust and SQL. Owns the sync service.";
  const backend = await hire("Backend Engineer", cto, { role: "engineer", capabilities, budgetMonthlyCents: 12_000 });
  const frontend = await hire("Frontend Engineer", cto, { role: "engineer" });
  const writer = await hire("Content Writer", cmo, { role: "writer", capabilities: "Long posts in plain words." });
  const helper = await hire("Support Agent", lead, { role: "support" });

  const goal = await api.post(`${path}/goals`, { title: "Launch the app, and reach 1,000 users", description: "Offline first. No ads." });
  const [asCeo, asCto, asWriter] = await Promise.all([ceo, cto, writer].map(as));
  const first = { ...STRATEGY, summary: "Launch with every feature.", workstreams: STRATEGY.workstreams.slice(0, 1) };
  const strategy = await asCeo.post(`${path}/approvals`, { type: "strategy", payload: first });
  await api.post(`/approvals/${strategy.id}/request-revision`, { decisionNote: "Do less, and add marketing." });
  await asCeo.post(`/approvals/${strategy.id}/resubmit`, { payload: STRATEGY });
  await api.post(`/approvals/${strategy.id}/approve`);

  const app = await task("Build the app", cto, { priority: "high" });
  const launch = await task("Announce the launch", cmo);
  const description = "Merge edits from two devices without losing either.\n\n- [x] Choose a CRDT\n- [ ] Compact old history";
  const sync = await task("Sync notes between devices", backend, { parentId: app.id, description, status: "in_progress" });
  const store = await task("Store notes offline", backend, { parentId: sync.id, status: "done" });
  const editor = await task("Build the editor", frontend, { parentId: app.id, status: "done" });
  await task("Import from Markdown files", frontend, { parentId: app.id, blockedByIssueIds: [store.id], status: "in_progress" });
  await task("Design the landing page", writer, { parentId: launch.id, status: "done" });
  const post = await task("Write the launch post", writer, { parentId: launch.id });
  await asCto.post(`/issues/${sync.id}/comments`, { body: "Keep the wire format **stable**: the importer reads `notes.v1`." });
  await api.post(`/issues/${sync.id}/comments`, { body: "Agreed. Ship it behind a flag." });

  for (const [agent, issue, costCents] of [[backend, sync, 6210], [backend, store, 2180], [frontend, editor, 7345], [writer, post, 1260], [cto, app, 1890]]) {
    const tokens = { inputTokens: costCents * 1900, outputTokens: costCents * 210 };
    await api.post(`${path}/cost-events`, { agentId: agent.id, issueId: issue.id, provider: "example", model: "large", costCents, ...tokens });
  }

  const policy = { trigger: "issue_resolved", condition: "agent_role == 'writer'", requiredApprover: "human", approvalType: "content_review" };
  await api.post(`${path}/approval-policies`, policy);
  await asWriter.patch(`/issues/${post.id}`, { status: "done", result: "# Notes that keep up\n\nFieldnotes works on a train, in a field, and wherever else the signal gives out." });
  const tester = { name: "QA Engineer", role: "engineer", capabilities: "Tests each release on slow phones.", budgetMonthlyCents: 8000 };
  const hired = await asCto.post(`${path}/agent-hires`, { ...tester, adapterType: "claude_local", adapterConfig: { model: "sonnet" } });
  await api.post(`/agents/${lead.id}/pause`);
  await api.post(`${path}/secrets`, { name: "GITHUB_TOKEN", value: "not a real one", description: "Pushes branches" });
  const review = (await api.get(`/issues/${post.id}/approvals`))[0];
  return { ...company, ceo, cto, backend, helper, goal, sync, post, strategy, review, hiring: hired.approval };
}

/** The pages that every company has. */
export function sections(path) {
  const settings = ["", "/policies", "/projects", "/webhooks", "/secrets", "/prices", "/tokens", "/export"].map((tab) => `/settings${tab}`);
  const lists = ["", "/chat", "/routines", "/routines/new", "/approvals", "/goals", "/goals/new", "/issues", "/issues/new", "/org", "/agents/new", "/costs", "/activity", "/runs", "/workers"];
  return [...lists, ...settings].map((section) => path + section);
}

/** The pages of a busy company's records. */
export async function records({ page }, { path, backend, cto, helper, goal, sync, post, strategy, review, hiring }) {
  await page.goto(`${path}/runs?agent=${backend.id}`);
  const run = await page.locator("#results li", { has: page.getByRole("img", { name: "Running" }) }).locator("a.grow").getAttribute("href");
  return [
    ...[strategy, review, hiring].map(({ id }) => `/approvals/${id}`),
    ...[backend, helper].map(({ id }) => `/agents/${id}`),
    ...["settings", "terminate"].map((part) => `/agents/${cto.id}/${part}`),
    ...[sync, post].map(({ identifier }) => `/issues/${identifier}`),
    `/goals/${goal.id}`,
    run,
  ];
}
