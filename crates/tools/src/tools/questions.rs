use paperclip_core::control::approvals::{Decision, NewQuestion};
use paperclip_core::control::{ApprovalId, Owner, QuestionOutcome, Refusal, Verdict};

use super::prelude::*;
use super::requests::under_review;

/// Ask what you cannot find out yourself. The answer wakes you.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ask {
    question: String,
    #[serde(default)]
    choices: Vec<String>,
    /// Skip your manager.
    #[serde(default)]
    to_board: bool,
    /// Applies if nobody answers within `minutes`.
    default_answer: Option<String>,
    minutes: Option<u32>,
    /// The task that it is about. By default, the task or else the goal that you were woken for.
    task: Option<String>,
    /// A goal's title, to ask about that instead.
    goal: Option<String>,
}

pub(crate) fn ask(writer: &mut Writer, company: &NamedCompany, input: Ask) -> Result<String> {
    let about = match (input.task, input.goal) {
        (Some(named), _) => Owner::Issue(lookup::task_id(writer, Some(&named))?),
        (None, named) => match lookup::own_task(writer).filter(|_| named.is_none()) {
            Some(own) => Owner::Issue(own),
            None => Owner::Goal(company.goal(writer, named.as_deref())?),
        },
    };
    let mut question = NewQuestion::plain(input.question, input.choices, input.to_board);
    // Models fill in a number that they do not need.
    let minutes = input.minutes.filter(|_| input.default_answer.is_some());
    question.payload.default_after_sec = minutes.map(|minutes| minutes.saturating_mul(60));
    question.payload.default_answer = input.default_answer;
    let asked = writer.ask(about, question)?;
    let reviewer = Names::new(writer).of(asked.reviewer_agent_id, "the board")?;
    Ok(format!("The question {} is with {reviewer}. Stop now; you are woken with the answer.", asked.id))
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Reply {
    #[default]
    Answer,
    Decline,
    PassUp,
}

/// Answer an agent's question, decline it, or pass it up if you do not know.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct AnswerQuestion {
    /// One of its choices, or your own words.
    answer: Option<String>,
    /// By default, `answer`, which also gives a confirmation.
    #[serde(default)]
    action: Reply,
    /// Its id. By default, the one that you were woken for.
    #[schemars(with = "Option<String>")]
    question: Option<ApprovalId>,
}

pub(crate) fn answer_question(
    writer: &mut Writer,
    _: &NamedCompany,
    input: AnswerQuestion,
) -> Result<String> {
    let id = under_review(writer, "question", input.question)?;
    // Words that were meant as an answer must not approve anything.
    if writer.approval(id)?.question.is_none() {
        return Err(Refusal::field(
            "question",
            "names a request that is no question. Use `decide_approval`.",
        )
        .into());
    }
    let decision = Decision { decision_note: input.answer, ..Decision::default() };
    let verdict = match input.action {
        Reply::Answer => Verdict::Approve,
        Reply::Decline => Verdict::Reject,
        Reply::PassUp => {
            let reviewer = writer.pass_up(id, decision)?.awaited_agent();
            return Ok(format!(
                "The question {id} is now with {}.",
                Names::new(writer).of(reviewer, "the board")?
            ));
        }
    };
    let result = writer.decide(id, verdict, decision)?.question.and_then(|question| question.result);
    Ok(format!(
        "The question {id} is closed: {}.",
        result.map_or(QuestionOutcome::Answered, |result| result.outcome)
    ))
}
