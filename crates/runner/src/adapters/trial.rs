//! Trying an adapter's settings from this machine. No program is started, and a model is asked for one word.

use std::path::PathBuf;
use std::time::Duration;

use paperclip_core::control::agents::adapter::{
    Adapter, ClaudeConfig, CodexConfig, HttpConfig, Program, Setting, Trial, TrialCheck, TrialLevel,
    TrialReport,
};
use paperclip_core::control::excerpt;
use paperclip_core::control::runs::Ending;
use paperclip_protocol::Testing;

use super::dialect::Dialect;
use super::stage::Profile;
use super::{acp, llm};
use crate::context::Secrets;
use crate::duty::Step;
use crate::network::{self, with_cause};
use crate::redaction::Redactor;

/// A local server may have to load its model first.
const PATIENCE: Duration = Duration::from_secs(60);
const MAX_MESSAGE: usize = 600;

pub fn test_adapter(trial: Trial) -> Testing {
    Box::pin(async move {
        let Trial { adapter_type, adapter, secrets, mut checks, runs_elsewhere } = trial;
        if !runs_elsewhere && checks.iter().all(|check| check.level != TrialLevel::Error) {
            let mut redactor = Redactor::default();
            redactor.conceal(secrets.iter().map(|(_, value)| value.as_str()));
            let tried =
                tokio::time::timeout(PATIENCE, attempt(&adapter, Secrets(&secrets), &mut redactor)).await;
            let check = match tried {
                Ok(Ok(check)) => check,
                Ok(Err(Ending::Failed(cause) | Ending::OutOfCredit(cause) | Ending::Unusable(_, cause))) => {
                    TrialCheck::error(cause)
                }
                Ok(Err(_)) => TrialCheck::warn("The model's provider asks for a wait. Try again later."),
                Err(_) => TrialCheck::error("There was no answer within a minute. Check the address."),
            };
            checks
                .push(TrialCheck { message: excerpt(&redactor.clean(&check.message), MAX_MESSAGE), ..check });
        }
        TrialReport::new(adapter_type, checks)
    })
}

async fn attempt(adapter: &Adapter, secrets: Secrets<'_>, redactor: &mut Redactor) -> Step<TrialCheck> {
    match adapter {
        Adapter::Process(program) => Ok(match &program.command {
            Some(name) => TrialCheck::info(format!(
                "The command is at {}.",
                locate(name, program, "Install it")?.display()
            )),
            None => TrialCheck::warn("It has no command, so it can only call in with a key."),
        }),
        Adapter::Claude(config) => coding_agent(ClaudeConfig::PROFILE, &config.program, secrets),
        Adapter::Codex(config) => coding_agent(CodexConfig::PROFILE, &config.program, secrets),
        Adapter::Acp(config) => coding_agent(acp::profile(config.preset), &config.program, secrets),
        Adapter::Llm(config) => llm::greet(config, secrets, |key| redactor.conceal(key)).await,
        Adapter::Http(config) => {
            service(config, network::client_for(&config.url).map_err(Ending::Failed)?, secrets).await
        }
    }
}

fn locate(name: &str, program: &Program, how_to_get_it: &str) -> Step<PathBuf> {
    let path = match program.env.get("PATH") {
        Some(Setting::Plain(own)) => Some(own.into()),
        _ => std::env::var_os("PATH"),
    };
    let base = std::path::absolute(program.cwd.as_deref().unwrap_or(".")).unwrap_or_default();
    which::which_in(name, path, base).map_err(|_| {
        Ending::Failed(format!(
            "`{name}` was not found on the worker. {how_to_get_it}, or set `adapterConfig.command`."
        ))
    })
}

fn coding_agent(profile: Profile, program: &Program, secrets: Secrets) -> Step<TrialCheck> {
    let install = format!("Install it {}", profile.install);
    let file = locate(program.command.as_deref().unwrap_or(profile.command), program, &install)?;
    let found = format!("{} is at {}", profile.name, file.display());
    if profile.variables.is_empty() {
        return Ok(TrialCheck::info(format!("{found}. Only a run shows whether it speaks the protocol.")));
    }
    let mut keys = profile.variables.iter().filter(|name| name.ends_with("_KEY") || name.ends_with("_TOKEN"));
    let has_key = keys.any(|&name| {
        program.env.contains_key(name) || secrets.named(name).or_else(|| llm::variable(name)).is_some()
    });
    let login = profile.keeping.and_then(|keeping| {
        let in_home = || Some(std::env::home_dir()?.join(keeping.folder));
        Some(
            keeping
                .variable
                .and_then(std::env::var_os)
                .map(PathBuf::from)
                .or_else(in_home)?
                .join(keeping.login_file),
        )
    });
    Ok(match has_key || login.is_some_and(|file| file.exists()) {
        true => TrialCheck::info(format!(
            "{found}, and has a login or a key. Only a run shows whether that is accepted."
        )),
        false => TrialCheck::warn(format!(
            "{found}, and no login was found. Log in with it, or give it a key in `adapterConfig.env`."
        )),
    })
}

/// With `HEAD`, since the real call would set it to work.
async fn service(config: &HttpConfig, http: reqwest::Client, secrets: Secrets<'_>) -> Step<TrialCheck> {
    let mut request = http.head(&config.url);
    for (name, setting) in &config.headers {
        request = request.header(name, secrets.value(setting)?);
    }
    let unreachable = |error| {
        Ending::Failed(format!(
            "Its service cannot be called: {}. Check `adapterConfig.url`.",
            with_cause(error)
        ))
    };
    let status = request.send().await.map_err(unreachable)?.status();
    Ok(match status.as_u16() {
        ..300 | 405 | 501 => TrialCheck::info("Its service can be reached."),
        _ => TrialCheck::warn(format!(
            "Its service can be reached, and answers {status} to a call that starts no run."
        )),
    })
}
