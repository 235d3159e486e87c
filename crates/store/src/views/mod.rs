//! What callers can read. Each starts by checking that the caller may see its subject.

mod agents;
mod approvals;
mod briefing;
mod companies;
mod issues;
mod runs;
