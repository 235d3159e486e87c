//! The `http` adapter: a signed call to the user's service, which answers at once or carries on by itself.

use paperclip_core::control::agents::adapter::HttpConfig;
use paperclip_core::control::runs::Ending;
use paperclip_core::control::view::RunView;
use paperclip_core::control::{Entry, RunError};
use paperclip_store::signed_headers;
use paperclip_tools::Surroundings;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, StatusCode};
use serde_json::json;

use super::{Driver, retry_after, with_cause};
use crate::run::{Context, Secrets, Step, ending_of};

const MAX_REPLY_BYTES: usize = 64 * 1024;

impl Driver for HttpConfig {
    async fn run(&self, context: &Context, secrets: &Secrets) -> Step<Ending> {
        context.within(self.timeout, async {
            let response = call(self, context, secrets).await?;
            let (status, asked) = (response.status(), retry_after(response.headers()));
            transcribe(context, response).await;
            Ok(match status {
                StatusCode::ACCEPTED => await_completion(self, context).await,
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
}

async fn body(config: &HttpConfig, context: &Context) -> Step<String> {
    let run = RunView::from(context.claim.launch.run.clone());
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
        ("prompt", json!(context.prompt(Surroundings::default()).await?.whole())),
    ];
    let mut body = config.payload_template.clone();
    body.extend(own.map(|(key, value)| (key.to_owned(), value)));
    Ok(json!(body).to_string())
}

async fn call(config: &HttpConfig, context: &Context, secrets: &Secrets) -> Step<Response> {
    let (run, store) = (&context.claim.launch.run, &context.machine.store);
    let secret = match &config.signing_secret {
        Some(own) => secrets.value(own)?,
        None => store.signing_secret(run.agent_id).map_err(ending_of)?,
    };
    context.conceal([secret.as_str()]);
    let body = body(config, context).await?;
    let signature = signed_headers(&secret, run.id.0, store.now(), &body).ok_or_else(|| {
        let cause = "An `http` agent's `signingSecret` must be `whsec_` and a key in base64. Correct it.";
        Ending::Unusable(RunError::MissingCredential, cause.to_owned())
    })?;

    let method = config.method.as_str().parse().unwrap_or(reqwest::Method::POST);
    let mut request = context.machine.http().map_err(Ending::Failed)?.request(method, &config.url);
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
    let mut bytes = Vec::new();
    while bytes.len() < MAX_REPLY_BYTES
        && let Ok(Some(piece)) = response.chunk().await
    {
        bytes.extend(piece);
    }
    let text = String::from_utf8_lossy(&bytes).trim().to_owned();
    if !text.is_empty() {
        context.transcribe(Entry::Text { text });
    }
}

/// Returns only if the service falls silent. When it completes the run, the worker drops this.
async fn await_completion(config: &HttpConfig, context: &Context) -> Ending {
    let store = &context.machine.store;
    context.remark("The service has accepted the run.");
    let mut heard = store.now();
    loop {
        tokio::time::sleep(heard.plus(config.lease).since(store.now())).await;
        // While the database cannot be reached, the service cannot renew either.
        match store.renewed_at(context.claim.launch.run.id).await.unwrap_or(Some(store.now())) {
            Some(renewed) if renewed > heard => heard = renewed,
            _ => {
                return Ending::Failed(
                    "Its service neither renewed nor completed the run within `leaseSec`.".to_owned(),
                );
            }
        }
    }
}
