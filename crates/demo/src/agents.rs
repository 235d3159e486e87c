//! The demo's agents. Each run is a process that reads its briefing, takes one step through the public
//! API with its run's token, and exits. None remembers anything between runs.

use std::path::Path;

use anyhow::{Context, Result};
use paperclip_client::Client;
use paperclip_core::control::view::{Briefing, Hire};
use paperclip_core::control::{
    AgentId, Amount, Approval, ApprovalStatus, ApprovalType, Goal, Issue, Trigger,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::audit::{Figures, Part, REPORTS, make_copy, parts, survey};

pub(crate) const SCRIPTED: &str = "A script, not a model.";
pub(crate) const LEAD: &str = "lead";
const ANALYST: &str = "analyst";
const LEAD_NAME: &str = "Audit Lead";
const AUDIT: &str = "Audit the tree";
const MEASURE: &str = "Measure";
const USUAL_ANALYSTS: usize = 3;

/// What the CEO hands to the lead, as its task's description.
#[derive(Serialize, Deserialize)]
struct Plan {
    analysts: usize,
    folders: Vec<String>,
    /// For each hire.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    budget_cents: Option<u64>,
}

const FENCE: &str = "```json\n";

/// Words for the board to read, and then the same for the next script.
fn with_data(words: impl std::fmt::Display, data: &impl Serialize) -> String {
    format!("{words}\n\n{FENCE}{}\n```", json!(data))
}

fn data_in<T: DeserializeOwned>(text: Option<&str>) -> Result<T> {
    let data = text.and_then(|text| text.rsplit_once(FENCE)?.1.lines().next());
    Ok(serde_json::from_str(data.context("This was not written by one of the demo's scripts")?)?)
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The numbers in a note of the board's, each with whether it is written as dollars.
fn numbers(note: &str) -> impl Iterator<Item = (f64, bool)> {
    let words = note.split_whitespace();
    words.clone().zip(words.skip(1).chain([""])).filter_map(|(word, next)| {
        let number = word.trim_matches(|c: char| !c.is_ascii_digit()).replace(',', "").parse().ok()?;
        Some((number, word.contains('$') || next.starts_with("dollar")))
    })
}

/// The lowest sum that a note names, as in "$50, not $500". In a note about a budget, any number is a sum.
fn cents_in(note: &str) -> Option<u64> {
    let is_about_money =
        note.to_lowercase().contains("budget") && numbers(note).all(|(_, is_dollars)| !is_dollars);
    let sums = numbers(note).filter(|&(_, is_dollars)| is_dollars || is_about_money);
    sums.map(|(dollars, _)| ((dollars * 100.0).round() as u64).min(Amount::MAX))
        .filter(|&cents| cents > 0)
        .min()
}

fn analyst_names(count: usize) -> impl Iterator<Item = String> {
    (1..=count).map(|number| format!("Analyst {number}"))
}

struct Script<'a> {
    api: Client,
    briefing: Briefing,
    tree: &'a Path,
    company: String,
}

/// Into the task's folder, where every run on a task starts.
fn write_report(name: &str, title: &str, figures: &Figures) -> Result<()> {
    std::fs::create_dir_all(REPORTS)?;
    Ok(std::fs::write(format!("{REPORTS}/{name}.md"), format!("# {title}\n\n```\n{figures}```\n"))?)
}

/// `copy` is the project's folder, which the first run makes. A company of format 1 has none.
pub fn act(tree: &Path, copy: Option<&Path>) -> Result<()> {
    if let Some(copy) = copy.filter(|copy| !copy.exists()) {
        make_copy(tree, copy).with_context(|| format!("{} cannot be made", copy.display()))?;
    }
    let variable = |name| {
        std::env::var(name)
            .with_context(|| format!("{name} is not set. Only `paperclip-server demo` starts this"))
    };
    let api = Client::new(&variable("PAPERCLIP_API_URL")?, Some(&variable("PAPERCLIP_API_KEY")?));
    let briefing: Briefing = api.get("/agents/me/briefing")?;
    println!("{SCRIPTED} Woken for: {}", variable("PAPERCLIP_WAKE_REASON")?);
    let script = Script { company: format!("/companies/{}", briefing.agent.company_id), api, briefing, tree };
    if script.revise_hires()? || script.review()? {
        return Ok(());
    }
    let task = script.briefing.issue.as_ref().map(|view| &view.row.issue);
    match (script.briefing.agent.role.as_str(), task, &script.briefing.goal) {
        (ANALYST, Some(task), _) => script.measure(task),
        (LEAD, Some(task), _) if !task.title.starts_with(MEASURE) => script.lead(task),
        // With its hires turned down, an agent does their work itself.
        (_, Some(task), _) if task.title.starts_with(MEASURE) => script.measure(task),
        (_, Some(task), _) if task.title == AUDIT => script.lead(task),
        (_, Some(task), _) => script.report(task),
        (_, None, Some(goal)) => script.pursue(goal),
        // A new hire has nothing to do until it is given a task.
        (_, None, None) => Ok(()),
    }
}

impl Script<'_> {
    /// The CEO, about its goal.
    fn pursue(&self, goal: &Goal) -> Result<()> {
        let requests: Vec<Approval> = self.api.get(&format!("{}/approvals", self.company))?;
        let strategy = requests
            .iter()
            .rfind(|request| request.kind == ApprovalType::Strategy && request.goal_id == Some(goal.id));
        match strategy.map(|strategy| (strategy, strategy.status)) {
            None | Some((_, ApprovalStatus::Rejected | ApprovalStatus::Cancelled)) => {
                let payload = self.strategy(goal, strategy.and_then(|last| last.decision_note.as_deref()));
                self.post(
                    &format!("{}/approvals", self.company),
                    json!({"type": "approve_ceo_strategy", "payload": payload}),
                )
            }
            Some((strategy, ApprovalStatus::RevisionRequested)) => {
                let payload = self.strategy(goal, strategy.decision_note.as_deref());
                self.post(&format!("/approvals/{}/resubmit", strategy.id), json!({"payload": payload}))
            }
            Some((strategy, ApprovalStatus::Approved)) if self.briefing.children.is_empty() => {
                let list = |field| serde_json::from_value::<Vec<String>>(json!(strategy.payload.get(field)));
                let plan = Plan {
                    analysts: list("hires")?.len().saturating_sub(1),
                    folders: list("folders")?,
                    budget_cents: strategy.payload.get("budgetOfEachHireCents").and_then(Value::as_u64),
                };
                let task = json!({
                    "title": "Report on the audit",
                    "goalId": goal.id,
                    "description": with_data("Have the tree measured as the strategy says, and report the totals.", &plan),
                    "assigneeAgentId": self.briefing.agent.id,
                });
                self.post(&format!("{}/issues", self.company), task)
            }
            Some((_, ApprovalStatus::Approved))
                if self.briefing.children.iter().all(|task| !task.status.is_open()) =>
            {
                Ok(self
                    .api
                    .patch::<Goal>(&format!("/goals/{}", goal.id), json!({"status": "achieved"}))
                    .map(drop)?)
            }
            Some(_) => Ok(()),
        }
    }

    /// A sum in the board's note is taken as each hire's budget, and any other number as the analysts that it wants.
    fn strategy(&self, goal: &Goal, note: Option<&str>) -> Value {
        let (folders, files) = survey(self.tree);
        let parts = parts(&folders);
        let budget = note.and_then(cents_in);
        let counts = numbers(note.unwrap_or_default())
            .filter(|&(number, is_dollars)| !is_dollars && budget != Some((number * 100.0) as u64));
        let wanted = counts.map(|(count, _)| count as usize).next();
        let analysts = wanted.unwrap_or(USUAL_ANALYSTS).clamp(1, parts.len());
        let hires: Vec<_> = [LEAD_NAME.to_owned()].into_iter().chain(analyst_names(analysts)).collect();
        let (files, shares, team) = (
            counted(files, "file"),
            counted(parts.len() as u64, "part"),
            counted(analysts as u64, "analyst"),
        );
        let revised = note.map(|note| format!(" Revised after your note: \"{note}\"")).unwrap_or_default();
        json!({
            "goalId": goal.id,
            "summary": format!("Measure {files} in {shares}, with a lead and {team}.{revised}"),
            "workstreams": parts.iter().map(|part| format!("Measure {part}")).collect::<Vec<_>>(),
            "hires": hires,
            "budgetOfEachHireCents": budget,
            "folders": folders,
        })
    }

    /// The CEO, about its task.
    fn report(&self, task: &Issue) -> Result<()> {
        if !self.briefing.children.is_empty() {
            let title = format!("Audit of {}", self.tree.display());
            return self.sum_up(task, |total| {
                write_report("README", &title, &total).map(|()| format!("{title}\n{total}"))
            });
        }
        let plan: Plan = data_in(task.description.as_deref())?;
        let Some(lead) = self.team(LEAD, &[LEAD_NAME.to_owned()], &plan)?.pop() else { return Ok(()) };
        self.delegate(task, lead, AUDIT, task.description.clone().unwrap_or_default())
    }

    fn lead(&self, task: &Issue) -> Result<()> {
        let plan: Plan = data_in(task.description.as_deref())?;
        let (parts, delegated) = (parts(&plan.folders), self.briefing.children.len());
        if delegated >= parts.len() {
            return self.sum_up(task, |total| Ok(with_data(&total, &total)));
        }
        let names: Vec<_> = analyst_names(plan.analysts).collect();
        let team = self.team(ANALYST, &names, &plan)?;
        let mut shares = parts.iter().zip(team.iter().cycle()).skip(delegated);
        shares.try_for_each(|(part, &analyst)| {
            self.delegate(
                task,
                analyst,
                &format!("{MEASURE} {part}"),
                with_data("Count its files, lines and TODO marks.", part),
            )
        })
    }

    fn measure(&self, task: &Issue) -> Result<()> {
        let checkout = json!({"agentId": self.briefing.agent.id, "expectedStatuses": ["todo"]});
        self.post(&format!("/issues/{}/checkout", task.id), checkout)?;
        let part: Part = data_in(task.description.as_deref())?;
        let answered = self.briefing.approvals.iter().any(|request| request.kind == ApprovalType::Escalation);
        if matches!(part, Part::AllBut(_)) && !answered {
            return self.update(task, json!({"status": "blocked", "comment": "Do hidden files count?"}));
        }
        let figures = Figures::measure(self.tree, &part);
        write_report(&task.identifier.to_lowercase(), &part.to_string(), &figures)?;
        self.finish(task, &with_data(&figures, &figures))
    }

    /// Decides what has climbed up to this agent, and says whether anything had.
    fn review(&self) -> Result<bool> {
        let Some(request) = self
            .briefing
            .approvals
            .iter()
            .find(|request| request.awaited_agent() == Some(self.briefing.agent.id))
        else {
            return Ok(false);
        };
        let (verdict, note) = match request.issue_id.filter(|_| request.trigger == Trigger::IssueResolved) {
            None => ("approve", "Yes: all but .git and what .gitignore excludes."),
            // The review is real work: the reviewer counts the files for itself.
            Some(_) => {
                let result = request.payload.get("result").and_then(Value::as_str);
                let complete =
                    data_in::<Figures>(result).is_ok_and(|figures| figures.seen() == survey(self.tree).1);
                if complete {
                    ("approve", "I count the same number of files.")
                } else {
                    ("reject", "I count another number of files.")
                }
            }
        };
        self.post(&format!("/approvals/{}/{verdict}", request.id), json!({"decisionNote": note}))?;
        Ok(true)
    }

    /// The reports with this role, once each is decided, or this agent itself if all were turned down. Asks for those
    /// that are missing.
    fn team(&self, role: &str, names: &[String], plan: &Plan) -> Result<Vec<AgentId>> {
        let (me, reports) =
            (self.briefing.agent.id, self.briefing.reports.iter().map(|report| &report.agent));
        let team: Vec<_> = reports.filter(|report| report.role == role).collect();
        let rejected: Vec<Approval> = self.api.get(&format!("{}/approvals?status=rejected", self.company))?;
        let turned_down = rejected.iter().filter(|request| {
            request.kind == ApprovalType::Hire
                && request.requesting_agent_id == Some(me)
                && request.payload.get("role") == Some(&json!(role))
        });
        let missing = names.get(team.len() + turned_down.count()..).unwrap_or_default();
        for name in missing {
            let capabilities = format!("{SCRIPTED} It works as the audit's {role}.");
            let _: Hire = self.api.post(
                &format!("{}/agent-hires", self.company),
                json!({"name": name, "role": role, "capabilities": capabilities, "budgetMonthlyCents": plan.budget_cents}),
            )?;
        }
        Ok(match () {
            () if !missing.is_empty() || team.iter().any(|report| !report.status.is_employed()) => Vec::new(),
            () if team.is_empty() => vec![me],
            () => team.iter().map(|report| report.id).collect(),
        })
    }

    /// Resubmits each hire that was sent back, and says whether there was any.
    fn revise_hires(&self) -> Result<bool> {
        let sent_back = |request: &&Approval| {
            request.kind == ApprovalType::Hire && request.status == ApprovalStatus::RevisionRequested
        };
        let hires: Vec<_> = self.briefing.approvals.iter().filter(sent_back).collect();
        for hire in &hires {
            let mut payload = hire.payload.clone();
            let note = hire.decision_note.as_deref().unwrap_or_default();
            payload
                .insert("capabilities".to_owned(), format!("{SCRIPTED} The board noted: \"{note}\"").into());
            payload.extend(cents_in(note).map(|cents| ("budgetMonthlyCents".to_owned(), cents.into())));
            self.post(&format!("/approvals/{}/resubmit", hire.id), json!({"payload": payload}))?;
        }
        Ok(!hires.is_empty())
    }

    fn delegate(&self, parent: &Issue, to: AgentId, title: &str, description: String) -> Result<()> {
        self.post(
            &format!("/issues/{}/children", parent.id),
            json!({"title": title, "description": description, "assigneeAgentId": to}),
        )
    }

    /// Finishes a task with the sum of its children's results, once they are all in.
    fn sum_up(&self, task: &Issue, write: impl FnOnce(Figures) -> Result<String>) -> Result<()> {
        if self.briefing.children.iter().any(|child| child.status.is_open()) {
            return Ok(());
        }
        let mut total = Figures::default();
        for child in &self.briefing.children {
            total.add(data_in(child.result.as_deref())?);
        }
        self.finish(task, &write(total)?)
    }

    fn finish(&self, task: &Issue, result: &str) -> Result<()> {
        self.update(task, json!({"status": "done", "result": result}))
    }

    fn update(&self, task: &Issue, fields: Value) -> Result<()> {
        Ok(self.api.patch::<Value>(&format!("/issues/{}", task.id), fields).map(drop)?)
    }

    fn post(&self, path: &str, body: Value) -> Result<()> {
        Ok(self.api.post::<Value>(path, body).map(drop)?)
    }
}
