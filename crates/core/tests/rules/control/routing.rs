use paperclip_core::control::agents::AgentFields;
use paperclip_core::control::approvals::{self, Decision, Resubmission};
use paperclip_core::control::goals::Strategy;
use paperclip_core::control::{AgentStatus, Approval, ApprovalStatus, ReviewerKind, Trigger, Verdict};
use serde_json::json;

use super::effects::{saved, told};
use super::firm::{Firm, input};

/// The reviewer, and each agent that was passed with the reason.
fn way(firm: &Firm, approval: &Approval) -> String {
    let staff = firm.staff();
    let mut way = match (approval.reviewer_kind, approval.reviewer_agent_id) {
        (ReviewerKind::Agent, Some(agent)) => staff.name(agent),
        (_, Some(agent)) => format!("a human for {}", staff.name(agent)),
        (_, None) => "the board".to_owned(),
    };
    for step in approval.route.iter().filter(|step| Some(step.agent_id) != approval.requesting_agent_id) {
        way += &format!(", {} {}", staff.name(step.agent_id), step.reason);
    }
    way
}

fn ask(firm: &Firm, who: &str, kind: &str) -> Approval {
    firm.request(who, json!({"type": kind, "payload": {"summary": "Please.", "amountCents": 900}})).unwrap()
}

#[track_caller]
fn check(arrange: fn(&mut Firm), who: &str, kind: &str, expected: &str) {
    let mut firm = Firm::new();
    arrange(&mut firm);
    assert_eq!(way(&firm, &ask(&firm, who, kind)), expected);
}

#[test]
fn a_request_climbs_to_the_first_who_can_decide() {
    check(|_| {}, "Dev", "spend", "CTO");
    check(|_| {}, "CEO", "spend", "the board");
    check(|_| {}, "board", "spend", "the board");
    check(|_| {}, "Dev", "request_board_approval", "the board");
    check(
        |firm| firm.agent_mut("CTO").status = AgentStatus::Paused,
        "Dev",
        "spend",
        "CEO, CTO not_invokable",
    );
    check(|firm| firm.agent_mut("CTO").status = AgentStatus::Error, "Dev", "spend", "CEO, CTO in_error");
    let human =
        |firm: &mut Firm| firm.agent_mut("CTO").adapter_config = input(json!({"approver_type": "human"}));
    check(human, "Dev", "spend", "a human for CTO");
}

#[test]
fn a_policy_sends_a_request_higher() {
    for (mut policy, expected) in [
        (json!({"requiredApprover": "ceo"}), "CEO, CTO lacks_authority"),
        (json!({"requiredApprover": "human"}), "the board, CTO lacks_authority, CEO lacks_authority"),
        (json!({"approverCondition": "amount_cents <= 900"}), "CTO"),
        (json!({"approverCondition": "amount_cents < 900"}), "CEO, CTO lacks_authority"),
    ] {
        let mut firm = Firm::new();
        policy["trigger"] = json!("action_requested");
        firm.add_policy(policy);
        assert_eq!(way(&firm, &ask(&firm, "Dev", "spend")), expected);
    }
}

#[test]
fn only_its_reviewer_or_the_board_decides() {
    let firm = Firm::new();
    let approval = ask(&firm, "Dev", "spend");
    for (who, revision, expected) in [
        ("CTO", None, "approved"),
        ("board", Some(1), "approved"),
        ("CTO", Some(2), "stale_revision"),
        ("Dev", None, "forbidden"),
        ("CEO", None, "forbidden"),
        ("worker", None, "forbidden"),
        ("trigger", None, "forbidden"),
        ("system", None, "forbidden"),
    ] {
        let (mut turn, decision) = (firm.turn(who), Decision { revision, ..Decision::default() });
        let outcome = approvals::decide(&mut turn, firm.case(&approval), Verdict::Approve, decision)
            .map(|()| saved!(turn.take_effects(), Approval).unwrap().status.to_string());
        assert_eq!(told(outcome), expected, "{who}");
    }
}

#[test]
fn a_reviewer_that_has_had_its_turn_is_not_asked_again() {
    let firm = Firm::new();
    let mut turn = firm.turn("CTO");
    approvals::pass_up(&mut turn, firm.case(&ask(&firm, "Dev", "spend")), Decision::default()).unwrap();
    let passed = saved!(turn.take_effects(), Approval).unwrap();
    assert_eq!(way(&firm, &passed), "CEO, CTO passed_up");

    approvals::reroute(&mut turn, firm.case(&passed));
    assert_eq!(saved!(turn.take_effects(), Approval), None);
}

#[test]
fn a_review_times_out_unless_its_reviewer_is_busy() {
    for (waited, is_free, expected) in
        [(3599, true, None), (3600, true, Some("CEO, CTO timed_out")), (3600, false, Some("CTO"))]
    {
        let mut firm = Firm::new();
        let approval = ask(&firm, "Dev", "spend");
        firm.wait(waited);
        let mut turn = firm.turn("system");
        approvals::time_out(&mut turn, firm.case(&approval), is_free).unwrap();
        let moved = saved!(turn.take_effects(), Approval).map(|approval| way(&firm, &approval));
        assert_eq!(moved.as_deref(), expected, "after {waited} s");
    }
}

#[test]
fn each_revision_is_judged_as_the_first_was() {
    for (kind, expected) in [("spend", "CEO, CTO lacks_authority"), ("request_board_approval", "the board")] {
        let mut firm = Firm::new();
        firm.add_policy(json!({"trigger": "action_requested", "condition": "amount_cents > 900", "requiredApprover": "ceo"}));
        let sent_back = Approval { status: ApprovalStatus::RevisionRequested, ..ask(&firm, "Dev", kind) };
        let hire = firm.hire_facts(sent_back.requesting_agent_id, &AgentFields::default());
        let larger = Resubmission { payload: input(json!({"amountCents": 901})) };
        let mut turn = firm.turn("Dev");
        approvals::resubmit(&mut turn, firm.case(&sent_back), &hire, &[], &firm.policies, larger).unwrap();
        let revised = saved!(turn.take_effects(), Approval).unwrap();
        assert_eq!((sent_back.trigger, revised.trigger), (Trigger::Manual, Trigger::ActionRequested));
        assert_eq!(way(&firm, &revised), expected);
    }
}

#[test]
fn spaces_around_its_type_do_not_part_a_strategy_from_its_goal() {
    let mut firm = Firm::new();
    let goal = firm.set_goal("Grow", Strategy::Missing);
    assert_eq!(ask(&firm, "CEO", " approve_ceo_strategy ").goal_id, Some(goal.id));
}
