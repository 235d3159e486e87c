//! A worker is killed at a step of preparing, saving, merging, checking, landing or tidying up, and another carries on.
//!
//! `CRASH_EVERY=1` tries every step. By default it is every seventh.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use paperclip_protocol::Lease;
use paperclip_store::Caller;
use rustix::process::Signal;

use super::*;

/// Stands before git, `mv` and `rm` on the `PATH`. Before and after each call that may write is a step. At the
/// chosen one it waits to be killed, and an `rm` has by then done half of its work.
const COUNTER: &str = r#"#!/bin/sh
steps=${0%/*}; name=${0##*/}; PATH=${PATH#*:}
step() { echo >>"$steps/taken"; [ "$(grep -c '' "$steps/taken")" = "$(cat "$steps/fatal")" ]; }
die() { touch "$steps/reached"; exec sleep 600; }
case "$name $* " in
    git*" rev-parse "* | git*" config "* | git*" ls-"* | git*" merge-base "* | git*" diff-"* | git*" cat-file "* | \
    git*" rev-list "* | git*" for-each-ref "* | git*" grep "* | git*" status "* | git*" worktree list "* | git*" commit-tree "*) exec "$name" "$@" ;;
esac
if step; then
    [ "$name $1" = "rm -rf" ] && find "$2" -type f 2>/dev/null | awk 'NR % 2' | xargs rm -f
    die
fi
"$name" "$@"; code=$?
[ $name = mv ] && step && die
exit $code
"#;

/// Returns false if the work was over before that step.
fn survives(fatal: usize) -> bool {
    let Some(co) = server(TestDatabase::new(Engine::Sqlite).unwrap()) else { return false };
    co.set(json!({"retryBackoffMs": 1}));
    let (source, steps) = (repository(&co), co.database.home().join("steps"));
    for program in ["git", "mv", "rm"] {
        write(&steps, program, COUNTER);
        std::fs::set_permissions(steps.join(program), PermissionsExt::from_mode(0o755)).unwrap();
    }
    write(&steps, "fatal", &fatal.to_string());
    project(&co, "Site", json!({"cwd": source, "landing": "auto"}));
    // Each says that it is done before it writes, and would not do its work a second time.
    let once = |name| format!("[ -e ~/{name}-did ] || {{ echo {name} >{name}; touch ~/{name}-did; }}");
    let parent = task(&co, &format!("{}; finish 2>/dev/null || true", once("parent")), json!({}));
    task(&co, &format!("finish; {}", once("child")), json!({"parentId": id(&parent)}));

    let mut command = worker_command(&co);
    let doomed =
        start(command.args(["--concurrency", "1"]).env("PATH", format!("{}:{SYSTEM_PATH}", steps.display())));
    let was_reached = until("the step is reached", || {
        let has_landed = co.board.reload("issues", &parent)["stage"] == "landed";
        steps.join("reached").exists().then_some(true).or(has_landed.then_some(false))
    });
    doomed.stop(Signal::KILL);
    for worker in co.board.list("/workers") {
        let lapsed = Lease::new(id(&worker).parse().unwrap(), Vec::new(), Duration::ZERO);
        co.runtime.block_on(co.store.renew(Caller::OWN_WORKER, lapsed)).unwrap();
    }
    co.advance(Duration::ZERO);

    let _heir = worker(&co, &[]);
    awaits(&co, &parent, "stage", "landed");
    assert_eq!(files_on(&source, "main"), [".gitignore", "child", "parent", "site/index"]);
    assert_eq!(
        (git(&source, &["rev-list", "--count", "main"]), git(&source, &["status", "--short"])),
        ("2".into(), String::new())
    );
    assert_eq!(files_on(&source, &branch(&co, &parent)), files_on(&source, "main"));
    git(&source, &["fsck", "--no-dangling"]);
    was_reached
}

#[test]
fn no_step_loses_work_or_lands_it_twice() {
    let stride = std::env::var("CRASH_EVERY").map_or(7, |every| every.parse().unwrap());
    let steps = (1..)
        .step_by(stride)
        .inspect(|step| println!("step {step}"))
        .take_while(|&step| survives(step))
        .last();
    assert!(steps > Some(50) || !has_programs(&["git", "curl", "jq"]), "only {steps:?} steps were counted");
}
