//! The `reports_to` graph.
//!
//! The graph takes whatever it is given, loops and missing managers included, because people edit the
//! org with SQL. No walk here recurses or can hang.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::hash::Hash;

use petgraph::Direction::{Incoming, Outgoing};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Bfs, Reversed, Walker};

use crate::words::arrows;

words! {
    /// Where an agent stands.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum AgentStatus {
        /// Ready for work.
        #[default]
        Idle = "idle",
        /// The same as idle.
        Active = "active",
        /// Has a live run.
        Running = "running",
        /// Its runs keep failing, so none starts until the board steps in.
        Error = "error",
        /// Its work is held.
        Paused = "paused",
        /// A hire that the board has not approved.
        PendingApproval = "pending_approval",
        /// Gone for good.
        Terminated = "terminated",
    }
}

impl AgentStatus {
    /// Whether the agent is a member of the company: approved, and not terminated.
    pub fn is_employed(self) -> bool {
        !matches!(self, Self::PendingApproval | Self::Terminated)
    }

    /// Whether an agent with this status is invokable, given a valid chain.
    pub fn is_invokable(self) -> bool {
        self.is_employed() && self != Self::Paused
    }
}

/// One agent's place in the org.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member<Id> {
    id: Id,
    reports_to: Option<Id>,
    status: AgentStatus,
}

impl<Id> Member<Id> {
    /// An idle agent, with or without a manager.
    pub fn new(id: Id, reports_to: Option<Id>) -> Self {
        Self { id, reports_to, status: AgentStatus::Idle }
    }

    /// An idle agent with no manager.
    pub fn root(id: Id) -> Self {
        Self::new(id, None)
    }

    /// An idle agent that reports to `manager`.
    pub fn under(id: Id, manager: Id) -> Self {
        Self::new(id, Some(manager))
    }

    /// The same agent with another status.
    #[must_use]
    pub fn with_status(self, status: AgentStatus) -> Self {
        Self { status, ..self }
    }
}

/// A move that would make an agent its own manager, however indirectly.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "Circular hierarchy detected: {}. Choose a manager who is not beneath this agent, or move that manager first.",
    arrows(path)
)]
#[non_exhaustive]
pub struct ReportingCycle<Id: Display> {
    /// The loop, from the moved agent up through its managers and back to it.
    pub path: Vec<Id>,
}

/// What makes a chain invalid.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChainFault<Id> {
    /// This ancestor is terminated.
    TerminatedAncestor(Id),
    /// The chain names this manager, who does not exist.
    MissingManager(Id),
    /// The chain comes back to this agent.
    Cycle(Id),
}

/// The state of the chain above one agent.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChainHealth<Id> {
    /// The nearest fault. A chain with one is invalid, and its agent cannot run.
    pub fault: Option<ChainFault<Id>>,
    /// Paused ancestors, nearest first. They block nothing, but cannot answer an escalation.
    pub paused_ancestors: Vec<Id>,
}

/// The short form of a [`ChainHealth`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ChainSummary<Id> {
    /// The nearest fault. All the agents on one loop, and beneath it, name the same member of it.
    pub fault: Option<ChainFault<Id>>,
    /// The nearest paused ancestor, if the chain is valid.
    pub nearest_paused: Option<Id>,
}

/// What an agent's termination or deletion moves.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Departure<Id> {
    /// Who gets the leaver's open tasks and reports.
    pub heir: Option<Id>,
    /// Each agent whose manager changes, with the new manager.
    pub moves: Vec<(Id, Option<Id>)>,
}

/// Why an agent cannot succeed a leaver.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum UnfitSuccessor {
    /// The leaver was named.
    #[error("An agent cannot be its own successor. Name another agent, or none.")]
    IsTheLeaver,
    /// It is unknown, terminated or pending approval.
    #[error(
        "The successor is not a working member of this company. Name an approved agent that is not terminated."
    )]
    NotEmployed,
    /// It could not run the work that it inherits.
    #[error(
        "The successor would be on an invalid org chain. Repair that chain first, or name another agent."
    )]
    InvalidChain,
}

#[derive(Debug, Clone)]
struct Node<Id> {
    id: Id,
    /// None for a manager that somebody names but that was never added.
    status: Option<AgentStatus>,
}

/// Agents and their managers. It may hold a whole company, or only the chains that a question needs.
#[derive(Debug, Clone)]
pub struct OrgGraph<Id> {
    /// Each edge leads from a report to its manager.
    graph: DiGraph<Node<Id>, ()>,
    nodes: HashMap<Id, NodeIndex>,
}

impl<Id> Default for OrgGraph<Id> {
    fn default() -> Self {
        Self { graph: DiGraph::default(), nodes: HashMap::new() }
    }
}

impl<Id: Clone + Eq + Hash> FromIterator<Member<Id>> for OrgGraph<Id> {
    fn from_iter<I: IntoIterator<Item = Member<Id>>>(members: I) -> Self {
        let mut org = Self::default();
        for member in members {
            org.insert(member);
        }
        org
    }
}

impl<Id: Clone + Eq + Hash> OrgGraph<Id> {
    /// Adds an agent, or replaces the one with its id. This checks nothing: see [`Self::check_move`].
    pub fn insert(&mut self, member: Member<Id>) {
        let node = self.node(member.id);
        self.graph[node].status = Some(member.status);
        let manager = member.reports_to.map(|manager| self.node(manager));
        if manager == self.manager_of(node) {
            return;
        }
        if let Some(edge) = self.graph.first_edge(node, Outgoing) {
            self.graph.remove_edge(edge);
        }
        if let Some(manager) = manager {
            self.graph.add_edge(node, manager, ());
        }
    }

    /// An agent's status, if it is in the graph.
    pub fn status(&self, agent: &Id) -> Option<AgentStatus> {
        self.graph[*self.nodes.get(agent)?].status
    }

    /// An agent's managers, nearest first, each once.
    ///
    /// ```
    /// # use paperclip_core::org::{Member, OrgGraph};
    /// let org = OrgGraph::from_iter([Member::root(1), Member::under(2, 1), Member::under(3, 2)]);
    /// assert_eq!(org.chain_of_command(&3), [2, 1]);
    /// ```
    pub fn chain_of_command(&self, agent: &Id) -> Vec<Id> {
        let above = self.climb(agent).into_iter().skip(1).map(|node| &self.graph[node]);
        above.filter(|node| node.status.is_some()).map(|node| node.id.clone()).collect()
    }

    /// Whether `manager` is in `agent`'s chain of command.
    pub fn is_above(&self, manager: &Id, agent: &Id) -> bool {
        self.climb(agent).iter().skip(1).any(|&node| self.graph[node].id == *manager)
    }

    /// Everyone beneath an agent, level by level.
    ///
    /// ```
    /// # use paperclip_core::org::{Member, OrgGraph};
    /// let org = OrgGraph::from_iter([Member::root(1), Member::under(2, 1), Member::under(3, 2)]);
    /// assert_eq!(org.subtree(&1), [2, 3]);
    /// ```
    pub fn subtree(&self, agent: &Id) -> Vec<Id> {
        let Some(&top) = self.nodes.get(agent) else { return Vec::new() };
        let downwards = Reversed(&self.graph);
        Bfs::new(downwards, top).iter(downwards).skip(1).map(|node| self.graph[node].id.clone()).collect()
    }

    /// The chart from top to bottom: each agent with its depth, a manager before its reports.
    ///
    /// Terminated agents are left out, and their reports appear as roots. A loop is cut at one of its
    /// members, so that nobody disappears.
    pub fn chart(&self) -> Vec<(Id, usize)> {
        let shown = |node: NodeIndex| self.graph[node].status.is_some_and(|s| s != AgentStatus::Terminated);
        let is_root = |node: NodeIndex| !self.manager_of(node).is_some_and(shown);
        let roots = self.graph.node_indices().filter(|&node| is_root(node));
        let mut seen = vec![false; self.graph.node_count()];
        let mut chart = Vec::new();
        for start in roots.chain(self.graph.node_indices()) {
            if seen[start.index()] || !shown(start) {
                continue;
            }
            let top = if is_root(start) { None } else { self.climb(&self.graph[start].id).pop() };
            let mut stack = vec![(top.unwrap_or(start), 0)];
            while let Some((node, depth)) = stack.pop() {
                if shown(node) && !std::mem::replace(&mut seen[node.index()], true) {
                    chart.push((self.graph[node].id.clone(), depth));
                    stack.extend(
                        self.graph.neighbors_directed(node, Incoming).map(|report| (report, depth + 1)),
                    );
                }
            }
        }
        chart
    }

    /// Refuses to put `agent` under `manager` if that would close a loop.
    ///
    /// ```
    /// # use paperclip_core::org::{Member, OrgGraph};
    /// let org = OrgGraph::from_iter([Member::root(1), Member::under(2, 1), Member::under(3, 2)]);
    /// assert!(org.check_move(&3, &1).is_ok());
    /// assert_eq!(org.check_move(&1, &3).unwrap_err().path, [1, 3, 2, 1]);
    /// ```
    pub fn check_move(&self, agent: &Id, manager: &Id) -> Result<(), ReportingCycle<Id>>
    where
        Id: Display,
    {
        if agent == manager {
            return Err(ReportingCycle { path: vec![agent.clone(), agent.clone()] });
        }
        let above = self.climb(manager);
        let ids = above.iter().map(|&node| &self.graph[node].id);
        match ids.clone().position(|id| id == agent) {
            Some(end) => {
                Err(ReportingCycle { path: [agent].into_iter().chain(ids.take(end + 1)).cloned().collect() })
            }
            None => Ok(()),
        }
    }

    /// The state of the chain above an agent.
    ///
    /// ```
    /// # use paperclip_core::org::{AgentStatus, Member, OrgGraph};
    /// let paused = Member::root("ceo").with_status(AgentStatus::Paused);
    /// let org = OrgGraph::from_iter([paused, Member::under("dev", "ceo")]);
    /// let health = org.chain_health(&"dev");
    /// assert_eq!((health.fault, health.paused_ancestors), (None, vec!["ceo"]));
    /// assert!(org.is_invokable(&"dev"));
    /// ```
    pub fn chain_health(&self, agent: &Id) -> ChainHealth<Id> {
        let path = self.climb(agent);
        let above = || path.iter().skip(1).map(|&node| &self.graph[node]);
        let broken = above().find_map(|node| match node.status {
            None => Some(ChainFault::MissingManager(node.id.clone())),
            Some(AgentStatus::Terminated) => Some(ChainFault::TerminatedAncestor(node.id.clone())),
            Some(_) => None,
        });
        let repeated = path.last().and_then(|&last| self.manager_of(last));
        let paused = above().filter(|node| node.status == Some(AgentStatus::Paused));
        ChainHealth {
            fault: broken.or_else(|| repeated.map(|node| ChainFault::Cycle(self.graph[node].id.clone()))),
            paused_ancestors: paused.map(|node| node.id.clone()).collect(),
        }
    }

    /// The state of every agent's chain, in time that grows with the org however deep it is.
    pub fn chain_summaries(&self) -> HashMap<Id, ChainSummary<Id>> {
        let mut summaries: Vec<Option<ChainSummary<Id>>> = vec![None; self.graph.node_count()];
        let mut climbed = vec![false; self.graph.node_count()];
        for start in self.graph.node_indices() {
            let upwards = std::iter::successors(Some(start), |&node| self.manager_of(node));
            let fresh: Vec<_> =
                upwards.take_while(|node| !std::mem::replace(&mut climbed[node.index()], true)).collect();
            for &node in fresh.iter().rev() {
                let faulty = |fault| ChainSummary { fault: Some(fault), nearest_paused: None };
                summaries[node.index()] = Some(
                    match self
                        .manager_of(node)
                        .map(|manager| (&self.graph[manager], &summaries[manager.index()]))
                    {
                        None => ChainSummary { fault: None, nearest_paused: None },
                        Some((Node { id, status: None }, _)) => {
                            faulty(ChainFault::MissingManager(id.clone()))
                        }
                        Some((Node { id, status: Some(AgentStatus::Terminated) }, _)) => {
                            faulty(ChainFault::TerminatedAncestor(id.clone()))
                        }
                        // The manager has no summary yet only if it lies further down this very climb.
                        Some((Node { id, .. }, None)) => faulty(ChainFault::Cycle(id.clone())),
                        Some((
                            Node { id, status: Some(AgentStatus::Paused) },
                            Some(ChainSummary { fault: None, .. }),
                        )) => ChainSummary { fault: None, nearest_paused: Some(id.clone()) },
                        Some((_, Some(above))) => above.clone(),
                    },
                );
            }
        }
        let known = self.graph.node_weights().zip(summaries).filter(|(node, _)| node.status.is_some());
        known.filter_map(|(node, summary)| Some((node.id.clone(), summary?))).collect()
    }

    /// Whether an agent is known, is not paused, terminated or pending approval, and has a valid chain.
    pub fn is_invokable(&self, agent: &Id) -> bool {
        self.status(agent).is_some_and(AgentStatus::is_invokable) && self.chain_health(agent).fault.is_none()
    }

    /// Works out who inherits from `leaver`: the `successor` if one is named, else its manager.
    ///
    /// A successor from beneath the leaver takes the leaver's place. With no heir, nothing moves.
    ///
    /// ```
    /// # use paperclip_core::org::{Member, OrgGraph};
    /// let team = [Member::under("cto", "ceo"), Member::under("web", "cto"), Member::under("db", "cto")];
    /// let org: OrgGraph<_> = team.into_iter().chain([Member::root("ceo")]).collect();
    /// let departure = org.plan_departure(&"cto", Some(&"db")).unwrap();
    /// assert_eq!(departure.moves, [("db", Some("ceo")), ("web", Some("db"))]);
    /// ```
    pub fn plan_departure(
        &self,
        leaver: &Id,
        successor: Option<&Id>,
    ) -> Result<Departure<Id>, UnfitSuccessor> {
        let employed = |agent: &Id| self.status(agent).is_some_and(AgentStatus::is_employed);
        let node = self.nodes.get(leaver).copied();
        // On a loop the leaver's manager is also beneath it, and cannot take anything over.
        let manager = node.and_then(|node| self.manager_of(node)).map(|node| &self.graph[node].id);
        let manager = manager.filter(|&manager| manager != leaver && !self.is_above(leaver, manager));
        let mut moves = Vec::new();
        let heir = match successor {
            None => manager.filter(|&manager| employed(manager)),
            Some(successor) if successor == leaver => return Err(UnfitSuccessor::IsTheLeaver),
            Some(successor) if !employed(successor) => return Err(UnfitSuccessor::NotEmployed),
            Some(successor) => {
                let promoted = self.is_above(leaver, successor);
                let top = if promoted { manager } else { Some(successor) };
                if top.is_some_and(|top| !employed(top) || self.chain_health(top).fault.is_some()) {
                    return Err(UnfitSuccessor::InvalidChain);
                }
                moves.extend(promoted.then(|| (successor.clone(), manager.cloned())));
                Some(successor)
            }
        };
        if let (Some(heir), Some(node)) = (heir, node) {
            let reports = self.graph.neighbors_directed(node, Incoming).map(|report| &self.graph[report].id);
            let others = reports.filter(|&report| report != heir && report != leaver);
            moves.extend(others.map(|report| (report.clone(), Some(heir.clone()))));
        }
        Ok(Departure { heir: heir.cloned(), moves })
    }

    fn node(&mut self, id: Id) -> NodeIndex {
        let graph = &mut self.graph;
        *self.nodes.entry(id).or_insert_with_key(|id| graph.add_node(Node { id: id.clone(), status: None }))
    }

    fn manager_of(&self, node: NodeIndex) -> Option<NodeIndex> {
        self.graph.neighbors(node).next()
    }

    /// The agent, then each node above it, once.
    fn climb(&self, agent: &Id) -> Vec<NodeIndex> {
        let mut path = Vec::with_capacity(16);
        let (mut next, mut checkpoint) = (self.nodes.get(agent).copied(), None);
        while let Some(node) = next {
            // Brent's cycle detection: a healthy chain, the usual case, pays for no visited set.
            if checkpoint == Some(node) {
                let mut seen = HashSet::new();
                path.retain(|&node| seen.insert(node));
                break;
            }
            path.push(node);
            if path.len().is_power_of_two() {
                checkpoint = Some(node);
            }
            next = self.manager_of(node);
        }
        path
    }
}
