//! Asking a question. It is a request, so it climbs the org, and its task or goal waits for it.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::answer::answers_in;
use super::request::{Links, blank, open};
use super::routing::Chain;
use crate::control::deliverables::Destination;
use crate::control::input::{MAX_NAME, MAX_TITLE, line, object};
use crate::control::{
    Action, AnswerOption, Approval, ApprovalId, ApprovalStatus, ApprovalType, CommentId, ContinuationPolicy,
    Decided, GoalStatus, Question, QuestionKind, QuestionPart, QuestionPayload, Refusal, ResolverPolicy,
    RunId, Subject, Turn, authorize_or_tie, seconds,
};

/// About one task or goal. Each answer renews its allowance of runs, so asking must not go on for ever.
const MAX_QUESTIONS: usize = 50;
const MAX_PARTS: usize = 20;
const MAX_CHOICES: usize = 50;
const MAX_PROMPT: usize = 4000;
const LONGEST_WAIT_SEC: u32 = 30 * 24 * 3600;

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewQuestion {
    pub kind: QuestionKind,
    pub payload: QuestionPayload,
    pub title: Option<String>,
    pub summary: Option<String>,
    pub continuation_policy: Option<ContinuationPolicy>,
    /// `human_only` sends it straight to the board, as `addresseeUserId` does.
    pub resolver_policy: Option<ResolverPolicy>,
    pub addressee_user_id: Option<String>,
    /// Accepted, and not kept.
    pub source_comment_id: Option<CommentId>,
    /// Accepted, and not kept.
    pub source_run_id: Option<RunId>,
}

impl NewQuestion {
    /// One question, which is answered with one of `choices` or in other words.
    pub fn plain(prompt: String, choices: Vec<String>, to_board: bool) -> Self {
        let choice = |(place, label): (usize, String)| AnswerOption {
            id: (place + 1).to_string(),
            label,
            ..AnswerOption::default()
        };
        let options = choices.into_iter().enumerate().map(choice).collect();
        let part = QuestionPart { id: "answer".to_owned(), prompt, options, ..QuestionPart::default() };
        Self {
            kind: QuestionKind::Questions,
            payload: QuestionPayload {
                questions: vec![part],
                supersede_on_user_comment: Some(false),
                ..QuestionPayload::default()
            },
            title: None,
            summary: None,
            continuation_policy: None,
            resolver_policy: to_board.then_some(ResolverPolicy::HumanOnly),
            addressee_user_id: None,
            source_comment_id: None,
            source_run_id: None,
        }
    }
}

#[derive(Debug, Clone)]
pub struct AskFacts {
    pub about: Destination,
    /// The caller's.
    pub chain: Chain,
    /// The questions about the same task or goal.
    pub earlier: Vec<Approval>,
}

fn check_distinct<'a>(field: &str, ids: impl Iterator<Item = &'a String>) -> Decided<()> {
    let mut seen = HashSet::new();
    for id in ids {
        if !seen.insert(line(field, id, MAX_NAME)?) {
            return Err(Refusal::field(field, format_args!("has `{id}` twice. Give each its own.")));
        }
    }
    Ok(())
}

fn check_parts(parts: &[QuestionPart]) -> Decided<()> {
    if !(1..=MAX_PARTS).contains(&parts.len()) {
        return Err(Refusal::field(
            "payload.questions",
            format_args!("must hold 1 to {MAX_PARTS} questions."),
        ));
    }
    check_distinct("payload.questions.id", parts.iter().map(|part| &part.id))?;
    for part in parts {
        line("payload.questions.prompt", &part.prompt, MAX_PROMPT)?;
        if part.options.len() > MAX_CHOICES {
            return Err(Refusal::field(
                "payload.questions.options",
                format_args!("has more than {MAX_CHOICES} choices. Offer fewer."),
            ));
        }
        check_distinct("payload.questions.options.id", part.options.iter().map(|choice| &choice.id))?;
        part.options.iter().try_for_each(|choice| {
            line("payload.questions.options.label", &choice.label, MAX_TITLE).map(drop)
        })?;
    }
    Ok(())
}

fn check_payload(kind: QuestionKind, payload: &QuestionPayload) -> Decided<()> {
    match kind {
        QuestionKind::Questions => check_parts(&payload.questions)?,
        QuestionKind::Confirmation => {
            drop(line("payload.prompt", payload.prompt.as_deref().unwrap_or_default(), MAX_PROMPT)?)
        }
    }
    match (&payload.default_answer, payload.default_after_sec) {
        (None, None) => Ok(()),
        _ if kind == QuestionKind::Confirmation => Err(Refusal::field(
            "payload.defaultAnswer",
            "cannot apply to a confirmation, which somebody has to give. Leave it out.",
        )),
        (Some(answer), Some(1..=LONGEST_WAIT_SEC)) => {
            answers_in(&payload.questions, &line("payload.defaultAnswer", answer, MAX_PROMPT)?).map(drop)
        }
        (None, _) => Err(Refusal::field(
            "payload.defaultAnswer",
            "is required with `defaultAfterSec`. Say what applies.",
        )),
        (Some(_), _) => Err(Refusal::field(
            "payload.defaultAfterSec",
            "must say when the default applies: within 30 days.",
        )),
    }
}

/// Asking the same again while it is open returns the open one.
pub fn ask_question(turn: &mut Turn, facts: &AskFacts, input: NewQuestion) -> Decided<ApprovalId> {
    authorize_or_tie(&turn.actor, Action::AskQuestion)?;
    let (about, goal_id, links) = match &facts.about {
        Destination::Company(_) => {
            return Err(Refusal::invalid("no_subject", "A question is about a task or a goal. Name one."));
        }
        Destination::Goal { goal, .. }
            if matches!(goal.status, GoalStatus::Achieved | GoalStatus::Cancelled) =>
        {
            return Err(Refusal::conflict(
                "goal_closed",
                format_args!("This goal is {}. Ask about an open one.", goal.status),
            ));
        }
        Destination::Goal { goal, .. } => (Subject::Goal(goal.id), Some(goal.id), Links::default()),
        Destination::Task(standing, _) if !standing.issue.status.is_open() => {
            return Err(crate::issue::ChangeRefusal::Closed.into());
        }
        Destination::Task(standing, _) => {
            let issue = &standing.issue;
            (
                Subject::Issue(issue.id),
                issue.goal_id,
                Links { found: vec![issue.brief()], ..Links::default() },
            )
        }
    };
    facts.about.check_may_change(&turn.actor)?;
    let payload = QuestionPayload { version: Some(1), ..input.payload };
    check_payload(input.kind, &payload)?;
    let is_twin = |earlier: &&Approval| {
        earlier.status == ApprovalStatus::Pending
            && earlier.question.as_ref().is_some_and(|asked| asked.payload == payload)
    };
    if let Some(twin) = facts.earlier.iter().find(is_twin) {
        return Ok(twin.id);
    }
    if facts.earlier.len() >= MAX_QUESTIONS {
        let message = format!(
            "{MAX_QUESTIONS} questions have been asked about this. Go on with the answers that you have, or escalate."
        );
        return Err(Refusal::invalid("limit_exceeded", message));
    }
    let question = Question {
        kind: input.kind,
        title: input.title,
        summary: input.summary,
        continuation_policy: input.continuation_policy.unwrap_or(ContinuationPolicy::WakeAssignee),
        resolver_policy: input.resolver_policy.unwrap_or_default(),
        payload,
        result: None,
    };
    let is_for_a_human =
        matches!(question.resolver_policy, ResolverPolicy::HumanOnly | ResolverPolicy::BoardOnly);
    let (kind, asker) = (ApprovalType::Other(Question::TYPE.to_owned()), turn.actor.agent());
    let request = blank(turn, kind, asker, object(&json!({"summary": question.asks()})));
    let request = Approval {
        goal_id,
        asked_about: Some(about),
        board_only: is_for_a_human || input.addressee_user_id.is_some(),
        default_at: question.payload.default_after_sec.map(|wait| turn.now.plus(seconds(wait))),
        question: Some(question),
        ..request
    };
    open(turn, request, &links, &facts.chain)
}
