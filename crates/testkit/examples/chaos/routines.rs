//! Routines that are due every minute, while every server and worker tries to fire them and some are killed.

use std::collections::HashSet;
use std::time::Duration;

use paperclip_core::control::Timestamp;
use paperclip_testkit::{Api, Company, TestDatabase, Value, id, json, until};

const ROUTINES: usize = 60;

/// In a company of their own, with the first time that each is due.
pub fn start(url: &str) -> Vec<(Value, Timestamp)> {
    let co = Company::found(url);
    let clerk = co.agent_with("Clerk", None, json!({"pool": "nowhere"}));
    let fields = json!({"title": "Tick", "assigneeAgentId": id(&clerk), "concurrencyPolicy": "always_enqueue", "catchUpPolicy": "enqueue_missed_with_cap"});
    let make = |_| {
        let routine = co.board.post(&co.at("routines"), fields.clone()).ok();
        let made = co
            .board
            .act("routines", &routine, "triggers", json!({"kind": "schedule", "cronExpression": "* * * * *"}))
            .ok();
        (routine, time(&made["trigger"]["nextRunAt"]))
    };
    (0..ROUTINES).map(make).collect()
}

fn time(text: &Value) -> Timestamp {
    text.as_str().unwrap().to_owned().try_into().unwrap()
}

pub fn check(board: &Api, database: &TestDatabase, routines: &[(Value, Timestamp)]) {
    let mut tasks = HashSet::new();
    for (routine, first) in routines {
        let due = until("it has fired", || {
            let trigger = board.reload("routines", routine)["triggers"][0].take();
            trigger["lastFiredAt"].is_string().then(|| time(&trigger["nextRunAt"]))
        });
        board.edit("routines", routine, json!({"status": "paused"})).ok();
        let runs = board.list(&format!("/routines/{}/runs", id(routine)));
        let mut expected = *first;
        for run in runs.iter().rev() {
            assert_eq!(time(&run["triggeredAt"]), expected, "{runs:#?}");
            assert!(tasks.insert(run["linkedIssueId"].as_str().unwrap().to_owned()));
            expected = expected.plus(Duration::from_mins(1));
        }
        assert!(expected >= due, "a time was passed over: {runs:#?}");
    }
    assert_eq!(database.count("issues WHERE routine_id IS NOT NULL"), tasks.len());
    println!("  {} scheduled times each made one task", tasks.len());
}
