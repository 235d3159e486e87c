use paperclip_core::control::approvals::{self, Decision};
use paperclip_core::control::budgets::{self, Budget, CostFacts, NewCost, Prices};
use paperclip_core::control::{
    Amount, Cents, Decided, Effect, FollowUp, IncidentStatus, Scope, ScopeType, Verdict, agents,
};
use serde_json::{Value, json};

use super::effects::{follow_ups, saved, told};
use super::firm::{Firm, found, input};

/// Settles CTO's budget of this kind, with a cap of 100 cents, and keeps the incidents that stay in force.
fn settle(firm: &mut Firm, kind: ScopeType, spent: u64) -> Vec<Effect> {
    let id = if kind == ScopeType::Company { firm.company.id.0 } else { firm.id("CTO").0 };
    let budget = Budget {
        cap_cents: Amount(100),
        cents: Cents::whole(Amount(spent)),
        ..Budget::new(Scope(kind, id), &firm.company, None, None)
    };
    let mut turn = firm.turn("worker");
    budgets::settle(&mut turn, &budget, firm.incidents.clone()).unwrap();
    firm.company = turn.company.clone();
    let effects = turn.take_effects();
    for incident in effects.iter().filter_map(|effect| saved!([effect], Incident)) {
        firm.incidents.retain(|other| other.id != incident.id);
        if incident.status != IncidentStatus::Resolved {
            firm.incidents.push(incident);
        }
    }
    firm.keep(&effects);
    effects
}

/// The company's spending takes each value in turn. `expected` is its status and the incidents in force.
#[track_caller]
fn check(spending: &[u64], expected: &str) {
    let mut firm = Firm::new();
    for &spent in spending {
        settle(&mut firm, ScopeType::Company, spent);
    }
    let mut words = vec![firm.company.status.as_str()];
    words.extend(firm.incidents.iter().map(|incident| incident.threshold_type.as_str()));
    assert_eq!(words.join(" "), expected);
}

#[test]
fn a_budget_warns_once_then_stops_and_lifts_its_own_pause() {
    check(&[79], "active");
    check(&[80], "active soft");
    check(&[80, 99], "active soft");
    check(&[100], "paused hard");
    check(&[80, 100, 150], "paused soft hard");
    check(&[100, 90], "active soft");
    check(&[80, 100, 0], "active");
}

#[test]
fn a_stop_covers_its_agent_or_its_team() {
    for (kind, expected) in [(ScopeType::Agent, vec!["CTO"]), (ScopeType::Team, vec!["CTO", "Dev"])] {
        let mut firm = Firm::new();
        settle(&mut firm, kind, 100);
        let mut turn = firm.turn("worker");
        let mut paused = Vec::new();
        for agent in &firm.agents {
            agents::settle_pause(&mut turn, agent.clone(), &firm.staff(), &firm.incidents);
            paused.extend(saved!(turn.take_effects(), Agent).map(|agent| agent.name));
        }
        assert_eq!(paused, expected);
        let resumed = agents::resume(
            &mut firm.turn("board"),
            firm.agent("CTO").clone(),
            &firm.staff(),
            &firm.incidents,
        );
        assert_eq!(resumed.unwrap_err().code, "budget_exhausted");
    }
}

#[test]
fn a_spent_budget_is_approved_only_with_a_cap_above_the_spend() {
    let mut firm = Firm::new();
    settle(&mut firm, ScopeType::Agent, 120);
    for (who, amount, expected) in [
        ("board", None, "amount_not_above_spend"),
        ("board", Some(120), "amount_not_above_spend"),
        ("board", Some(121), "a cap of 121"),
        ("CEO", Some(121), "forbidden"),
    ] {
        let (mut turn, decision) =
            (firm.turn(who), Decision { amount: amount.map(Amount), ..Decision::default() });
        let outcome = approvals::decide(&mut turn, firm.case(&firm.approvals[0]), Verdict::Approve, decision);
        let cap = follow_ups(&turn.take_effects()).find_map(|next| match next {
            FollowUp::SetCap(cap) => Some(format!("a cap of {}", cap.amount.0)),
            _ => None,
        });
        assert_eq!(told(outcome.map(|()| cap.unwrap_or_default())), expected);
    }
}

#[test]
fn a_stop_ends_with_its_month() {
    let mut firm = Firm::new();
    settle(&mut firm, ScopeType::Agent, 100);
    let first_of_february = firm.now.start_of_next_month();
    for (now, expected) in [(firm.now, 0), (first_of_february, 1)] {
        firm.now = now;
        let mut turn = firm.turn("system");
        budgets::expire(&mut turn, &firm.incidents).unwrap();
        assert_eq!(follow_ups(&turn.take_effects()).count(), expected);
    }
}

/// `fields` are added to a cost of Dev's.
fn record(who: &str, of_run: bool, fields: &Value) -> Decided<Vec<Effect>> {
    let mut firm = Firm::new();
    let task = firm.delegate();
    let run = of_run.then(|| firm.run(task));
    let run_id = run.as_ref().map(|run| run.id);
    let mut cost =
        json!({"agentId": firm.id("Dev"), "provider": "p", "model": "m", "heartbeatRunId": run_id});
    cost.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let cost: NewCost = input(cost);
    let prices = cost.prices_needed().load(|()| found(Prices::default()))?;
    let served = budgets::Served::needed(run.as_ref()).load(|_| found(budgets::Served::default()))?;
    let facts = CostFacts {
        staff: firm.staff(),
        run,
        issue: None,
        goal: None,
        project: None,
        served,
        prices,
        spent: None,
    };
    let mut turn = firm.turn(who);
    budgets::record(&mut turn, &facts, cost)?;
    Ok(turn.take_effects())
}

#[test]
fn a_cost_is_reported_by_its_agent_the_board_or_the_worker_of_its_run() {
    let five = json!({"costCents": 5});
    for (who, of_run, fields, expected) in [
        ("Dev", false, &five, "5"),
        ("board", false, &five, "5"),
        ("worker", true, &five, "5"),
        ("worker", false, &five, "forbidden"),
        ("CTO", true, &five, "forbidden"),
        ("trigger", true, &five, "forbidden"),
        ("system", true, &five, "forbidden"),
        ("Dev", false, &json!({"model": "claude-haiku-4-5", "outputTokens": 1000}), "0.5"),
        ("Dev", false, &json!({"outputTokens": 1000}), "null"),
        ("Dev", false, &json!({}), "invalid_field"),
    ] {
        let cents = record(who, of_run, fields)
            .map(|effects| json!(saved!(effects, CostEvent).unwrap().microcents).to_string());
        assert_eq!(told(cents), expected, "{who} sends {fields}");
    }
}

#[test]
fn a_cost_counts_against_each_budget_above_its_agent() {
    let effects = record("Dev", false, &json!({"costCents": 5})).unwrap();
    let settled = follow_ups(&effects).filter_map(|next| match next {
        FollowUp::SettleBudget(Scope(kind, _)) => Some(kind.as_str()),
        _ => None,
    });
    assert_eq!(settled.collect::<Vec<_>>(), ["agent", "team", "team", "team", "company"]);
}
