//! Request bodies. Nothing in one is dropped silently: a field is understood, or is refused by name.

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, Request};
use axum::http::StatusCode;
use paperclip_core::control::{
    Document, Object, Refusal, agents, approvals, board, budgets, chats, check_storable, comments, companies,
    deliverables, diagnosis, goals, issues, policies, projects, routines, runs, secrets, skills, view,
    wakeups, webhooks, workers,
};
use paperclip_store::Idempotency;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::App;
use crate::failure::Failure;

const MIB: usize = 1024 * 1024;
pub(crate) const MAX_BYTES: usize = 2 * MIB;
/// A value takes hundreds of times more memory than the two bytes that it can be written in.
const MAX_VALUES: usize = 100_000;

/// An input, and the original API's fields in it for features that do not exist here.
pub(crate) trait Shape: DeserializeOwned {
    /// Each with its default as JSON. It is accepted at that, or when null or empty.
    const LACKING: &[(&str, &str)] = &[];
    const MAX_BYTES: usize = MAX_BYTES;
}

impl Shape for agents::AgentFields {
    const LACKING: &[(&str, &str)] = &[("instructionsBundle", "null"), ("defaultEnvironmentId", "null")];
}

impl Shape for agents::NewKey {
    const LACKING: &[(&str, &str)] = &[("scope", r#"{"kind":"standard"}"#)];
}

impl Shape for comments::NewComment {
    const LACKING: &[(&str, &str)] = &[("interrupt", "false")];
}

impl Shape for issues::IssueFields {
    const LACKING: &[(&str, &str)] = &[
        ("assigneeUserId", "null"),
        ("hiddenAt", "null"),
        ("labelIds", "null"),
        ("workMode", r#""standard""#),
    ];
}

impl Shape for budgets::BudgetPolicy {
    const LACKING: &[(&str, &str)] = &[
        ("hardStopEnabled", "true"),
        ("isActive", "true"),
        ("notifyEnabled", "true"),
        ("warnPercent", "80"),
        ("windowKind", r#""calendar_month_utc""#),
    ];
}

impl Shape for projects::ProjectFields {
    const LACKING: &[(&str, &str)] =
        &[("env", "null"), ("executionWorkspacePolicy", "null"), ("icon", "null")];
}

impl Shape for approvals::NewQuestion {
    const LACKING: &[(&str, &str)] = &[("addresseeAgentId", "null")];
}

impl Shape for routines::RoutineFields {
    const LACKING: &[(&str, &str)] = &[
        ("folderId", "null"),
        ("env", "null"),
        ("activityGatePolicy", r#""always""#),
        ("activityGateScope", r#""company""#),
    ];
}

impl Shape for routines::RunRequest {
    const LACKING: &[(&str, &str)] = &[
        ("projectWorkspaceId", "null"),
        ("executionWorkspaceId", "null"),
        ("executionWorkspacePreference", "null"),
        ("executionWorkspaceSettings", "null"),
    ];
}

impl Shape for paperclip_package::ExportRequest {
    const LACKING: &[(&str, &str)] = &[
        ("skills", "null"),
        ("projects", "null"),
        ("issues", "null"),
        ("projectIssues", "null"),
        ("expandReferencedSkills", "false"),
    ];
}

impl Shape for paperclip_package::ImportRequest {
    const MAX_BYTES: usize = paperclip_package::MAX_BYTES;
}

impl Shape for paperclip_sources::SkillImport {
    const MAX_BYTES: usize = paperclip_package::MAX_BYTES;
}

impl Shape for deliverables::DocumentFields {
    // Each character may be written as two escapes.
    const MAX_BYTES: usize = 12 * Document::MAX_CHARACTERS + 4096;
}

impl Shape for agents::PermissionFields {}
impl Shape for agents::adapter::TrialFields {}
impl Shape for agents::Succession {}
impl Shape for approvals::Decision {}
impl Shape for approvals::EscalationInput {}
impl Shape for approvals::NewApproval {}
impl Shape for approvals::Resubmission {}
impl Shape for budgets::BudgetFields {}
impl Shape for budgets::Resolution {}
impl Shape for deliverables::ProductFields {}
impl Shape for view::DigestRead {}
impl Shape for diagnosis::OrgChanges {}
impl Shape for policies::PolicyFields {}
impl Shape for webhooks::NewWebhook {}
impl Shape for companies::CompanyFields {}
impl Shape for goals::GoalFields {}
impl Shape for issues::CheckoutFields {}
impl Shape for board::NewBoardToken {}
impl Shape for budgets::NewCost {}
impl Shape for budgets::NewPrice {}
impl Shape for runs::Completion {}
impl Shape for secrets::NewSecret {}
impl Shape for secrets::Rotation {}
impl Shape for secrets::SecretFields {}
impl Shape for skills::SkillFields {}
impl Shape for skills::SkillFileEdit {}
impl Shape for skills::SkillSync {}
impl Shape for wakeups::Demand {}
impl Shape for workers::NewWorkerToken {}
impl Shape for approvals::Reason {}
impl Shape for approvals::Response {}
impl Shape for chats::NewMessage {}
impl Shape for paperclip_core::control::Card {}
impl Shape for routines::TriggerFields {}
impl Shape for Nothing {}

/// The body of an action that takes no fields.
#[derive(Clone, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Nothing {}

/// An absent body counts as `{}`.
#[derive(Clone)]
pub(crate) struct Body<T> {
    pub(crate) input: T,
    pub(crate) idempotency: Option<Idempotency>,
}

impl<T: Shape> FromRequest<App> for Body<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, _: &App) -> Result<Self, Failure> {
        let Body { input, idempotency } = untyped(request, T::MAX_BYTES, T::LACKING).await?;
        Ok(Self {
            input: serde_path_to_error::deserialize(input).map_err(|error| misfit(&error))?,
            idempotency,
        })
    }
}

/// All of a body, which is refused as soon as it passes the limit.
pub(crate) async fn bytes(mut request: Request, max_bytes: usize) -> Result<Bytes, Failure> {
    DefaultBodyLimit::max(max_bytes).apply(&mut request);
    Bytes::from_request(request, &()).await.map_err(|rejection| match rejection.status() {
        StatusCode::PAYLOAD_TOO_LARGE => {
            let message = format!(
                "The body is larger than {} MiB. Send less, and link to the rest.",
                max_bytes as f64 / MIB as f64
            );
            Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message)
        }
        _ => Failure::malformed("malformed_body", format_args!("{}. Send it again.", rejection.body_text())),
    })
}

/// All of a JSON body, unless it has too many values to be parsed in little memory.
pub(crate) async fn json_bytes(request: Request, max_bytes: usize) -> Result<Bytes, Failure> {
    let json = bytes(request, max_bytes).await?;
    // A package has several for each of its files.
    let most = if max_bytes < paperclip_package::MAX_BYTES { MAX_VALUES } else { 5 * MAX_VALUES };
    if json.len() > most && count_values(&json) > most {
        let message =
            format!("The body has more than {most} JSON values. Send fewer, or put them in a file.");
        return Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "body_too_large", message));
    }
    Ok(json)
}

/// Each value but the outermost follows a comma or an opening bracket that is outside a string.
fn count_values(json: &[u8]) -> usize {
    let (mut count, mut is_in_string, mut bytes) = (0, false, json.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => {
                bytes.next();
            }
            b',' | b'[' | b'{' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}

/// Apart from `from_request`, so that it is compiled once and not for each input.
async fn untyped(
    request: Request,
    max_bytes: usize,
    lacking: &[(&str, &str)],
) -> Result<Body<Value>, Failure> {
    let key = request
        .headers()
        .get("idempotency-key")
        .map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned());
    // The query is part of the address: `?companyId=` says whose agent a `urlKey` names.
    let route = request.uri().path_and_query().map(ToString::to_string).unwrap_or_default();
    let mut fields = parse(&json_bytes(request, max_bytes).await?)?;
    let key = match fields.remove("idempotencyKey") {
        Some(Value::String(in_body)) => key.or(Some(in_body)),
        None | Some(Value::Null) => key,
        Some(_) => return Err(Refusal::field("idempotencyKey", "must be a string.").into()),
    };
    for &(field, default) in lacking {
        if fields.remove(field).is_some_and(|value| !is_empty(&value) && default.parse().ok() != Some(value))
        {
            let problem = "belongs to a feature that this server does not have. Leave it out.";
            return Err(Refusal { code: "unsupported_field", ..Refusal::field(field, problem) }.into());
        }
    }
    let input = Value::Object(fields);
    let idempotency = key.filter(|key| !key.is_empty());
    let idempotency =
        idempotency.map(|key| Idempotency { key: format!("{route} {key}"), request: input.to_string() });
    Ok(Body { input, idempotency })
}

fn parse(bytes: &[u8]) -> Result<Object, Failure> {
    // Editors on Windows put a byte-order mark in front of a file that is then sent as it is.
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
    if bytes.trim_ascii().is_empty() {
        return Ok(Object::new());
    }
    let fields: Object = serde_json::from_slice(bytes).map_err(|error| {
        Failure::malformed(
            "malformed_json",
            format_args!("The body is not a JSON object in UTF-8: {error}. Correct it."),
        )
    })?;
    check_storable(&fields)?;
    Ok(fields)
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        other => other.is_null(),
    }
}

/// Names the field that does not fit its type.
pub(crate) fn misfit<E: std::fmt::Display>(error: &serde_path_to_error::Error<E>) -> Failure {
    let cause = error
        .inner()
        .to_string()
        .replace("expected u32", "expected a whole number from 0 to 4294967295")
        .replace("expected u64", "expected a whole number that is not negative");
    match error.path().to_string().as_str() {
        "." => {
            Failure::malformed("invalid_field", format_args!("The request does not fit this route: {cause}."))
        }
        field => Refusal::field(field, format_args!("is not valid: {cause}.")).into(),
    }
}
