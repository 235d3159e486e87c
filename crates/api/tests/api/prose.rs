//! Names, mentions and words, as people write them.

use crate::prelude::*;

fn a_mention_is_found_in_any_script_and_not_in_code_or_an_address(co: TestServer) {
    for name in ["Ada", "小美", "Design", "C# Dev", "C++ Dev"] {
        assert_eq!(co.agent(name, None)["name"], name);
    }
    for (body, woken) in [
        ("@Adaさん、お願いします", &["Ada"][..]),
        ("请@小美 检查", &["小美"]),
        ("**@Ada**, and (@design)", &["Ada", "Design"]),
        ("Ask @C++ Dev.", &["C++ Dev"]),
        ("npm i @design/tokens", &[]),
        ("Run `ping @Ada`", &[]),
        ("```java\n@Design\nclass A {}\n```", &[]),
        ("See https://example.com/@ada or me@ada.example", &[]),
        ("@Adam", &[]),
    ] {
        let task = co.create(&co.board, json!({})).ok();
        co.board.act("issues", &task, "comments", json!({"body": body})).ok();
        let mut ran = co.idle_through();
        ran.sort();
        assert_eq!(ran, woken, "{body}");
    }
}

fn words_are_counted_with_spaces_or_without(co: TestServer) {
    let policy = json!({"trigger": "issue_resolved", "condition": "result_word_count > 500", "requiredApprover": "human"});
    co.board.post(&co.at("approval-policies"), policy).ok();
    let ada = co.agent("Ada", None);
    for (result, status) in [
        ("日本語の文章です。".repeat(889), "in_review"),
        ("well-known/word ".repeat(500), "done"),
        ("- ".repeat(501), "in_review"),
    ] {
        let done = json!({"status": "done", "result": result});
        assert_eq!(co.acting_as(&ada).edit("issues", &co.task(&ada), done).ok()["status"], status);
    }
}

on_both_engines!(
    a_mention_is_found_in_any_script_and_not_in_code_or_an_address,
    words_are_counted_with_spaces_or_without,
);
