//! `paperclip doctor`: whether the server and this machine are ready to run agents, and the fix for each thing that is not.
//!
//! It sees this machine as its own user and environment do. Of what a program prints, it repeats only a version.

mod needs;
mod programs;

use std::path::Path;
use std::process::{Output, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use console::style;
use paperclip_client::Error;
use paperclip_sandbox::{Means, Sandbox};
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::needs::Needs;
use crate::failure::Failure;
use crate::session::Session;
use crate::wording::{advice, count};
use crate::{connection, harmless, terminal};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const OLDEST_GIT: [u32; 2] = [2, 38];

/// A program's first start can be slow.
const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    /// It is not there, and nothing needs it.
    Unused,
    Warning,
    /// Something that is needed is broken.
    Error,
}

#[derive(Serialize)]
struct Check {
    name: String,
    level: Level,
    message: String,
    fix: Option<String>,
}

impl Check {
    fn ok(name: &str, message: impl Into<String>) -> Self {
        Self { name: name.to_owned(), level: Level::Ok, message: message.into(), fix: None }
    }

    fn lacking(level: Level, name: &str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { level, fix: Some(fix.into()), ..Self::ok(name, message) }
    }

    fn text(&self) -> String {
        let mark = match self.level {
            Level::Ok => style("✓").green(),
            Level::Unused => style("·").dim(),
            Level::Warning => style("!").yellow(),
            Level::Error => style("✗").red(),
        };
        let fix = self.fix.as_deref().filter(|_| self.level != Level::Unused).map(harmless::text);
        let said = harmless::text(&format!("{}: {}", self.name, self.message));
        advice(&format!("{mark} {said}"), fix.as_slice()) + "\n"
    }
}

pub(crate) fn run(session: Result<Session>, as_json: bool) -> Result<()> {
    let mut checks = Vec::new();
    let needs = session.and_then(|session| check_server(&session, &mut checks)).unwrap_or_else(|error| {
        checks.push(server_failure(&error));
        Needs::default()
    });
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        checks.extend([check_sandbox().await, check_git(&needs).await]);
        checks.extend(programs::check_all(&needs).await);
    });
    let failed = checks.iter().filter(|check| check.level == Level::Error).count();
    if as_json {
        terminal::print_json(&json!({"ok": failed == 0, "checks": checks}))?;
    } else {
        terminal::print(&checks.iter().map(Check::text).collect::<String>())?;
    }
    ensure!(failed == 0, "{} failed.", count(failed, "check"));
    Ok(())
}

fn check_server(session: &Session, checks: &mut Vec<Check>) -> Result<Needs> {
    #[derive(Deserialize)]
    struct Health {
        version: String,
    }
    let version = session.get::<Health>("/health")?.record.version;
    let found = format!("Version {version} answers at {}.", session.client.url());
    checks.push(if version == VERSION {
        Check::ok("Server", found)
    } else {
        let message = format!("{found} This command is version {VERSION}.");
        Check::lacking(Level::Warning, "Server", message, "Install the same release of both.")
    });
    if let Some(agent) = session.me()? {
        let message =
            format!("It is the key of the agent {}, and cannot see what other agents need.", agent.name);
        checks.push(Check::lacking(Level::Warning, "Token", message, "Pass a board token with --token."));
        return Ok(Needs::default());
    }
    let needs = Needs::ask(session)?;
    checks.push(Check::ok("Token", "The server accepts it."));
    Ok(needs)
}

fn server_failure(error: &anyhow::Error) -> Check {
    let failed = |name, message: &str, fix: &str| Check::lacking(Level::Error, name, message, fix);
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(Error::Unreachable { url, cause }), _) => failed(
            "Server",
            &format!("Nothing answers at {url}: {cause}."),
            "Start it with `paperclip-server`, or give its address with --api-url.",
        ),
        (Some(Error::Refused { status: 401 | 403, .. }), _) => {
            failed("Token", "It is not accepted.", connection::token_refused())
        }
        (_, Some(Failure::NoToken(how))) => failed("Token", "None can be used.", how),
        _ => failed("Server", &format!("{error:#}"), "Check --api-url, and the server's log."),
    }
}

async fn check_sandbox() -> Check {
    let means = Sandbox::probe(&Sandbox::own_binary(), None).await.means;
    let message = match means.filter(|means| means.can_confine()) {
        Some(Means { seatbelt: true, .. }) => "It works, with Seatbelt.",
        Some(Means { namespaces: true, .. }) => "It works, with Landlock and namespaces.",
        Some(_) => "It works, with Landlock alone. A run in `workspace` has $TMPDIR, but no /tmp.",
        None => {
            let message = "This machine offers none, so agents can read the data folder.";
            let fix = format!("Run the worker where it has {}.", Means::NEEDED);
            return Check::lacking(Level::Warning, "Sandbox", message, fix);
        }
    };
    Check::ok("Sandbox", message)
}

async fn check_git(needs: &Needs) -> Check {
    let [major, minor] = OLDEST_GIT;
    let problem = match which::which("git") {
        Err(_) => "It is not on the PATH.".to_owned(),
        Ok(file) => match version_of(&file).await {
            Some(version) if is_at_least(&version, OLDEST_GIT) => {
                return Check::ok("git", format!("Version {version} is at {}.", file.display()));
            }
            Some(version) => format!("Version {version}, at {}, is too old.", file.display()),
            None => format!("`{} --version` fails.", file.display()),
        },
    };
    let how = if cfg!(target_os = "macos") { "`brew install git`" } else { "your system's packages" };
    let fix = format!("Install git {major}.{minor} or later, with {how}.");
    match &needs.git_for {
        Some(project) => {
            Check::lacking(Level::Error, "git", format!("{problem} The project {project} needs it."), fix)
        }
        None => Check::lacking(
            Level::Warning,
            "git",
            format!("{problem} A project with files will need it."),
            fix,
        ),
    }
}

fn is_at_least(version: &str, oldest: [u32; 2]) -> bool {
    version.split('.').map(|part| part.parse::<u32>().unwrap_or(0)).ge(oldest)
}

/// None if it does not start, fails or takes too long.
async fn output_of(file: &Path, args: &[&str]) -> Option<Output> {
    let mut command = tokio::process::Command::new(file);
    command.args(args).stdin(Stdio::null()).kill_on_drop(true);
    // These hold the board's token, which is no business of that program's.
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("PAPERCLIP_"))
    {
        command.env_remove(name);
    }
    tokio::time::timeout(PATIENCE, command.output()).await.ok()?.ok().filter(|output| output.status.success())
}

/// The first number such as `2.39.5` that `--version` prints. None if that fails.
async fn version_of(file: &Path) -> Option<String> {
    let Output { stdout, stderr, .. } = output_of(file, &["--version"]).await?;
    let printed = String::from_utf8_lossy(&[stdout, stderr].join(&b' ')).into_owned();
    let mut numbers =
        printed.split(|c: char| !c.is_ascii_digit() && c != '.').map(|word| word.trim_matches('.'));
    Some(numbers.find(|number| number.contains('.')).unwrap_or("unknown").to_owned())
}
