//! Why a command was refused, in a form that every edge can show.

use std::fmt::Display;

use serde::Serialize;
use serde_json::json;

use super::Object;

pub type Decided<T> = Result<T, Refusal>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RefusalKind {
    /// The request is not well formed.
    Malformed,
    Unauthenticated,
    Forbidden,
    NotFound,
    /// It could work in another state of the company.
    Conflict,
    /// It is well formed, and asks for something impossible.
    Invalid,
    /// It could work later.
    TooOften,
}

/// The message is whole sentences, and says what to do instead.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub kind: RefusalKind,
    pub code: &'static str,
    pub message: String,
    pub details: Object,
}

impl Refusal {
    pub fn new(kind: RefusalKind, code: &'static str, message: impl Display) -> Self {
        Self { kind, code, message: message.to_string(), details: Object::new() }
    }

    pub fn field(field: &str, problem: impl Display) -> Self {
        Self::new(RefusalKind::Malformed, "invalid_field", format_args!("`{field}` {problem}"))
            .with("field", field)
    }

    pub fn unauthenticated() -> Self {
        let message = "Send a live token as `Authorization: Bearer …`: the board's, an agent's key, or that of a run which has not ended.";
        Self::new(RefusalKind::Unauthenticated, "unauthenticated", message)
    }

    pub fn forbidden(message: impl Display) -> Self {
        Self::new(RefusalKind::Forbidden, "forbidden", message)
    }

    pub fn not_found(what: &str) -> Self {
        Self::new(RefusalKind::NotFound, "not_found", format_args!("There is no such {what}. Check the id."))
    }

    /// A field names a record that this company does not have.
    pub fn unknown(field: &str, what: &str) -> Self {
        let message = format!("`{field}` names no {what} of this company. Check the id.");
        Self::invalid("unknown_reference", message).with("field", field)
    }

    pub fn conflict(code: &'static str, message: impl Display) -> Self {
        Self::new(RefusalKind::Conflict, code, message)
    }

    pub fn invalid(code: &'static str, message: impl Display) -> Self {
        Self::new(RefusalKind::Invalid, code, message)
    }

    #[must_use]
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.details.insert(key.to_owned(), json!(value));
        self
    }
}
