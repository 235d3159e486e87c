//! Text from people and agents stays text.

use paperclip_core::control::{Entry, Stream};
use paperclip_testkit::*;

use crate::board::{Board, page_of};
use crate::views::print;

const HOSTILE: &str = "\"'`</textarea></title><img src=x onerror=boo>` <script>boo</script>";

fn hostile_text_is_text_on_every_page(co: Board) {
    let post = |list: &str, body| co.board.post(&co.at(list), body).ok();
    co.set(json!({"name": HOSTILE, "description": HOSTILE}));
    let config = json!({"command": HOSTILE, "env": {"A": HOSTILE}});
    let described = json!({"role": HOSTILE, "title": HOSTILE, "capabilities": HOSTILE, "instructions": HOSTILE, "adapterConfig": config});
    let ceo = co.agent_with(HOSTILE, None, described.clone());
    let worker = co.agent_with(HOSTILE, Some(&ceo), described);
    let task = co
        .create(&co.board, json!({"title": HOSTILE, "description": HOSTILE, "assigneeAgentId": id(&worker)}))
        .ok();
    let run = co.expect_run(&worker, "issue_assigned");
    let [id_, name, text] = [HOSTILE; 3].map(|text| move || text.to_owned());
    let entries = [
        Entry::Log { text: text() },
        Entry::Text { text: text() },
        Entry::ToolCall { id: id_(), name: name(), input: text() },
        Entry::ToolResult { id: id_(), text: text(), failed: true },
        Entry::Refusal { id: id_(), code: name(), text: text() },
    ];
    print(&co, &run, Stream::Stdout, entries);

    post("goals", json!({"title": HOSTILE, "description": HOSTILE}));
    post("webhooks", json!({"url": format!("{}/hook", co.url)}));
    post("projects", json!({"name": HOSTILE, "workspace": {"cwd": format!("/{HOSTILE}")}}));
    post("secrets", json!({"name": "KEY", "value": "v", "description": HOSTILE}));
    post(
        "cost-events",
        json!({"agentId": id(&worker), "provider": HOSTILE, "model": HOSTILE, "costCents": 1}),
    );
    post("approval-policies", json!({"trigger": "issue_resolved", "approvalType": HOSTILE}));
    co.submit(&co.at("settings/tokens"), "token", &[("name", HOSTILE)]);
    let payload = |text| json!({"summary": text, HOSTILE: [{"name": text, HOSTILE: {"deeper": [text]}}]});
    let strategy =
        run.api.post(&co.at("approvals"), json!({"type": "strategy", "payload": payload("Mild")})).ok();
    co.board.act("approvals", &strategy, "request-revision", json!({"decisionNote": HOSTILE})).ok();
    run.api.act("approvals", &strategy, "resubmit", json!({"payload": payload(HOSTILE)})).ok();
    run.api.act("approvals", &strategy, "comments", json!({"body": HOSTILE})).ok();
    run.api.post(&co.at("agent-hires"), json!({"name": HOSTILE, "capabilities": HOSTILE})).ok();
    run.api.edit("issues", &task, json!({"status": "done", "result": HOSTILE, "comment": HOSTILE})).ok();
    co.board.act("agents", &ceo, "pause", json!({})).ok();

    let mut pages = co.crawl();
    for kind in ["/agents/", "/approvals/", "/goals/", "/issues/", "/runs/"] {
        assert!(pages.iter().any(|(path, _)| path.starts_with(kind)), "{kind}");
    }
    let typed: String = url::form_urlencoded::byte_serialize(HOSTILE.as_bytes()).collect();
    let refused = co.submit(
        &co.at("issues/new"),
        "task",
        &[("title", HOSTILE), ("description", HOSTILE), ("priority", HOSTILE)],
    );
    pages.extend([
        ("a search".into(), co.open(&co.at(&format!("issues?q={typed}")))),
        ("a refusal".into(), refused),
    ]);
    for (path, page) in pages.iter().filter(|(path, _)| path != "/new" && path != "/import") {
        page.has("onerror=boo").lacks("<img").lacks("<script>boo");
        let count = |tag| page.body.matches(tag).count();
        assert_eq!((count("<textarea"), count("<title")), (count("</textarea"), count("</title")), "{path}");
    }
}

fn markdown_is_rendered_and_loads_and_runs_nothing(co: Board) {
    let rendered = |text: &str| {
        let task = co.create(&co.board, json!({"description": text})).ok();
        co.open(&page_of("issues", &task)).between(r#"<div class="prose">"#, "</div>").trim().to_owned()
    };
    let rel = r#"rel="noopener noreferrer nofollow""#;
    for (text, html) in [
        (
            "# Plan\n**a**\n`<b>`",
            "<h3>Plan</h3>\n<p><strong>a</strong><br>\n<code>&lt;b&gt;</code></p>".to_owned(),
        ),
        (
            "![chart](https://example.com/a.png)",
            format!(r#"<p><a href="https://example.com/a.png" {rel}>chart</a></p>"#),
        ),
        ("[a](javascript:alert(1))", format!("<p><a {rel}>a</a></p>")),
        ("[a](JaVa&#x53;cript:alert(1))", format!("<p><a {rel}>a</a></p>")),
        ("![a](data:text/html,boo)", format!("<p><a {rel}>a</a></p>")),
        ("<form action=/logout>", "<p>&lt;form action=/logout&gt;</p>".to_owned()),
        ("Vec<String>", "<p>Vec&lt;String&gt;</p>".to_owned()),
    ] {
        assert_eq!(rendered(text), html);
    }
    for beyond_the_limits in [">".repeat(50_000), "*a* ".repeat(50_000)] {
        assert!(rendered(&beyond_the_limits).starts_with(r#"<p class="verbatim">"#));
    }
}

fn the_deepest_payload_that_the_api_takes_is_shown(co: Board) {
    let payload = (0..62).fold(json!("At the bottom"), |inner, _| json!({"down": inner}));
    let request = co.board.post(&co.at("approvals"), json!({"type": "deep", "payload": payload})).ok();
    co.open(&page_of("approvals", &request)).has("At the bottom");
}

on_both_engines!(
    hostile_text_is_text_on_every_page,
    markdown_is_rendered_and_loads_and_runs_nothing,
    the_deepest_payload_that_the_api_takes_is_shown,
);
