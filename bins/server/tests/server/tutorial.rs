//! The tutorial's commands, as a reader would type them. Its `console` blocks need an install or a model, and are left out.

use std::path::Path;
use std::process::Command;

use paperclip_testkit::*;

use crate::server;
use crate::serving::start;

#[test]
fn it_ends_in_a_landed_change() {
    let blocks = include_str!("../../../../docs/tutorial.md").split("```sh\n").skip(1);
    let script: String = blocks.map(|block| block.split("```").next().unwrap()).collect();
    let binaries = Path::new(env!("CARGO_BIN_EXE_paperclip-server")).parent().unwrap();
    assert!(binaries.join("paperclip").exists(), "this test needs the CLI: run `cargo test --workspace`");
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let (database, home) = (TestDatabase::new(Engine::Sqlite).unwrap(), tempfile::tempdir().unwrap());
    std::fs::write(home.path().join(".gitconfig"), "[user]\nname = Reader\nemail = reader@example.com\n")
        .unwrap();
    let (_server, url) = start(server().env("PATH", &path), &database);

    let mut reader = Command::new("sh");
    reader.args(["-exc", &script]).current_dir(&home).env_clear().env("PATH", path).env("HOME", home.path());
    let mut reader =
        reader.env("PAPERCLIP_API_URL", url).env("PAPERCLIP_DATA_DIR", database.folder()).spawn().unwrap();
    assert!(until("the last command ends", || reader.try_wait().unwrap()).success());
    assert_eq!(std::fs::read_to_string(home.path().join("hello/hello.sh")).unwrap(), "echo Hello, world\n");
}
