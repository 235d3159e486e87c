//! The same requests in a company of 100 agents, and in one with a hundred times as much of everything.
//!
//! A few rows are made through the API, and SQL copies them. Each agent has 100 tasks under one goal and project, one of
//! them open; 100 runs; 100 rows of activity; and 10 requests, one of them pending.

use paperclip_testkit::{Api, Company, Engine, TestDatabase, id, json};

use crate::agents::Bell;
use crate::figures::{median_ms, report, time};
use crate::requests::{part, send};
use crate::servers::{Ours, Server};

/// SQL for the id of a numbered copy. These sort before any real one.
pub fn copy_id(engine: Engine, table: u8, number: &str) -> String {
    let stem = format!("00000000-0000-7000-800{table}-");
    match engine {
        Engine::Sqlite => format!("printf('{stem}%012d', {number})"),
        Engine::Postgres => format!("('{stem}' || lpad(({number})::text, 12, '0'))::uuid"),
    }
}

/// Makes `count` copies of a table's newest row, numbered `n` from 0, with some columns changed.
pub fn copy(database: &TestDatabase, table: &str, count: usize, changed: &[(&str, String)]) {
    let columns = database.sql(&match database.engine() {
        Engine::Sqlite => format!("SELECT name FROM pragma_table_info('{table}')"),
        Engine::Postgres => {
            format!("SELECT column_name FROM information_schema.columns WHERE table_name = '{table}'")
        }
    });
    let columns = columns.unwrap().into_iter().filter(|column| column != "seq");
    let value =
        |column: &str| changed.iter().find(|(name, _)| *name == column).map(|(_, value)| value.clone());
    let (names, values): (Vec<_>, Vec<_>) = columns
        .map(|column| (format!("\"{column}\""), value(&column).unwrap_or(format!("t.\"{column}\""))))
        .unzip();
    let statement = format!(
        "WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {count})
         INSERT INTO {table} ({}) SELECT {} FROM (SELECT * FROM {table} ORDER BY id DESC LIMIT 1) t CROSS JOIN numbers",
        names.join(", "),
        values.join(", ")
    );
    database.sql(&statement).unwrap();
}

fn fill(database: &TestDatabase, agents: usize) {
    let id = |table, number: &str| copy_id(database.engine(), table, number);
    let (agent, task) = (id(1, &format!("n % {agents}")), id(2, "n"));
    let manager =
        |table| format!("CASE WHEN n > 0 THEN {} END", id(table, &format!("(n % {agents} - 1) / 5")));
    let earlier = |column| match database.engine() {
        Engine::Sqlite => format!("t.{column} - ({agents} * 100 - n) * 1000"),
        Engine::Postgres => format!("t.{column} - ({agents} * 100 - n) * interval '1 millisecond'"),
    };
    let rarely = |rare: &str, often: &str| format!("CASE WHEN n < {agents} THEN '{rare}' ELSE '{often}' END");
    let key = || "'copy-' || n".to_owned();
    copy(
        database,
        "agents",
        agents,
        &[("id", id(1, "n")), ("name", key()), ("url_key", key()), ("reports_to", manager(1))],
    );
    // The open tasks are the oldest, which is the worst place for a list that starts with the newest.
    let parent =
        format!("CASE WHEN n >= {agents} THEN {} ELSE {} END", id(2, &format!("n % {agents}")), manager(2));
    let issue = [
        ("id", task.clone()),
        ("identifier", "'COPY-' || n".to_owned()),
        ("issue_number", "n + 1000".to_owned()),
        ("status", rarely("blocked", "done")),
        ("assignee_agent_id", agent.clone()),
        ("parent_id", parent),
    ];
    copy(database, "issues", agents * 100, &issue);
    let subject = format!("'issue:' || {task}");
    let run = [
        ("id", id(3, "n")),
        ("agent_id", agent.clone()),
        ("subject", subject),
        ("started_at", earlier("started_at")),
    ];
    copy(database, "runs", agents * 100, &run);
    copy(
        database,
        "activity",
        agents * 100,
        &[("id", id(4, "n")), ("agent_id", agent.clone()), ("entity_id", task)],
    );
    let request =
        [("id", id(5, "n")), ("requesting_agent_id", agent), ("status", rarely("pending", "approved"))];
    copy(database, "approvals", agents * 10, &request);
    database.sql(&format!("UPDATE companies SET issue_counter = {}", agents * 100 + 1000)).unwrap();
    settle(database);
}

/// What autovacuum and a checkpoint would have done while the rows were written.
pub fn settle(database: &TestDatabase) {
    let settle: &[&str] = match database.engine() {
        Engine::Sqlite => &["PRAGMA wal_checkpoint(TRUNCATE)"],
        Engine::Postgres => &["VACUUM ANALYZE", "CHECKPOINT"],
    };
    settle.iter().for_each(|statement| drop(database.sql(statement).unwrap()));
}

fn measure(ours: &mut Ours, agents: usize) -> Vec<(String, f64)> {
    let (co, bell) = (ours.found_company(), Bell::new());
    let first = co.agent_with("First", None, bell.agent("start", &[]));
    co.set(json!({"requireStrategyApproval": false}));
    let goal = co.board.post(&co.at("goals"), json!({"title": "Grow", "status": "planned"})).ok();
    let project = co.board.post(&co.at("projects"), json!({"name": "All"})).ok();
    bell.time_task(&co, &first);
    co.create(&co.board, json!({"status": "backlog", "goalId": id(&goal), "projectId": id(&project)})).ok();
    co.acting_as(&first)
        .post(&co.at("approvals"), json!({"type": "spend", "payload": {"amountCents": 100}}))
        .ok();
    ours.while_stopped(|database| fill(database, agents));
    let co = Company { board: ours.board(), ..co };

    // At the same depth in either company.
    let copied =
        |table: u8, number: u32| json!({"id": format!("00000000-0000-7000-800{table}-{number:012}")});
    let (manager, task, worker) = (copied(1, 12), copied(2, 12), copied(1, 61));
    let api = co.acting_as(&manager);
    let read = |api: &Api, path: &str| {
        assert!(!api.list(path).is_empty(), "{path} is empty");
        median_ms(101, |_| time(|| send(api, "GET", path, "")))
    };
    let mut figures = vec![("the inbox".to_owned(), read(&api, "/agents/me/inbox-lite"))];
    let lists = [
        ("agents?", ""),
        ("issues?", ""),
        ("issues?status=done", ""),
        ("issues?status=todo,in_progress,blocked", ""),
        ("issues?goalId=", id(&goal)),
        ("issues?projectId=", id(&project)),
        ("issues?assigneeAgentId=", id(&manager)),
        ("issues?parentId=", id(&task)),
        ("heartbeat-runs?", ""),
        ("heartbeat-runs?agentId=", id(&manager)),
        ("activity?", ""),
        ("activity?agentId=", id(&manager)),
        ("approvals?", ""),
        ("approvals?status=pending", ""),
    ];
    for (list, value) in lists {
        figures.push((format!("50 of {list}"), read(&co.board, &co.at(&format!("{list}{value}&limit=50")))));
    }
    let delegate = |_| time(|| send(&api, "POST", &co.at("issues"), &part(&worker, &task).to_string()));
    figures.push(("a delegation".to_owned(), median_ms(301, delegate)));
    figures.push(("a wake-up".to_owned(), median_ms(101, |_| bell.time_task(&co, &worker))));
    figures
}

pub fn hundredfold(ours: &mut Ours) {
    let small = measure(ours, 100);
    let large = measure(&mut Ours::start(ours.database.engine()).unwrap(), 10_000);
    for ((name, small), (_, large)) in small.into_iter().zip(large) {
        report(&format!("{name}, in 1,000,000 tasks"), large, "ms");
        report(&format!("{name}, against a hundredth"), large / small, "×");
    }
}
