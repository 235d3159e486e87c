use std::os::unix::fs::PermissionsExt;

use crate::prelude::*;

fn a_secret_reaches_the_agent_and_no_log(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    co.set(json!({"retryBackoffMs": 1}));
    let other = co.board.post(&co.at("secrets"), json!({"name": "Other", "value": "second-value\r\n"})).ok();
    co.board.post(&co.at("secrets"), json!({"name": "UNASKED", "value": "third-value"})).ok();
    let env = json!({"BY_ID": {"type": "secret_ref", "secretId": id(&other), "version": "latest"}});
    let script =
        r#"echo "${#GH_TOKEN} ${#BY_ID} ${#UNASKED} $GH_TOKEN $BY_ID"; echo "bad $GH_TOKEN" >&2; exit 1"#;
    let agent = co.shell_agent(script, json!({"requiredSecrets": ["GH_TOKEN"], "env": env}));
    let _worker = worker(&co, &[]);
    let run = wake(&co, &agent);
    until("it is held", || (co.board.reload("heartbeat-runs", &run)["hold"] == "agent").then_some(()));

    co.board.post(&co.at("secrets"), json!({"name": "GH_TOKEN", "value": "ghp_first"})).ok();
    assert_eq!(ended(&co, &run)["stdoutExcerpt"], "9 12 0 [redacted] [redacted]\n");
    assert_says(&reaches(&co, "agents", &agent, "error")["errorReason"], "bad [redacted]");
    for column in
        ["CAST(entry AS TEXT) FROM run_logs", "CAST(details AS TEXT) FROM activity", "sealed FROM secrets"]
    {
        let stored = co.database.sql(&format!("SELECT {column}")).unwrap().concat();
        assert!(
            !stored.is_empty() && !stored.contains("ghp_first") && !stored.contains("-value"),
            "{column}"
        );
    }
}

fn a_worker_without_the_key_says_so(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    co.board.post(&co.at("secrets"), json!({"name": "GH_TOKEN", "value": "ghp_first"})).ok();
    for (key, words) in
        [(String::new(), "has no key for secrets"), ("22".repeat(32), "encrypted with another key")]
    {
        let _worker = start(worker_command(&co).env("PAPERCLIP_SECRET_KEY", key));
        let run = ended(&co, &wake(&co, &co.shell_agent("true", json!({"requiredSecrets": ["GH_TOKEN"]}))));
        assert_eq!(run["errorCode"], "missing_credential");
        assert_says(&run["error"], words);
    }
    assert!(!co.database.folder().join("secret-key").exists());
}

fn an_agent_run_as_another_user_cannot_read_the_data_folder(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    let refusal = |user| Process::start(worker_command(&co).args(["--run-as", user])).greeting.clone();
    assert!(
        refusal("no-such-user").contains(if cfg!(target_os = "macos") { "sysadminctl" } else { "useradd" })
            && refusal("root").contains("can read the data folder")
    );
    if !is_linux("it reads /proc, and counts the groups of `nobody`") || !is_root() {
        return;
    }
    let mode = |path: &std::path::Path, mode| {
        std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap()
    };
    mode(co.database.folder(), 0o755);
    assert!(refusal("nobody").contains("chmod 700"));
    mode(co.database.folder(), 0o700);

    let workspaces = tempfile::tempdir().unwrap();
    mode(workspaces.path(), 0o755);
    assert!(refusal("nobody").contains("--workspaces"));
    let _worker =
        worker(&co, &["--run-as", "nobody", "--workspaces", workspaces.path().join("new").to_str().unwrap()]);
    let script = r#"echo "$(id -un) $USER $(id -G | wc -w)"; touch mine && echo wrote; ls "$DATA"; cat /proc/$PPID/environ"#;
    let run = ended(
        &co,
        &wake(&co, &co.shell_agent(script, json!({"env": {"DATA": co.database.folder()}, "sandbox": "off"}))),
    );
    assert_eq!(run["stdoutExcerpt"], "nobody nobody 1\nwrote\n");
    assert_eq!(run["stderrExcerpt"].as_str().unwrap().matches("Permission denied").count(), 2);
    for sandbox in ["workspace", "guarded"] {
        let agent = co.shell_agent("id -un; touch mine && echo wrote", json!({"sandbox": sandbox}));
        assert_eq!(output_of(&co, &agent), "nobody\nwrote\n");
    }
}

on_every_link!(
    a_secret_reaches_the_agent_and_no_log,
    an_agent_run_as_another_user_cannot_read_the_data_folder,
);

mod with_the_database {
    use super::a_worker_without_the_key_says_so;

    paperclip_testkit::on_both_engines!(a_worker_without_the_key_says_so);
}
