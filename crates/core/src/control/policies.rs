//! Approval policies: saving them, and finding the one that applies.

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use super::input::{MAX_NAME, changes, line, nullable, overwrite};
use super::{
    Action, AgentBrief, ApprovalType, Cents, Decided, Diff, Effect, FollowUp, Issue, Policy, PolicyId,
    Refusal, Removal, RequiredApprover, Terms, Trigger, Turn, authorize, prose,
};
use crate::condition::Type::{Number, Text};
use crate::condition::{Condition, Type, Value, Values};
use crate::control::ripples::Ripple;
use crate::escalation::Stance;
use crate::policy::{self, governing};

const MAX_POLICIES: usize = 200;
const ANY_TYPE: &str = "*";

/// Each changed path, on a line of its own and after a `/`.
const PATHS: &str = "paths";
const OF_CHANGES: [(&str, Type); 3] = [("files_changed", Number), ("lines_changed", Number), (PATHS, Text)];

/// `trigger` is required for a new policy. Each field may also be written in snake case.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PolicyFields {
    /// `issue_started`, `issue_resolved` or `action_requested`.
    pub trigger: Option<Trigger>,
    /// Empty means always.
    #[serde(default, deserialize_with = "nullable")]
    pub condition: Option<Option<String>>,
    #[serde(alias = "required_approver")]
    pub required_approver: Option<RequiredApprover>,
    #[serde(alias = "approval_type")]
    pub approval_type: Option<String>,
    #[serde(default, deserialize_with = "nullable", alias = "approver_condition")]
    pub approver_condition: Option<Option<String>>,
}

impl PolicyFields {
    /// As a whole policy, so that what is left out goes back to its default.
    #[must_use]
    pub fn whole(self) -> Self {
        Self {
            trigger: self.trigger.or(Some(Trigger::Manual)),
            condition: Some(self.condition.flatten()),
            required_approver: self.required_approver.or(Some(RequiredApprover::Manager)),
            approval_type: Some(self.approval_type.unwrap_or_default()),
            approver_condition: Some(self.approver_condition.flatten()),
        }
    }
}

/// What a condition may use. `about_approver` adds what an `approver_condition` may.
pub fn variables(trigger: Trigger, about_approver: bool) -> Vec<(&'static str, Type)> {
    let mut variables = vec![("agent_name", Text), ("agent_role", Text)];
    if trigger == Trigger::ActionRequested {
        variables.extend([("action", Text), ("amount_cents", Number)]);
    } else {
        variables.extend([("title", Text), ("priority", Text), ("estimate_cents", Number)]);
    }
    if trigger == Trigger::IssueResolved {
        variables.extend([("result_word_count", Number), ("cost_cents", Number)]);
        variables.extend(OF_CHANGES);
    }
    if about_approver {
        variables.extend([("approver_name", Text), ("approver_role", Text)]);
    }
    variables
}

fn check_condition(field: &str, source: &str, variables: &[(&str, Type)]) -> Decided<()> {
    Condition::parse(source, variables).map(drop).map_err(|error| {
        let names: Vec<_> = variables.iter().map(|&(name, _)| name).collect();
        let message =
            format!("`{field}` is not valid. {error} The variables on offer are: {}.", names.join(", "));
        Refusal::invalid("invalid_condition", message)
            .with("field", field)
            .with("position", error.position)
            .with("variables", names)
    })
}

/// The `approvalType` of a policy that names none. None for what triggers no policy.
fn usual_type(trigger: Trigger) -> Option<&'static str> {
    match trigger {
        Trigger::IssueStarted => Some("start_review"),
        Trigger::IssueResolved => Some("result_review"),
        Trigger::ActionRequested => Some(ANY_TYPE),
        Trigger::Manual | Trigger::System => None,
    }
}

fn filled(mut policy: Policy, fields: PolicyFields) -> Decided<Policy> {
    let (old_trigger, old_type) = (policy.trigger, policy.approval_type.clone());
    overwrite!(policy, fields, trigger, required_approver, approval_type, approver_condition);
    policy.condition = fields.condition.map_or(policy.condition, Option::unwrap_or_default);
    // Under one trigger the type says which requests a policy applies to, and under the others it names its own.
    let changes_meaning = [old_trigger, policy.trigger].contains(&Trigger::ActionRequested);
    let is_outdated = changes_meaning || usual_type(old_trigger) == Some(&old_type);
    if policy.trigger != old_trigger && policy.approval_type == old_type && is_outdated {
        policy.approval_type.clear();
    }
    let usual_type = usual_type(policy.trigger).ok_or_else(|| {
        Refusal::field("trigger", "must be `issue_started`, `issue_resolved` or `action_requested`.")
    })?;
    let named = Some(policy.approval_type.as_str()).filter(|name| !name.trim().is_empty());
    let kind = ApprovalType::from(line("approvalType", named.unwrap_or(usual_type), MAX_NAME)?);
    if policy.trigger != Trigger::ActionRequested
        && (!matches!(kind, ApprovalType::Other(_)) || kind.as_str() == ANY_TYPE)
    {
        return Err(Refusal::field(
            "approvalType",
            format_args!("must be a name of your own for this trigger, such as `{usual_type}`."),
        ));
    }
    policy.approval_type = kind.into();
    check_condition("condition", &policy.condition, &variables(policy.trigger, false))?;
    policy.approver_condition = policy.approver_condition.filter(|source| !source.trim().is_empty());
    check_condition(
        "approverCondition",
        policy.approver_condition.as_deref().unwrap_or_default(),
        &variables(policy.trigger, true),
    )?;
    Ok(policy)
}

/// A policy about starting applies at once to the tasks that have yet to.
fn follow(turn: &mut Turn, policy: &Policy) {
    if policy.trigger == Trigger::IssueStarted {
        turn.then(FollowUp::Spread(Ripple::SettleAll));
    }
}

pub fn create(turn: &mut Turn, existing: &[Policy], fields: PolicyFields) -> Decided<PolicyId> {
    authorize(&turn.actor, Action::ChangePolicies)?;
    if existing.len() >= MAX_POLICIES {
        return Err(Refusal::invalid(
            "limit_exceeded",
            format_args!("A company has at most {MAX_POLICIES} policies. Join some with `or`."),
        ));
    }
    let id = turn.new_id();
    let blank = Policy {
        id,
        company_id: turn.company.id,
        trigger: Trigger::Manual,
        condition: String::new(),
        required_approver: RequiredApprover::Manager,
        approval_type: String::new(),
        approver_condition: None,
        created_at: turn.now,
        updated_at: turn.now,
    };
    let policy = filled(blank, fields)?;
    turn.log("policy.created", id, json!(policy));
    follow(turn, &policy);
    turn.insert(policy);
    Ok(id)
}

pub fn update(turn: &mut Turn, before: &Policy, fields: PolicyFields) -> Decided<()> {
    authorize(&turn.actor, Action::ChangePolicies)?;
    let policy = Policy { updated_at: turn.now, ..filled(before.clone(), fields)? };
    turn.log("policy.updated", policy.id, json!({"changes": changes(before, &policy)}));
    follow(turn, &policy);
    turn.update(policy);
    Ok(())
}

/// Requests that it has opened stay as they are.
pub fn delete(turn: &mut Turn, policy: &Policy) -> Decided<()> {
    authorize(&turn.actor, Action::ChangePolicies)?;
    turn.log("policy.deleted", policy.id, json!(policy));
    turn.push(Effect::Remove(Removal::Policy(policy.id)));
    Ok(())
}

impl Policy {
    /// Whether it can be judged only once a task's files are saved.
    pub(super) fn reads_changes(&self) -> bool {
        let mut others = variables(self.trigger, false);
        others.retain(|variable| !OF_CHANGES.contains(variable));
        self.trigger == Trigger::IssueResolved && Condition::parse(&self.condition, &others).is_err()
    }

    fn as_rule(&self) -> policy::Policy<'_> {
        // Under any other trigger, `approval_type` names the request that it opens, and limits nothing.
        let limited = self.trigger == Trigger::ActionRequested && self.approval_type != ANY_TYPE;
        policy::Policy::new(self.required_approver)
            .with_action(limited.then_some(self.approval_type.as_str()))
            .with_condition(&self.condition)
            .with_approver_condition(self.approver_condition.as_deref())
    }
}

/// Something that an agent does, as policies see it.
#[derive(Debug, Clone)]
pub struct Occasion {
    trigger: Trigger,
    values: Values,
}

/// What a policy demands of an occasion.
#[derive(Debug, Clone)]
pub struct Ruling {
    pub trigger: Trigger,
    pub kind: ApprovalType,
    pub terms: Terms,
}

impl Occasion {
    fn new(trigger: Trigger, agent: &AgentBrief) -> Self {
        Self { trigger, values: Values::new() }
            .with("agent_name", agent.name.as_str())
            .with("agent_role", agent.role.as_str())
    }

    fn with(self, name: &str, value: impl Into<Value>) -> Self {
        Self { values: self.values.with(name, value), ..self }
    }

    fn about(self, issue: &Issue) -> Self {
        let estimate = issue.estimate_cents.unwrap_or_default().0 as f64;
        self.with("title", issue.title.as_str())
            .with("priority", issue.priority.as_str())
            .with("estimate_cents", estimate)
    }

    pub fn start(agent: &AgentBrief, issue: &Issue) -> Self {
        Self::new(Trigger::IssueStarted, agent).about(issue)
    }

    /// `delivered` counts the words of its documents and attachments, if that is known.
    pub fn resolution(
        agent: &AgentBrief,
        issue: &Issue,
        cost: Cents,
        diff: &Diff,
        delivered: Option<u32>,
    ) -> Self {
        let paths = diff.files.iter().flat_map(|file| file.old_path.iter().chain([&file.path]));
        let paths: String = paths.flat_map(|path| ["/", path, "\n"]).collect();
        let words = prose::word_count(issue.result.as_deref().unwrap_or_default()) as f64;
        let mut occasion = Self::new(Trigger::IssueResolved, agent)
            .about(issue)
            .with("cost_cents", cost.as_f64())
            .with("files_changed", f64::from(diff.files_changed))
            .with("lines_changed", f64::from(diff.additions) + f64::from(diff.deletions));
        if let Some(delivered) = delivered {
            occasion = occasion.with("result_word_count", words + f64::from(delivered));
        }
        if diff.lists_every_file() { occasion.with(PATHS, paths.as_str()) } else { occasion }
    }

    pub fn action(agent: &AgentBrief, kind: &ApprovalType, amount: Cents) -> Self {
        Self::new(Trigger::ActionRequested, agent)
            .with("action", kind.as_str())
            .with("amount_cents", amount.as_f64())
    }

    /// Of the policies that match, the one that demands the most; of equals, the oldest.
    pub fn ruling(&self, policies: &[Policy]) -> Option<Ruling> {
        let action = match self.values.get("action") {
            Some(Value::Text(action)) => Some(action.as_str()),
            _ => None,
        };
        let triggered = policies.iter().filter(|policy| policy.trigger == self.trigger);
        let rules = triggered.map(|policy| (policy, policy.as_rule()));
        let mut known = variables(self.trigger, false);
        // A condition on what is not known cannot be parsed, and so its policy applies.
        known.retain(|(name, _)| self.values.get(name).is_some());
        let (policy, _) = governing(rules, action, &known, &self.values)?;
        let terms = Terms {
            required_approver: policy.required_approver,
            approver_condition: policy.approver_condition.clone(),
            values: Values::new(),
        };
        Some(self.under(policy.approval_type.clone().into(), terms))
    }

    /// The same demands as an earlier request had, for this occasion.
    pub(super) fn under(&self, kind: ApprovalType, terms: Terms) -> Ruling {
        Ruling { trigger: self.trigger, kind, terms: Terms { values: self.values.clone(), ..terms } }
    }
}

impl Terms {
    /// What each agent can do about a request with these terms.
    pub(super) fn stances(&self, trigger: Trigger) -> impl FnMut(&AgentBrief) -> Stance {
        let authority = policy::Policy::new(self.required_approver)
            .with_approver_condition(self.approver_condition.as_deref())
            .authority(&variables(trigger, true));
        move |agent| {
            let values = self.values.clone().with("approver_name", agent.name.as_str());
            authority.stance(&values.with("approver_role", agent.role.as_str()))
        }
    }
}
