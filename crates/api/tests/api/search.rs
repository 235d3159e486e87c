use crate::prelude::*;

fn encoded(words: &str) -> String {
    url::form_urlencoded::byte_serialize(words.as_bytes()).collect()
}

fn found(co: &TestServer, words: &str, more: &str) -> Value {
    column(&co.board.get(&co.at(&format!("search?q={}{more}", encoded(words))))["results"], "title")
}

fn words_match_in_any_order_case_accent_and_script(co: TestServer) {
    let cases = [
        ("File the quarterly tax return", &["tax quarterly", "QUART ret", "return, (tax)"][..]),
        ("Отчёт за год", &["отчёт", "ОТЧЕТ"]),
        ("Café an der Straße", &["cafe strasse", "CAFE\u{301}"]),
        ("提交季度税务报告", &["税务", "季度税务报告", "报"]),
        ("マーケティング計画を書く", &["ティング", "計画"]),
        ("ส่งรายงานภาษี", &["รายงาน"]),
        ("분기 보고서를 제출", &["보고서"]),
    ];
    for (number, (title, searches)) in (1..).zip(cases) {
        co.create(&co.board, json!({"title": title})).ok();
        for words in searches {
            assert_eq!(found(&co, words, ""), json!([format!("ACM-{number} {title}")]), "{words}");
            assert_eq!(
                column(&co.board.get(&co.at(&format!("issues?q={}", encoded(words)))), "title"),
                json!([title]),
                "{words}"
            );
        }
    }
    for words in [
        "tax OR absent",
        "税报",
        "\"",
        "*",
        "' OR 1=1 --",
        "tax:* & !a",
        "NEAR(tax return)",
        "\\",
        "🙂",
        &"x".repeat(5000),
    ] {
        assert_eq!(found(&co, words, ""), json!([]), "{words}");
    }
    assert_eq!(co.board.list(&co.at("issues?q=uarterl")).len(), 1);
}

fn an_identifier_comes_first_and_a_title_before_a_text(co: TestServer) {
    let first = co.create(&co.board, json!({"title": "Brand guide"})).ok();
    for _ in 0..10 {
        co.create(&co.board, json!({"description": "Follow the brand guide of ACM-1.", "priority": "low"}))
            .ok();
    }
    let last = co.create(&co.board, json!({})).ok();
    (0..30).for_each(|_| {
        drop(co.board.act("issues", &last, "comments", json!({"body": "The brand again"})).ok())
    });
    for words in ["ACM-1", "acm-1", "1", "brand"] {
        assert_eq!(found(&co, words, "")[0], "ACM-1 Brand guide", "{words}");
    }
    assert_eq!(found(&co, "brand", "&limit=3"), json!(["ACM-1 Brand guide", "ACM-12 Task", "ACM-11 Task"]));
    assert_eq!(found(&co, "brand", "&priority=low&limit=1&offset=9&updatedWithin=1d"), json!(["ACM-2 Task"]));
    assert_eq!(co.board.get(&co.at("issues?q=ACM-1"))[0]["id"], first["id"]);
    assert_eq!(co.board.list(&co.at("issues?priority=low")).len(), 10);
    co.board.edit("issues", &last, json!({"status": "todo"})).ok();
    assert_eq!(column(&co.board.get(&co.at("issues?stalled=true")), "id"), json!([last["id"]]));
}

fn it_follows_every_kind_of_record_within_one_company(co: TestServer) {
    let agent = co.agent_with("Ada", None, json!({"capabilities": "Knows zebras", "instructions": "hidden", "adapterConfig": {"env": {"A": "hidden"}}}));
    let task = co.create(&co.board, json!({"description": "Draft"})).ok();
    co.board.edit("issues", &task, json!({"description": null, "result": "Zebras are striped."})).ok();
    co.board.put(&co.at("documents/animals"), json!({"title": "Animals", "body": "A zebra"})).ok();
    let as_excel_saves_it: Vec<u8> =
        "\u{FEFF}name\r\nZébra\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let file = co.attach(&co.board, &task, "herd.csv", &as_excel_saves_it).ok();
    co.attach(&co.board, &task, "old.csv", b"name\r\nZ\xE9bra\r\n").ok();
    co.board.post(&co.at("goals"), json!({"title": "Safari", "summary": "One zebra"})).ok();
    let all = json!(["Safari", "old.csv", "herd.csv", "Animals", "ACM-1 Task", "Ada"]);
    assert_eq!(found(&co, "zebra", ""), all);
    assert_eq!(co.board.get(&co.at("search?q=striped"))["results"][0]["snippet"], "Zebras are striped.");
    assert_eq!([found(&co, "draft", ""), found(&co, "hidden", "")], [json!([]), json!([])]);

    let other = Company::found(&co.url);
    for words in ["zebra", "ACM-1"] {
        assert_eq!(other.board.get(&other.at(&format!("search?q={words}")))["results"], json!([]));
    }

    co.database.sql("UPDATE search_entries SET terms = NULL").unwrap();
    assert_eq!(found(&co, "zebra", ""), json!([]));
    until("it is indexed again", || (co.advance(seconds(0)), found(&co, "zebra", "") == all).1.then_some(()));

    co.board.delete(&format!("/attachments/{}", id(&file))).ok();
    co.board.delete(&format!("/issues/{}", id(&task))).ok();
    co.board.delete(&format!("/agents/{}", id(&agent))).ok();
    assert_eq!(found(&co, "zebra", "&scope=artifacts"), json!(["Animals"]));
    assert_eq!((co.database.count("search_entries"), co.database.count("blobs WHERE is_kept")), (2, 0));
}

on_both_engines!(
    words_match_in_any_order_case_accent_and_script,
    an_identifier_comes_first_and_a_title_before_a_text,
    it_follows_every_kind_of_record_within_one_company,
);
