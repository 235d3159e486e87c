//! Loops among waits. A task waits for its blockers and for its children.

use std::collections::{HashMap, VecDeque};
use std::fmt::Display;
use std::hash::Hash;

use petgraph::graph::{DiGraph, NodeIndex};

use crate::words::arrows;

/// Things that would wait on each other for ever.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "These would wait on each other for ever: {}. A parent waits for its children, so choose another parent or drop a blocker.",
    arrows(path)
)]
#[non_exhaustive]
pub struct WaitCycle<Id: Display> {
    /// The loop, each entry waiting for the next. It starts and ends with the same one.
    pub path: Vec<Id>,
}

/// Refuses `waits`, given as `(waiter, awaited)` pairs, if they make `subject` wait for itself.
///
/// The path in the refusal is a shortest one.
///
/// ```
/// use paperclip_core::waits::check_waits;
///
/// let parent_waits_for_child = ("epic", "step");
/// assert!(check_waits(&"step", [parent_waits_for_child, ("step", "design")]).is_ok());
/// let refusal = check_waits(&"step", [parent_waits_for_child, ("step", "epic")]).unwrap_err();
/// assert_eq!(refusal.path, ["step", "epic", "step"]);
/// ```
pub fn check_waits<Id: Clone + Eq + Hash + Display>(
    subject: &Id,
    waits: impl IntoIterator<Item = (Id, Id)>,
) -> Result<(), WaitCycle<Id>> {
    let mut graph = DiGraph::<Id, ()>::default();
    let mut nodes = HashMap::<Id, NodeIndex>::new();
    for pair in waits {
        let [waiter, awaited] = <[Id; 2]>::from(pair)
            .map(|id| *nodes.entry(id).or_insert_with_key(|id| graph.add_node(id.clone())));
        graph.add_edge(waiter, awaited, ());
    }
    let Some(&start) = nodes.get(subject) else { return Ok(()) };

    let mut reached_from = vec![None; graph.node_count()];
    let mut queue = VecDeque::from([start]);
    while let Some(waiter) = queue.pop_front() {
        for awaited in graph.neighbors(waiter) {
            if awaited == start {
                let backwards = std::iter::successors(Some(waiter), |node| reached_from[node.index()]);
                let mut path: Vec<Id> =
                    [start].into_iter().chain(backwards).map(|node| graph[node].clone()).collect();
                path.reverse();
                return Err(WaitCycle { path });
            }
            if reached_from[awaited.index()].is_none() {
                reached_from[awaited.index()] = Some(waiter);
                queue.push_back(awaited);
            }
        }
    }
    Ok(())
}
