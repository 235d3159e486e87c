//! Workers: their tokens, their leases, and which runs are theirs.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::input::{MAX_NAME, line};
use super::{
    Action, Actor, AdapterType, CompanyId, Decided, KeyId, Refusal, RefusalKind, Run, RunId, Timestamp,
    Worker, WorkerCaller, WorkerId, WorkerToken, authorize,
};

/// The code of every refusal after which a worker can do nothing more.
pub const DISMISSED: &str = "worker_dismissed";

/// How long the workers of a revoked token have to hand in their runs.
pub const HAND_IN: Duration = Duration::from_secs(30);

const MAX_POOLS: usize = 100;
const MAX_COMPANIES: usize = 100;
const LONGEST_LEASE: Duration = Duration::from_secs(u16::MAX as u64);

#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewWorkerToken {
    /// The machine's.
    pub name: String,
    pub pools: Vec<String>,
    /// By default every company, those founded later too.
    pub company_ids: Option<Vec<CompanyId>>,
}

impl NewWorkerToken {
    /// Each once. They are for the store to look up.
    pub fn companies(&self) -> Decided<Vec<CompanyId>> {
        let Some(mut named) = self.company_ids.clone() else { return Ok(Vec::new()) };
        named.sort();
        named.dedup();
        if !(1..=MAX_COMPANIES).contains(&named.len()) {
            let problem = format!("must name 1 to {MAX_COMPANIES} companies. Leave it out for all of them.");
            return Err(Refusal::field("companyIds", problem));
        }
        Ok(named)
    }
}

/// `found` are those of the input's companies that exist.
pub fn token(
    actor: &Actor,
    id: KeyId,
    hash: String,
    input: &NewWorkerToken,
    found: Vec<CompanyId>,
    now: Timestamp,
) -> Decided<WorkerToken> {
    authorize(actor, Action::ManageWorkerTokens)?;
    let name = line("name", &input.name, MAX_NAME)?;
    if !(1..=MAX_POOLS).contains(&input.pools.len()) {
        let problem = format!("must name 1 to {MAX_POOLS} pools, such as `default`.");
        return Err(Refusal::field("pools", problem));
    }
    let mut pools =
        input.pools.iter().map(|pool| line("pools", pool, MAX_NAME)).collect::<Decided<Vec<_>>>()?;
    pools.sort();
    pools.dedup();
    if input.companies()? != found {
        let refusal = Refusal::invalid(
            "unknown_reference",
            "`companyIds` names a company that does not exist. Check the ids.",
        );
        return Err(refusal.with("field", "companyIds"));
    }
    let company_ids = input.company_ids.is_some().then_some(found);
    Ok(WorkerToken { id, name, hash, pools, company_ids, created_at: now, revoked_at: None })
}

pub fn revoked(actor: &Actor, token: Option<WorkerToken>, now: Timestamp) -> Decided<WorkerToken> {
    authorize(actor, Action::ManageWorkerTokens)?;
    let token = token.ok_or_else(|| Refusal::not_found("token"))?;
    Ok(WorkerToken { revoked_at: token.revoked_at.or(Some(now)), ..token })
}

/// How long a worker that has fallen silent is still shown.
pub const SILENCE_SHOWN: Duration = Duration::from_secs(24 * 3600);

/// Whether a worker whose lease has lapsed is worth showing: it had pools, and did not say goodbye.
pub fn has_fallen_silent(worker: &Worker) -> bool {
    !worker.pools.is_empty() && worker.lease_expires_at > worker.last_seen_at
}

/// The line that starts a worker on another machine.
pub fn command_line(api_url: &str, secret: &str) -> String {
    let is_plain = api_url.chars().all(|c| c.is_ascii_alphanumeric() || ":/.-_".contains(c));
    let url = if is_plain { api_url.to_owned() } else { format!("'{}'", api_url.replace('\'', r"'\''")) };
    format!("PAPERCLIP_WORKER_TOKEN={secret} paperclip-worker --api-url {url}")
}

pub fn unknown_token() -> Refusal {
    let message = "The server does not know this worker token. Check PAPERCLIP_WORKER_TOKEN and --api-url, or make a token with `paperclip worker token create`.";
    Refusal::new(RefusalKind::Unauthenticated, DISMISSED, message)
}

/// A worker's hold on its runs, and what it says of itself.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Lease {
    pub worker: WorkerId,
    pub pools: Vec<String>,
    pub duration: Duration,
    pub slots: u32,
    pub ready_adapters: Vec<AdapterType>,
    pub has_sandbox: bool,
}

impl Lease {
    pub fn new(worker: WorkerId, pools: Vec<String>, duration: Duration) -> Self {
        Self { worker, pools, duration, slots: 0, ready_adapters: Vec::new(), has_sandbox: false }
    }
}

/// A run, as the worker that holds it names it.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct RunRef {
    pub worker: WorkerId,
    pub id: RunId,
}

/// The calling worker, even if its token is revoked.
pub fn caller(actor: &Actor) -> Decided<&WorkerCaller> {
    authorize(actor, Action::ServeRuns)?;
    if let Actor::Worker(worker) = actor { Ok(worker) } else { Err(unknown_token()) }
}

/// The calling worker, if it may serve these pools.
pub fn serving<'a>(actor: &'a Actor, pools: &[String]) -> Decided<&'a WorkerCaller> {
    let worker = caller(actor)?;
    let Some(token) = &worker.token else { return Ok(worker) };
    let name = &token.name;
    if token.revoked_at.is_some() {
        let message = format!(
            "The worker token `{name}` has been revoked. Make another with `paperclip worker token create`."
        );
        return Err(Refusal::new(RefusalKind::Unauthenticated, DISMISSED, message));
    }
    if let Some(other) = pools.iter().find(|pool| !token.pools.contains(pool)) {
        let message = format!(
            "The worker token `{name}` is not for the pool `{other}`, but for: {}. Leave out --pool, or make a token for that pool.",
            token.pools.join(", ")
        );
        return Err(Refusal::new(RefusalKind::Forbidden, DISMISSED, message));
    }
    if pools.len() > MAX_POOLS {
        return Err(Refusal::new(
            RefusalKind::Forbidden,
            DISMISSED,
            "A pool is named many times. Name each once.",
        ));
    }
    Ok(worker)
}

/// The pools that a worker is to serve: those that it wants, or else its token's.
pub fn enrol(actor: &Actor, wanted: Vec<String>) -> Decided<Vec<String>> {
    let token = serving(actor, &wanted)?.token.as_ref();
    Ok(token.filter(|_| wanted.is_empty()).map_or(wanted, |token| token.pools.clone()))
}

/// A lease that has lapsed can be renewed too, for the runs that nobody has reclaimed. `stored` has the lease's id.
pub fn renewed(actor: &Actor, lease: Lease, stored: Option<&Worker>, now: Timestamp) -> Decided<Worker> {
    // A revoked token can still give its lease up.
    let worker = if lease.duration.is_zero() && stored.is_some() {
        caller(actor)?
    } else {
        serving(actor, &lease.pools)?
    };
    if stored.is_some_and(|stored| stored.token_id != worker.token_id()) {
        return Err(Refusal::forbidden("This lease belongs to another worker. Start the worker again."));
    }
    let Lease { worker: id, pools, duration, slots, ready_adapters, has_sandbox } = lease;
    Ok(Worker {
        id,
        pools,
        token_id: worker.token_id(),
        company_ids: worker.companies().map(<[_]>::to_vec),
        slots,
        ready_adapters,
        has_sandbox,
        last_seen_at: now,
        lease_expires_at: now.plus(duration.min(LONGEST_LEASE)),
    })
}

/// `held_up_at` is when renewals last could not be written. Any worker may have been granted one then, so each gets a
/// whole lease from that time.
pub fn lapses_at(worker: &Worker, held_up_at: Option<Timestamp>) -> Timestamp {
    let duration = worker.lease_expires_at.since(worker.last_seen_at);
    held_up_at.map_or(worker.lease_expires_at, |at| at.plus(duration).max(worker.lease_expires_at))
}

/// Refuses a run that this worker did not claim. One that it has lost is still its own, so that a late report keeps
/// its transcript and its cost. A revoked token can only hand in what is live.
pub fn check_holds(actor: &Actor, worker: WorkerId, run: &Run) -> Decided<()> {
    if run.worker_id != worker || run.worker_token_id != caller(actor)?.token_id() {
        return Err(not_its_run());
    }
    if run.finished_at.is_some() { serving(actor, &[]).map(drop) } else { Ok(()) }
}

/// It reads the same for a run that does not exist.
pub fn not_its_run() -> Refusal {
    Refusal::new(
        RefusalKind::Forbidden,
        "not_its_run",
        "This worker did not claim that run, or the run has been deleted.",
    )
}
