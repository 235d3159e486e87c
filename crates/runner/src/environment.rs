//! What an agent's process finds in its environment.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

use paperclip_core::control::agents::adapter::Program;

use crate::context::{Context, Secrets};
use crate::duty::{Duty, Step};
use crate::network;

/// The worker's own environment holds its token or its database's URL, and perhaps a board token, so only these pass.
const INHERITED: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "TERM",
    "TMPDIR",
    "TZ",
    "LANG",
    "LANGUAGE",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];

/// A coding agent has to reach its provider from wherever the worker is.
const NETWORK: &[&str] = &["HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "NODE_EXTRA_CA_CERTS"];

pub(crate) type Environment = BTreeMap<OsString, OsString>;

/// The inherited variables, overlaid with the agent's own. `logins` are the further variables that a coding agent
/// inherits.
pub(crate) fn of_agent(
    duty: &Duty,
    config: &Program,
    secrets: Secrets,
    logins: &[&str],
) -> Step<Environment> {
    // The worker's key goes only where the worker would send it.
    let own = || config.env.keys().chain(&config.optional_secrets);
    let redirected = own().any(|name| name.ends_with("_URL") && logins.contains(&name.as_str()));
    let allowed = |name: &str| {
        INHERITED.contains(&name) || name.starts_with("LC_") || (logins.contains(&name) && !redirected)
    };
    let mut environment: Environment =
        std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(allowed)).collect();
    if let Some(user) = &duty.machine.user {
        environment.remove(OsStr::new("TMPDIR"));
        environment.insert("HOME".into(), user.dir.clone().into());
        environment.extend(["USER", "LOGNAME"].map(|name| (name.into(), user.name.clone().into())));
    }
    let optional = config.optional_secrets.iter();
    environment.extend(optional.filter_map(|name| Some((name.into(), secrets.named(name)?.into()))));
    for (name, setting) in &config.env {
        environment.insert(name.into(), secrets.value(setting)?.into());
    }
    let keys = logins.iter().filter(|name| name.ends_with("_KEY") || name.ends_with("_TOKEN"));
    duty.conceal(keys.filter_map(|name| environment.get(OsStr::new(name))?.to_str()));
    Ok(environment)
}

/// Keeps calls to this machine, and to our own server if that is near, away from a proxy.
fn spare_from_proxy(environment: &mut Environment, api_url: &str) {
    let is_proxy = |name: &OsString| {
        ["http_proxy", "https_proxy", "all_proxy"].iter().any(|proxy| name.eq_ignore_ascii_case(proxy))
    };
    let names = ["NO_PROXY", "no_proxy"].map(OsString::from);
    let listed =
        names.iter().filter_map(|name| environment.get(name)?.to_str()).find(|hosts| !hosts.is_empty());
    if environment.keys().any(is_proxy) && listed != Some("*") {
        let server = network::local_host(api_url);
        let hosts: Vec<_> =
            listed.into_iter().chain(["localhost", "127.0.0.1", "::1"]).chain(server.as_deref()).collect();
        let hosts = OsString::from(hosts.join(","));
        environment.extend(names.map(|name| (name, hosts.clone())));
    }
}

/// The same, overlaid with the run's.
pub(crate) fn of_run(
    context: &Context,
    config: &Program,
    secrets: Secrets,
    logins: &[&str],
) -> Step<Environment> {
    let mut environment = of_agent(context, config, secrets, logins)?;
    let (claim, api_url) = (&context.claim, &context.machine.api_url);
    for name in NETWORK.iter().filter(|_| claim.adapter_type.calls_a_model()) {
        if let Some(value) = std::env::var_os(name) {
            environment.entry(name.into()).or_insert(value);
        }
    }
    spare_from_proxy(&mut environment, api_url);
    let (run, wake) = (&claim.run, &claim.run.context_snapshot);
    let own = [
        ("API_URL", Some(api_url.to_owned())),
        ("MCP_URL", Some(context.machine.mcp_url())),
        ("API_KEY", Some(claim.token.clone())),
        ("AGENT_ID", Some(run.agent_id.to_string())),
        ("COMPANY_ID", Some(run.company_id.to_string())),
        ("RUN_ID", Some(run.id.to_string())),
        ("WAKE_REASON", wake.wake_reason.map(|reason| reason.to_string())),
        ("WAKE_PAYLOAD_JSON", Some(claim.digest.clone())),
        ("WAKE_COMMENT_ID", wake.wake_comment_id.map(|id| id.to_string())),
        ("TASK_ID", wake.issue_id.map(|id| id.to_string())),
        ("GOAL_ID", claim.goal_id.map(|id| id.to_string())),
        ("APPROVAL_ID", claim.approval.map(|(id, _)| id.to_string())),
        ("APPROVAL_STATUS", claim.approval.map(|(_, status)| status.to_string())),
    ];
    for (name, value) in own {
        let name = OsString::from(format!("PAPERCLIP_{name}"));
        match value {
            Some(value) => environment.insert(name, value.into()),
            None => environment.remove(&name),
        };
    }
    Ok(environment)
}
