//! Random trees of tasks, against a model: a closed task's branch holds exactly the finished work beneath it.
//!
//! `TREE_SEEDS=17..18` replays one seed.

use std::collections::BTreeSet;

use super::*;

const TASKS: usize = 7;

/// A conflict is settled by keeping both sides.
const SETTLE: &str = "perl -ni -e 'print unless /^[<=>]{7}/' shared";

#[derive(Clone, Copy, PartialEq, Debug)]
enum Kind {
    /// It adds a file of its own.
    Writes,
    /// It also adds a line to a file that others do.
    Clashes,
    /// It has no agent, and the board closes it.
    Managed,
    /// It writes, and never finishes.
    Abandoned,
}

struct Node {
    task: Value,
    kind: Kind,
    parent: Option<usize>,
}

fn script(name: &str, kind: Kind) -> String {
    let clash = if kind == Kind::Clashes {
        format!("grep -qx {name} shared || echo {name} >>shared")
    } else {
        ":".into()
    };
    let end = if kind == Kind::Abandoned {
        r#"api -X PATCH "$task" -d '{"status": "backlog"}'"#
    } else {
        "finish || true"
    };
    format!("{SETTLE}; echo x >{name}; {clash}; {end}")
}

fn grow(co: &TestServer, dice: &mut fastrand::Rng) -> Vec<Node> {
    let mut nodes: Vec<Node> = Vec::new();
    for number in 0..TASKS {
        let possible: Vec<_> = (0..number).filter(|&above| nodes[above].kind != Kind::Abandoned).collect();
        let kinds = [Kind::Writes, Kind::Clashes, Kind::Clashes, Kind::Managed, Kind::Abandoned];
        let (parent, kind) = (dice.choice(possible), kinds[dice.usize(..if number == 0 { 4 } else { 5 })]);
        let fields = json!({"parentId": parent.map(|parent| id(&nodes[parent].task)), "projectId": "site", "status": "backlog"});
        let task = match kind {
            Kind::Managed => co.create(&co.board, fields).ok(),
            _ => task(co, &script(&format!("t{number}"), kind), fields),
        };
        nodes.push(Node { task, kind, parent });
    }
    nodes
}

/// Plays the board until every task is closed, and no job is left.
fn preside(co: &TestServer, nodes: &[Node]) {
    until("the tree is closed", || {
        assert_eq!(co.pending(), [] as [Value; 0]);
        let is_quiet = || co.database.count("jobs") == 0 && co.board.list(&co.at("live-runs")).is_empty();
        let was_quiet = is_quiet();
        let tasks: Vec<_> = nodes.iter().map(|node| co.board.reload("issues", &node.task)).collect();
        let is_closed = |task: &Value| task["status"] == "done" || task["status"] == "cancelled";
        for (node, task) in nodes.iter().zip(&tasks).filter(|(_, task)| !is_closed(task)) {
            let is_due = tasks.iter().filter(|child| child["parentId"] == task["id"]).all(is_closed);
            let fields = match node.kind {
                Kind::Abandoned if task["status"] == "backlog" => json!({"status": "cancelled"}),
                Kind::Managed
                    if !is_due || !task["assigneeAgentId"].is_null() || task["status"] == "in_review" =>
                {
                    continue;
                }
                Kind::Managed if changes(co, task)["conflict"].is_null() => json!({"status": "done"}),
                Kind::Managed => {
                    json!({"assigneeAgentId": id(&co.shell_agent(OBEY, json!({}))), "description": format!("{SETTLE}; finish")})
                }
                _ => continue,
            };
            // A worker may have been quicker.
            assert!(co.board.edit("issues", task, fields).status < 500);
        }
        (was_quiet && tasks.iter().all(is_closed) && is_quiet()).then_some(())
    });
}

fn check(co: &TestServer, source: &Path, nodes: &[Node], extra: &[(usize, &str)]) {
    for (top, node) in nodes.iter().enumerate().filter(|(_, node)| node.kind != Kind::Abandoned) {
        let is_beneath =
            |&number: &usize| std::iter::successors(Some(number), |&at| nodes[at].parent).any(|at| at == top);
        let of_kind = |kinds: &[Kind]| -> BTreeSet<_> {
            (0..TASKS)
                .filter(is_beneath)
                .filter(|&at| kinds.contains(&nodes[at].kind))
                .map(|at| format!("t{at}"))
                .collect()
        };
        let (mut files, lines) = (of_kind(&[Kind::Writes, Kind::Clashes]), of_kind(&[Kind::Clashes]));
        files.extend(extra.iter().filter(|(at, _)| is_beneath(at)).map(|(_, file)| file.to_string()));
        let task = co.board.reload("issues", &node.task);
        let Some(branch) = task["branch"].as_str() else {
            assert!(files.is_empty(), "t{top} has no branch");
            continue;
        };
        let found: BTreeSet<_> =
            files_on(source, branch).into_iter().filter(|file| file.starts_with('t')).collect();
        let shared: BTreeSet<_> =
            git(source, &["show", &format!("{branch}:shared")]).lines().skip(1).map(str::to_owned).collect();
        assert!(
            found.is_superset(&files) && shared.is_superset(&lines),
            "t{top} has {found:?} and {shared:?}"
        );
        assert!(shared.iter().all(|line| line.starts_with('t')), "t{top} has {shared:?}");
        // A branch beneath the top also has what it began from.
        assert!(top > 0 || (found == files && shared == lines), "the top has {found:?} and {shared:?}");
    }
}

fn try_seed(seed: u64) {
    let Some(co) = server(TestDatabase::new(Engine::Sqlite).unwrap()) else { return };
    let (source, mut dice) = (repository(&co), fastrand::Rng::with_seed(seed));
    commit(&source, "shared", "top\n");
    project(&co, "Site", json!({"cwd": source, "checkCommand": dice.choice([None, Some("true")]).unwrap()}));
    let nodes = grow(&co, &mut dice);
    println!("seed {seed}: {:?}", nodes.iter().map(|node| (node.parent, node.kind)).collect::<Vec<_>>());
    // They share no disk.
    let elsewhere = tempfile::tempdir().unwrap();
    let _workers = [
        worker(&co, &["--concurrency", "2"]),
        worker(&co, &["--concurrency", "2", "--workspaces", elsewhere.path().to_str().unwrap()]),
    ];
    let mut order: Vec<_> = nodes.iter().filter(|node| node.kind != Kind::Managed).collect();
    dice.shuffle(&mut order);
    order.iter().for_each(|node| drop(co.board.edit("issues", &node.task, json!({"status": "todo"})).ok()));
    preside(&co, &nodes);
    check(&co, &source, &nodes, &[]);

    // Work that is finished after the tasks above it have closed.
    let Some(late) = (0..TASKS).rfind(|&at| matches!(nodes[at].kind, Kind::Writes | Kind::Clashes)) else {
        return;
    };
    co.board
        .edit("issues", &nodes[late].task, json!({"reopen": true, "description": "echo x >too-late; finish"}))
        .ok();
    preside(&co, &nodes);
    check(&co, &source, &nodes, &[(late, "too-late")]);
}

#[test]
fn a_closed_tasks_branch_holds_the_finished_work_beneath_it() {
    let seeds = std::env::var("TREE_SEEDS").unwrap_or("0..4".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    (first.parse().unwrap()..end.parse().unwrap()).for_each(try_seed);
}
