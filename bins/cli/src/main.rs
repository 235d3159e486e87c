//! `paperclip`: the API from a terminal or from an agent's script.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use paperclip_client::Client;
use serde_json::Value;

#[derive(Parser)]
#[command(name = "paperclip", version, about)]
struct Args {
    /// The server's address
    #[arg(
        long,
        global = true,
        env = "PAPERCLIP_API_URL",
        value_name = "URL",
        default_value = "http://127.0.0.1:3100"
    )]
    api_url: String,

    /// A board token or an agent's key [default: PAPERCLIP_BOARD_TOKEN, or the local server's token]
    #[arg(long, global = true, env = "PAPERCLIP_API_KEY", hide_env_values = true)]
    token: Option<String>,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Call any route, and print its answer as JSON
    Api {
        /// GET, POST, PATCH or DELETE
        method: String,
        /// The path after /api, such as /companies
        path: String,
        /// JSON, or - to read it from standard input
        body: Option<String>,
    },
}

impl Args {
    fn token(&self) -> Result<String> {
        // An agent must never fall back on the board's rights.
        if std::env::var_os("PAPERCLIP_RUN_ID").is_some() {
            return std::env::var("PAPERCLIP_API_KEY").context("Inside a run, PAPERCLIP_API_KEY must be set");
        }
        if let Some(token) = self.token.clone().or_else(|| std::env::var("PAPERCLIP_BOARD_TOKEN").ok()) {
            return Ok(token);
        }
        let local = ["http://127.0.0.1:", "http://localhost:", "http://[::1]:"]
            .iter()
            .any(|start| self.api_url.starts_with(start));
        anyhow::ensure!(local && !self.api_url.contains('@'), "A server on another machine needs --token.");
        let folder = std::env::var_os("PAPERCLIP_DATA_DIR")
            .map(PathBuf::from)
            .or_else(|| Some(dirs::data_dir()?.join("paperclip")));
        let file = folder.unwrap_or_default().join("board-token");
        let token = std::fs::read_to_string(&file);
        token.with_context(|| {
            format!(
                "There is no token. Start `paperclip-server` once, or pass --token. {} cannot be read",
                file.display()
            )
        })
    }
}

fn run(args: &Args) -> Result<()> {
    let Command::Api { method, path, body } = &args.command;
    let mut bytes = body.clone().unwrap_or_default().into_bytes();
    if bytes == b"-" {
        bytes.clear();
        std::io::stdin().read_to_end(&mut bytes).context("Standard input cannot be read")?;
    }
    let path = format!("/{}", path.strip_prefix("/api/").unwrap_or(path).trim_start_matches('/'));
    let answer: Value = Client::new(&args.api_url, Some(args.token()?.trim())).call(
        &method.to_uppercase(),
        &path,
        &[],
        bytes,
    )?;
    match writeln!(std::io::stdout(), "{}", harmless(&format!("{answer:#}"))) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Writes control characters as JSON escapes, so that no agent's text can drive the terminal.
fn harmless(text: &str) -> String {
    let escaped = |c: char| {
        if c.is_control() && c != '\n' { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() }
    };
    text.chars().map(escaped).collect()
}

fn main() -> ExitCode {
    run(&Args::parse()).map_or_else(
        |error| {
            eprintln!("paperclip: {}", harmless(&format!("{error:#}")));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
