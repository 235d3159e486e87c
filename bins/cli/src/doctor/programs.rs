//! The coding agents' programs, and their logins. A login is only looked for: a run shows whether it is accepted.

use std::path::{Path, PathBuf};

use paperclip_core::control::AdapterType;
use paperclip_core::control::agents::adapter::Preset;

use super::needs::{Needs, Use};
use super::{Check, Level, output_of, version_of};

struct Coder {
    adapter_type: AdapterType,
    name: &'static str,
    command: &'static str,
    /// Completes "Install it".
    install: &'static str,
    /// Any of these variables does in the place of a login.
    keys: Vec<&'static str>,
    /// The file that a worker lends to runs.
    login_file: Option<PathBuf>,
    /// What that file holds only if it holds a login.
    login_mark: &'static str,
    /// The arguments with which it succeeds only if it is logged in, wherever it keeps that.
    status: Option<&'static [&'static str]>,
    log_in: String,
    /// The way to a login that a worker can lend, for one that is kept in a keychain.
    make_lendable: &'static str,
}

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !["", "0", "false"].iter().any(|off| value == *off))
}

fn in_home(path: &str) -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(path))
}

fn in_folder(variable: &str, usual: &str, file: &str) -> Option<PathBuf> {
    Some(std::env::var_os(variable).map(PathBuf::from).or_else(|| in_home(usual))?.join(file))
}

fn coders() -> impl Iterator<Item = Coder> {
    let claude = Coder {
        adapter_type: AdapterType::ClaudeLocal,
        name: "Claude Code",
        command: "claude",
        install: "with `npm install -g @anthropic-ai/claude-code`",
        keys: vec![
            "ANTHROPIC_API_KEY",
            "ANTHROPIC_AUTH_TOKEN",
            "CLAUDE_CODE_OAUTH_TOKEN",
            "CLAUDE_CODE_USE_BEDROCK",
            "CLAUDE_CODE_USE_FOUNDRY",
            "CLAUDE_CODE_USE_VERTEX",
        ],
        login_file: in_folder("CLAUDE_CONFIG_DIR", ".claude", ".credentials.json"),
        login_mark: "claudeAiOauth",
        status: Some(&["auth", "status"]),
        log_in: "Run `claude` and log in".to_owned(),
        make_lendable: "Run `claude setup-token`, and start the worker with that token in CLAUDE_CODE_OAUTH_TOKEN",
    };
    let codex = Coder {
        adapter_type: AdapterType::CodexLocal,
        name: "Codex",
        command: "codex",
        install: "with `npm install -g @openai/codex`",
        keys: vec!["CODEX_API_KEY"],
        login_file: in_folder("CODEX_HOME", ".codex", "auth.json"),
        login_mark: "\"",
        status: Some(&["login", "status"]),
        log_in: "Run `codex login`".to_owned(),
        make_lendable: "Set `cli_auth_credentials_store = \"file\"` in Codex's config.toml, and log in again",
    };
    [claude, codex].into_iter().chain(Preset::ALL.iter().map(Coder::from))
}

impl From<&Preset> for Coder {
    fn from(&Preset { adapter_type, name, command, install, variables, .. }: &Preset) -> Self {
        let is_key = |variable: &&str| variable.ends_with("_KEY") || variable.ends_with("_TOKEN");
        let login_file = match adapter_type {
            AdapterType::GeminiLocal => in_home(".gemini/oauth_creds.json"),
            AdapterType::OpencodeLocal => in_home(".local/share/opencode/auth.json"),
            AdapterType::QwenLocal => in_home(".qwen/oauth_creds.json"),
            _ => None,
        };
        let log_in = match login_file {
            Some(_) => format!("Run `{command}` and log in"),
            None => format!("Log in with `{command}` and give its agents the sandbox `guarded`"),
        };
        let keys = variables.iter().copied().filter(is_key).collect();
        let (login_mark, status, make_lendable) = ("\"", None, "");
        Self {
            adapter_type,
            name,
            command,
            install,
            keys,
            login_file,
            login_mark,
            status,
            log_in,
            make_lendable,
        }
    }
}

/// As a sentence, with a space before it.
fn needed_by(uses: &[&Use]) -> String {
    match uses {
        [] => " No agent here needs it.".to_owned(),
        [only] => format!(" The agent {} needs it, in {}.", only.agent, only.company),
        [first, ..] => {
            format!(" {} agents need it, such as {} in {}.", uses.len(), first.agent, first.company)
        }
    }
}

fn level_for(uses: &[&Use], otherwise: Level) -> Level {
    if uses.is_empty() { otherwise } else { Level::Error }
}

/// Whether the worker would find its program as this command does.
fn is_on_our_path(wanted: &Use) -> bool {
    !wanted.program.env.contains_key("PATH") && wanted.program.cwd.is_none()
}

pub(super) async fn check_all(needs: &Needs) -> Vec<Check> {
    let mut checks = Vec::new();
    for coder in coders() {
        let is_its = |wanted: &&Use| {
            wanted.adapter_type == coder.adapter_type
                && wanted.program.command.as_deref().is_none_or(|command| command == coder.command)
                && !wanted.program.env.contains_key("PATH")
        };
        checks.extend(coder.check(&needs.uses.iter().filter(is_its).collect::<Vec<_>>()).await);
    }
    checks.extend(needs.uses.iter().filter(|wanted| is_on_our_path(wanted)).filter_map(check_own_command));
    checks
}

/// It is looked for and never started, since an agent may have chosen it.
fn check_own_command(wanted: &Use) -> Option<Check> {
    let is_checked = |command: &&str| {
        coders().any(|coder| coder.command == *command && coder.adapter_type == wanted.adapter_type)
    };
    let command = wanted.program.command.as_deref().filter(|command| !is_checked(command))?;
    which::which(command).is_err().then(|| {
        let message = format!("Its command `{command}` was not found.");
        let fix = "Install it, or correct `adapterConfig.command`.";
        Check::lacking(Level::Error, &format!("Agent {}", wanted.agent), message, fix)
    })
}

impl Coder {
    async fn check(&self, uses: &[&Use]) -> Vec<Check> {
        let Self { name, command, install, .. } = self;
        let Ok(file) = which::which(command) else {
            let message = format!("`{command}` is not on the PATH.{}", needed_by(uses));
            let fix = format!("Install it {install}. Then run `paperclip doctor` again, to check its login.");
            return vec![Check::lacking(level_for(uses, Level::Unused), name, message, fix)];
        };
        let Some(version) = version_of(&file).await else {
            let message = format!("`{} --version` fails.{}", file.display(), needed_by(uses));
            let fix = format!("Install it again, {install}.");
            return vec![Check::lacking(level_for(uses, Level::Warning), name, message, fix)];
        };
        let found =
            Check::ok(name, format!("Version {version} is at {}.{}", file.display(), needed_by(uses)));
        vec![found, self.check_login(&file, uses).await]
    }

    fn has_own_key(&self, wanted: &Use) -> bool {
        let mut own = wanted.program.env.keys().chain(&wanted.program.optional_secrets);
        own.any(|variable| self.keys.contains(&variable.as_str()))
    }

    async fn check_login(&self, file: &Path, uses: &[&Use]) -> Check {
        let name = &format!("{} login", self.name);
        if let Some(key) = self.keys.iter().find(|key| is_set(key)) {
            return Check::ok(name, format!("{key} is set."));
        }
        let holds_one =
            |file: &&Path| std::fs::read_to_string(file).is_ok_and(|text| text.contains(self.login_mark));
        if let Some(file) = self.login_file.as_deref().filter(holds_one) {
            return Check::ok(name, format!("There is one in {}.", file.display()));
        }
        let mut keyless: Vec<_> = uses.iter().copied().filter(|wanted| !self.has_own_key(wanted)).collect();
        if keyless.is_empty() && !uses.is_empty() {
            return Check::ok(name, "Each of its agents has a key of its own.");
        }
        let key = self.keys.first().copied().unwrap_or("a key");
        let fix = format!("{}, or start the worker with {key} set.", self.log_in);
        let Some(status) = self.status else {
            // It may keep one elsewhere, or need none.
            return Check::lacking(
                Level::Warning,
                name,
                "None was found that a worker can lend to a run.",
                fix,
            );
        };
        if output_of(file, status).await.is_none() {
            let message = format!("There is none.{}", needed_by(&keyless));
            return Check::lacking(level_for(&keyless, Level::Warning), name, message, fix);
        }
        keyless.retain(|wanted| wanted.has_own_home);
        let message = format!(
            "It is kept where a run in the sandbox `workspace` cannot get it, such as a keychain.{}",
            if keyless.is_empty() { String::new() } else { needed_by(&keyless) }
        );
        let fix = format!("{}. Or give its agents the sandbox `guarded`.", self.make_lendable);
        Check::lacking(level_for(&keyless, Level::Warning), name, message, fix)
    }
}
