use std::io::{Read, Write};

use crate::prelude::*;

/// The status, and some headers.
fn fetch<const N: usize>(
    co: &TestServer,
    file: &Value,
    request: &[(&str, &str)],
    names: [&str; N],
) -> (u16, [String; N]) {
    let response =
        co.board.0.send("GET", &format!("/attachments/{}/content", id(file)), request, Vec::new()).unwrap();
    let header = |name| response.headers().get(name).map_or("", |value| value.to_str().unwrap()).to_owned();
    (response.status().as_u16(), names.map(header))
}

fn a_file_comes_back_whole_and_in_parts_from_any_server(co: TestServer) {
    let task = co.create(&co.board, json!({})).ok();
    let bytes: Vec<u8> = (0..1_300_000_u32).map(|number| (number % 251) as u8).collect();
    let file = co.attach(&co.board, &task, "Größe 1.bin", &bytes).ok();
    assert_eq!((&file["byteSize"], &file["hasText"]), (&json!(bytes.len()), &json!(false)));
    assert!(co.second_server().content(&file) == bytes);

    let path = format!("/attachments/{}/content", id(&file));
    let part = co.board.0.bytes("GET", &path, &[("Range", "bytes=524280-524299")], Vec::new()).unwrap();
    assert_eq!(part, bytes[524_280..524_300]);
    assert_eq!(
        fetch(&co, &file, &[("Range", "bytes=-5")], ["content-range"]),
        (206, ["bytes 1299995-1299999/1300000".into()])
    );
    assert_eq!(fetch(&co, &file, &[("Range", "bytes=1300000-")], []).0, 416);
    let disposition = "attachment; filename=\"Gr__e 1.bin\"; filename*=UTF-8''Gr%C3%B6%C3%9Fe%201.bin";
    assert_eq!(fetch(&co, &file, &[], ["content-disposition"]).1, [disposition]);

    co.board.delete(&format!("/attachments/{}", id(&file))).ok();
    assert_eq!(co.database.count("blob_chunks"), 0);
}

fn an_uploaded_page_never_runs_as_ours(co: TestServer) {
    for name in ["page.html", "image.svg", "script.js", "page.xhtml", "data.xml"] {
        let file = co.board.upload(&co.at("attachments"), name, b"<script>alert(1)</script>").ok();
        let names =
            ["content-type", "content-disposition", "content-security-policy", "x-content-type-options"];
        let [kind, disposition, policy, sniffing] = fetch(&co, &file, &[], names).1;
        assert!(!kind.contains("html") && !kind.contains("script"), "{name}: {kind}");
        assert!(
            disposition.starts_with("attachment") && policy.starts_with("sandbox;") && sniffing == "nosniff",
            "{name}"
        );
    }
}

/// Sends the head of an upload and `start` of its body.
fn begin_upload(co: &TestServer, length: usize, start: &[u8]) -> std::net::TcpStream {
    let mut socket = std::net::TcpStream::connect(co.url.trim_start_matches("http://")).unwrap();
    let kind = "Content-Type: multipart/form-data; boundary=edge";
    let head = format!(
        "POST /api{} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {BOARD_TOKEN}\r\n{kind}\r\nContent-Length: {length}\r\n\r\n",
        co.at("attachments")
    );
    socket.write_all(&[head.as_bytes(), start].concat()).unwrap();
    socket
}

fn a_refused_or_broken_upload_leaves_nothing(co: TestServer) {
    let mut status = [0; 12];
    begin_upload(&co, 200 << 20, b"").read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 422");

    let head = b"--edge\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a\"\r\n\r\n";
    let socket = begin_upload(&co, 9 << 20, &[&head[..], &vec![7; 2 << 20]].concat());
    until("a part is stored", || (co.database.count("blob_chunks") > 0).then_some(()));
    drop(socket);
    until("it is gone", || (co.database.count("blobs") == 0).then_some(()));

    co.board.upload(&co.at("attachments"), "empty.txt", b"").refused(422, "empty_file");
    co.board.post(&co.at("attachments"), json!({})).refused(400, "malformed_body");
    co.set(json!({"maxStorageMib": 1}));
    co.board.upload(&co.at("attachments"), "most", &vec![1; 1_040_000]).ok();
    assert_says(&co.finding("storage_full")["message"], "of the company's 1.0 MiB");
    co.board.upload(&co.at("attachments"), "more", &[1; 9000]).refused(422, "storage_full");
    co.board.put(&co.at("documents/more"), json!({"body": "x".repeat(9000)})).refused(422, "storage_full");
    assert_eq!(co.database.count("blobs"), 1);
    co.board.delete(&co.path).ok();
    assert_eq!(
        ["blob_chunks", "attachments", "search_entries"].map(|table| co.database.count(table)),
        [0; 3]
    );
}

fn a_run_is_given_what_lies_above_it_and_its_parent_what_it_made(co: TestServer) {
    co.set(json!({"requireStrategyApproval": false}));
    let [ceo, manager, worker] = co.line();
    let upload = |name: &str| co.board.upload(&co.at("attachments"), name, name.as_bytes()).ok();
    let (_, brief) = (upload("brand.md"), upload("brief.txt"));
    let goal = co.board.post(&co.at("goals"), json!({"title": "Report", "attachmentIds": [id(&brief)]})).ok();
    let planning = co.expect_run(&ceo, "goal_set");
    let parent = co.assign(&planning.api, &manager, None).ok();
    planning.succeed();
    co.attach(&co.board, &parent, "notes.txt", b"Notes").ok();
    co.attach(&co.board, &co.create(&co.board, json!({"status": "cancelled"})).ok(), "other.txt", b"Other")
        .ok();
    let managing = co.expect_run(&manager, "issue_assigned");
    let child = co.assign(&managing.api, &worker, Some(&parent)).ok();
    managing.succeed();

    let names = |run: &TestRun| column(&run.briefing()["deliverables"]["attachments"], "originalFilename");
    let working = co.expect_run(&worker, "issue_assigned");
    assert_eq!(names(&working), json!(["notes.txt", "brief.txt", "brand.md"]));
    co.attach(&working.api, &child, "prices.csv", b"old").ok();
    co.attach(&working.api, &child, "prices.csv", b"a,b\n1,2\n").ok();
    working.api.put(&format!("/issues/{}/documents/report", id(&child)), json!({"body": "# Report"})).ok();
    working.api.delete(&format!("/attachments/{}", id(&brief))).refused(403, "forbidden");
    co.attach(&working.api, &parent, "up.txt", b"Up").refused(403, "forbidden");
    working.finish_task();

    let summing = co.expect_run(&manager, "issue_children_completed");
    assert_eq!(names(&summing), json!(["notes.txt", "prices.csv", "brief.txt", "brand.md"]));
    summing.api.edit("issues", &parent, json!({"status": "done", "result": "See the report."})).ok();
    summing.succeed();
    co.expect_run(&ceo, "goal_tasks_completed")
        .api
        .edit("goals", &goal, json!({"status": "achieved", "summary": "Two rivals."}))
        .ok();

    let archive =
        co.board.0.bytes("GET", &format!("/goals/{}/outcome/archive", id(&goal)), &[], Vec::new()).unwrap();
    let mut archive = zip::ZipArchive::new(std::io::Cursor::new(archive)).unwrap();
    assert_eq!(archive.len(), 4);
    let mut read = |name| std::io::read_to_string(archive.by_name(name).unwrap()).unwrap();
    let files = ["summary.md", "ACM-3/prices.csv", "ACM-3/report.md", "ACM-1/result.md"].map(&mut read);
    assert_eq!(files, ["# Report\n\nTwo rivals.\n", "a,b\n1,2\n", "# Report", "See the report."]);
}

fn an_agents_file_holds_no_secret(co: TestServer) {
    co.board.post(&co.at("secrets"), json!({"name": "KEY", "value": "correct-horse"})).ok();
    let agent = co.acting_as(&co.agent("CEO", None));
    agent.upload(&co.at("attachments"), "env.txt", b"KEY=correct-horse").refused(422, "holds_a_secret");
    assert_eq!(
        agent.put(&co.at("documents/env"), json!({"body": "KEY=correct-horse"})).ok()["body"],
        "KEY=[redacted]"
    );
    assert_eq!(co.database.count("blobs"), 0);
}

fn a_models_task_closes_once_its_files_have_arrived(co: TestServer) {
    let agent = co.agent_with("Writer", None, json!({"adapterType": "claude_local"}));
    let task = co.task(&agent);
    let lost = co.expect_run(&agent, "issue_assigned");
    assert_eq!(lost.api.finish(&task)["stage"], "checking");
    lost.end(Ending::LeaseLapsed);
    assert_eq!(co.status("issues", &task), "todo");
    co.expect_run(&agent, "run_retry").finish_task();
    assert_eq!(co.status("issues", &task), "done");
}

fn a_task_keeps_one_primary_work_product_of_each_type(co: TestServer) {
    let path = format!("/issues/{}/work-products", id(&co.create(&co.board, json!({})).ok()));
    let site = |title: &str, url: &str| json!({"type": "preview_url", "provider": "custom", "title": title, "url": url, "isPrimary": true});
    let first = co.board.post(&path, site("First", "https://example.com/1")).ok();
    co.board.post(&path, site("Second", "https://example.com/2")).ok();
    co.board.post(&path, site("Script", "javascript:alert(1)")).refused(400, "invalid_field");
    assert_eq!(column(&co.board.get(&path), "isPrimary"), json!([true, false]));
    assert_eq!(
        co.board.edit("work-products", &first, json!({"status": "archived"})).ok()["status"],
        "archived"
    );
    co.board.delete(&format!("/work-products/{}", id(&first))).ok();
    assert_eq!(column(&co.board.get(&path), "title"), json!(["Second"]));
}

on_both_engines!(
    a_file_comes_back_whole_and_in_parts_from_any_server,
    an_uploaded_page_never_runs_as_ours,
    a_refused_or_broken_upload_leaves_nothing,
    a_run_is_given_what_lies_above_it_and_its_parent_what_it_made,
    an_agents_file_holds_no_secret,
    a_models_task_closes_once_its_files_have_arrived,
    a_task_keeps_one_primary_work_product_of_each_type,
);
