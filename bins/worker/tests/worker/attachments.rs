//! Files on their way to a run's folder, and back.

use crate::llm::{agent, finish};
use crate::prelude::*;
use crate::workspaces::repository;

fn delivered(co: &TestServer, task: &Value) -> Vec<(String, String)> {
    let files = co.board.list(&format!("/issues/{}/attachments", id(task))).into_iter();
    let read = |file: Value| {
        (
            file["originalFilename"].as_str().unwrap().to_owned(),
            String::from_utf8_lossy(&co.board.content(&file)).into_owned(),
        )
    };
    let mut files: Vec<_> = files.filter(|file| file["createdByAgentId"].is_string()).map(read).collect();
    files.sort();
    files
}

fn what_a_model_makes_in_its_folder_is_delivered_before_its_task_closes(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    co.board.post(&co.at("secrets"), json!({"name": "KEY", "value": "correct-horse"})).ok();
    co.board.upload(&co.at("attachments"), "$(brand) 'guide'.txt", b"Be kind.\n").ok();
    co.board.upload(&co.at("attachments"), "large.bin", &vec![0; 9 << 20]).ok();
    let private = co.database.folder().join("private");
    std::fs::write(&private, "for the board").unwrap();
    let script = format!(
        r#"cd "$PAPERCLIP_ATTACHMENTS_DIR/company"; wc -c < large.bin | tr -d ' '; cat *.txt; echo Spoiled > *.txt; cd "$OLDPWD"
        mkdir -p out node_modules; echo a,b > out/rivals.csv; echo x > node_modules/x; echo x > .hidden
        echo "$KEY" > key.txt; ln -s {} link"#,
        private.display()
    );
    let attach = |path| Answer::Call("attach_file", json!({"path": path}));
    let again = Answer::Shell(r#"cat "$PAPERCLIP_ATTACHMENTS_DIR"/company/*.txt"#.into());
    let model = Model::answering(&co, [Answer::Shell(script), attach("link"), finish(), again, finish()]);
    let writer = agent(&co, &model, json!({"env": {"KEY": {"type": "secret_ref", "name": "KEY"}}}));
    let _worker = worker(&co, &[]);

    let task = reaches(&co, "issues", &co.task(&writer), "done");
    assert_says(&json!(model.turns()[1].results[0]), "9437184\nBe kind.");
    assert_eq!(delivered(&co, &task), [("out/rivals.csv".into(), "a,b\n".into())]);
    let notice = &co.board.get(&format!("/issues/{}/comments", id(&task)))[0]["body"];
    assert_says(notice, "key.txt: It holds a secret.");
    assert_says(notice, "link: There is no such file.");

    let next = reaches(&co, "issues", &co.task(&writer), "done");
    assert_eq!((delivered(&co, &next), &model.turns()[4].results), (vec![], &vec!["Be kind.".to_owned()]));
}

fn attachments_stay_out_of_a_branch_and_a_delivered_pdf_is_read(database: TestDatabase) {
    let co = TestServer::in_real_time(database);
    co.board.post(&co.at("projects"), json!({"name": "Site", "workspace": {"cwd": repository(&co)}})).ok();
    co.board.upload(&co.at("attachments"), "brand.pdf", &pdf("Our colour is teal")).ok();
    let copy = Answer::Shell(
        r#"cp "$PAPERCLIP_ATTACHMENTS_DIR/company/brand.pdf" "$HOME/built.pdf"; echo "$HOME/built.pdf""#
            .into(),
    );
    let model = Model::start(&co, move |turn| match &turn.results[..] {
        [] => copy.clone(),
        [path] => Answer::Call("attach_file", json!({"path": path})),
        _ => finish(),
    });
    let task = co
        .create(
            &co.board,
            json!({"projectId": "site", "assigneeAgentId": id(&agent(&co, &model, json!({})))}),
        )
        .ok();
    let _worker = worker(&co, &[]);
    reaches(&co, "issues", &task, "done");
    assert_eq!(delivered(&co, &task)[0].0, "built.pdf");
    assert_eq!(co.board.get(&format!("/issues/{}/changes", id(&task)))["filesChanged"], 0);
    // The server in the test's process has no reader of PDFs, and a worker with the database has.
    let found = co.board.get(&co.at("search?q=teal"))["results"].as_array().unwrap().len();
    assert_eq!(found, usize::from(!OVER_HTTP.get()));
}

on_every_link!(
    what_a_model_makes_in_its_folder_is_delivered_before_its_task_closes,
    attachments_stay_out_of_a_branch_and_a_delivered_pdf_is_read,
);
