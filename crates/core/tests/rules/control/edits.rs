use paperclip_core::control::goals::Strategy;
use paperclip_core::control::{AgentStatus, FollowUp, IssueId, IssueStatus, NOT_LOADED};
use serde_json::{Value, json};

use super::effects::{follow_ups, saved, told};
use super::firm::Firm;

/// `expected` is the status that the task gets and whether it is escalated, or the refusal's code.
#[track_caller]
fn check(firm: &Firm, task: IssueId, who: &str, fields: Value, expected: &str) {
    let outcome = firm.try_edit(who, task, fields.clone()).map(|effects| {
        let escalated = follow_ups(&effects).any(|next| matches!(next, FollowUp::Escalate(..)));
        format!("{}{}", saved!(effects, Issue).unwrap().status, if escalated { ", escalated" } else { "" })
    });
    assert_eq!(told(outcome), expected, "{who} sends {fields}");
}

#[test]
fn a_status_is_open_to_those_with_the_right_tie() {
    let mut firm = Firm::new();
    let task = firm.add_task("Writer", json!({"title": "Fix the site", "assigneeAgentId": "dev"}));
    for (who, status, expected) in [
        ("Dev", "in_progress", "in_progress"),
        ("Dev", "done", "done"),
        ("Dev", "cancelled", "forbidden"),
        ("Dev", "verified", "forbidden"),
        ("Dev", "blocked", "blocked, escalated"),
        ("CEO", "done", "done"),
        ("CEO", "cancelled", "cancelled"),
        ("Writer", "done", "forbidden"),
        ("Writer", "cancelled", "cancelled"),
        ("board", "verified", "verified"),
        ("board", "blocked", "blocked"),
    ] {
        check(&firm, task, who, json!({"status": status}), expected);
    }
}

#[test]
fn no_machine_and_no_stranger_passes_as_the_board() {
    let mut firm = Firm::new();
    // With no creator and no assignee, "no agent" must not match "no agent".
    let task = firm.add_task("board", json!({"title": "Loose end"}));
    for who in ["Writer", "worker", "trigger", "system"] {
        check(&firm, task, who, json!({"title": "Mine"}), "forbidden");
    }
    for who in ["worker", "trigger", "system"] {
        assert_eq!(firm.try_create(who, json!({"title": "Mine"})).unwrap_err().code, "forbidden");
    }
}

#[test]
fn a_task_waits_for_its_children_and_comes_back_only_when_reopened() {
    let mut firm = Firm::new();
    let task = firm.delegate();
    let child = firm.add_task("Dev", json!({"title": "Part", "parentId": task}));
    check(&firm, task, "Dev", json!({"status": "done"}), "open_children");
    check(&firm, task, "Dev", json!({"status": "blocked"}), "blocked");
    check(&firm, task, "board", json!({"status": "done"}), "done");

    firm.task_mut(child).status = IssueStatus::Done;
    check(&firm, child, "Dev", json!({"status": "todo"}), "issue_closed");
    check(&firm, child, "Dev", json!({"result": "Rewritten"}), "issue_closed");
    check(&firm, child, "Dev", json!({"reopen": true}), "todo");
}

#[test]
fn an_edit_closes_no_loop_and_dodges_no_rule() {
    let mut firm = Firm::new();
    let (task, other) = (firm.delegate(), firm.delegate());
    let child = firm.add_task("Dev", json!({"title": "Part", "parentId": task}));
    firm.blocks.push((other, task));
    for (who, id, fields, expected) in [
        ("board", task, json!({"parentId": child}), "wait_cycle"),
        ("board", child, json!({"blockedByIssueIds": [task]}), "wait_cycle"),
        ("board", task, json!({"blockedByIssueIds": [other]}), "wait_cycle"),
        ("board", other, json!({"blockedByIssueIds": [child]}), "todo"),
        ("Dev", other, json!({"parentId": task}), "wait_cycle"),
        ("Dev", task, json!({"parentId": other}), "forbidden"),
        ("CTO", task, json!({"parentId": other}), "todo"),
        ("Dev", task, json!({"wakeAt": "2030-01-16T12:00:00Z"}), "todo"),
        ("Dev", task, json!({"wakeAt": "2030-01-16T12:00:01Z"}), "limit_exceeded"),
        ("Dev", task, json!({"title": " "}), "invalid_field"),
    ] {
        check(&firm, id, who, fields, expected);
    }
}

#[test]
fn work_is_handed_back_but_not_delegated_back() {
    let mut firm = Firm::new();
    let top = firm.delegate();
    let given = firm.add_task("CTO", json!({"title": "Given", "parentId": top, "assigneeAgentId": "dev"}));
    let own = firm.add_task("Dev", json!({"title": "Own", "parentId": top, "assigneeAgentId": "dev"}));
    firm.agent_mut("Writer").status = AgentStatus::Paused;
    for (who, task, assignee, expected) in [
        ("Dev", given, "cto", "todo"),
        ("Dev", own, "cto", "delegation_cycle"),
        ("board", own, "cto", "todo"),
        ("Dev", own, "writer", "assignee_paused"),
        ("board", own, "writer", "todo"),
        ("board", own, "nobody", "unknown_reference"),
    ] {
        check(&firm, task, who, json!({"assigneeAgentId": assignee}), expected);
    }
}

#[test]
fn a_top_level_task_joins_its_goal_once_the_strategy_is_approved() {
    let mut firm = Firm::new();
    let goal = firm.set_goal("Grow", Strategy::Proposed);
    let project = firm.add_project(json!({"name": "Site", "goalId": goal.id}));
    let fields = json!({"title": "Start"});
    assert_eq!(firm.try_create("CEO", fields.clone()).unwrap_err().code, "strategy_not_approved");

    let by_board = firm.try_create("board", fields.clone()).unwrap();
    firm.goal = Some((goal.clone(), Strategy::Approved));
    for task in [by_board, firm.try_create("CEO", fields).unwrap()] {
        assert_eq!((task.goal_id, task.project_id), (Some(goal.id), Some(project.id)));
    }
}

#[test]
fn no_edit_reads_a_fact_that_it_did_not_ask_for() {
    let mut firm = Firm::new();
    let goal = firm.set_goal("Grow", Strategy::Approved);
    firm.add_project(json!({"name": "Site"}));
    let (top, other) = (firm.delegate(), firm.delegate());
    let child = json!({"title": "Part", "parentId": other, "assigneeAgentId": "dev"});
    let (open, closed) = (firm.add_task("Dev", child.clone()), firm.add_task("Dev", child));
    firm.task_mut(closed).status = IssueStatus::Cancelled;
    let changes = [
        ("status", json!("done")),
        ("status", json!("blocked")),
        ("parentId", json!(other)),
        ("parentId", Value::Null),
        ("goalId", json!(goal.id)),
        ("goalId", Value::Null),
        ("projectId", json!("site")),
        ("projectId", Value::Null),
        ("assigneeAgentId", json!("dev")),
        ("assigneeAgentId", json!("writer")),
        ("assigneeAgentId", Value::Null),
        ("blockedByIssueIds", json!([top])),
        ("blockedByIssueIds", json!([])),
        ("reopen", json!(true)),
        ("comment", json!(" ")),
    ];
    let mut accepted = 0;
    for (index, (first, one)) in changes.iter().enumerate() {
        for (second, another) in &changes[index..] {
            let fields = json!({"title": "Edited", *first: one, *second: another});
            for who in ["board", "CTO", "Dev"] {
                let mut refusals = vec![firm.try_create(who, fields.clone()).err()];
                refusals
                    .extend([top, open, closed].map(|task| firm.try_edit(who, task, fields.clone()).err()));
                for refusal in refusals {
                    match refusal {
                        Some(refusal) => {
                            assert_ne!(refusal.code, NOT_LOADED, "{who} sends {fields}: {refusal}")
                        }
                        None => accepted += 1,
                    }
                }
            }
        }
    }
    assert!(accepted > 1000, "only {accepted} edits got as far as the last rule");
}
