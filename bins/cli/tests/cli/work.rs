use paperclip_testkit::Value;

use crate::{Shell, says};

#[test]
fn a_company_is_founded_on_a_folder_and_later_work_joins_it() {
    let sh = Shell::new();
    sh.run(&["company", "create", "Shop", "--check", "make", "--goal", "Sell"])
        .fails(1, "needs either a `cwd`");
    sh.ok(&["company", "create", "Shop", "--folder", ".", "--check", "make\ttest", "--goal", "Sell"]);
    let shop = |words: &[&str]| sh.json(&[&["-C", "Shop"], words].concat());
    let goal = shop(&["goal", "create", "Sell more"]);
    let project = shop(&["project", "edit", "--landing", "auto", "--setup", "npm ci"]);
    let Value::Object(workspace) = &project["workspace"] else { unreachable!() };
    let settings = ["cwd", "checkCommand", "setupCommand", "landing"].map(|name| workspace[name].clone());
    assert_eq!(settings, [env!("CARGO_MANIFEST_DIR"), "make\ttest", "npm ci", "auto"]);
    assert!(
        project["goalIds"].as_array().is_some_and(|goals| goals.len() == 2 && goals.contains(&goal["id"]))
    );
    assert_eq!(shop(&["project", "edit", "--check", ""])["workspace"]["checkCommand"], Value::Null);
    shop(&["goal", "create", "Elsewhere", "--project", "none"]);
    assert_eq!(shop(&["issue", "create", "Price", "--goal", "Elsewhere"])["projectId"], project["id"]);
    assert_eq!(shop(&["issue", "edit", "1", "--project", "none"])["projectId"], Value::Null);
}

#[test]
fn work_is_read_sent_back_and_landed() {
    let sh = Shell::new();
    let coder = sh.agent("Coder", None);
    sh.ok(&["project", "create", "Site", "--folder", "/srv/site"]);
    sh.ok(&["issue", "create", "Greet", "-a", "coder"]);
    sh.run(&["issue", "land", "1"]).fails(1, "is not finished");
    let run = sh.expect_run(&coder, "issue_assigned");
    run.files().save(&[("a b", "\tHello")]);
    run.finish_task();
    assert!(sh.ok(&["issue", "diff", "1", "--path", "a b"]).ends_with("@@\n+\tHello\n"));
    says(&sh.ok(&["issue", "diff", "1", "--stat"]), &["1 file, +1 -0", "ready", "a b"]);
    says(&sh.ok(&["status"]), &["ready to land", "paperclip issue land ACM-1"]);

    sh.ok(&["issue", "comment", "1", "Louder.", "--at", "a b:1"]);
    says(&sh.ok(&["issue", "show", "1"]), &["todo", "commented on a b, line 1"]);
    sh.next_run().unwrap().finish_task();
    says(&sh.ok(&["issue", "land", "1", "--no-wait"]), &["in the queue"]);
    sh.expect_job("land").carry_out(true);
    says(&sh.ok(&["issue", "land", "1"]), &["has landed on main as"]);
}
