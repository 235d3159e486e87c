//! The shapes of repository that people have, and their settings for git.

use axum::Router;
use axum::http::StatusCode;

use super::*;

/// In the home folder, with `source` a repository of two commits.
fn arrange(co: &TestServer, script: &str) {
    let prelude = r#"git() { command git -c user.name=Test -c user.email=test@example.com -c protocol.file.allow=always -c init.defaultBranch=main "$@"; }
        rm -rf it; first() { git add -A; git commit -qm First; }; new() { git init -q "$@" it; cd it; mkdir site; echo first >site/index; }"#;
    let mut command = Command::new("sh");
    command
        .args(["-ec", &format!("{prelude}\n{script}")])
        .current_dir(co.database.home())
        .env("HOME", co.database.home());
    let output = command.output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
}

/// Each is made at `it`, and has a test that must pass in the task's folder.
const SHAPES: [(&str, &str); 17] = [
    ("git clone -q --depth 1 file://$PWD/source it", "git log -1"),
    (
        "git -C source config uploadpack.allowFilter true; git clone -q --filter=blob:none --sparse file://$PWD/source it",
        "test -e site/index",
    ),
    ("git clone -q --bare source it", "true"),
    ("git clone -q --shared source it", "git log"),
    ("git -C source worktree add -qb side ../it", "true"),
    ("git clone -q --separate-git-dir apart source it", "true"),
    ("new --object-format=sha256; first", "true"),
    ("new --initial-branch=trunk/é; first; git tag trunk/é", "true"),
    ("new", "true"),
    ("new; git submodule -q add ../source vendor; first", "test -e vendor/site/index"),
    (
        "new; git lfs install --local; git lfs track '*.bin'; echo large >a.bin; first",
        "grep -q large a.bin && echo larger >b.bin",
    ),
    (
        "new; git config core.autocrlf true; printf 'a\\r\\n' >dos; echo '*.bat eol=crlf' >.gitattributes; echo b >b.bat; first",
        "true",
    ),
    (
        // A Mac's disk takes no name that is not UTF-8.
        if cfg!(target_os = "macos") {
            "new; ln -s site/index link; ln -s /nowhere broken; echo x >\"$(printf 'a\\nb \"c')\"; first"
        } else {
            "new; ln -s site/index link; ln -s /nowhere broken; echo x >\"$(printf 'a\\nb\\377 \"c')\"; first"
        },
        "test -L link",
    ),
    (
        "new; first; git config commit.gpgSign true; git config gpg.program false; git config merge.ff false; git config merge.verifySignatures true",
        "true",
    ),
    (
        "new; first; for hook in pre-commit post-merge reference-transaction; do printf '#!/bin/sh\\ntouch ~/hooked; exit 1' >.git/hooks/$hook; chmod +x .git/hooks/$hook; done",
        "true",
    ),
    (
        "mkdir -p it/site; cd it; echo first >site/index; git clone -q ../source api; git clone -q ../source web",
        "test -e web/site/index && echo more >api/new",
    ),
    (
        "new; first; for pair in diff.noprefix=true color.ui=always diff.external=false status.showUntrackedFiles=no merge.conflictStyle=diff3 safe.bareRepository=explicit log.showSignature=true grep.patternType=perl diff.renames=copies fetch.prune=true transfer.fsckObjects=true; do git config --global ${pair%=*} ${pair#*=}; done",
        "true",
    ),
];

fn every_shape_is_worked_in_and_landed_on(database: TestDatabase) {
    let Some(co) = server(database).filter(|_| has_programs(&["git-lfs"])) else { return };
    commit(&repository(&co), "second", "2\n");
    let _worker = worker(&co, &[]);
    for (number, (shape, test)) in SHAPES.into_iter().enumerate() {
        println!("{shape}");
        arrange(&co, shape);
        let (it, name) = (co.database.home().join("it"), format!("p{number}"));
        project(&co, &name, json!({"cwd": it, "checkCommand": "grep -q first site/index"}));
        let agent = co.shell_agent(OBEY, json!({"sandbox": "workspace"}));
        let script = format!("{{ {test}; }} >/dev/null && echo sound; echo work >work; finish");
        let task = co
            .create(
                &co.board,
                json!({"assigneeAgentId": id(&agent), "projectId": name, "description": script}),
            )
            .ok();
        assert_eq!(done(&co, &task), "sound\n");
        let changes = changes(&co, &task);
        assert_eq!(
            (&changes["filesChanged"], &changes["leftOut"]),
            (&json!(1 + test.matches('>').count()), &json!([])),
            "{changes:#}"
        );
        assert_says(&changes["patch"], "+++ b/work\n");
        lands(&co, &task);
        let landed =
            if it.join("HEAD").exists() { git(&it, &["show", "main:work"]) } else { read(&it, "work") };
        assert_eq!(landed.trim(), "work");
    }
    assert!(!co.database.home().join("hooked").exists());
}

fn work_in_a_submodule_is_kept_and_named(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    repository(&co);
    arrange(&co, "new; git submodule -q add ../source vendor; first");
    project(&co, "Site", json!({"cwd": co.database.home().join("it")}));
    let (task, _worker) = (task(&co, "echo hour >vendor/new; pwd; finish", json!({})), worker(&co, &[]));
    let folder = done(&co, &task);
    assert_eq!(read(Path::new(folder.trim()), "vendor/new"), "hour\n");
    assert!(remarks(&co, &task).contains("vendor: it is a submodule"));
}

fn what_cannot_work_stops_one_task_with_its_cause_and_asks_no_question(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = repository(&co);
    let asks = || async { (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=\"git\"")]) };
    let locked = serve(&co, Router::new().fallback(asks));
    arrange(&co, "git init -q --bare empty; git clone -q source broken; echo [junk >broken/.git/config");
    let (home, _worker) = (co.database.home(), worker(&co, &[]));
    for (number, (workspace, cause)) in [
        (json!({"repoUrl": format!("{locked}/acme/shop.git")}), "sign in with its `pushSecret`"),
        (
            json!({"repoUrl": format!("{}/shop.git", locked.replace("//", "//me:hunter22@"))}),
            "cannot be reached, or refuses",
        ),
        (json!({"repoUrl": source, "pushSecret": "MISSING"}), "has no secret `MISSING`"),
        (json!({"repoUrl": home.join("empty")}), "Push a first commit"),
        (json!({"cwd": home.join("broken")}), "Git cannot open"),
    ]
    .into_iter()
    .enumerate()
    {
        project(&co, &format!("p{number}"), workspace);
        let task = task(&co, "finish", json!({"projectId": format!("p{number}")}));
        let reason = escalation(&co);
        assert_says(&reason, cause);
        assert!(!reason.to_string().contains("hunter22"), "{reason}");
        assert_ne!(co.status("agents", &json!({"id": task["assigneeAgentId"]})), "error");
        co.board.edit("issues", &task, json!({"status": "cancelled"})).ok();
    }
}

on_one_link!(
    every_shape_is_worked_in_and_landed_on,
    work_in_a_submodule_is_kept_and_named,
    what_cannot_work_stops_one_task_with_its_cause_and_asks_no_question,
);
