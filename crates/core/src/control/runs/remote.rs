//! A run that an `http` agent's service carries on by itself, after it has answered 202.

use serde::Deserialize;
use utoipa::ToSchema;

use super::{Ending, Outcome};
use crate::control::input::excerpt;
use crate::control::{Actor, AdapterType, Agent, Decided, Refusal, Run, RunId, Turn, seconds};

words! {
    #[derive(Default)]
    pub enum CompletionStatus {
        #[default]
        Succeeded = "succeeded",
        Failed = "failed",
        /// It is tried again after `retryAfterSec`, and that uses no attempt.
        RateLimited = "rate_limited",
    }
}

#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Completion {
    pub status: Option<CompletionStatus>,
    /// What was done, or what went wrong.
    pub summary: Option<String>,
    /// By default 60.
    pub retry_after_sec: Option<u32>,
}

impl From<Completion> for Outcome {
    fn from(completion: Completion) -> Self {
        let summary = completion.summary.map(|summary| excerpt(&summary, 2000));
        let (ending, stdout_excerpt, stderr_excerpt) = match completion.status.unwrap_or_default() {
            CompletionStatus::Succeeded => (Ending::Finished, summary, None),
            CompletionStatus::Failed => {
                (Ending::Failed("Its service says that it failed.".to_owned()), None, summary)
            }
            CompletionStatus::RateLimited => {
                (Ending::rate_limited(completion.retry_after_sec.map(seconds)), summary, None)
            }
        };
        Self { stdout_excerpt, stderr_excerpt, ..ending.into() }
    }
}

/// Any other adapter's run ends with its process, which could outlive the word that it is over.
pub fn check_is_remote(actor: &Actor, run: RunId, agent: &Agent) -> Decided<()> {
    if actor.run_id() != Some(run) {
        return Err(Refusal::forbidden("Only a run itself renews or completes it. Send that run's token."));
    }
    if agent.adapter_type != AdapterType::Http {
        let message = "Only the run of an `http` agent is renewed or completed. This one ends when you exit.";
        return Err(Refusal::conflict("run_not_remote", message));
    }
    Ok(())
}

pub fn renew(turn: &mut Turn, run: Run) {
    turn.update(Run { renewed_at: Some(turn.now), ..run });
}
