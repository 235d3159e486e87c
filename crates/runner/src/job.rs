//! One job, from its claim to its result.

use std::time::Duration;

use paperclip_core::control::agents::adapter::Adapter;
use paperclip_core::control::runs::Ending;
use paperclip_core::control::work::{JobOutcome, JobResult};
use paperclip_core::control::{Check, JobKind};
use paperclip_protocol::JobClaim;

use crate::context::Secrets;
use crate::duty::{Duty, Step};
use crate::environment;
use crate::workspace::{Branch, Site, check, follow, land};

pub(crate) async fn execute(duty: &Duty, claim: &JobClaim) -> JobResult {
    let mut check = None;
    let outcome = match duty.within(Duration::MAX, drive(duty, claim, &mut check)).await {
        Ok(outcome) => outcome,
        Err(Ending::Obstructed(cause) | Ending::Failed(cause) | Ending::Unusable(_, cause)) => {
            let cause = duty.cause(&cause);
            tracing::warn!("{cause}");
            JobOutcome::Obstructed(cause)
        }
        Err(_) if duty.lost.is_cancelled() => JobOutcome::LeaseLapsed,
        Err(_) => JobOutcome::GivenBack,
    };
    JobResult { outcome, check }
}

/// It leaves the last check that it ran in `checked`.
async fn drive(duty: &Duty, claim: &JobClaim, checked: &mut Option<Check>) -> Step<JobOutcome> {
    let author = claim.author.as_ref();
    let adapter = author.and_then(|author| Adapter::parse(author.adapter_type, &author.adapter_config).ok());
    let config = adapter.as_ref().and_then(Adapter::program).cloned().unwrap_or_default();
    let secrets = author.map(|author| author.secrets.clone()).transpose().map_err(Ending::Obstructed)?;
    let secrets = secrets.unwrap_or_default();
    duty.conceal(secrets.iter().map(|(_, value)| value.as_str()));
    let environment = environment::of_agent(duty, &config, Secrets(&secrets), &[])?;
    let Some(files) = duty.ask(|| duty.link.files(duty.run)).await? else { return Ok(JobOutcome::Saved) };
    let site = Site::for_job(duty, &config, environment, files).await?;
    if claim.kind == JobKind::Follow {
        return follow(site).await;
    }

    let mut branch = Branch::up_to_date(site).await?;
    if branch.was_lost {
        return Ok(JobOutcome::Lost);
    }
    branch.tidy_up().await;
    match claim.kind {
        _ if branch.state.conflict.is_some() => {}
        JobKind::Land => return land(&mut branch, checked).await,
        JobKind::Check if branch.has_changes().await? => {
            *checked = check(&branch, &branch.state.head).await?
        }
        JobKind::Check | JobKind::Save | JobKind::Follow => {}
    }
    Ok(JobOutcome::Saved)
}
