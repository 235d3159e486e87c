//! Keeps time for the whole instance: timers, retries, review deadlines and lapsed leases.

use std::convert::Infallible;
use std::time::Duration;

use paperclip_core::control::WorkerId;
use paperclip_store::{Notice, Store};
use tokio::time::{Instant, sleep, timeout};

/// The backstop for a lost notice.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

/// Keeps a storm of notices from becoming a storm of sweeps.
const SHORTEST_SLEEP: Duration = Duration::from_millis(10);

const RECHECK_HOLDS_EVERY: Duration = Duration::from_secs(60);

/// `own` is the worker in this process.
pub async fn sweep_forever(store: &Store, own: WorkerId) -> Infallible {
    let mut timers = store.listen(Notice::Timer);
    let mut rechecked = Instant::now();
    loop {
        timers.mark_unchanged();
        let mut next = store.sweep(own).await;
        if rechecked.elapsed() >= RECHECK_HOLDS_EVERY {
            rechecked = Instant::now();
            next = store.recheck_holds().await.and(next);
        }
        let next = next.inspect_err(|error| tracing::warn!("{error}")).ok().flatten();
        sleep(SHORTEST_SLEEP).await;
        let wait = next.map_or(LONGEST_SLEEP, |due| due.since(store.now()).min(LONGEST_SLEEP));
        timeout(wait, timers.changed()).await.ok();
    }
}
