//! `paperclip answer`, and a question in words.

use anyhow::{Result, bail};
use paperclip_core::control::approvals::Decision;
use paperclip_core::control::{Approval, Question, QuestionKind, QuestionOutcome};

use crate::failure::Failure;
use crate::input;
use crate::session::Session;
use crate::wording::{line, short};

#[derive(clap::Args)]
pub(crate) struct Answer {
    /// The question's id, or its last digits
    id: String,
    /// One of its choices, or your own words; - reads standard input. A confirmation needs none
    #[arg(value_name = "ANSWER", allow_negative_numbers = true)]
    words: Vec<String>,
    /// Decline it. The words are then your reason
    #[arg(long)]
    decline: bool,
}

impl Answer {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        let request = session.find::<Approval>("approvals", &self.id)?;
        let id = short(request.id);
        // Otherwise a mistyped id would approve a hire that nobody has read.
        if request.question.is_none() {
            bail!(Failure::Usage(format!(
                "{id} is no question. Read it with `paperclip approval show {id}`."
            )));
        }
        let words = Some(input::text(&self.words.join(" "))?).filter(|words| !words.trim().is_empty());
        let route = if self.decline { "reject" } else { "approve" };
        let path = format!("/approvals/{}/{route}", request.id);
        let closed =
            session.post::<Approval>(&path, &Decision { decision_note: words, ..Decision::default() })?;
        session.done(&closed, |request| {
            let result = request.question.as_ref().and_then(|question| question.result.as_ref());
            let outcome = match result.map(|result| result.outcome) {
                Some(QuestionOutcome::Accepted) => "Confirmed",
                Some(QuestionOutcome::Rejected) => "Declined",
                Some(QuestionOutcome::Answered) => "Answered",
                _ => "Closed",
            };
            let words =
                request.decision_note.as_ref().map_or(".".to_owned(), |words| format!(": {}", line(words)));
            format!("{outcome} {id}{words}")
        })
    }
}

/// Each prompt, with all that was said to explain it and its choices.
pub(super) fn in_full(Question { title, summary, payload, .. }: &Question) -> String {
    let target = payload
        .target
        .as_ref()
        .map(|target| format!("About: {}", target.label.as_ref().unwrap_or(&target.key)));
    let leading = [title, &payload.title, summary, &payload.prompt, &payload.details_markdown, &target];
    let mut lines: Vec<_> = leading.into_iter().flatten().cloned().collect();
    for part in &payload.questions {
        lines.push(part.prompt.clone());
        lines.extend(part.help_text.clone());
        lines.extend(part.options.iter().map(|choice| {
            let more = choice.description.as_ref().map(|text| format!(" ({})", line(text)));
            format!("- {}{}", choice.label.replace('\n', " "), more.unwrap_or_default())
        }));
    }
    lines.join("\n")
}

/// On one line. None if it takes only free text.
pub(super) fn choices(request: &Approval) -> Option<String> {
    let parts = &request.question.as_ref()?.payload.questions;
    let labels: Vec<_> =
        parts.iter().flat_map(|part| &part.options).map(|choice| line(&choice.label)).collect();
    (!labels.is_empty()).then(|| labels.join(" | "))
}

pub(super) fn default(request: &Approval) -> Option<String> {
    let (at, answer) = request.default_answer()?;
    let at = String::from(at).replace('T', " ");
    Some(format!("{}, at {} UTC", line(answer), at.get(..16).unwrap_or(&at)))
}

/// The command that closes it. None if it is no question.
pub(super) fn hint(request: &Approval) -> Option<String> {
    let id = short(request.id);
    Some(match request.question.as_ref()?.kind {
        QuestionKind::Questions => format!("Answer with `paperclip answer {id} ANSWER`."),
        QuestionKind::Confirmation => format!("Confirm with `paperclip answer {id}`, or add --decline."),
    })
}
