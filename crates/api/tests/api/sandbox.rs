//! Who sets an agent's sandbox, and how the board allows what was refused.

use paperclip_core::control::runs::{Denial, Outcome};

use crate::prelude::*;

fn each_adapter_has_its_default_and_bad_settings_are_named(co: TestServer) {
    let create = |adapter: &str, config| {
        co.board.post(&co.at("agents"), json!({"name": "A", "adapterType": adapter, "adapterConfig": config}))
    };
    for (adapter, config, sandbox) in [
        ("claude_local", json!({}), "workspace"),
        ("codex_local", json!({}), "workspace"),
        ("codex_local", json!({"networkAccess": false}), "off"),
        ("process", json!({}), "guarded"),
        ("process", json!({"sandbox": "workspace", "readPaths": ["~/notes", " "]}), "workspace"),
    ] {
        assert_eq!(create(adapter, config).ok()["sandbox"], sandbox, "{adapter}");
    }
    for (adapter, config, words) in [
        ("process", json!({"sandbox": "strict"}), "`workspace`"),
        ("process", json!({"sandbox": true}), "adapterConfig.sandbox"),
        ("process", json!({"writePaths": ["../up"]}), "Start each path with `/` or `~/`"),
        ("codex_local", json!({"networkAccess": false, "sandbox": "workspace"}), "set `sandbox` to `off`"),
    ] {
        assert_says(&create(adapter, config).body["error"], words);
    }
}

fn no_agent_widens_its_own_reach(co: TestServer) {
    co.set(json!({"requireBoardApprovalForNewAgents": false}));
    let ceo = co.agent_with("CEO", None, json!({"role": "ceo", "adapterType": "claude_local"}));
    let (report, api) = (co.agent("Report", Some(&ceo)), co.acting_as(&ceo));
    for agent in [&ceo, &report] {
        api.edit("agents", agent, json!({"adapterConfig": {"sandbox": "off"}})).refused(403, "forbidden");
    }
    api.post(&co.at("sandbox-agents"), json!({})).refused(403, "forbidden");
    for list in ["agents", "agent-hires"] {
        let hire = |adapter: &str, config: &Value| {
            api.post(&co.at(list), json!({"name": "Hire", "adapterType": adapter, "adapterConfig": config}))
        };
        for config in [
            json!({"sandbox": "guarded"}),
            json!({"readPaths": ["/"]}),
            json!({"cwd": "/home"}),
            json!({"env": {"GIT_SSH": "x"}}),
        ] {
            assert_says(
                &hire("claude_local", &config).refused(403, "forbidden")["error"],
                "no further than you",
            );
        }
        hire("process", &json!({})).refused(403, "forbidden");
        hire("http", &json!({"url": co.url})).refused(403, "forbidden");
        hire("codex_local", &json!({})).ok();
    }
    let far = co.acting_as(&co.agent_with(
        "Far",
        None,
        json!({"pool": "far", "adapterConfig": {"sandbox": "off"}}),
    ));
    let hire_in = |pool| far.post(&co.at("agents"), json!({"name": "Hire", "pool": pool}));
    assert_eq!((hire_in("far").status, hire_in("default").status), (200, 403));
}

fn end_refused(co: &TestServer, run: &TestRun) {
    let denial = Denial { attempt: "Bash pytest -q".into(), rules: vec!["Bash(pytest:*)".into()] };
    let outcome = Outcome { denials: vec![denial.clone(), denial], ..Ending::Finished.into() };
    co.runtime.block_on(run.ending(outcome, Vec::new())).unwrap();
}

fn allowed_tools(co: &TestServer, agent: &Value) -> Value {
    co.board.reload("agents", agent)["adapterConfig"]["allowedTools"].clone()
}

fn a_refused_tool_goes_past_the_manager_and_only_approval_allows_it(co: TestServer) {
    let manager = co.agent("Manager", None);
    let engineer = co.agent_with("Engineer", Some(&manager), json!({"adapterType": "claude_local"}));
    let task = co.task(&engineer);
    for (verdict, allowed) in [("reject", Value::Null), ("approve", json!(["Bash(pytest:*)"]))] {
        let run = co.next_run().unwrap();
        // As a model does when it is refused. A manager's answer would grant nothing.
        run.api.act("issues", &task, "escalate", json!({"reason": "I may not run pytest."})).ok();
        end_refused(&co, &run);
        let [request] = <[_; 1]>::try_from(co.pending()).unwrap();
        assert_eq!(request["grants"], json!({"agentId": id(&engineer), "allowedTools": ["Bash(pytest:*)"]}));
        assert_says(
            &request["payload"]["reason"],
            "I may not run pytest.\n\nClaude Code refused Engineer this: `Bash pytest -q`.",
        );
        co.acting_as(&manager).act("approvals", &request, "approve", json!({})).refused(403, "forbidden");
        co.board.act("approvals", &request, verdict, json!({})).ok();
        assert_eq!(allowed_tools(&co, &engineer), allowed);
    }
    assert!(co.next_run().unwrap().is_about(&task));
}

fn a_refusal_that_holds_nothing_up_is_asked_about_once(co: TestServer) {
    let engineer = co.agent_with("Engineer", None, json!({"adapterType": "claude_local"}));
    for _ in 0..2 {
        let (task, run) = (co.task(&engineer), co.next_run().unwrap());
        run.api.finish(&task);
        end_refused(&co, &run);
        assert_eq!(co.status("issues", &task), "done");
    }
    let [request] = <[_; 1]>::try_from(co.pending()).unwrap();
    co.board.act("approvals", &request, "approve", json!({})).ok();
    assert_eq!(allowed_tools(&co, &engineer), json!(["Bash(pytest:*)"]));
}

fn an_agent_cannot_write_a_grant_into_its_own_request(co: TestServer) {
    let engineer = co.agent_with("Engineer", None, json!({"adapterType": "claude_local"}));
    let grants = json!({"agentId": id(&engineer), "allowedTools": ["Bash"]});
    let fields = json!({"type": "request_board_approval", "payload": {"grants": grants}});
    let request = co.acting_as(&engineer).post(&co.at("approvals"), fields).ok();
    co.board.act("approvals", &request, "approve", json!({})).ok();
    assert_eq!((&request["grants"], allowed_tools(&co, &engineer)), (&Value::Null, Value::Null));
}

on_both_engines!(
    each_adapter_has_its_default_and_bad_settings_are_named,
    no_agent_widens_its_own_reach,
    a_refused_tool_goes_past_the_manager_and_only_approval_allows_it,
    a_refusal_that_holds_nothing_up_is_asked_about_once,
    an_agent_cannot_write_a_grant_into_its_own_request,
);
