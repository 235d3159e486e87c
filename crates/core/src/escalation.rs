//! Where a request goes on its way up `reports_to`.

use std::hash::Hash;

use crate::org::{AgentStatus, OrgGraph};

words! {
    /// Why a request passed an agent by.
    #[non_exhaustive]
    pub enum Passed {
        /// Nobody reviews their own request.
        Requester = "requester",
        /// The agent is paused, terminated, pending approval or on an invalid chain.
        NotInvokable = "not_invokable",
        /// The agent's runs keep failing.
        InError = "in_error",
        /// The policy gives the agent no authority over this request.
        LacksAuthority = "lacks_authority",
        /// The agent passed the request up.
        PassedUp = "passed_up",
        /// The agent let its time run out.
        TimedOut = "timed_out",
        /// The agent ran, and did not decide.
        Unanswered = "unanswered",
        /// An earlier escalation of the same task got this far.
        AskedBefore = "asked_before",
    }
}

/// What one agent can do about a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stance {
    /// It may decide.
    Decides,
    /// A human decides in its place, and the walk stops here.
    HumanDecides,
    /// It may not decide, unless it is the root.
    LacksAuthority,
    /// It has had its turn.
    Excused(Passed),
}

/// Who has to decide.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reviewer<Id> {
    /// This agent.
    Agent(Id),
    /// A human, in the place of this agent.
    Human(Id),
    /// The board, because nobody was left.
    Board,
}

/// A request's way up the org.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Route<Id> {
    /// Where it ends.
    pub reviewer: Reviewer<Id>,
    /// Each agent passed over, from the requester up.
    pub passed: Vec<(Id, Passed)>,
}

/// Walks up from `requester` to the first agent that can decide, or to a human.
///
/// ```
/// use paperclip_core::escalation::{Passed, Reviewer, Stance, route};
/// use paperclip_core::org::{AgentStatus, Member, OrgGraph};
///
/// let org = OrgGraph::from_iter([
///     Member::root("ceo"),
///     Member::under("cto", "ceo").with_status(AgentStatus::Paused),
///     Member::under("dev", "cto"),
/// ]);
/// let way = route(&org, &"dev", |_| Stance::Decides);
/// assert_eq!(way.reviewer, Reviewer::Agent("ceo"));
/// assert_eq!(way.passed, [("dev", Passed::Requester), ("cto", Passed::NotInvokable)]);
/// assert_eq!(route(&org, &"ceo", |_| Stance::Decides).reviewer, Reviewer::Board);
/// ```
pub fn route<Id: Clone + Eq + Hash>(
    org: &OrgGraph<Id>,
    requester: &Id,
    mut stance: impl FnMut(&Id) -> Stance,
) -> Route<Id> {
    let above = org.chain_of_command(requester);
    let statuses: Vec<_> = above.iter().map(|agent| org.status(agent)).collect();
    // A fault spoils the chain of everyone beneath it, so only the stretch above the highest one counts.
    let highest_terminated = statuses.iter().rposition(|&status| status == Some(AgentStatus::Terminated));
    let rooted = above.last().is_some_and(|top| org.chain_health(top).fault.is_none());

    let mut passed = Vec::new();
    if stance(requester) == Stance::HumanDecides {
        return Route { reviewer: Reviewer::Human(requester.clone()), passed };
    }
    passed.push((requester.clone(), Passed::Requester));
    let root = above.len().saturating_sub(1);
    for (index, (agent, status)) in above.into_iter().zip(statuses).enumerate() {
        let invokable = rooted
            && highest_terminated.is_none_or(|terminated| index > terminated)
            && status.is_some_and(AgentStatus::is_invokable);
        let why = match stance(&agent) {
            Stance::HumanDecides => return Route { reviewer: Reviewer::Human(agent), passed },
            Stance::Excused(why) => why,
            _ if !invokable => Passed::NotInvokable,
            _ if status == Some(AgentStatus::Error) => Passed::InError,
            Stance::LacksAuthority if index != root => Passed::LacksAuthority,
            Stance::Decides | Stance::LacksAuthority => {
                return Route { reviewer: Reviewer::Agent(agent), passed };
            }
        };
        passed.push((agent, why));
    }
    Route { reviewer: Reviewer::Board, passed }
}
