//! Forms that show a refusal beside its field, and keep what was typed.

use std::cell::Cell;
use std::fmt::Display;

use askama::Template;
use askama::filters::HtmlSafe;
use axum::http::Uri;
use paperclip_core::control::Uuid;
use paperclip_core::control::agents::adapter::TrialReport;

use super::{Html, Text, icon};
use crate::edits::{digest, was};
use crate::typed::Typed;

/// A form that was sent, on its way back to its page.
#[derive(Debug, Clone)]
pub(crate) struct Draft {
    pub(crate) form: String,
    pub(crate) page: Uri,
    pub(crate) typed: Typed,
    pub(crate) reply: Reply,
}

#[derive(Debug, Clone)]
pub(crate) enum Reply {
    Refused {
        field: Option<String>,
        message: String,
    },
    Secret(String),
    Tested(TrialReport),
    /// It was only to be shown again.
    Previewed,
}

/// The forms of one page.
pub(crate) struct Forms {
    pub(crate) here: String,
    draft: Option<Draft>,
    /// Tells this copy of the page from every other.
    once: Uuid,
    /// Whether the draft's refusal has found its place.
    shown: Cell<bool>,
}

/// A refusal whose form is no longer on the page, with the text that would otherwise be lost.
pub(crate) struct Stray {
    pub(crate) message: Html,
    pub(crate) typed: Option<String>,
}

impl Forms {
    pub(crate) fn new(here: String, draft: Option<Draft>) -> Self {
        Self { here, draft, once: Uuid::now_v7(), shown: Cell::new(false) }
    }

    /// Whether this page's path ends so.
    pub(crate) fn is_at(&self, path: &str) -> bool {
        self.here.split('?').next().is_some_and(|here| here.ends_with(path))
    }

    /// `id` is unique on the page.
    pub(crate) fn form(&self, id: impl Display, action: impl Display) -> Form<'_> {
        let id = id.to_string();
        let draft = self.draft.as_ref().filter(|draft| draft.form == id);
        Form { forms: self, action: action.to_string(), id, draft, stored: Typed::default() }
    }

    /// Fields for a form that only changes the address.
    pub(crate) fn filter(&self) -> Form<'_> {
        self.form("filter", "")
    }

    pub(crate) fn button(&self, label: impl Display, action: impl Display) -> Button {
        let (label, action, page) = (label.to_string(), action.to_string(), self.here.clone());
        Button { label, action, page, ..Button::default() }
    }

    /// The refusal, once, to the first place that `fits` its field.
    fn claim(&self, fits: impl FnOnce(Option<&str>) -> bool) -> Option<&str> {
        let Reply::Refused { field, message } = &self.draft.as_ref()?.reply else { return None };
        (fits(field.as_deref()) && !self.shown.replace(true)).then_some(message)
    }

    /// The layout asks for it last.
    pub(crate) fn stray(&self) -> Option<Stray> {
        let (message, typed) = (self.claim(|_| true)?.sentence(), &self.draft.as_ref()?.typed);
        Some(Stray { message, typed: typed.prose() })
    }
}

/// It is written as the attributes of its `<form>`.
#[derive(Template)]
#[template(
    source = r#"id="{{ id }}" method="post" action="{{ action }}?form={{ id|urlencode_strict }}&amp;page={{ forms.here|urlencode_strict }}&amp;once={{ forms.once }}"{% if self.sent().is_some() %} data-keep{% endif %}"#,
    ext = "html"
)]
pub(crate) struct Form<'a> {
    forms: &'a Forms,
    id: String,
    action: String,
    draft: Option<&'a Draft>,
    /// The record that it edits, by field.
    stored: Typed,
}

/// The digest of what a field showed when its editing began.
#[derive(Template)]
#[template(
    source = r#"<input type="hidden" name="{{ name }}" value="{{ digest }}"{% if is_renewed %} data-renewed{% endif %}>"#,
    ext = "html"
)]
struct Was {
    name: String,
    digest: String,
    is_renewed: bool,
}

impl HtmlSafe for Form<'_> {}

#[derive(Template)]
#[template(
    source = r#"<p class="error" role="alert">{{ self::icon("alert") }}<span>{{ message }}</span></p>"#,
    ext = "html"
)]
struct FormError {
    message: Html,
}

impl Form<'_> {
    pub(crate) fn of(self, stored: Typed) -> Self {
        Self { stored, ..self }
    }

    pub(crate) fn trial(&self) -> Option<&TrialReport> {
        if let Reply::Tested(report) = &self.draft?.reply { Some(report) } else { None }
    }

    pub(crate) fn is_refused(&self) -> bool {
        self.draft.is_some_and(|draft| matches!(draft.reply, Reply::Refused { .. }))
    }

    /// Whether it has come back with what was typed.
    pub(crate) fn is_unfinished(&self) -> bool {
        self.sent().is_some()
    }

    /// What it was sent with, or else what is stored.
    pub(crate) fn values(&self) -> Typed {
        self.sent().unwrap_or(&self.stored).clone()
    }

    /// What the form's command has made, and will never show again.
    pub(crate) fn secret(&self) -> Option<&str> {
        if let Reply::Secret(secret) = &self.draft?.reply { Some(secret) } else { None }
    }

    /// A refusal that is about none of the fields so far.
    pub(crate) fn error(&self) -> Html {
        let message = self.forms.claim(|_| self.is_refused());
        message.map(|message| Html::of(&FormError { message: message.sentence() })).unwrap_or_default()
    }

    /// What was typed into a field, or else what is stored.
    pub(crate) fn value(&self, name: &str) -> &str {
        self.typed(name).unwrap_or(self.stored.get(name))
    }

    fn typed(&self, name: &str) -> Option<&str> {
        self.sent().filter(|sent| !sent.is_untouched(name)).map(|sent| sent.get(name))
    }

    /// Whether the refusal is that somebody else has changed this field too.
    fn is_contested(&self, name: &str) -> bool {
        let is_at_fault = |draft: &Draft| matches!(&draft.reply, Reply::Refused { field: Some(field), .. } if field == name);
        self.draft.is_some_and(|draft| is_at_fault(draft) && draft.typed.clashes(name, self.stored.get(name)))
    }

    /// It stays as it was sent, until the other person's value has been shown.
    pub(crate) fn was(&self, field: &str) -> Html {
        let (name, is_renewed) = (was(field), self.is_contested(field));
        let sent = self
            .sent()
            .filter(|sent| !sent.is_untouched(field) && !is_renewed)
            .and_then(|sent| sent.text(&name));
        let digest = sent.unwrap_or_else(|| digest(self.stored.get(field)));
        if self.stored.has(field) { Html::of(&Was { name, digest, is_renewed }) } else { Html::default() }
    }

    /// Whether one of several boxes with the same name was ticked.
    pub(crate) fn ticked(&self, name: &str, value: impl Display) -> bool {
        self.sent().is_some_and(|typed| typed.all(name).any(|sent| sent == value.to_string()))
    }

    fn sent(&self) -> Option<&Typed> {
        self.draft.filter(|_| self.secret().is_none()).map(|draft| &draft.typed)
    }

    fn field(&self, control: Control, name: &str, label: &str) -> Field {
        let about_it = |field: &str| {
            field.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let message = self.forms.claim(|field| self.is_refused() && field.is_some_and(about_it));
        // A message opens with the field's name in the API, and here the field has a label.
        let error = message.map(|message| message.replacen(&format!("`{name}`"), label, 1).sentence());
        Field {
            id: format!("{}-{name}", self.id),
            name: name.to_owned(),
            label: label.to_owned(),
            stored: self.stored.get(name).to_owned(),
            sent: self.typed(name).map(str::to_owned),
            was: self.was(name),
            is_contested: self.is_contested(name),
            control,
            error,
            ..Field::default()
        }
    }

    pub(crate) fn text(&self, name: &str, label: &str) -> Field {
        self.field(Control::Text, name, label)
    }

    pub(crate) fn number(&self, name: &str, label: &str) -> Field {
        self.field(Control::Number, name, label)
    }

    pub(crate) fn dollars(&self, name: &str, label: &str) -> Field {
        self.field(Control::Dollars, name, label)
    }

    /// What was typed into it is not sent back.
    pub(crate) fn password(&self, name: &str, label: &str) -> Field {
        Field { sent: None, ..self.field(Control::Password, name, label) }
    }

    /// A secret that may have several lines. It is not sent back either.
    pub(crate) fn secret_area(&self, name: &str, label: &str) -> Field {
        Field { sent: None, ..self.field(Control::Area, name, label).class("mono") }
    }

    pub(crate) fn area(&self, name: &str, label: &str) -> Field {
        self.field(Control::Area, name, label)
    }

    pub(crate) fn select(&self, name: &str, label: &str, choices: Vec<Choice>) -> Field {
        Field { choices, ..self.field(Control::Select, name, label) }
    }

    /// Its form needs `enctype="multipart/form-data"`.
    pub(crate) fn files(&self, label: &str) -> Field {
        self.field(Control::Files, "attachments", label)
            .hint("Or drop or paste them on the page. Up to 100 MiB at a time.")
    }

    pub(crate) fn switch(&self, name: &str, label: &str) -> Field {
        self.field(Control::Switch, name, label)
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Choice {
    value: String,
    label: String,
}

impl Choice {
    pub(crate) fn new(value: impl Display, label: impl Display) -> Self {
        Self { value: value.to_string(), label: label.to_string() }
    }

    pub(crate) fn is(&self, value: impl Display) -> bool {
        self.value == value.to_string()
    }
}

#[derive(Default, PartialEq)]
enum Control {
    #[default]
    Text,
    Number,
    Dollars,
    Password,
    Area,
    Select,
    Switch,
    Files,
}

#[derive(Default, Template)]
#[template(path = "ui/field.html")]
pub(crate) struct Field {
    control: Control,
    id: String,
    name: String,
    label: String,
    stored: String,
    sent: Option<String>,
    was: Html,
    is_contested: bool,
    choices: Vec<Choice>,
    hint: String,
    placeholder: String,
    class: &'static str,
    error: Option<Html>,
}

impl HtmlSafe for Field {}

impl Field {
    pub(crate) fn value(self, stored: impl Display) -> Self {
        Self { stored: stored.to_string(), ..self }
    }

    pub(crate) fn maybe(self, stored: &Option<impl Display>) -> Self {
        self.value(stored.as_ref().map(ToString::to_string).unwrap_or_default())
    }

    pub(crate) fn hint(self, hint: impl Display) -> Self {
        Self { hint: hint.to_string(), ..self }
    }

    /// In a list, this is the choice of nothing.
    pub(crate) fn placeholder(self, placeholder: impl Display) -> Self {
        Self { placeholder: placeholder.to_string(), ..self }
    }

    pub(crate) fn class(self, class: &'static str) -> Self {
        Self { class, ..self }
    }

    fn shown(&self) -> &str {
        self.sent.as_deref().unwrap_or(&self.stored)
    }

    fn label_of(&self, value: &str) -> Option<&str> {
        self.choices.iter().find(|choice| choice.value == value).map(|choice| choice.label.as_str())
    }

    /// Whether it holds what is no longer on offer. A browser would quietly choose something else.
    fn is_stale(&self) -> bool {
        !self.shown().is_empty() && self.label_of(self.shown()).is_none()
    }
}

/// A form that is one button, or a link that looks like one.
#[derive(Default, Template)]
#[template(path = "ui/button.html")]
pub(crate) struct Button {
    label: String,
    action: String,
    /// Empty for a link.
    page: String,
    fields: Vec<(&'static str, String)>,
    class: &'static str,
    icon: &'static str,
    done: &'static str,
    question: String,
}

impl HtmlSafe for Button {}

impl Button {
    pub(crate) fn link(label: impl Display, to: impl Display) -> Self {
        Self { label: label.to_string(), action: to.to_string(), ..Self::default() }
    }

    pub(crate) fn with(mut self, name: &'static str, value: impl Display) -> Self {
        self.fields.push((name, value.to_string()));
        self
    }

    pub(crate) fn class(self, class: &'static str) -> Self {
        Self { class, ..self }
    }

    pub(crate) fn icon(self, icon: &'static str) -> Self {
        Self { icon, ..self }
    }

    /// What the page says once it has gone through.
    pub(crate) fn done(self, done: &'static str) -> Self {
        Self { done, ..self }
    }

    /// For what cannot be undone.
    pub(crate) fn confirm(self, question: impl Display) -> Self {
        Self { question: question.to_string(), ..self }
    }
}
