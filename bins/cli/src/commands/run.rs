//! `paperclip run`

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Result, bail};
use console::style;
use paperclip_core::control::view::{RunEvent, RunView};
use paperclip_core::control::{Entry, RunId, RunStatus, Usage};
use serde_json::Value;

use crate::connection::of_this_run;
use crate::failure::Failure;
use crate::lookup::{is_part_of, pick};
use crate::session::{PAGE, Reply, Session};
use crate::terminal::{self, Sheet, indented, table};
use crate::wording::{ago, cost, line, short, spend, state};

const LOOK_AGAIN: Duration = Duration::from_millis(250);

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the runs: queued ones, then the newest
    #[command(visible_alias = "ls")]
    List {
        /// Only this agent's
        #[arg(short, long)]
        agent: Option<String>,
        /// Only those about this task
        #[arg(long, conflicts_with = "agent")]
        task: Option<String>,
        /// Only those that are live or queued
        #[arg(long, conflicts_with_all = ["agent", "task"])]
        live: bool,
        /// The most to list
        #[arg(short = 'L', long, value_name = "N", default_value = "20")]
        limit: NonZeroUsize,
    },
    /// Show how a run went
    #[command(alias = "view")]
    Show(Which),
    /// Print a run's transcript
    Logs {
        #[command(flatten)]
        which: Which,
        /// Keep printing until the run ends, and fail unless it succeeds
        #[arg(short, long)]
        follow: bool,
    },
    /// Stop a run
    Cancel(Which),
}

#[derive(clap::Args)]
pub(crate) struct Which {
    /// A run's id or its last digits, or an agent or a task for its latest run [default: the latest]
    run: Option<String>,
}

impl Command {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::List { agent, task, live, limit } => {
                let path = match (session.agent_id(agent.as_deref())?, session.issue_id(task.as_deref())?) {
                    (Some(agent), _) => session.at(&format!("heartbeat-runs?agentId={agent}"))?,
                    (_, Some(task)) => format!("/issues/{task}/runs"),
                    _ => session.at(if live { "live-runs" } else { "heartbeat-runs" })?,
                };
                session.show(&session.first::<RunView>(limit.get(), &path)?, |runs| list(session, runs))
            }
            Self::Show(which) => {
                session.show(&read(session, which.find(session)?)?, |run| sheet(session, run))
            }
            Self::Logs { which, follow } => logs(session, which.find(session)?, follow),
            Self::Cancel(which) => {
                let run = read(session, which.find(session)?)?;
                let roster = session.roster(run.company_id)?;
                session.confirm(&format!("Stop run {} of {}?", short(run.id), roster.name(run.agent_id)))?;
                let stopped = session.act::<RunView>(&format!("/heartbeat-runs/{}/cancel", run.id))?;
                session.done(&stopped, |run| format!("Run {}: {}.", short(run.id), standing(run)))
            }
        }
    }
}

impl Which {
    fn find(self, session: &Session) -> Result<RunId> {
        let wanted = self.run.or_else(|| of_this_run("PAPERCLIP_RUN_ID"));
        if let Some(id) = wanted.as_ref().and_then(|wanted| wanted.parse().ok()) {
            return Ok(id);
        }
        let recent = |path: &str| anyhow::Ok(session.first::<RunView>(PAGE, path)?.record);
        let mut runs = recent(&session.at("heartbeat-runs")?)?;
        if let Some(wanted) = wanted {
            if runs.iter().any(|run| is_part_of(run.id.into(), &wanted)) {
                return Ok(pick(runs, &wanted)?.id);
            }
            runs = if let Ok(agent) = session.agent(&wanted) {
                recent(&session.at(&format!("heartbeat-runs?agentId={}", agent.id))?)?
            } else if let Ok(task) = session.issue(Some(&wanted)) {
                recent(&format!("/issues/{}/runs", task.id))?
            } else {
                let advice = "See `paperclip run list`; an old run needs its whole id.";
                bail!(Failure::NotFound(format!("`{wanted}` names no recent run, agent or task. {advice}")));
            };
        }
        // A live run is of more interest than one that is queued behind it.
        let latest = runs.iter().find(|run| run.status == RunStatus::Running).or(runs.first());
        let none =
            || Failure::NotFound("There has been no run yet. `paperclip status` says why.".into()).into();
        latest.map(|run| run.id).ok_or_else(none)
    }
}

fn read(session: &Session, run: RunId) -> Result<Reply<RunView>> {
    session.get(&format!("/heartbeat-runs/{run}"))
}

fn standing(run: &RunView) -> String {
    state(run.status) + &run.hold.map(|hold| format!(" (held: {hold})")).unwrap_or_default()
}

fn list(session: &Session, runs: &[RunView]) -> Result<String> {
    let Some(first) = runs.first() else { return Ok("There is no such run.".to_owned()) };
    let roster = session.roster(first.company_id)?;
    let rows = runs.iter().map(|run| {
        let reason = run.context_snapshot.wake_reason.map(|reason| reason.to_string()).unwrap_or_default();
        let (spent, started) = (run.usage_json.as_ref().map(cost), run.started_at.map(ago));
        let agent = roster.name(run.agent_id).to_owned();
        [short(run.id), standing(run), agent, reason, spent.unwrap_or_default(), started.unwrap_or_default()]
    });
    Ok(table(["ID", "STATUS", "AGENT", "REASON", "COST", "STARTED"], rows, ""))
}

fn sheet(session: &Session, run: &RunView) -> Result<String> {
    // Its task may have been deleted since.
    let task = run.context_snapshot.issue_id.and_then(|task| session.issue(Some(&task.to_string())).ok());
    let took = run.finished_at.zip(run.started_at).map(|(end, start)| format!("{:.1?}", end.since(start)));
    Ok(Sheet::new(&format!(
        "Run {} of {}",
        short(run.id),
        session.roster(run.company_id)?.name(run.agent_id)
    ))
    .field("Id", run.id)
    .field("Status", standing(run))
    .optional("Reason", run.context_snapshot.wake_reason)
    .optional("Task", task.map(|task| format!("{} {}", task.identifier, line(&task.title))))
    .field("Attempt", run.attempt)
    .optional("Started", run.started_at.map(ago))
    .optional("Took", took)
    .optional("Exit code", run.exit_code)
    .optional("Cost", run.usage_json.as_ref().map(cost))
    .passage("Error", run.error.as_ref())
    .passage("Last output", run.stdout_excerpt.as_ref())
    .hint(&format!("Read all of it with `paperclip run logs {}`.", short(run.id)))
    .text())
}

fn logs(session: &Session, id: RunId, follow: bool) -> Result<()> {
    let mut run = read(session, id)?;
    if follow {
        let _spinner = terminal::spinner("Waiting for the run to start");
        while matches!(run.status, RunStatus::Queued | RunStatus::ScheduledRetry) {
            std::thread::sleep(LOOK_AGAIN);
            run = read(session, id)?;
        }
    }
    let (mut seen, mut gathered) = (0, Vec::new());
    loop {
        // The run was read first, so if it has ended, these pages hold all that it said.
        let page: Vec<Value> =
            session.client.get(&format!("/heartbeat-runs/{id}/events?afterSeq={seen}&limit={PAGE}"))?;
        let is_last = page.len() < PAGE;
        for json in page {
            let event = Reply::<RunEvent>::new(json)?;
            seen = event.seq;
            match (session.options.json, follow) {
                (true, true) => terminal::print_json_line(&event.json)?,
                (true, false) => gathered.push(event.json),
                (false, _) => terminal::write(&entry(&event.payload))?,
            }
        }
        if is_last && (!follow || run.finished_at.is_some()) {
            break;
        }
        if is_last {
            std::thread::sleep(LOOK_AGAIN);
            run = read(session, id)?;
        }
    }
    if session.options.json && !follow {
        return terminal::print_json(&gathered.into());
    }
    let ending = format!("Run {}: {}. {}", short(id), run.status, run.error.as_deref().unwrap_or_default());
    if follow && run.status != RunStatus::Succeeded {
        bail!(ending);
    }
    terminal::remark(&style(ending).for_stderr().dim().to_string());
    Ok(())
}

fn entry(entry: &Entry) -> String {
    match entry {
        Entry::Log { .. } | Entry::Text { .. } => entry.to_string(),
        Entry::ToolCall { name, input, .. } => format!("{} {input}\n", style(format!("→ {name}")).cyan()),
        Entry::ToolResult { text, failed: false, .. } => format!("{}\n", style(indented(text)).dim()),
        Entry::ToolResult { text, .. } => {
            format!("{}\n", style(indented(&format!("Failed: {text}"))).yellow())
        }
        Entry::Refusal { code, text, .. } => {
            format!("{} {}\n", style(format!("✗ REFUSED ({code})")).red().bold().reverse(), style(text).red())
        }
        Entry::Usage(Usage { model, tokens, cost_cents, .. }) => {
            let read = [tokens.input_tokens, tokens.cached_input_tokens, tokens.cache_write_tokens];
            let read: u64 = read.into_iter().map(u64::from).sum();
            let price = cost_cents.map_or("price unknown".to_owned(), |cents| spend(cents, false));
            format!(
                "{}\n",
                style(format!("{model}: {read} tokens in, {} out, {price}", tokens.output_tokens)).dim()
            )
        }
    }
}
