//! The settings that Codex is given for a run.

use paperclip_core::control::agents::adapter::{CodexConfig, OWN_SERVER};
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{Object, RunError};
use serde_json::{Value, json};

use super::dialect::{Start, TOKEN_VARIABLE};
use crate::duty::Step;
use crate::mcp::{Server, Way};

const SETTINGS_FILE: &str = "config.toml";

/// Of the user's settings, besides those that start with `model`: how to reach the model, and what to tell OpenAI.
const KEPT_SETTINGS: &[&str] = &[
    "analytics",
    "chatgpt_base_url",
    "check_for_update_on_startup",
    "feedback",
    "forced_chatgpt_workspace_id",
    "forced_login_method",
    "openai_base_url",
    "otel",
    "service_tier",
];

fn attached(server: &Server) -> Value {
    let mut entry = match &server.way {
        Way::Url(url) => {
            let headers: Object =
                server.carried().map(|(variable, key, _)| (key.clone(), json!(variable))).collect();
            json!({"url": url, "env_http_headers": headers})
        }
        // Codex passes a variable on only under its own name.
        Way::Command(file, args) => {
            let renames: String = server
                .carried()
                .map(|(variable, key, _)| format!("export {key}=\"${variable}\"; "))
                .collect();
            let script = [
                "-c".to_owned(),
                format!("{renames}exec \"$0\" \"$@\""),
                file.to_string_lossy().into_owned(),
            ];
            let variables: Vec<_> = server.carried().map(|(variable, ..)| variable).collect();
            json!({"command": "/bin/sh", "args": ([&script[..], args].concat()), "env_vars": variables})
        }
    };
    (entry["required"], entry["default_tools_approval_mode"]) = (json!(true), json!("approve"));
    entry
}

/// `is_free` if it has no sandbox of its own.
fn ours(config: &CodexConfig, start: &Start, is_free: bool) -> Value {
    let mut servers =
        Object::from_iter(start.stage.servers.iter().map(|server| (server.name.clone(), attached(server))));
    let own = json!({
        "url": start.stage.context.machine.mcp_url_for_a_model(),
        "bearer_token_env_var": TOKEN_VARIABLE,
        "required": true,
        "default_tools_approval_mode": "approve",
        // Or a model has to search for our tools first.
        "omit_tools_from": ["deferred"],
    });
    servers.insert(OWN_SERVER.to_owned(), own);
    // A snapshot would leave the environment, with its secrets, in a file. Apps and plugins come with the user's
    // account, and would act as the user in their mail or their repositories.
    let features = json!({"shell_snapshot": false, "apps": false, "plugins": false});
    let mut settings = json!({"mcp_servers": servers, "features": features});
    if let Some(effort) = &config.effort {
        settings["model_reasoning_effort"] = json!(effort);
    }
    if start.is_sandboxed() {
        settings["web_search"] = json!("live");
    }
    if !is_free {
        settings["sandbox_workspace_write"] = json!({"network_access": config.network_access == Some(true)});
        settings["approval_policy"] = json!("never");
    }
    settings
}

/// Writes them where Codex reads them, and returns the arguments that this takes. What the user has connected in their
/// own settings is kept from it.
pub(super) fn hand_over(config: &CodexConfig, start: &Start, is_free: bool) -> Step<Vec<String>> {
    let (stage, mut ours) = (start.stage, ours(config, start, is_free));
    let (text, _) = stage.users.as_ref().and_then(|users| users.read(SETTINGS_FILE).ok()).unzip();
    let mut users: toml::Table = text.unwrap_or_default().parse().map_err(|error: toml::de::Error| {
        let cause =
            format!("Codex's {SETTINGS_FILE} on the worker is not valid: {}. Correct it.", error.message());
        Ending::Unusable(RunError::MissingProgram, cause)
    })?;
    let connected =
        users.get("mcp_servers").and_then(toml::Value::as_table).filter(|_| stage.agents.is_none());
    for name in connected.into_iter().flat_map(toml::Table::keys) {
        if ours["mcp_servers"][name].is_null() {
            ours["mcp_servers"][name] = json!({"enabled": false});
        }
    }
    let failed = |error: &dyn std::error::Error| {
        Ending::Failed(format!("Codex's settings could not be written: {error}."))
    };
    let ours = toml::Table::try_from(ours).map_err(|error| failed(&error))?;
    if let Some(agents) = &stage.agents {
        // The instructions' file is one that it could not read.
        users.retain(|key, _| {
            (key.starts_with("model") && !key.ends_with("_file")) || KEPT_SETTINGS.contains(&key)
        });
        users.extend(ours);
        return agents
            .write(SETTINGS_FILE, &users.to_string())
            .map(|_| Vec::new())
            .map_err(|error| failed(&error));
    }
    // It takes only one profile, so with the agent's own there is nothing left but the deprecated `-c`.
    let has_profile = config.program.args.iter().any(|arg| arg == "-p" || arg.starts_with("--profile"));
    let profile = format!("paperclip-{}", stage.context.owner.agent);
    Ok(
        match stage
            .users
            .as_ref()
            .filter(|_| !has_profile)
            .map(|users| users.write(&format!("{profile}.{SETTINGS_FILE}"), &ours.to_string()))
        {
            Some(Ok(_)) => vec![format!("--profile={profile}")],
            _ => ours.iter().flat_map(|(key, value)| ["-c".to_owned(), format!("{key}={value}")]).collect(),
        },
    )
}
