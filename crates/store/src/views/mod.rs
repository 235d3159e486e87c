//! What callers can read. Each starts by checking that the caller may see its subject.

mod agents;
mod approvals;
mod briefing;
mod budgets;
mod chats;
mod companies;
mod deliverables;
mod diagnosis;
mod digest;
mod export;
mod issues;
mod pages;
mod routines;
mod runs;
mod skills;
mod work;

pub use deliverables::Packed;
