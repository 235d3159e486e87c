use paperclip_core::control::{Agent, AgentStatus, Amount, Decided, agents};
use serde_json::{Value, json};

use super::effects::{saved, told};
use super::firm::{Firm, input};

fn hire(firm: &Firm, who: &str, fields: Value) -> Decided<Agent> {
    let (mut turn, fields) = (firm.turn(who), input(fields));
    let facts = firm.hire_facts(turn.actor.agent(), &fields);
    agents::hire(&mut turn, &facts, fields)?;
    Ok(saved!(turn.take_effects(), Agent).unwrap())
}

/// `expected` is the hire's name, manager and status, or the refusal's code.
#[track_caller]
fn check(firm: &Firm, who: &str, fields: Value, expected: &str) {
    let outcome = hire(firm, who, fields).map(|agent| {
        let manager = agent.reports_to.map_or("nobody".to_owned(), |manager| firm.staff().name(manager));
        format!("{} under {manager}, {}", agent.name, agent.status)
    });
    assert_eq!(told(outcome), expected);
}

#[test]
fn an_agent_hires_beneath_itself_and_waits_for_the_board() {
    let mut firm = Firm::new();
    check(&firm, "board", json!({"name": "QA"}), "QA under nobody, idle");
    check(&firm, "CTO", json!({"name": "QA"}), "QA under CTO, pending_approval");
    check(&firm, "CTO", json!({"name": "dev"}), "dev 2 under CTO, pending_approval");
    check(&firm, "CTO", json!({"name": "QA", "reportsTo": firm.id("Dev")}), "QA under Dev, pending_approval");
    check(&firm, "CTO", json!({"name": "QA", "reportsTo": firm.id("Writer")}), "forbidden");
    check(&firm, "CTO", json!({"name": "QA", "status": "paused"}), "invalid_field");
    check(&firm, "CTO", json!({}), "invalid_field");
    firm.agent_mut("CTO").permissions.can_create_agents = false;
    for who in ["CTO", "worker", "trigger", "system"] {
        check(&firm, who, json!({"name": "QA"}), "forbidden");
    }
}

#[test]
fn a_hire_that_nobody_approves_outranks_its_requester_in_nothing() {
    let mut firm = Firm::new();
    firm.company.require_board_approval_for_new_agents = false;
    firm.agent_mut("CTO").budget_monthly_cents = Amount(100);
    firm.agent_mut("CTO").permissions.can_assign_tasks = false;
    for (mut fields, expected) in [
        (json!({}), "QA under CTO, idle"),
        (json!({"budgetMonthlyCents": 100}), "QA under CTO, idle"),
        (json!({"budgetMonthlyCents": 101}), "forbidden"),
        (json!({"budgetMonthlyCents": 0}), "forbidden"),
        (json!({"permissions": {"canAssignTasks": true}}), "forbidden"),
        (json!({"adapterConfig": {"command": "mine", "optionalSecrets": ["KEY"]}}), "forbidden"),
    ] {
        fields["name"] = json!("QA");
        check(&firm, "CTO", fields, expected);
    }
}

#[test]
fn a_hire_starts_from_its_requester_but_not_from_its_human_approver() {
    let mut firm = Firm::new();
    firm.agent_mut("CTO").adapter_config = input(json!({"command": "work", "approver_type": "human"}));
    firm.agent_mut("CTO").budget_monthly_cents = Amount(100);
    let agent = hire(&firm, "CTO", json!({"name": "QA"})).unwrap();
    assert_eq!(
        (json!(agent.adapter_config), agent.budget_monthly_cents),
        (json!({"command": "work"}), Amount(100))
    );
}

#[test]
fn the_decision_activates_a_hire_or_terminates_it() {
    let firm = Firm::new();
    let pending = hire(&firm, "CTO", json!({"name": "QA"})).unwrap();
    for (approved, expected) in [(true, AgentStatus::Idle), (false, AgentStatus::Terminated)] {
        let mut turn = firm.turn("board");
        agents::settle_hire(&mut turn, pending.clone(), approved);
        assert_eq!(saved!(turn.take_effects(), Agent).unwrap().status, expected);
    }
}

#[test]
fn spaces_around_its_type_do_not_let_a_hire_take_a_name() {
    let request = Firm::new().request("CTO", json!({"type": " hire_agent ", "payload": {"name": "Dev"}}));
    assert_eq!(request.unwrap().payload["name"], "Dev 2");
}
