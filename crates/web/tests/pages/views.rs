//! What pages work out: roll-ups, unknown prices, and the limits on what they show.

use paperclip_core::control::runs::{Ending, Outcome};
use paperclip_core::control::{BillingType, Entry, LogChunk, Stream, Tokens, Usage};
use paperclip_testkit::*;

use crate::board::{Board, page_of};

/// A run's whole transcript.
pub fn print(co: &Board, run: &TestRun, stream: Stream, entries: impl IntoIterator<Item = Entry>) {
    let chunks =
        entries.into_iter().zip(1..).map(|(entry, seq)| LogChunk { ts: co.store.now(), stream, entry, seq });
    run.report(chunks.collect());
}

fn status_and_cost_roll_up_the_delegation_tree(co: Board) {
    let [ceo, manager, worker] = co.line();
    let goal = co.board.post(&co.at("goals"), json!({"title": "Grow"})).ok();
    let top = co.task(&ceo);
    let middle = co.assign(&co.board, &manager, Some(&top)).ok();
    let [done, dropped] = [(); 2].map(|()| co.assign(&co.board, &worker, Some(&middle)).ok());
    co.board.finish(&done);
    co.board.edit("issues", &dropped, json!({"status": "cancelled"})).ok();
    for (task, cents) in [(&top, 100_000), (&done, 250), (&dropped, 5)] {
        let cost = json!({"agentId": id(&worker), "issueId": id(task), "provider": "p", "model": "m", "costCents": cents});
        co.board.post(&co.at("cost-events"), cost).ok();
    }

    let page = co.open(&page_of("goals", &goal));
    for (task, sums) in
        [(&top, [">1/3<", "$1,002.55"]), (&middle, [">1/2<", "$2.55"]), (&done, ["Done", "$2.50"])]
    {
        let row = page.between(&format!(r#"data-key="{}""#, id(task)), "</li>");
        assert!(sums.iter().all(|sum| row.contains(sum)), "{row}");
    }
    co.open(&co.path).has("1 of 3 tasks done").has("$1,002.55");
    co.open(&co.at("org")).has("0 open · $1,002.55").has("1 open · $0.00");
}

fn the_costs_page_lists_every_cap_with_the_nearest_first(co: Board) {
    co.set(json!({"budgetMonthlyCents": 10_000}));
    let ceo = co.agent_with("CEO", None, json!({"teamBudgetMonthlyCents": 1000, "budgetMonthlyCents": 700}));
    let worker = co.agent_with("Worker", Some(&ceo), json!({"budgetMonthlyTokens": 4000}));
    let cost =
        json!({"agentId": id(&worker), "provider": "p", "model": "m", "costCents": 850, "inputTokens": 2000});
    co.board.post(&co.at("cost-events"), cost).ok();
    let page = co.open(&co.at("costs"));
    let rows = page.between(r#"id="budgets""#, "</section>").split_whitespace().collect::<Vec<_>>().join(" ");
    let wanted = ["$8.50 of $10.00", "2,000 of 4,000 tokens", "$8.50 of $100.00", "$0.00 of $7.00"];
    assert!(wanted.map(|row| rows.find(row).unwrap()).is_sorted() && rows.contains("Nearly spent"), "{rows}");
}

fn an_unknown_price_is_never_shown_as_zero(co: Board) {
    let agent = co.agent("CEO", None);
    let task = co.task(&agent);
    let run = co.expect_run(&agent, "issue_assigned");
    let goal = co.board.post(&co.at("goals"), json!({"title": "Grow"})).ok();
    co.board.edit("issues", &task, json!({"goalId": id(&goal)})).ok();
    let tokens = Tokens { input_tokens: 2_000_000, ..Tokens::default() };
    let (provider, model) = ("local".to_owned(), "home-made".to_owned());
    let usage = Usage { provider, model, billing_type: BillingType::MeteredApi, tokens, cost_cents: None };
    print(&co, &run, Stream::Stdout, [Entry::Usage(usage)]);

    let records =
        [("agents", &agent), ("issues", &task), ("goals", &goal)].map(|(kind, record)| page_of(kind, record));
    let pages = [&[co.at("org"), co.at("costs"), co.at("runs")][..], &records].concat();
    for path in pages.iter().chain([&page_of("runs", &run.record())]) {
        co.open(path).has("Unknown").lacks(">$0.00<");
    }
    co.open(&co.path).has("Set its price");
    co.submit(
        &co.at("settings/prices"),
        "price",
        &[("model", "home-made"), ("inputCents", "0.125"), ("outputCents", "0")],
    )
    .accepted();
    for path in &pages {
        co.open(path).has("$0.25").lacks("Unknown");
    }
}

fn a_long_transcript_is_shown_from_its_end_and_a_refusal_stands_out(co: Board) {
    let agent = co.agent("CEO", None);
    co.task(&agent);
    let run = co.expect_run(&agent, "issue_assigned");
    let refusal =
        Entry::Refusal { id: "1".into(), code: "delegation_cycle".into(), text: "Do it yourself.".into() };
    print(
        &co,
        &run,
        Stream::Stdout,
        (1..=400).map(|line| Entry::Log { text: format!("line {line}.\n") }).chain([refusal]),
    );
    let page = page_of("runs", &run.record());
    let latest = co.open(&page);
    latest
        .has("line 102.")
        .lacks("line 101.")
        .has("?until=101")
        .has("<strong>Refused</strong> <code>delegation_cycle</code>");
    co.open(&format!("{page}?until=101")).has("line 1.").has("line 101.").lacks("line 102.");
}

fn a_tree_too_large_to_show_says_so_and_shows_no_partial_sum(co: Board) {
    let goal = co.board.post(&co.at("goals"), json!({"title": "Grow"})).ok();
    let top = co.create(&co.board, json!({})).ok();
    for _ in 0..500 {
        co.create(&co.board, json!({"parentId": id(&top)})).ok();
    }
    for (page, said) in
        [(page_of("goals", &goal), "more than 500 tasks"), (page_of("issues", &top), "More than 500 tasks")]
    {
        co.open(&page).has(said).lacks(r#"class="cost "#).lacks(r#"id="cost""#);
    }
    co.open(&co.at("issues?status=open&offset=450"))
        .has("ACM-2<")
        .lacks("ACM-1<")
        .has("status=open&#38;offset=500");
}

fn a_chain_too_deep_for_a_browser_goes_on_in_a_chart_of_its_own(co: Board) {
    let mut chain = vec![co.agent("Level 0", None)];
    (1..45).for_each(|level| chain.push(co.agent(&format!("Level {level}"), chain.last())));
    co.agent("Beside", chain.first());
    let chart = co.open(&co.at("org"));
    chart
        .has("Level 40<")
        .lacks("Level 41<")
        .has("Beside<")
        .has(&format!(r#"?top={}">4 more"#, id(&chain[40])));
    assert_eq!(chart.body.matches("<ul").count(), chart.body.matches("</ul>").count());
    co.open(&co.at(&format!("org?top={}", id(&chain[40])))).has("Level 44<").lacks("Beside<");
}

fn an_agent_shows_the_banner_that_its_chain_calls_for(co: Board) {
    let [ceo, _, worker] = co.line();
    let (page, paused, invalid) =
        (page_of("agents", &worker), r#"id="escalation-paused""#, r#"id="invalid-chain""#);
    co.open(&page).lacks(paused).lacks(invalid);
    co.board.act("agents", &ceo, "pause", json!({})).ok();
    co.open(&page).has(paused).has("Unpause CEO, or change who Worker reports to.").lacks(invalid);
    co.board.act("agents", &ceo, "terminate", json!({})).ok();
    co.open(&page).has(invalid).has("meets CEO, who is terminated").lacks(paused);
    co.board.delete(&page_of("agents", &ceo)).ok();
    assert!(co.crawl().iter().all(|(_, page)| !page.body.contains(invalid)));
}

fn a_card_stands_beneath_the_reply_that_introduces_it(co: Board) {
    let ceo = co.agent("CEO", None);
    co.board.post(&co.at("chats/ceo/messages"), json!({"body": "What next?"})).ok();
    let run = co.expect_run(&ceo, "chat_message");
    for title in ["Sell tea", "Sell cake"] {
        run.api.post("/chat-cards", json!({"type": "goal", "title": title})).ok();
    }
    let stand_in_order = |parts: [&str; 4]| {
        let page = co.open(&co.at("chat")).body;
        assert!(parts.map(|part| page.find(part).unwrap()).is_sorted(), "{page}");
    };
    stand_in_order(["What next?", r#"id="draft""#, "Sell tea", "Sell cake"]);
    let reply = Outcome { stdout_excerpt: Some("I have two ideas.".to_owned()), ..Ending::Exited(0).into() };
    co.runtime.block_on(run.ending(reply, Vec::new())).unwrap();
    stand_in_order(["What next?", "I have two ideas.", "Sell tea", "Sell cake"]);
}

on_both_engines!(
    a_card_stands_beneath_the_reply_that_introduces_it,
    status_and_cost_roll_up_the_delegation_tree,
    the_costs_page_lists_every_cap_with_the_nearest_first,
    an_unknown_price_is_never_shown_as_zero,
    a_long_transcript_is_shown_from_its_end_and_a_refusal_stands_out,
    a_tree_too_large_to_show_says_so_and_shows_no_partial_sum,
    a_chain_too_deep_for_a_browser_goes_on_in_a_chart_of_its_own,
    an_agent_shows_the_banner_that_its_chain_calls_for,
);
