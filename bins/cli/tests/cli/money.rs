use paperclip_testkit::{Value, id, json};

use crate::{Shell, says};

fn report(sh: &Shell, agent: &Value, cents: Option<f64>) {
    let cost = json!({"agentId": id(agent), "provider": "p", "model": "new", "inputTokens": 1_000_000, "costCents": cents});
    sh.board.post(&sh.at("cost-events"), cost).ok();
}

#[test]
fn an_unknown_price_is_never_shown_as_zero() {
    let sh = Shell::new();
    let agent = sh.agent("CEO", None);
    sh.ok(&["budget", "set", "20"]);
    report(&sh, &agent, None);
    for words in [&["status"][..], &["budget"], &["company", "show"], &["agent", "show", "ceo"]] {
        let shown = sh.ok(words);
        assert!(shown.contains("Spent         unknown") && !shown.contains("$0.00"), "{shown}");
    }
    report(&sh, &agent, Some(0.01));
    says(&sh.ok(&["budget"]), &["$0.0001 + unknown"]);

    let price = sh.json(&["price", "set", "new", "--input", "1.1", "--output", "0.075"]);
    assert_eq!((&price["inputCents"], &price["outputCents"]), (&json!(110), &json!(7.5)));
    says(&sh.ok(&["status"]), &["Spent         $1.1001 (budget: $20.00 a month)"]);
    says(&sh.ok(&["price", "list"]), &["$0.075", "built in"]);
}

#[test]
fn caps_are_set_in_dollars_and_a_spent_one_is_raised() {
    let sh = Shell::new();
    let agent = sh.agent("CEO", None);
    assert_eq!(sh.json(&["budget", "set", "$19.99", "--team", "ceo"])["amount"], 1999);
    assert_eq!(sh.json(&["budget", "set", "--tokens", "9000000"])["metric"], "tokens");
    sh.ok(&["budget", "set", "1", "--agent", "ceo"]);
    report(&sh, &agent, Some(150.0));
    says(&sh.ok(&["budget"]), &["CEO's team", "$1.50", "150%", "hard_stop"]);

    sh.run(&["approval", "approve"]).fails(2, "--budget");
    sh.ok(&["approval", "approve", "--budget", "5"]);
    let agent = sh.board.reload("agents", &agent);
    assert_eq!((&agent["status"], &agent["budgetMonthlyCents"]), (&json!("idle"), &json!(500)));
}
