//! The board's side of the demo: the terminal shows what happens, and asks for each decision.

use std::io::{BufRead, BufReader, Write};

use anyhow::{Context, Result, bail};
use paperclip_client::Client;
use paperclip_core::control::view::{AgentView, ChangesView, IssueRow};
use paperclip_core::control::{
    Activity, AgentId, Approval, ApprovalId, ApprovalStatus, ApprovalType, Check, CompanyId, Issue, IssueId,
    Project, ReviewerKind, Trigger,
};
use serde_json::{Value, json};
use termtree::Tree;

use crate::audit::REPORTS;

struct Board<'a> {
    api: &'a Client,
    company: String,
    approve_all: bool,
    is_landing: bool,
    last_tree: String,
}

/// Stays until the company has achieved its goal, and its report has landed.
pub(crate) fn preside(api: &Client, company: CompanyId, tree: &str, approve_all: bool) -> Result<()> {
    say(&format!(
        "A throw-away company will audit {tree}.\nIts agents are scripts, not models. Each run is a real process that calls {}.",
        api.url()
    ))?;

    let mut board = Board {
        api,
        company: format!("/companies/{company}"),
        approve_all,
        is_landing: false,
        last_tree: String::new(),
    };

    // The stream is taken up again if it times out while a question waits for its answer.
    let mut last_event = "0".to_owned();
    loop {
        let events = api.send(
            "GET",
            &format!("{}/events", board.company),
            &[("Last-Event-ID", &last_event)],
            Vec::new(),
        )?;
        anyhow::ensure!(events.status().is_success(), "The event stream answered {}.", events.status());
        for line in BufReader::new(events.into_body().into_reader()).lines().map_while(Result::ok) {
            if let Some(id) = line.strip_prefix("id: ") {
                id.clone_into(&mut last_event);
            } else if let Some(activity) = line.strip_prefix("data: ")
                && board.follow(&serde_json::from_str(activity)?)?
            {
                return Ok(());
            }
        }
    }
}

impl Board<'_> {
    /// Returns whether the demo is over.
    fn follow(&mut self, activity: &Activity) -> Result<bool> {
        let detail = |name: &str| activity.details.get(name).and_then(Value::as_str).unwrap_or_default();
        match activity.action.as_str() {
            "approval.created" | "approval.resubmitted" | "approval.rerouted" => {
                self.review(ApprovalId(activity.entity_id))?
            }
            "approval.approved" | "approval.rejected" if activity.agent_id.is_some() => {
                say(&format!("{} replies: {}", self.name(activity.agent_id)?, detail("decisionNote")))?;
            }
            "agent.hired" => say(&format!("{} is hired.", detail("name")))?,
            "agent.error" => bail!("{} failed. {}", detail("name"), printable(detail("errorReason"))),
            "goal.stalled" => bail!("The CEO could not move the goal on."),
            "goal.achieved" => return self.offer_to_land().map(|lands| !lands),
            "issue.landed" => {
                let projects: Vec<Project> = self.api.get(&format!("{}/projects", self.company))?;
                let copy =
                    projects.into_iter().find_map(|project| project.workspace?.cwd).unwrap_or_default();
                say(&format!(
                    "It has landed in {copy}/{REPORTS}. That copy of the tree is yours to delete."
                ))?;
                return Ok(true);
            }
            "issue.updated" if self.is_landing => {
                let changes: ChangesView =
                    self.api.get(&format!("/issues/{}/changes", activity.entity_id))?;
                changes.obstacle.map_or(Ok(()), |cause| Err(anyhow::anyhow!(printable(&cause))))?;
            }
            "issue.created" | "issue.updated" => self.draw()?,
            _ => {}
        }
        Ok(false)
    }

    /// Returns whether the board wants it.
    fn offer_to_land(&mut self) -> Result<bool> {
        let task = self
            .tasks()?
            .into_iter()
            .find(|task| task.parent_id.is_none())
            .context("The CEO left no report")?;
        say(&format!(
            "\nThe goal is achieved. The CEO's report:\n\n{}",
            task.result.unwrap_or_default().trim_end()
        ))?;
        let changes: ChangesView = self.api.get(&format!("/issues/{}/changes", task.id))?;
        let files = changes
            .diff
            .files
            .iter()
            .map(|file| format!("\n  {} +{} -{}", file.path, file.additions, file.deletions));
        let check = changes.check.as_ref().map_or("did not run", Check::verdict);
        say(&format!(
            "\n{} is ready to land in a copy of the tree. Its check {check}.{}",
            task.identifier,
            String::from_iter(files)
        ))?;
        self.is_landing = self.ask("Land it? [Y/n]").is_ok_and(|answer| is_yes(&answer));
        if self.is_landing {
            self.api.post::<Value>(&format!("/issues/{}/land", task.id), json!({}))?;
        }
        Ok(self.is_landing)
    }

    fn ask(&self, question: &str) -> Result<String> {
        if self.approve_all { say("Approved (--yes).").map(|()| "y".to_owned()) } else { ask(question) }
    }

    fn review(&mut self, id: ApprovalId) -> Result<()> {
        let request: Approval = self.api.get(&format!("/approvals/{id}"))?;
        let field = |name: &str| request.payload.get(name).and_then(Value::as_str).unwrap_or_default();
        let who = self.name(request.requesting_agent_id)?;
        // Only a worker's trouble, such as a missing git, is escalated by no agent.
        if request.kind == ApprovalType::Escalation && request.trigger == Trigger::System {
            bail!("{}", printable(field("reason")));
        }
        if request.reviewer_kind == ReviewerKind::Agent {
            let (task, manager) = (field("identifier"), self.name(request.reviewer_agent_id)?);
            return say(&match request.kind {
                ApprovalType::Escalation => {
                    format!("\n{who} is blocked on {task}, and asks {manager}: {}", field("reason"))
                }
                _ => format!("\nA policy sends {who}'s result for {task} to {manager} for review."),
            });
        }
        if request.status != ApprovalStatus::Pending {
            return Ok(());
        }
        say(&match request.kind {
            ApprovalType::Strategy => {
                let streams = request
                    .payload
                    .get("workstreams")
                    .and_then(Value::as_array)
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_str);
                let streams: Vec<_> = streams.map(|stream| format!("\n  - {stream}")).collect();
                format!(
                    "\n{who} proposes a strategy (revision {}):\n  {}{}",
                    request.revision,
                    field("summary"),
                    streams.concat()
                )
            }
            ApprovalType::Hire => {
                let cents = request
                    .payload
                    .get("budgetMonthlyCents")
                    .and_then(Value::as_u64)
                    .filter(|&cents| cents > 0);
                let budget = cents.map(|cents| format!(", at ${}.{:02} a month", cents / 100, cents % 100));
                format!(
                    "\n{who} asks to hire {}{}. {}",
                    field("name"),
                    budget.unwrap_or_default(),
                    field("capabilities")
                )
            }
            _ => format!("\n{who} asks for a decision on {}", request.headline()),
        })?;

        let answer = self.ask("Approve? [Y/n, or type a note to send it back]")?;
        let (verdict, note) = match answer.to_lowercase().as_str() {
            answer if is_yes(answer) => ("approve", None),
            "n" | "no" => ("reject", None),
            "q" => bail!("You have ended the demo."),
            _ => ("request-revision", Some(answer)),
        };
        let decision = json!({"decisionNote": note, "revision": request.revision});
        Ok(self.api.post::<Approval>(&format!("/approvals/{id}/{verdict}"), decision).map(drop)?)
    }

    /// Prints the delegation tree, if it has changed.
    fn draw(&mut self) -> Result<()> {
        let tasks = self.tasks()?;
        let drawn = Tree::new("Goal: audit the source tree".to_owned())
            .with_leaves(self.branches(&tasks, None)?)
            .to_string();
        if drawn != self.last_tree {
            say(&format!("\n{}", drawn.trim_end()))?;
            self.last_tree = drawn;
        }
        Ok(())
    }

    fn branches(&self, tasks: &[Issue], parent: Option<IssueId>) -> Result<Vec<Tree<String>>> {
        let branch = |task: &Issue| {
            let label = format!(
                "{} {} · {} · {}",
                task.identifier,
                task.title,
                self.name(task.assignee_agent_id)?,
                task.status
            );
            Ok(Tree::new(label).with_leaves(self.branches(tasks, Some(task.id))?))
        };
        tasks.iter().filter(|task| task.parent_id == parent).map(branch).collect()
    }

    /// Oldest first.
    fn tasks(&self) -> Result<Vec<Issue>> {
        let rows: Vec<IssueRow> = self.api.get(&format!("{}/issues", self.company))?;
        Ok(rows.into_iter().rev().map(|row| row.issue).collect())
    }

    fn name(&self, agent: Option<AgentId>) -> Result<String> {
        let agent = agent.map(|id| self.api.get::<AgentView>(&format!("/agents/{id}"))).transpose()?;
        Ok(agent.map_or_else(|| "Paperclip".to_owned(), |view| view.agent.name))
    }
}

fn is_yes(answer: &str) -> bool {
    matches!(answer.to_lowercase().as_str(), "" | "y" | "yes")
}

fn ask(question: &str) -> Result<String> {
    write!(std::io::stdout(), "{question} ")?;
    std::io::stdout().flush()?;
    let mut answer = String::new();
    if std::io::stdin().read_line(&mut answer)? == 0 {
        bail!(
            "Standard input ended before this question was answered. Run the demo with --yes to approve everything."
        );
    }
    Ok(printable(answer.trim()))
}

fn say(text: &str) -> Result<()> {
    Ok(writeln!(std::io::stdout(), "{}", printable(text))?)
}

/// File names reach the terminal through the agents, and must not drive it.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{FFFD}")
}
