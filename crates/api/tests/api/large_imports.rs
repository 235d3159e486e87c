//! A package of more than 1,000 parts, which is rehearsed aside and written in slices.

use crate::prelude::*;

const TASKS: usize = 1001;

/// Its first task waits for its last.
fn package(last_task: &str) -> Value {
    let mut files = json!({
        "COMPANY.md": "---\nname: Large\ngoals: [Grow]\n---\n",
        "agents/chief/AGENTS.md": "---\nname: Chief\n---\nLead.\n",
        "agents/aide/AGENTS.md": "---\nname: Aide\nreportsTo: chief\nskills: [sums]\n---\nHelp.\n",
        "skills/sums/SKILL.md": "---\nname: sums\n---\nAdd.\n",
        "projects/site/PROJECT.md": "---\nname: Site\n---\n",
        "tasks/a/TASK.md": "---\nname: First\nassignee: chief\n---\n",
        "tasks/z/TASK.md": format!("---\nname: {last_task}\n---\n"),
        ".paperclip.yaml": "tasks:\n  a:\n    blockedBy: [z]\n",
    });
    for number in 2..TASKS {
        files[format!("tasks/t{number}/TASK.md")] = json!(format!("---\nname: Task {number}\n---\n"));
    }
    json!({"source": {"type": "inline", "files": files}, "collisionStrategy": "skip"})
}

fn stored(co: &TestServer) -> [usize; 7] {
    let tables = ["companies", "agents", "goals", "projects", "issues", "import_slices", "idempotency_keys"];
    tables.map(|table| co.database.count(table))
}

/// Makes the database fail at the package's last task, as a full disk might.
fn fail_at_last_task(co: &TestServer) {
    let failing = match co.database.engine() {
        Engine::Sqlite => {
            "CREATE TRIGGER failing BEFORE INSERT ON issues WHEN new.title = 'Doomed' BEGIN SELECT RAISE(ABORT, 'no'); END"
        }
        Engine::Postgres => "ALTER TABLE issues ADD CHECK (title <> 'Doomed')",
    };
    co.database.sql(failing).unwrap();
}

fn a_large_package_arrives_whole_and_no_task_starts_before_it_has_its_blockers(co: TestServer) {
    let chief = co.agent("Chief", None);
    let import = || {
        co.board.raw(
            "POST",
            &co.at("imports/apply"),
            &[("idempotency-key", "k")],
            package("Last").to_string(),
        )
    };
    let imported = std::thread::scope(|scope| {
        let importing = scope.spawn(import);
        until("some of it is committed", || (co.database.count("import_slices") > 0).then_some(()));
        co.expect_run(&chief, "goal_set").succeed();
        assert!(co.next_run().is_none_or(|run| run.claim.subject.issue().is_none()));
        importing.join().unwrap().ok()
    });
    assert_eq!(column(&imported["agents"], "action"), json!(["skipped", "created"]));
    let first = co.board.reload("issues", &imported["issues"][0]);
    assert_eq!((&first["status"], column(&first["blockedBy"], "title")), (&json!("todo"), json!(["Last"])));
    assert_eq!(stored(&co), [1, 2, 1, 1, TASKS, 0, 1]);
    assert_eq!(import().ok()["issues"], json!([]));

    // It is large enough to be deleted in slices too.
    let other = Company::found(&co.url);
    other.create(&other.board, json!({})).ok();
    co.board.delete(&co.path).ok();
    assert_eq!(stored(&co), [1, 0, 0, 0, 1, 0, 1]);
}

#[test]
fn a_large_package_is_previewed_and_refused_without_the_writer() {
    let co = TestServer::from(TestDatabase::new(Engine::Sqlite).unwrap());
    co.agent("Chief", None);
    co.database.while_locked("TRUE", || {
        let preview = co.board.post(&co.at("imports/preview"), package("Last")).ok();
        assert_eq!(column(&preview["plan"]["agentPlans"], "action"), json!(["skip", "create"]));
        assert_eq!(
            (&preview["errors"], preview["plan"]["issuePlans"].as_array().unwrap().len()),
            (&json!([]), TASKS)
        );
        let refused = co.board.post("/companies/import", package(&"Long ".repeat(1000)));
        assert_says(&refused.refused(422, "invalid_package")["error"], "tasks/z/TASK.md");
    });
}

fn a_large_import_that_fails_midway_leaves_nothing(co: TestServer) {
    co.agent("Chief", None);
    fail_at_last_task(&co);
    let before = stored(&co);
    for path in [co.at("imports/apply"), "/companies/import".to_owned()] {
        let failed = co.board.raw("POST", &path, &[("idempotency-key", "k")], package("Doomed").to_string());
        assert!(failed.status >= 500, "{}", failed.body);
        assert_eq!(stored(&co), before);
    }
    assert_eq!(co.board.list(&co.at("skills")).len(), 0);
}

fn an_import_whose_server_died_is_undone_except_for_what_is_in_use(co: TestServer) {
    let [unrelated, in_use, unused] = [(); 3].map(|()| co.create(&co.board, json!({})).ok());
    co.board.act("issues", &in_use, "comments", json!({"body": "I have begun"})).ok();
    let made = json!([{"company": co.id}, {"task": id(&in_use)}, {"task": id(&unused)}]);
    let slice = format!(
        "INSERT INTO import_slices SELECT id, id, company_id, '{made}', created_at FROM issues LIMIT 1"
    );
    co.database.sql(&slice).unwrap();
    co.advance(seconds(59));
    assert_eq!(co.database.count("issues"), 3);
    co.advance(seconds(2));
    assert_eq!(column(&co.board.get(&co.at("issues")), "id"), json!([in_use["id"], unrelated["id"]]));
    assert_eq!(co.database.count("import_slices"), 0);
}

on_both_engines!(
    a_large_package_arrives_whole_and_no_task_starts_before_it_has_its_blockers,
    a_large_import_that_fails_midway_leaves_nothing,
    an_import_whose_server_died_is_undone_except_for_what_is_in_use,
);
