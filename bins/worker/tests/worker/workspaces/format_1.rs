//! Tasks whose files are linked worktrees, as format 1 has them, carry on with all their work.

use super::*;

/// Returns its folder.
fn add_worktree(co: &TestServer, source: &Path, task: &Value, from: &str) -> PathBuf {
    let (identifier, project) = (task["identifier"].as_str().unwrap(), task["projectId"].as_str().unwrap());
    let (name, home) = (
        identifier.to_lowercase(),
        co.database.folder().join(format!("workspaces/{}/projects/{project}", co.id)),
    );
    let (folder, branch) = (home.join(&name), format!("paperclip/{name}-old"));
    git(source, &["worktree", "add", "-q", "-b", &branch, folder.to_str().unwrap(), from]);
    co.database
        .sql(&format!("UPDATE issues SET branch = '{branch}' WHERE identifier = '{identifier}'"))
        .unwrap();
    folder
}

fn committed_and_uncommitted_work_is_taken_up(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = repository(&co);
    project(&co, "Site", json!({"cwd": source}));
    let parent = task(&co, "cat committed draft ignored child late; finish", json!({"status": "backlog"}));
    let [child, half_removed] =
        [(); 2].map(|()| task(&co, "", json!({"parentId": id(&parent), "status": "backlog"})));
    [&child, &half_removed].into_iter().for_each(|task| drop(co.board.finish(task)));
    let folder = add_worktree(&co, &source, &parent, "main");
    commit(&folder, "committed", "1\n");
    write(&folder, "draft", "2\n");
    write(&folder, "ignored", "3\n");
    let folder = add_worktree(&co, &source, &child, "main");
    commit(&folder, "child", "4\n");
    write(&folder, "late", "5\n");
    std::fs::remove_dir_all(add_worktree(&co, &source, &half_removed, "main").join("site")).unwrap();

    co.board.edit("issues", &parent, json!({"status": "todo"})).ok();
    let _worker = worker(&co, &[]);
    assert_eq!(done(&co, &parent), "1\n2\n3\n4\n5\n");
    lands(&co, &parent);
    assert_eq!(
        files_on(&source, "main"),
        [".gitignore", "child", "committed", "draft", "late", "site/index"]
    );
    git(&source, &["switch", "-q", "paperclip/acm-1-old"]);
}

fn a_finished_branch_can_be_landed_and_its_committed_conflict_cannot(database: TestDatabase) {
    let Some(co) = server(database) else { return };
    let source = repository(&co);
    project(&co, "Site", json!({"cwd": source}));
    let task = task(&co, "echo both >site/index; finish", json!({"status": "backlog"}));
    co.board.finish(&task);
    let folder = add_worktree(&co, &source, &task, "main");
    write(
        &folder,
        "site/index",
        "<<<<<<< HEAD\none\n=======\nother\n>>>>>>> refs/heads/paperclip/acm-4-task\n",
    );
    git(&folder, &["commit", "-qam", "Merge ACM-4, with conflicts to resolve"]);
    git(&source, &["worktree", "remove", folder.to_str().unwrap()]);
    let _worker = worker(&co, &[]);
    co.board.act("issues", &task, "land", json!({})).ok();
    lands(&co, &task);
    assert_eq!(read(&source, "site/index"), "both\n");
}

on_one_link!(
    committed_and_uncommitted_work_is_taken_up,
    a_finished_branch_can_be_landed_and_its_committed_conflict_cannot
);
