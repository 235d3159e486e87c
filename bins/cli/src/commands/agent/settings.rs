//! The flags that describe an agent.

use std::path::PathBuf;

use anyhow::Result;
use paperclip_core::control::agents::AgentFields;
use paperclip_core::control::{AdapterType, Amount, Object, Sandbox};
use serde_json::Value;

use crate::input;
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
    pub(super) fn fields(self, session: &Session, name: Option<String>) -> Result<AgentFields> {
        let mut config: Object = self.config.into_iter().collect();
        config.extend(self.model.map(|model| ("model".to_owned(), model.into())));
        config.extend(self.sandbox.map(|sandbox| ("sandbox".to_owned(), sandbox.as_str().into())));
        if let Some((command, args)) = self.program.split_first() {
            config
                .extend([("command".to_owned(), command.as_str().into()), ("args".to_owned(), args.into())]);
        }
        if !self.secret.is_empty() {
            config.insert("requiredSecrets".to_owned(), self.secret.into());
        }
        let from_file = self.instructions_file.as_deref().map(input::file).transpose()?;
        Ok(AgentFields {
            name,
            role: self.role,
            title: self.title.map(Some),
            reports_to: session.agent_id(self.reports_to.as_deref())?.map(Some),
            capabilities: self.capabilities.map(Some),
            instructions: self.instructions.or(from_file).map(Some),
            adapter_type: self.adapter.map(|adapter| adapter.to_string()),
            adapter_config: (!config.is_empty()).then_some(config),
            pool: self.pool,
            budget_monthly_cents: self.budget,
            ..AgentFields::default()
        })
    }
}
