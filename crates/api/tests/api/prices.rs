use paperclip_core::control::{BillingType, Cents, Entry, LogChunk, Stream, Tokens, Usage};
use paperclip_protocol::Progress;

use crate::prelude::*;

fn used(agent: &Value, model: &str) -> Value {
    json!({"agentId": id(agent), "provider": "p", "model": model, "inputTokens": 1_000_000, "outputTokens": 1000})
}

fn tokens_are_costed_by_the_table_or_shown_as_unknown(co: TestServer) {
    let agent = co.agent("A", None);
    let cost = |model| co.board.post(&co.at("cost-events"), used(&agent, model)).ok()["costCents"].clone();
    assert_eq!(cost("claude-haiku-4-5-20251001"), 100.5);
    assert_eq!(cost("claude-haiku-4-5-turbo"), Value::Null);

    let own = co
        .board
        .post(&co.at("prices"), json!({"model": "Claude-Haiku-4-5", "inputCents": 0, "outputCents": 0}))
        .ok();
    assert_eq!(cost("claude-haiku-4-5"), 0);
    co.board.delete(&format!("/prices/{}", id(&own))).ok();
    assert_eq!(cost("claude-haiku-4-5"), 100.5);

    let summary = co.board.get(&co.at("costs/summary"));
    assert_eq!((&summary["spendCents"], &summary["unpricedTokens"]), (&json!(201), &json!(1_001_000)));
    assert_eq!(column(&co.board.get(&co.at("costs/by-provider")), "costCents"), json!([100.5, 100.5, null]));
    co.board
        .post(&co.at("cost-events"), json!({"agentId": id(&agent), "provider": "p", "model": "m"}))
        .refused(400, "invalid_field");
    co.acting_as(&agent)
        .post(&co.at("prices"), json!({"model": "m", "inputCents": 0, "outputCents": 0}))
        .refused(403, "forbidden");
}

fn a_new_price_costs_this_months_tokens_and_can_spend_a_budget(co: TestServer) {
    let agent = co.agent_with("A", None, json!({"budgetMonthlyCents": 100}));
    let task = co.task(&agent);
    let run = co.next_run().unwrap();
    run.api.post(&co.at("cost-events"), used(&agent, "new-model")).ok();
    let of_task = || co.board.get(&format!("/issues/{}/cost-summary", id(&task)));
    assert_says(&co.finding("unknown_price")["message"], "`new-model`");
    assert_eq!(of_task()["unpricedTokens"], 1_001_000);

    for _ in 0..2 {
        co.board
            .post(&co.at("prices"), json!({"model": "new-model", "inputCents": 150, "outputCents": 0}))
            .ok();
    }
    assert_eq!((&of_task()["costCents"], &of_task()["unpricedTokens"]), (&json!(150), &json!(0)));
    assert_eq!(
        (co.findings("unknown_price"), co.status("heartbeat-runs", &run.record())),
        (vec![], "cancelled".into())
    );
}

fn a_runs_usage_is_charged_once_however_often_and_late_it_is_reported(co: TestServer) {
    let agent = co.agent("A", None);
    co.task(&agent);
    let run = co.next_run().unwrap();
    co.board.delete(&format!("/agents/{}", id(&agent))).ok();
    let tokens = Tokens { output_tokens: 1000, ..Tokens::default() };
    let (provider, model, billing_type) =
        ("anthropic".into(), "claude-haiku-4-5".into(), BillingType::MeteredApi);
    let entry = Entry::Usage(Usage { provider, model, billing_type, tokens, cost_cents: None });
    let chunks = vec![LogChunk { ts: co.store.now(), stream: Stream::Stdout, entry, seq: 1 }];
    let report = || run.reporting(Progress { chunks: chunks.clone(), ..Progress::default() });
    let (first, second, end) = co.runtime.block_on(async {
        tokio::join!(report(), report(), run.ending(Ending::Interrupted.into(), chunks.clone()))
    });
    assert_eq!((first.unwrap().may_go_on, second.unwrap().may_go_on, end.unwrap()), (false, false, ()));
    assert_eq!(co.board.get(&co.at("costs/summary"))["spendCents"], 0.5);
}

fn a_run_ends_even_if_its_usage_overflows_the_months_total(co: TestServer) {
    let agent = co.agent("A", None);
    let most =
        json!({"agentId": id(&agent), "provider": "p", "model": "m", "costCents": 1_000_000_000_000_u64});
    co.board.post(&co.at("cost-events"), most.clone()).ok();
    co.task(&agent);
    let run = co.next_run().unwrap();
    let (provider, model, billing_type) = ("p".into(), "m".into(), BillingType::MeteredApi);
    let usage =
        Usage { provider, model, billing_type, tokens: Tokens::default(), cost_cents: Some(Cents(1)) };
    let chunks =
        vec![LogChunk { ts: co.store.now(), stream: Stream::Stdout, entry: Entry::Usage(usage), seq: 1 }];
    co.runtime.block_on(run.ending(Ending::Exited(0).into(), chunks)).unwrap();
    assert_eq!(co.status("heartbeat-runs", &run.record()), "succeeded");
    assert_eq!(co.board.reload("agents", &agent)["spentMonthlyCents"], most["costCents"]);
}

fn a_new_price_adds_each_cost_to_every_total_once(co: TestServer) {
    let [_, manager, worker] = co.line();
    for agent in [&worker, &manager, &worker] {
        co.board.post(&co.at("cost-events"), used(agent, "new-model")).ok();
    }
    co.board.post(&co.at("prices"), json!({"model": "new-model", "inputCents": 10, "outputCents": 0})).ok();
    let totals =
        [co.board.reload("agents", &worker), co.board.reload("agents", &manager), co.board.get(&co.path)];
    assert_eq!(column(&json!(totals), "spentMonthlyCents"), json!([20, 10, 30]));
}

on_both_engines!(
    tokens_are_costed_by_the_table_or_shown_as_unknown,
    a_new_price_costs_this_months_tokens_and_can_spend_a_budget,
    a_runs_usage_is_charged_once_however_often_and_late_it_is_reported,
    a_run_ends_even_if_its_usage_overflows_the_months_total,
    a_new_price_adds_each_cost_to_every_total_once,
);
