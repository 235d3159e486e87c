//! Routines: templates that make a task by a schedule, a webhook or a call.

mod firing;
mod proposal;
mod signature;
mod template;
mod triggers;
mod watch;

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

pub use self::firing::{Call, FiringFacts, MAX_OPEN_TASKS, RunRequest, fire_by_call, fire_when_due};
pub use self::proposal::check_assignee;
pub(super) use self::proposal::{check_plan, check_proposal, plan_in};
pub use self::signature::{MAX_PAYLOAD_BYTES, Proof, WebhookCall, bad_signature};
pub use self::triggers::{
    NewSchedule, TriggerFields, add_trigger, delete_trigger, rotate_secret, update_trigger,
};
pub(super) use self::watch::charge;
pub use self::watch::{TROUBLED_AFTER, check_budget, count_outcome, hand_over};
use super::input::{MAX_NAME, changes, line, nullable, overwrite};
use super::{
    Action, AgentId, Amount, CatchUpPolicy, ConcurrencyPolicy, Decided, Effect, Goal, GoalId, Issue, IssueId,
    Priority, Project, ProjectId, Refusal, Removal, RevisionId, Routine, RoutineId, RoutineRevision,
    RoutineSnapshot, RoutineStatus, RoutineTrigger, Staff, Turn, Variable, authorize,
};

const MAX_ROUTINES: u32 = 10_000;

/// `title` is required for a new routine.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RoutineFields {
    /// It and the description may hold `{{variables}}`. `date` and `timestamp` are built in.
    pub title: Option<String>,
    #[serde(default, deserialize_with = "nullable")]
    pub description: Option<Option<String>>,
    /// Without one, a new routine is paused.
    #[serde(default, deserialize_with = "nullable")]
    pub assignee_agent_id: Option<Option<AgentId>>,
    #[serde(default, deserialize_with = "nullable")]
    pub project_id: Option<Option<ProjectId>>,
    #[serde(default, deserialize_with = "nullable")]
    pub goal_id: Option<Option<GoalId>>,
    #[serde(default, deserialize_with = "nullable")]
    pub parent_issue_id: Option<Option<IssueId>>,
    pub priority: Option<Priority>,
    pub status: Option<RoutineStatus>,
    pub concurrency_policy: Option<ConcurrencyPolicy>,
    pub catch_up_policy: Option<CatchUpPolicy>,
    /// A placeholder that is not listed is required text.
    pub variables: Option<Vec<Variable>>,
    pub budget_monthly_cents: Option<Amount>,
    /// The revision that was read. The change is refused if there is a later one.
    pub base_revision_id: Option<RevisionId>,
    /// Only for a new routine: its first trigger. If that is refused, no routine is made.
    pub schedule: Option<NewSchedule>,
}

/// The records that an edit names.
#[derive(Debug, Clone, Default)]
pub struct RoutineFacts {
    pub staff: Staff,
    pub project: Option<Project>,
    pub goal: Option<Goal>,
    pub parent: Option<Issue>,
    /// The company's routines that are not archived.
    pub count: u32,
}

/// A routine with its triggers, oldest first. They are revised together.
#[derive(Debug, Clone)]
pub struct Setup {
    pub routine: Routine,
    pub triggers: Vec<RoutineTrigger>,
}

fn filled(
    turn: &Turn,
    mut routine: Routine,
    facts: &RoutineFacts,
    fields: RoutineFields,
) -> Decided<Routine> {
    if let Some(Some(agent)) = fields.assignee_agent_id {
        check_assignee(&facts.staff, agent)?;
    }
    let references = [
        (
            "projectId",
            "project",
            fields.project_id.flatten().is_some(),
            facts.project.as_ref().map(|named| named.company_id),
        ),
        (
            "goalId",
            "goal",
            fields.goal_id.flatten().is_some(),
            facts.goal.as_ref().map(|named| named.company_id),
        ),
        (
            "parentIssueId",
            "task",
            fields.parent_issue_id.flatten().is_some(),
            facts.parent.as_ref().map(|named| named.company_id),
        ),
    ];
    for (field, noun, is_named, owner) in references {
        if is_named && owner != Some(routine.company_id) {
            return Err(Refusal::unknown(field, noun));
        }
    }
    overwrite!(
        routine,
        fields,
        title,
        description,
        assignee_agent_id,
        project_id,
        goal_id,
        parent_issue_id,
        priority,
        status
    );
    overwrite!(routine, fields, concurrency_policy, catch_up_policy, budget_monthly_cents);
    routine.title = line("title", &routine.title, MAX_NAME)?;
    routine.variables = template::variables_of(&routine, fields.variables)?;
    // The board has looked at it, so its troubles are counted afresh.
    Ok(Routine { problem: None, failures: 0, missed: 0, updated_at: turn.now, ..routine })
}

fn check_has_room(facts: &RoutineFacts) -> Decided<()> {
    if facts.count >= MAX_ROUTINES {
        let message = format!("A company has at most {MAX_ROUTINES} routines. Archive one first.");
        return Err(Refusal::invalid("limit_exceeded", message));
    }
    Ok(())
}

pub fn create(turn: &mut Turn, facts: &RoutineFacts, mut fields: RoutineFields) -> Decided<RoutineId> {
    authorize(&turn.actor, Action::ManageRoutines)?;
    check_has_room(facts)?;
    let schedule = fields.schedule.take();
    let id = turn.new_id();
    let blank = Routine {
        id,
        company_id: turn.company.id,
        title: String::new(),
        description: None,
        assignee_agent_id: None,
        project_id: None,
        goal_id: None,
        parent_issue_id: None,
        priority: Priority::default(),
        status: RoutineStatus::default(),
        concurrency_policy: ConcurrencyPolicy::default(),
        catch_up_policy: CatchUpPolicy::default(),
        variables: Vec::new(),
        budget_monthly_cents: Amount(0),
        problem: None,
        failures: 0,
        missed: 0,
        latest_revision_id: RevisionId(id.0),
        latest_revision_number: 0,
        last_triggered_at: None,
        last_enqueued_at: None,
        created_by_agent_id: turn.actor.agent(),
        created_by_user_id: turn.actor.user(),
        created_at: turn.now,
        updated_at: turn.now,
    };
    let mut routine = filled(turn, blank, facts, fields)?;
    if routine.assignee_agent_id.is_none() && routine.status == RoutineStatus::Active {
        routine.status = RoutineStatus::Paused;
    }
    turn.insert(routine.clone());
    turn.log("routine.created", id, json!({"title": routine.title}));
    let setup = revise(turn, &[], Setup { routine, triggers: Vec::new() }, "Created")?;
    if let Some(schedule) = schedule {
        add_trigger(turn, setup, schedule.into(), None)?;
    }
    Ok(id)
}

pub fn update(turn: &mut Turn, before: Setup, facts: &RoutineFacts, fields: RoutineFields) -> Decided<Setup> {
    authorize(&turn.actor, Action::ManageRoutines)?;
    if fields.schedule.is_some() {
        return Err(Refusal::field(
            "schedule",
            "applies only to a new routine. Add or change a trigger instead.",
        ));
    }
    let latest = before.routine.latest_revision_id;
    if fields.base_revision_id.is_some_and(|base| base != latest) {
        let message = "Somebody has changed this routine since you read it. Read it again, and make your change to that.";
        return Err(Refusal::conflict("stale_revision", message).with("currentRevisionId", latest));
    }
    let routine = filled(turn, before.routine.clone(), facts, fields)?;
    if routine.status == RoutineStatus::Active && routine.assignee_agent_id.is_none() {
        return Err(Refusal::invalid(
            "no_assignee",
            "An active routine needs an assignee. Give it one, or pause it.",
        ));
    }
    if before.routine.status == RoutineStatus::Archived && routine.status != RoutineStatus::Archived {
        check_has_room(facts)?;
    }
    turn.log(
        "routine.updated",
        routine.id,
        json!({"title": routine.title, "changes": changes(&before.routine, &routine)}),
    );
    revise(turn, &before.triggers, Setup { routine, triggers: before.triggers.clone() }, "Changed")
}

impl Routine {
    /// What would make another routine like it.
    pub fn fields(&self) -> RoutineFields {
        RoutineFields {
            title: Some(self.title.clone()),
            description: Some(self.description.clone()),
            assignee_agent_id: Some(self.assignee_agent_id),
            project_id: Some(self.project_id),
            goal_id: Some(self.goal_id),
            parent_issue_id: Some(self.parent_issue_id),
            priority: Some(self.priority),
            status: Some(self.status),
            concurrency_policy: Some(self.concurrency_policy),
            catch_up_policy: Some(self.catch_up_policy),
            variables: Some(self.variables.clone()),
            budget_monthly_cents: Some(self.budget_monthly_cents),
            base_revision_id: None,
            schedule: None,
        }
    }
}

/// A webhook that was deleted comes back with its address, and needs a new secret.
pub fn restore(
    turn: &mut Turn,
    before: Setup,
    facts: &RoutineFacts,
    revision: RoutineRevision,
) -> Decided<Setup> {
    authorize(&turn.actor, Action::ManageRoutines)?;
    if revision.id == before.routine.latest_revision_id {
        return Err(Refusal::conflict(
            "already_latest",
            "This is the routine's latest revision. Choose an earlier one.",
        ));
    }
    let routine = filled(turn, before.routine, facts, revision.snapshot.routine.fields())?;
    let mut triggers = revision.snapshot.triggers;
    for trigger in &mut triggers {
        let kept = before.triggers.iter().find(|kept| kept.id == trigger.id);
        trigger.secret_id = kept.map_or_else(|| turn.new_id(), |kept| kept.secret_id);
        (trigger.last_fired_at, trigger.last_result) =
            kept.map(|kept| (kept.last_fired_at, kept.last_result)).unwrap_or_default();
    }
    turn.log(
        "routine.restored",
        routine.id,
        json!({"title": routine.title, "revisionNumber": revision.revision_number}),
    );
    revise(
        turn,
        &before.triggers,
        Setup { routine, triggers },
        &format!("Restored revision {}", revision.revision_number),
    )
}

/// Every change ends here: the schedules are set, and the whole is kept as a revision.
fn revise(turn: &mut Turn, before: &[RoutineTrigger], mut setup: Setup, summary: &str) -> Decided<Setup> {
    let Setup { routine, triggers } = &mut setup;
    for gone in before.iter().filter(|old| triggers.iter().all(|trigger| trigger.id != old.id)) {
        turn.push(Effect::Remove(Removal::Trigger(gone.id)));
    }
    for trigger in triggers.iter_mut() {
        let old = before.iter().find(|old| old.id == trigger.id);
        trigger.next_run_at = triggers::next_run(routine, trigger, old, turn.now)?;
        match old {
            None => turn.insert(trigger.clone()),
            Some(old) if old != trigger => turn.update(trigger.clone()),
            Some(_) => {}
        }
    }
    routine.latest_revision_id = turn.new_id();
    routine.latest_revision_number = routine.latest_revision_number.saturating_add(1);
    turn.update(routine.clone());
    turn.insert(RoutineRevision {
        id: routine.latest_revision_id,
        routine_id: routine.id,
        revision_number: routine.latest_revision_number,
        snapshot: RoutineSnapshot { version: 1, routine: routine.clone(), triggers: triggers.clone() },
        change_summary: summary.to_owned(),
        created_by_user_id: turn.actor.user(),
        created_at: turn.now,
    });
    Ok(setup)
}
