use paperclip_testkit::json;

use crate::{Printed, Shell, says};

#[test]
fn files_go_in_with_a_goal_and_the_outcome_comes_back() {
    let shell = Shell::new();
    let path = |name: &str| shell.database.home().join(name).to_str().unwrap().to_owned();
    std::fs::write(path("brief.txt"), "About zebras").unwrap();
    shell
        .run(&["goal", "create", "Report", "--attach", &path("brief.txt"), "--attach", &path("absent")])
        .fails(1, "absent cannot be read");
    assert_eq!(["goals", "attachments"].map(|table| shell.database.count(table)), [0, 0]);
    shell.ok(&["goal", "create", "Report", "--attach", &path("brief.txt")]);
    says(&shell.ok(&["attachment", "list", "--goal", "Report"]), &["brief.txt", "12 B"]);

    let writer = shell.agent("Writer", None);
    shell.task(&writer);
    let run = std::iter::from_fn(|| shell.next_run())
        .find(|run| run.launch.issue.is_some() || (run.succeed(), false).1)
        .unwrap();
    std::fs::write(path("rivals.csv"), "name\nZebra Inc\n").unwrap();
    shell.inside(&run, &["issue", "done", "--result", "Found one.", "--attach", &path("rivals.csv")]).ok();
    shell.ok(&["goal", "edit", "Report", "--status", "achieved", "--summary", "One rival."]);

    says(&shell.ok(&["goal", "show", "Report"]), &["One rival.", "ACM-1/rivals.csv"]);
    says(&shell.ok(&["search", "inc", "zebra"]), &["attachment", "rivals.csv", "Zebra Inc"]);
    assert_eq!(shell.ok(&["attachment", "get", "rivals.csv", "--task", "1", "-o", "-"]), "name\nZebra Inc\n");
    shell.ok(&["goal", "download", "Report", "-o", &path("all.zip")]);
    assert!(std::fs::read(path("all.zip")).unwrap().starts_with(b"PK"));
    shell.advance(std::time::Duration::from_secs(1));
    says(
        &shell.ok(&["status", "--mark-read"]),
        &["Since you were away", "Report: One rival.", "ACM-1/rivals.csv"],
    );
    assert!(!shell.ok(&["status"]).contains("Since you were away"));
}

#[test]
fn a_document_of_somebody_else_is_not_replaced_unread() {
    let shell = Shell::new();
    let write = |flags: &[&str], text: &[u8]| {
        Printed::of(&mut shell.command(&[&["doc", "write", "style"], flags].concat()), text)
    };
    shell
        .acting_as(&shell.agent("Writer", None))
        .put(&shell.at("documents/style"), json!({"body": "Theirs"}))
        .ok();
    write(&[], b"Mine").fails(1, "--base 1");
    write(&["--base", "1"], b"\xEF\xBB\xBFMine\r\n").ok();
    write(&["-m", "Again"], b"Mine again").ok();
    says(&shell.ok(&["doc", "diff", "style", "--to", "2"]), &["-Theirs", "+Mine"]);
    shell.ok(&["doc", "restore", "style", "1"]);
    assert_eq!(shell.ok(&["doc", "show", "company/style"]), "Theirs\n");
    says(&shell.ok(&["doc", "history", "style"]), &["Writer", "Again", "Restored revision 1"]);
}
