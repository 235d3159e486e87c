//! What callers can read. Each starts by checking that the caller may see its subject.

mod agents;
mod approvals;
mod board;
mod briefing;
mod budgets;
mod companies;
mod diagnosis;
mod export;
mod issues;
mod runs;
mod skills;
mod work;
