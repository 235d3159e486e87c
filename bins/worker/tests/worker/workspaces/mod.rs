//! Tasks' files, with real git.

/// For what depends on neither the engine nor the link: SQLite, and a worker that has only a token.
macro_rules! on_one_link {
    ($($test:ident),+ $(,)?) => {
        mod over_http {$(
            #[test]
            fn $test() {
                use crate::prelude::*;
                OVER_HTTP.set(true);
                super::$test(TestDatabase::new(Engine::Sqlite).unwrap());
            }
        )+}
    };
}

mod checks;
mod crashes;
mod forges;
mod format_1;
mod landing;
mod saving;
mod shapes;
mod trees;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::prelude::*;

/// Each task's description is the script that its run executes.
const OBEY: &str = r#"
api() { curl -fsS -H "Authorization: Bearer $PAPERCLIP_API_KEY" "$@"; }
task="$PAPERCLIP_API_URL/api/issues/$PAPERCLIP_TASK_ID"
finish() { api -X PATCH "$task" -d '{"status": "done"}' >/dev/null; }
g() { git -c user.name=Agent -c user.email=agent@example.com "$@"; }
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
    awaits(co, task, "status", "done");
    let run = ended(co, &co.board.list(&format!("/issues/{}/runs", id(task)))[0]);
    run["stdoutExcerpt"].as_str().unwrap_or_default().to_owned()
}

fn branch(co: &TestServer, task: &Value) -> String {
    co.board.reload("issues", task)["branch"].as_str().unwrap().to_owned()
}

/// Fails at once, and says why, if somebody is asked for help instead.
#[track_caller]
fn awaits(co: &TestServer, task: &Value, field: &str, value: &str) -> Value {
    until(&format!("its {field} is {value}"), || {
        let task = co.board.reload("issues", task);
        let asked = co.pending().into_iter().find(|request| request["type"] == "escalation");
        assert!(
            task[field] == value || asked.is_none(),
            "{:#}\n{}",
            asked.unwrap()["payload"],
            remarks(co, &task)
        );
        Some(task).filter(|task| task[field] == value)
    })
}

/// The reason of the next escalation.
#[track_caller]
fn escalation(co: &TestServer) -> Value {
    until("somebody is asked", || co.pending().pop())["payload"]["reason"].clone()
}

fn changes(co: &TestServer, task: &Value) -> Value {
    co.board.get(&format!("/issues/{}/changes", id(task)))
}

/// All its comments.
fn remarks(co: &TestServer, task: &Value) -> String {
    let comments = co.board.list(&format!("/issues/{}/comments?order=asc", id(task)));
    comments.iter().map(|comment| format!("{}\n", comment["body"].as_str().unwrap())).collect()
}

fn write(folder: &Path, file: &str, content: &str) {
    std::fs::create_dir_all(folder.join(file).parent().unwrap()).unwrap();
    std::fs::write(folder.join(file), content).unwrap();
}

fn read(folder: &Path, file: &str) -> String {
    std::fs::read_to_string(folder.join(file)).unwrap()
}

fn commit(folder: &Path, file: &str, content: &str) {
    write(folder, file, content);
    git(folder, &["add", "--", file]);
    git(folder, &["commit", "-qm", &format!("Change {file}")]);
}

fn files_on(folder: &Path, branch: &str) -> Vec<String> {
    git(folder, &["ls-tree", "-r", "--name-only", branch]).lines().map(str::to_owned).collect()
}

/// Asks for it once it is ready, and returns its changes when the queue has let it go.
#[track_caller]
fn land(co: &TestServer, task: &Value) -> Value {
    awaits(co, task, "stage", "ready");
    co.board.act("issues", task, "land", json!({})).ok();
    until("it has left the queue", || Some(changes(co, task)).filter(|changes| changes["stage"] != "landing"))
}

#[track_caller]
fn lands(co: &TestServer, task: &Value) {
    let changes = land(co, task);
    assert_eq!(changes["stage"], "landed", "{changes:#}\n{}", remarks(co, task));
}
