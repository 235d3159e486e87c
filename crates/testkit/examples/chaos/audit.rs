//! Holds what the API says afterwards to what it acknowledged at the time.

use std::collections::{HashMap, HashSet};

use paperclip_testkit::{Api, Company, Value, id, json, until};

use crate::cascade::TASKS;
use crate::ledger::Entry;
use crate::site::Site;

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Returns the ids of its comments. Times have one width, so they compare as text.
fn check_runs_took_turns(board: &Api, task: &str) -> HashSet<String> {
    let runs: Vec<_> = board.list(&format!("/issues/{task}/runs")).into_iter().rev().collect();
    for pair in runs.windows(2) {
        assert!(text(&pair[0]["finishedAt"]) <= text(&pair[1]["startedAt"]), "two runs overlap: {pair:?}");
    }
    for run in runs.iter().filter(|run| run["status"] == "succeeded") {
        let log = board.get(&format!("/heartbeat-runs/{}/log", id(run)));
        assert_eq!(text(&log["content"]).matches("Started on").count(), 1, "the transcript of {run}");
    }
    let comments = board.list(&format!("/issues/{task}/comments?order=asc"));
    let writes = board
        .list(&format!("/issues/{task}/activity"))
        .into_iter()
        .rev()
        .filter(|row| row["action"] != "issue.created");
    let turns: Vec<_> =
        writes.filter_map(|row| runs.iter().position(|run| run["id"] == row["runId"])).collect();
    assert!(!turns.is_empty() && turns.is_sorted(), "a run wrote to {task} after its successor had");
    let mut said = HashSet::new();
    for comment in comments.iter().filter(|comment| comment["createdByRunId"].is_string()) {
        let run = runs.iter().find(|run| run["id"] == comment["createdByRunId"]).unwrap();
        assert!(text(&comment["createdAt"]) <= text(&run["finishedAt"]), "{comment} came after {run}");
        assert!(said.insert((id(run), text(&comment["body"]))), "{comment} was written twice");
    }
    comments.iter().map(|comment| id(comment).to_owned()).collect()
}

fn check_decided_once(co: &Company, approval: &str, agent: &str, told: &[&String]) {
    let status = co.status("approvals", &json!({"id": approval}));
    assert_eq!(told, [&status], "the answers about {approval}");
    let activity = co.board.list(&co.at(&format!("activity?entityId={approval}")));
    let verdicts = activity
        .iter()
        .filter(|row| ["approval.approved", "approval.rejected"].contains(&text(&row["action"])));
    assert_eq!(verdicts.count(), 1, "{approval}");
    assert_eq!(
        co.status("agents", &json!({"id": agent})),
        if status == "approved" { "idle" } else { "terminated" }
    );
}

fn agent_processes() -> usize {
    let environments = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .flat_map(|process| std::fs::read(process.path().join("environ")));
    environments
        .filter(|environment| String::from_utf8_lossy(environment).contains("PAPERCLIP_RUN_ID="))
        .count()
}

pub fn check(site: &Site, co: &Company) {
    until("no run is live", || (site.database.count("runs WHERE finished_at IS NULL") == 0).then_some(()));
    until("no agent's process is left", || (agent_processes() == 0).then_some(()));
    let tasks = [0, TASKS]
        .map(|offset| co.board.list(&co.at(&format!("issues?limit={TASKS}&offset={offset}"))))
        .concat();
    assert_eq!((tasks.len(), tasks.iter().filter(|task| task["status"] == "done").count()), (TASKS, TASKS));
    let comments: HashMap<_, _> =
        tasks.iter().map(|task| (id(task), check_runs_took_turns(&co.board, id(task)))).collect();

    let (entries, mut writes, mut decisions, mut fenced) = (site.ledger.entries(), 0, 0, 0);
    for entry in &entries {
        match entry {
            Entry::Created { task } | Entry::Closed { task } => {
                assert!(comments.contains_key(task.as_str()), "{task} was acknowledged, and is lost");
                writes += 1;
            }
            Entry::Commented { task, comment } => {
                assert!(comments[task.as_str()].contains(comment), "{comment} was acknowledged, and is lost");
                writes += 1;
            }
            Entry::Requested { approval: asked, agent } => {
                let told = entries.iter().filter_map(|entry| match entry {
                    Entry::Decided { approval, status } if approval == asked => Some(status),
                    _ => None,
                });
                check_decided_once(co, asked, agent, &told.collect::<Vec<_>>());
                decisions += 1;
            }
            Entry::Fenced { .. } => fenced += 1,
            Entry::Surprised(answer) => panic!("{answer}"),
            Entry::Started(_) | Entry::Stalled { .. } | Entry::Decided { .. } => {}
        }
    }
    assert_eq!(
        site.database.count("approvals WHERE kind = 'hire_agent'"),
        decisions,
        "a repeated hire was made twice"
    );
    let lost = site.database.count("runs WHERE error_code = 'lease_lapsed'");
    println!(
        "  {writes} acknowledged writes are there, and {decisions} contested decisions each took effect once"
    );
    println!(
        "  {lost} of {} runs lost their lease, and {fenced} were refused a late write",
        site.database.count("runs")
    );
}
