//! Who has the authority to approve something.

use crate::condition::{Condition, Values};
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
