//! The flags that describe a task, and those that choose among tasks.

use std::num::NonZeroUsize;

use anyhow::Result;
use paperclip_core::control::issues::IssueFields;
use paperclip_core::control::{Goal, Issue, IssueStatus, Priority, Reference};

use super::view;
use crate::commands::attachment::Attach;
use crate::input::{self, encoded};
use crate::session::Session;
use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct Fields {
    /// What is to be done; - reads standard input
    #[arg(short, long, value_name = "TEXT", value_parser = input::text)]
    description: Option<String>,
    /// Who is to do it
    #[arg(short, long, value_name = "AGENT")]
    assignee: Option<String>,
    /// backlog, todo, in_progress, in_review, blocked, done or cancelled
    #[arg(short, long)]
    status: Option<IssueStatus>,
    /// critical, high, medium or low
    #[arg(short, long)]
    priority: Option<Priority>,
    /// The task that it is part of
    #[arg(long, value_name = "TASK")]
    pub(super) parent: Option<String>,
    /// The tasks that it waits for, with commas
    #[arg(long, value_name = "TASKS", value_delimiter = ',')]
    blocked_by: Vec<String>,
    /// The goal that it serves, or none
    #[arg(long)]
    goal: Option<String>,
    /// The project that it belongs to, or none [default: its parent's, or the only one]
    #[arg(long)]
    project: Option<String>,
    #[command(flatten)]
    pub(super) attach: Attach,
}

impl Fields {
    pub(super) fn body(&self, session: &Session, title: Option<String>) -> Result<IssueFields> {
        let blockers = self.blocked_by.iter().map(|task| Ok(session.issue(Some(task.trim()))?.id));
        let blockers = blockers.collect::<Result<Vec<_>>>()?;
        let mut body = IssueFields {
            title,
            description: self.description.clone().map(Some),
            status: self.status,
            priority: self.priority,
            assignee_agent_id: session.agent_id(self.assignee.as_deref())?.map(|id| Some(Reference::Id(id))),
            parent_id: session.issue_id(self.parent.as_deref())?.map(Some),
            blocked_by_issue_ids: (!blockers.is_empty()).then_some(blockers),
            ..IssueFields::default()
        };
        if let Some(goal) = &self.goal {
            body.goal_id = Some(session.find_or_none::<Goal>("goals", goal)?.map(|goal| goal.id));
        }
        if let Some(project) = &self.project {
            body.project_id =
                Some(session.project_or_only(Some(project))?.map(|project| Reference::Id(project.id)));
        }
        Ok(body)
    }
}

#[derive(clap::Args)]
pub(crate) struct Filter {
    /// Words to look for, or an identifier
    search: Option<String>,
    /// One or more, with commas
    #[arg(short, long, value_delimiter = ',', default_value = "backlog,todo,in_progress,in_review,blocked")]
    status: Vec<IssueStatus>,
    /// Closed ones too
    #[arg(long, conflicts_with = "status")]
    all: bool,
    /// Only this agent's
    #[arg(short, long, value_name = "AGENT")]
    assignee: Option<String>,
    /// Only this goal's
    #[arg(long)]
    goal: Option<String>,
    /// Only this project's
    #[arg(long)]
    project: Option<String>,
    /// One or more, with commas
    #[arg(short, long, value_delimiter = ',')]
    priority: Vec<Priority>,
    /// Only those that stand still until the board acts
    #[arg(long)]
    stalled: bool,
    /// The most to list
    #[arg(short = 'L', long, value_name = "N", default_value = "50")]
    limit: NonZeroUsize,
}

impl Filter {
    pub(super) fn list(self, session: &Session) -> Result<()> {
        let statuses: Vec<_> = self.status.iter().map(|status| status.as_str()).collect();
        let filters = [
            ("q", self.search),
            (
                "priority",
                Some(self.priority.iter().map(|priority| priority.as_str()).collect::<Vec<_>>().join(",")),
            ),
            ("stalled", self.stalled.then(|| "true".to_owned())),
            ("status", (!self.all).then(|| statuses.join(","))),
            ("assigneeAgentId", session.agent_id(self.assignee.as_deref())?.map(|id| id.to_string())),
            ("goalId", session.goal_id(self.goal.as_deref())?.map(|id| id.to_string())),
            ("projectId", session.project_id(self.project.as_deref())?.map(|id| id.to_string())),
        ];
        let query = filters.map(|(name, value)| format!("{name}={}", encoded(&value.unwrap_or_default())));
        let (company, limit) = (session.company()?.id, self.limit.get());
        let tasks =
            session.first::<Issue>(limit, &format!("/companies/{company}/issues?{}", query.join("&")))?;
        session.show(&tasks, |tasks| Ok(view::list(tasks, &session.roster(company)?)))?;
        if tasks.len() == limit {
            terminal::remark(&format!("These are the newest {limit}. --limit shows more."));
        }
        Ok(())
    }
}
