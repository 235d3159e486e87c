//! A routine that an agent proposes, and that the board approves as it does a hire.

use super::{NewSchedule, RoutineFields, template};
use crate::control::input::{MAX_NAME, line};
use crate::control::schedule::Schedule;
use crate::control::{AgentId, Approval, ApprovalType, Decided, FollowUp, Refusal, RoutinePlan, Staff, Turn};

impl RoutinePlan {
    pub fn schedule(&self) -> Decided<Schedule> {
        Schedule::parse(&self.cron_expression, self.timezone.as_deref().unwrap_or("UTC"))
    }

    pub fn fields(&self) -> RoutineFields {
        RoutineFields {
            title: Some(self.title.clone()),
            description: Some(self.description.clone()),
            assignee_agent_id: Some(Some(self.assignee_agent_id)),
            budget_monthly_cents: self.budget_monthly_cents,
            schedule: Some(NewSchedule {
                cron_expression: self.cron_expression.clone(),
                timezone: self.timezone.clone(),
            }),
            ..RoutineFields::default()
        }
    }
}

impl Approval {
    /// None unless it asks for a routine.
    pub fn routine_plan(&self) -> Option<RoutinePlan> {
        plan_in(self).ok().flatten()
    }
}

pub(in crate::control) fn plan_in(request: &Approval) -> Decided<Option<RoutinePlan>> {
    let plan = (request.kind == ApprovalType::Routine)
        .then(|| serde_json::from_value(request.payload.clone().into()));
    plan.transpose()
        .map_err(|error| Refusal::field("payload", format_args!("is not a valid routine: {error}.")))
}

pub(in crate::control) fn check_proposal(turn: &mut Turn, request: &Approval) -> Decided<()> {
    plan_in(request)?.map_or(Ok(()), |plan| check_plan(turn, &plan))
}

/// So that the board is not asked for a routine which could never fire.
pub(in crate::control) fn check_plan(turn: &mut Turn, plan: &RoutinePlan) -> Decided<()> {
    line("title", &plan.title, MAX_NAME)?;
    plan.schedule()?.first_after(turn.now)?;
    template::check_has_no_variables([Some(&plan.title), plan.description.as_ref()])?;
    turn.then(FollowUp::CheckAssignee(plan.assignee_agent_id));
    Ok(())
}

pub fn check_assignee(staff: &Staff, agent: AgentId) -> Decided<()> {
    let employed = staff.get(agent).filter(|agent| agent.status.is_employed());
    employed.map(drop).ok_or_else(|| Refusal::unknown("assigneeAgentId", "working agent"))
}
