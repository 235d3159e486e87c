//! Records as a model reads them: with names in the place of ids, and every text bounded.

use std::collections::HashMap;

use askama::Template;
use paperclip_core::control::deliverables::{Paths, size_in_words};
use paperclip_core::control::view::{Colleague, Deliverables, Interaction, IssueView};
use paperclip_core::control::{
    ActorType, AgentId, Approval, ApprovalStatus, ApprovalType, Comment, Issue, IssueBrief, Owner, Reference,
    WorkProduct, approvals,
};
use paperclip_store::{CommentFilter, Error, IssueFilter, Page, Reader, Result};

use crate::text::{Few, Shown};
use crate::{question, work};

/// How much of each kind of text is shown, in characters.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    /// For a description, a result or a request.
    pub(crate) main: usize,
    /// For each comment, and each child's result.
    pub(crate) each: usize,
}

impl Room {
    pub(crate) const BRIEFING: Self = Self { main: 8000, each: 1500 };
    /// For what was asked for by name.
    pub(crate) const WHOLE: Self = Self { main: 30_000, each: 2000 };
}

const MAX_COMMENTS: usize = 10;
const MAX_CHILDREN: usize = 20;
const MAX_DELIVERABLES: usize = 60;

pub(crate) fn render(template: &impl Template) -> Result<String> {
    let text = template.render().map_err(|error| Error::Failed(error.to_string()))?;
    Ok(text.trim().to_owned())
}

/// Looks each agent up once.
pub(crate) struct Names<'a, 'b> {
    pub(crate) reader: &'a mut Reader<'b>,
    known: HashMap<AgentId, String>,
}

impl<'a, 'b> Names<'a, 'b> {
    pub(crate) fn new(reader: &'a mut Reader<'b>) -> Self {
        Self { reader, known: HashMap::new() }
    }

    /// An agent's name is always in quotation marks, so none can pass for the board.
    pub(crate) fn of(&mut self, agent: Option<AgentId>, otherwise: &str) -> Result<String> {
        let Some(agent) = agent else { return Ok(otherwise.to_owned()) };
        if let Some(name) = self.known.get(&agent) {
            return Ok(name.clone());
        }
        let name = self.reader.agent_name(agent)?.map_or("a deleted agent".to_owned(), |name| name.quoted());
        self.known.insert(agent, name.clone());
        Ok(name)
    }

    pub(crate) fn line(&mut self, task: &IssueBrief) -> Result<String> {
        let IssueBrief { identifier, title, status, priority, .. } = task;
        let assignee = self.of(task.assignee_agent_id, "nobody")?;
        Ok(format!("{identifier} {} ({status}, {priority} priority, assigned to {assignee})", title.quoted()))
    }

    pub(crate) fn lines(&mut self, tasks: Vec<IssueBrief>, max: usize) -> Result<Few<String>> {
        let Few { items, more } = Few::of(tasks, max);
        Ok(Few { items: items.iter().map(|task| self.line(task)).collect::<Result<_>>()?, more })
    }

    /// The latest of `comments`, which come oldest first.
    pub(crate) fn remarks(&mut self, comments: &[Comment], room: Room) -> Result<Few<String>> {
        let more = comments.len().saturating_sub(MAX_COMMENTS);
        let remark = |comment: &Comment| {
            let otherwise = if comment.author_type == ActorType::User { "the board" } else { "the system" };
            let from = self.of(comment.author_agent_id, otherwise)?;
            let about = comment.place.as_ref().map(|place| {
                let text = place.text.iter().map(|text| format!(", which said {}", text.quoted()));
                format!("About {}{}:\n", place.to_string().quoted(), String::from_iter(text))
            });
            // A check's output ends with what went wrong.
            let is_latest_notice =
                comment.author_type == ActorType::System && comments.last() == Some(comment);
            Ok(about.unwrap_or_default()
                + &comment.body.data(&from, if is_latest_notice { room.main } else { room.each }))
        };
        Ok(Few { items: comments.iter().skip(more).map(remark).collect::<Result<_>>()?, more })
    }

    /// Its documents, its attachments and its work products, each by the name that the tools take.
    pub(crate) fn deliverables(&mut self, all: &Deliverables) -> Result<Few<String>> {
        let mut lines = Vec::new();
        for (path, file) in all.files(&mut Paths::default()) {
            let (size, author) =
                (size_in_words(file.byte_size), self.of(file.created_by_agent_id, "the board")?);
            lines.push((
                file.created_by_agent_id.is_some(),
                format!("attachment {} ({size}, from {author})", path.quoted()),
            ));
        }
        for document in &all.documents {
            let (folder, author) =
                (all.folder_of(document.owner()), self.of(document.updated_by_agent_id, "the board")?);
            let title =
                document.title.as_ref().map(|title| format!(" {}", title.quoted())).unwrap_or_default();
            let line = format!(
                "document {folder}/{}{title} ({} words, from {author})",
                document.key, document.word_count
            );
            lines.push((document.updated_by_agent_id.is_some(), line));
        }
        for WorkProduct { kind, title, url, issue_id, .. } in &all.work_products {
            let (folder, address) = (
                all.folder_of(Owner::Issue(*issue_id)),
                url.as_deref().map(|url| format!(" at {}", url.quoted())),
            );
            lines.push((
                true,
                format!("{kind} {} of {folder}{}", title.quoted(), address.unwrap_or_default()),
            ));
        }
        // What the board has given is never the part that is left out.
        lines.sort_by_key(|&(by_agent, _)| by_agent);
        Ok(Few::of(lines, MAX_DELIVERABLES).map(|(_, line)| line))
    }

    pub(crate) fn results(&mut self, mut tasks: Vec<Issue>, room: Room) -> Result<Few<String>> {
        // What has just happened matters most.
        tasks.sort_by_key(|task| std::cmp::Reverse(task.updated_at));
        let Few { mut items, more } = Few::of(tasks, MAX_CHILDREN);
        items.sort_by_key(|task| task.issue_number);
        let mut shown = Vec::new();
        for task in items {
            let from = self.of(task.assignee_agent_id, "the board")?;
            let branch = task.branch.iter().map(|branch| format!(", on the branch {branch}"));
            let result = task.result.iter().map(|result| format!("\n{}", result.data(&from, room.each)));
            shown.push([self.line(&task.brief())?].into_iter().chain(branch).chain(result).collect());
        }
        Ok(Few { items: shown, more })
    }
}

pub(crate) fn colleague(Colleague { agent, capabilities, has_files, open_issues, .. }: Colleague) -> String {
    let able = capabilities.map(|text| format!(": {}", text.quoted())).unwrap_or_default();
    let files = if has_files { "" } else { ", cannot work on files" };
    format!(
        "{} (role {}, {}, open tasks: {open_issues}{files}){able}",
        agent.name.quoted(),
        agent.role.quoted(),
        agent.status
    )
}

#[derive(Template)]
#[template(path = "task.md")]
pub(crate) struct Task {
    line: String,
    issue: Issue,
    creator: String,
    /// Whether the caller of a routine may have filled in its title and description.
    pub(crate) has_outside_values: bool,
    assignee: String,
    project: Option<String>,
    ancestors: Few<String>,
    blockers: Few<String>,
    children: Few<String>,
    comments: Few<String>,
    room: Room,
}

impl Task {
    pub(crate) fn new(names: &mut Names, view: IssueView, room: Room) -> Result<Self> {
        let (issue, page) = (view.row.issue, Page::first(Page::MAX));
        let beneath = IssueFilter { parent: Some(issue.id), ..IssueFilter::default() };
        let children =
            names.reader.issues(issue.company_id, &beneath, page)?.into_iter().map(|row| row.issue).collect();
        let blockers = view.blocked_by.iter().take(MAX_CHILDREN + 1);
        let blockers = blockers
            .map(|task| Ok(names.reader.issue(&Reference::Id(task.id))?.row.issue))
            .collect::<Result<_>>()?;
        // Not only the new ones: the conversation that had the others may be gone.
        let mut comments = names.reader.issue_comments(
            &Reference::Id(issue.id),
            CommentFilter::default(),
            Page::first(100),
        )?;
        comments.reverse();
        // The tasks beneath a routine's own have its id too, but an agent has made those.
        let routine = issue.routine_id.filter(|_| issue.firing_id.is_some());
        let routine = routine.map(|id| names.reader.routine(id)).transpose()?.map(|view| view.routine);
        Ok(Self {
            line: names.line(&issue.brief())?,
            creator: match &routine {
                Some(routine) => format!("the routine {}", routine.title.quoted()),
                None => names.of(issue.created_by_agent_id, "the board")?,
            },
            has_outside_values: routine.is_some_and(|routine| !routine.variables.is_empty()),
            assignee: names.of(issue.assignee_agent_id, "the board")?,
            project: view.project.map(|project| work::project(names.reader, project)).transpose()?,
            ancestors: names.lines(view.ancestors, 5)?,
            blockers: names.results(blockers, room)?,
            children: names.results(children, room)?,
            comments: names.remarks(&comments, room)?,
            issue,
            room,
        })
    }
}

#[derive(Template)]
#[template(path = "request.md")]
pub(crate) struct Request {
    approval: Approval,
    /// In words, if it is one.
    question: Option<String>,
    requester: String,
    reviewer: String,
    decider: String,
    payload: String,
    comments: Few<String>,
    room: Room,
}

impl Request {
    pub(crate) fn is_question(&self) -> bool {
        self.question.is_some()
    }

    pub(crate) fn new(names: &mut Names, approval: Approval, room: Room) -> Result<Self> {
        let comments = names.reader.approval_comments(approval.id, Page::first(Page::MAX))?;
        let mut payload = approval.payload.clone();
        if let Some(plan) = approval.routine_plan() {
            payload.remove("assigneeAgentId");
            payload.insert("assignee".to_owned(), names.of(Some(plan.assignee_agent_id), "nobody")?.into());
        }
        let hires = payload.get_mut(approvals::NEW_AGENTS).and_then(|hires| hires.as_array_mut());
        // The board has to see every setting. The CEO needs only what it wrote, and only until they are hired.
        let kept = if approval.status.is_undecided() {
            &["name", "role", "capabilities", "instructions"][..]
        } else {
            &["name"]
        };
        for hire in hires.into_iter().flatten().filter(|_| names.reader.actor().agent().is_some()) {
            if let Some(hire) = hire.as_object_mut() {
                hire.retain(|key, value| kept.contains(&key.as_str()) && !value.is_null());
            }
        }
        let fields = payload.iter().filter(|(_, value)| !value.is_null());
        let fields = fields.map(|(key, value)| {
            value.as_str().map_or_else(|| format!("{key}: {value}"), |text| format!("{key}: {text}"))
        });
        let otherwise = if approval.requested_by_user_id.is_some() { "the board" } else { "the system" };
        Ok(Self {
            question: Interaction::of(approval.clone())
                .map(|asked| question::in_words(names, &asked, room))
                .transpose()?,
            requester: names.of(approval.requesting_agent_id, otherwise)?,
            reviewer: names.of(approval.awaited_agent(), "the board")?,
            decider: names.of(approval.decided_by_agent_id, "the board")?,
            payload: fields.collect::<Vec<_>>().join("\n"),
            comments: names.remarks(&comments, Room { each: room.each / 3, ..room })?,
            approval,
            room,
        })
    }
}
