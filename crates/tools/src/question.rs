//! A question and its answer, as a model reads them.

use paperclip_core::control::view::{Interaction, QuestionStatus};
use paperclip_core::control::{Question, QuestionOutcome};
use paperclip_store::Result;

use crate::shown::{Names, Room};
use crate::text::Shown;

/// All that the asker wrote. The choices matter only until one is made.
fn asked(question: &Question) -> String {
    let (payload, is_open) = (&question.payload, question.result.is_none());
    let opening = [&question.title, &question.summary, &payload.prompt, &payload.details_markdown];
    let mut lines: Vec<_> = opening.into_iter().flatten().cloned().collect();
    for part in &payload.questions {
        lines.push(part.prompt.clone());
        lines.extend(part.help_text.clone());
        lines.extend(part.options.iter().filter(|_| is_open).map(|choice| format!("- {}", choice.label)));
    }
    lines.join("\n")
}

pub(crate) fn in_words(names: &mut Names, interaction: &Interaction, room: Room) -> Result<String> {
    let Interaction { id, question, answer, default_at, .. } = interaction;
    let asker = names.of(interaction.created_by_agent_id, "the board")?;
    let asked = asked(question).data(&asker, room.main);
    let Some(result) = &question.result else {
        let default = default_at.zip(question.payload.default_answer.as_ref());
        let default = default.map(|(at, words)| {
            format!("\nIts default, {}, applies at {}.", words.quoted(), String::from(at))
        });
        let standing = match interaction.status {
            QuestionStatus::Pending => {
                format!("is with {}", names.of(interaction.reviewer_agent_id, "the board")?)
            }
            other => format!("is {other}"),
        };
        return Ok(format!(
            "The question {id}, from {asker}, {standing}.\n{asked}{}",
            default.unwrap_or_default()
        ));
    };
    let resolver = names.of(interaction.resolved_by_agent_id, "the board")?;
    let (how, author) = match result.outcome {
        QuestionOutcome::Answered => (format!("Answered by {resolver}"), resolver.as_str()),
        QuestionOutcome::Accepted => (format!("Confirmed by {resolver}"), resolver.as_str()),
        QuestionOutcome::Rejected => (format!("Declined by {resolver}"), resolver.as_str()),
        // These words are the asker's own, and must not pass for the board's.
        QuestionOutcome::Defaulted => {
            ("Nobody answered in time, so its default applies".to_owned(), asker.as_str())
        }
        QuestionOutcome::Superseded => ("Closed by a comment".to_owned(), "the board"),
        QuestionOutcome::StaleTarget => ("Not confirmed".to_owned(), "the system"),
        QuestionOutcome::Cancelled => ("Withdrawn".to_owned(), "the system"),
    };
    let words =
        answer.as_ref().map_or(".".to_owned(), |words| format!(":\n{}", words.data(author, room.main)));
    Ok(format!("Asked by {asker}:\n{asked}\n{how}{words}"))
}

/// They come oldest first, and the latest has the most room.
pub(crate) fn answers(names: &mut Names, all: &[Interaction], room: Room) -> Result<Vec<String>> {
    let shown = |answered: &Interaction| {
        let main = if all.last() == Some(answered) { room.main } else { room.each };
        in_words(names, answered, Room { main, ..room })
    };
    all.iter().map(shown).collect()
}
