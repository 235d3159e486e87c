//! Attaching a file whose bytes are stored already.

use serde_json::json;

use super::names::{content_type, file_name, relative_path};
use super::{Destination, size_in_words};
use crate::control::input::line;
use crate::control::{
    Action, Actor, AgentCaller, Attachment, AttachmentId, AttachmentText, BlobId, CommentId, Company,
    Decided, Effect, Issue, Owner, Refusal, Removal, Run, Subject, Turn, authorize, comments, excerpt, prose,
};

/// The most files that one run's folder gives its task.
pub const MAX_COLLECTED: usize = 100;
const MAX_MOVED: usize = 20;
const MAX_PATH: usize = 4096;

/// A file that has arrived whole, and that no record names yet.
#[derive(Debug, Clone)]
pub struct Upload {
    pub blob: BlobId,
    pub name: String,
    pub declared_type: Option<String>,
    pub byte_size: u32,
    pub sha256: String,
    /// At most [`Attachment::MAX_TEXT_BYTES`] of it.
    pub text: Option<String>,
    /// Whether that is all of its text.
    pub is_text_whole: bool,
    /// Whether an agent's upload holds a secret of the company's.
    pub has_secret: bool,
}

impl Upload {
    /// Before its content is looked at.
    pub fn new(blob: BlobId, name: String) -> Self {
        let (declared_type, byte_size, sha256, text, is_text_whole, has_secret) = Default::default();
        Self { blob, name, declared_type, byte_size, sha256, text, is_text_whole, has_secret }
    }
}

pub fn check_size(bytes: u64) -> Decided<()> {
    if bytes <= Attachment::MAX_BYTES.into() {
        return Ok(());
    }
    let most = size_in_words(Attachment::MAX_BYTES);
    Err(Refusal::invalid(
        "file_too_large",
        format_args!("An attachment has at most {most}. Split the file, or link to it."),
    ))
}

/// Asked before any of a file is read, and again when all of it is.
pub fn check_upload(
    actor: &Actor,
    company: &Company,
    to: &Destination,
    stored: u64,
    bytes: u64,
) -> Decided<()> {
    to.check_may_change(actor)?;
    check_size(bytes)?;
    company.check_has_room(stored, bytes)
}

/// `siblings` are the attachments that are there. An agent's file takes the place of its own of the same name.
pub fn attach(
    turn: &mut Turn,
    to: &Destination,
    siblings: &[Attachment],
    stored: u64,
    upload: Upload,
) -> Decided<AttachmentId> {
    check_upload(&turn.actor, &turn.company, to, stored, upload.byte_size.into())?;
    add(turn, to.owner(), siblings, Upload { name: file_name(&upload.name), ..upload })
}

fn add(turn: &mut Turn, owner: Owner, siblings: &[Attachment], upload: Upload) -> Decided<AttachmentId> {
    let Upload { blob, name, byte_size, sha256, text, .. } = upload;
    if byte_size == 0 {
        return Err(Refusal::invalid(
            "empty_file",
            format_args!("{name} is empty. Attach a file that has content."),
        ));
    }
    if upload.has_secret {
        let message = format!("{name} holds a secret of the company's. Take that out, and attach it again.");
        return Err(Refusal::invalid("holds_a_secret", message));
    }
    // One that came with a comment is part of that conversation.
    let is_outdated = |old: &&Attachment| {
        old.name == name && turn.actor.is(old.created_by_agent_id) && old.issue_comment_id.is_none()
    };
    if let Some(old) = siblings.iter().find(is_outdated) {
        if old.sha256 == sha256 {
            return Ok(old.id);
        }
        turn.push(Effect::Remove(Removal::Attachment(old.id)));
    }
    let content_type = content_type(&name, upload.declared_type.as_deref());
    let has_no_words = ["image/", "audio/", "video/"].iter().any(|kind| content_type.starts_with(kind));
    let word_count = match &text {
        Some(text) => u32::try_from(prose::word_count(text)).ok().filter(|_| upload.is_text_whole),
        None => has_no_words.then_some(0),
    };
    let id = turn.new_id();
    turn.log_on(owner, "attachment_added", json!({"attachmentId": id, "file": name, "byteSize": byte_size}));
    turn.push(Effect::KeepBlobs(vec![blob]));
    turn.insert(Attachment {
        id,
        company_id: turn.company.id,
        goal_id: owner.goal(),
        issue_id: owner.issue(),
        issue_comment_id: None,
        blob_id: blob,
        name,
        content_type,
        byte_size,
        sha256,
        has_text: text.is_some(),
        word_count,
        created_by_agent_id: turn.actor.agent(),
        created_by_user_id: turn.actor.user(),
        created_by_run_id: turn.actor.run_id(),
        created_at: turn.now,
        updated_at: turn.now,
    });
    if let Some(text) = text {
        turn.insert(AttachmentText { attachment_id: id, text });
    }
    Ok(id)
}

/// Moves uploads to a new task, goal or comment, so that they are there when that wakes somebody.
/// `found` are those of the `named` that exist.
pub fn move_attachments(
    turn: &mut Turn,
    named: &[AttachmentId],
    found: Vec<Attachment>,
    to: &Destination,
    comment: Option<CommentId>,
) -> Decided<()> {
    if named.len() > MAX_MOVED {
        return Err(Refusal::field(
            "attachmentIds",
            format_args!("names more than {MAX_MOVED}. Attach the rest afterwards."),
        ));
    }
    to.check_may_change(&turn.actor)?;
    let (owner, company) = (to.owner(), Owner::Company(turn.company.id));
    for id in named {
        let is_movable = |file: &&Attachment| file.id == *id && [company, owner].contains(&file.owner());
        let file = found
            .iter()
            .find(is_movable)
            .ok_or_else(|| Refusal::unknown("attachmentIds", "movable attachment"))?;
        check_is_own(&turn.actor, file)?;
        let (goal_id, issue_id) = (owner.goal(), owner.issue());
        turn.update(Attachment {
            goal_id,
            issue_id,
            issue_comment_id: comment,
            updated_at: turn.now,
            ..file.clone()
        });
    }
    Ok(())
}

fn check_is_own(actor: &Actor, file: &Attachment) -> Decided<()> {
    if actor.may_or_is(Action::DeleteAttachment, file.created_by_agent_id) {
        return Ok(());
    }
    Err(Refusal::forbidden(
        "An agent deletes or moves only what it has attached itself. Ask a board operator.",
    ))
}

pub fn delete_attachment(turn: &mut Turn, from: &Destination, file: &Attachment) -> Decided<()> {
    check_is_own(&turn.actor, file)?;
    from.check_may_change(&turn.actor)?;
    turn.log_on(file.owner(), "attachment_removed", json!({"attachmentId": file.id, "file": file.name}));
    turn.push(Effect::Remove(Removal::Attachment(file.id)));
    Ok(())
}

/// Notes a file of the calling run's folder, which only its worker can reach. `to` is the run's task.
pub fn attach_later(turn: &mut Turn, to: &Destination, path: &str) -> Decided<()> {
    to.check_may_change(&turn.actor)?;
    let is_there = |run: &&Run| run.subject.issue().map(Owner::Issue) == Some(to.owner());
    let Some(mut run) = turn.actor.run().filter(is_there).filter(|run| run.attach_paths.is_some()).cloned()
    else {
        let problem = "works only for the task that you were woken for, and if you have a folder. Give `name` and `content`.";
        return Err(Refusal::field("path", problem));
    };
    let (path, paths) = (line("path", path, MAX_PATH)?, run.attach_paths.get_or_insert_default());
    if paths.len() >= MAX_COLLECTED {
        let message = format!("A run attaches at most {MAX_COLLECTED} files. Put the rest into an archive.");
        return Err(Refusal::invalid("limit_exceeded", message));
    }
    if !paths.contains(&path) {
        paths.push(path);
    }
    turn.update(run);
    Ok(())
}

/// Whether a run may yet bring files for a task, which therefore stays open until the run has ended.
pub fn brings_files(run: &Run, issue: &Issue, has_workspace: bool) -> bool {
    let paths = run.attach_paths.as_ref().filter(|_| run.subject == Subject::Issue(issue.id));
    paths.is_some_and(|paths| !has_workspace || !paths.is_empty())
}

/// What a worker has found in a run's folder.
#[derive(Debug, Clone, Default)]
pub struct Collected {
    pub uploads: Vec<Upload>,
    /// A sentence for each file that it could not bring.
    pub left_out: Vec<String>,
}

/// Attaches a run's files in the name of its agent. The task is told of any that is left out.
pub fn collect(
    turn: &mut Turn,
    agent: AgentCaller,
    issue: &Issue,
    siblings: &[Attachment],
    mut stored: u64,
    collected: Collected,
) -> Decided<()> {
    authorize(&turn.actor, Action::CollectFiles)?;
    let worker = std::mem::replace(&mut turn.actor, Actor::Agent(Box::new(agent)));
    let Collected { uploads, mut left_out } = collected;
    for upload in uploads {
        let (name, size) = (relative_path(&upload.name), u64::from(upload.byte_size));
        let fits = check_size(size).and_then(|()| turn.company.check_has_room(stored, size));
        match fits.and_then(|()| {
            add(turn, Owner::Issue(issue.id), siblings, Upload { name: name.clone(), ..upload })
        }) {
            Ok(_) => stored += size,
            Err(refusal) => left_out.push(format!("{name}: {refusal}")),
        }
    }
    turn.actor = worker;
    if !left_out.is_empty() {
        let list = comments::verbatim(&excerpt(&left_out.join("\n"), 4000));
        comments::notice(
            turn,
            issue,
            format!("Some files of the run are not attached, and stay in its folder.\n\n{list}"),
        );
    }
    Ok(())
}
