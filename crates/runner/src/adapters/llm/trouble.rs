//! Why a call brought no reply, and when it is worth making again.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use paperclip_core::control::RunError;
use paperclip_core::control::runs::Ending;
use serde_json::Value;

use crate::adapters::complaint::Complaint;

/// A longer wait gives up the run's slot.
const LONGEST_WAIT: Duration = Duration::from_secs(65);

pub(super) enum Trouble {
    /// The same call may work in a moment. If it never does, this is the end.
    Passing(Ending),
    /// A rate limit, with the wait that the provider asks for.
    Limited(Option<Duration>),
    Lasting(Ending),
    /// The server does not take the request as it is. With its words.
    Misfit(String),
    TooLong,
    /// The model has answered, and not with anything that can be acted on.
    Garbled(String),
}

pub(super) fn failed(cause: impl std::fmt::Display) -> Ending {
    Ending::Failed(format!("The model's provider {cause}"))
}

impl Trouble {
    pub(super) fn of(status: u16, body: &str, asked: Option<Duration>) -> Self {
        let answered = format!("answered {status}: {body}");
        // llama.cpp and Groq answer so when the model has written a broken call.
        let is_garbled = ["Failed to parse", "tool_use_failed", "error parsing tool call"]
            .iter()
            .any(|words| body.contains(words));
        match (status, Complaint::of(body)) {
            (402, _) | (_, Some(Complaint::NoCredit)) => {
                Self::Lasting(Ending::OutOfCredit("The model's provider refuses the call for want of credit. Add some to the account.".to_owned()))
            }
            (401 | 403, _) => Self::Lasting(Ending::Unusable(
                RunError::MissingCredential,
                "The model's provider refuses the key, or wants one. Enter one as `adapterConfig.apiKey`, or replace the secret that holds it.".to_owned(),
            )),
            (429 | 529, _) => Self::Limited(asked),
            (413, _) | (_, Some(Complaint::ContextFull)) => Self::TooLong,
            (400 | 500, _) if is_garbled => Self::Garbled(body.to_owned()),
            (400 | 422, _) => Self::Misfit(answered),
            (404, _) => Self::Lasting(failed(format_args!("answered 404. Check `adapterConfig.baseUrl` and `model`. {body}"))),
            (408 | 500.., _) => Self::Passing(failed(answered)),
            _ => Self::Lasting(failed(answered)),
        }
    }

    /// A gateway has sent its status before the model fails, so it puts the real one in the body.
    pub(super) fn within(body: &Value) -> Option<Self> {
        let choice = &body["choices"][0];
        let has_failed =
            matches!(choice["finish_reason"].as_str(), Some("error" | "insufficient_system_resource"));
        let Some(error) = [&body["error"], &choice["error"]].into_iter().find(|error| !error.is_null())
        else {
            return has_failed.then(|| {
                Self::Passing(failed(format_args!("ended its reply with {}.", choice["finish_reason"])))
            });
        };
        let (code, words) = (error["code"].to_string(), error.to_string());
        let kind = format!("{code} {}", error["type"]);
        let status =
            code.trim_matches('"').parse().ok().filter(|status| (400..600).contains(status)).or(match () {
                () if kind.contains("rate_limit") || kind.contains("overloaded") => Some(429),
                () if kind.contains("authentication") || kind.contains("api_key") => Some(401),
                () if kind.contains("server_error") || kind.contains("api_error") => Some(500),
                () => Complaint::of(&words)
                    .map(|complaint| if matches!(complaint, Complaint::Limited(_)) { 429 } else { 400 }),
            });
        Some(status.map_or_else(
            || Self::Lasting(failed(format_args!("answered with an error: {words}"))),
            |status| Self::of(status, &words, None),
        ))
    }

    pub(super) fn ending(self) -> Ending {
        match self {
            Self::Passing(ending) | Self::Lasting(ending) => ending,
            Self::Limited(asked) => Ending::rate_limited(asked),
            Self::Misfit(words) => failed(words),
            Self::TooLong => Ending::ContextFull,
            Self::Garbled(_) => Ending::Failed("The reply could not be read. Check `provider`.".to_owned()),
        }
    }
}

/// Tries a call again while its trouble may pass.
pub(super) async fn patiently<T, F: Future<Output = Result<T, Trouble>>>(
    limit: Duration,
    call: impl Fn() -> F,
) -> Result<T, Trouble> {
    let hung = |_| Trouble::Passing(failed("did not answer within `requestTimeoutSec`."));
    let attempt = || async { tokio::time::timeout(limit, call()).await.map_err(hung)? };
    let pause = |trouble: &Trouble, backoff: Option<Duration>| match trouble {
        // Most limits are for a minute, which two waits of this length outlast.
        Trouble::Limited(asked) => {
            backoff.map(|_| asked.unwrap_or(LONGEST_WAIT / 2)).filter(|&wait| wait <= LONGEST_WAIT)
        }
        Trouble::Passing(_) => backoff,
        _ => None,
    };
    attempt
        .retry(ExponentialBuilder::new().with_min_delay(Duration::from_millis(500)).with_max_times(2))
        .adjust(pause)
        .await
}
