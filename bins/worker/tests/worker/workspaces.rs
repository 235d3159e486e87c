use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::Signal;

use crate::prelude::*;

/// Each task's description is the script that its run executes.
const OBEY: &str = r#"
api() { curl -fsS -H "Authorization: Bearer $PAPERCLIP_API_KEY" "$@"; }
task="$PAPERCLIP_API_URL/api/issues/$PAPERCLIP_TASK_ID"
finish() { api -X PATCH "$task" -d '{"status": "done"}' >/dev/null; }
eval "$(api "$task" | jq -r .description)"
"#;

#[track_caller]
pub fn git(folder: &Path, args: &[&str]) -> String {
    let mut command = Command::new("git");
    command.current_dir(folder).env("GIT_CONFIG_GLOBAL", "/dev/null");
    let output = command
        .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
        .args(args)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

fn folder(co: &TestServer) -> PathBuf {
    let folder = co.database.home().join("source");
    std::fs::create_dir_all(folder.join("site")).unwrap();
    std::fs::write(folder.join("site/index"), "first\n").unwrap();
    std::fs::write(folder.join(".gitignore"), "ignored\n").unwrap();
    folder
}

pub fn repository(co: &TestServer) -> PathBuf {
    let folder = folder(co);
    [&["init", "-qb", "main"][..], &["add", "."], &["commit", "-qm", "First"]]
        .iter()
        .for_each(|args| drop(git(&folder, args)));
    folder
}

fn server(database: TestDatabase) -> Option<TestServer> {
    has_programs(&["git", "curl", "jq"]).then(|| TestServer::in_real_time(database))
}

fn project(co: &TestServer, name: &str, workspace: Value) {
    co.board.post(&co.at("projects"), json!({"name": name, "workspace": workspace})).ok();
}

/// For an agent of its own, in the project `site` unless the fields say otherwise.
fn task(co: &TestServer, script: &str, mut fields: Value) -> Value {
    (fields["assigneeAgentId"], fields["description"]) =
        (co.shell_agent(OBEY, json!({}))["id"].clone(), json!(script));
    fields.as_object_mut().unwrap().entry("projectId").or_insert(json!("site"));
    co.create(&co.board, fields).ok()
}

/// What its last run printed, once it is done.
#[track_caller]
fn done(co: &TestServer, task: &Value) -> String {
    reaches(co, "issues", task, "done");
    let run = ended(co, &co.board.list(&format!("/issues/{}/runs", id(task)))[0]);
    run["stdoutExcerpt"].as_str().unwrap_or_default().to_owned()
}

fn branch(co: &TestServer, task: &Value) -> String {
    co.board.reload("issues", task)["branch"].as_str().unwrap().to_owned()
}

fn each_task_has_its_own_worktree_and_its_parent_gets_the_work(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = repository(&co);
    project(&co, "Site", json!({"cwd": source}));
    let parent = task(&co, "cat a b site/index; finish", json!({"status": "backlog"}));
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
    [&first, &clashing].into_iter().for_each(|task| drop(reaches(&co, "issues", task, "done")));
    assert_eq!(done(&co, &second), "site\n");
    co.board.edit("issues", &parent, json!({"status": "todo"})).ok();

    let clash = "<<<<<<< HEAD\none\n=======\nother\n>>>>>>> refs/heads/paperclip/acm-4-task\n";
    assert_eq!(done(&co, &parent), format!("a\nb\n{clash}"));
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
    let script = r#"g() { git -c user.name=a -c user.email=a@example.com "$@"; }
        git init -q inner; echo '* filter=x' >inner/.gitattributes; echo a >inner/f; g -C inner add .; g -C inner commit -qm One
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

    git(&source, &["checkout", "-q", &branch(&co, &task)]);
    co.board.edit("issues", &task, json!({"reopen": true})).ok();
    mend("is checked out elsewhere", &|| drop(git(&source, &["checkout", "-q", "main"])));
    done(&co, &task);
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
    let [one, other] = [(); 2]
        .map(|()| co.shell_agent(r#"echo x >>"$PAPERCLIP_WORKSPACE_CWD/notes"; wc -l <notes"#, json!({})));
    let counts = [&one, &one, &other].map(|agent| ended(&co, &wake(&co, agent))["stdoutExcerpt"].clone());
    assert_eq!(counts, ["1\n", "2\n", "1\n"]);
}

on_every_link!(
    each_task_has_its_own_worktree_and_its_parent_gets_the_work,
    work_passes_through_a_manager_with_no_files_and_off_an_agents_own_branch,
    a_nested_repositorys_settings_are_never_run,
    nothing_that_a_branch_lacks_is_ever_deleted,
    work_survives_a_killed_worker_and_no_hook_of_the_agents_runs,
    a_plain_folder_is_only_read_and_a_repository_is_fetched,
    a_workspace_that_cannot_be_had_holds_up_only_its_task,
    a_reviewer_reads_a_copy_of_the_branch,
    every_other_agent_has_a_lasting_folder_of_its_own,
);
