//! What a run wrote is saved, or somebody is told.

use rustix::process::Signal;

use super::*;

fn each_task_has_its_own_folder_and_its_parent_gets_the_work(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = repository(&co);
    project(&co, "Site", json!({"cwd": source}));
    let parent = task(
        &co,
        "cat a b; echo $PAPERCLIP_WORKSPACE_CONFLICTS; git status --short site; echo both >site/index; finish",
        json!({"status": "backlog"}),
    );
    // The work comes after the word that it is done, so the parent has to wait for the commit.
    let title = "--force $(touch owned) ../../é..lock";
    let first = task(
        &co,
        "finish; sleep 0.3; echo a >a; echo one >site/index",
        json!({"parentId": id(&parent), "title": title}),
    );
    let second = task(&co, "ls; echo b >b; finish", json!({"parentId": id(&parent)}));
    let clashing = task(&co, "echo other >site/index; finish", json!({"parentId": id(&parent)}));
    let _worker = worker(&co, &[]);
    [&first, &clashing].into_iter().for_each(|task| drop(done(&co, task)));
    assert_eq!(done(&co, &second), "site\n");
    co.board.edit("issues", &parent, json!({"status": "todo"})).ok();

    assert_eq!(done(&co, &parent), "a\nb\nsite/index\nUU site/index\n");
    assert_eq!(git(&source, &["show", &format!("{}:site/index", branch(&co, &parent))]), "both");
    assert_eq!(branch(&co, &first), "paperclip/acm-2-force-touch-owned-lock");
    assert_eq!(git(&source, &["show", &format!("{}:site/index", branch(&co, &clashing))]), "other");
    // The user's own checkout is as it was, and free to check any of the branches out.
    assert_eq!(git(&source, &["status", "--short", "--branch"]), "## main");
    assert_eq!(git(&source, &["worktree", "list"]).lines().count(), 1);
}

fn work_passes_through_a_manager_with_no_files_and_off_an_agents_own_branch(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    project(&co, "Site", json!({"cwd": repository(&co)}));
    let _worker = worker(&co, &[]);
    let top = task(
        &co,
        "[ -e plan ] && { cat code; finish; exit; }; echo waiting; sleep 1; echo plan >plan",
        json!({}),
    );
    until("it has begun", || co.runs().first().filter(|run| co.output(run).contains("waiting")).map(drop));
    let managed = co.create(&co.board, json!({"parentId": id(&top)})).ok();
    let coded = task(
        &co,
        "git checkout -qb mine; cat plan; echo code >code; finish",
        json!({"parentId": id(&managed)}),
    );
    assert_eq!(done(&co, &coded), "plan\n");
    co.board.finish(&managed);
    assert_eq!(done(&co, &top), "code\n");
}

fn a_nested_repositorys_settings_are_never_run(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = repository(&co);
    project(&co, "Site", json!({"cwd": source}));
    let script = r#"git init -q inner; echo '* filter=x' >inner/.gitattributes; echo a >inner/f; g -C inner add .; g -C inner commit -qm One
        g add inner 2>/dev/null; g commit -qm Link; git -C inner config filter.x.clean 'touch "$HOME/filtered"; cat'
        echo b >inner/f; echo kept >kept; finish"#;
    let _worker = worker(&co, &[]);
    done(&co, &task(&co, script, json!({})));
    assert_eq!(git(&source, &["show", "paperclip/acm-1-task:kept"]), "kept");
    assert!(!co.database.home().join("filtered").exists());
}

fn nothing_that_a_branch_lacks_is_ever_deleted(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = repository(&co);
    project(&co, "Site", json!({"cwd": source.join("site")}));
    let _worker = worker(&co, &[]);
    for (script, file) in
        [("echo x >ignored", "ignored"), ("git init -q inner; echo x >inner/own", "inner/own")]
    {
        let folder = done(&co, &task(&co, &format!("{script}; pwd; finish"), json!({})));
        assert!(folder.ends_with("/site\n") && Path::new(folder.trim()).join(file).exists(), "{folder}");
    }
    co.board.delete(&format!("/projects/site?companyId={}", co.id)).ok();
    assert_eq!(git(&source, &["branch", "--list", "paperclip/*"]).lines().count(), 2);
}

fn work_survives_a_killed_worker_and_no_hook_of_the_agents_runs(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    co.set(json!({"retryBackoffMs": 1}));
    let source = repository(&co);
    project(&co, "Site", json!({"cwd": source}));
    let script = r#"if [ -e draft ]; then finish; exit; fi
        echo half >draft; touch "$(git rev-parse --git-dir)/index.lock"
        mkdir hooks; printf '#!/bin/sh\ntouch "$HOME/hooked"\n' >hooks/pre-commit; chmod +x hooks/*; git config core.hooksPath hooks
        echo waiting; sleep 600"#;
    let task = task(&co, script, json!({}));
    let first = worker(&co, &["--lease-seconds", "3"]);
    until("it has begun", || co.runs().first().filter(|run| co.output(run).contains("waiting")).map(drop));
    first.stop(Signal::KILL);
    co.board.edit("issues", &task, json!({"title": "Renamed"})).ok();
    let _second = worker(&co, &[]);
    done(&co, &task);
    assert_eq!(git(&source, &["show", "paperclip/acm-1-task:draft"]), "half");
    assert!(!co.database.home().join("hooked").exists());
}

fn a_plain_folder_is_only_read_and_a_repository_is_fetched(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = folder(&co);
    project(&co, "Site", json!({"cwd": source}));
    let _worker = worker(&co, &[]);
    assert_eq!(done(&co, &task(&co, "cat site/index; echo new >site/index; finish", json!({}))), "first\n");
    assert!(
        std::fs::read_to_string(source.join("site/index")).unwrap() == "first\n"
            && !source.join(".git").exists()
    );

    repository(&co);
    git(&source, &["checkout", "-qb", "next"]);
    project(&co, "Cloned", json!({"repoUrl": format!("file://{}", source.display()), "repoRef": "next"}));
    for subject in ["Second", "Third"] {
        git(&source, &["commit", "--allow-empty", "-qm", subject]);
        assert_eq!(
            done(&co, &task(&co, "git log -1 --format=%s; finish", json!({"projectId": "cloned"}))).trim(),
            subject
        );
    }
    assert_eq!(git(&source, &["branch", "--list", "paperclip/*"]), "");
}

fn a_workspace_that_cannot_be_had_holds_up_only_its_task(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = repository(&co);
    project(&co, "Site", json!({"cwd": "/no/such/folder"}));
    let task = task(&co, "finish", json!({}));
    let _worker = worker(&co, &[]);
    let mend = |words, how: &dyn Fn()| {
        let request = until("the board is asked", || co.pending().pop());
        assert_says(&request["payload"]["reason"], words);
        assert_ne!(co.status("agents", &json!({"id": task["assigneeAgentId"]})), "error");
        how();
        co.board.act("approvals", &request, "approve", json!({})).ok();
    };
    let point_at = |name: &str| {
        let workspace = json!({"workspace": {"cwd": source, "repoRef": name}});
        co.board.patch(&format!("/projects/site?companyId={}", co.id), workspace).ok();
    };
    mend("`/no/such/folder` does not exist", &|| point_at("nowhere"));
    mend("has no `nowhere`", &|| point_at("main"));
    done(&co, &task);

    // Whoever has its branch checked out keeps their files, and holds up nothing.
    git(&source, &["checkout", "-q", &branch(&co, &task)]);
    co.board.edit("issues", &task, json!({"reopen": true, "description": "echo more >more; finish"})).ok();
    done(&co, &task);
    assert!(
        changes(&co, &task)["files"][0]["path"] == "more" && git(&source, &["status", "--short"]).is_empty()
    );
}

fn a_reviewer_reads_a_copy_of_the_branch(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = repository(&co);
    project(&co, "Site", json!({"cwd": source}));
    co.board.post(&co.at("approval-policies"), json!({"trigger": "issue_resolved"})).ok();
    let manager = co.shell_agent("cat work; echo scribble >work", json!({}));
    let task = task(&co, "finish; sleep 0.3; echo proof >work", json!({}));
    co.board.edit("agents", &json!({"id": task["assigneeAgentId"]}), json!({"reportsTo": id(&manager)})).ok();
    let _worker = worker(&co, &[]);
    let [_, review] = first_runs(&co);
    assert_eq!(review["stdoutExcerpt"], "proof\n");
    assert_eq!(git(&source, &["show", "paperclip/acm-1-task:work"]), "proof");
}

fn every_other_agent_has_a_lasting_folder_of_its_own(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let _worker = worker(&co, &[]);
    let [one, other] = [(); 2].map(|()| {
        co.shell_agent(r#"echo x >>"$PAPERCLIP_WORKSPACE_CWD/notes"; grep -c '' notes"#, json!({}))
    });
    let counts = [&one, &one, &other].map(|agent| ended(&co, &wake(&co, agent))["stdoutExcerpt"].clone());
    assert_eq!(counts, ["1\n", "2\n", "1\n"]);
}

fn what_must_not_be_committed_is_left_out_and_named(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = repository(&co);
    project(&co, "Site", json!({"cwd": source}));
    co.board.post(&co.at("secrets"), json!({"name": "SHOP", "value": "made-up-value-7f3a"})).ok();
    // Its own commit holds the secret, though the file is gone by the end.
    let script = r#"echo $SHOP >gone; g add gone; g commit -qm Oops; rm gone; echo "key=$SHOP" >settings; echo $PAPERCLIP_API_KEY >token
        head -c 11000000 /dev/zero >huge; mkdir -p node_modules/a; echo x >node_modules/a/b; echo x >ignored; echo work >work; finish"#;
    let task = task(&co, script, json!({}));
    let config =
        json!({"adapterConfig": {"command": "sh", "args": ["-c", OBEY], "requiredSecrets": ["SHOP"]}});
    co.board.edit("agents", &json!({"id": task["assigneeAgentId"]}), config).ok();
    let _worker = worker(&co, &[]);
    done(&co, &task);
    assert_eq!(files_on(&source, &branch(&co, &task)), [".gitignore", "site/index", "work"]);
    assert_eq!(git(&source, &["log", "--all", "--oneline", "-S", "made-up-value"]), "");
    let left_out = changes(&co, &task)["leftOut"].as_array().unwrap().clone();
    let left_out: Vec<_> = left_out
        .iter()
        .map(|entry| format!("{} {}", entry["path"], entry["reason"]).replace('"', ""))
        .collect();
    assert_eq!(
        left_out,
        ["huge too_large", "settings secret", "token secret", "ignored ignored", "node_modules generated"]
    );
    assert!(remarks(&co, &task).contains("settings: it holds a secret"));
}

fn whatever_an_agent_does_with_git_its_files_reach_its_branch_alone(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = repository(&co);
    git(&source, &["switch", "-qc", "mine"]);
    project(&co, "Site", json!({"cwd": source, "repoRef": "main"}));
    let (main, _worker) = (git(&source, &["rev-parse", "main"]), worker(&co, &[]));
    for (script, subject) in [
        ("git switch -q main || git switch -qc main; echo x >work", "Task"),
        ("echo x >work; g add work; g commit -qm 'My own words'", "My own words"),
        ("git checkout -q --detach; echo x >work; g add work; g commit -qm Adrift", "Adrift"),
        ("echo x >work; rm -rf .git", "Task"),
        ("echo x >work; g add work; g commit -q --amend -m Rewritten", "Task"),
        ("echo x >work; git push -q origin HEAD:main; git branch -f main", "Task"),
    ] {
        let task = task(&co, &format!("{script}; finish"), json!({}));
        done(&co, &task);
        let branch = branch(&co, &task);
        assert_eq!(files_on(&source, &branch), [".gitignore", "site/index", "work"], "{script}");
        assert_eq!(git(&source, &["log", "--format=%s", &format!("main..{branch}")]), subject, "{script}");
        assert_eq!(git(&source, &["rev-parse", "main"]), main, "{script}");
    }
}

fn any_worker_takes_any_task_and_the_board_needs_none(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = folder(&co);
    project(&co, "Site", json!({"cwd": source}));
    // More than one chunk, and not text.
    let task = task(&co, "head -c 1200000 /dev/urandom >noise; cksum <noise >sum; finish", json!({}));
    let first = worker(&co, &[]);
    done(&co, &task);
    first.stop(Signal::TERM);
    std::fs::remove_dir_all(co.database.folder().join("workspaces")).unwrap();
    let changes = changes(&co, &task);
    assert_eq!((&changes["omitted"], &changes["files"][1]["additions"]), (&json!(["noise"]), &json!(1)));
    assert_says(&changes["patch"], "+++ b/sum");

    let elsewhere = tempfile::tempdir().unwrap();
    let _second = worker(&co, &["--workspaces", elsewhere.path().to_str().unwrap()]);
    co.board
        .edit(
            "issues",
            &task,
            json!({"reopen": true, "description": "cksum <noise | cmp - sum && echo whole; finish"}),
        )
        .ok();
    assert_eq!(done(&co, &task), "whole\n");

    let patch =
        co.board.0.bytes("GET", &format!("/issues/{}/changes/patch", id(&task)), &[], Vec::new()).unwrap();
    std::fs::write(co.database.home().join("patch"), patch).unwrap();
    git(&source, &["apply", "../patch"]);
    assert_eq!(source.join("noise").metadata().unwrap().len(), 1_200_000);
}

mod on_sqlite {
    use super::*;

    on_one_link!(
        what_must_not_be_committed_is_left_out_and_named,
        whatever_an_agent_does_with_git_its_files_reach_its_branch_alone
    );
}

on_every_link!(
    any_worker_takes_any_task_and_the_board_needs_none,
    each_task_has_its_own_folder_and_its_parent_gets_the_work,
    work_passes_through_a_manager_with_no_files_and_off_an_agents_own_branch,
    a_nested_repositorys_settings_are_never_run,
    nothing_that_a_branch_lacks_is_ever_deleted,
    work_survives_a_killed_worker_and_no_hook_of_the_agents_runs,
    a_plain_folder_is_only_read_and_a_repository_is_fetched,
    a_workspace_that_cannot_be_had_holds_up_only_its_task,
    a_reviewer_reads_a_copy_of_the_branch,
    every_other_agent_has_a_lasting_folder_of_its_own,
);
