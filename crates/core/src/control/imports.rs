//! What becomes of a package's parts in a company that may have some of them already.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::agents::{name_key, url_key};
use super::goals::{CEO_ROLE, is_ceo_role};
use super::{
    Agent, AgentId, CompanyId, Decided, Goal, GoalId, IssueId, IssueStatus, Project, ProjectId, Refusal,
    RoutineId, SkillId, Timestamp, Uuid,
};

/// An import that has written no slice for this long has lost its server, and is undone.
pub const ABANDONED_AFTER: Duration = Duration::from_secs(60);

/// A record that an import has made.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Made {
    Company(CompanyId),
    Skill(SkillId),
    Agent(AgentId),
    Goal(GoalId),
    Project(ProjectId),
    Task(IssueId),
    Routine(RoutineId),
}

/// One transaction of a large import that has not finished.
#[derive(Debug, Clone, PartialEq)]
pub struct Slice {
    pub id: Uuid,
    pub import_id: Uuid,
    pub company_id: CompanyId,
    /// Oldest first.
    pub made: Vec<Made>,
    pub created_at: Timestamp,
}

/// An import goes on only while the slice that it `wrote` last is still its `latest`.
pub fn check_not_given_up(latest: Option<&Slice>, wrote: Uuid) -> Decided<()> {
    if latest.is_some_and(|latest| latest.id == wrote) {
        return Ok(());
    }
    Err(Refusal::conflict(
        "import_undone",
        "The import stood still for too long, and is being undone. Send it again.",
    ))
}

/// For a repeated request, whose first may still be undone.
pub fn check_has_finished(has_slices: bool) -> Decided<()> {
    if has_slices {
        return Err(Refusal::conflict(
            "import_under_way",
            "An import into this company is still under way. Send this again later.",
        ));
    }
    Ok(())
}

/// What becomes of an agent or a project whose name the company already has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Collision {
    #[default]
    Rename,
    Skip,
    /// It is refused.
    Replace,
}

/// What becomes of one part. Each function here returns one for each part, in their order.
#[derive(Debug, Clone, PartialEq)]
pub enum Arrival<New> {
    /// This record of the company's stands in for it.
    Skip {
        id: Uuid,
        name: String,
    },
    Create(New),
}

/// `incoming` has each agent's name and the role that it asks for, the likeliest leader first. A new agent
/// comes with the role that it gets. A name that is taken is numbered later, as any new agent's is.
pub fn agents<'a>(
    collision: Collision,
    present: &[Agent],
    has_ceo: bool,
    incoming: impl IntoIterator<Item = (&'a str, Option<&'a str>)>,
) -> Vec<Arrival<Option<&'a str>>> {
    let present: HashMap<_, _> = present.iter().map(|agent| (name_key(&agent.name), agent)).collect();
    let mut arrivals = Vec::new();
    for (name, role) in incoming {
        arrivals.push(match present.get(&name_key(name)) {
            Some(twin) if collision == Collision::Skip => {
                Arrival::Skip { id: twin.id.0, name: twin.name.clone() }
            }
            // A company keeps its CEO.
            _ if has_ceo && role.is_some_and(is_ceo_role) => Arrival::Create(None),
            _ => Arrival::Create(role),
        });
    }
    let brings_ceo =
        arrivals.iter().any(|arrival| matches!(arrival, Arrival::Create(Some(role)) if is_ceo_role(role)));
    let leader = arrivals.iter_mut().find(|arrival| matches!(arrival, Arrival::Create(_)));
    if let Some(Arrival::Create(role @ None)) = leader
        && !has_ceo
        && !brings_ceo
    {
        *role = Some(CEO_ROLE);
    }
    arrivals
}

/// A goal that the company has is always skipped: two of it would have the CEO do everything twice.
pub fn goals<'a>(present: &[Goal], titles: impl IntoIterator<Item = &'a str>) -> Vec<Arrival<()>> {
    skipping(present.iter().map(|goal| (goal.title.as_str(), goal.id.0)).collect(), titles)
}

/// So is a routine, which would otherwise fire twice.
pub fn routines<'a>(
    present: &[(RoutineId, String)],
    titles: impl IntoIterator<Item = &'a str>,
) -> Vec<Arrival<()>> {
    skipping(present.iter().map(|(id, title)| (title.as_str(), id.0)).collect(), titles)
}

fn skipping<'a>(present: HashMap<&str, Uuid>, titles: impl IntoIterator<Item = &'a str>) -> Vec<Arrival<()>> {
    let arrival = |title: &str| match present.get(title) {
        Some(&id) => Arrival::Skip { id, name: title.to_owned() },
        None => Arrival::Create(()),
    };
    titles.into_iter().map(arrival).collect()
}

/// A new project comes with the name that it gets, which is numbered if it is taken.
pub fn projects<'a>(
    collision: Collision,
    present: &[Project],
    names: impl IntoIterator<Item = &'a str>,
) -> Vec<Arrival<String>> {
    let mut taken: HashSet<_> = present.iter().map(|project| project.url_key.clone()).collect();
    let mut arrivals = Vec::new();
    for name in names {
        let key = url_key(name);
        arrivals.push(match present.iter().find(|project| project.url_key == key) {
            Some(twin) if collision == Collision::Skip => {
                Arrival::Skip { id: twin.id.0, name: twin.name.clone() }
            }
            _ => Arrival::Create(take_free_name(name, &mut taken)),
        });
    }
    arrivals
}

fn take_free_name(wanted: &str, taken: &mut HashSet<String>) -> String {
    let (mut name, mut number) = (wanted.to_owned(), 1_usize);
    while !taken.insert(url_key(&name)) {
        number += 1;
        name = format!("{wanted} {number}");
    }
    name
}

/// A company that exists, which the import goes `into`, keeps its own.
pub fn brings_policies_and_prices(into: Option<CompanyId>) -> bool {
    into.is_none()
}

/// Whether a task would let its agent start between two slices, before it has its blockers. `is_assignee_at_work`
/// holds for an agent that the company had already, since a new one is paused.
pub fn could_start_early(status: Option<IssueStatus>, has_blockers: bool, is_assignee_at_work: bool) -> bool {
    has_blockers && is_assignee_at_work && status.is_none_or(|status| status == IssueStatus::Todo)
}
