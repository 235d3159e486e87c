//! A project's setup and check, conflicts, and what a reviewer is given.

use super::*;

fn a_failed_check_goes_back_with_its_output_and_is_not_done(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = repository(&co);
    commit(&source, "answer", "42\n");
    write(&source, "ignored", "PORT=1\n");
    commit(&source, ".worktreeinclude", "ignored\n");
    // What is not on the commit must not help it.
    let check = r#"test -e node_modules/set-up; cat ignored; test ! -e node_modules/by-hand; echo "it is $(cat answer)"; grep -q 42 answer"#;
    project(
        &co,
        "Site",
        json!({"cwd": source, "setupCommand": "mkdir node_modules; touch node_modules/set-up", "checkCommand": check}),
    );
    let script = "cat ignored; ls node_modules; touch node_modules/by-hand; [ $PAPERCLIP_WAKE_REASON = issue_sent_back ] && echo 42! >answer || echo 41 >answer; finish";
    let (task, _worker) = (task(&co, script, json!({})), worker(&co, &[]));
    done(&co, &task);
    assert_eq!((co.runs().len(), &co.runs()[0]["stdoutExcerpt"]), (2, &json!("PORT=1\nset-up\n")));
    let (remarks, changes) = (remarks(&co, &task), changes(&co, &task));
    assert!(remarks.contains("it is 41") && !remarks.contains("already failed"), "{remarks}");
    assert_eq!((&changes["check"]["passed"], &changes["check"]["commit"]), (&json!(true), &changes["head"]));
    assert_eq!(git(&source, &["rev-parse", &branch(&co, &task)]), changes["head"]);
    let log = co.board.list(&format!("/issues/{}/activity", id(&task)));
    assert_eq!(log.iter().filter(|row| row["details"]["changes"]["status"]["to"] == "done").count(), 1);
}

fn a_check_that_always_fails_is_escalated_and_says_that_it_did_before(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    project(
        &co,
        "Site",
        json!({"cwd": repository(&co), "checkCommand": "echo stuck; sleep 600", "checkTimeoutSec": 1}),
    );
    co.set(json!({"maxRunsWithoutProgress": 2}));
    let (task, _worker) =
        (task(&co, "echo $PAPERCLIP_RUN_ID | cksum >work; finish", json!({})), worker(&co, &[]));
    assert_says(&escalation(&co), "which already failed before its changes");
    assert_eq!(co.status("issues", &task), "blocked");
    assert_says(&changes(&co, &task)["check"]["output"], "stuck\n(It was stopped after 1 s");
}

fn a_check_has_its_agents_sandbox_and_no_token(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let (source, outside) = (repository(&co), co.database.home().join("outside"));
    let check = format!(
        "touch {}; cat {}/site/index || echo refused; echo \"[$PAPERCLIP_API_KEY$CANARY]\"",
        outside.display(),
        source.display()
    );
    project(&co, "Site", json!({"cwd": source, "checkCommand": check}));
    let agent = co.shell_agent(OBEY, json!({"sandbox": "workspace"}));
    let task = co.create(&co.board, json!({"assigneeAgentId": id(&agent), "projectId": "site", "description": "echo x >work; finish"})).ok();
    let _worker = worker(&co, &[]);
    done(&co, &task);
    assert_says(&changes(&co, &task)["check"]["output"], "refused\n[]");
    assert!(!outside.exists());
}

fn a_check_that_passes_its_workers_cap_fails_and_names_it(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    project(&co, "Site", json!({"cwd": repository(&co), "checkCommand": crate::caps::GLUTTON}));
    let (task, _worker) =
        (task(&co, "echo x >work; finish", json!({})), worker(&co, &["--max-run-memory=100MB"]));
    let check =
        until("it is checked", || Some(changes(&co, &task)["check"].clone()).filter(Value::is_object));
    assert_eq!(check["passed"], false);
    assert_says(&check["output"], crate::caps::OVER_MEMORY);
}

fn no_kind_of_conflict_can_be_finished_until_it_is_settled(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = repository(&co);
    // A file that only looks like a conflict is none.
    commit(&source, "guide", "<<<<<<< ours\n=======\n>>>>>>> theirs\n");
    commit(&source, "binary", "\0base");
    project(&co, "Site", json!({"cwd": source}));
    let _worker = worker(&co, &[]);
    for (one, other, settle) in [
        ("echo 1 >site/index; echo more >>guide", "echo 2 >site/index", "echo 3 >site/index"),
        ("rm site/index", "echo 2 >site/index", "git rm -q site/index"),
        (r"printf '\0one' >binary", r"printf '\0two' >binary", "git add binary"),
    ] {
        // It first tries to finish as it is.
        let script = format!("[ $PAPERCLIP_WAKE_REASON = issue_sent_back ] && {settle}; finish");
        let parent = task(&co, &script, json!({"status": "backlog"}));
        let children = [one, other]
            .map(|script| task(&co, &format!("{script}; finish"), json!({"parentId": id(&parent)})));
        children.iter().for_each(|child| drop(done(&co, child)));
        co.board.edit("issues", &parent, json!({"status": "todo"})).ok();
        done(&co, &parent);
        assert_eq!(remarks(&co, &parent).matches("it conflicts with").count(), 1, "{one}");
        let branch = branch(&co, &parent);
        assert_eq!(
            git(&source, &["log", "--oneline", "-G^<<<<<<< ", "-m", &format!("main..{branch}")]),
            "",
            "{one}"
        );
    }
}

fn a_manager_with_no_files_is_told_of_a_conflict_and_has_it_settled(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = repository(&co);
    project(&co, "Site", json!({"cwd": source}));
    let model = Model::start(&co, |turn| match () {
        () if !turn.results.is_empty() => Answer::Say("So far."),
        () if turn.prompt.contains("It conflicts with") => Answer::Call(
            "delegate_task",
            json!({"assignee": "Settler", "title": "Settle", "description": "echo both >site/index; finish"}),
        ),
        () => Answer::Call("finish_task", json!({"result": "Done."})),
    });
    let manager = agent_on(&co, "Model", "llm", json!({"baseUrl": format!("{}/v1", model.url)}));
    co.agent_with(
        "Settler",
        Some(&manager),
        json!({"adapterConfig": {"command": "sh", "args": ["-c", OBEY]}}),
    );
    let parent = co
        .create(&co.board, json!({"assigneeAgentId": id(&manager), "projectId": "site", "status": "backlog"}))
        .ok();
    let children = ["1", "2"]
        .map(|text| task(&co, &format!("echo {text} >site/index; finish"), json!({"parentId": id(&parent)})));
    let _worker = worker(&co, &[]);
    children.iter().for_each(|child| drop(done(&co, child)));
    co.board.edit("issues", &parent, json!({"status": "todo"})).ok();
    lands(&co, &parent);
    assert_eq!(read(&source, "site/index"), "both\n");
}

fn a_model_reviews_what_a_policy_names_with_the_diff_and_any_file(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    project(&co, "Site", json!({"cwd": repository(&co), "checkCommand": "echo 7 passed"}));
    let condition = "paths contains '/migrations/' and files_changed == 1 and lines_changed < 3";
    co.board
        .post(&co.at("approval-policies"), json!({"trigger": "issue_resolved", "condition": condition}))
        .ok();
    let calls = [
        ("read_file", json!({"path": "site/index"})),
        ("read_file", json!({})),
        ("read_file", json!({"path": "../../etc/passwd"})),
        ("get_changes", json!({"path": "db/migrations/1.sql"})),
        ("decide_approval", json!({"decision": "approve"})),
    ];
    let model = Model::answering(&co, calls.map(|(tool, input)| Answer::Call(tool, input)));
    let reviewer =
        agent_on(&co, "Model", "llm", json!({"baseUrl": format!("{}/v1", model.url), "files": false}));
    let harmless = task(&co, "echo x >migrations.md; finish", json!({}));
    let risky =
        task(&co, "mkdir -p db/migrations; echo 'DROP TABLE t;' >db/migrations/1.sql; finish", json!({}));
    co.board
        .edit("agents", &json!({"id": risky["assigneeAgentId"]}), json!({"reportsTo": id(&reviewer)}))
        .ok();
    let _worker = worker(&co, &[]);
    done(&co, &harmless);
    awaits(&co, &risky, "stage", "ready");
    assert_eq!(co.status("issues", &risky), "verified");
    let turn = model.turns().into_iter().find(|turn| turn.results.len() == 4).unwrap();
    assert!(turn.prompt.contains("+DROP TABLE t;") && turn.prompt.contains("7 passed"), "{}", turn.prompt);
    assert_eq!(turn.results[..2], ["1\tfirst\n", ".gitignore\ndb/\nsite/\n"]);
    assert!(
        turn.results[2].contains("The branch has no") && turn.results[3].contains("+DROP TABLE t;"),
        "{:?}",
        turn.results
    );
}

on_one_link!(
    a_failed_check_goes_back_with_its_output_and_is_not_done,
    a_check_that_always_fails_is_escalated_and_says_that_it_did_before,
    a_check_has_its_agents_sandbox_and_no_token,
    a_check_that_passes_its_workers_cap_fails_and_names_it,
    no_kind_of_conflict_can_be_finished_until_it_is_settled,
    a_manager_with_no_files_is_told_of_a_conflict_and_has_it_settled,
    a_model_reviews_what_a_policy_names_with_the_diff_and_any_file,
);
