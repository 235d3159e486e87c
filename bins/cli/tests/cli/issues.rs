use paperclip_testkit::{Value, json};

use crate::{Shell, says};

#[test]
fn tasks_are_created_drawn_explained_and_closed() {
    let sh = Shell::new();
    sh.line();
    sh.ok(&["issue", "create", "Guide", "-a", "ceo"]);
    sh.ok(&["issue", "create", "Draft", "--parent", "acm-1", "-a", "worker"]);
    sh.ok(&["issue", "create", "Edit & print", "--parent", "1", "--blocked-by", "2", "-a", "manager"]);
    sh.ok(&["issue", "create", "Elsewhere"]);
    let tree = sh.ok(&["issue", "tree", "ACM-1"]);
    says(
        &tree,
        &["ACM-1 Guide · CEO", "\n├── ACM-2 Draft · Worker · todo\n└── ACM-3 Edit & print · Manager"],
    );
    assert_eq!((tree.lines().count(), sh.ok(&["issue", "tree"]).lines().count()), (3, 4));

    sh.ok(&["agent", "pause", "worker"]);
    says(&sh.ok(&["issue", "why", "3"]), &["stalled", "waiting for ACM-2", "→ Resume Worker"]);
    assert_eq!(sh.json(&["issue", "why", "3"]), sh.board.get("/issues/ACM-3/why"));

    let listed = |words: &[&str]| sh.json(&[&["issue", "list"], words].concat()).as_array().unwrap().len();
    assert_eq!(
        [listed(&[]), listed(&["-a", "ceo"]), listed(&["& print"]), listed(&["-L", "2"])],
        [4, 1, 1, 2]
    );
    says(&sh.run(&["issue", "cancel", "1"]).stderr, &["3 tasks would be cancelled", "ACM-2 Draft"]);
    sh.ok(&["issue", "cancel", "1", "--yes"]);
    assert_eq!([listed(&[]), listed(&["--all"])], [1, 4]);
    assert_eq!(sh.json(&["issue", "reopen", "1"])["status"], "todo");
    assert_eq!(sh.json(&["issue", "edit", "1", "--unassign"])["assigneeAgentId"], Value::Null);
    sh.run(&["issue", "show"]).fails(2, "Name a task");
}

#[test]
fn inside_a_run_the_task_is_the_runs_own() {
    let sh = Shell::new();
    let [_, manager, worker] = sh.line();
    let task = sh.task(&manager);
    sh.ok(&["company", "create", "Another"]);
    let run = sh.expect_run(&manager, "issue_assigned");
    says(&sh.inside(&run, &["status"]).ok(), &["Manager", "ACM-1"]);
    sh.inside(&run, &["issue", "comment", "Handing it on"]).ok();
    sh.inside(&run, &["issue", "create", "Part", "-a", "Worker"]).ok();
    assert_eq!(sh.board.get("/issues/ACM-2")["parentId"], task["id"]);
    sh.inside(&run, &["issue", "done"]).fails(1, "open children");
    run.succeed();

    let run = sh.expect_run(&worker, "issue_assigned");
    sh.inside(&run, &["issue", "create", "Back", "-a", "manager"]).fails(1, "do not delegate the work back");
    sh.inside(&run, &["issue", "done", "--result", "Three pages"]).ok();
    says(&sh.inside(&run, &["issue", "show"]).ok(), &["ACM-2 Part", "done", "Three pages"]);
    says(&sh.ok(&["issue", "show", "ACM-1"]), &["Manager commented", "Handing it on", "ACM-2 Part"]);
    sh.board.patch("/issues/ACM-2", json!({"result": "Four pages"})).ok();
    says(&sh.ok(&["issue", "show", "ACM-2"]), &["Four pages", "was replaced", "Three pages"]);
}

#[test]
fn a_list_longer_than_a_page_is_read_to_its_end() {
    let sh = Shell::new();
    for _ in 0..1001 {
        sh.create(&sh.board, json!({})).ok();
    }
    assert_eq!(sh.ok(&["issue", "tree"]).lines().count(), 1001);
}

#[test]
fn an_edit_changes_only_what_its_flags_name() {
    let sh = Shell::new();
    sh.agent("CEO", None);
    sh.ok(&["goal", "create", "Grow", "-d", "Twice as large", "--status", "planned"]);
    let made = sh.json(&["issue", "create", "Write", "-d", "A page", "-a", "ceo"]);
    let renamed = sh.json(&["issue", "edit", "1", "--title", "Draft"]);
    for field in ["description", "assigneeAgentId", "status"] {
        assert_eq!(renamed[field], made[field], "{field}");
    }
    let freed = sh.json(&["issue", "edit", "1", "--unassign"]);
    assert_eq!((&freed["assigneeAgentId"], &freed["description"]), (&Value::Null, &json!("A page")));
    assert_eq!(sh.json(&["goal", "edit", "grow", "--title", "Double"])["description"], "Twice as large");
    sh.run(&["issue", "edit", "1"]).fails(2, "nothing to change");
}
