//! `paperclip` as a real process, against a real server.

use std::process::Command;

use paperclip_testkit::*;

#[test]
fn it_calls_the_api_as_the_board_and_never_so_inside_a_run() {
    let co = TestServer::from(TestDatabase::new(Engine::Sqlite).unwrap());
    std::fs::write(co.database.folder().join("board-token"), BOARD_TOKEN).unwrap();
    let call = |words: &[&str], variables: &[(&str, &str)]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_paperclip"));
        command.env_clear().env("PAPERCLIP_API_URL", &co.url).env("PAPERCLIP_DATA_DIR", co.database.folder());
        let output = command.envs(variables.iter().copied()).arg("api").args(words).output().unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };

    let (ok, printed) = call(&["post", &co.at("issues"), r#"{"title": "a\u009b2J"}"#], &[]);
    assert!(
        ok && !printed.contains('\u{9b}') && printed.parse::<Value>().unwrap()["title"] == "a\u{9b}2J",
        "{printed}"
    );
    assert_eq!(
        call(&["get", "/api/issues/ACM-9"], &[]),
        (false, "paperclip: There is no such task. Check the id.\n".to_owned())
    );
    let (ok, printed) =
        call(&["get", "companies"], &[("PAPERCLIP_RUN_ID", "1"), ("PAPERCLIP_BOARD_TOKEN", BOARD_TOKEN)]);
    assert!(!ok && printed.contains("PAPERCLIP_API_KEY"), "{printed}");
}
