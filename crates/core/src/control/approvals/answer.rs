//! The ways in which a question closes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::decision::{Case, Decision, cancel, record};
use crate::control::{
    Action, Approval, ApprovalStatus, Decided, PartAnswer, Question, QuestionKind, QuestionOutcome,
    QuestionPart, QuestionResult, Refusal, SelectionMode, Turn, Verdict, authorize, excerpt,
};

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Response {
    pub answers: Vec<PartAnswer>,
    pub summary_markdown: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Reason {
    pub reason: Option<String>,
}

impl From<Response> for Decision {
    fn from(response: Response) -> Self {
        Self { answers: Some(response.answers), decision_note: response.summary_markdown, ..Self::default() }
    }
}

impl From<Reason> for Decision {
    fn from(Reason { reason }: Reason) -> Self {
        Self { decision_note: reason, ..Self::default() }
    }
}

fn refuse<T>(message: impl std::fmt::Display) -> Decided<T> {
    Err(Refusal::invalid("invalid_answer", message))
}

fn said(text: Option<String>) -> Option<String> {
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// What plain words choose. Words that answer several questions at once are kept only as words.
pub(super) fn answers_in(parts: &[QuestionPart], words: &str) -> Decided<Vec<PartAnswer>> {
    let [part] = parts else { return Ok(Vec::new()) };
    let chosen =
        part.options.iter().find(|choice| choice.label.trim().to_lowercase() == words.trim().to_lowercase());
    let answer = PartAnswer {
        question_id: part.id.clone(),
        option_ids: Vec::from_iter(chosen.map(|choice| choice.id.clone())),
        other_text: chosen.is_none().then(|| words.to_owned()),
    };
    in_words(part, Some(&answer)).map(|_| vec![answer])
}

/// Checks one part's answer. None if it has been left out, and may be.
fn in_words(part: &QuestionPart, answer: Option<&PartAnswer>) -> Decided<Option<String>> {
    let prompt = excerpt(&part.prompt, 100);
    let labels = || part.options.iter().map(|choice| choice.label.as_str()).collect::<Vec<_>>().join(", ");
    let (mut words, mut takes_text) =
        (Vec::new(), part.allow_other != Some(false) || part.options.is_empty());
    for id in answer.iter().flat_map(|answer| &answer.option_ids) {
        let Some(choice) = part.options.iter().find(|choice| choice.id == *id) else {
            return refuse(format_args!(
                "\"{prompt}\" has no option with the id `{id}`. Choose from: {}.",
                labels()
            ));
        };
        takes_text |= choice.free_text == Some(true);
        words.push(choice.label.clone());
    }
    if words.len() > 1 && part.selection_mode == SelectionMode::Single {
        return refuse(format_args!("\"{prompt}\" takes one choice. Choose one."));
    }
    let other = said(answer.and_then(|answer| answer.other_text.clone()));
    if other.is_some() && !takes_text {
        return refuse(format_args!("\"{prompt}\" takes only its own choices: {}.", labels()));
    }
    words.extend(other);
    if words.is_empty() && part.required == Some(true) {
        return refuse(format_args!("\"{prompt}\" needs an answer. Give one."));
    }
    Ok((!words.is_empty()).then(|| words.join(", ")))
}

fn all_in_words(parts: &[QuestionPart], answers: &[PartAnswer]) -> Decided<Vec<String>> {
    if let Some(stray) = answers.iter().find(|answer| parts.iter().all(|part| part.id != answer.question_id))
    {
        return refuse(format_args!("No question here has the id `{}`. Check it.", stray.question_id));
    }
    let mut lines = Vec::new();
    for part in parts {
        let words = in_words(part, answers.iter().find(|answer| answer.question_id == part.id))?;
        lines.extend(
            words.map(|words| if parts.len() > 1 { format!("{} {words}", part.prompt) } else { words }),
        );
    }
    Ok(lines)
}

fn result(outcome: QuestionOutcome) -> QuestionResult {
    QuestionResult { version: 1, outcome, answers: Vec::new(), summary_markdown: None, reason: None }
}

fn close(turn: &mut Turn, mut case: Case, result: QuestionResult, words: Option<String>) -> Decided<()> {
    use QuestionOutcome::{Accepted, Answered, Defaulted};
    let is_granted = matches!(result.outcome, Answered | Accepted | Defaulted);
    if let Some(question) = &mut case.approval.question {
        question.result = Some(result);
    }
    record(turn, case, if is_granted { ApprovalStatus::Approved } else { ApprovalStatus::Rejected }, words)
}

fn check_open(request: &Approval) -> Decided<()> {
    let how = match (&request.decided_by_user_id, request.decided_by_agent_id, request.status) {
        (_, _, ApprovalStatus::Pending) => return Ok(()),
        (_, _, ApprovalStatus::Cancelled) => "it was cancelled".to_owned(),
        (Some(user), ..) => format!("{user} has answered it"),
        (None, Some(_), _) => "an agent has answered it".to_owned(),
        (None, None, _) => "its default has applied".to_owned(),
    };
    let message = format!(
        "This question is closed: {how}. Your answer was not recorded. If it still matters, say it in a comment."
    );
    Err(Refusal::conflict("question_closed", message).with("status", request.status))
}

/// To approve is to answer or to confirm, and to reject is to decline.
pub(super) fn answer(
    turn: &mut Turn,
    case: Case,
    question: &Question,
    verdict: Verdict,
    input: Decision,
) -> Decided<()> {
    check_open(&case.approval)?;
    let (note, payload) = (said(input.decision_note), &question.payload);
    let asked_on = payload
        .target
        .as_ref()
        .and_then(|target| target.revision_id.as_deref())
        .filter(|_| question.document_key().is_some());
    let is_stale = asked_on.is_some_and(|revision| revision.parse().ok() != case.target_revision);
    match (verdict, question.kind, input.answers) {
        (Verdict::RequestRevision, ..) => refuse("A question cannot be sent back. Answer it, or decline it."),
        (_, QuestionKind::Confirmation, Some(_)) => {
            refuse("This asks for a confirmation. Accept it, or reject it.")
        }
        (Verdict::Approve, QuestionKind::Confirmation, None) if is_stale => {
            let words = "The document has changed since this was asked, so nothing was confirmed. Ask again.";
            close(turn, case, result(QuestionOutcome::StaleTarget), Some(words.to_owned()))
        }
        (Verdict::Approve, QuestionKind::Confirmation, None) => {
            close(turn, case, result(QuestionOutcome::Accepted), note)
        }
        (Verdict::Approve, QuestionKind::Questions, Some(answers)) => {
            let mut lines = all_in_words(&payload.questions, &answers)?;
            lines.extend(note.clone());
            if lines.is_empty() {
                return refuse("The answer is empty. Choose an option, or write one.");
            }
            let answered =
                QuestionResult { answers, summary_markdown: note, ..result(QuestionOutcome::Answered) };
            close(turn, case, answered, Some(lines.join("\n\n")))
        }
        (Verdict::Approve, QuestionKind::Questions, None) => {
            let Some(words) = note else {
                return refuse("This is a question. Choose an option, or write an answer.");
            };
            let answers = answers_in(&payload.questions, &words)?;
            close(turn, case, QuestionResult { answers, ..result(QuestionOutcome::Answered) }, Some(words))
        }
        _ if note.is_none() && payload.reject_requires_reason == Some(true) => {
            refuse("Declining this needs a reason. Give one.")
        }
        _ => close(
            turn,
            case,
            QuestionResult { reason: note.clone(), ..result(QuestionOutcome::Rejected) },
            note,
        ),
    }
}

pub fn apply_default(turn: &mut Turn, case: Case) -> Decided<()> {
    authorize(&turn.actor, Action::KeepTime)?;
    let due = case.approval.default_answer().filter(|&(at, _)| at <= turn.now);
    let Some(((_, words), question)) = due.zip(case.approval.question.as_ref()) else { return Ok(()) };
    let (answers, words) = (answers_in(&question.payload.questions, words.trim())?, words.to_owned());
    close(turn, case, QuestionResult { answers, ..result(QuestionOutcome::Defaulted) }, Some(words))
}

/// The board's comment on its task takes the place of an answer, if the question allows that.
pub fn supersede_question(turn: &mut Turn, case: Case, comment: &str) -> Decided<()> {
    if case
        .approval
        .question
        .as_ref()
        .is_none_or(|question| question.payload.supersede_on_user_comment == Some(false))
    {
        return Ok(());
    }
    let words = format!("The board has commented instead: {}", excerpt(comment, 2000));
    close(turn, case, result(QuestionOutcome::Superseded), Some(words))
}

pub fn withdraw_question(turn: &mut Turn, mut case: Case, input: Reason) -> Decided<()> {
    if !turn.actor.may_or_is(Action::CancelQuestion, case.approval.requesting_agent_id) {
        return Err(Refusal::forbidden("Only the agent that asked, or the board, may cancel a question."));
    }
    check_open(&case.approval)?;
    let question = case.approval.question.as_mut().ok_or_else(|| Refusal::not_found("question"))?;
    question.result =
        Some(QuestionResult { reason: said(input.reason), ..result(QuestionOutcome::Cancelled) });
    cancel(turn, case);
    Ok(())
}
