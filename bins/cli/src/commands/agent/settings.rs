//! The flags that describe an agent.

use std::path::PathBuf;

use anyhow::Result;
use paperclip_core::control::{AdapterType, Amount, Object, Sandbox};
use serde_json::{Value, json};

use crate::input::{self, given};
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Settings {
    /// Such as ceo, cto or engineer
    #[arg(long)]
    role: Option<String>,
    /// Its job title
    #[arg(long)]
    title: Option<String>,
    /// Its manager
    #[arg(long, value_name = "AGENT")]
    reports_to: Option<String>,
    /// What it is good at, for its manager to read
    #[arg(long, value_name = "TEXT")]
    capabilities: Option<String>,
    /// What opens each of its prompts; - reads standard input
    #[arg(long, value_name = "TEXT", value_parser = input::text)]
    instructions: Option<String>,
    /// The same, from a file
    #[arg(long, value_name = "FILE", conflicts_with = "instructions")]
    instructions_file: Option<PathBuf>,
    /// claude_local, codex_local, gemini_local, opencode_local, acp, llm, http, process, and others
    #[arg(long, value_name = "TYPE")]
    adapter: Option<AdapterType>,
    /// The model that it runs on
    #[arg(long)]
    model: Option<String>,
    /// workspace, guarded or off [default: workspace, or guarded for process]
    #[arg(long, value_name = "MODE")]
    sandbox: Option<Sandbox>,
    /// Any other setting of its adapter, as JSON or plain text; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = input::setting)]
    config: Vec<(String, Value)>,
    /// Every secret that it needs; repeatable
    #[arg(long, value_name = "NAME")]
    secret: Vec<String>,
    /// The pool of workers that runs it
    #[arg(long)]
    pool: Option<String>,
    /// The most that it may spend in a month
    #[arg(long, value_name = "DOLLARS", value_parser = input::dollars)]
    budget: Option<Amount>,
    /// The program that it runs, with its arguments
    #[arg(last = true)]
    program: Vec<String>,
}

impl Settings {
    pub(super) fn fields(self, session: &Session, name: Option<String>) -> Result<Value> {
        let mut config: Object = self.config.into_iter().collect();
        config.extend(self.model.map(|model| ("model".to_owned(), json!(model))));
        config.extend(self.sandbox.map(|sandbox| ("sandbox".to_owned(), json!(sandbox))));
        if let Some((command, args)) = self.program.split_first() {
            config.extend([("command".to_owned(), json!(command)), ("args".to_owned(), json!(args))]);
        }
        if !self.secret.is_empty() {
            config.insert("requiredSecrets".to_owned(), json!(self.secret));
        }
        let from_file = self.instructions_file.as_deref().map(input::file).transpose()?;
        Ok(given(json!({
            "name": name,
            "role": self.role,
            "title": self.title,
            "reportsTo": session.agent_id(self.reports_to.as_deref())?,
            "capabilities": self.capabilities,
            "instructions": self.instructions.or(from_file),
            "adapterType": self.adapter,
            "adapterConfig": (!config.is_empty()).then_some(config),
            "pool": self.pool,
            "budgetMonthlyCents": self.budget,
        })))
    }
}
