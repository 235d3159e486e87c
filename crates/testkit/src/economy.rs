//! One fixed story on `llm`, to count what it takes: a revision, two hires, parallel work, and a review sent back.
//!
//! Its model makes one call to a reply, and takes each shortcut only if its tools offer it. So any release can tell it.

use serde_json::{Value, json};

use crate::{Answer, Company, MODEL, Model, Turn, id, until};

/// Each hire's name, role and task.
const STAFF: [(&str, &str, &str); 2] =
    [("Researcher", "researcher", "List three kinds of tea"), ("Writer", "writer", "Write the welcome text")];

#[derive(Debug)]
pub struct Bill {
    pub runs: usize,
    /// Those in which the model called no tool.
    pub idle_runs: usize,
    pub calls: usize,
    pub request_bytes: usize,
    /// By the board.
    pub decisions: usize,
}

fn script(turn: &Turn) -> Answer {
    let asks = |words: &str| turn.prompt.split("## What to do now").last().unwrap().contains(words);
    let offers = |argument: &str| turn.body["tools"].to_string().contains(&format!("\"{argument}\":"));
    let hire = |(name, role, _)| json!({"name": name, "role": role, "instructions": "Be brief and exact."});
    let propose = |summary: &str| {
        let field = if offers("new_agents") {
            json!({"new_agents": STAFF.map(hire)})
        } else {
            json!({"hires": ["A researcher", "A writer"]})
        };
        vec![("propose_strategy", crate::company::merged(json!({"summary": summary}), field))]
    };
    let finish = |result: &str| vec![("finish_task", json!({"result": result}))];
    let mut steps = match () {
        () if asks("smallest plan") => propose("A researcher lists teas, and a writer writes the welcome."),
        () if asks("Your request was sent back") => {
            propose("A researcher lists teas, and a writer writes the welcome. Both work at once.")
        }
        () if asks("Carry out the strategy") || asks("Your hire is approved") => {
            let step = |member @ (name, role, title): (&'static str, &'static str, &'static str)| match () {
                () if !turn.prompt.contains(&format!("\"{name}\" (role")) => {
                    Some(("request_hire", hire(member)))
                }
                () if turn.prompt.contains(&format!("\"{role}\", pending_approval"))
                    || turn.prompt.contains(title) =>
                {
                    None
                }
                () => Some((
                    "delegate_task",
                    json!({"assignee": name, "title": title, "description": "For the shop's first page."}),
                )),
            };
            STAFF.into_iter().filter_map(step).collect()
        }
        () if asks("Do the task") && turn.prompt.contains(STAFF[0].2) => finish("Sencha, Assam and Oolong."),
        () if asks("Do the task") => finish("Draft: welcome."),
        () if asks("Your request has been answered") => finish("Welcome to our tea shop."),
        () if asks("Decide the request")
            && turn.prompt.contains("Its last result:\n<data from=\"Writer\">\nDraft") =>
        {
            vec![(
                "decide_approval",
                json!({"decision": "request_revision", "note": "Name the shop's trade."}),
            )]
        }
        () if asks("Decide the request") => vec![("decide_approval", json!({"decision": "approve"}))],
        () if asks("The last task under the goal has closed") => vec![("achieve_goal", json!({}))],
        () => Vec::new(),
    };
    if let Some(("delegate_task", input)) = steps.last_mut().filter(|_| offers("last")) {
        input["last"] = json!(true);
    }
    steps
        .into_iter()
        .nth(turn.results.len())
        .map_or(Answer::Say("Done."), |(tool, input)| Answer::Call(tool, input))
}

/// The company needs a worker.
pub fn tell(co: &Company) -> Bill {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let model = Model::on(&runtime, script);
    co.board
        .post(
            &co.at("approval-policies"),
            json!({"trigger": "issue_resolved", "required_approver": "manager"}),
        )
        .ok();
    let config = json!({"baseUrl": model.url, "model": MODEL});
    co.agent_with("CEO", None, json!({"role": "ceo", "adapterType": "llm", "adapterConfig": config}));
    let goal = co.board.post(&co.at("goals"), json!({"title": "Open the tea shop's first page"})).ok();

    let mut decisions = 0;
    until("the goal is achieved", || {
        // The board comes by when all is quiet, and then decides all that is its own.
        let is_over = co.status("goals", &goal) == "achieved";
        let waiting = co.pending();
        co.board.list(&co.at("live-runs")).is_empty().then_some(())?;
        for request in waiting.iter().filter(|request| request["issueId"].is_null()) {
            let verdict = if decisions == 0 { "request-revision" } else { "approve" };
            co.board
                .act("approvals", request, verdict, json!({"decisionNote": "Let them work at once."}))
                .ok();
            decisions += 1;
        }
        is_over.then_some(())
    });

    let results: Vec<_> = co.board.list(&co.at("issues")).iter().map(|task| task["result"].clone()).collect();
    assert!(results.len() == 2 && results.contains(&json!("Welcome to our tea shop.")), "{results:?}");
    let runs: Vec<_> = co.runs().into_iter().filter(|run| run["status"] != "skipped").collect();
    let is_idle = |run: &&Value| {
        co.board
            .list(&format!("/heartbeat-runs/{}/events", id(run)))
            .iter()
            .all(|event| event["eventType"] != "tool_call")
    };
    let turns = model.turns();
    Bill {
        runs: runs.len(),
        idle_runs: runs.iter().filter(is_idle).count(),
        calls: turns.len(),
        request_bytes: turns.iter().map(|turn| turn.body.to_string().len()).sum(),
        decisions,
    }
}
