//! An agent's adapter settings, on their way into a package and out of one.

use std::collections::BTreeMap;

use paperclip_core::control::agents::adapter::{Adapter, Setting};
use paperclip_core::control::{
    APPROVER_TYPE, AdapterType, Agent, FALLBACK, MCP_SERVERS, Object, Secret, SecretRef,
};
use serde_json::{Value, json};

use crate::Report;
use crate::credentials::{looks_secret, without_credentials};
use crate::format::{AdapterDetails, Input, InputKind, Inputs, Requirement};

/// For a package that names none.
const USUAL: AdapterType = AdapterType::ClaudeLocal;

/// What the board should have seen before it resumes a stranger's agent.
const POWERS: &[&str] = &[
    "cwd",
    "sandbox",
    "readPaths",
    "writePaths",
    "networkAccess",
    "command",
    "args",
    "extraArgs",
    "allowedTools",
    "env",
    "url",
    "baseUrl",
    MCP_SERVERS,
    FALLBACK,
    "dangerouslySkipPermissions",
    "dangerouslyBypassApprovalsAndSandbox",
];

/// `chosen` overrides the package's adapter, and then only what every adapter of its kind takes is kept.
pub(crate) fn import(
    agent: &str,
    details: AdapterDetails,
    inputs: &BTreeMap<String, Input>,
    chosen: Option<AdapterType>,
    report: &mut Report,
) -> (AdapterType, Object) {
    let named = details.kind.as_ref().map(|kind| kind.trim().to_lowercase().parse::<AdapterType>());
    let adapter = chosen.or(named.clone().and_then(Result::ok)).unwrap_or(USUAL);
    let mut config = details.config;
    if named.is_some_and(|named| named != Ok(adapter)) {
        let was = details.kind.unwrap_or_default();
        report.warn(
            format!("These run on `{adapter}` instead of `{was}`, without the settings of that"),
            agent,
        );
        config.retain(|key, _| key == APPROVER_TYPE);
    }
    for (name, input) in inputs {
        if adapter == AdapterType::Http {
            report.warn(format!("`{adapter}` has no environment, so these do not get {name}"), agent);
        } else if let Some(value) = input.default.as_ref().filter(|_| input.kind == InputKind::Plain) {
            let env = config.entry("env").or_insert(json!({})).as_object_mut();
            if let Some(env) = env {
                env.insert(name.clone(), json!(value));
            }
        } else {
            let key = if input.requirement == Requirement::Required {
                "requiredSecrets"
            } else {
                "optionalSecrets"
            };
            if let Some(names) = config.entry(key).or_insert(json!([])).as_array_mut() {
                names.push(json!(name));
            }
        }
    }
    for key in Adapter::foreign_settings(adapter, &config) {
        config.remove(&key);
        report.warn(format!("The setting `{key}` does not exist here, and is left out"), agent);
    }
    for (key, value) in POWERS.iter().filter_map(|key| {
        Some((key, config.get(*key).filter(|value| **value != false && **value != "workspace")?))
    }) {
        report.warn(format!("Before you resume them, check that you trust `{key}: {value}`"), agent);
    }
    (adapter, config)
}

fn reference(name: String) -> Value {
    json!({"type": "secret_ref", "name": name})
}

/// Puts the name of a secret in the place of each value, in a fallback and in MCP servers too. Returns whether an address
/// had a credential.
fn without_secrets(config: &mut Object, secret_of: &mut dyn FnMut(&str, &Value) -> Option<String>) -> bool {
    let mut had_credential = false;
    for (key, value) in config {
        let mut replace = |name: &str, value: &mut Value| {
            if let Some(own) = secret_of(name, value) {
                *value = reference(own);
            }
        };
        match (key.as_str(), value) {
            ("env" | "headers", Value::Object(entries)) => {
                entries.iter_mut().for_each(|(name, value)| replace(name, value))
            }
            ("apiKey" | "signingSecret", value) => replace(key, value),
            ("url" | "baseUrl", Value::String(address)) => {
                let plain = without_credentials(address);
                had_credential |= std::mem::replace(address, plain) != *address;
            }
            (FALLBACK, Value::Object(inner)) => had_credential |= without_secrets(inner, secret_of),
            (MCP_SERVERS, Value::Object(servers)) => {
                for server in servers.values_mut().filter_map(Value::as_object_mut) {
                    had_credential |= without_secrets(server, secret_of);
                }
            }
            _ => {}
        }
    }
    had_credential
}

/// Every secret is named, and none is given. `secrets` are the company's.
pub(crate) fn export(agent: &Agent, secrets: &[Secret], report: &mut Report) -> (AdapterDetails, Inputs) {
    let mut config = agent.adapter_config.clone();
    let mut inputs = BTreeMap::new();
    let input = |kind, requirement, default| Input { kind, requirement, default, description: None };
    for (key, requirement) in
        [("optionalSecrets", Requirement::Optional), ("requiredSecrets", Requirement::Required)]
    {
        let names: Vec<String> =
            serde_json::from_value(config.remove(key).unwrap_or_default()).unwrap_or_default();
        inputs.extend(names.into_iter().map(|name| (name, input(InputKind::Secret, requirement, None))));
    }
    // The name of the secret that a setting is, or has to become.
    let mut secret_of = |name: &str, value: &Value| match serde_json::from_value(value.clone()).ok()? {
        Setting::Secret(SecretRef::Name(own)) => Some(own),
        Setting::Secret(by_id) => Some(by_id.find(secrets).map_or(name, |secret| &secret.name).to_owned()),
        Setting::Plain(text) => looks_secret(name, &text).then(|| {
            // Another agent's setting of the same name may hold another key.
            let own = format!("{}_{name}", agent.url_key).replace('-', "_").to_uppercase();
            report.warn("These values are left out, and have to be added as secrets", &own);
            own
        }),
    };
    if let Some(Value::Object(env)) = config.get_mut("env") {
        env.retain(|name, value| match secret_of(name, value) {
            Some(own) if own == *name => {
                inputs.insert(own, input(InputKind::Secret, Requirement::Required, None));
                false
            }
            secret => {
                if let Some(own) = secret {
                    *value = reference(own);
                }
                true
            }
        });
    }
    let had_credential = without_secrets(&mut config, &mut secret_of);
    config.retain(|_, value| *value != json!({}));
    if had_credential {
        report.warn("A credential is left out of the address of these", &agent.name);
    }
    if ["env", "headers", "args", "extraArgs", "url", "baseUrl", "payloadTemplate", MCP_SERVERS, FALLBACK]
        .iter()
        .any(|key| config.contains_key(*key))
    {
        report.warn(
            "Before you publish it, check that the settings of these hold nothing private",
            &agent.name,
        );
    }
    (AdapterDetails { kind: Some(agent.adapter_type.to_string()), config }, Inputs { env: inputs })
}
