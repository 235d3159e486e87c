use paperclip_testkit::{Value, json};

use crate::{Shell, says, short};

#[test]
fn the_org_is_a_tree_with_states_and_warnings() {
    let sh = Shell::new();
    sh.line();
    sh.ok(&["agent", "create", "Chief of Staff", "--reports-to", "ceo", "--title", "Aide"]);
    sh.ok(&["agent", "pause", "MANAGER"]);
    let expected = "\
CEO · general · idle
├── Manager · general · paused (manual)
│   └── Worker · general · idle
│       ! Escalation path is paused: Worker reports up to Manager, who is paused. \
Unpause Manager, or change who Worker reports to.
└── Chief of Staff · Aide · idle
";
    assert_eq!(sh.ok(&["org"]), expected);
    assert_eq!(sh.json(&["org"]), sh.board.get(&sh.at("org")));
    assert_eq!(sh.json(&["agent", "list"]), sh.board.get(&sh.at("agents")));
}

#[test]
fn a_tall_org_is_drawn_and_printed_whole() {
    let sh = Shell::new();
    (1..=80).fold(None, |manager, n| Some(sh.agent(&format!("Agent {n}"), manager.as_ref())));
    assert_eq!(sh.ok(&["org"]).lines().count(), 80);
    says(&sh.ok(&["org", "--json"]), &["Agent 80"]);
}

#[test]
fn an_agent_is_set_up_moved_woken_and_let_go() {
    let sh = Shell::new();
    let [ceo, manager, worker] = sh.line();
    let made = sh.json(&["agent", "create", "Shell", "--config", "timeoutSec=60", "--", "sh", "-c", "true"]);
    assert_eq!(made["adapterConfig"], json!({"command": "sh", "args": ["-c", "true"], "timeoutSec": 60}));
    assert_eq!(sh.json(&["agent", "edit", "shell", "--reports-to", short(&ceo)])["reportsTo"], ceo["id"]);
    assert_eq!(sh.json(&["agent", "edit", "shell", "--root"])["reportsTo"], Value::Null);
    sh.run(&["agent", "edit", "ceo", "--reports-to", "worker"]).fails(1, "Circular hierarchy");
    sh.run(&["agent", "show", "nobody"]).fails(3, "paperclip agent list");

    says(&sh.ok(&["agent", "wake", "worker"]), &["paperclip run logs -f"]);
    assert_eq!(sh.idle_through(), ["Worker"]);
    let key = sh.ok(&["agent", "key", "worker"]);
    assert_eq!(sh.json(&["agent", "show", "me", "--token", &key])["id"], worker["id"]);
    says(&sh.ok(&["agent", "hire", "Intern", "--token", &key]), &["Asked to hire Intern"]);

    sh.task(&manager);
    sh.run(&["agent", "terminate", "manager"]).fails(2, "1 task");
    sh.ok(&["agent", "terminate", "manager", "--successor", "shell", "--yes"]);
    assert_eq!(sh.board.reload("agents", &worker)["reportsTo"], made["id"]);
}

#[test]
fn an_agents_settings_are_tested_without_a_run() {
    let sh = Shell::new();
    sh.agent_with("Ada", None, json!({"adapterConfig": {"requiredSecrets": ["KEY"]}}));
    says(&sh.run(&["agent", "test", "ada"]).fails(1, "Ada cannot run").stdout, &["no secret `KEY`"]);
    sh.board.post(&sh.at("secrets"), json!({"name": "KEY", "value": "x"})).ok();
    says(&sh.ok(&["agent", "test", "ada"]), &["No worker serves"]);
    assert!(sh.runs().is_empty());
}
