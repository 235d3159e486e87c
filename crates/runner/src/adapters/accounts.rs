//! Which account pays for Claude Code.

use std::ffi::OsStr;
use std::path::PathBuf;

use paperclip_sandbox::Grant;

use super::llm::variable;
use super::stage::Stage;
use crate::confinement::users_home;

/// A provider other than Anthropic.
struct Cloud {
    switch: &'static str,
    /// How the names of its variables begin.
    prefixes: &'static [&'static str],
    /// Each variable that names a file of credentials, with that file's usual place in the home.
    files: &'static [(&'static str, &'static str)],
}

const CLOUDS: &[Cloud] = &[
    Cloud {
        switch: "CLAUDE_CODE_USE_BEDROCK",
        prefixes: &["AWS_", "ANTHROPIC_BEDROCK_", "CLAUDE_CODE_SKIP_BEDROCK_"],
        files: &[
            ("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials"),
            ("AWS_CONFIG_FILE", ".aws/config"),
            ("AWS_WEB_IDENTITY_TOKEN_FILE", ""),
        ],
    },
    Cloud {
        switch: "CLAUDE_CODE_USE_VERTEX",
        prefixes: &[
            "ANTHROPIC_VERTEX_",
            "CLOUD_ML_",
            "VERTEX_REGION_",
            "GCLOUD_PROJECT",
            "GOOGLE_CLOUD_",
            "CLAUDE_CODE_SKIP_VERTEX_",
        ],
        files: &[("GOOGLE_APPLICATION_CREDENTIALS", ".config/gcloud/application_default_credentials.json")],
    },
    Cloud {
        switch: "CLAUDE_CODE_USE_FOUNDRY",
        prefixes: &["ANTHROPIC_FOUNDRY_", "AZURE_", "CLAUDE_CODE_SKIP_FOUNDRY_"],
        files: &[],
    },
];

/// A cloud has its own names for the models.
const MODEL_PREFIXES: &[&str] = &["ANTHROPIC_MODEL", "ANTHROPIC_DEFAULT_", "ANTHROPIC_SMALL_FAST_MODEL"];

fn own_variables<'a>(stage: &Stage<'a>) -> impl Iterator<Item = &'a String> + use<'a> {
    stage.config.env.keys().chain(&stage.config.optional_secrets)
}

/// Claude Code takes any key before a subscription. One that is only in the worker's environment may be meant for `llm`.
pub(super) fn prefer_subscription(stage: &mut Stage) {
    let has_subscription = stage.environment.contains_key(OsStr::new("CLAUDE_CODE_OAUTH_TOKEN"))
        || stage.login().is_some_and(|login| login.contains("claudeAiOauth"));
    let is_own = own_variables(stage).any(|name| name.starts_with("ANTHROPIC_") && !name.contains("MODEL"));
    if has_subscription && !is_own && stage.environment.remove(OsStr::new("ANTHROPIC_API_KEY")).is_some() {
        stage.environment.remove(OsStr::new("ANTHROPIC_BASE_URL"));
        stage.context.remark("It runs on the subscription, and not on the worker's ANTHROPIC_API_KEY. To use a key, put it in the agent's `env`.");
    }
}

/// Only the worker's own switch lends its credentials, and only to go where the worker would send them.
pub(super) fn lend_cloud(stage: &mut Stage) {
    let is_redirected = own_variables(stage)
        .any(|name| name.contains("_URL") && (name.starts_with("ANTHROPIC_") || name.starts_with("AWS_")));
    let is_on = |cloud: &&Cloud| {
        variable(cloud.switch).is_some_and(|value| !["0", "false"].contains(&value.as_str()))
    };
    let Some(cloud) = CLOUDS.iter().find(is_on).filter(|_| !is_redirected) else { return };
    let is_lent = |name: &str| {
        [cloud.prefixes, MODEL_PREFIXES, &[cloud.switch]].concat().iter().any(|start| name.starts_with(start))
    };
    for (name, value) in std::env::vars_os() {
        let Some(text) = name.to_str().filter(|name| is_lent(name)) else { continue };
        if ["_KEY", "_TOKEN", "_SECRET", "_TOKEN_BEDROCK"].iter().any(|end| text.ends_with(end)) {
            stage.context.conceal(value.to_str());
        }
        stage.environment.entry(name).or_insert(value);
    }
    for (name, usual) in cloud.files {
        let file = variable(name).map(PathBuf::from).or_else(|| Some(users_home(stage.context)?.join(usual)));
        if let Some(file) = file.filter(|file| file.is_file()) {
            stage.environment.entry(name.into()).or_insert(file.clone().into());
            stage.workspace.confinement.grant([Grant::read(file)]);
        }
    }
}
