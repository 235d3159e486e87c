//! A database from each released schema, with rows in every table, opens whole and carries on.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use paperclip_core::control::{AdapterType, Uuid};
use paperclip_protocol::{Progress, Session};
use paperclip_store::{Caller, Database};

use crate::budgets::spend;
use crate::prelude::*;
use crate::retention::print;

const SECRET: &str = "the value of a secret";

fn fixtures(engine: Engine) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(format!("{engine:?}").to_lowercase())
}

fn row_counts(database: &TestDatabase) -> BTreeMap<String, usize> {
    let tables = database.sql(match database.engine() {
        Engine::Sqlite => {
            "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'search_index*'"
        }
        Engine::Postgres => "SELECT tablename FROM pg_tables WHERE schemaname = 'public'",
    });
    tables.unwrap().into_iter().map(|table| (table.clone(), database.count(&table))).collect()
}

/// A later release may add fields, and nothing else.
fn assert_kept(path: &str, then: &Value, now: &Value) {
    match (then, now) {
        (Value::Object(then), _) => {
            then.iter().for_each(|(key, old)| assert_kept(&format!("{path}.{key}"), old, &now[key]))
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            then.iter().zip(now).for_each(|(old, new)| assert_kept(path, old, new));
        }
        _ => assert_eq!(now, then, "{path}"),
    }
}

fn opens_whole(file: &Path, database: TestDatabase) {
    let saved: Value = std::fs::read_to_string(file).unwrap().parse().unwrap();
    match &database.database {
        Database::Sqlite(path) => drop(std::fs::copy(file.with_extension("db"), path).unwrap()),
        Database::Postgres(_) => {
            drop(database.sql(&std::fs::read_to_string(file.with_extension("sql")).unwrap()).unwrap())
        }
    }
    let mut before = row_counts(&database);
    let co = TestServer::from(database);
    co.advance(seconds(1));
    let after = row_counts(&co.database);
    // These are work to do, and go once they have been read and done.
    before.remove("remainders");
    assert_eq!(after["remainders"], 0);
    assert!(before.iter().all(|(table, rows)| after.get(table) >= Some(rows)), "{before:?} became {after:?}");
    for (path, answer) in saved["answers"].as_object().unwrap() {
        assert_kept(path, answer, &co.board.get(path));
    }

    let as_saved = |token: &str| Api::new(&co.url, saved[token].as_str());
    assert_eq!(as_saved("agentKey").get("/agents/me")["name"], "CEO");
    as_saved("boardToken").get("/companies");
    let company = saved["company"].as_str().unwrap();
    until("its records are indexed", || {
        (co.advance(seconds(0)), co.database.count("search_entries WHERE terms IS NULL") == 0).1.then_some(())
    });
    assert_says(
        &co.board.get(&format!("/companies/{company}/search?q=way+half"))["results"][0]["title"],
        "Write",
    );
    let run = co.next_run().expect("its queued work to start");
    assert_eq!(run.launch.run.company_id.to_string(), company);
    run.succeed();
    assert_eq!(co.reveal(company, "KEY"), SECRET);
    if let Some(token) = saved["workerToken"].as_str() {
        co.runtime.block_on(co.store.renew(Caller::worker(token), new_lease(&["gpu"], seconds(30)))).unwrap();
    }
}

fn every_released_database_opens_whole(database: TestDatabase) {
    let files = std::fs::read_dir(fixtures(database.engine())).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> =
        files.filter(|file| file.extension().is_some_and(|extension| extension == "json")).collect();
    files.iter().for_each(|file| opens_whole(file, TestDatabase::new(database.engine()).unwrap()));
    let co = TestServer::from(database);
    assert!(files.contains(&newest_fixture(&co)), "the newest migration has no fixture: run `make_fixtures`");
}

fn newest_fixture(co: &TestServer) -> PathBuf {
    let version = &co.database.sql("SELECT max(version) FROM __diesel_schema_migrations").unwrap()[0];
    fixtures(co.database.engine()).join(format!("{version}.json"))
}

/// Returns what a test needs to check it.
fn populate(co: &TestServer) -> Value {
    let make = |list: &str, fields| co.board.post(&co.at(list), fields).ok();
    let [ceo, manager, worker] = co.line();
    let (key, token) = (co.key_of(&ceo), co.board.post("/board-tokens", json!({"name": "Treasurer"})).ok());
    let worker_token = co.worker_token(&["gpu"]);
    let receiver = serve(co, axum::Router::new().fallback(async || ()));
    let hook = make("webhooks", json!({"url": receiver, "events": ["budget.warning"]}));
    make("secrets", json!({"name": "KEY", "value": SECRET}));
    make("prices", json!({"model": "m", "inputCents": 150, "outputCents": 600}));
    make(
        "approval-policies",
        json!({"trigger": "action_requested", "approverCondition": "amount_cents <= 5000"}),
    );
    co.board.edit("agents", &worker, json!({"budgetMonthlyCents": 100, "title": "Ünïcode 🙂"})).ok();
    make("skills", json!({"name": "Cite", "description": "For claims.", "markdown": "Name each source."}));
    co.board.edit("agents", &worker, json!({"desiredSkills": ["cite"]})).ok();
    let project =
        make("projects", json!({"name": "Launch", "workspace": {"cwd": "/srv", "checkCommand": "make"}}));
    let task = make(
        "issues",
        json!({"title": "Write", "assigneeAgentId": id(&worker), "projectId": id(&project), "idempotencyKey": "k"}),
    );

    let run = co.expect_run(&worker, "issue_assigned");
    print(co, &run, "Writing\n");
    let session = Session {
        adapter_type: AdapterType::ClaudeLocal,
        id: Uuid::max(),
        charged: Default::default(),
        state: Some("Ünïcode 🙂".into()),
    };
    co.runtime.block_on(run.reporting(Progress { session: Some(session), ..Progress::default() })).unwrap();
    spend(co, &run.api, &worker, 85.5).ok();
    run.api.act("issues", &task, "comments", json!({"body": "Half way"})).ok();
    let request =
        run.api.post(&co.at("approvals"), json!({"type": "spend", "payload": {"amountCents": 900}})).ok();
    co.board.act("approvals", &request, "request-revision", json!({"decisionNote": "Less"})).ok();
    run.api.act("approvals", &request, "resubmit", json!({"payload": {"amountCents": 700}})).ok();
    run.files().save(&[("post.md", "Ünïcode 🙂")]);
    run.succeed();
    let redone = make("issues", json!({"title": "Redo"}));
    for result in ["First", "Second"] {
        co.board.edit("issues", &redone, json!({"status": "done", "result": result})).ok();
    }
    // Its job is left waiting.
    let coder = co.agent_with("Coder", None, json!({"pool": "gpu"}));
    make("issues", json!({"title": "Check", "assigneeAgentId": id(&coder), "projectId": id(&project)}));
    let coding = co.claim(&new_lease(&["gpu"], seconds(1))).unwrap();
    coding.files().save(&[("code", "1")]);
    coding.finish_task();
    let blocked = make(
        "issues",
        json!({"title": "Publish", "assigneeAgentId": id(&manager), "blockedByIssueIds": [id(&task)]}),
    );
    make("goals", json!({"title": "Be read"}));
    co.attach(&co.board, &task, "brief.txt", "Ünïcode 🙂".as_bytes()).ok();
    co.board.put(&co.at("documents/style"), json!({"body": "Be brief."})).ok();
    co.board
        .act("issues", &task, "work-products", json!({"type": "artifact", "provider": "p", "title": "Draft"}))
        .ok();
    let routine = make("routines", json!({"title": "Sum up {{date}}", "assigneeAgentId": id(&manager)}));
    let weekly = json!({"kind": "schedule", "cronExpression": "0 9 * * 1", "timezone": "Europe/Berlin"});
    co.board.act("routines", &routine, "triggers", weekly).ok();
    co.board.act("routines", &routine, "run", json!({"payload": {"from": "Ünïcode 🙂"}})).ok();
    co.board.act("issues", &blocked, "interactions", crate::questions::which_market(json!({}))).ok();
    make("chats/ceo/messages", json!({"body": "How is it going?"}));
    // As a large import leaves it between two slices. It is dated ahead, so that no sweep undoes it.
    let unfinished =
        "INSERT INTO import_slices SELECT id, id, company_id, '[]', next_run_at FROM routine_triggers";
    co.database.sql(unfinished).unwrap();
    // As a change to very many tasks leaves it. Its task has gone, so it changes nothing.
    let ripple = json!({"type": "cancel_beneath", "issue": co.id});
    let remainder = format!(
        "INSERT INTO remainders SELECT id, id, '{ripple}', NULL, 'Ann', id, created_at FROM companies"
    );
    co.database.sql(&remainder).unwrap();
    co.board.post("/digest/read", json!({})).ok();
    until("the webhook is delivered", || {
        (co.database.count("webhook_deliveries WHERE next_attempt_at IS NULL") == 1).then_some(())
    });

    let lists = "agents org goals projects issues approvals approval-policies heartbeat-runs activity secrets webhooks costs/by-agent budgets/overview skills skills/cite/files documents search?q=unicode routines chats/ceo/messages";
    let records = [
        co.path.clone(),
        "/board-tokens".to_owned(),
        "/worker-tokens".to_owned(),
        format!("/issues/{}", id(&blocked)),
        format!("/issues/{}/interactions", id(&blocked)),
        format!("/routines/{}/runs", id(&routine)),
        format!("/routines/{}/revisions", id(&routine)),
        format!("/issues/{}/comments", id(&task)),
        format!("/issues/{}/attachments", id(&task)),
        format!("/issues/{}/work-products", id(&task)),
        format!("/issues/{}/approvals", id(&task)),
        format!("/issues/{}/changes", id(&task)),
        format!("/issues/{}/earlier-results", id(&redone)),
        format!("/approvals/{}/revisions", id(&request)),
        format!("/heartbeat-runs/{}/log", run.launch.run.id),
        format!("/webhooks/{}/deliveries", id(&hook)),
    ];
    let paths = lists.split(' ').map(|list| co.at(list)).chain(records);
    let answers: BTreeMap<_, _> = paths.map(|path| (path.clone(), co.board.get(&path))).collect();
    json!({"company": co.id, "agentKey": key, "boardToken": token["token"], "workerToken": worker_token["token"], "answers": answers})
}

#[test]
#[ignore = "it writes the fixtures of a new migration"]
fn make_fixtures() {
    for engine in [Engine::Sqlite, Engine::Postgres] {
        let co = TestServer::from(TestDatabase::new(engine).unwrap());
        let (saved, file) = (populate(&co), newest_fixture(&co));
        assert!(!file.exists(), "{file:?} exists, and a released fixture is never changed");
        assert!(
            row_counts(&co.database).values().all(|&rows| rows > 0),
            "fill every table: {:?}",
            row_counts(&co.database)
        );
        std::fs::create_dir_all(fixtures(engine)).unwrap();
        match &co.database.database {
            Database::Sqlite(_) => drop(
                co.database.sql(&format!("VACUUM INTO '{}'", file.with_extension("db").display())).unwrap(),
            ),
            Database::Postgres(url) => {
                let dump = std::process::Command::new("pg_dump")
                    .args(["--inserts", "--no-owner", url])
                    .output()
                    .unwrap();
                assert!(dump.status.success(), "{dump:?}");
                // Without comments, and without what only psql understands.
                let dump = String::from_utf8(dump.stdout).unwrap();
                let statements =
                    dump.split_inclusive('\n').filter(|line| !line.starts_with(['-', '\\', '\n']));
                std::fs::write(file.with_extension("sql"), statements.collect::<String>()).unwrap();
            }
        }
        std::fs::write(file, format!("{saved:#}\n")).unwrap();
    }
}

on_both_engines!(every_released_database_opens_whole);
