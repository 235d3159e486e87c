//! For each follow-up: the facts to load, and the decision to hand them to.

use paperclip_core::control::goals::GoalEvent;
use paperclip_core::control::issues::IssueEvent;
use paperclip_core::control::{
    AgentId, ApprovalScope, FollowUp, Goal, GoalStatus, IssueId, RunScope, ScopeType, Staff, Stage, Subject,
    Turn, agents, approvals, budgets, chats, goals, issues, routines, runs, wakeups, webhooks, work,
};

use crate::Result;
use crate::engine::Db;

/// A follow-up about many records returns one for each, so that each is decided on fresh facts.
/// One about a record that has since been deleted does nothing.
pub(crate) fn decide(db: &mut Db, turn: &mut Turn, follow_up: FollowUp) -> Result<Vec<FollowUp>> {
    let company = turn.company.id;
    let settle =
        |issues: Vec<IssueId>, event| issues.into_iter().map(|id| FollowUp::SettleIssue(id, event)).collect();
    let settle_goals =
        |goals: Vec<Goal>, event| goals.iter().map(|goal| FollowUp::SettleGoal(goal.id, event)).collect();
    match follow_up {
        FollowUp::SettleDependents(blocker, event) => {
            return Ok(settle(db.dependents(blocker)?.iter().map(|issue| issue.id).collect(), event));
        }
        FollowUp::Spread(ripple) => db.spread(turn, ripple, None)?,
        FollowUp::SettleWork(issue) => db.settle_work(turn, issue)?,
        FollowUp::SettleWorkFrom(first) => {
            let line = db.issue_line(first)?;
            let line = issues::lineage(Some(first), &line).into_iter();
            let finished = line.filter(|issue| work::may_have_job(issue.status));
            return Ok(finished.map(|issue| FollowUp::SettleWork(issue.id)).collect());
        }
        FollowUp::SettleWorkIn(project) => {
            let mut staged = Vec::new();
            for &stage in Stage::ALL.iter().filter(|&&stage| stage != Stage::Landed) {
                staged.extend(db.issues_at(company, stage)?);
            }
            staged.retain(|issue| issue.project_id == Some(project));
            return Ok(settle(staged.iter().map(|issue| issue.id).collect(), IssueEvent::Touched));
        }
        FollowUp::Conclude(issue) => db.conclude(turn, issue)?,
        FollowUp::SettleActiveGoals => {
            return Ok(settle_goals(db.goals_that_are(company, GoalStatus::Active)?, GoalEvent::Touched));
        }
        FollowUp::RefreshGoalsOf(agent) => {
            let goals = db
                .goals_that_are(company, GoalStatus::Active)?
                .into_iter()
                .filter(|goal| goal.briefed_agent_id == Some(agent));
            return Ok(settle_goals(goals.collect(), GoalEvent::Progress));
        }
        FollowUp::Wake(request) => {
            let id = request.agent_id;
            if let (Some(agent), waiting) =
                db.at_once(|db| Ok((db.agent(id)?, db.wakeup_for(id, request.subject)?)))?
            {
                wakeups::enqueue(turn, &agent, waiting, request);
            }
        }
        FollowUp::StopRuns(scope, reason) => {
            let live = match scope {
                RunScope::Company => db.live_runs(company)?,
                RunScope::Agent(agent) => db.live_runs_of(agent)?,
                RunScope::Goal(goal) => {
                    db.live_runs(company)?.into_iter().filter(|run| run.goal_id == Some(goal)).collect()
                }
                RunScope::Issue(issue) => db
                    .issue(issue)?
                    .map(|issue| db.lock_on(&issue))
                    .transpose()?
                    .flatten()
                    .into_iter()
                    .collect(),
            };
            for run in live {
                runs::stop(turn, run, reason);
            }
        }
        FollowUp::SettleIssue(id, event) => {
            if let (Some(issue), relations) =
                db.at_once(|db| Ok((db.issue(id)?, db.relations(company, id)?)))?
            {
                let facts = db.settle_facts(&issue)?;
                issues::settle(turn, db.standing_with(issue, relations)?, &facts, event)?;
            }
        }
        FollowUp::Hold { issue, requester, ruling } => {
            if let Some(issue) = db.issue(issue)? {
                approvals::hold(
                    turn,
                    &db.standing(issue)?,
                    requester,
                    &db.chain(company, Some(requester))?,
                    ruling,
                )?;
            }
        }
        FollowUp::SettleBudget(scope) => {
            let budget = db.budget(&turn.company, scope, turn.now)?;
            budgets::settle(turn, &budget, db.incidents(company)?)?;
        }
        FollowUp::SetCap(policy) => {
            budgets::set_cap(turn, db.agent(AgentId(policy.scope_id))?.as_ref(), policy)?
        }
        FollowUp::PriceUnpriced => {
            let unpriced = db.unpriced_costs(company, &turn.now.month())?;
            let tasks = db.issue_briefs(&Vec::from_iter(unpriced.iter().filter_map(|cost| cost.issue_id)))?;
            budgets::price_unpriced(
                turn,
                &Staff::new(company, db.org(company)?),
                &db.prices(company)?,
                unpriced,
                &tasks,
            );
        }
        FollowUp::SettlePause(id) => {
            if let Some(agent) = db.agent(id)? {
                agents::settle_pause(turn, agent, &db.staff(company, [Some(id)])?, &db.incidents(company)?);
            }
        }
        FollowUp::SettleTeamPauses(top) => {
            return Ok(db.team(top)?.into_iter().map(FollowUp::SettlePause).collect());
        }
        FollowUp::SettleMovedTeam(top) => {
            let at_stake =
                db.incidents(company)?.iter().any(|incident| incident.scope_type == ScopeType::Team);
            return Ok(Vec::from_iter(at_stake.then_some(FollowUp::SettleTeamPauses(top))));
        }
        FollowUp::Notify(event) => webhooks::fan_out(turn, &db.webhooks(company)?, &event),
        FollowUp::Escalate(id, escalation) => {
            if let Some(issue) = db.issue(id)? {
                let (chain, last) = (db.chain(company, issue.assignee_agent_id)?, db.last_escalation(id)?);
                approvals::escalate(turn, &db.standing(issue)?, &chain, last.as_ref(), escalation)?;
            }
        }
        FollowUp::AskToAllow { agent: id, issue, denials } => {
            if let Some(agent) = db.agent(id)? {
                let task = match issue.map(|issue| db.issue(issue)).transpose()?.flatten() {
                    Some(issue) => Some((db.last_escalation(issue.id)?, db.standing(issue)?)),
                    None => None,
                };
                let facts = approvals::DenialFacts {
                    agent,
                    task: task.map(|(last, standing)| (standing, last)),
                    chain: db.chain(company, Some(id))?,
                    undecided: db.undecided_approvals(company, ApprovalScope::All)?,
                };
                approvals::ask_to_allow(turn, &facts, &denials)?;
            }
        }
        FollowUp::Allow(agent, rules) => {
            if let Some(agent) = db.agent(agent)? {
                agents::allow_tools(turn, &agent, rules);
            }
        }
        FollowUp::SettleGoal(id, event) => {
            if let Some(goal) = db.goal(id)? {
                goals::settle(turn, &db.goal_standing(goal)?, event);
            }
        }
        FollowUp::SettleApproval(id, review) => {
            if let Some(approval) = db.approval(id)? {
                approvals::settle(turn, db.case(approval)?, &review);
            }
        }
        FollowUp::CancelApprovals(scope) => {
            for case in db.cases(company, scope)? {
                approvals::cancel(turn, case);
            }
        }
        FollowUp::Reroute(scope) => {
            for case in db.cases(company, scope)? {
                approvals::reroute(turn, case);
            }
        }
        FollowUp::Bypass(agent) => {
            for case in db.cases(company, ApprovalScope::ReviewedBy(agent))? {
                approvals::bypass(turn, case);
            }
        }
        FollowUp::Hire(fields) => {
            agents::hire_approved(turn, db.agent_facts(company, None, &fields)?, *fields)?
        }
        FollowUp::SettleHire { agent, approved } => {
            if let Some(agent) = db.agent(agent)? {
                agents::settle_hire(turn, agent, approved);
            }
        }
        FollowUp::RestateHire(id) => {
            if let (Some(request), Some(agent)) = (db.hire_request(id)?, db.agent(id)?) {
                approvals::restate_hire(turn, request, &agent);
            }
        }
        FollowUp::RetryNow(agent) => wakeups::retry_now(turn, db.wakeups(company, Some(agent), i64::MAX)?),
        FollowUp::Revive(agent) => {
            if let Some(agent) = db.agent(agent)? {
                agents::revive(turn, agent);
            }
        }
        FollowUp::ReviveAll { code, reason } => {
            let mut failed = db.agents_failed_with(company, code)?;
            failed.retain(|(_, own)| reason.is_none() || *own == reason);
            return Ok(failed.into_iter().map(|(agent, _)| FollowUp::Revive(agent)).collect());
        }
        FollowUp::SettleOrigin { origin, renew } => {
            if let Some(origin) = db.origin(origin)? {
                runs::settle_origin(turn, origin, renew);
            }
        }
        FollowUp::Supersede(issue, comment) => {
            for case in db.cases(company, ApprovalScope::QuestionsAbout(Subject::Issue(issue)))? {
                approvals::supersede_question(turn, case, &comment)?;
            }
        }
        FollowUp::StartRoutine(plan) => {
            let fields = plan.fields();
            routines::create(turn, &db.routine_facts(company, &fields)?, fields)?;
        }
        FollowUp::CheckAssignee(agent) => {
            routines::check_assignee(&db.staff(company, [Some(agent)])?, agent)?
        }
        FollowUp::CountOutcome(id, status) => {
            if let Some(routine) = db.routine(id)? {
                routines::count_outcome(turn, routine, status);
            }
        }
        FollowUp::CheckRoutineBudget(id, issue) => {
            if let (Some(routine), Some(issue)) = (db.routine(id)?, db.issue(issue)?) {
                routines::check_budget(turn, &routine, db.spent_by_routine(id, turn.now)?, &issue);
            }
        }
        FollowUp::SettleChat(chat, run) => {
            if let (Some(chat), Some(run)) = (db.chat(chat)?, db.run(run)?) {
                chats::settle(turn, chat, &run, db.reply(run.id)?);
                db.set_reply(&run, None)?;
            }
        }
        FollowUp::Erase(removal) => db.remove(company, removal)?,
    }
    Ok(Vec::new())
}
