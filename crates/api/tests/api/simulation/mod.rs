//! A seeded simulation over the real commands. A random company misbehaves while every invariant is checked
//! after every step. Then the agents behave, the board follows each finding's fix, and every task must close.
//!
//! `SIMULATION_SEEDS=17..18` replays one seed, and `SIMULATION_STEPS` sets its length.

mod board;
mod chaos;
mod files;
mod invariants;
mod promises;
mod recovery;
mod talk;

use paperclip_core::control::runs::Outcome;
use paperclip_protocol::Lease;
use paperclip_store::Caller;

use self::invariants::Watch;
use self::promises::Promises;
use crate::prelude::*;

const MAX_RUNS_UNATTENDED: u32 = 12;

/// A second worker, which has a token, and dies or is revoked now and then.
struct Mortal {
    token: Value,
    caller: Caller,
    lease: Lease,
}

impl Mortal {
    fn new(co: &TestServer) -> Self {
        let token = co.worker_token(&["default"]);
        let caller = Caller::worker(token["token"].as_str().unwrap());
        Self { token, caller, lease: new_lease(&["default"], co.lease.duration) }
    }
}

struct World<'a> {
    co: &'a TestServer,
    dice: fastrand::Rng,
    agents: Vec<Value>,
    tasks: Vec<Value>,
    mortal: Mortal,
    runs: Vec<TestRun<'a>>,
    jobs: Vec<TestJob<'a>>,
    watch: Watch,
    promises: Promises,
}

impl World<'_> {
    fn pick(&mut self, records: &[Value]) -> Value {
        self.dice.choice(records).cloned().unwrap_or_else(|| json!({"id": self.co.id}))
    }

    fn agent(&mut self) -> Value {
        self.pick(&self.agents.clone())
    }

    /// Mostly a recent one, since those are open.
    fn task(&mut self) -> Value {
        let recent = self.tasks[self.tasks.len().saturating_sub(12)..].to_vec();
        self.pick(&recent)
    }

    /// Returns whether one started.
    fn start_run(&mut self) -> bool {
        let run = if self.dice.bool() {
            self.co.next_run()
        } else {
            self.co.claim_as(&self.mortal.caller, &self.mortal.lease)
        };
        self.jobs.extend(self.co.claimed_jobs());
        match run {
            Some(run) => {
                run.files().save_with(&[], |save| save.is_unsaved = true);
                self.watch.check_start(self.co, &run.launch);
                self.promises.check_start(self.co, &run);
                self.runs.push(run);
                true
            }
            None if self.runs.is_empty() => {
                invariants::check_nothing_is_overlooked(self.co);
                false
            }
            None => false,
        }
    }

    /// A revoked worker cannot report on a run that it has lost.
    fn end(&self, run: &TestRun, outcome: Outcome) {
        if let Err(error) = self.co.runtime.block_on(run.ending(outcome, Vec::new())) {
            assert!(error.to_string().contains("has been revoked"), "{error}");
        }
    }

    fn pass_time(&mut self, by: Duration) {
        let lease = Lease { duration: by + self.mortal.lease.duration, ..self.mortal.lease.clone() };
        self.co.runtime.block_on(self.co.store.renew(self.mortal.caller.clone(), lease)).unwrap();
        self.co.advance(by);
    }
}

/// Any refusal is fair, since the simulation tries things at random. A failure of the server is not.
#[track_caller]
fn attempt(reply: Reply) -> Option<Value> {
    assert!(reply.status < 500, "{}", reply.body);
    (reply.status == 200).then_some(reply.body)
}

/// Returns what happened, as the actions in the activity log.
fn simulate(engine: Engine, seed: u64, steps: u64) -> Option<Vec<String>> {
    println!("seed {seed}");
    let co = TestServer::from(TestDatabase::new(engine)?);
    let mortal = Mortal::new(&co);
    let mut world = World {
        co: &co,
        dice: fastrand::Rng::with_seed(seed),
        agents: vec![],
        tasks: vec![],
        mortal,
        runs: vec![],
        jobs: vec![],
        watch: Watch::default(),
        promises: Promises::default(),
    };
    world.found();
    for _ in 0..steps {
        world.misbehave();
        world.watch.check(&co);
        world.promises.check(&co);
    }
    world.recover();
    Some(world.watch.history)
}

fn setting(name: &str, default: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| default.to_owned())
}

fn simulate_seeds(engine: Engine, default: &str) {
    let seeds = setting("SIMULATION_SEEDS", default);
    let (first, end) = seeds.split_once("..").expect("SIMULATION_SEEDS is a range such as 0..100");
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        simulate(engine, seed, setting("SIMULATION_STEPS", "250").parse().unwrap());
    }
}

#[test]
fn on_sqlite() {
    simulate_seeds(Engine::Sqlite, "0..6");
}

#[test]
fn on_postgres() {
    simulate_seeds(Engine::Postgres, "6..7");
}

#[test]
fn a_seed_replays_exactly() {
    let [first, second] = [(); 2].map(|()| simulate(Engine::Sqlite, 99, 100).unwrap());
    assert!(first.len() > 100);
    assert_eq!(first, second);
}
