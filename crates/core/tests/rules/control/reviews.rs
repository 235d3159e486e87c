use paperclip_core::control::approvals::{self, Decision};
use paperclip_core::control::issues::{self, CheckoutFields, IssueEvent, SettleFacts};
use paperclip_core::control::policies::Occasion;
use paperclip_core::control::{
    Cents, Decided, Effect, Fact, FollowUp, IssueId, IssueStatus, NOT_LOADED, ReviewerKind, Verdict,
};
use serde_json::{Value, json};

use super::effects::{follow_ups, told};
use super::firm::{Firm, found, input};

/// `expected` is the index of the policy that rules Dev's request to `deploy` for 100 cents.
#[track_caller]
fn check(policies: &[Value], expected: Option<usize>) {
    let mut firm = Firm::new();
    for fields in policies {
        let mut fields = fields.clone();
        fields["trigger"] = json!("action_requested");
        firm.add_policy(fields);
    }
    let amount = Cents::try_from(100.0).unwrap();
    let occasion = Occasion::action(&firm.agent("Dev").brief(), &"deploy".to_owned().into(), amount);
    let demanded = occasion
        .ruling(&firm.policies)
        .map(|ruling| (ruling.terms.required_approver, ruling.terms.approver_condition));
    let expected = expected.map(|index| &firm.policies[index]);
    assert_eq!(
        demanded,
        expected.map(|policy| (policy.required_approver, policy.approver_condition.clone()))
    );
}

/// Keeps what a command has decided, and opens the request by which it holds its task.
fn carry_out(firm: &mut Firm, effects: &[Effect]) {
    firm.keep(effects);
    for next in follow_ups(effects) {
        if let FollowUp::Hold { issue, requester, ruling } = next {
            let mut turn = firm.turn("Dev");
            approvals::hold(&mut turn, &firm.standing(*issue), *requester, &firm.chain(), ruling.clone())
                .unwrap();
            firm.keep(&turn.take_effects());
        }
    }
}

fn resolve(firm: &mut Firm, who: &str, task: IssueId, result: &str) -> IssueStatus {
    let effects = firm.try_edit(who, task, json!({"status": "done", "result": result})).unwrap();
    carry_out(firm, &effects);
    firm.task(task).status
}

/// The board decides the latest request.
fn decide(firm: &mut Firm, verdict: Verdict) {
    let mut turn = firm.turn("board");
    approvals::decide(&mut turn, firm.case(firm.approvals.last().unwrap()), verdict, Decision::default())
        .unwrap();
    firm.keep(&turn.take_effects());
}

fn settle(firm: &mut Firm, task: IssueId) {
    let (mut turn, standing) = (firm.turn("board"), firm.standing(task));
    let assignee = Some(firm.agent("Dev").brief());
    let facts = SettleFacts {
        parent: SettleFacts::parent_needed(&standing.issue, assignee.as_ref()).load(|_| found(None)).unwrap(),
        policies: SettleFacts::policies_needed(&standing.issue)
            .load(|()| found(firm.policies.clone()))
            .unwrap(),
        assignee,
    };
    issues::settle(&mut turn, standing, &facts, IssueEvent::Touched).unwrap();
    carry_out(firm, &turn.take_effects());
}

fn by_dev(firm: &Firm) -> CheckoutFields {
    input(json!({"agentId": firm.id("Dev"), "expectedStatuses": ["todo", "blocked"]}))
}

fn check_out(firm: &Firm, who: &str, task: IssueId) -> Decided<String> {
    let (checkout, standing) = (by_dev(firm), firm.standing(task));
    let policies = checkout.policies_needed(&standing.issue).load(|()| found(firm.policies.clone()))?;
    issues::checkout(&mut firm.turn(who), &standing, &firm.staff(), &policies, &checkout)?;
    Ok("taken".to_owned())
}

#[test]
fn the_policy_that_demands_most_rules() {
    let (manager, ceo) = (json!({}), json!({"requiredApprover": "ceo"}));
    let [cto, cfo] =
        ["cto", "cfo"].map(|role| json!({"approverCondition": format!("approver_role == '{role}'")}));
    check(&[], None);
    check(&[json!({"condition": "amount_cents > 100"})], None);
    check(&[json!({"condition": "amount_cents >= 100 and agent_role == 'DEV'"})], Some(0));
    check(&[json!({"approvalType": "spend"})], None);
    check(&[json!({"approvalType": "DEPLOY"})], Some(0));
    check(&[manager.clone(), ceo.clone(), cto.clone()], Some(1));
    check(&[json!({"requiredApprover": "human", "condition": "amount_cents > 100"}), ceo], Some(1));
    check(&[manager, cto.clone()], Some(1));
    check(&[cfo, cto], Some(0));
}

#[test]
fn a_spoiled_condition_lets_nothing_past_its_review() {
    let mut firm = Firm::new();
    firm.add_policy(json!({"trigger": "issue_resolved", "condition": "cost_cents > 5"}));
    firm.policies[0].condition = "cost_cents >".to_owned();
    firm.policies[0].approver_condition = Some("(".to_owned());
    let task = firm.delegate();
    assert_eq!(resolve(&mut firm, "Dev", task, "Built."), IssueStatus::InReview);
    assert_eq!(firm.approvals[0].reviewer_kind, ReviewerKind::Human);
}

#[test]
fn a_result_is_held_if_a_policy_matches_and_an_agent_gave_it() {
    for (who, result, expected) in [
        ("Dev", "Built.", IssueStatus::Done),
        ("Dev", "Built and tested it.", IssueStatus::InReview),
        ("CTO", "Built and tested it.", IssueStatus::InReview),
        ("board", "Built and tested it.", IssueStatus::Done),
    ] {
        let mut firm = Firm::new();
        firm.add_policy(json!({"trigger": "issue_resolved", "condition": "result_word_count > 3"}));
        let task = firm.delegate();
        assert_eq!(resolve(&mut firm, who, task, result), expected, "{who}: {result}");
    }
}

#[test]
fn a_result_that_was_sent_back_is_reviewed_again_and_at_last_by_a_human() {
    let mut firm = Firm::new();
    firm.add_policy(json!({"trigger": "issue_resolved", "condition": "result_word_count > 3"}));
    let task = firm.delegate();
    for (result, reviewer, verdict, after) in [
        ("Built and tested it.", Some("CTO"), Verdict::RequestRevision, IssueStatus::Todo),
        ("Short.", Some("CTO"), Verdict::Reject, IssueStatus::Todo),
        ("Short.", Some("CTO"), Verdict::RequestRevision, IssueStatus::Todo),
        ("Short.", None, Verdict::Approve, IssueStatus::Verified),
    ] {
        assert_eq!(resolve(&mut firm, "Dev", task, result), IssueStatus::InReview);
        assert_eq!(firm.approvals.last().unwrap().awaited_agent(), reviewer.map(|name| firm.id(name)));
        assert_eq!(
            firm.try_edit("Dev", task, json!({"result": "Swapped."})).unwrap_err().code,
            "review_pending"
        );
        decide(&mut firm, verdict);
        assert_eq!(firm.task(task).status, after);
    }
}

#[test]
fn work_starts_only_once_it_is_approved() {
    for (verdict, assignee, checkout) in
        [(Verdict::Approve, Some("Dev"), "taken"), (Verdict::Reject, None, "start_not_approved")]
    {
        let mut firm = Firm::new();
        firm.add_policy(json!({"trigger": "issue_started"}));
        let task = firm.delegate();
        assert_eq!(
            firm.try_edit("Dev", task, json!({"status": "done"})).unwrap_err().code,
            "start_not_approved"
        );
        settle(&mut firm, task);
        assert_eq!(firm.task(task).status, IssueStatus::Blocked);
        assert_eq!(told(check_out(&firm, "Dev", task)), "start_not_approved");
        assert_eq!(told(check_out(&firm, "board", task)), "taken");

        decide(&mut firm, verdict);
        assert_eq!(firm.task(task).assignee_agent_id, assignee.map(|name| firm.id(name)));
        assert_eq!(told(check_out(&firm, "Dev", task)), checkout);
    }
}

#[test]
fn a_task_that_the_board_released_is_cleared_for_nobody() {
    let mut firm = Firm::new();
    firm.add_policy(json!({"trigger": "issue_started"}));
    let task = firm.delegate();
    settle(&mut firm, task);
    let released = firm.try_edit("board", task, json!({"status": "todo", "assigneeAgentId": null})).unwrap();
    firm.keep(&released);
    firm.approvals.clear();
    assert_eq!(told(check_out(&firm, "Dev", task)), "start_not_approved");
}

#[test]
fn policies_that_were_not_loaded_are_not_taken_for_none() {
    let mut firm = Firm::new();
    let task = firm.delegate();
    let (mut turn, standing) = (firm.turn("Dev"), firm.standing(task));
    let outcome = issues::checkout(&mut turn, &standing, &firm.staff(), &Fact::default(), &by_dev(&firm));
    assert_eq!(outcome.unwrap_err().code, NOT_LOADED);
}
