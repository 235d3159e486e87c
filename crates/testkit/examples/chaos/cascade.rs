//! One task becomes 1,000 on its way down an org, and they all close again, through every fault.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use paperclip_testkit::{Company, Engine, Value, id, json, until};

use crate::agent::{fields, insist};
use crate::papers::Papers;
use crate::site::Site;
use crate::{audit, board, faults, routines};

/// One for the CEO, nine for its managers, 90 for their leads, and 900 for 18 workers.
pub const TASKS: usize = 1000;

fn staff(site: &Site, co: &Company) -> Value {
    let hire = |manager: &Value, count| {
        Vec::from_iter(
            (0..count).map(|_| co.agent_with("Agent", Some(manager), fields(&site.ledger, &[], 0))),
        )
    };
    let put_in_charge = |manager: &Value, count, parts| {
        let team = hire(manager, count);
        co.board.edit("agents", manager, fields(&site.ledger, &team, parts)).ok();
        team
    };
    let ceo = co.agent("CEO", None);
    for manager in put_in_charge(&ceo, 9, 9) {
        put_in_charge(&put_in_charge(&manager, 1, 10)[0], 2, 10);
    }
    ceo
}

pub fn run(engine: Engine, rounds: u32) {
    println!("{engine:?}: a cascade of {TASKS} tasks");
    // With 20 slots for the 18 that do the work, every machine has some.
    let (mut site, began) = (Site::start(engine, 4), Instant::now());
    let co = Company::found(&site.machines[0].url());
    co.set(json!({"maxRunsUnattended": 0}));
    site.ledger.set_pace(Duration::from_millis(1500) * rounds);
    let routines = routines::start(&site.machines[0].url());
    let top = co.task(&staff(&site, &co));

    let asker = co.acting_as(&co.agent_with("Asker", None, json!({"pool": "nowhere"})));
    let over = Arc::new(AtomicBool::new(false));
    let (stop, hires, servers, ledger) =
        (Arc::clone(&over), co.at("agent-hires"), site.servers(), site.ledger.clone());
    let arguing = std::thread::spawn(move || board::argue_until(&stop, &hires, &asker, &servers, &ledger));

    let (papers, stop, servers) = (Papers::new(&site.machines[0].url()), Arc::clone(&over), site.servers());
    let filing = std::thread::spawn(move || papers.file_until(&stop, &servers));
    // The first faults fall while tasks are still being made.
    until("a worker has begun", || site.ledger.starts().iter().any(|run| run.is_leaf).then_some(()));
    (0..rounds).for_each(|_| faults::each_in_turn(&mut site, &co));
    site.ledger.set_pace(Duration::ZERO);
    over.store(true, Ordering::Relaxed);
    arguing.join().unwrap();
    let papers = filing.join().unwrap();

    let closed = || site.database.count("issues WHERE status = 'done'");
    while insist(&co.board.0, "GET", &format!("/issues/{}", id(&top)), "", &Value::Null).ok()["status"]
        != "done"
    {
        let before = closed();
        until("another task closes", || (closed() > before || before == TASKS).then_some(()));
    }
    audit::check(&site, &co);
    routines::check(&co.board, &site.database, &routines);
    papers.check();
    println!("  passed in {:.0?}", began.elapsed());
}
