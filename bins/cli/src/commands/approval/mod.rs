//! `paperclip approval`

mod view;

use anyhow::{Result, bail};
use paperclip_core::control::comments::NewComment;
use paperclip_core::control::{Amount, Approval, ApprovalStatus, ApprovalType, Comment, Goal, approvals};

pub(super) use self::view::{outline, requester, subject};
use super::answer;
use crate::connection::of_this_run;
use crate::failure::Failure;
use crate::lookup::only;
use crate::session::Session;
use crate::wording::short;
use crate::{input, terminal};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the pending requests
    #[command(visible_alias = "ls")]
    List {
        /// pending, revision_requested, approved, rejected or cancelled
        #[arg(short, long, default_value = "pending")]
        status: ApprovalStatus,
        /// Whatever their status
        #[arg(long, conflicts_with = "status")]
        all: bool,
    },
    /// Show a request in full
    #[command(alias = "view")]
    Show(Which),
    /// Grant a request
    Approve {
        #[command(flatten)]
        decision: Decision,
        /// For a spent budget: its new cap
        #[arg(long, value_name = "DOLLARS", value_parser = input::dollars)]
        budget: Option<Amount>,
        /// For a spent budget of tokens: its new cap
        #[arg(long, conflicts_with = "budget")]
        tokens: Option<u64>,
    },
    /// Refuse a request
    Reject(Decision),
    /// Send a request back, with a note that says what to change
    #[command(mut_arg("note", |note| note.required(true)))]
    Revise(Decision),
    /// Pass a review up to the next reviewer
    Escalate(Decision),
    /// Comment on a request, without deciding it
    #[command(allow_missing_positional = true)]
    Comment {
        #[command(flatten)]
        which: Which,
        /// What to say; - reads standard input
        #[arg(value_parser = input::text)]
        text: String,
    },
}

#[derive(clap::Args)]
pub(crate) struct Which {
    /// The request's id, or its last digits [default: the only one that is pending]
    id: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Decision {
    #[command(flatten)]
    which: Which,
    /// A note for the requester; - reads standard input
    #[arg(short = 'm', long, value_name = "TEXT", value_parser = input::text)]
    note: Option<String>,
    /// The revision that you read. The decision is refused if there is a later one
    #[arg(long, value_name = "N")]
    revision: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
enum Answer {
    Approve(Option<Amount>),
    Reject,
    Revise,
    Escalate,
}

impl Command {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::List { status, all } => {
                let company = session.company()?.id;
                let filter = if all { String::new() } else { format!("?status={status}") };
                let requests = session.all::<Approval>(&format!("/companies/{company}/approvals{filter}"))?;
                session.show(&requests, |requests| {
                    let goals = session.all::<Goal>(&format!("/companies/{company}/goals"))?;
                    Ok(view::list(requests, &session.roster(company)?, &goals))
                })
            }
            Self::Show(which) => {
                let request = session.get::<Approval>(&format!("/approvals/{}", which.find(session)?.id))?;
                session.show(&request, |request| {
                    let mut sheet = view::sheet(session, request)?;
                    if request.status == ApprovalStatus::Pending {
                        let (id, revision) = (short(request.id), request.revision);
                        let decide = format!("Decide with `paperclip approval approve|reject|revise {id} --revision {revision}`.");
                        sheet.hint(&answer::hint(request).unwrap_or(decide));
                    }
                    Ok(sheet.text())
                })
            }
            Self::Approve { decision, budget, tokens } => {
                decision.send(session, Answer::Approve(budget.or(tokens.map(Amount))))
            }
            Self::Reject(decision) => decision.send(session, Answer::Reject),
            Self::Revise(decision) => decision.send(session, Answer::Revise),
            Self::Escalate(decision) => decision.send(session, Answer::Escalate),
            Self::Comment { which, text } => {
                let id = which.find(session)?.id;
                let comment =
                    session.post::<Comment>(&format!("/approvals/{id}/comments"), &NewComment::from(text))?;
                session.done(&comment, |_| format!("Commented on {}.", short(id)))
            }
        }
    }
}

impl Which {
    fn find(&self, session: &Session) -> Result<Approval> {
        if let Some(id) = self.id.clone().or_else(|| of_this_run("PAPERCLIP_APPROVAL_ID")) {
            return session.find("approvals", &id);
        }
        let mut pending = session.all::<Approval>(&session.at("approvals?status=pending")?)?.record;
        if pending.is_empty() {
            bail!(Failure::NotFound("No request is pending. See `paperclip approval list --all`.".into()));
        }
        let me = session.me()?.map(|me| me.id);
        if pending.iter().any(|request| request.awaited_agent() == me) {
            pending.retain(|request| request.awaited_agent() == me);
        }
        only(pending, "More than one request is pending. Name one, from `paperclip approval list`")
    }
}

impl Decision {
    fn send(self, session: &Session, answer: Answer) -> Result<()> {
        let (route, question, outcome) = match answer {
            Answer::Approve(_) => ("approve", "Approve", "Approved"),
            Answer::Reject => ("reject", "Reject", "Rejected"),
            Answer::Revise => ("request-revision", "Send back", "Sent back"),
            Answer::Escalate => ("escalate", "Pass up", "Passed up"),
        };
        let request = self.which.find(session)?;
        let amount = if let Answer::Approve(amount) = answer { amount } else { None };
        if answer == Answer::Approve(None) && request.kind == ApprovalType::BudgetOverride {
            bail!(Failure::Usage("Give the spent budget its new cap, with --budget or --tokens.".into()));
        }

        // Somebody who has not said which revision they read is shown the one that they are deciding.
        let must_read = self.revision.is_none() && session.is_attended() && !session.options.yes;
        if must_read {
            terminal::remark(&view::sheet(session, &request)?.text());
        }
        if must_read || answer == Answer::Reject {
            session.confirm(&format!("{question} request {}?", short(request.id)))?;
        }
        let revision = self.revision.unwrap_or(request.revision);
        // `show` offers a revision only for a pending request.
        let was_pending = self.revision.is_some() && request.status == ApprovalStatus::RevisionRequested;
        let status = if was_pending { ApprovalStatus::Pending } else { request.status };
        let decision = approvals::Decision {
            decision_note: self.note,
            revision: Some(revision),
            expected_status: Some(status),
            amount,
            answers: None,
        };
        let decided = session.post::<Approval>(&format!("/approvals/{}/{route}", request.id), &decision)?;
        session.done(&decided, |request| {
            format!("{outcome} {}, revision {revision}. {}", short(request.id), subject(request))
        })
    }
}
