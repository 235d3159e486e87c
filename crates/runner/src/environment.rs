//! What an agent's process finds in its environment.

use std::collections::BTreeMap;
use std::ffi::OsString;

use paperclip_core::control::lead_cause;
use paperclip_store::Claim;

/// The worker's own environment holds its database URL and perhaps a board token, so only these pass.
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

/// The inherited variables, overlaid with the agent's `configured` ones, overlaid with the run's.
pub(crate) fn of_run(
    claim: &Claim,
    configured: &BTreeMap<String, String>,
    api_url: &str,
) -> BTreeMap<OsString, OsString> {
    let allowed = |name: &OsString| {
        name.to_str().is_some_and(|name| INHERITED.contains(&name) || name.starts_with("LC_"))
    };
    let mut environment: BTreeMap<_, _> = std::env::vars_os().filter(|(name, _)| allowed(name)).collect();
    environment.extend(configured.iter().map(|(name, value)| (name.into(), value.into())));

    let (launch, run) = (&claim.launch, &claim.launch.run);
    let approval = launch.approval.as_ref();
    let own = [
        ("API_URL", Some(api_url.to_owned())),
        ("API_KEY", Some(claim.token.clone())),
        ("AGENT_ID", Some(run.agent_id.to_string())),
        ("COMPANY_ID", Some(run.company_id.to_string())),
        ("RUN_ID", Some(run.id.to_string())),
        ("WAKE_REASON", lead_cause(&run.causes).map(|cause| cause.reason.to_string())),
        ("WAKE_PAYLOAD_JSON", Some(launch.digest().to_string())),
        ("WAKE_COMMENT_ID", run.wake_comment().map(|id| id.to_string())),
        ("TASK_ID", run.subject.issue().map(|id| id.to_string())),
        ("GOAL_ID", launch.goal_id().map(|id| id.to_string())),
        ("APPROVAL_ID", approval.map(|approval| approval.id.to_string())),
        ("APPROVAL_STATUS", approval.map(|approval| approval.status.to_string())),
    ];
    for (name, value) in own {
        let name = OsString::from(format!("PAPERCLIP_{name}"));
        match value {
            Some(value) => environment.insert(name, value.into()),
            None => environment.remove(&name),
        };
    }
    environment
}
