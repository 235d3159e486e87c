use paperclip_testkit::{id, json};

use crate::{Shell, column, says};

#[test]
fn a_routine_is_made_changed_run_and_archived() {
    let sh = Shell::new();
    sh.agent("CEO", None);
    let create = |more: &[&str]| sh.run(&[&["routine", "create", "Summary", "-a", "ceo"], more].concat());
    create(&["--cron", "0 25 * * *"]).fails(1, "cronExpression");
    create(&["--cron", "0 9 * * 1", "--timezone", "Mars"]).fails(1, "no time zone");
    create(&["--cron", "0 0 31 2 *"]).fails(1, "never comes");
    create(&["--cron", "0 9 * * 1", "-d", "Of {{region}}"]).fails(1, "has no default");
    create(&["--timezone", "UTC"]).fails(2, "--cron");
    assert_eq!(sh.json(&["routine", "list"]), json!([]));

    let more = [
        "--cron",
        "0 9 * * 1",
        "--timezone",
        "Europe/Berlin",
        "-d",
        "Of {{region}} for {{reader}}",
        "--var",
        "region=EU",
        "--var",
        "reader=Ann",
    ];
    let made = create(&more).ok();
    says(&made, &["is active", "Monday", "Europe/Berlin"]);
    assert_eq!(made.matches("Mon ").count(), 3, "{made}");
    sh.run(&["routine", "update", "summary"]).fails(2, "nothing to change");
    sh.run(&["routine", "update", "summary", "--title", "Other", "--cron", "0 0 31 2 *"])
        .fails(1, "never comes");
    let changed = sh.json(&[
        "routine",
        "update",
        "summary",
        "--cron",
        "30 8 * * 5",
        "--budget",
        "5",
        "--var",
        "reader=Bo",
    ]);
    assert_eq!(column(&changed["triggers"], "timezone"), json!(["Europe/Berlin"]));
    assert_eq!(column(&changed["variables"], "defaultValue"), json!(["EU", "Bo"]));
    says(&sh.ok(&["routine", "show", "summary"]), &["Friday", "08:30", "$5.00 a month", "not run yet"]);
    says(&sh.ok(&["routine", "list"]), &["Summary", "CEO", "Fri "]);

    says(&sh.ok(&["routine", "run", id(&changed), "--var", "region=US"]), &["Made ACM-1"]);
    assert_eq!(sh.board.get("/issues/ACM-1")["description"], "Of US for Bo");
    says(&sh.ok(&["routine", "history", "summary"]), &["manual", "issue_created", "ACM-1"]);
    assert_eq!(sh.json(&["routine", "pause", "summary"])["status"], "paused");
    says(&sh.ok(&["routine", "resume", "summary"]), &["is active", "Next"]);
    sh.run(&["routine", "archive", "summary"]).fails(2, "--yes");
    sh.ok(&["routine", "archive", "summary", "--yes"]);
    assert_eq!(sh.json(&["routine", "list"]), json!([]));
    says(&sh.ok(&["routine", "list", "--all"]), &["archived"]);
}

#[test]
fn a_webhooks_secret_is_shown_once_and_can_be_replaced() {
    let sh = Shell::new();
    sh.agent("CEO", None);
    sh.ok(&["routine", "create", "Triage", "-a", "ceo"]);
    sh.run(&["routine", "trigger", "add", "triage"]).fails(2, "--webhook");
    sh.ok(&["routine", "trigger", "add", "triage", "--cron", "0 * * * *"]);
    let hook = sh.json(&[
        "routine",
        "trigger",
        "add",
        "triage",
        "--webhook",
        "--signing",
        "github_hmac",
        "--label",
        "Hub",
    ]);
    let [secret, address] =
        ["webhookSecret", "webhookUrl"].map(|key| hook["secretMaterial"][key].as_str().unwrap());
    let shown = sh.ok(&["routine", "show", "triage"]);
    let rotated = sh.ok(&["routine", "trigger", "rotate", "triage", "--yes"]);
    says(&shown, &["github_hmac", address]);
    says(&rotated, &["Secret", address]);
    assert!(!shown.contains(secret) && !rotated.contains(secret));

    sh.run(&["routine", "trigger", "remove", "triage", "--yes"]).fails(2, "more than one");
    let left = sh.json(&["routine", "trigger", "remove", "triage", "hub", "--yes"]);
    assert_eq!(column(&left["triggers"], "kind"), json!(["schedule"]));
}

#[test]
fn a_proposal_is_shown_with_its_schedule_in_words() {
    let sh = Shell::new();
    let ceo = sh.agent("CEO", None);
    let plan = json!({"title": "Summary", "assigneeAgentId": ceo["id"], "cronExpression": "0 9 * * 1"});
    sh.acting_as(&ceo).post(&sh.at("approvals"), json!({"type": "create_routine", "payload": plan})).ok();
    says(&sh.ok(&["status"]), &["Routine: Summary", "Monday"]);
    says(&sh.ok(&["approval", "show"]), &["Routine from CEO", "Monday", "Next"]);
    sh.ok(&["approval", "approve"]);
    says(&sh.ok(&["routine", "list"]), &["active", "Summary"]);
}

#[test]
fn a_routine_joins_the_only_project_and_ceo_names_the_ceo() {
    let sh = Shell::new();
    let (ada, project) = (sh.agent("Ada", None), sh.json(&["project", "create", "Site"]));
    let made = sh.json(&["routine", "create", "Tidy up", "-a", "ceo"]);
    assert_eq!([&made["projectId"], &made["assigneeAgentId"]], [&project["id"], &ada["id"]]);
    sh.ok(&["routine", "run", "tidy up"]);
    assert_eq!(sh.json(&["issue", "show", "TIDY UP"])["projectId"], project["id"]);
    sh.run(&["issue", "show", "Tidy"]).fails(3, "no such task");

    sh.ok(&["routine", "create", "Think", "--project", "none"]);
    assert_eq!(sh.json(&["routine", "update", "think", "--priority", "low"])["projectId"], json!(null));
}
