//! The largest things that a client may send, to a server whose memory is capped.

use std::process::Command;

use paperclip_testkit::*;

use crate::serving::start;

const CAP_KIB: u32 = 768 * 1024;

fn capped(database: &TestDatabase) -> (Process, Company) {
    let mut shell = Command::new("sh");
    let script = format!(r#"ulimit -d {CAP_KIB} && exec "$0" --no-worker "$@""#);
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_paperclip-server")]);
    // Each thread's stack counts, so the number of cores must not.
    shell
        .env("TOKIO_WORKER_THREADS", "2")
        .env("PAPERCLIP_BOARD_TOKEN", BOARD_TOKEN)
        .env_remove("DATABASE_URL");
    let (server, url) = start(&mut shell, database);
    (server, Company::found(&url))
}

fn a_large_skill_that_many_agents_share_is_held_once(database: TestDatabase) {
    let (_server, co) = capped(&database);
    let skill = format!("---\nname: care\ndescription: Take care.\n---\n{}", "x".repeat(1_000_000));
    let mut files = json!({"COMPANY.md": "---\nname: Large\n---\n", "skills/care/SKILL.md": skill});
    for number in 0..1500 {
        files[format!("agents/a{number}/AGENTS.md")] =
            json!(format!("---\nname: A{number}\nskills: [care]\n---\nWork."));
    }
    let imported =
        co.board.post("/companies/import", json!({"source": {"type": "inline", "files": files}})).ok();
    assert_eq!(imported["agents"].as_array().unwrap().len(), 1500);
    let export = co.board.post(&format!("/companies/{}/export", id(&imported["company"])), json!({})).ok();
    let copies =
        export["files"].as_object().unwrap().values().filter(|file| file.to_string().len() > 1_000_000);
    assert_eq!(copies.count(), 1);
}

#[test]
fn a_huge_array_is_refused_and_a_huge_package_is_read() {
    let database = TestDatabase::new(Engine::Sqlite).unwrap();
    let (_server, co) = capped(&database);
    let array = format!("[{}0]", "0,".repeat(30 << 20));
    co.board.raw("POST", "/companies/import/preview", &[], array).refused(413, "body_too_large");

    let mut files = json!({"COMPANY.md": "---\nname: Large\n---\n"});
    for number in 0..60 {
        files[format!("tasks/t{number}/TASK.md")] =
            json!(format!("---\nname: T{number}\n---\n{}", "-".repeat(1_000_000)));
    }
    let preview = co
        .board
        .post("/companies/import/preview", json!({"source": {"type": "inline", "files": files}}))
        .ok();
    assert_eq!(
        (&preview["errors"], preview["manifest"]["issues"].as_array().unwrap().len()),
        (&json!([]), 60)
    );
}

on_both_engines!(a_large_skill_that_many_agents_share_is_held_once);
