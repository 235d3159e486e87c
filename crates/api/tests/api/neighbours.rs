//! One company or client cannot hurt the others.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::thread::scope;

use crate::prelude::*;

const WAITING: &str = "pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()";

fn on_postgres() -> Option<TestServer> {
    TestDatabase::new(Engine::Postgres).map(TestServer::from)
}

#[test]
fn locked_companies_hold_up_no_other_and_their_own_writes_all_go_through() {
    let Some(free) = on_postgres() else { return };
    // More than there are connections for writes.
    let locked: Vec<_> = (0..8).map(|_| Company::found(&free.url)).collect();
    let heartbeat = json!({"enabled": true, "intervalSec": 60, "runWhenIdle": true});
    let ticking =
        |co: &Company| co.agent_with("Ticking", None, json!({"runtimeConfig": {"heartbeat": heartbeat}}));
    let (waiting, agent) = (locked[0].agent("Waiting", None), ticking(&free));
    ticking(&locked[0]);
    locked[0].task(&waiting);
    scope(|scope| {
        let writes = free.database.while_locked(&format!("id <> '{}'", free.id), || {
            let writers = locked.iter().cycle().take(40);
            let writes: Vec<_> = writers.map(|co| scope.spawn(|| co.create(&co.board, json!({})))).collect();
            until("writes wait", || (free.database.count(WAITING) > 0).then_some(()));
            free.create(&free.board, json!({})).ok();
            free.advance(seconds(61));
            free.expect_run(&agent, "heartbeat_timer");
            assert!(writes.iter().all(|write| !write.is_finished()));
            writes
        });
        for write in writes {
            write.join().unwrap().ok();
        }
    });
    assert_eq!(free.database.count("issues"), 42);
}

#[test]
fn commands_that_waited_commit_together_and_a_failure_among_them_is_its_own() {
    let Some(co) = on_postgres() else { return };
    co.database.sql("ALTER TABLE issues ADD CHECK (title <> 'Forbidden')").unwrap();
    let create = |title: &str| co.create(&co.board, json!({"title": title})).status;
    let titles = ["One", "Forbidden", "Two", " ", "Three"].repeat(4);
    let statuses: Vec<_> = scope(|scope| {
        let writes = co.database.while_locked("TRUE", || {
            let writes: Vec<_> = titles.iter().map(|title| scope.spawn(|| create(title))).collect();
            // The first in line gives up and asks again, by which time the others have joined it.
            let mut tries = std::collections::HashSet::new();
            until("the line has asked three times", || {
                tries.extend(co.database.sql(&format!("SELECT xact_start::text FROM {WAITING}")).unwrap());
                (tries.len() >= 3).then_some(())
            });
            writes
        });
        writes.into_iter().map(|write| write.join().unwrap()).collect()
    });
    assert_eq!(statuses, [200, 500, 200, 400, 200].repeat(4));
    let numbers =
        co.database.sql("SELECT issue_number::text AS number FROM issues ORDER BY issue_number").unwrap();
    assert_eq!(numbers, (1..=12).map(|number| number.to_string()).collect::<Vec<_>>());
}

#[test]
fn a_stalled_sqlite_writer_costs_no_run_its_lease() {
    let co = TestServer::from(TestDatabase::new(Engine::Sqlite).unwrap());
    co.task(&co.agent("Agent", None));
    // Its worker is in another process, whose renewals this one does not see.
    let run = co.claim(&new_lease(&["default"], seconds(30))).unwrap();
    co.advance(seconds(20));
    let health = || Api::new(&co.url, None).try_get("/health").status;
    co.database.while_locked("TRUE", || {
        for _ in 0..3 {
            co.renew(&co.lease);
        }
        assert_eq!(health(), 503);
    });
    co.advance(seconds(29));
    assert_eq!(
        (&co.board.reload("heartbeat-runs", &run.record())["status"], health()),
        (&json!("running"), 200)
    );
    co.advance(seconds(2));
    assert_eq!(co.board.reload("heartbeat-runs", &run.record())["errorCode"], "lease_lapsed");
}

fn large_tasks(co: &TestServer, count: usize) -> Vec<Value> {
    let task = |size| co.create(&co.board, json!({"description": "-".repeat(size)})).ok()["id"].clone();
    (0..count).map(|place| task(if place % 4 == 3 { 10 } else { 1_000_000 })).collect()
}

fn a_list_of_large_rows_arrives_whole_and_in_order(co: TestServer) {
    let mut ids = large_tasks(&co, 15);
    ids.reverse();
    let list = |query: &str| {
        let path = format!("{}?{query}", co.at("issues"));
        let mut answer = co.board.0.send("GET", &path, &[], Vec::new()).unwrap();
        assert!(!answer.headers().contains_key("content-length"), "it was loaded at once");
        let rows: Value = serde_json::from_reader(BufReader::new(answer.body_mut().as_reader())).unwrap();
        (column(&rows, "id"), answer.headers().contains_key("link"))
    };
    assert_eq!(list(""), (json!(ids), false));
    assert_eq!(list("offset=2&limit=11"), (json!(ids[2..13]), true));
    assert_eq!(list("offset=2&limit=13"), (json!(ids[2..]), false));
}

#[test]
fn a_client_that_does_not_read_is_refused_before_any_other_is() {
    let co = TestServer::from(TestDatabase::new(Engine::Sqlite).unwrap());
    let (task, key) = (large_tasks(&co, 24).remove(0), co.key_of(&co.agent("Hoarder", None)));
    let ask = |token: &str, path: &str| {
        let mut socket = TcpStream::connect(co.url.trim_start_matches("http://")).unwrap();
        write!(socket, "GET /api{path} HTTP/1.1\r\nhost: h\r\nauthorization: Bearer {token}\r\n\r\n")
            .unwrap();
        let status = BufReader::new(&socket).lines().next().unwrap().unwrap();
        (status.contains("200"), socket)
    };
    let unread: Vec<_> =
        (0..100).map(|_| ask(&key, &co.at("issues"))).take_while(|&(is_ok, _)| is_ok).collect();
    assert_eq!(unread.len(), 32);
    let large = format!("/issues/{}", task.as_str().unwrap());
    assert_eq!(
        [ask(&key, &large).0, ask(&key, "/agents/me").0, ask(BOARD_TOKEN, &large).0],
        [false, true, true]
    );
    drop(unread);
    until("it has room again", || ask(&key, &large).0.then_some(()));
}

#[test]
fn a_body_of_countless_small_values_is_refused_before_it_is_parsed() {
    let co = TestServer::from(TestDatabase::new(Engine::Sqlite).unwrap());
    for (path, count) in [(co.at("issues"), 100_001), ("/companies/import".to_owned(), 500_001)] {
        let body = format!(r#"{{"title": [{}0]}}"#, "0,".repeat(count));
        assert_says(
            &co.board.raw("POST", &path, &[], body).refused(413, "body_too_large")["error"],
            "JSON values",
        );
    }
    co.create(&co.board, json!({"description": r#"\",[{"#.repeat(100_000)})).ok();
}

#[test]
fn a_command_that_outgrows_its_savepoint_is_still_whole_or_not_at_all() {
    let co = TestServer::from(TestDatabase::new(Engine::Sqlite).unwrap());
    let (blocker, agent, count) = (co.create(&co.board, json!({})).ok(), co.agent("Agent", None), 2000);
    let blocked =
        json!({"assigneeAgentId": id(&agent), "status": "blocked", "blockedByIssueIds": [id(&blocker)]});
    for _ in 0..count {
        co.create(&co.board, blocked.clone()).ok();
    }
    let freed = || co.database.count("issues WHERE status = 'todo' AND issue_number > 1");
    let finish = || co.board.edit("issues", &blocker, json!({"status": "done"})).status;

    // The last task makes it fail, after it has written all the others.
    let trap =
        "CREATE UNIQUE INDEX trap ON issues (status) WHERE status = 'todo' AND issue_number IN (2, 2001)";
    co.database.sql(trap).unwrap();
    assert_eq!((finish(), freed()), (500, 0));
    co.database.sql("DROP INDEX trap").unwrap();
    assert_eq!((finish(), freed()), (200, count));
}

on_both_engines!(a_list_of_large_rows_arrives_whole_and_in_order);
