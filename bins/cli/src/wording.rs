//! How values are put into words, the same in every command.

use std::fmt::Display;
use std::time::{Duration, UNIX_EPOCH};

use console::{Style, style};
use paperclip_core::control::diagnosis::{Finding, Severity};
use paperclip_core::control::view::CostTotals;
use paperclip_core::control::{Amount, Cents, Comment, Timestamp, Uuid, excerpt};

use crate::lookup::Roster;
use crate::terminal::{Sheet, indented};

/// Ids begin with the time, so it is their ends that differ.
pub(crate) fn short(id: impl Into<Uuid>) -> String {
    format!("{:08x}", id.into().as_u128() as u32)
}

/// Any text, as one line of bounded length.
pub(crate) fn line(text: &str) -> String {
    excerpt(&text.split_whitespace().collect::<Vec<_>>().join(" "), 200).to_string()
}

pub(crate) fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

pub(crate) fn ago(moment: Timestamp) -> String {
    let then = UNIX_EPOCH + Duration::from_micros(moment.micros().unsigned_abs());
    timeago::Formatter::new().convert(then.elapsed().unwrap_or_default())
}

/// With as many decimals as it takes, so that a fraction of a cent is not shown as nothing.
pub(crate) fn money(cents: Cents) -> String {
    let decimals = format!("{:08}", cents.0 % 100_000_000);
    format!("${}.{:0<2}", cents.0 / 100_000_000, decimals.trim_end_matches('0'))
}

/// An unknown price is never taken for zero.
pub(crate) fn spend(known: Cents, is_partly_unknown: bool) -> String {
    // A hundredth of a cent is as fine as a sum is read.
    let rounded = money(Cents(known.0.div_ceil(10_000).saturating_mul(10_000)));
    match (known.0, is_partly_unknown) {
        (_, false) => rounded,
        (0, _) => "unknown".to_owned(),
        _ => format!("{rounded} + unknown"),
    }
}

pub(crate) fn cost(totals: &CostTotals) -> String {
    totals.cost_cents.map_or("unknown".to_owned(), |known| spend(known, totals.is_partly_unknown()))
}

pub(crate) fn cap(cents: Amount) -> String {
    if cents.0 == 0 { "no cap".to_owned() } else { format!("{} a month", money(Cents::whole(cents))) }
}

/// A status of any kind, in the colour of what it means for the reader.
pub(crate) fn state(status: impl Display) -> String {
    let (word, plain) = (status.to_string(), Style::new());
    let colour = match word.as_str() {
        "active" | "achieved" | "approved" | "done" | "verified" | "succeeded" | "completed" | "ok"
        | "landed" => plain.green(),
        "running" | "in_progress" | "checking" | "landing" => plain.cyan(),
        "paused" | "pending" | "pending_approval" | "revision_requested" | "in_review" | "blocked"
        | "waiting" | "warning" | "scheduled_retry" | "interrupted" | "ready" | "pull_request" => {
            plain.yellow()
        }
        "error" | "failed" | "timed_out" | "rejected" | "stalled" | "hard_stop" => plain.red(),
        "cancelled" | "terminated" | "archived" | "backlog" | "parked" | "closed" | "skipped" => plain.dim(),
        _ => plain,
    };
    colour.apply_to(word).to_string()
}

pub(crate) fn success(sentence: &str) -> String {
    format!("{} {}", style("✓").green(), sentence.replace('\n', " "))
}

pub(crate) fn warning(sentence: &str) -> String {
    format!("{} {}", style("!").yellow().bold(), sentence.replace('\n', " "))
}

/// A cause, with its ways out beneath it.
pub(crate) fn advice(cause: &str, fixes: &[String]) -> String {
    let fixes: String =
        fixes.iter().map(|fix| format!("{} {}\n", style("→").dim(), fix.replace('\n', " "))).collect();
    format!("{}\n{}", cause.replace('\n', " "), indented(&fixes)).trim_end().to_owned()
}

pub(crate) fn findings<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> String {
    let worded = |finding: &Finding| {
        let mark = match finding.severity {
            Severity::Stalled => style("✗").red(),
            Severity::Warning => style("!").yellow(),
            Severity::Info => style("·").dim(),
        };
        advice(&format!("{mark} {}", finding.message), &finding.fixes) + "\n"
    };
    findings.into_iter().map(worded).collect()
}

pub(crate) fn add_comments(sheet: &mut Sheet, comments: &[Comment], roster: &Roster) {
    for comment in comments {
        let author =
            roster.name_or(comment.author_agent_id, comment.author_user_id.as_deref().unwrap_or("Paperclip"));
        let place = comment.place.as_ref().map(|place| format!(" on {place}")).unwrap_or_default();
        sheet
            .passage(&format!("{author} commented{place}, {}", ago(comment.created_at)), Some(&comment.body));
    }
}
