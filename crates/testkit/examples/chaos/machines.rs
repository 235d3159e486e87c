//! Two servers and three workers on one PostgreSQL, three of them with clocks an hour wrong.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::sync::mpsc::channel;
use std::time::Duration;

use axum::http::HeaderMap;
use chrono::{DateTime, TimeDelta, Utc};
use paperclip_testkit::{Api, BOARD_TOKEN, Company, Engine, Value, id, json, until};
use rustix::process::Signal;

use crate::agent::fields;
use crate::site::{HUB, LEASE, Site};

fn moment(time: &Value) -> DateTime<Utc> {
    time.as_str().unwrap().parse().unwrap()
}

fn runs_of(co: &Company, agent: &Value) -> Vec<Value> {
    co.runs().into_iter().filter(|run| run["agentId"] == agent["id"]).collect()
}

fn times_are_the_databases(site: &mut Site, co: &Company) {
    let hours_ahead = |time: &Value| (moment(time) - Utc::now() + TimeDelta::minutes(90)).num_hours() - 1;
    let skews: Vec<_> = site.machines.iter().map(|machine| hours_ahead(&machine.started_at())).collect();
    assert_eq!(skews, [0, -1, 0, 1, -1], "the clocks are not wrong: install libfaketime");
    let (task, servers) = (co.create(&co.board, json!({"status": "backlog"})).ok(), site.servers());
    for (number, board) in servers.iter().cycle().take(6).enumerate() {
        let comment = board.act("issues", &task, "comments", json!({"body": number.to_string()})).ok();
        assert_eq!(hours_ahead(&comment["createdAt"]), 0);
    }
    let thread = co.board.list(&format!("/issues/{}/comments?order=asc", id(&task)));
    assert_eq!(thread.iter().map(|comment| comment["body"].as_str().unwrap()).collect::<String>(), "012345");
}

fn a_timer_ticks_once(_: &mut Site, co: &Company) {
    let heartbeat = json!({"enabled": true, "intervalSec": 1, "runWhenIdle": true, "maxConcurrentRuns": 5});
    let agent = co.agent_with(
        "Ticker",
        None,
        json!({"adapterConfig": {"command": "true"}, "runtimeConfig": {"heartbeat": heartbeat}}),
    );
    let runs = until("five ticks", || Some(runs_of(co, &agent)).filter(|runs| runs.len() >= 5));
    co.board.act("agents", &agent, "pause", json!({})).ok();
    for pair in runs.windows(2) {
        assert!(
            moment(&pair[1]["createdAt"]) - moment(&pair[0]["createdAt"]) >= TimeDelta::milliseconds(999),
            "{pair:?}"
        );
    }
}

/// Each machine has one slot, so five runs put one on each.
fn leases_hold_and_one_that_lapses_is_recovered_once(site: &mut Site, co: &Company) {
    site.ledger.set_pace(Duration::ZERO);
    site.machines.iter().for_each(|machine| std::fs::write(site.ledger.stall(machine.name), "").unwrap());
    let agents = [(); 5].map(|()| co.agent_with("Agent", None, fields(&site.ledger, &[], 0)));
    let tasks = agents.each_ref().map(|agent| co.task(agent));
    let starts =
        until("each machine has a run", || Some(site.ledger.starts()).filter(|starts| starts.len() == 5));
    for (run, board) in starts.iter().flat_map(|run| site.servers().map(|board| (run, board))) {
        let log = || board.get(&format!("/heartbeat-runs/{}/log", run.run))["content"].to_string();
        until("its log is at either server", || {
            log().contains(&format!("Started on {}", run.machine)).then_some(())
        });
    }
    // Nothing signals that a lease has not lapsed.
    std::thread::sleep(2 * LEASE);
    assert_eq!(co.board.list(&co.at("live-runs")).iter().filter(|run| run["status"] == "running").count(), 5);

    // By its own clock, this worker's lease would last another hour.
    site.machine("w2").kill();
    site.machines.iter().for_each(|machine| std::fs::remove_file(site.ledger.stall(machine.name)).unwrap());
    until("all are done", || tasks.iter().all(|task| co.status("issues", task) == "done").then_some(()));
    let lost = starts.iter().find(|run| run.machine == "w2").unwrap();
    let activity = co.board.list(&co.at(&format!("activity?entityId={}", lost.run)));
    assert_eq!(activity.iter().filter(|row| row["action"] == "run.finished").count(), 1);
    assert_eq!(agents.iter().map(|agent| runs_of(co, agent).len()).sum::<usize>(), 6);
    site.machine("w2").start();
}

/// The only slot of every other machine is taken too, and the server's own run is lost with it.
fn a_token_workers_run_outlives_a_restart_of_its_server(site: &mut Site, co: &Company) {
    let earlier = site.ledger.starts().len();
    site.machines.iter().for_each(|machine| std::fs::write(site.ledger.stall(machine.name), "").unwrap());
    let tasks = [(); 5].map(|()| co.task(&co.agent_with("Agent", None, fields(&site.ledger, &[], 0))));
    let run = until("it has a run", || {
        site.ledger.starts().into_iter().skip(earlier).find(|run| run.machine == "w2")
    });
    site.machine("b").kill();
    site.machines.iter().for_each(|machine| std::fs::remove_file(site.ledger.stall(machine.name)).unwrap());
    site.machine("b").start();
    until("all are done", || tasks.iter().all(|task| co.status("issues", task) == "done").then_some(()));
    until("all have ended", || co.board.list(&co.at("live-runs")).is_empty().then_some(()));
    let run = json!({"id": run.run});
    assert_eq!(
        (co.status("heartbeat-runs", &run), co.output(&run)),
        ("succeeded".into(), "Started on w2\n".into())
    );
}

fn a_webhook_is_delivered_once(site: &mut Site, co: &Company) {
    const EVENTS: usize = 40;
    let (runtime, (called, calls)) = (tokio::runtime::Runtime::new().unwrap(), channel());
    let listener = runtime.block_on(tokio::net::TcpListener::bind((HUB, 0))).unwrap();
    co.board
        .post(&co.at("webhooks"), json!({"url": format!("http://{}", listener.local_addr().unwrap())}))
        .ok();
    let receive = async move |headers: HeaderMap| called.send(headers["webhook-id"].clone()).unwrap();
    runtime.spawn(axum::serve(listener, axum::Router::new().fallback(receive)).into_future());
    let key = co.key_of(&co.agent_with("Asker", None, json!({"pool": "nowhere"})));
    for server in site.servers().iter().cycle().take(EVENTS) {
        Api::new(server.0.url(), Some(&key))
            .post(&co.at("approvals"), json!({"type": "spend", "payload": {}}))
            .ok();
    }
    until("all are delivered", || {
        (site.database.count("webhook_deliveries WHERE next_attempt_at IS NULL") == EVENTS).then_some(())
    });
    let ids: Vec<_> = calls.try_iter().collect();
    assert_eq!((ids.len(), HashSet::<_>::from_iter(ids).len()), (EVENTS, EVENTS));
}

fn an_open_page_hears_of_a_change_at_the_other_server(site: &mut Site, co: &Company) {
    let (http, b) = (paperclip_client::http_agent(Duration::from_secs(60)), site.machine("b").url());
    let signed_in = http.get(format!("{b}/login?token={BOARD_TOKEN}")).call().unwrap();
    let cookie = signed_in.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let open = |page: &str| {
        http.get(format!("{b}{}", co.at(page))).header("cookie", cookie).call().unwrap().into_body()
    };
    let mut changes = BufReader::new(open("changes").into_reader())
        .lines()
        .map(Result::unwrap)
        .filter(|line| line.starts_with("data:"));
    let before = changes.next().unwrap();
    co.create(&co.board, json!({"title": "Made at the first server", "status": "backlog"})).ok();
    assert_ne!(changes.next().unwrap(), before);
    assert!(open("issues").read_to_string().unwrap().contains("Made at the first server"));
}

fn a_server_that_freezes_in_line_for_a_lock_loses_it(site: &mut Site, co: &Company) {
    let (b, body) = (&site.machines[1], json!({"title": "Late", "status": "backlog"}));
    std::thread::scope(|scope| {
        site.database.while_locked("true", || {
            (0..6).for_each(|_| drop(scope.spawn(|| b.board().post(&co.at("issues"), body.clone()).status)));
            let waiting =
                format!("pg_stat_activity WHERE wait_event_type = 'Lock' AND client_addr = '{}'", b.address);
            until("it waits for the lock", || (site.database.count(&waiting) > 0).then_some(()));
            b.signal(Signal::STOP);
        });
        let created = co.create(&co.board, body.clone());
        b.signal(Signal::CONT);
        created.ok();
    });
}

fn health_follows_the_way_to_the_database(site: &mut Site, _: &Company) {
    let b = site.machine("b");
    b.cut_off();
    b.board().try_get("/health").refused(503, "unavailable");
    b.reconnect();
    until("it is healthy again", || (b.board().try_get("/health").status == 200).then_some(()));
}

pub fn share_one_database() {
    println!("Two servers and three workers on one PostgreSQL");
    let mut site = Site::start(Engine::Postgres, 1);
    macro_rules! check {
        ($($check:ident),+) => {$(
            let co = Company::found(&site.machines[0].url());
            $check(&mut site, &co);
            println!("  {}", stringify!($check).replace('_', " "));
        )+};
    }
    check!(
        times_are_the_databases,
        a_timer_ticks_once,
        leases_hold_and_one_that_lapses_is_recovered_once,
        a_token_workers_run_outlives_a_restart_of_its_server,
        a_webhook_is_delivered_once,
        an_open_page_hears_of_a_change_at_the_other_server,
        a_server_that_freezes_in_line_for_a_lock_loses_it,
        health_follows_the_way_to_the_database
    );
}
