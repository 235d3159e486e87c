//! `paperclip attachment`, and the `--attach` of other commands.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use paperclip_client::Part;
use paperclip_core::control::deliverables::{check_size, file_name, size_in_words};
use paperclip_core::control::view::Deliverables;
use paperclip_core::control::{Attachment, AttachmentId, CompanyId, Issue};
use serde_json::Value;

use crate::connection::of_this_run;
use crate::failure::Failure;
use crate::lookup::is_part_of;
use crate::session::{Reply, Session};
use crate::terminal::{self, table};
use crate::wording::{ago, count, line, short, success};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the attachments
    #[command(visible_alias = "ls")]
    List(On),
    /// Attach files
    Add {
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        on: On,
    },
    /// Download an attachment
    Get {
        /// Its name or id
        attachment: String,
        /// Where to save it; - is standard output [default: its name, here]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        #[command(flatten)]
        on: On,
    },
    /// Delete an attachment
    Delete {
        /// Its name or id
        attachment: String,
        #[command(flatten)]
        on: On,
    },
}

#[derive(clap::Args)]
pub(crate) struct On {
    /// On this task [default: the run's task, or else the company]
    #[arg(long)]
    task: Option<String>,
    /// On this goal
    #[arg(long, conflicts_with = "task")]
    goal: Option<String>,
}

impl On {
    /// The routes that list and that add.
    fn routes(self, session: &Session) -> Result<[String; 2]> {
        let both = |path: String| Ok([path.clone(), path]);
        match (session.goal_id(self.goal.as_deref())?, self.task.or_else(|| of_this_run("PAPERCLIP_TASK_ID")))
        {
            (Some(goal), _) => both(format!("/goals/{goal}/attachments")),
            (None, None) => both(session.at("attachments")?),
            (None, Some(task)) => {
                let Issue { id, company_id, .. } = session.issue(Some(&task))?;
                Ok([
                    format!("/issues/{id}/attachments"),
                    format!("/companies/{company_id}/issues/{id}/attachments"),
                ])
            }
        }
    }

    fn find(self, session: &Session, wanted: &str) -> Result<Attachment> {
        if let Ok(id) = wanted.parse::<AttachmentId>() {
            return Ok(session.get(&format!("/attachments/{id}"))?.record);
        }
        let all = session.all::<Attachment>(&self.routes(session)?[0])?.record;
        let found = all
            .into_iter()
            .find(|file| file.name.eq_ignore_ascii_case(wanted) || is_part_of(file.id.0, wanted));
        found.ok_or_else(|| {
            anyhow!(Failure::NotFound(format!(
                "No attachment here is called {wanted}. Say where it is, with --task or --goal."
            )))
        })
    }
}

fn upload(session: &Session, route: &str, path: &Path) -> Result<Reply<Attachment>> {
    let unreadable = || format!("{} cannot be read", path.display());
    let found = path.metadata().with_context(unreadable)?;
    if !found.is_file() {
        bail!("{} is no file. Attach the files in it, or an archive of it.", path.display());
    }
    check_size(found.len()).with_context(|| path.display().to_string())?;
    let part = Part::file(path).with_context(unreadable)?.file_name(&file_name(&path.to_string_lossy()));
    Reply::new(session.client.upload(route, part)?)
}

/// Files that go with a new record.
#[derive(clap::Args)]
pub(crate) struct Attach {
    /// A file to attach; it may be repeated
    #[arg(long = "attach", value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Attach {
    /// Uploads the files, and has `send` name them in its request. So they are there when it wakes somebody.
    pub(super) fn with<T>(
        &self,
        session: &Session,
        company: CompanyId,
        send: impl FnOnce(Option<Vec<AttachmentId>>) -> Result<T>,
    ) -> Result<T> {
        let (route, mut ids) = (format!("/companies/{company}/attachments"), Vec::new());
        let uploaded = self
            .files
            .iter()
            .try_for_each(|path| upload(session, &route, path).map(|file| ids.push(file.id)));
        uploaded.and_then(|()| send((!ids.is_empty()).then(|| ids.clone()))).inspect_err(|_| {
            for id in &ids {
                session.delete(&format!("/attachments/{id}")).ok();
            }
        })
    }
}

/// The file appears whole, and replaces another only if the caller has named it.
pub(super) fn save(session: &Session, route: &str, output: Option<PathBuf>, usual_name: &str) -> Result<()> {
    let mut bytes = session.client.download(route)?;
    if output.as_deref() == Some("-".as_ref()) {
        if console::user_attended() {
            bail!(Failure::Usage(
                "A file could take over the terminal. Send it into a pipe, or name a file.".into()
            ));
        }
        return Ok(std::io::copy(&mut bytes, &mut std::io::stdout()).map(drop)?);
    }
    let path = output.clone().unwrap_or_else(|| file_name(usual_name).trim_start_matches('.').into());
    let unwritten = || format!("{} cannot be written. Name another file with --output", path.display());
    let folder = std::path::absolute(&path)?.with_file_name("");
    let mut draft = tempfile::NamedTempFile::new_in(folder).with_context(unwritten)?;
    let size = std::io::copy(&mut bytes, &mut draft).context("The download broke off")?;
    if output.is_some() { draft.persist(&path) } else { draft.persist_noclobber(&path) }
        .with_context(unwritten)?;
    terminal::print(&success(&format!("Saved {} ({}).", path.display(), size_in_words(size))))
}

/// A line for each, with the task that it is on.
pub(super) fn listed(all: &Deliverables) -> String {
    let files = all.attachments.iter().map(|file| {
        format!("{}/{} ({})\n", all.folder_of(file.owner()), file.name, size_in_words(file.byte_size))
    });
    let documents = all.documents.iter().map(|document| {
        format!(
            "{}/{} ({})\n",
            all.folder_of(document.owner()),
            document.key,
            count(document.word_count, "word")
        )
    });
    let products = all
        .work_products
        .iter()
        .map(|product| format!("{} {}\n", line(&product.title), product.url.as_deref().unwrap_or_default()));
    documents.chain(files).chain(products).collect()
}

impl Command {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::List(on) => session.show(&session.all::<Attachment>(&on.routes(session)?[0])?, |files| {
                let rows = files.iter().map(|file| {
                    [short(file.id), file.name.clone(), size_in_words(file.byte_size), ago(file.created_at)]
                });
                Ok(table(["ID", "NAME", "SIZE", "ADDED"], rows, "There is no attachment here."))
            }),
            Self::Add { files, on } => {
                let [_, route] = on.routes(session)?;
                files.iter().try_for_each(|path| {
                    session.done(&upload(session, &route, path)?, |file| format!("Attached {}.", file.name))
                })
            }
            Self::Get { attachment, output, on } => {
                let file = on.find(session, &attachment)?;
                save(session, &format!("/attachments/{}/content", file.id), output, &file.name)
            }
            Self::Delete { attachment, on } => {
                let file = on.find(session, &attachment)?;
                session.confirm(&format!("Delete {}?", file.name))?;
                session.done(&session.delete(&format!("/attachments/{}", file.id))?, |_: &Value| {
                    format!("Deleted {}.", file.name)
                })
            }
        }
    }
}
