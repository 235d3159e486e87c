use std::process::Output;

use paperclip_testkit::*;
use rustix::process::Signal;

use crate::server;
use crate::serving::{start, start_with_token};

fn upkeep(words: &[&str], flags: Vec<String>) -> Result<String, String> {
    let Output { status, stderr, .. } = server().args(words).args(flags).output().unwrap();
    let said = String::from_utf8(stderr).unwrap();
    if status.success() { Ok(said) } else { Err(said) }
}

#[test]
fn a_live_instance_is_backed_up_and_restored_and_its_runs_go_on() {
    let database = TestDatabase::new(Engine::Sqlite).unwrap();
    let (_server, url) = start_with_token(&database);
    let co = Company::found(&url);
    co.set(json!({"retryBackoffMs": 1}));
    let agent = co.shell_agent("echo $$; sleep 600", json!({}));
    co.task(&agent);
    let process_of = |count| {
        until("the run has printed", || {
            let runs = Some(co.runs()).filter(|runs| runs.len() == count)?;
            let live = runs.iter().find(|run| run["status"] == "running")?;
            Some(co.output(live).trim().to_owned()).filter(|pid| !pid.is_empty())
        })
    };
    let first = process_of(1);
    let file = database.folder().join("back up's.db");
    let file = file.to_str().unwrap();
    upkeep(&["backup", file], database.flags()).unwrap();
    assert!(upkeep(&["backup", file], database.flags()).unwrap_err().contains("it exists"));

    co.board.act("agents", &agent, "pause", json!({})).ok();
    until("the run has been stopped", || (!is_alive(&first)).then_some(()));
    let later = Company::found(&url);
    let said = upkeep(&["restore", file], database.flags()).unwrap();
    later.board.try_get(&format!("/companies/{}", later.id)).refused(404, "not_found");
    assert!(is_alive(&process_of(2)));

    let spare = database.folder().join("before-restore-1.db");
    assert!(said.contains(spare.to_str().unwrap()), "{said}");
    upkeep(&["restore", spare.to_str().unwrap()], database.flags()).unwrap();
    assert_eq!(later.board.list("/companies").len(), 2);
}

#[test]
fn what_is_no_backup_replaces_nothing() {
    let database = TestDatabase::new(Engine::Sqlite).unwrap();
    let file = database.folder().join("backup.db");
    let path = file.to_str().unwrap();
    assert!(upkeep(&["backup", path], database.flags()).unwrap_err().contains("There is no database"));
    let (_server, url) = start_with_token(&database);
    let co = Company::found(&url);
    upkeep(&["backup", path], database.flags()).unwrap();
    let whole = std::fs::read(&file).unwrap();
    for content in [&b""[..], b"Not a database", &whole[..whole.len() / 2]] {
        std::fs::write(&file, content).unwrap();
        assert!(upkeep(&["restore", path], database.flags()).unwrap_err().contains("is not a sound backup"));
    }
    let live = database.folder().join("paperclip.db");
    assert!(
        upkeep(&["restore", live.to_str().unwrap()], database.flags()).unwrap_err().contains("-wal file")
    );
    assert_eq!(co.board.list("/companies").len(), 1);
}

#[test]
fn an_instance_moves_to_postgres_whole() {
    let source = TestDatabase::new(Engine::Sqlite).unwrap();
    let Some(target) = TestDatabase::new(Engine::Postgres) else { return };
    let flags = [source.flags(), target.flags().split_off(2)].concat();
    let (old, url) = start_with_token(&source);
    let mut co = Company::found(&url);
    co.board.post(&co.at("secrets"), json!({"name": "WORD", "value": "hidden"})).ok();
    let agent = co.shell_agent("echo \"length ${#WORD}\"; sleep 600", json!({"requiredSecrets": ["WORD"]}));
    let metadata = json!({"big": 1e16, "half": 0.5, "text": "é \"\\ 🦀"});
    let manager = co.agent_with("Younger manager", None, json!({"metadata": metadata}));
    co.board.edit("agents", &agent, json!({"reportsTo": id(&manager)})).ok();
    co.task(&agent);
    let has_printed =
        |co: &Company| co.runs().iter().filter(|run| co.output(run).contains("length 6")).count();
    until("the run has printed", || (has_printed(&co) == 1).then_some(()));
    co.board.act("agents", &agent, "pause", json!({})).ok();
    until("the run has ended", || (!co.runs()[0]["finishedAt"].is_null()).then_some(()));
    co.board.post(&co.at("projects"), json!({"name": "Site", "workspace": {"cwd": source.home()}})).ok();
    let writer = co.shell_agent("head -c 600000 /dev/urandom >noise; echo é >text", json!({}));
    let task = co.create(&co.board, json!({"assigneeAgentId": id(&writer), "projectId": "site"})).ok();
    let changes = format!("/issues/{}/changes", id(&task));
    until("its work is saved", || (co.board.get(&changes)["filesChanged"] == 2).then_some(()));
    co.board.act("agents", &writer, "pause", json!({})).ok();
    until("no run is live", || co.runs().iter().all(|run| run["finishedAt"].is_string()).then_some(()));
    let state = |co: &Company| {
        let lists =
            ["org", "issues", "activity", "heartbeat-runs", "secrets"].map(|list| co.board.get(&co.at(list)));
        let patch = co.board.0.bytes("GET", &format!("{changes}/patch"), &[], Vec::new()).unwrap();
        (lists, co.board.get("/worker-tokens"), co.board.get(&changes), patch)
    };
    co.board.post("/worker-tokens", json!({"name": "Shed", "pools": ["gpu"], "companyIds": [co.id]})).ok();
    let before = state(&co);
    assert!(upkeep(&["copy-to-postgres"], flags.clone()).unwrap_err().contains("still running"));
    old.stop(Signal::TERM);

    // A value that SQLite lets through and PostgreSQL does not, in one of the last tables.
    source.sql("UPDATE activity SET created_at = 'soon' || created_at WHERE seq = 1").unwrap();
    assert_says(
        &json!(upkeep(&["copy-to-postgres"], flags.clone()).unwrap_err()),
        "The table activity cannot be copied",
    );
    source.sql("UPDATE activity SET created_at = substr(created_at, 5) WHERE seq = 1").unwrap();
    upkeep(&["copy-to-postgres"], flags.clone()).unwrap();
    assert!(upkeep(&["copy-to-postgres"], flags.clone()).unwrap_err().contains("already in use"));

    let mut command = server();
    let new = Process::start(
        command.env("PAPERCLIP_BOARD_TOKEN", BOARD_TOKEN).args(flags).args(["--listen", "127.0.0.1:0"]),
    );
    co.board = Api::new(new.greeting.rsplit(' ').next().unwrap(), Some(BOARD_TOKEN));
    assert_eq!(state(&co), before);
    assert_eq!(co.board.reload("agents", &manager)["metadata"]["text"], metadata["text"]);
    co.board.act("agents", &agent, "resume", json!({})).ok();
    until("the secret is still readable", || (has_printed(&co) == 2).then_some(()));
}

#[test]
fn a_restore_under_load_loses_no_write_and_gives_no_number_twice() {
    let database = TestDatabase::new(Engine::Sqlite).unwrap();
    let (_server, url) = start_with_token(&database);
    let (co, file) = (Company::found(&url), database.folder().join("empty.db"));
    upkeep(&["backup", file.to_str().unwrap()], database.flags()).unwrap();
    let create = || co.create(&co.board, json!({})).ok()["identifier"].as_str().unwrap().to_owned();
    let mut acknowledged = vec![create()];
    std::thread::scope(|scope| {
        let restoring =
            scope.spawn(|| upkeep(&["restore", file.to_str().unwrap()], database.flags()).unwrap());
        while !restoring.is_finished() {
            acknowledged.push(create());
        }
    });
    acknowledged.push(create());

    let spare = TestDatabase::new(Engine::Sqlite).unwrap();
    std::fs::copy(database.folder().join("before-restore-1.db"), spare.folder().join("paperclip.db"))
        .unwrap();
    let stored = [&spare, &database]
        .map(|database| database.sql("SELECT identifier FROM issues ORDER BY issue_number").unwrap());
    assert_eq!(stored.concat(), acknowledged);
    assert_eq!(acknowledged.iter().collect::<std::collections::HashSet<_>>().len(), acknowledged.len());
}

#[test]
fn backups_are_taken_unasked_and_only_the_latest_are_kept() {
    let database = TestDatabase::new(Engine::Sqlite).unwrap();
    let folder = database.folder().join("backups");
    let backups = || {
        let mut files: Vec<_> =
            folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
        files.retain(|file| file.extension().is_some_and(|ending| ending == "db"));
        files.sort();
        files
    };
    let mut taken = Vec::new();
    for _ in 0..3 {
        let (server, url) = start(
            server().env("PAPERCLIP_BOARD_TOKEN", BOARD_TOKEN).args(["--keep-backups", "2"]),
            &database,
        );
        let newest = until("a backup is taken", || backups().pop().filter(|newest| !taken.contains(newest)));
        Company::found(&url);
        server.stop(Signal::TERM);
        let long_ago = std::time::SystemTime::now() - std::time::Duration::from_hours(7);
        std::fs::File::open(&newest).unwrap().set_modified(long_ago).unwrap();
        taken.push(newest);
    }
    assert_eq!(backups(), taken[1..]);
    upkeep(&["restore", taken[2].to_str().unwrap()], database.flags()).unwrap();
    assert_eq!(database.count("companies"), 2);
}
