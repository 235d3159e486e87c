//! The board's answer to a question.

use paperclip_core::control::approvals::Decision;
use paperclip_core::control::{
    ApprovalId, PartAnswer, Question, QuestionKind, QuestionPart, Refusal, Verdict,
};

use super::prelude::*;

pub(super) fn routes() -> Router<App> {
    Router::new().route("/approvals/{approval}/answer", post(answer))
}

/// A part's fields are named by its place, because its id is whatever the agent wrote.
fn answers(question: &Question, form: &Typed) -> Vec<PartAnswer> {
    let answer = |(place, part): (usize, &QuestionPart)| PartAnswer {
        question_id: part.id.clone(),
        option_ids: form.all(&format!("choice.{place}")).map(str::to_owned).collect(),
        other_text: form.filled(&format!("words.{place}")),
    };
    question.payload.questions.iter().enumerate().map(answer).collect()
}

async fn answer(At(id): At<ApprovalId>, post: Post) -> Response {
    post.change(move |writer, form| {
        let question = writer.approval(id)?.question.ok_or_else(|| Refusal::not_found("question"))?;
        let (verdict, decision) = if form.is_on("decline") {
            (Verdict::Reject, Decision { decision_note: form.prose(), ..Decision::default() })
        } else {
            let answers = (question.kind == QuestionKind::Questions).then(|| answers(&question, form));
            let decision_note = form.filled("decisionNote");
            (Verdict::Approve, Decision { answers, decision_note, ..Decision::default() })
        };
        writer.decide(id, verdict, decision)
    })
    .await
}
