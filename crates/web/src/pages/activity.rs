//! Who changed what, as sentences.

use paperclip_core::control::view::pages::Cost;
use paperclip_core::control::{
    Activity, ActorType, AgentId, Approval, ApprovalId, Cents, CompanyId, CompanyStatus, DocumentId,
    EntityType, FiringStatus, GoalId, IssueId, Object, PauseReason, RoutineId, RunId,
};
use paperclip_store::ActivityFilter;
use serde_json::Value;

use super::prelude::*;

pub(super) fn routes() -> Router<App> {
    Router::new().route("/companies/{company}/activity", get(show))
}

/// "{who} {verb} {subject}", with a note beneath.
struct Line {
    row: Activity,
    verb: String,
    subject: String,
    link: String,
    note: String,
}

#[derive(Template)]
#[template(path = "activity.html")]
struct Log {
    ui: Ui,
    query: Typed,
    lines: Vec<Line>,
    pager: Pager,
}

impl Log {
    fn kinds(&self) -> Vec<Choice> {
        use EntityType::*;
        let kinds = [
            (Approval, "Requests"),
            (Goal, "Goals"),
            (Issue, "Tasks"),
            (Routine, "Routines"),
            (Agent, "Agents"),
            (Document, "Documents"),
            (Run, "Runs"),
            (Company, "The company"),
        ];
        kinds.into_iter().map(|(kind, label)| Choice::new(kind, label)).collect()
    }

    fn who(&self, row: &Activity) -> Html {
        self.ui.who(&row.agent_id, &(row.actor_type == ActorType::User).then(|| row.actor_id.clone()))
    }
}

fn verb(action: &str) -> String {
    let known = match action {
        "agent.error" => "stopped running",
        "agent.hire_requested" => "asked to hire",
        "agent.key_created" => "made a key for",
        "agent.key_revoked" => "revoked a key of",
        "approval.created" => "opened",
        "approval.revision_requested" => "asked for a revision of",
        "approval.comment_added" | "issue.comment_added" => "commented on",
        "budget.warning" => "neared a budget of",
        "budget.exhausted" => "used up a budget of",
        "budget.incident_resolved" => "cleared a budget alert of",
        "cost.reported" => "recorded a cost for",
        "goal.stalled" => "found no way forward for",
        "heartbeat.invoked" => "ran the heartbeat of",
        "issue.branch_created" => "made a branch for",
        "issue.work_saved" => "saved the files of",
        "issue.checked" => "ran the check on",
        "issue.landing_requested" => "asked to land",
        "issue.proposed" => "opened a pull request for",
        "issue.stalled" => "found nobody able to work on",
        "routine.fired" => "fired",
        "routine.updated" => "changed",
        "run.finished" => "ended",
        "issue.work_product_created" => "recorded a work product of",
        "issue.work_product_updated" => "changed a work product of",
        "issue.work_product_deleted" => "deleted a work product of",
        _ if action.ends_with(".attachment_added") => "attached a file to",
        _ if action.ends_with(".attachment_removed") => "removed a file from",
        "price.set" => "set a price for",
        "price.deleted" => "deleted a price of",
        _ => return action.rsplit('.').next().unwrap_or(action).replace('_', " "),
    };
    known.to_owned()
}

/// Each changed field, with its new value where that is a word.
fn changed(ui: &Ui, changes: &Object) -> String {
    let describe = |(field, change): (&String, &Value)| match (field.as_str(), change["to"].as_str()) {
        ("status" | "priority" | "stage", Some(word)) => {
            Some(format!("{} → {}", field.words(), word.words().to_lowercase()))
        }
        ("assigneeAgentId" | "reportsTo", Some(id)) if let Ok(agent) = id.parse() => {
            Some(format!("{} → {}", field.trim_end_matches("AgentId").words(), ui.name(&agent)))
        }
        _ if field.ends_with("At") || field.ends_with("RunId") => None,
        _ => Some(field.trim_end_matches("Id").words()),
    };
    changes.iter().filter_map(describe).collect::<Vec<_>>().join(", ")
}

impl Line {
    fn new(reader: &mut Reader, ui: &Ui, row: Activity) -> Self {
        let (id, details) = (row.entity_id, &row.details);
        let text = |key: &str| details.get(key).and_then(Value::as_str).map(str::to_owned);
        let named = |noun: &str| {
            text("name").map_or_else(|| format!("a {noun}"), |name| format!("the {noun} {name}"))
        };
        // A record that has been deleted is named by what the row kept of it, and has no link.
        let (subject, link) = match row.entity_type {
            EntityType::Company => {
                Some((text("scopeName").unwrap_or_else(|| ui.company.name.clone()), ui.at("")))
            }
            EntityType::Agent => ui.member(&AgentId(id)).map(|agent| (agent.name.clone(), agent.id.href())),
            EntityType::Goal => reader.goal(GoalId(id)).ok().map(|goal| (goal.title, goal.id.href())),
            EntityType::Approval => {
                let about = |request: &Approval| {
                    let asker = request.requesting_agent_id.filter(|&asker| Some(asker) != row.agent_id);
                    request.title()
                        + &asker.map(|asker| format!(", from {}", ui.name(&asker))).unwrap_or_default()
                };
                reader.approval(ApprovalId(id)).ok().map(|request| (about(&request), request.id.href()))
            }
            EntityType::Issue => {
                let issue = reader.issue_briefs(&[IssueId(id)]).ok().and_then(|mut found| found.pop());
                issue.map(|issue| (format!("{} {}", issue.identifier, issue.title), issue.href()))
            }
            EntityType::Run => {
                let agent = text("agentId").and_then(|agent| agent.parse().ok());
                let task = reader.run(RunId(id)).ok().and_then(|run| run.context_snapshot.issue_id);
                let task = reader.issue_briefs(task.as_slice()).ok().and_then(|mut found| found.pop());
                let about =
                    task.map(|task| format!(" on {} {}", task.identifier, task.title)).unwrap_or_default();
                Some((
                    format!("a run of {}{about}", agent.map_or("an agent", |agent| ui.name(&agent))),
                    RunId(id).href(),
                ))
            }
            EntityType::Document => reader
                .document_record(DocumentId(id))
                .ok()
                .map(|document| (format!("the document {}", document.heading()), document.id.href())),
            EntityType::Routine => {
                text("title").map(|title| (format!("the routine {title}"), RoutineId(id).href()))
            }
            EntityType::Policy => Some((named("policy"), ui.at("/settings/policies"))),
            EntityType::Webhook => Some((named("webhook"), ui.at("/settings/webhooks"))),
            EntityType::Secret => Some((named("secret"), ui.at("/settings/secrets"))),
            EntityType::Skill => Some((named("skill"), ui.at("/settings/skills"))),
            EntityType::Project => Some((named("project"), ui.at("/settings/projects"))),
        }
        .unwrap_or_else(|| {
            (["identifier", "name", "title"].into_iter().find_map(text).unwrap_or_default(), String::new())
        });

        let cost = details.get("costCents").map(|cents| {
            let cents: Option<Cents> = serde_json::from_value(cents.clone()).unwrap_or_default();
            Cost { cents: cents.unwrap_or_default(), unpriced: cents.is_none() }.money()
        });
        let said = [
            "decisionNote",
            "changeSummary",
            "summary",
            "file",
            "excerpt",
            "error",
            "errorReason",
            "model",
            "branch",
            "url",
        ]
        .into_iter()
        .find_map(text);
        let changes = details.get("changes").and_then(Value::as_object).map(|changes| changed(ui, changes));
        let assignee =
            text("assigneeAgentId").and_then(|id| Some(format!("for {}", ui.name(&id.parse().ok()?))));
        let note: Vec<_> =
            [assignee, cost, said.map(|text| text.plain(160)), changes].into_iter().flatten().collect();
        let asked = (row.entity_type == EntityType::Approval)
            .then(|| reader.approval(ApprovalId(id)).ok()?.asked())
            .flatten();
        let verb = match (asked, row.action.as_str()) {
            (Some(_), "approval.created") => "asked".to_owned(),
            (Some(asked), "approval.approved" | "approval.rejected") => asked.status.label().to_lowercase(),
            (_, "routine.fired") if text("status").as_deref() == Some(FiringStatus::Failed.as_str()) => {
                "could make no task for".to_owned()
            }
            (_, action) => verb(action),
        };
        Self { verb, subject: subject.excerpt(100), link, note: note.join(" · "), row }
    }
}

async fn show(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let (ui, query) = (visit.ui(reader, company, Section::Activity)?, visit.query.clone());
        let filter = ActivityFilter {
            agent: query.choice("agent")?,
            entity_type: query.choice("about")?,
            entity: None,
            hides_machinery: !query.is_on("machinery") && query.get("about") != EntityType::Run.as_str(),
        };
        let (rows, pager) = Pager::load(&query, |page| reader.activity(company, filter, page))?;
        Ok(Log { lines: rows.into_iter().map(|row| Line::new(reader, &ui, row)).collect(), ui, query, pager })
    };
    visit.show(page).await
}
