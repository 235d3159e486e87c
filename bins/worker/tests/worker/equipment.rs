//! What an `llm` agent works with: files, a shell, skills and MCP servers.

use crate::coding::TESTS;
use crate::llm::{agent, finish};
use crate::prelude::*;
use crate::workspaces::{git, repository};

/// A stdio server whose tool answers `7 grams`, and a skill with a script that prints `Steeped`.
pub fn equip(co: &TestServer, agent: &Value) {
    co.board.post(&co.at("secrets"), json!({"name": "SCALE", "value": "s3cr3t!"})).ok();
    let server = json!({"command": format!("{TESTS}/mcp_server.sh"), "env": {"TOKEN": {"type": "secret_ref", "name": "SCALE"}}});
    co.board
        .post(
            &co.at("skills"),
            json!({"name": "Tea lore", "description": "For brewing.", "markdown": "Warm the pot first."}),
        )
        .ok();
    co.board
        .patch(
            &co.at("skills/tea-lore/files"),
            json!({"path": "scripts/steep", "content": "#!/bin/sh\necho Steeped"}),
        )
        .ok();
    co.board
        .edit(
            "agents",
            agent,
            json!({"adapterConfig": {"mcpServers": {"scale": server}}, "desiredSkills": ["tea-lore"]}),
        )
        .ok();
}

#[track_caller]
fn assert_answers(model: &Model, expected: &[&str]) {
    let results = model.turns().pop().unwrap().results;
    assert_eq!(results.len(), expected.len());
    results.iter().zip(expected).for_each(|(result, words)| assert_says(&json!(result), words));
}

fn a_key_alone_makes_an_engineer_inside_the_sandbox(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let (source, private) = (repository(&co), co.database.folder().join("private"));
    std::fs::write(&private, "for the board").unwrap();
    std::fs::write(source.join("sum.sh"), "# Adds\r\necho $((2 - 3)) # twice, twice\r\n").unwrap();
    git(&source, &["add", "."]);
    git(&source, &["commit", "-qm", "Add a sum"]);
    co.board.post(&co.at("projects"), json!({"name": "Sums", "workspace": {"cwd": source}})).ok();
    let edit = |old, new| Answer::Call("edit_file", json!({"path": "sum.sh", "old": old, "new": new}));
    let steps = [
        (Answer::Call("read_file", json!({})), "sum.sh"),
        (Answer::Call("search", json!({"pattern": "2 [-+] 3"})), "./sum.sh:2:echo"),
        (edit("twice", "once"), "2 times"),
        (edit("absent", ""), "is not in the file"),
        (edit("Adds\necho $((2 -", "Adds\necho $((2 +"), "Changed sum.sh."),
        (Answer::Shell("sh sum.sh; exit 3".into()), "5\n(It exited with code 3.)"),
        (Answer::Write("-docs/$(a b).md".into(), "Adds."), "Wrote"),
        (Answer::Shell("echo Kept > $TMPDIR/note".into()), "printed nothing"),
        (Answer::Shell("cat $TMPDIR/note".into()), "Kept"),
        (Answer::Shell(format!("ln -s {} link", private.display())), "printed nothing"),
        (Answer::Call("read_file", json!({"path": "link"})), "There is no file link."),
        (Answer::Write(private.display().to_string(), "mine"), "exited with code"),
        (
            Answer::Call("run", json!({"command": "rm link; sleep 600", "timeout_sec": 1})),
            "stopped after 1 s",
        ),
        (Answer::Call("run", json!({"cmd": "ls"})), "missing field `command`"),
    ];
    let model = Model::answering(&co, steps.iter().map(|(call, _)| call.clone()).chain([finish()]));
    let task = co
        .create(
            &co.board,
            json!({"projectId": "sums", "assigneeAgentId": id(&agent(&co, &model, json!({})))}),
        )
        .ok();
    let _worker = worker(&co, &[]);
    let branch = reaches(&co, "issues", &task, "done")["branch"].as_str().unwrap().to_owned();
    first_runs::<1>(&co);
    assert_answers(&model, &steps.map(|(_, words)| words));
    assert_eq!(
        git(&source, &["show", &format!("{branch}:sum.sh")]),
        "# Adds\r\necho $((2 + 3)) # twice, twice"
    );
    assert_eq!(git(&source, &["show", &format!("{branch}:-docs/$(a b).md")]), "Adds.");
    assert_eq!(std::fs::read_to_string(private).unwrap(), "for the board");
}

fn it_uses_its_skills_and_its_servers(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let steps = [
        (Answer::Call("load_skill", json!({"name": "tea-lore"})), "Warm the pot first."),
        (Answer::Shell("$PAPERCLIP_SKILLS_DIR/tea-lore/scripts/steep".into()), "Steeped"),
        (Answer::Call("scale__weigh", json!({"thing": "A leaf"})), "A leaf weighs 7 grams"),
        (Answer::Call("remote__get_org", json!({})), "\"Model\""),
    ];
    let later = [finish(), Answer::Shell("ls ~/.agents".into()), finish()];
    let model = Model::answering(&co, steps.iter().map(|(call, _)| call.clone()).chain(later));
    let agent = agent(&co, &model, json!({}));
    equip(&co, &agent);
    let mut servers = co.board.reload("agents", &agent)["adapterConfig"]["mcpServers"].clone();
    servers["remote"] = json!({"url": format!("{}/mcp", co.url), "headers": {"Authorization": format!("Bearer {}", co.key_of(&agent))}});
    co.board.edit("agents", &agent, json!({"adapterConfig": {"mcpServers": servers}})).ok();
    let _worker = worker(&co, &[]);
    reaches(&co, "issues", &co.task(&agent), "done");
    assert_answers(&model, &steps.map(|(_, words)| words));
    assert!(model.turns()[0].body["tools"].to_string().contains("Weigh a thing."));

    co.board.edit("agents", &agent, json!({"desiredSkills": []})).ok();
    reaches(&co, "issues", &co.task(&agent), "done");
    assert_answers(&model, &["printed nothing"]);
}

fn a_server_that_hangs_or_dies_is_named_and_no_model_is_called(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let (model, _worker) = (Model::answering(&co, []), worker(&co, &[]));
    for (adapter, mut config, server, words) in [
        (
            "llm",
            json!({"baseUrl": model.url, "model": MODEL}),
            json!({"command": "sleep", "args": ["600"]}),
            "did not answer within 2 s",
        ),
        ("claude_local", json!({"command": "true"}), json!({"command": "false"}), "could not be used"),
        ("acp", json!({"command": "true"}), json!({"url": dead_url()}), "could not be used"),
        (
            "codex_local",
            json!({"command": "true"}),
            json!({"command": "no-such-server"}),
            "has the command `no-such-server`",
        ),
    ] {
        (config["mcpServers"], config["timeoutSec"]) = (json!({"scale": server}), json!(2));
        let agent = agent_on(&co, adapter, adapter, config);
        let task = co.task(&agent);
        assert_says(
            &reaches(&co, "agents", &agent, "error")["errorReason"],
            &format!("The MCP server `scale` {words}"),
        );
        assert_says(&co.board.get(&format!("/issues/{}/why", id(&task)))["message"], adapter);
    }
    assert!(model.turns().is_empty());
}

on_every_link!(
    a_key_alone_makes_an_engineer_inside_the_sandbox,
    it_uses_its_skills_and_its_servers,
    a_server_that_hangs_or_dies_is_named_and_no_model_is_called,
);
