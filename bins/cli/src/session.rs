//! One invocation's calls to the server, and the choice between JSON and text for their replies.

use std::cell::OnceCell;
use std::io::IsTerminal;
use std::ops::Deref;

use anyhow::{Result, bail, ensure};
use paperclip_client::{Client, Error};
use paperclip_core::control::{Agent, Object};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::connection::Connection;
use crate::failure::Failure;
use crate::{harmless, terminal, wording};

/// The longest page that the server gives.
pub(crate) const PAGE: usize = 1000;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The company's name, task prefix or id [default: the only one]
    #[arg(short = 'C', long, global = true, env = "PAPERCLIP_COMPANY_ID", hide_env_values = true)]
    pub(crate) company: Option<String>,

    /// Print the server's reply as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,

    /// Go ahead without asking
    #[arg(short, long, global = true)]
    pub(crate) yes: bool,

    #[command(flatten)]
    connection: Connection,
}

/// It stands for its record, whose text is safe to print.
pub(crate) struct Reply<T> {
    pub(crate) record: T,
    /// As it came.
    pub(crate) json: Value,
}

impl<T: DeserializeOwned> Reply<T> {
    pub(crate) fn new(json: Value) -> Result<Self> {
        Ok(Self { record: serde_json::from_value(harmless::value(&json)).map_err(Error::from)?, json })
    }
}

impl<T> Deref for Reply<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.record
    }
}

pub(crate) struct Session {
    pub(crate) client: Client,
    pub(crate) options: Options,
    me: OnceCell<Option<Agent>>,
}

impl Session {
    pub(crate) fn open(options: Options) -> Result<Self> {
        Ok(Self { client: options.connection.client()?, options, me: OnceCell::new() })
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Reply<T>> {
        Reply::new(self.client.get(path)?)
    }

    /// Every page of a list.
    pub(crate) fn all<T: DeserializeOwned>(&self, path: &str) -> Result<Reply<Vec<T>>> {
        self.first(usize::MAX, path)
    }

    pub(crate) fn first<T: DeserializeOwned>(&self, count: usize, path: &str) -> Result<Reply<Vec<T>>> {
        let separator = if path.contains('?') { '&' } else { '?' };
        let mut rows = Vec::new();
        loop {
            let (offset, limit) = (rows.len(), PAGE.min(count - rows.len()));
            let page: Vec<Value> =
                self.client.get(&format!("{path}{separator}limit={limit}&offset={offset}"))?;
            let is_last = page.len() != limit;
            rows.extend(page);
            if is_last || rows.len() >= count {
                return Reply::new(rows.into());
            }
        }
    }

    pub(crate) fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<Reply<T>> {
        Reply::new(self.client.post(path, body)?)
    }

    /// Posts to a route that takes no fields.
    pub(crate) fn act<T: DeserializeOwned>(&self, path: &str) -> Result<Reply<T>> {
        self.post(path, &Object::new())
    }

    pub(crate) fn patch<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<Reply<T>> {
        let body = serde_json::to_value(body)?;
        if body.as_object().is_some_and(|fields| fields.is_empty()) {
            bail!(Failure::Usage("There is nothing to change. --help lists the flags.".into()));
        }
        Reply::new(self.client.patch(path, body)?)
    }

    pub(crate) fn delete(&self, path: &str) -> Result<Reply<Value>> {
        Reply::new(self.client.call("DELETE", path, &[], Vec::new())?)
    }

    /// The calling agent, or none for the board.
    pub(crate) fn me(&self) -> Result<Option<&Agent>> {
        if let Some(known) = self.me.get() {
            return Ok(known.as_ref());
        }
        let me = match self.client.get("/agents/me") {
            Ok(json) => Some(Reply::new(json)?.record),
            // If the token is at fault, the next call says so.
            Err(Error::Refused { status: 401 | 403, .. }) => None,
            Err(error) => bail!(error),
        };
        Ok(self.me.get_or_init(|| me).as_ref())
    }

    /// Prints a reply, as `render` words it or else as JSON.
    pub(crate) fn show<T>(&self, reply: &Reply<T>, render: impl FnOnce(&T) -> Result<String>) -> Result<()> {
        if self.options.json { terminal::print_json(&reply.json) } else { terminal::print(&render(reply)?) }
    }

    /// Prints that a change was made.
    pub(crate) fn done<T>(&self, reply: &Reply<T>, sentence: impl FnOnce(&T) -> String) -> Result<()> {
        self.show(reply, |record| Ok(wording::success(&sentence(record))))
    }

    /// Whether there is somebody to answer a question.
    pub(crate) fn is_attended(&self) -> bool {
        std::io::stdin().is_terminal() && console::user_attended_stderr()
    }

    pub(crate) fn confirm(&self, question: &str) -> Result<()> {
        if self.options.yes {
            return Ok(());
        }
        if !self.is_attended() {
            bail!(Failure::Usage(format!(
                "{question} There is no terminal to ask on: pass --yes to go ahead."
            )));
        }
        // `Confirm` acts on a single key, and leaves the cursor hidden after Ctrl-C.
        let prompt = dialoguer::Input::<String>::new().with_prompt(format!("{question} [y/N]"));
        let answer = prompt.allow_empty(true).interact()?;
        ensure!(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"), "Nothing was changed.");
        Ok(())
    }
}
