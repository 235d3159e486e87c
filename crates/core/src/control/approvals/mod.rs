//! Requests: made, routed, decided, and followed up when nobody answers.

mod answer;
mod decision;
mod denials;
mod escalation;
mod question;
mod request;
mod review;
mod routing;
mod strategy;

pub use answer::{Reason, Response, apply_default, supersede_question, withdraw_question};
pub use decision::{Case, Decision, ReviewTurn, cancel, decide, settle};
pub use denials::{DenialFacts, ask_to_allow};
pub use escalation::{EscalateTo, Escalation, EscalationInput, escalate, escalate_on_request};
pub use question::{AskFacts, NewQuestion, ask_question};
pub use request::{Links, NewApproval, RequestFacts, Resubmission, create, hire_in, restate_hire, resubmit};
pub(super) use request::{blank, open};
pub use review::hold;
pub use routing::{Chain, EscalationPath, bypass, pass_up, reroute, time_out};
pub use strategy::{NEW_AGENTS, hires_in};
