//! Tasks: the list, a new one, and one in full.

use paperclip_core::control::comments::NewComment;
use paperclip_core::control::diagnosis::{Code, TaskState, Wait, Why};
use paperclip_core::control::issues::IssueFields;
use paperclip_core::control::view::pages::{MAX_TREE, WorkTree};
use paperclip_core::control::view::{Interaction, IssueView, QuestionStatus};
use paperclip_core::control::{
    Approval, Comment, CompanyId, CompanyStatus, Decided, EarlierResult, GoalStatus, Issue, IssueBrief,
    IssueId, IssueStatus, Owner, PauseReason, Place, Priority, Project, ProjectId, QuestionKind, Reference,
    Routine, Stage,
};
use paperclip_store::{CommentFilter, IssueFilter};

use super::attachments::attach_all;
use super::prelude::*;
use super::runs::RunList;
use super::work::Work;

/// Of a task's runs, requests and blockers.
const ROWS: usize = 20;

const STATUSES: [IssueStatus; 8] = {
    use IssueStatus::*;
    [Backlog, Todo, InProgress, InReview, Blocked, Done, Verified, Cancelled]
};

/// The filters that are no single status, and no agent.
const OPEN: &str = "open";
const STALLED: &str = "stalled";
const NOBODY: &str = "nobody";

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/companies/{company}/issues", get(list))
        .route("/companies/{company}/issues/new", get(new).post(create))
        .route("/issues/{issue}", get(show))
        .route("/issues/{issue}/edit", post(edit))
        .route("/issues/{issue}/comments", post(comment))
}

pub(super) fn priorities() -> Vec<Choice> {
    choices([Priority::Critical, Priority::High, Priority::Medium, Priority::Low])
}

pub(super) fn project_choices(
    reader: &mut Reader,
    company: CompanyId,
    wanted: impl Fn(&Project) -> bool,
) -> Result<Vec<Choice>> {
    let projects = reader.projects(company, Page::first(Page::MAX))?.into_iter().map(|view| view.project);
    Ok(projects.filter(wanted).map(|project| Choice::new(project.id, project.name)).collect())
}

#[derive(Template)]
#[template(path = "issues/list.html")]
struct List {
    ui: Ui,
    query: Typed,
    goals: Vec<Choice>,
    projects: Vec<Choice>,
    issues: Vec<IssueBrief>,
    pager: Pager,
    /// Of all the company's tasks.
    counts: Vec<(IssueStatus, u32)>,
}

impl List {
    fn statuses(&self) -> Vec<Choice> {
        let counted = |status: IssueStatus| {
            Choice::new(status, format_args!("{} ({})", status.label(), self.count(|own| own == status)))
        };
        let open = Choice::new(OPEN, format_args!("Open ({})", self.count(IssueStatus::is_open)));
        [open, Choice::new(STALLED, "Stalled")].into_iter().chain(STATUSES.map(counted)).collect()
    }

    fn count(&self, wanted: impl Fn(IssueStatus) -> bool) -> String {
        self.counts
            .iter()
            .filter(|&&(status, _)| wanted(status))
            .map(|(_, count)| count)
            .sum::<u32>()
            .grouped()
    }

    /// Each with the `status` that lists them.
    fn totals(&self) -> [(String, &'static str, &'static str); 4] {
        [
            (self.count(|_| true), "in all", ""),
            (self.count(IssueStatus::is_open), "open", OPEN),
            (self.count(|status| status == IssueStatus::Blocked), "blocked", "blocked"),
            (self.count(|status| status == IssueStatus::Done), "done", "done"),
        ]
    }

    fn assignees(&self) -> Vec<Choice> {
        [vec![Choice::new(NOBODY, "Unassigned")], self.ui.staff()].concat()
    }
}

async fn list(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let (ui, query) = (visit.ui(reader, company, Section::Tasks)?, visit.query.clone());
        let filter = IssueFilter {
            statuses: match query.get("status") {
                OPEN | STALLED => IssueStatus::OPEN.to_vec(),
                _ => Vec::from_iter(query.choice("status")?),
            },
            assignee: match query.get("assignee") {
                NOBODY => Some(None),
                _ => query.choice("assignee")?.map(Some),
            },
            goal: query.choice("goal")?,
            priorities: Vec::from_iter(query.choice("priority")?),
            stalled: query.get("status") == STALLED,
            project: query.choice("project")?,
            text: query.filled("q").map(|text| text.trim().to_owned()),
            ..IssueFilter::default()
        };
        let (rows, pager) = Pager::load(&query, |page| reader.issues(company, &filter, page))?;
        let goals = reader.goals(company, Page::first(Page::MAX))?.iter().map(Choice::from).collect();
        let projects = project_choices(reader, company, |_| true)?;
        Ok(List {
            counts: reader.issue_counts(company)?,
            ui,
            query,
            goals,
            projects,
            issues: rows.iter().map(|row| row.issue.brief()).collect(),
            pager,
        })
    };
    visit.show(page).await
}

#[derive(Template)]
#[template(path = "issues/new.html")]
struct New {
    ui: Ui,
    query: Typed,
    goals: Vec<Choice>,
    projects: Vec<Choice>,
    /// The one that the form starts with.
    project: Option<ProjectId>,
    parent: Option<Issue>,
}

async fn new(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let parent = visit.query.filled("parent").map(|parent| reader.issue(&parent.into())).transpose()?;
        Ok(New {
            ui: visit.ui(reader, company, Section::Tasks)?,
            query: visit.query.clone(),
            goals: reader.active_goals(company)?.iter().map(Choice::from).collect(),
            projects: project_choices(reader, company, Project::is_open)?,
            project: reader.only_project(company)?.filter(|_| parent.is_none()),
            parent: parent.map(|view| view.row.issue),
        })
    };
    visit.show(page).await
}

#[derive(Template)]
#[template(path = "issues/show.html")]
struct Show {
    ui: Ui,
    view: IssueView,
    why: Why,
    tree: WorkTree,
    work: Option<Work>,
    goals: Vec<Choice>,
    projects: Vec<Choice>,
    requests: Vec<Approval>,
    questions: Vec<Interaction>,
    /// The one that has made it.
    routine: Option<Routine>,
    runs: RunList,
    earlier_results: Vec<EarlierResult>,
    shelf: Shelf,
    /// Oldest first.
    comments: Vec<Comment>,
    pager: Pager,
}

impl Show {
    fn statuses(&self) -> Vec<Choice> {
        choices(STATUSES)
    }

    /// Whether only the board's word keeps it from its assignee.
    fn waits_for_a_push(&self) -> bool {
        let issue = &self.view.row.issue;
        let is_stalled = (self.why.state, self.why.code) == (TaskState::Stalled, Code::AwaitingHuman);
        let held = is_stalled && (issue.is_held || self.why.waiting_on.is_empty());
        issue.assignee_agent_id.is_some() && (held || self.why.state == TaskState::Parked)
    }

    /// With its assignee, who may have left since.
    fn assignees(&self) -> Vec<Choice> {
        let assignee = self.view.row.issue.assignee_agent_id.and_then(|agent| self.ui.member(&agent));
        let gone = assignee.filter(|agent| !agent.status.is_employed());
        self.ui.staff().into_iter().chain(gone.map(Choice::from)).collect()
    }
}

async fn show(visit: Visit, At(issue): At<Reference<IssueId>>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let company = reader.issue(&issue)?.row.issue.company_id;
        let (ui, view) = (visit.ui(reader, company, Section::Tasks)?, reader.issue(&issue)?);
        let (mut comments, pager) =
            Pager::load(&visit.query, |page| reader.issue_comments(&issue, CommentFilter::default(), page))?;
        comments.reverse();
        let mut requests = reader.issue_approvals(&issue, Page::first(Page::MAX))?;
        requests.retain(|request| request.question.is_none());
        requests.drain(..requests.len().saturating_sub(ROWS));
        let runs = reader.issue_runs(&issue, Page::first(ROWS as u32))?;
        let mut goals = reader.active_goals(company)?;
        goals.extend(view.goal.clone().filter(|own| own.status != GoalStatus::Active));
        let is_offered =
            |project: &Project| project.is_open() || Some(project.id) == view.row.issue.project_id;
        Ok(Show {
            work: Work::load(reader, view.row.issue.clone(), &visit.query)?,
            goals: goals.iter().map(Choice::from).collect(),
            projects: project_choices(reader, company, is_offered)?,
            questions: reader.interactions(Owner::Issue(view.row.issue.id), Page::first(Page::MAX))?,
            routine: view.row.origin_id.map(|id| reader.routine(id)).transpose()?.map(|view| view.routine),
            why: reader.why(&issue)?,
            tree: reader.issue_tree(view.row.issue.id)?,
            runs: RunList::by_reason(runs),
            shelf: reader
                .deliverables(Owner::Issue(view.row.issue.id))
                .and_then(|all| Shelf::with_previews(reader, all))?,
            earlier_results: reader.earlier_results(&issue, Page::first(ROWS as u32))?,
            ui,
            view,
            requests,
            comments,
            pager: pager.by_age(),
        })
    };
    visit.show(page).await
}

/// Only the fields that the form has, so that each small form changes one thing.
fn fields(form: &Typed) -> Decided<IssueFields> {
    let assignee = form.choice("assigneeAgentId")?.map(Reference::Id);
    Ok(IssueFields {
        title: form.text("title"),
        description: form.clearable("description"),
        status: form.choice("status")?,
        priority: form.choice("priority")?,
        assignee_agent_id: form.has("assigneeAgentId").then_some(assignee),
        parent_id: form.choice("parentId")?.map(Some),
        goal_id: form.has("goalId").then_some(form.choice("goalId")?),
        project_id: form.has("projectId").then_some(form.choice("projectId")?.map(Reference::Id)),
        reopen: form.has("reopen").then_some(true),
        ..IssueFields::default()
    })
}

async fn create(At(company): At<CompanyId>, post: FilePost) -> Response {
    let command = move |writer: &mut Writer, form: &Typed, files| {
        let task = writer.as_one(Some(company), |writer| {
            let task = writer.create_issue(company, fields(form)?)?.issue.id;
            attach_all(writer, Owner::Issue(task), files).map(|_| task)
        })?;
        Ok(Then::Open(writer.issue(&Reference::Id(task))?.row.issue.href()))
    };
    post.act(move |_| Ok(Owner::Company(company)), command).await
}

/// What the form that rewords it shows.
fn stored(issue: &Issue) -> Typed {
    Typed::default().with("title", &issue.title).maybe("description", issue.description.as_ref())
}

async fn edit(At(named): At<Reference<IssueId>>, post: Post) -> Response {
    post.act(move |writer, form| {
        writer.issue(&named).and_then(|view| writer.lock(view.row.issue.company_id))?;
        let issue = writer.issue(&named)?.row.issue;
        let fields = fields(&form.over(&stored(&issue))?)?;
        let open = IssueFilter {
            parent: Some(issue.id),
            statuses: IssueStatus::OPEN.to_vec(),
            ..IssueFilter::default()
        };
        if fields.status == Some(IssueStatus::Cancelled)
            && !writer.issues(issue.company_id, &open, Page::first(1))?.is_empty()
        {
            return Ok(Then::Open(issue.at("/cancel")));
        }
        writer.update_issue(&named, fields).map(|_| Then::Stay)
    })
    .await
}

async fn comment(At(issue): At<Reference<IssueId>>, post: FilePost) -> Response {
    let named = issue.clone();
    let command = move |writer: &mut Writer, form: &Typed, files| {
        let owner = writer.task_as_owner(&issue)?;
        let company = writer.company_of(owner)?;
        let comment = writer.as_one(Some(company), |writer| {
            let files = attach_all(writer, owner, files)?;
            // A file needs no words to go with it.
            let names = || {
                files.iter().map(|file| format!("Attached `{}`.", file.name)).collect::<Vec<_>>().join("\n")
            };
            let (body, attachment_ids) =
                (form.filled("body").unwrap_or_else(names), Some(files.iter().map(|file| file.id).collect()));
            Ok(writer
                .comment_on_issue(
                    &issue,
                    NewComment { reopen: Some(form.has("reopen")), attachment_ids, ..body.into() },
                )?
                .id)
        });
        comment.map(|_| Then::Stay)
    };
    post.act(move |reader| reader.task_as_owner(&named), command).await
}
