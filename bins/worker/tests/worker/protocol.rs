//! The worker protocol's calls, made in the server's process and over HTTP.

use std::sync::Arc;
use std::time::Duration;

use paperclip_core::control::runs::Ending;
use paperclip_core::control::{Entry, LogChunk, Stream};
use paperclip_dispatch::Dispatch;
use paperclip_protocol::*;
use paperclip_runner::HttpLink;
use tokio::task::JoinSet;

use crate::prelude::*;

fn link(co: &TestServer, token: &Value) -> Arc<dyn Link> {
    let secret = token["token"].as_str().unwrap();
    if OVER_HTTP.get() {
        return Arc::new(HttpLink::new(&co.url, secret).unwrap());
    }
    Arc::new(co.runtime.block_on(async { Dispatch::start(co.store.clone()) }).link_for(secret))
}

fn lease(pool: &str) -> Lease {
    new_lease(&[pool], Duration::from_secs(30))
}

fn claim(co: &TestServer, link: &dyn Link, lease: &Lease) -> Vec<Claim> {
    co.runtime.block_on(link.claim(Vacancy { lease: lease.clone(), free_slots: 8 })).unwrap().runs
}

/// A new agent's run of a new task.
fn start_run(co: &TestServer, link: &dyn Link) -> (RunRef, Value) {
    let (lease, task) = (lease("default"), co.task(&co.shell_agent("true", json!({}))));
    (RunRef { worker: lease.worker, id: claim(co, link, &lease)[0].run.id }, task)
}

fn line(co: &TestServer, seq: u32) -> Progress {
    let entry = Entry::Log { text: format!("line {seq}\n") };
    Progress {
        chunks: vec![LogChunk { ts: co.store.now(), stream: Stream::Stdout, entry, seq }],
        ..Progress::default()
    }
}

fn comment(run: RunRef, number: u32) -> ToolCall {
    ToolCall {
        run,
        number,
        name: "comment".to_owned(),
        arguments: json!({"body": format!("Word {number}")}).to_string(),
    }
}

fn a_worker_gets_its_own_pools_companies_and_secrets(database: TestDatabase) {
    let co = TestServer::from(database);
    let other = Company::named(co.board.clone(), "Other");
    for (company, value) in [(&*co, "our-value"), (&other, "their-value")] {
        company.board.post(&company.at("secrets"), json!({"name": "KEY", "value": value})).ok();
        company.board.post(&company.at("secrets"), json!({"name": "UNASKED", "value": "unasked-value"})).ok();
        wake(&co, &company.shell_agent("true", json!({"requiredSecrets": ["KEY"]})));
    }
    wake(&co, &co.agent_with("Painter", None, json!({"pool": "gpu"})));
    let token = co
        .board
        .post("/worker-tokens", json!({"name": "Shed", "pools": ["default"], "companyIds": [other.id]}))
        .ok();
    let link = link(&co, &token);

    let refusal =
        co.runtime.block_on(link.claim(Vacancy { lease: lease("gpu"), free_slots: 1 })).err().unwrap();
    assert!(
        refusal.kind == FaultKind::Dismissed && refusal.message.contains("not for the pool `gpu`"),
        "{refusal}"
    );
    let claims = claim(&co, &*link, &lease("default"));
    let sent = serde_json::to_string(&claims).unwrap();
    assert!(
        claims.len() == 1 && sent.matches("-value").count() == 1 && sent.contains("their-value"),
        "{sent}"
    );
    assert!(claim(&co, &*link, &lease("default")).is_empty());
    Api::new(&co.url, token["token"].as_str()).try_get(&other.path).refused(401, "unauthenticated");
}

fn a_run_that_is_not_its_own_is_refused(database: TestDatabase) {
    let co = TestServer::from(database);
    let [owner, stranger] = [(); 2].map(|()| link(&co, &co.worker_token(&["default"])));
    let (run, task) = start_run(&co, &*owner);
    let sibling = RunRef { worker: lease("default").worker, ..run };
    for (link, run) in [(&stranger, run), (&owner, sibling)] {
        let faults = co.runtime.block_on(async {
            [
                link.report(Report { run, progress: line(&co, 1) }).await.err(),
                link.end(End { run, outcome: Ending::Exited(0).into(), progress: line(&co, 1) }).await.err(),
                link.files(run).await.err(),
                link.brief(Brief { run, surroundings: Surroundings::default(), with_tools: false })
                    .await
                    .err(),
                link.call_tool(comment(run, 1)).await.err(),
            ]
        });
        assert!(
            faults
                .iter()
                .all(|fault| fault.as_ref().is_some_and(|fault| fault.message.contains("did not claim"))),
            "{faults:#?}"
        );
    }
    let taken_over = Lease { worker: run.worker, ..lease("default") };
    assert!(co.runtime.block_on(stranger.renew(taken_over)).is_err());
    let record = json!({"id": run.id});
    assert_eq!((co.status("heartbeat-runs", &record), co.output(&record)), ("running".into(), String::new()));
    assert!(co.board.list(&format!("/issues/{}/comments", id(&task))).is_empty());
}

fn a_call_that_is_repeated_takes_effect_once(database: TestDatabase) {
    let co = TestServer::from(database);
    let link = link(&co, &co.worker_token(&["default"]));
    let (run, task) = start_run(&co, &*link);
    co.runtime.block_on(async {
        for number in [1, 1, 2, 2] {
            assert!(!link.call_tool(comment(run, number)).await.unwrap().failed);
            assert!(link.report(Report { run, progress: line(&co, number) }).await.unwrap().may_go_on);
        }
        assert!(link.call_tool(comment(run, 1)).await.unwrap().failed);
        for ending in [Ending::Exited(0), Ending::Exited(1)] {
            link.end(End { run, outcome: ending.into(), progress: line(&co, 3) }).await.unwrap();
        }
        assert_eq!(link.call_tool(comment(run, 3)).await.unwrap_err().kind, FaultKind::RunOver);
    });
    let record = json!({"id": run.id});
    assert_eq!(
        (co.status("heartbeat-runs", &record), co.output(&record)),
        ("succeeded".into(), "line 1\nline 2\nline 3\n".into())
    );
    assert_eq!(co.board.list(&format!("/issues/{}/comments", id(&task))).len(), 2);
}

fn a_revoked_token_can_only_hand_in_its_runs(database: TestDatabase) {
    let co = TestServer::from(database);
    let token = co.worker_token(&["default"]);
    let link = link(&co, &token);
    let lease = lease("default");
    co.task(&co.shell_agent("true", json!({})));
    let claim = claim(&co, &*link, &lease).remove(0);
    let run = RunRef { worker: lease.worker, id: claim.run.id };
    co.board.delete(&format!("/worker-tokens/{}", id(&token))).ok();

    assert_eq!(Api::new(&co.url, Some(&claim.token)).try_get("/agents/me").status, 401);
    co.runtime.block_on(async {
        assert_eq!(link.renew(lease.clone()).await.unwrap_err().kind, FaultKind::Dismissed);
        assert!(link.claim(Vacancy { lease, free_slots: 1 }).await.is_err());
        assert!(link.call_tool(comment(run, 1)).await.is_err());
        link.end(End { run, outcome: Ending::Interrupted.into(), progress: line(&co, 1) }).await.unwrap();
        assert!(link.report(Report { run, progress: line(&co, 2) }).await.is_err());
    });
    assert_eq!(co.output(&json!({"id": run.id})), "line 1\n");
    assert_eq!(co.next_run().unwrap().launch.run.agent_id, claim.run.agent_id);
}

fn a_wake_up_disturbs_one_worker(database: TestDatabase) {
    let co = TestServer::from(database);
    let link = link(&co, &co.worker_token(&["default", "gpu"]));
    let mut waiting = JoinSet::new();
    for pool in ["gpu", "default"].repeat(10) {
        let link = Arc::clone(&link);
        let wait = async move {
            let is_woken = link
                .await_work(Wait { pools: vec![pool.to_owned()], patience: Wait::LONGEST })
                .await
                .unwrap();
            (is_woken, link.claim(Vacancy { lease: lease(pool), free_slots: 8 }).await.unwrap().runs.len())
        };
        waiting.spawn_on(wait, co.runtime.handle());
    }
    // One for each, and at most one more as the backstop for a worker that is slow to come.
    for _ in 0..3 {
        wake(&co, &co.shell_agent("true", json!({})));
        while co.runtime.block_on(waiting.join_next()).unwrap().unwrap() != (true, 1) {}
    }
    while waiting.try_join_next().is_some() {}
    assert!(waiting.len() >= 20 - 2 * 3, "only {} still wait", waiting.len());
}

on_every_link!(
    a_worker_gets_its_own_pools_companies_and_secrets,
    a_run_that_is_not_its_own_is_refused,
    a_call_that_is_repeated_takes_effect_once,
    a_revoked_token_can_only_hand_in_its_runs,
    a_wake_up_disturbs_one_worker,
);
