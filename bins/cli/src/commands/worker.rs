//! `paperclip worker`

use anyhow::Result;
use paperclip_core::control::view::{WorkerTokenView, WorkerView};
use paperclip_core::control::workers::{NewWorkerToken, command_line};
use paperclip_core::control::{DEFAULT_POOL, WorkerToken};

use crate::lookup::pick;
use crate::session::Session;
use crate::terminal::{self, table};
use crate::wording::{ago, line, short};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the workers
    #[command(visible_alias = "ls")]
    List,
    /// Let a worker in from another machine
    #[command(subcommand)]
    Token(TokenCommand),
}

#[derive(clap::Subcommand)]
pub(crate) enum TokenCommand {
    /// List the tokens, the revoked ones too
    #[command(visible_alias = "ls")]
    List,
    /// Make a token, and print once the line that starts a worker with it
    Create {
        /// The machine's name
        name: String,
        /// A pool that it may serve; repeat it, or separate names with commas
        #[arg(long, value_name = "NAME", value_delimiter = ',', default_value = DEFAULT_POOL)]
        pool: Vec<String>,
        /// A company that it may serve; repeatable [default: every company]
        #[arg(long = "for", value_name = "COMPANY")]
        companies: Vec<String>,
    },
    /// Revoke a token. Its workers stop, and their work is queued again
    #[command(visible_alias = "revoke")]
    Delete {
        /// The token's name or id
        name: String,
    },
}

fn worker_row(WorkerView { worker, alive, live_runs, name }: &WorkerView) -> [String; 6] {
    [
        name.as_deref().map_or("with the database".to_owned(), line),
        if *alive { "online" } else { "silent" }.to_owned(),
        line(&worker.pools.join(", ")),
        if worker.has_sandbox { "yes" } else { "none" }.to_owned(),
        format!("{live_runs} of {}", worker.slots),
        ago(worker.last_seen_at),
    ]
}

fn token_row(token: &WorkerToken) -> [String; 5] {
    [
        short(token.id),
        line(&token.name),
        line(&token.pools.join(", ")),
        token.company_ids.as_ref().map_or("all".to_owned(), |companies| companies.len().to_string()),
        token.revoked_at.map_or("active".to_owned(), |at| format!("revoked {}", ago(at))),
    ]
}

impl Command {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Token(command) => command.run(session),
            Self::List => session.show(&session.get::<Vec<WorkerView>>("/workers")?, |workers| {
                Ok(table(
                    ["WORKER", "STATE", "POOLS", "SANDBOX", "SLOTS IN USE", "LAST SEEN"],
                    workers.iter().filter(|view| !view.worker.pools.is_empty()).map(worker_row),
                    "No worker is running. Add one with `paperclip worker token create NAME`.",
                ))
            }),
        }
    }
}

impl TokenCommand {
    fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::List => session.show(&session.all::<WorkerToken>("/worker-tokens")?, |tokens| {
                Ok(table(
                    ["ID", "NAME", "POOLS", "COMPANIES", "STATE"],
                    tokens.iter().map(token_row),
                    "There is no worker token. Make one with `paperclip worker token create NAME`.",
                ))
            }),
            Self::Create { name, pool, companies } => {
                let company_id = |name: &String| Ok(pick(session.companies()?.record, name)?.id);
                let ids = companies.iter().map(company_id).collect::<Result<Vec<_>>>()?;
                let input =
                    NewWorkerToken { name, pools: pool, company_ids: (!ids.is_empty()).then_some(ids) };
                session.show(&session.post::<WorkerTokenView>("/worker-tokens", &input)?, |made| {
                    terminal::remark("Paste this line on the other machine. It is not shown again.");
                    Ok(command_line(session.client.url(), made.token.as_deref().unwrap_or_default()))
                })
            }
            Self::Delete { name } => {
                let mut tokens = session.all::<WorkerToken>("/worker-tokens")?.record;
                tokens.retain(|token| token.revoked_at.is_none());
                let WorkerToken { id, name, .. } = pick(tokens, &name)?;
                session.confirm(&format!("Revoke the token {}, and stop its workers?", line(&name)))?;
                session
                    .done(&session.delete(&format!("/worker-tokens/{id}"))?, |_| format!("Revoked {name}."))
            }
        }
    }
}
