//! `paperclip goal`

use anyhow::Result;
use paperclip_core::control::goals::GoalFields;
use paperclip_core::control::view::GoalOutcome;
use paperclip_core::control::{AttachmentId, Goal, GoalStatus, Issue};

use super::attachment::{self, Attach};
use super::{issue, preview, project};
use crate::input;
use crate::session::Session;
use crate::terminal::{Sheet, table};
use crate::wording::{ago, line, short, state};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the goals
    #[command(visible_alias = "ls")]
    List,
    /// Show a goal, with its outcome and its tasks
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
    /// Download all that was made for a goal, as a zip file
    Download {
        /// Its title or id
        goal: String,
        /// Where to save it; - is standard output [default: its title, here]
        #[arg(short, long, value_name = "FILE")]
        output: Option<std::path::PathBuf>,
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
    /// What came of it; - reads standard input
    #[arg(long, value_name = "TEXT", value_parser = input::text)]
    summary: Option<String>,
    #[command(flatten)]
    attach: Attach,
}

impl Fields {
    fn body(&self, title: Option<String>, attachment_ids: Option<Vec<AttachmentId>>) -> GoalFields {
        GoalFields {
            title,
            description: self.description.clone().map(Some),
            status: self.status,
            summary: self.summary.clone().map(Some),
            attachment_ids,
            ..GoalFields::default()
        }
    }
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
                    let outcome = session.get::<GoalOutcome>(&format!("/goals/{}/outcome", goal.id))?;
                    Ok(Sheet::new(&goal.title)
                        .field("Id", goal.id)
                        .field("Status", state(goal.status))
                        .field("Set", ago(goal.created_at))
                        .passage("Outcome", goal.summary.as_ref())
                        .passage("Made", Some(attachment::listed(&outcome.made)))
                        .passage("Description", goal.description.as_ref())
                        .passage("Tasks", Some(issue::tree(&tasks, &session.roster(goal.company_id)?)))
                        .text())
                })
            }
            Self::Create { title, parent, project, fields } => {
                let parent_id = session.goal_id(parent.as_deref())?.map(Some);
                let project = session.project_or_only(project.as_deref())?;
                let goal = fields.attach.with(session, session.company()?.id, |files| {
                    let body = GoalFields { parent_id, ..fields.body(Some(title), files) };
                    session.post::<Goal>(&session.at("goals")?, &body)
                })?;
                // An agent's sub-goal takes its tasks' project from their parents.
                if let Some(project) = project.filter(|_| matches!(session.me(), Ok(None))) {
                    project::serve(session, &project, goal.id)?;
                }
                session.done(&goal, standing)
            }
            Self::Edit { goal, title, fields } => {
                let goal = find(&goal)?;
                if fields.status == Some(GoalStatus::Cancelled) {
                    let question =
                        format!("Cancel the goal \"{}\" and all open work under it?", line(&goal.title));
                    preview::confirm_cancelling(
                        session,
                        goal.company_id,
                        &format!("/goals/{}", goal.id),
                        &question,
                    )?;
                }
                let edited = fields.attach.with(session, goal.company_id, |files| {
                    session.patch(&format!("/goals/{}", goal.id), &fields.body(title, files))
                });
                session.done(&edited?, standing)
            }
            Self::Download { goal, output } => {
                let Goal { id, title, .. } = find(&goal)?;
                attachment::save(
                    session,
                    &format!("/goals/{id}/outcome/archive"),
                    output,
                    &format!("{}.zip", title.replace('/', "_")),
                )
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
