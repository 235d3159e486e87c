//! `paperclip document`

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use paperclip_client::Error;
use paperclip_core::control::deliverables::{DocumentFields, document_key};
use paperclip_core::control::view::DocumentView;
use paperclip_core::control::{Document, DocumentRevision, RevisionId};
use serde::Deserialize;

use crate::failure::Failure;
use crate::input;
use crate::session::{Reply, Session};
use crate::terminal::table;
use crate::wording::{ago, line};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the company's memory, or a task's documents
    #[command(visible_alias = "ls")]
    List {
        /// Such as ACM-1
        task: Option<String>,
    },
    /// Print a document
    #[command(alias = "view")]
    Show(Which),
    /// Create a document, or give it a new text
    Write {
        #[command(flatten)]
        which: Which,
        /// A Markdown file [default: standard input]
        file: Option<PathBuf>,
        #[arg(long)]
        title: Option<String>,
        /// What has changed, in a few words
        #[arg(short, long)]
        message: Option<String>,
        /// The revision that you edited. It is needed if somebody else wrote the latest
        #[arg(long, value_name = "N")]
        base: Option<u32>,
    },
    /// List who changed it, and when
    History(Which),
    /// Show what a revision changed
    Diff {
        #[command(flatten)]
        which: Which,
        /// [default: the one before]
        #[arg(long, value_name = "N")]
        from: Option<u32>,
        /// [default: the latest]
        #[arg(long, value_name = "N")]
        to: Option<u32>,
    },
    /// Bring an earlier revision back
    Restore {
        #[command(flatten)]
        which: Which,
        revision: u32,
    },
    /// Keep agents from changing it
    Lock(Which),
    /// Let it be changed again
    Unlock(Which),
    /// Delete it with all its revisions
    Delete(Which),
}

#[derive(clap::Args)]
pub(crate) struct Which {
    /// Such as ACM-1/report, or just style for one in the company's memory
    name: String,
}

/// Whom a board token stands for.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BoardIdentity {
    user_id: String,
}

#[derive(Deserialize)]
struct RevisionDiff {
    patch: String,
}

fn list_of(session: &Session, task: Option<&str>) -> Result<String> {
    match task.filter(|task| !task.eq_ignore_ascii_case("company")) {
        Some(task) => Ok(format!("/issues/{}/documents", session.issue(Some(task))?.id)),
        None => session.at("documents"),
    }
}

impl Which {
    fn route(&self, session: &Session) -> Result<String> {
        let (task, key) =
            self.name.split_once('/').map_or((None, &*self.name), |(task, key)| (Some(task), key));
        Ok(format!("{}/{}", list_of(session, task)?, document_key(key)?))
    }
}

fn revision_id(session: &Session, route: &str, number: u32) -> Result<RevisionId> {
    let latest = session.get::<Document>(route)?.latest_revision_number;
    let found = match latest.checked_sub(number) {
        Some(newer) => session
            .get::<Vec<DocumentRevision>>(&format!("{route}/revisions?limit=1&offset={newer}"))?
            .record
            .pop(),
        None => None,
    };
    Ok(found.ok_or_else(|| anyhow!(Failure::NotFound(format!("It has the revisions 1 to {latest}."))))?.id)
}

/// The latest revision, if the caller wrote that one too.
fn own_revision(session: &Session, route: &str) -> Result<Option<RevisionId>> {
    let current: Document = match session.client.get(route) {
        Err(Error::Refused { status: 404, .. }) => return Ok(None),
        found => found?,
    };
    let is_own = match session.me()? {
        Some(me) => current.updated_by_agent_id == Some(me.id),
        None => {
            current.updated_by_user_id == Some(session.client.get::<BoardIdentity>("/cli-auth/me")?.user_id)
        }
    };
    let number = current.latest_revision_number;
    let unseen = format!(
        "Somebody else wrote its revision {number}. Read that, and pass --base {number} to replace it."
    );
    is_own.then_some(Some(current.latest_revision_id)).ok_or_else(|| anyhow!(unseen))
}

impl Command {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        let saved = |document: &Document| {
            format!("{} is at revision {}.", document.key, document.latest_revision_number)
        };
        let act = |which: Which, action: &str| {
            session.act::<Document>(&format!("{}/{action}", which.route(session)?))
        };
        match self {
            Self::List { task } => {
                session.show(&session.all::<Document>(&list_of(session, task.as_deref())?)?, |documents| {
                    let rows = documents.iter().map(|document| {
                        let lock = if document.locked_at.is_some() { " (locked)" } else { "" };
                        [
                            document.key.clone(),
                            line(document.heading()) + lock,
                            document.latest_revision_number.to_string(),
                            ago(document.updated_at),
                        ]
                    });
                    Ok(table(["KEY", "TITLE", "REVISION", "CHANGED"], rows, "There is no document here."))
                })
            }
            Self::Show(which) => session
                .show(&session.get::<DocumentView>(&which.route(session)?)?, |view| Ok(view.body.clone())),
            Self::Write { which, file, title, message, base } => {
                let (route, body) =
                    (which.route(session)?, file.map_or_else(input::stdin, |file| input::file(&file))?);
                let base_revision_id = match base {
                    Some(number) => Some(revision_id(session, &route, number)?),
                    None => own_revision(session, &route)?,
                };
                let fields =
                    DocumentFields { format: None, body, title, change_summary: message, base_revision_id };
                session.done(
                    &Reply::new(session.client.call("PUT", &route, &[], serde_json::to_vec(&fields)?)?)?,
                    saved,
                )
            }
            Self::History(which) => session.show(
                &session.all::<DocumentRevision>(&format!("{}/revisions", which.route(session)?))?,
                |revisions| {
                    let roster = session.roster(
                        revisions
                            .first()
                            .map_or_else(|| session.company().map(|it| it.id), |it| Ok(it.company_id))?,
                    )?;
                    let rows = revisions.iter().map(|it| {
                        let author = roster.name_or(
                            it.created_by_agent_id,
                            it.created_by_user_id.as_deref().unwrap_or_default(),
                        );
                        [
                            it.revision_number.to_string(),
                            author.to_owned(),
                            ago(it.created_at),
                            line(it.change_summary.as_deref().unwrap_or_default()),
                        ]
                    });
                    Ok(table(["REVISION", "BY", "WHEN", "CHANGE"], rows, ""))
                },
            ),
            Self::Diff { which, from, to } => {
                let [from, to] =
                    [from, to].map(|number| number.map(|number| number.to_string()).unwrap_or_default());
                let diff = session
                    .get::<RevisionDiff>(&format!("{}/diff?from={from}&to={to}", which.route(session)?))?;
                session.show(&diff, |diff| Ok(diff.patch.clone()))
            }
            Self::Restore { which, revision } => {
                let id = revision_id(session, &which.route(session)?, revision)?;
                session.done(&act(which, &format!("revisions/{id}/restore"))?, saved)
            }
            Self::Lock(which) => {
                session.done(&act(which, "lock")?, |document| format!("{} is locked.", document.key))
            }
            Self::Unlock(which) => {
                session.done(&act(which, "unlock")?, |document| format!("{} is unlocked.", document.key))
            }
            Self::Delete(which) => {
                let route = which.route(session)?;
                session.confirm(&format!("Delete {} with all its revisions?", line(&which.name)))?;
                session.done(&session.delete(&route)?, |_| "Deleted.".to_owned())
            }
        }
    }
}
