use paperclip_core::control::work::{Lookup, SourceSearch, WorkFacts};
use paperclip_core::control::{Issue, IssueId, Timestamp, Work};
use serde_json::json;

use super::firm::Firm;

/// Each line is a task: its name, and then any of `done`, `cancelled`, `branch`, `running`, `elsewhere` (in no
/// project), `under:parent` and `after:blocker`. `expected` describes the checkout of the task `it`.
#[track_caller]
fn check(tasks: &[&str], expected: &str) {
    let mut firm = Firm::new();
    let project = firm.add_project(json!({"name": "Site", "workspace": {"cwd": "/srv/site"}}));
    for line in tasks {
        firm.add_task("board", json!({"title": line.split(' ').next(), "projectId": "site"}));
    }
    let named: Vec<_> = firm.tasks.iter().map(|task| (task.title.clone(), task.id)).collect();
    let id = |name: &str| named.iter().find(|(title, _)| title == name).unwrap().1;
    let mut running = Vec::new();
    for (task, line) in firm.tasks.iter_mut().zip(tasks) {
        for word in line.split(' ').skip(1) {
            match word.split_once(':').unwrap_or((word, "")) {
                ("branch", _) => task.branch = Some(task.title.clone()),
                ("running", _) => running.push(task.id),
                ("elsewhere", _) => task.project_id = None,
                ("under", parent) => task.parent_id = Some(id(parent)),
                ("after", blocker) => firm.blocks.push((task.id, id(blocker))),
                (status, _) => task.status = status.parse().unwrap(),
            }
        }
    }
    let issue = firm.task(id("it")).clone();
    let mut search = SourceSearch::new(&issue);
    while let Some(lookup) = search.next_lookup() {
        let with_work = |task: Issue| (running.contains(&task.id).then(|| unsaved(&task)), task);
        search.answer(
            lookup,
            look_up(&firm, lookup).into_iter().map(with_work).map(|(work, task)| (task, work)).collect(),
        );
    }
    let (workspace, sources) = (project.workspace.unwrap(), search.finish());
    let facts = WorkFacts {
        issue,
        project_id: project.id,
        workspace,
        work: None,
        sources,
        jobs: Vec::new(),
        running,
    };
    let plan = facts.checkout_for_run(false, None).unwrap();

    let mut words = Vec::from_iter(plan.start.map(|start| format!("from {}", start.branch)));
    words.extend(plan.lacking.iter().map(|finished| format!("merge {}", finished.branch)));
    words.extend(plan.early.then(|| "early".to_owned()));
    assert_eq!(words.join(", "), expected);
}

fn unsaved(task: &Issue) -> Work {
    Work {
        issue_id: task.id,
        project_id: task.project_id.unwrap(),
        company_id: task.company_id,
        author_id: None,
        state: None,
        has_changes: false,
        is_unsaved: true,
        passed: None,
        failures: 0,
        landed: None,
        pull_request: None,
        obstacle: None,
        updated_at: Timestamp::from_micros(0),
    }
}

fn look_up(firm: &Firm, lookup: Lookup) -> Vec<Issue> {
    let children = |id: IssueId| firm.tasks.iter().filter(move |task| task.parent_id == Some(id));
    match lookup {
        Lookup::Ancestor(id) => vec![firm.task(id).clone()],
        Lookup::BlockersOf(id) => firm.blockers(id).cloned().collect(),
        Lookup::ChildrenOf(id) => children(id).cloned().collect(),
    }
}

#[test]
fn a_new_branch_starts_from_the_nearest_above_it() {
    check(&["it"], "");
    check(&["top branch", "mid branch under:top", "it under:mid"], "from mid");
    check(&["top branch", "mid under:top", "it under:mid"], "from top");
    check(&["top branch", "it branch under:top"], "");
    check(&["top branch elsewhere", "it under:top"], "");
    check(&["top branch running", "it under:top"], "from top, early");
}

#[test]
fn finished_children_and_blockers_are_merged_oldest_first() {
    check(&["a done branch", "it after:a", "b verified branch under:it"], "merge a, merge b");
    check(&["it after:a", "a done branch under:it"], "merge a");
    check(
        &["it", "a branch under:it", "b cancelled branch under:it", "c done branch elsewhere under:it"],
        "",
    );
    check(&["it", "a done branch running under:it"], "merge a, early");
}

#[test]
fn a_task_with_no_branch_stands_for_the_work_around_it() {
    check(&["it after:lead", "lead done", "mid done under:lead", "a done branch under:mid"], "merge a");
    check(&["it after:lead", "lead done branch", "a done branch under:lead"], "merge lead");
    check(&["it after:lead", "lead", "a done branch under:lead"], "");
    check(&["a done branch", "top after:a", "it under:top"], "merge a");
    check(&["a done branch", "top branch after:a", "it under:top"], "from top");
}

#[test]
fn a_loop_made_with_sql_ends_the_search() {
    check(&["it branch under:a", "a done under:b after:c", "b done under:it", "c done branch"], "merge c");
}
