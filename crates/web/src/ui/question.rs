//! How a question reads.

use paperclip_core::control::view::Interaction;
use paperclip_core::control::{
    AnswerOption, Question, QuestionOutcome, QuestionPart, QuestionPayload, SelectionMode,
};

use super::{Html, Ui};

pub(crate) trait Asking {
    fn heading(&self) -> Option<&str>;
    /// The choices, if one click on any of them is a whole answer.
    fn buttons(&self) -> &[AnswerOption];
    /// Whether it has a box for words, or parts that are sent together.
    fn needs_sending(&self) -> bool;
    /// Why it was withdrawn or declined.
    fn reason(&self) -> Option<&str>;
    fn has_defaulted(&self) -> bool;
}

impl Asking for Question {
    fn heading(&self) -> Option<&str> {
        self.title.as_deref().or(self.payload.title.as_deref()).filter(|title| !title.trim().is_empty())
    }

    fn buttons(&self) -> &[AnswerOption] {
        match self.payload.questions.as_slice() {
            [part] if !part.takes_several() => &part.options,
            _ => &[],
        }
    }

    fn needs_sending(&self) -> bool {
        let QuestionPayload { questions, .. } = &self.payload;
        self.buttons().is_empty() || questions.iter().any(Answerable::takes_words)
    }

    fn reason(&self) -> Option<&str> {
        self.result.as_ref()?.reason.as_deref()
    }

    fn has_defaulted(&self) -> bool {
        self.result.as_ref().is_some_and(|result| result.outcome == QuestionOutcome::Defaulted)
    }
}

pub(crate) trait Answerable {
    fn takes_several(&self) -> bool;
    fn takes_words(&self) -> bool;
}

impl Answerable for QuestionPart {
    fn takes_several(&self) -> bool {
        self.selection_mode == SelectionMode::Multi
    }

    fn takes_words(&self) -> bool {
        self.allow_other != Some(false)
            || self.options.is_empty()
            || self.options.iter().any(|choice| choice.free_text == Some(true))
    }
}

impl Ui {
    pub(crate) fn answerer(&self, asked: &Interaction) -> Html {
        if asked.question.has_defaulted() {
            return Html::text("the system, with its default");
        }
        self.who(&asked.resolved_by_agent_id, &asked.resolved_by_user_id)
    }
}
