use paperclip_testkit::{Value, id, json};

use crate::{Shell, says, short};

fn ask(sh: &Shell, agent: &Value, kind: &str, payload: Value) -> Value {
    let path = format!("/issues/{}/interactions", id(&sh.task(agent)));
    sh.acting_as(agent).post(&path, json!({"kind": kind, "payload": payload})).ok()
}

#[test]
fn a_question_is_shown_with_its_choices_and_answered_by_one() {
    let sh = Shell::new();
    let options = json!([{"id": "eu", "label": "Western Europe"}, {"id": "us", "label": "US\u{1b}[2J"}]);
    let parts = json!([{"id": "market", "prompt": "Which market?", "allowOther": false, "options": options}]);
    let payload = json!({"questions": parts, "defaultAnswer": "Western Europe", "defaultAfterSec": 3600});
    let question = ask(&sh, &sh.agent("CEO", None), "ask_user_questions", payload);
    for words in [&["status"][..], &["approval", "list"], &["approval", "show"]] {
        says(&sh.ok(words), &["Which market?", "US\\u001b[2J", "Default", "Western Europe, at 20"]);
    }
    let status = sh.ok(&["status"]);
    says(&status, &[&format!("paperclip answer {} ANSWER", short(&question))]);
    assert_eq!(status.matches("Which market?").count(), 1, "{status}");

    sh.run(&["answer", short(&question)]).fails(1, "Choose an option");
    sh.run(&["answer", short(&question), "Mars"]).fails(1, "only its own choices");
    let answered = sh.json(&["answer", id(&question), "western", "europe"]);
    assert_eq!(answered["question"]["result"]["answers"][0]["optionIds"], json!(["eu"]));
    sh.run(&["answer", short(&question), "Western Europe"]).fails(1, "closed");
}

#[test]
fn a_confirmation_needs_no_words_and_no_other_request_is_answered() {
    let sh = Shell::new();
    let ceo = sh.agent("CEO", None);
    let [first, second] = ["Ship it?", "Burn it?"]
        .map(|prompt| ask(&sh, &ceo, "request_confirmation", json!({"prompt": prompt})));
    says(&sh.ok(&["answer", short(&first)]), &["Confirmed"]);
    says(&sh.ok(&["answer", short(&second), "--decline", "Not", "today"]), &["Declined", "Not today"]);
    assert_eq!([&first, &second].map(|asked| sh.status("approvals", asked)), ["approved", "rejected"]);

    let body = json!({"type": "request_board_approval", "payload": {"title": "An office"}});
    let request = sh.acting_as(&ceo).post(&sh.at("approvals"), body).ok();
    sh.run(&["answer", short(&request), "yes"]).fails(2, "no question");
    assert_eq!(sh.status("approvals", &request), "pending");
}
