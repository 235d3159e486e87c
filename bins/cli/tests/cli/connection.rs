use paperclip_testkit::{BOARD_TOKEN, Value, dead_url};

use crate::{Printed, Shell, says};

#[test]
fn it_calls_any_route_as_the_board() {
    let sh = Shell::new();
    let body = b"\xEF\xBB\xBF{\r\n\"title\": \"One\"}\r\n";
    let created = Printed::of(&mut sh.command(&["api", "post", &sh.at("issues"), "-"]), body).ok();
    assert_eq!(created.parse::<Value>().unwrap()["title"], "One");
    let missing = sh.run(&["api", "get", "/api/issues/ACM-9"]).fails(3, "");
    assert_eq!(missing.stderr, "paperclip: There is no such task. Check the id.\n");
}

#[test]
fn inside_a_run_it_is_never_the_board() {
    let sh = Shell::new();
    let mut keyless = sh.command(&["company", "list", "--token", BOARD_TOKEN]);
    keyless.env("PAPERCLIP_RUN_ID", "1").env("PAPERCLIP_BOARD_TOKEN", BOARD_TOKEN);
    Printed::of(&mut keyless, b"").fails(4, "PAPERCLIP_API_KEY");

    let agent = sh.agent("CEO", None);
    sh.task(&agent);
    let run = sh.expect_run(&agent, "issue_assigned");
    sh.inside(&run, &["company", "create", "Mine", "--token", BOARD_TOKEN]).fails(4, "board");
    sh.ok(&["company", "create", "Other"]);
    let visible = sh.inside(&run, &["company", "list"]).ok();
    assert!(visible.contains("Acme") && !visible.contains("Other"), "{visible}");
}

#[test]
fn with_no_server_it_says_how_to_start_one() {
    let sh = Shell::new();
    let url = dead_url();
    sh.run(&["status", "--api-url", &url]).fails(5, "Start it with `paperclip-server`");
    std::fs::remove_file(sh.database.folder().join("board-token")).unwrap();
    sh.run(&["status", "--api-url", &url]).fails(5, "Start it with `paperclip-server`");
    sh.run(&["status"]).fails(4, "There is no token");
}

#[test]
fn a_token_and_an_address_are_taken_as_people_write_them() {
    let sh = Shell::new();
    std::fs::write(sh.database.folder().join("board-token"), format!("\u{FEFF}{BOARD_TOKEN}\r\n")).unwrap();
    says(&sh.ok(&["status", "--api-url", &format!("{}/api/", sh.url)]), &["Acme"]);
    sh.run(&["status", "--token", "wrong"]).fails(4, "--token");
    sh.run(&["status", "--token", "two words"]).fails(4, "one word");
    sh.run(&["status", "--api-url", "not an address"]).fails(2, "--api-url");
}
