//! A seeded simulation over the real commands. A random company misbehaves while every invariant is checked
//! after every step. Then the agents behave, the board follows each finding's fix, and every task must close.
//!
//! `SIMULATION_SEEDS=17..18` replays one seed, and `SIMULATION_STEPS` sets its length.

mod chaos;
mod invariants;
mod recovery;

use paperclip_store::Lease;

use self::invariants::Watch;
use crate::prelude::*;

const MAX_RUNS_UNATTENDED: u32 = 12;

struct World<'a> {
    co: &'a TestServer,
    dice: fastrand::Rng,
    agents: Vec<Value>,
    tasks: Vec<Value>,
    /// A second worker, which dies now and then.
    mortal: Lease,
    runs: Vec<TestRun<'a>>,
    watch: Watch,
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
        let run = self.co.claim(if self.dice.bool() { &self.co.lease } else { &self.mortal });
        match run {
            Some(run) => {
                self.watch.check_start(self.co, &run.launch);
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

    fn pass_time(&mut self, by: Duration) {
        self.co
            .runtime
            .block_on(
                self.co.store.renew(&Lease { duration: by + self.mortal.duration, ..self.mortal.clone() }),
            )
            .unwrap();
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
    let mortal = Lease::new(co.lease.pools.clone(), co.lease.duration);
    let mut world = World {
        co: &co,
        dice: fastrand::Rng::with_seed(seed),
        agents: vec![],
        tasks: vec![],
        mortal,
        runs: vec![],
        watch: Watch::default(),
    };
    world.found();
    for _ in 0..steps {
        world.misbehave();
        world.watch.check(&co);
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
