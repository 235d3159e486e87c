use paperclip_testkit::{Api, Value, id, json};

use crate::{Shell, says, short};

fn ask(sh: &Shell, by: &Api, kind: &str, title: &str) -> Value {
    by.post(&sh.at("approvals"), json!({"type": kind, "payload": {"title": title}})).ok()
}

#[test]
fn a_decision_is_about_the_revision_that_was_read() {
    let sh = Shell::new();
    let ceo = sh.acting_as(&sh.agent("CEO", None));
    let request = ask(&sh, &ceo, "request_board_approval", "Buy one");
    sh.run(&["approval", "revise"]).fails(2, "--note");
    sh.ok(&["approval", "revise", "-m", "Too few"]);
    sh.run(&["approval", "approve", short(&request), "--revision", "1"]).fails(1, "sent back by");
    ceo.act("approvals", &request, "resubmit", json!({"payload": {"title": "Buy a hundred"}})).ok();

    sh.run(&["approval", "approve", "--revision", "1"]).fails(1, "evision");
    assert_eq!(sh.status("approvals", &request), "pending");
    sh.ok(&["approval", "comment", "Why so many?"]);
    says(&sh.ok(&["approval", "show"]), &["Buy a hundred", "Too few", "Why so many?", "--revision 2"]);
    assert_eq!(sh.json(&["approval", "approve", "--revision", "2"])["status"], "approved");
    sh.run(&["approval", "approve"]).fails(3, "No request is pending");
}

#[test]
fn it_never_guesses_between_two_requests() {
    let sh = Shell::new();
    let ceo = sh.acting_as(&sh.agent("CEO", None));
    let [first, second] = ["One", "Two"].map(|title| ask(&sh, &ceo, "request_board_approval", title));
    says(
        &sh.run(&["approval", "approve"]).fails(2, "More than one").stderr,
        &[short(&first), short(&second)],
    );
    let shared: String =
        id(&first).chars().zip(id(&second).chars()).take_while(|(a, b)| a == b).map(|(a, _)| a).collect();
    sh.run(&["approval", "approve", &shared]).fails(2, "more than one");
    sh.run(&["approval", "approve", ""]).fails(3, "There is no approval");
    assert_eq!(sh.pending().len(), 2);

    sh.ok(&["approval", "reject", short(&second), "--yes"]);
    assert_eq!(sh.json(&["approval", "list"]), json!([first]));
    says(&sh.ok(&["approval", "list", "--all"]), &["rejected", "Request: Two"]);
}

#[test]
fn the_lone_request_is_the_one_that_waits_for_the_caller() {
    let sh = Shell::new();
    let [_, manager, worker] = sh.line();
    let review = ask(&sh, &sh.acting_as(&worker), "purchase", "A desk");
    let for_the_board = ask(&sh, &sh.acting_as(&worker), "request_board_approval", "An office");
    assert_eq!(sh.json(&["approval", "show"])["id"], for_the_board["id"]);

    let run = sh.next_run().unwrap();
    assert_eq!(run.launch.agent.id.to_string(), id(&manager));
    says(&sh.inside(&run, &["status"]).ok(), &[short(&review), "A desk"]);
    sh.inside(&run, &["approval", "escalate", "-m", "Not mine to say"]).ok();
    says(&sh.ok(&["approval", "show", short(&review)]), &["Reviewer      CEO", "Passed over   Manager"]);
}
