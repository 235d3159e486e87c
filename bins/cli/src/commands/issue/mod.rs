//! `paperclip issue`

mod changes;
mod fields;
mod view;

use anyhow::Result;
use paperclip_core::control::approvals::{EscalateTo, EscalationInput};
use paperclip_core::control::comments::NewComment;
use paperclip_core::control::diagnosis::Why;
use paperclip_core::control::issues::IssueFields;
use paperclip_core::control::{Approval, Comment, Issue, IssueStatus, Place, Reference};
use serde_json::Value;

use self::fields::{Fields, Filter};
pub(super) use self::view::tree;
use super::attachment::Attach;
use crate::connection::of_this_run;
use crate::input;
use crate::session::{Reply, Session};
use crate::wording::{advice, short, state, success};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the open tasks, newest first
    #[command(visible_alias = "ls")]
    List(Filter),
    /// Show a task, with its result and comments
    #[command(alias = "view")]
    Show(Which),
    /// Draw a task and all beneath it, or else every task
    Tree(Which),
    /// Say why a task is not moving, and what to do about it
    Why(Which),
    /// Show what a task has changed. Into a pipe or a file, it prints only the patch
    Diff {
        #[command(flatten)]
        which: Which,
        /// Only this file
        #[arg(long, conflicts_with = "stat")]
        path: Option<String>,
        /// Only the list of files, and the check's result
        #[arg(long)]
        stat: bool,
    },
    /// Put a finished task's work on the project's branch, as one checked commit
    Land {
        #[command(flatten)]
        which: Which,
        /// Return once it is in the queue
        #[arg(long)]
        no_wait: bool,
    },
    /// Create a task. Inside a run, it goes beneath the run's task
    Create {
        title: String,
        /// Inside a run: give it no parent
        #[arg(long, conflicts_with = "parent")]
        top_level: bool,
        #[command(flatten)]
        fields: Fields,
    },
    /// Change or reassign a task
    Edit {
        #[command(flatten)]
        which: Which,
        /// A new title
        #[arg(long)]
        title: Option<String>,
        /// Take it from its assignee
        #[arg(long, conflicts_with = "assignee")]
        unassign: bool,
        #[command(flatten)]
        fields: Fields,
    },
    /// Comment on a task. This wakes its assignee and each @name
    #[command(allow_missing_positional = true)]
    Comment {
        #[command(flatten)]
        which: Which,
        /// What to say; - reads standard input
        #[arg(value_parser = input::text)]
        text: String,
        /// The line of its changes that it is about. From the board, this sends a finished task back
        #[arg(long, value_name = "PATH:LINE", value_parser = input::place)]
        at: Option<Place>,
        #[command(flatten)]
        attach: Attach,
    },
    /// Mark a task done
    Done {
        #[command(flatten)]
        which: Which,
        /// What came of it; - reads standard input
        #[arg(short, long, value_name = "TEXT", value_parser = input::text)]
        result: Option<String>,
        #[command(flatten)]
        attach: Attach,
    },
    /// Block a task, and ask the manager or the board about it
    #[command(allow_missing_positional = true)]
    Escalate {
        #[command(flatten)]
        which: Which,
        /// What is in the way; - reads standard input
        #[arg(value_parser = input::text)]
        reason: String,
        /// manager or board
        #[arg(long)]
        to: Option<EscalateTo>,
    },
    /// Cancel a task and the open ones beneath it
    Cancel(Which),
    /// Bring a closed task back
    Reopen(Which),
}

#[derive(clap::Args)]
pub(crate) struct Which {
    /// Such as ACM-1, just 1, or its title [default inside a run: the run's task]
    task: Option<String>,
}

impl Command {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        let find = |which: &Which| session.issue(which.task.as_deref());
        match self {
            Self::List(filter) => filter.list(session),
            Self::Show(which) => {
                session.show(&session.task(which.task.as_deref())?, |task| view::sheet(session, task))
            }
            Self::Tree(which) => draw(session, which.task.or_else(|| of_this_run("PAPERCLIP_TASK_ID"))),
            Self::Why(which) => session
                .show(&session.get::<Why>(&format!("/issues/{}/why", find(&which)?.id))?, |why| {
                    Ok(advice(&format!("{}: {}", state(why.state), why.message), &why.fixes))
                }),
            Self::Diff { which, path, stat } => changes::diff(session, &find(&which)?, path.as_deref(), stat),
            Self::Land { which, no_wait } => changes::land(session, &find(&which)?, !no_wait),
            Self::Create { title, top_level, mut fields } => {
                fields.parent =
                    fields.parent.or_else(|| of_this_run("PAPERCLIP_TASK_ID").filter(|_| !top_level));
                let mut body = fields.body(session, Some(title))?;
                if body.parent_id.is_none() && body.project_id.is_none() {
                    body.project_id =
                        Some(session.project_or_only(None)?.map(|project| Reference::Id(project.id)));
                }
                let task = fields.attach.with(session, session.company()?.id, |attachment_ids| {
                    session.post::<Issue>(&session.at("issues")?, &IssueFields { attachment_ids, ..body })
                })?;
                session.show(&task, |task| {
                    Ok(success(&format!("Created {}", view::label(task, &session.roster(task.company_id)?))))
                })
            }
            Self::Edit { which, title, unassign, fields } => {
                let mut body = fields.body(session, title)?;
                if unassign {
                    body.assignee_agent_id = Some(None);
                }
                let task = find(&which)?;
                fields.attach.with(session, task.company_id, |attachment_ids| {
                    edit(session, &task, &IssueFields { attachment_ids, ..body })
                })
            }
            Self::Comment { which, text, at, attach } => {
                let task = find(&which)?;
                let comment = attach.with(session, task.company_id, |attachment_ids| {
                    let body = NewComment { place: at, attachment_ids, ..text.into() };
                    session.post::<Comment>(&format!("/issues/{}/comments", task.id), &body)
                })?;
                session.done(&comment, |_| format!("Commented on {}.", task.identifier))
            }
            Self::Done { which, result, attach } => {
                let (task, status) = (find(&which)?, Some(IssueStatus::Done));
                let body = IssueFields { status, result: result.map(Some), ..IssueFields::default() };
                attach.with(session, task.company_id, |attachment_ids| {
                    edit(session, &task, &IssueFields { attachment_ids, ..body })
                })
            }
            Self::Escalate { which, reason, to } => {
                let (task, escalation) = (find(&which)?, EscalationInput { reason, to });
                let request =
                    session.post::<Approval>(&format!("/issues/{}/escalate", task.id), &escalation)?;
                session.done(&request, |request| {
                    format!("Escalated {}, in request {}.", task.identifier, short(request.id))
                })
            }
            Self::Cancel(which) => {
                let body = IssueFields { status: Some(IssueStatus::Cancelled), ..IssueFields::default() };
                edit(session, &find(&which)?, &body)
            }
            Self::Reopen(which) => {
                edit(session, &find(&which)?, &IssueFields { reopen: Some(true), ..IssueFields::default() })
            }
        }
    }
}

fn edit(session: &Session, task: &Issue, fields: &IssueFields) -> Result<()> {
    if fields.status == Some(IssueStatus::Cancelled) {
        let question = format!("Cancel {} and every open task beneath it?", task.identifier);
        super::preview::confirm_cancelling(
            session,
            task.company_id,
            &format!("/issues/{}", task.id),
            &question,
        )?;
    }
    let edited = session.patch::<Issue>(&format!("/issues/{}", task.id), fields)?;
    session.show(&edited, |task| Ok(success(&view::label(task, &session.roster(task.company_id)?))))
}

fn draw(session: &Session, root: Option<String>) -> Result<()> {
    let tasks: Reply<Vec<Issue>> = match root {
        None => session.all(&session.at("issues")?)?,
        Some(root) => {
            let root = session.task(Some(&root))?;
            let Issue { id, company_id, .. } = root.row.issue;
            let beneath =
                session.all::<Value>(&format!("/companies/{company_id}/issues?descendantOf={id}"))?;
            Reply::new(
                [&root.json]
                    .into_iter()
                    .chain(beneath.json.as_array().into_iter().flatten())
                    .cloned()
                    .collect(),
            )?
        }
    };
    session.show(&tasks, |tasks| match tasks.first() {
        Some(task) => Ok(tree(tasks, &session.roster(task.company_id)?)),
        None => Ok("There is no task yet.".to_owned()),
    })
}
