//! Requests: the lists of them, one in full, and the board's answer.

mod request;

use paperclip_core::control::approvals::Decision;
use paperclip_core::control::comments::NewComment;
use paperclip_core::control::view::QuestionStatus;
use paperclip_core::control::view::pages::Desk;
use paperclip_core::control::{
    AdapterType, Approval, ApprovalId, ApprovalRevision, ApprovalStatus, ApprovalType, Comment, CompanyId,
    CompanyStatus, Goal, IssueBrief, IssueStatus, Metric, PauseReason, Place, QuestionKind, Reference,
    Refusal, ReviewerKind, Sandbox, Trigger, Verdict,
};
use paperclip_store::Error;

pub(super) use self::request::{Candidate, Request};
use super::prelude::*;
use super::work::Work;

/// The latest of each that a page shows.
const ROUNDS: u32 = 20;
const COMMENTS: u32 = 200;
const LINKED_TASKS: usize = 20;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/companies/{company}/approvals", get(list))
        .route("/approvals/{approval}", get(show))
        .route("/approvals/{approval}/decide", post(decide))
        .route("/approvals/{approval}/comments", post(comment))
}

#[derive(Template)]
#[template(path = "approvals/list.html")]
struct List {
    ui: Ui,
    desk: Desk,
    with_agents: u32,
    requests: Vec<Approval>,
    pager: Pager,
}

async fn list(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let ui = visit.ui(reader, company, Section::Approvals)?;
        let desk = match visit.query.get("with") {
            "agents" => Desk::Agents,
            "nobody" => Desk::Closed,
            _ => Desk::Board,
        };
        let (requests, pager) = Pager::load(&visit.query, |page| reader.approvals_on(company, desk, page))?;
        Ok(List { ui, desk, with_agents: reader.count_approvals_on(company, Desk::Agents)?, requests, pager })
    };
    visit.show(page).await
}

struct Round {
    record: ApprovalRevision,
    /// None for the oldest that is shown.
    changes: Option<Vec<Change>>,
}

impl Round {
    fn parts(&self) -> Vec<Part> {
        parts(&self.record.payload, &["goalId", "agentId", "issueId"])
    }
}

#[derive(Template)]
#[template(path = "approvals/show.html")]
struct Show {
    ui: Ui,
    request: Approval,
    goal: Option<Goal>,
    issues: Vec<IssueBrief>,
    work: Option<Work>,
    delivered: Shelf,
    /// Newest first.
    rounds: Vec<Round>,
    comments: Vec<Comment>,
    more_comments: bool,
}

async fn show(visit: Visit, At(id): At<ApprovalId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let company = reader.approval(id)?.company_id;
        let (ui, request) = (visit.ui(reader, company, Section::Approvals)?, reader.approval(id)?);
        let latest = Page::new(Some(ROUNDS), Some(request.revision.saturating_sub(ROUNDS)))?;
        let mut rounds: Vec<Round> = Vec::new();
        for record in reader.approval_revisions(id, latest)? {
            let changes = rounds.last().map(|last| changes(&last.record.payload, &record.payload));
            rounds.push(Round { record, changes });
        }
        rounds.reverse();
        let issues: Vec<_> =
            reader.approval_issues(id)?.iter().take(LINKED_TASKS).map(|row| row.issue.brief()).collect();
        let goal = request.goal_id.or(issues.first().and_then(|issue| issue.goal_id));
        let mut comments = reader.latest_approval_comments(id, COMMENTS + 1)?;
        let more_comments = comments.len() > COMMENTS as usize;
        comments.drain(..usize::from(more_comments));
        let reviewed = request.issue_id.filter(|_| request.trigger == Trigger::IssueResolved);
        let reviewed = reviewed.and_then(|task| reader.issue(&Reference::Id(task)).ok());
        let delivered =
            reviewed.as_ref().map(|view| reader.deliverables_from(view.row.issue.id)).transpose()?;
        Ok(Show {
            delivered: Shelf::with_previews(reader, delivered.unwrap_or_default())?,
            work: reviewed
                .map(|view| Work::load(reader, view.row.issue, &visit.query))
                .transpose()?
                .flatten(),
            // A request outlives its goal.
            goal: goal.and_then(|goal| reader.goal(goal).ok()),
            issues,
            ui,
            request,
            rounds,
            comments,
            more_comments,
        })
    };
    visit.show(page).await
}

async fn decide(At(id): At<ApprovalId>, post: Post) -> Response {
    post.change(move |writer, form| {
        let verdict = match form.get("verdict") {
            "approve" => Verdict::Approve,
            "reject" => Verdict::Reject,
            "request-revision" => Verdict::RequestRevision,
            _ => return Err(Refusal::field("verdict", "is missing. Use one of the buttons.").into()),
        };
        let overspend = writer.approval(id)?.overspend().filter(|_| verdict == Verdict::Approve);
        let amount = overspend.as_ref().map(|overspend| overspend.new_cap(form)).transpose()?.flatten();
        let decision = Decision {
            answers: None,
            decision_note: form.filled("decisionNote"),
            revision: form.count("revision")?,
            // Only the form for a request that was sent back says otherwise.
            expected_status: form.choice("expectedStatus")?.or(Some(ApprovalStatus::Pending)),
            amount,
        };
        match (writer.decide(id, verdict, decision), overspend) {
            (Err(Error::Refused(refusal)), Some(overspend)) => Err(overspend.reword(refusal).into()),
            (decided, _) => decided,
        }
    })
    .await
}

async fn comment(At(id): At<ApprovalId>, post: Post) -> Response {
    post.change(move |writer, form| {
        writer.comment_on_approval(
            id,
            NewComment { body: form.get("body").to_owned(), ..NewComment::default() },
        )
    })
    .await
}
