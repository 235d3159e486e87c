//! Where idle workers wait. One look at the queue serves them all, and then only one is woken for each pool.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use paperclip_core::control::CompanyId;
use paperclip_store::{Notice, Result, Store};
use tokio::sync::{Notify, oneshot};
use tokio::time::sleep;

/// The backstop for a lost notice, and for a worker that was woken and never came.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

struct Waiter {
    pools: Vec<String>,
    /// None for all.
    companies: Option<Vec<CompanyId>>,
    wake: oneshot::Sender<()>,
}

#[derive(Default)]
struct Line {
    /// By ticket, so the one that has waited longest is first.
    waiters: BTreeMap<u64, Waiter>,
    next_ticket: u64,
    /// For each pool, and company if that mattered, the worker that has been woken and has yet to claim.
    summoned: HashMap<(String, Option<CompanyId>), Summons>,
}

struct Summons {
    sent: Instant,
    /// Whether work was left for it that its claim may miss.
    is_relied_on: bool,
}

#[derive(Default)]
pub(crate) struct Lobby {
    line: Mutex<Line>,
    look_now: Arc<Notify>,
}

/// Dropping it leaves the line, as a worker does when it hangs up.
struct Place<'a>(&'a Lobby, u64);

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.line().waiters.remove(&self.1);
    }
}

impl Lobby {
    pub(crate) fn open(store: Store) -> Arc<Self> {
        let lobby = Arc::<Self>::default();
        tokio::spawn(attend(Arc::downgrade(&lobby), Arc::clone(&lobby.look_now), store));
        lobby
    }

    fn line(&self) -> MutexGuard<'_, Line> {
        self.line.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn look_now(&self) {
        self.look_now.notify_one();
    }

    /// Returns when a wake-up is ready for such a worker.
    pub(crate) async fn wait(&self, pools: Vec<String>, companies: Option<Vec<CompanyId>>) {
        let (wake, woken) = oneshot::channel();
        let _place = {
            let mut line = self.line();
            let ticket = line.next_ticket;
            line.next_ticket += 1;
            line.waiters.insert(ticket, Waiter { pools, companies, wake });
            Place(self, ticket)
        };
        // Something may have come since its last claim.
        self.look_now();
        woken.await.ok();
    }

    /// A worker of these pools has claimed. If it had to leave work, that is for the next in line.
    pub(crate) fn claimed(&self, pools: &[String], left_work: bool) {
        let mut line = self.line();
        let answered = line.summoned.extract_if(|(pool, _), _| pools.contains(pool));
        if answered.filter(|(_, summons)| summons.is_relied_on).count() > 0 || left_work {
            self.look_now();
        }
    }

    /// Wakes a worker that serves that company, or with none every company. Returns whether one is on its way.
    fn summon(&self, pool: &String, company: Option<CompanyId>) -> bool {
        let (mut line, key) = (self.line(), (pool.clone(), company));
        line.summoned.retain(|_, summons| summons.sent.elapsed() < LOOK_AGAIN);
        if let Some(summons) = line.summoned.get_mut(&key) {
            summons.is_relied_on = true;
            return true;
        }
        let serves = |own: &Vec<CompanyId>| company.is_some_and(|company| own.contains(&company));
        let fits =
            |waiter: &Waiter| waiter.pools.contains(pool) && waiter.companies.as_ref().is_none_or(serves);
        let Some((_, waiter)) = line.waiters.extract_if(.., |_, waiter| fits(waiter)).next() else {
            return false;
        };
        line.summoned.insert(key, Summons { sent: Instant::now(), is_relied_on: false });
        waiter.wake.send(()).is_ok()
    }

    async fn look(&self, store: &Store) -> Result<()> {
        if self.line().waiters.is_empty() {
            return Ok(());
        }
        for pool in store.ready_pools().await? {
            if self.summon(&pool, None)
                || !self.line().waiters.values().any(|waiter| waiter.pools.contains(&pool))
            {
                continue;
            }
            for company in store.ready_companies(pool.clone()).await? {
                self.summon(&pool, Some(company));
            }
        }
        Ok(())
    }
}

async fn attend(lobby: Weak<Lobby>, look_now: Arc<Notify>, store: Store) {
    let mut work = store.listen(Notice::Work);
    loop {
        tokio::select! {
            _ = work.changed() => {}
            () = look_now.notified() => {}
            () = sleep(LOOK_AGAIN) => {}
        }
        let Some(lobby) = lobby.upgrade() else { return };
        work.mark_unchanged();
        if let Err(error) = lobby.look(&store).await {
            tracing::warn!("{error}");
            sleep(LOOK_AGAIN).await;
        }
    }
}
