//! Keeping a company's secrets out of what its agents write, which everybody reads.

use serde_json::Value;

use super::agents::AgentFields;
use super::approvals::{Decision, EscalationInput, NewApproval, NewQuestion, Reason, Resubmission};
use super::comments::NewComment;
use super::deliverables::{DocumentFields, ProductFields, Upload};
use super::goals::GoalFields;
use super::issues::IssueFields;
use super::projects::ProjectFields;
use super::skills::SkillFields;
use super::{Actor, Card, CompanyId, Decided, Fact, Need, Object, RoutinePlan};

pub const MARK: &str = "[redacted]";

/// In bytes. A shorter value, such as `admin`, turns up in texts that do not reveal it.
pub const SHORTEST: usize = 8;

/// An input with free text in it.
pub trait Written {
    fn texts(&mut self) -> Vec<&mut String>;

    /// The company whose secrets it may quote.
    fn secrets_needed(&mut self, actor: &Actor) -> Need<CompanyId> {
        let could_quote = actor.agent().is_some() && self.texts().iter().any(|text| text.len() >= SHORTEST);
        Need::of(true, actor.company().filter(|_| could_quote))
    }

    fn conceal(&mut self, values: &Fact<Vec<String>>) -> Decided<()> {
        let values = values.get()?.iter().map(|value| value.trim()).filter(|value| value.len() >= SHORTEST);
        let escaped = |value: &str| Value::from(value).to_string().trim_matches('"').to_owned();
        let mut forms: Vec<_> = values.flat_map(|value| [value.to_owned(), escaped(value)]).collect();
        forms.retain(|form| form.len() >= SHORTEST);
        // The longest first, in case one holds another.
        forms.sort_by_key(|form| std::cmp::Reverse(form.len()));
        for text in self.texts() {
            for form in &forms {
                if text.contains(form) {
                    *text = text.replace(form, MARK);
                }
            }
        }
        Ok(())
    }
}

/// A part of an input that may hold text.
trait Part {
    fn gather<'a>(&'a mut self, texts: &mut Vec<&'a mut String>);
}

impl Part for String {
    fn gather<'a>(&'a mut self, texts: &mut Vec<&'a mut String>) {
        texts.push(self);
    }
}

impl<T: Part> Part for Option<T> {
    fn gather<'a>(&'a mut self, texts: &mut Vec<&'a mut String>) {
        self.iter_mut().for_each(|part| part.gather(texts));
    }
}

impl<T: Part> Part for Vec<T> {
    fn gather<'a>(&'a mut self, texts: &mut Vec<&'a mut String>) {
        self.iter_mut().for_each(|part| part.gather(texts));
    }
}

impl Part for Object {
    fn gather<'a>(&'a mut self, texts: &mut Vec<&'a mut String>) {
        self.values_mut().for_each(|part| part.gather(texts));
    }
}

impl Part for Value {
    fn gather<'a>(&'a mut self, texts: &mut Vec<&'a mut String>) {
        match self {
            Self::String(text) => texts.push(text),
            Self::Array(items) => items.gather(texts),
            Self::Object(fields) => fields.gather(texts),
            _ => {}
        }
    }
}

macro_rules! parts {
    ($($part:ty: $($field:ident),+;)+) => {$(
        impl Part for $part {
            fn gather<'a>(&'a mut self, texts: &mut Vec<&'a mut String>) {
                $(self.$field.gather(texts);)+
            }
        }
    )+};
}

parts! {
    super::AnswerOption: id, label, description;
    super::PartAnswer: other_text;
    super::QuestionPart: id, prompt, help_text, options;
    super::QuestionPayload: title, submit_label, questions, default_answer, prompt, details_markdown, accept_label, reject_label;
    super::issues::UnblockDescriptor: action;
}

impl Written for Card {
    fn texts(&mut self) -> Vec<&mut String> {
        let mut texts = Vec::new();
        match self {
            Self::Goal { title, description }
            | Self::Task { title, description, .. }
            | Self::Routine(RoutinePlan { title, description, .. }) => {
                texts.push(title);
                description.gather(&mut texts);
            }
            Self::Hire { agent } => agent.gather(&mut texts),
        }
        texts
    }
}

macro_rules! written {
    ($($input:ty: $($field:ident),+;)+) => {$(
        impl Written for $input {
            fn texts(&mut self) -> Vec<&mut String> {
                let mut texts = Vec::new();
                $(self.$field.gather(&mut texts);)+
                texts
            }
        }
    )+};
}

written! {
    AgentFields: title, capabilities, instructions, metadata;
    Decision: decision_note, answers;
    NewQuestion: title, summary, payload;
    Reason: reason;
    EscalationInput: reason;
    DocumentFields: title, body, change_summary;
    GoalFields: title, description, summary;
    IssueFields: title, description, acceptance_criteria, unblock_descriptor, result, comment;
    NewApproval: payload;
    NewComment: body;
    ProductFields: title, url, summary, metadata;
    ProjectFields: description;
    Resubmission: payload;
    SkillFields: description, markdown;
    Upload: name, text;
}
