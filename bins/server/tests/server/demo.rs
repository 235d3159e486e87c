use std::io::Write;
use std::process::Stdio;

use tempfile::TempDir;

use crate::server;

fn tree() -> TempDir {
    let tree = tempfile::tempdir().unwrap();
    for (path, content) in [
        ("README", "TODO TODO\r\nno line feed at the end"),
        (".gitignore", "target\n"),
        ("src/deep/main.rs", "1\n2\n3\n4\n// TODO\n"),
        ("odd \u{1b}[2J name/é", "\0\n\n"),
        ("target/ignored", "\n"),
        (".git/HEAD", "\n"),
    ] {
        let path = tree.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    std::os::unix::fs::symlink(tree.path(), tree.path().join("src/loop")).unwrap();
    tree
}

/// The exit code, and everything that it printed.
fn demo(tree: &TempDir, flags: &[&str], typed: &str) -> (Option<i32>, String) {
    let mut command = server();
    command.arg("demo").args(flags).arg(tree.path()).env("TMPDIR", tree.path());
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(typed.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

const REPORT: &str =
    "Files: 4\nLines: 9\nTODO marks: 3\nLargest files, by lines:\n       5  src/deep/main.rs\n";

#[test]
fn the_demo_audits_a_tree_and_lands_its_report_in_a_copy() {
    let tree = tree();
    let (code, printed) = demo(&tree, &["--yes"], "");
    assert!(code == Some(0) && printed.contains(REPORT), "{printed}");
    let landed = printed.split_once("It has landed in ").unwrap().1.split_once(". That copy").unwrap().0;
    assert!(std::fs::read_to_string(format!("{landed}/README.md")).unwrap().contains(REPORT));
    assert!(
        std::fs::exists(format!("{landed}/../src/deep/main.rs")).unwrap()
            && !tree.path().join("paperclip-audit").exists()
    );
    assert!(
        printed.contains("scripts, not models")
            && printed.contains("Analyst 3 is hired")
            && !printed.contains('\u{1b}')
    );
}

#[test]
fn what_the_board_sends_back_is_revised() {
    let (code, printed) = demo(&tree(), &[], "Use 1 analyst\r\nY\r\nBe quick\n\n\nn\n");
    assert!(code == Some(0) && printed.contains(REPORT), "{printed}");
    assert!(
        printed.contains("(revision 2)")
            && printed.contains("The board noted: \"Be quick\"")
            && !printed.contains("Analyst 2")
            && !printed.contains("It has landed")
    );
}

#[test]
fn a_rejected_strategy_is_proposed_anew_and_a_note_lowers_the_budgets() {
    let (code, printed) = demo(&tree(), &[], "n\nUse 1 analyst, at $5\n\n\n\nn\n");
    assert!(code == Some(0) && printed.contains("$5.00") && !printed.contains("Analyst 2"), "{printed}");
}

#[test]
fn an_empty_tree_has_nothing_in_it() {
    let (code, printed) = demo(&tempfile::tempdir().unwrap(), &["--yes"], "");
    assert!(code == Some(0) && printed.contains("Files: 0\nLines: 0\n"), "{printed}");
}

#[test]
fn no_answer_is_not_an_approval() {
    let (code, printed) = demo(&tree(), &[], "");
    assert!(code == Some(1) && printed.contains("--yes") && !printed.contains("is hired"), "{printed}");
}

#[test]
fn a_blocker_is_answered_and_a_result_is_reviewed() {
    let (_, printed) = demo(&tree(), &["--yes"], "");
    for line in [
        "and asks Audit Lead: Do hidden files count?",
        "Audit Lead replies: Yes",
        "CEO replies: I count the same number of files.",
        "Audit Lead · verified",
    ] {
        assert!(printed.contains(line), "{line} is not in {printed}");
    }
}
