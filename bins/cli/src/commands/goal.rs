//! `paperclip goal`

use anyhow::Result;
use paperclip_core::control::*;
use serde_json::json;

use super::{issue, preview, project};
use crate::input::{self, given};
use crate::session::Session;
use crate::terminal::{Sheet, table};
use crate::wording::*;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the goals
    #[command(visible_alias = "ls")]
    List,
    /// Show a goal, with its tasks
    #[command(alias = "view")]
    Show {
        /// Its title or id
        goal: String,
    },
    /// Set a goal. An active one wakes the CEO
    Create {
        title: String,
        /// The goal that this one is part of
        #[arg(long, value_name = "GOAL")]
        parent: Option<String>,
        /// The project that its tasks join, or none [default: the only one]
        #[arg(long)]
        project: Option<String>,
        #[command(flatten)]
        fields: Fields,
    },
    /// Change a goal, or mark it achieved or cancelled
    Edit {
        /// Its title or id
        goal: String,
        /// A new title
        #[arg(long)]
        title: Option<String>,
        #[command(flatten)]
        fields: Fields,
    },
    /// Delete a goal. Its tasks stay
    Delete {
        /// Its title or id
        goal: String,
    },
}

#[derive(clap::Args)]
pub(crate) struct Fields {
    /// More about it; - reads standard input
    #[arg(short, long, value_name = "TEXT", value_parser = input::text)]
    description: Option<String>,
    /// planned, active, achieved or cancelled
    #[arg(short, long)]
    status: Option<GoalStatus>,
}

impl Command {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        let find = |wanted: &str| session.find::<Goal>("goals", wanted);
        let standing =
            |goal: &Goal| format!("Goal {} is {}: {}", short(goal.id), goal.status, line(&goal.title));
        match self {
            Self::List => session.show(&session.all::<Goal>(&session.at("goals")?)?, |goals| {
                let rows = goals.iter().map(|goal| {
                    [short(goal.id), state(goal.status), line(&goal.title), ago(goal.created_at)]
                });
                let none = "There is no goal yet. Set one with `paperclip goal create TITLE`.";
                Ok(table(["ID", "STATUS", "TITLE", "SET"], rows, none))
            }),
            Self::Show { goal } => {
                session.show(&session.get::<Goal>(&format!("/goals/{}", find(&goal)?.id))?, |goal| {
                    let tasks = session
                        .all::<Issue>(&format!("/companies/{}/issues?goalId={}", goal.company_id, goal.id))?;
                    Ok(Sheet::new(&goal.title)
                        .field("Id", goal.id)
                        .field("Status", state(goal.status))
                        .field("Set", ago(goal.created_at))
                        .passage("Description", goal.description.as_ref())
                        .passage("Tasks", Some(issue::tree(&tasks, &session.roster(goal.company_id)?)))
                        .text())
                })
            }
            Self::Create { title, parent, project, fields: Fields { description, status } } => {
                let parent = session.goal_id(parent.as_deref())?;
                let fields =
                    json!({"title": title, "description": description, "status": status, "parentId": parent});
                let project = session.project_or_only(project.as_deref())?;
                let goal = session.post::<Goal>(&session.at("goals")?, given(fields))?;
                // An agent's sub-goal takes its tasks' project from their parents.
                if let Some(project) = project.filter(|_| matches!(session.me(), Ok(None))) {
                    project::serve(session, &project, goal.id)?;
                }
                session.done(&goal, standing)
            }
            Self::Edit { goal, title, fields: Fields { description, status } } => {
                let goal = find(&goal)?;
                if status == Some(GoalStatus::Cancelled) {
                    let question =
                        format!("Cancel the goal \"{}\" and all open work under it?", line(&goal.title));
                    preview::confirm_cancelling(
                        session,
                        goal.company_id,
                        &format!("/goals/{}", goal.id),
                        &question,
                    )?;
                }
                let fields = json!({"title": title, "description": description, "status": status});
                session.done(&session.patch(&format!("/goals/{}", goal.id), given(fields))?, standing)
            }
            Self::Delete { goal } => {
                let goal = find(&goal)?;
                let title = line(&goal.title);
                session.confirm(&format!("Delete the goal \"{title}\"?"))?;
                session.done(&session.delete(&format!("/goals/{}", goal.id))?, |_| {
                    format!("Deleted \"{title}\".")
                })
            }
        }
    }
}
