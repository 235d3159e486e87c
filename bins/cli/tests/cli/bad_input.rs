use paperclip_testkit::{Value, id, json};

use crate::{Shell, runs, says};

const HOSTILE: &str = "x\u{1b}[2J\u{1b}]0;t\u{7}\u{9b}1m\u{7f}\r\u{8}\u{202e}y";

#[track_caller]
fn assert_harmless(text: &str) {
    assert!(!text.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'), "{text:?}");
}

#[test]
fn nobodys_text_drives_the_terminal() {
    let sh = Shell::new();
    sh.set(json!({"name": HOSTILE, "description": HOSTILE}));
    let agent =
        sh.agent_with(HOSTILE, None, json!({"title": HOSTILE, "role": HOSTILE, "instructions": HOSTILE}));
    let task = sh
        .create(&sh.board, json!({"title": HOSTILE, "description": HOSTILE, "assigneeAgentId": id(&agent)}))
        .ok();
    let run = sh.expect_run(&agent, "issue_assigned");
    runs::record(&sh, &run, 1, json!({"type": "log", "text": HOSTILE}));
    run.api.act("issues", &task, "comments", json!({"body": HOSTILE})).ok();
    let payload = json!({"title": HOSTILE, HOSTILE: [{HOSTILE: HOSTILE}]});
    run.api.post(&sh.at("approvals"), json!({"type": "request_board_approval", "payload": payload})).ok();
    let goal = sh.board.post(&sh.at("goals"), json!({"title": HOSTILE, "status": "planned"})).ok();
    sh.board.post(&sh.at("projects"), json!({"name": HOSTILE})).ok();

    let commands = [
        "status",
        "org",
        "budget",
        "company list",
        "company show",
        "goal list",
        &format!("goal show {}", id(&goal)),
        "agent list",
        &format!("agent show {}", id(&agent)),
        "approval list",
        "approval show",
        "issue list",
        "issue show 1",
        "issue tree",
        "issue why 1",
        "project list",
        "run list",
        "run show",
        "run logs",
        "api get /issues/ACM-1",
    ];
    for command in commands {
        let words: Vec<_> = command.split(' ').collect();
        let shown = sh.ok(&words);
        says(&shown, &["x\\u001b[2J"]);
        assert_harmless(&shown);
        assert_harmless(&sh.ok(&[&words[..], &["--json"]].concat()));
    }
    assert_eq!(sh.json(&["issue", "show", "1"])["title"], HOSTILE);
    assert_eq!(sh.json(&["agent", "show", HOSTILE])["id"], agent["id"]);

    let mistakes = [
        &[HOSTILE][..],
        &["goal", "show", &HOSTILE.repeat(2)],
        &["goal", "create", "A", "--status", HOSTILE],
        &["agent", "terminate", HOSTILE],
        &["agent", "edit", HOSTILE, "--config", &format!("{HOSTILE}=1"), "--pool", HOSTILE],
    ];
    for words in mistakes {
        let outcome = sh.run(words);
        assert_ne!(outcome.code, Some(0), "{outcome:?}");
        assert_harmless(&outcome.stderr);
    }
}

#[test]
fn a_file_gives_the_same_text_however_it_was_saved() {
    let sh = Shell::new();
    sh.agent("CEO", None);
    let file = sh.database.folder().join("instructions.md");
    let load = |bytes: &[u8]| {
        std::fs::write(&file, bytes).unwrap();
        sh.run(&["--json", "agent", "edit", "ceo", "--instructions-file", file.to_str().unwrap()])
    };
    let utf16: Vec<_> = "\u{FEFF}Be brief.\r\nCafé\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in ["Be brief.\nCafé\n".as_bytes(), "\u{FEFF}Be brief.\r\nCafé\r\n".as_bytes(), &utf16] {
        assert_eq!(load(bytes).ok().parse::<Value>().unwrap()["instructions"], "Be brief.\nCafé");
    }
    load(b"Caf\xE9").fails(1, "Save it as UTF-8");
    sh.run(&["agent", "edit", "ceo", "--instructions-file", "missing.md"])
        .fails(1, "missing.md cannot be read");
}

#[test]
fn a_bad_value_is_named_with_the_way_out() {
    let sh = Shell::new();
    for amount in ["ten", "", "1,5", "NaN", "inf", "1e9", "99999999999999999999", "0.001"] {
        sh.run(&["budget", "set", amount]).fails(2, "such as 20 or 0.50");
    }
    sh.run(&["agent", "create", "A", "--adapter", "claude"]).fails(2, "claude_local");
    sh.run(&["agent", "create", "A", "--config", "model"]).fails(2, "KEY=VALUE");
    sh.run(&["issue", "show", "a b/../?#"]).fails(3, "no such task");
    sh.run(&["api", "get", "/a b"]).fails(2, "%20");
    sh.run(&["goal", "create", " "]).fails(1, "title");
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let sh = Shell::new();
    for words in [&["status"][..], &["price", "list", "--json"], &["completions", "bash"], &["--help"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sh.command(words).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()), "{words:?}");
    }
}

#[test]
fn completions_need_no_token() {
    let sh = Shell::new();
    std::fs::remove_file(sh.database.folder().join("board-token")).unwrap();
    for shell in ["bash", "zsh", "fish"] {
        says(&sh.ok(&["completions", shell]), &["approval", "follow"]);
    }
}
