//! The `http` adapter: a signed call to the user's service, which answers at once or carries on by itself.

use paperclip_core::control::agents::adapter::HttpConfig;
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{Entry, RunError};
use paperclip_protocol::{Supplies, Surroundings, signed_headers};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, StatusCode};
use serde_json::json;

use crate::context::{Context, Secrets};
use crate::duty::Step;
use crate::network::{retry_after, with_cause};

const MAX_REPLY_BYTES: usize = 64 * 1024;

pub(super) async fn run(config: &HttpConfig, context: &Context, supplies: &Supplies) -> Step<Ending> {
    context.within(config.timeout, async {
            let response = call(config, context, supplies).await?;
            let (status, asked) = (response.status(), retry_after(response.headers()));
            transcribe(context, response).await;
            Ok(match status {
                StatusCode::ACCEPTED => await_completion(config, context).await?,
                _ if status.is_success() => Ending::Finished,
                StatusCode::TOO_MANY_REQUESTS => Ending::rate_limited(asked),
                StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Ending::Unusable(
                    RunError::MissingCredential,
                    format!("An `http` agent's service answered {status}. Check `adapterConfig.headers`, and that it has the agent's signing secret."),
                ),
                _ => Ending::Failed(format!("Its service answered {status}.")),
            })
        })
        .await
}

async fn body(config: &HttpConfig, context: &Context) -> Step<String> {
    let run = &context.claim.run;
    let mut snapshot = json!(run.context_snapshot);
    snapshot["commentId"] = json!(run.context_snapshot.wake_comment_id);
    let own = [
        ("agentId", json!(run.agent_id)),
        ("companyId", json!(run.company_id)),
        ("runId", json!(run.id)),
        ("context", snapshot),
        ("apiUrl", json!(context.machine.api_url)),
        ("mcpUrl", json!(context.machine.mcp_url())),
        ("apiKey", json!(context.claim.token)),
        ("leaseSec", json!(config.lease.as_secs())),
        ("prompt", json!(context.prompt(Surroundings::default(), false).await?.whole())),
    ];
    let mut body = config.payload_template.clone();
    body.extend(own.map(|(key, value)| (key.to_owned(), value)));
    Ok(json!(body).to_string())
}

async fn call(config: &HttpConfig, context: &Context, supplies: &Supplies) -> Step<Response> {
    let (run, secrets) = (&context.claim.run, Secrets::of(supplies));
    let secret = match &config.signing_secret {
        Some(own) => secrets.value(own)?,
        None => supplies.signing_secret.clone().unwrap_or_default(),
    };
    context.conceal([secret.as_str()]);
    let body = body(config, context).await?;
    let signature = signed_headers(&secret, run.id.0, context.now(), &body).ok_or_else(|| {
        let cause = "An `http` agent's `signingSecret` must be `whsec_` and a key in base64. Correct it.";
        Ending::Unusable(RunError::MissingCredential, cause.to_owned())
    })?;

    let method = config.method.as_str().parse().unwrap_or(reqwest::Method::POST);
    let mut request = context.machine.http(&config.url).map_err(Ending::Failed)?.request(method, &config.url);
    if !config.headers.keys().any(|name| name.eq_ignore_ascii_case(CONTENT_TYPE.as_str())) {
        request = request.header(CONTENT_TYPE, "application/json");
    }
    for (name, setting) in &config.headers {
        request = request.header(name, secrets.value(setting)?);
    }
    request = signature.into_iter().fold(request, |request, (name, value)| request.header(name, value));
    let sent = request.timeout(config.request_timeout.unwrap_or(config.timeout)).body(body).send().await;
    sent.map_err(|error| match error.is_timeout() {
        true => Ending::Failed("Its service did not answer within `timeoutMs`.".to_owned()),
        false => Ending::Failed(format!(
            "Its service cannot be called: {}. Check `adapterConfig`.",
            with_cause(error)
        )),
    })
}

/// The start of the reply is the agent's word.
async fn transcribe(context: &Context, mut response: Response) {
    // A receipt or a complaint is no reply to a chat.
    let is_reply = response.status().is_success() && response.status() != StatusCode::ACCEPTED;
    let mut bytes = Vec::new();
    while bytes.len() < MAX_REPLY_BYTES
        && let Ok(Some(piece)) = response.chunk().await
    {
        bytes.extend(piece);
        if is_reply {
            // The last character may not be whole yet.
            context.saying(String::from_utf8_lossy(&bytes).trim_end_matches(char::REPLACEMENT_CHARACTER));
        }
    }
    let text = String::from_utf8_lossy(&bytes).trim().to_owned();
    if !text.is_empty() {
        context.transcribe(Entry::Text { text });
    }
}

/// Returns only if the service falls silent. When it completes the run, the worker drops this.
async fn await_completion(config: &HttpConfig, context: &Context) -> Step<Ending> {
    context.remark("The service has accepted the run.");
    let mut heard = context.now();
    loop {
        tokio::time::sleep(heard.plus(config.lease).since(context.now())).await;
        // While the server cannot be reached, the service cannot renew either.
        match context.report().await.map_or(Some(context.now()), |receipt| receipt.renewed_at) {
            Some(renewed) if renewed > heard => heard = renewed,
            _ => {
                let cause = "Its service neither renewed nor completed the run within `leaseSec`.";
                return Err(Ending::Failed(cause.to_owned()));
            }
        }
    }
}
