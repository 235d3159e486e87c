//! Which policy applies, and who has the authority to approve under it.

use crate::condition::{Condition, Type, Values};
use crate::escalation::{Passed, Stance};

words! {
    /// How high a request has to go. Of several policies that match, the greatest wins.
    #[derive(Default, PartialOrd, Ord)]
    #[non_exhaustive]
    pub enum RequiredApprover {
        /// The nearest manager that can decide.
        #[default]
        Manager = "manager",
        /// Only a root.
        Ceo = "ceo",
        /// No agent.
        Human = "human",
    }
}

/// The part of a policy that routing needs. The default lets any manager decide.
///
/// ```
/// use paperclip_core::condition::{Condition, Type, Values};
/// use paperclip_core::escalation::{Reviewer, route};
/// use paperclip_core::org::{Member, OrgGraph};
/// use paperclip_core::policy::{Authority, RequiredApprover};
///
/// let org = OrgGraph::from_iter([Member::root("ceo"), Member::under("cto", "ceo"), Member::under("dev", "cto")]);
/// let small = Condition::parse("cents <= 5000", &[("cents", Type::Number)]).unwrap();
/// let authority = Authority::new(RequiredApprover::Manager, Some(small));
/// let spending = |cents: f64| Values::new().with("cents", cents);
///
/// assert_eq!(route(&org, &"dev", |_| authority.stance(&spending(5000.0))).reviewer, Reviewer::Agent("cto"));
/// assert_eq!(route(&org, &"dev", |_| authority.stance(&spending(5001.0))).reviewer, Reviewer::Agent("ceo"));
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Authority {
    required: RequiredApprover,
    condition: Option<Condition>,
}

impl Authority {
    /// `condition`, if there is one, must hold of a manager for it to decide.
    pub fn new(required: RequiredApprover, condition: Option<Condition>) -> Self {
        Self { required, condition }
    }

    /// What an agent can do, given the values that describe it and the request.
    pub fn stance(&self, values: &Values) -> Stance {
        match self.required {
            RequiredApprover::Human => Stance::Excused(Passed::LacksAuthority),
            RequiredApprover::Manager
                if self.condition.as_ref().is_none_or(|condition| condition.holds(values)) =>
            {
                Stance::Decides
            }
            RequiredApprover::Manager | RequiredApprover::Ceo => Stance::LacksAuthority,
        }
    }
}

/// A policy, with its conditions as the text in which they are stored. The default always applies, and lets
/// any manager decide.
///
/// Check a condition with [`Condition::parse`] when it is saved. One that does not parse here errs on the side
/// of review: the policy applies, or no agent has authority.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Policy<'a> {
    required: RequiredApprover,
    action: Option<&'a str>,
    condition: &'a str,
    approver_condition: Option<&'a str>,
}

impl<'a> Policy<'a> {
    /// A policy that always applies.
    pub fn new(required: RequiredApprover) -> Self {
        Self { required, ..Self::default() }
    }

    /// Limits it to the action of this name, in any letter case. `None` is every action.
    #[must_use]
    pub fn with_action(self, action: Option<&'a str>) -> Self {
        Self { action, ..self }
    }

    /// Limits it to the occasions of which this holds.
    #[must_use]
    pub fn with_condition(self, condition: &'a str) -> Self {
        Self { condition, ..self }
    }

    /// Lets a manager decide only if this holds of it.
    #[must_use]
    pub fn with_approver_condition(self, approver_condition: Option<&'a str>) -> Self {
        Self { approver_condition, ..self }
    }

    /// Who may decide under it. `variables` are those that its approver condition may use.
    pub fn authority(&self, variables: &[(&str, Type)]) -> Authority {
        match self.approver_condition.map(|source| Condition::parse(source, variables)).transpose() {
            Ok(condition) => Authority::new(self.required, condition),
            Err(_) => Authority::new(RequiredApprover::Human, None),
        }
    }

    fn applies(&self, action: Option<&str>, variables: &[(&str, Type)], values: &Values) -> bool {
        if self.action.is_some_and(|own| !action.is_some_and(|action| action.eq_ignore_ascii_case(own))) {
            return false;
        }
        Condition::parse(self.condition, variables).map_or(true, |condition| condition.holds(values))
    }

    fn demands(&self) -> (RequiredApprover, bool) {
        (self.required, self.approver_condition.is_some())
    }
}

/// Of the `policies` that apply, the one that demands the most, with the id that it was given.
///
/// The highest [`RequiredApprover`] demands the most, and then one with an approver condition. Of equals the
/// first wins, so give them oldest first. `action` is the name of what is asked for, if it has one.
///
/// ```
/// use paperclip_core::condition::{Type, Values};
/// use paperclip_core::policy::{Policy, RequiredApprover::*, governing};
///
/// let policies = [
///     ("spending", Policy::new(Manager).with_action(Some("spend"))),
///     ("large sums", Policy::new(Human).with_condition("cents > 5000")),
/// ];
/// let winner = |action, cents: f64| {
///     let values = Values::new().with("cents", cents);
///     governing(policies, Some(action), &[("cents", Type::Number)], &values).map(|(id, _)| id)
/// };
/// assert_eq!(winner("spend", 5000.0), Some("spending"));
/// assert_eq!(winner("spend", 5001.0), Some("large sums"));
/// assert_eq!(winner("deploy", 0.0), None);
/// ```
pub fn governing<'a, Id>(
    policies: impl IntoIterator<Item = (Id, Policy<'a>)>,
    action: Option<&str>,
    variables: &[(&str, Type)],
    values: &Values,
) -> Option<(Id, Policy<'a>)> {
    let mut winner: Option<(Id, Policy<'a>)> = None;
    for (id, policy) in policies {
        let demands_more = winner.as_ref().is_none_or(|(_, best)| policy.demands() > best.demands());
        if demands_more && policy.applies(action, variables, values) {
            winner = Some((id, policy));
        }
    }
    winner
}
