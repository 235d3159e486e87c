use std::time::Duration;

use paperclip_core::control::issues::Standing;
use paperclip_core::control::runs::{self, EndFacts, Ending, GateFacts, SubjectFacts};
use paperclip_core::control::wakeups::{self, News};
use paperclip_core::control::{
    Actor, ActorType, AgentStatus, CompanyStatus, Decided, Effect, FollowUp, IssueId, IssueStatus, Origin,
    Run, RunError, SecretRef, StopReason, WakeReason, Wakeup,
};
use serde_json::json;

use super::effects::{follow_ups, saved, told};
use super::firm::{Firm, WORKER, found};

/// Dev's wake-up for a task that it was just given, and what surrounds it.
struct AtGate {
    firm: Firm,
    caller: Actor,
    wakeup: Wakeup,
    standing: Standing,
    agent_live_runs: u32,
    company_live_runs: u32,
    origin_runs: u32,
}

/// `expected` is `start`, `drop`, what the wake-up is held for, or the refusal's code.
#[track_caller]
fn check_gate(arrange: fn(&mut AtGate), expected: &str) {
    let mut firm = Firm::new();
    let task = firm.delegate();
    let mut at = AtGate {
        caller: firm.turn("worker").actor,
        wakeup: firm.wakeup(task, WakeReason::IssueAssigned),
        standing: firm.standing(task),
        firm,
        agent_live_runs: 0,
        company_live_runs: 0,
        origin_runs: 0,
    };
    arrange(&mut at);
    assert_eq!(told(admit(at)), expected);
}

fn admit(at: AtGate) -> Decided<String> {
    let AtGate { firm, caller, wakeup, standing, agent_live_runs, company_live_runs, origin_runs } = at;
    let (agent, subject) = (firm.agent("Dev").clone(), SubjectFacts::Issue(standing, Vec::new()));
    let facts = GateFacts {
        staff: firm.staff(),
        agent_live_runs,
        company_live_runs: GateFacts::company_live_runs_needed(&firm.company)
            .load(|()| found(company_live_runs))?,
        approvals: Vec::new(),
        origin: Some(Origin {
            id: wakeup.origin_id,
            company_id: firm.company.id,
            runs: origin_runs,
            asked_at_cap: 0,
        }),
        incidents: Vec::new(),
        policies: GateFacts::policies_needed(&subject).load(|()| found(firm.policies.clone()))?,
        secrets: GateFacts::secrets_needed(&agent).load(|()| found(Vec::new()))?,
        agent,
        subject,
    };
    let mut turn = firm.turn("worker");
    turn.actor = caller;
    let launch = runs::admit(&mut turn, wakeup, facts, WORKER, "hash".to_owned())?;
    let hold = saved!(turn.take_effects(), Wakeup).and_then(|wakeup| wakeup.hold);
    Ok(match (launch, hold) {
        (Some(_), _) => "start".to_owned(),
        (None, Some(hold)) => hold.to_string(),
        (None, None) => "drop".to_owned(),
    })
}

#[test]
fn the_gate_holds_a_wakeup_for_what_stands_in_its_way() {
    check_gate(|_| {}, "start");
    check_gate(|at| at.wakeup.due_at = Some(at.firm.now), "start");
    check_gate(|at| at.wakeup.due_at = Some(at.firm.now.plus(Duration::from_secs(1))), "time");
    check_gate(|at| at.firm.agent_mut("Dev").status = AgentStatus::Paused, "agent");
    check_gate(|at| at.firm.agent_mut("Dev").status = AgentStatus::Error, "agent");
    check_gate(|at| at.firm.agent_mut("CTO").status = AgentStatus::Paused, "start");
    check_gate(|at| at.firm.agent_mut("CTO").status = AgentStatus::Terminated, "agent");
    check_gate(
        |at| at.firm.agent_mut("Dev").required_secrets.push(SecretRef::Name("KEY".to_owned())),
        "agent",
    );
    check_gate(|at| at.agent_live_runs = 1, "agent");
    check_gate(|at| at.firm.agent_mut("Dev").runtime_config.heartbeat.wake_on_demand = false, "timer");
    check_gate(|at| at.standing.lock = Some(at.firm.run(at.standing.issue.id)), "issue");
    check_gate(|at| at.standing.open_blockers.push(at.standing.issue.brief()), "issue");
    check_gate(|at| at.standing.issue.idle_runs = 2, "start");
    check_gate(|at| at.standing.issue.idle_runs = 3, "issue");
    check_gate(|at| at.firm.add_policy(json!({"trigger": "issue_started"})), "issue");
    check_gate(|at| at.firm.company.status = CompanyStatus::Paused, "company");
    check_gate(|at| at.company_live_runs = 1000, "start");
    check_gate(|at| (at.firm.company.max_concurrent_runs, at.company_live_runs) = (2, 1), "start");
    check_gate(|at| (at.firm.company.max_concurrent_runs, at.company_live_runs) = (2, 2), "company");
    check_gate(|at| at.origin_runs = 249, "start");
    check_gate(|at| at.origin_runs = 250, "run_limit");
}

#[test]
fn the_gate_drops_a_wakeup_that_events_have_overtaken() {
    check_gate(|at| at.standing.issue.status = IssueStatus::Done, "drop");
    check_gate(|at| at.standing.issue.status = IssueStatus::Backlog, "drop");
    check_gate(|at| at.standing.issue.assignee_agent_id = Some(at.firm.id("Writer")), "drop");
    check_gate(|at| at.wakeup.causes = vec![WakeReason::RunRetry.into()], "drop");
    let reopened_child = |at: &mut AtGate| {
        at.wakeup.causes = vec![WakeReason::IssueChildrenCompleted.into()];
        at.standing.open_children = true;
    };
    check_gate(reopened_child, "drop");
    let mention = |at: &mut AtGate| {
        at.wakeup.causes = vec![WakeReason::IssueCommentMentioned.into()];
        at.standing.issue.assignee_agent_id = Some(at.firm.id("Writer"));
    };
    check_gate(mention, "start");
}

#[test]
fn only_a_worker_of_the_company_starts_a_run() {
    check_gate(|at| at.caller = at.firm.turn("board").actor, "forbidden");
    check_gate(|at| at.caller = Actor::System, "forbidden");
    check_gate(|at| at.caller = super::rights::worker(Some(Vec::new())), "forbidden");
}

/// A run that has been counted against its task, as every run is when it starts.
fn running() -> (Firm, IssueId, Run) {
    let mut firm = Firm::new();
    let task = firm.delegate();
    firm.task_mut(task).idle_runs = 1;
    let run = firm.run(task);
    (firm, task, run)
}

fn finish(firm: &Firm, who: &str, task: IssueId, run: Run, ending: Ending) -> Decided<String> {
    let facts = EndFacts { agent: Some(firm.agent("Dev").clone()), issues: vec![firm.task(task).clone()] };
    let mut turn = firm.turn(who);
    let Some(ended) = runs::finish(&mut turn, run, facts, ending.into())? else {
        return Ok("ended before".to_owned());
    };
    let effects = turn.take_effects();
    let mut words = vec![ended.status.to_string()];
    if saved!(effects, Issue).is_none_or(|task| task.idle_runs == 1) {
        words.push("counted".to_owned());
    }
    for next in follow_ups(&effects) {
        match next {
            FollowUp::Wake(again) => {
                let delay = again.due_at.unwrap_or(firm.now).since(firm.now);
                words.push(format!("again in {} s", delay.as_secs()));
            }
            FollowUp::Escalate(..) => words.push("escalated".to_owned()),
            _ => {}
        }
    }
    words.extend(saved!(effects, Agent).map(|agent| match agent.rate_limited_until {
        Some(until) => format!("agent waits {} s", until.since(firm.now).as_secs()),
        None => format!("agent in {}", agent.status),
    }));
    Ok(words.join(", "))
}

#[track_caller]
fn check_end(arrange: fn(&mut Firm, &mut Run), ending: Ending, expected: &str) {
    let (mut firm, task, mut run) = running();
    arrange(&mut firm, &mut run);
    assert_eq!(told(finish(&firm, "worker", task, run, ending)), expected);
}

#[test]
fn only_a_short_run_that_ends_well_counts_against_its_task() {
    check_end(|_, _| {}, Ending::Exited(0), "succeeded, counted");
    check_end(|_, _| {}, Ending::TurnLimit, "succeeded, counted");
    check_end(|firm, _| firm.wait(600), Ending::Finished, "succeeded, counted");
    check_end(|firm, _| firm.wait(601), Ending::Finished, "succeeded");
    let put_off = |firm: &mut Firm, _: &mut Run| {
        firm.tasks[0].wake_set_at = Some(firm.now);
        firm.tasks[0].wake_at = Some(firm.now.plus(Duration::from_secs(300)));
    };
    check_end(put_off, Ending::Finished, "succeeded");
}

#[test]
fn a_run_that_fails_is_tried_three_times() {
    check_end(|_, _| {}, Ending::Exited(1), "failed, again in 2 s");
    check_end(|_, run| run.failures = 1, Ending::TimedOut, "timed_out, again in 10 s");
    check_end(|_, run| run.failures = 2, Ending::Signalled(9), "failed, again in 0 s, agent in error");
    check_end(|_, _| {}, Ending::LeaseLapsed, "failed, again in 0 s");
    let unusable = Ending::Unusable(RunError::MissingProgram, "Install it.".to_owned());
    check_end(|_, _| {}, unusable, "failed, again in 0 s, agent in error");
    check_end(|_, _| {}, Ending::Obstructed("Its folder is gone.".to_owned()), "failed, escalated");
}

#[test]
fn a_run_that_was_cut_short_uses_no_attempt() {
    check_end(|_, run| run.failures = 2, Ending::Interrupted, "interrupted, again in 0 s");
    check_end(
        |_, run| run.failures = 2,
        Ending::rate_limited(None),
        "interrupted, again in 60 s, agent waits 60 s",
    );
    check_end(|firm, run| run.finished_at = Some(firm.now), Ending::Exited(1), "ended before");
    for (reason, expected) in
        [(StopReason::Paused, "cancelled, again in 0 s"), (StopReason::Board, "cancelled")]
    {
        let (firm, task, run) = running();
        let mut turn = firm.turn("board");
        runs::stop(&mut turn, run, reason);
        let stopped = saved!(turn.take_effects(), Run).unwrap();
        assert_eq!(told(finish(&firm, "worker", task, stopped, Ending::Signalled(15))), expected);
    }
}

#[test]
fn a_run_is_ended_by_its_worker_or_by_the_system() {
    for (who, expected) in [
        ("system", "failed, again in 0 s"),
        ("board", "forbidden"),
        ("Dev", "forbidden"),
        ("trigger", "forbidden"),
    ] {
        let (firm, task, run) = running();
        assert_eq!(told(finish(&firm, who, task, run, Ending::LeaseLapsed)), expected, "{who}");
    }
}

#[test]
fn a_timer_is_a_trigger_and_wakes_its_agent_for_news() {
    let mut firm = Firm::new();
    firm.agent_mut("Dev").next_tick_at = Some(firm.now);
    for (who, changed_issue, engaged, expected) in [
        ("trigger", true, false, "1 woken"),
        ("trigger", true, true, "0 woken"),
        ("trigger", false, false, "0 woken"),
        ("system", true, false, "forbidden"),
    ] {
        let mut turn = firm.turn(who);
        let outcome =
            wakeups::tick(&mut turn, firm.agent("Dev"), &firm.staff(), News { changed_issue, engaged })
                .map(|()| format!("{} woken", follow_ups(&turn.take_effects()).count()));
        assert_eq!(told(outcome), expected);
    }
}

#[test]
fn a_machine_is_logged_as_the_system() {
    for who in ["worker", "trigger", "system"] {
        let (firm, _, run) = running();
        let mut turn = firm.turn(who);
        runs::stop(&mut turn, run, StopReason::Paused);
        let signature = turn.take_effects().into_iter().find_map(|effect| match effect {
            Effect::Log(activity) => Some((activity.actor_type, activity.actor_id)),
            _ => None,
        });
        assert_eq!(signature, Some((ActorType::System, "system".to_owned())));
    }
}
