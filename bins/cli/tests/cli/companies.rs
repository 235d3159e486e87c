use paperclip_testkit::{id, json};

use crate::{Printed, Shell, says, short};

#[test]
fn a_company_goes_from_nothing_to_an_approved_strategy() {
    let sh = Shell::new();
    sh.ok(&["company", "delete", "acme", "--yes"]);
    sh.run(&["status"]).fails(3, "paperclip company create");

    assert_eq!(sh.json(&["company", "create", "Acme", "--budget", "20"])["budgetMonthlyCents"], 2000);
    says(&sh.ok(&["status"]), &["no active goal", "paperclip agent create"]);
    let ceo = sh.json(&["agent", "create", "CEO", "--role", "ceo", "--adapter", "claude_local"]);
    assert_eq!((&ceo["role"], &ceo["adapterType"]), (&json!("ceo"), &json!("claude_local")));
    sh.ok(&["goal", "create", "Write a guide"]);

    let run = sh.expect_run(&ceo, "goal_set");
    let payload = json!({"summary": "Three parts", "hires": [{"name": "Writer"}]});
    let approvals = format!("/companies/{}/approvals", ceo["companyId"].as_str().unwrap());
    let strategy = run.api.post(&approvals, json!({"type": "strategy", "payload": payload})).ok();
    run.succeed();
    says(&sh.ok(&["status"]), &["Waiting for your decision", short(&strategy), "Strategy: Three parts"]);
    assert_eq!(sh.json(&["status"])["approvals"], json!([strategy]));
    says(
        &sh.ok(&["approval", "show"]),
        &["Strategy from CEO", "Write a guide", "- name: Writer", "--revision 1"],
    );
    sh.ok(&["approval", "approve"]);
    sh.expect_run(&ceo, "approval_approved");
    says(&sh.ok(&["status"]), &["1 running", "Nothing is waiting for you"]);
}

#[test]
fn a_lone_company_needs_no_flag_and_two_do() {
    let sh = Shell::new();
    let other = sh.json(&["company", "create", "Bolt"]);
    sh.run(&["goal", "list"]).fails(2, "--company");
    for name in ["Bolt", "bolt", "BOL", short(&other), id(&other)] {
        assert_eq!(sh.json(&["-C", name, "company", "show"]), other);
    }
    sh.run(&["status", "-C", "Nobody"]).fails(3, "paperclip company list");
    sh.ok(&["company", "archive", "bolt", "--yes"]);
    assert_eq!(sh.json(&["company", "show"])["name"], "Acme");
    assert_eq!(sh.json(&["company", "pause"])["status"], "paused");
    sh.ok(&["company", "resume"]);
    assert_eq!(sh.board.get(&sh.path)["status"], "active");
}

#[test]
fn goals_projects_and_policies_are_made_changed_and_deleted() {
    let sh = Shell::new();
    sh.ok(&["goal", "create", "Ship it", "--status", "planned"]);
    assert_eq!(sh.json(&["goal", "edit", "ship it", "--status", "active"])["status"], "active");
    sh.run(&["goal", "edit", "ship it"]).fails(2, "nothing to change");

    let project = sh.json(&["project", "create", "Web", "--folder", "site", "--goal", "Ship it"]);
    assert_eq!(project["workspace"]["cwd"], json!(std::env::current_dir().unwrap().join("site")));
    sh.ok(&["issue", "create", "A page", "--project", "web"]);
    says(&sh.ok(&["goal", "show", "Ship it"]), &["ACM-1 A page"]);

    sh.run(&["policy", "create", "issue_resolved", "--when", "words > 5"]).fails(1, "result_word_count");
    let policy = sh.json(&["policy", "create", "issue_resolved", "--when", "result_word_count > 5"]);
    sh.ok(&["policy", "edit", short(&policy), "--approver", "human"]);
    says(&sh.ok(&["policy", "list"]), &["result_word_count > 5", "human"]);

    for (kind, name) in [("goal", "Ship it"), ("project", "Web"), ("policy", short(&policy))] {
        sh.ok(&[kind, "delete", name, "--yes"]);
        assert_eq!(sh.json(&[kind, "list"]), json!([]));
    }
}

#[test]
fn a_secret_comes_from_standard_input_and_is_never_printed() {
    let sh = Shell::new();
    let set = |value: &[u8]| Printed::of(&mut sh.command(&["secret", "set", "API_KEY"]), value).ok();
    says(&set(b"the-first-value\n"), &["version 1"]);
    says(&set(b"\xEF\xBB\xBFthe-second-value\r\n"), &["version 2"]);
    assert_eq!(sh.reveal(&sh.id, "API_KEY"), "the-second-value");

    for words in [&["secret", "set", "API_KEY", "hunter2"][..], &["secret", "set", "API_KEY=hunter2"]] {
        assert!(!sh.run(words).fails(2, "pipe it in").stderr.contains("hunter2"));
    }
    sh.ok(&["secret", "delete", "API_KEY", "--yes"]);
    assert_eq!(sh.json(&["secret", "list"]), json!([]));
}

#[test]
fn nothing_is_destroyed_without_a_yes() {
    let sh = Shell::new();
    let agent = sh.agent("CEO", None);
    sh.task(&agent);
    let run = sh.expect_run(&agent, "issue_assigned");
    sh.inside(&run, &["issue", "escalate", "Stuck"]).ok();
    sh.ok(&["goal", "create", "Ship"]);
    sh.ok(&["project", "create", "Web"]);
    sh.ok(&["price", "set", "m", "--input", "1", "--output", "1"]);
    sh.board.post(&sh.at("secrets"), json!({"name": "KEY", "value": "a-long-value"})).ok();
    let policy = sh.json(&["policy", "create", "issue_resolved"]);

    let before = sh.board.list(&sh.at("activity"));
    let commands = [
        "company delete Acme",
        "company archive",
        "goal delete Ship",
        "goal edit Ship --status cancelled",
        "agent terminate CEO",
        "approval reject",
        "issue cancel 1",
        "issue edit 1 --status cancelled",
        "run cancel CEO",
        "project delete Web",
        "price delete m",
        "secret delete KEY",
        &format!("policy delete {}", short(&policy)),
    ];
    for command in commands {
        sh.run(&command.split(' ').collect::<Vec<_>>()).fails(2, "--yes");
    }
    assert_eq!(sh.board.list(&sh.at("activity")), before);
}
