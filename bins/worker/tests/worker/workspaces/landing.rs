//! The queue that puts finished work on a project's base.

use super::*;

fn work_lands_once_as_one_commit_on_a_base_that_has_moved(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = repository(&co);
    project(&co, "Site", json!({"cwd": source, "checkCommand": "ls"}));
    let task = task(
        &co,
        "echo 1 >a; g add a; g commit -qm Half; echo 2 >b; finish",
        json!({"title": "Add a and b"}),
    );
    let _worker = worker(&co, &[]);
    done(&co, &task);
    co.board
        .edit("issues", &task, json!({"description": "People ask for them.", "result": "Both are there."}))
        .ok();
    assert_eq!(co.finding("ready_to_land")["issueId"], task["id"]);
    commit(&source, "mine", "mine\n");
    write(&source, "site/index", "not saved yet\n");
    lands(&co, &task);

    assert_eq!(co.board.act("issues", &task, "land", json!({})).ok()["stage"], "landed");
    assert_eq!(git(&source, &["log", "--format=%s"]), "Add a and b\nChange mine\nFirst");
    assert_eq!(
        git(&source, &["log", "-1", "--format=%b"]),
        "People ask for them.\n\nBoth are there.\n\nTask: ACM-1"
    );
    assert_eq!(git(&source, &["status", "--short"]), "M site/index");
    let landed = changes(&co, &task);
    assert_eq!(
        (&landed["landedCommit"], &landed["filesChanged"]),
        (&json!(git(&source, &["rev-parse", "main"])), &json!(2))
    );
    assert_says(&landed["check"]["output"], "mine");

    // Taken up again, it lands only what is new.
    commit(&source, "a", "mine now\n");
    co.board.edit("issues", &task, json!({"reopen": true, "description": "echo 3 >b; finish"})).ok();
    lands(&co, &task);
    assert_eq!(git(&source, &["show", "--format=", "--name-only", "main"]), "b");
}

fn what_would_break_the_base_goes_back_to_its_agent(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = repository(&co);
    project(&co, "Site", json!({"cwd": source, "checkCommand": "test ! -e a || test ! -e b"}));
    let _worker = worker(&co, &[]);
    let first = task(&co, "echo a >a; echo one >site/index; finish", json!({}));
    let mending = |work, mend| {
        format!("if [ $PAPERCLIP_WAKE_REASON = issue_sent_back ]; then {mend}; else {work}; fi; finish")
    };
    let failing = task(&co, &mending("echo b >b", "mv b c"), json!({}));
    let clashing = task(&co, &mending("echo two >site/index", "echo both >site/index"), json!({}));
    [&failing, &clashing].into_iter().for_each(|task| drop(done(&co, task)));
    lands(&co, &first);
    for (task, fault) in [(&failing, "fails the project's check"), (&clashing, "conflicts with main")] {
        let before = git(&source, &["rev-parse", "main"]);
        land(&co, task);
        assert!(remarks(&co, task).contains(fault) && git(&source, &["rev-parse", "main"]) == before);
        lands(&co, task);
    }
    assert_eq!(files_on(&source, "main"), [".gitignore", "a", "c", "site/index"]);
    assert_eq!(
        (read(&source, "site/index"), git(&source, &["rev-list", "--count", "main"])),
        ("both\n".into(), "4".into())
    );
}

fn nothing_that_the_user_has_not_committed_is_touched(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = repository(&co);
    git(&source, &["config", "merge.autoStash", "true"]);
    project(&co, "Site", json!({"cwd": source}));
    let (task, _worker) =
        (task(&co, "echo theirs | tee new >site/index; finish", json!({})), worker(&co, &[]));
    done(&co, &task);
    for file in ["site/index", "new"] {
        write(&source, file, "mine\n");
        assert_says(&land(&co, &task)["obstacle"], file);
        assert_says(&co.finding("cannot_land")["message"], "Commit or stash them");
        assert_eq!(
            (read(&source, file), git(&source, &["rev-list", "--count", "main"])),
            ("mine\n".into(), "1".into())
        );
        git(&source, &["stash", "-qu"]);
    }
    // A branch that nobody has checked out just moves.
    git(&source, &["switch", "-qc", "other"]);
    lands(&co, &task);
    assert_eq!(
        (git(&source, &["show", "main:new"]), read(&source, "site/index")),
        ("theirs".into(), "first\n".into())
    );
}

fn a_plain_folder_receives_the_files_unless_they_have_changed_there(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = folder(&co);
    write(&source, "old", "old\n");
    write(&source, "long", "1\n2\n3\n4\n5\n");
    project(&co, "Site", json!({"cwd": source}));
    let _worker = worker(&co, &[]);
    let first = task(&co, "rm old; mkdir new; echo new >new/file; finish", json!({}));
    let second = task(&co, "perl -pi -e s/1/one/ long; finish", json!({}));
    [&first, &second].into_iter().for_each(|task| drop(done(&co, task)));
    write(&source, "long", "1\n2\n3\n4\nfive\n");
    lands(&co, &first);
    assert!(
        read(&source, "new/file") == "new\n" && !source.join("old").exists() && !source.join(".git").exists()
    );
    assert_says(&land(&co, &second)["obstacle"], "long has changed in the project's folder too");
    assert_eq!(read(&source, "long"), "1\n2\n3\n4\nfive\n");
    lands(&co, &second);
    assert_eq!(read(&source, "long"), "one\n2\n3\n4\nfive\n");
}

fn work_lands_by_itself_on_a_remote_one_task_at_a_time(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let (source, remote) = (repository(&co), co.database.home().join("remote.git"));
    git(&source, &["clone", "-q", "--bare", ".", remote.to_str().unwrap()]);
    project(&co, "Site", json!({"repoUrl": remote, "landing": "auto", "checkCommand": "true"}));
    let tasks =
        ["a", "b", "c"].map(|name| task(&co, &format!("echo x >{name}; finish"), json!({"title": name})));
    let _workers = [worker(&co, &[]), worker(&co, &[])];
    tasks.iter().for_each(|task| drop(awaits(&co, task, "stage", "landed")));
    assert_eq!(files_on(&remote, "main"), [".gitignore", "a", "b", "c", "site/index"]);
    assert_eq!(
        (git(&remote, &["rev-list", "--count", "main"]), git(&remote, &["branch"])),
        ("4".into(), "* main".into())
    );
}

fn a_rewritten_base_gets_only_the_tasks_own_changes(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = repository(&co);
    commit(&source, "regretted", "x\n");
    project(&co, "Site", json!({"cwd": source}));
    let (task, _worker) = (task(&co, "echo x >work; finish", json!({})), worker(&co, &[]));
    done(&co, &task);
    git(&source, &["reset", "-q", "--hard", "HEAD~"]);
    lands(&co, &task);
    assert_eq!(files_on(&source, "main"), [".gitignore", "site/index", "work"]);
}

on_both_engines!(
    work_lands_once_as_one_commit_on_a_base_that_has_moved,
    work_lands_by_itself_on_a_remote_one_task_at_a_time
);

on_one_link!(
    what_would_break_the_base_goes_back_to_its_agent,
    nothing_that_the_user_has_not_committed_is_touched,
    a_plain_folder_receives_the_files_unless_they_have_changed_there,
    a_rewritten_base_gets_only_the_tasks_own_changes,
);
