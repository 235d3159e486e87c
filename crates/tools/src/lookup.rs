//! From the names that a model uses, and from what its run implies, to records.

use paperclip_core::control::agents::url_key;
use paperclip_core::control::view::IssueView;
use paperclip_core::control::{
    AgentId, Cause, CompanyId, CompanyStatus, GoalId, IssueId, ProjectId, Reference, Refusal, RefusalKind,
    RoutineId, WakeReason,
};
use paperclip_store::{Error, Page, Reader, Result};

use crate::text::Shown;

/// The `company` argument of the board's tools.
#[derive(Clone)]
pub(crate) struct NamedCompany(pub(crate) Option<String>);

/// Gives a record that was not found a sentence that says how to find it.
fn or_say<T>(found: Result<T>, message: impl FnOnce() -> String) -> Result<T> {
    found.map_err(|error| match error {
        Error::Refused(refusal) if refusal.kind == RefusalKind::NotFound => {
            Refusal { message: message(), ..refusal }.into()
        }
        other => other,
    })
}

/// The only one of `all` with this id or name, or with no name given the only one at all.
fn the_one<Id: Copy + ToString>(field: &str, named: Option<&str>, all: &[(Id, String)]) -> Result<Id> {
    let fits = |(id, name): &&(Id, String)| {
        named.is_none_or(|named| named == id.to_string() || url_key(named) == url_key(name))
    };
    let mut fitting = all.iter().filter(fits);
    if let (Some(&(id, _)), None) = (fitting.next(), fitting.next()) {
        return Ok(id);
    }
    let choices: Vec<_> =
        all.iter().take(20).map(|(id, name)| format!("{} ({})", name.quoted(), id.to_string())).collect();
    let problem = if choices.is_empty() {
        "has nothing to name, since there is none yet. Create one first.".to_owned()
    } else {
        format!(
            "must be one of these, by its name or, where that is not unique, its id: {}.",
            choices.join(", ")
        )
    };
    Err(Refusal::field(field, problem).into())
}

impl NamedCompany {
    pub(crate) fn id(&self, reader: &mut Reader) -> Result<CompanyId> {
        if let Some(own) = reader.actor().company() {
            return Ok(own);
        }
        let mut all = reader.companies(Page::first(Page::MAX))?;
        all.retain(|view| self.0.is_some() || view.company.status != CompanyStatus::Archived);
        let all: Vec<_> = all.into_iter().map(|view| (view.company.id, view.company.name)).collect();
        the_one("company", self.0.as_deref(), &all)
    }

    /// `me` is the calling agent, unless another is called that.
    pub(crate) fn agent(&self, reader: &mut Reader, name: &str) -> Result<AgentId> {
        let company = self.id(reader)?;
        let found = reader.agent_id(&name.to_owned().into(), Some(company));
        let own = reader.actor().agent().filter(|_| name.eq_ignore_ascii_case("me"));
        or_say(found.or_else(|error| own.ok_or(error)), || {
            format!("No agent is called {}. Use a name from `get_org`.", name.quoted())
        })
    }

    /// By default the company's only open one. `none` names none.
    pub(crate) fn project(&self, reader: &mut Reader, named: Option<&str>) -> Result<Option<ProjectId>> {
        let company = self.id(reader)?;
        let Some(named) = named else { return reader.only_project(company) };
        let all = reader.projects(company, Page::first(Page::MAX))?.into_iter();
        let all: Vec<_> = all.map(|view| (view.project.id, view.project.name)).collect();
        the_one("project", Some(named), &all)
            .map(Some)
            .or_else(|error| if is_none(named) { Ok(None) } else { Err(error) })
    }

    /// An archived one is found only by its id.
    pub(crate) fn routine(&self, reader: &mut Reader, named: &str) -> Result<RoutineId> {
        if let Ok(id) = named.parse() {
            return Ok(RoutineId(id));
        }
        let all = self.id(reader).and_then(|company| reader.routine_titles(company))?;
        the_one("routine", Some(named), &all)
    }

    /// Whatever its status.
    pub(crate) fn any_goal(&self, reader: &mut Reader, named: Option<&str>) -> Result<GoalId> {
        let all = self.id(reader).and_then(|company| reader.goals(company, Page::ALL))?;
        the_one("goal", named, &all.into_iter().map(|goal| (goal.id, goal.title)).collect::<Vec<_>>())
    }

    /// By default the run's goal, or the only active one.
    pub(crate) fn goal(&self, reader: &mut Reader, named: Option<&str>) -> Result<GoalId> {
        if let Some(own) = reader.actor().run().and_then(|run| run.goal_id).filter(|_| named.is_none()) {
            return Ok(own);
        }
        let company = self.id(reader)?;
        let active = reader.active_goals(company)?.into_iter().map(|goal| (goal.id, goal.title));
        the_one("goal", named, &active.collect::<Vec<_>>())
    }
}

pub(crate) fn is_none(named: &str) -> bool {
    named.eq_ignore_ascii_case("none")
}

pub(crate) fn own_task(reader: &Reader) -> Option<IssueId> {
    reader.actor().run().and_then(|run| run.subject.issue())
}

/// By default, the run's.
pub(crate) fn task(reader: &mut Reader, named: Option<&str>) -> Result<IssueView> {
    let reference = named.map(|name| name.trim().to_owned().into()).or(own_task(reader).map(Reference::Id));
    let reference = reference.ok_or_else(|| {
        Refusal::field(
            "task",
            "is required, since you were not woken for one. Give an identifier from `list_tasks`.",
        )
    })?;
    or_say(reader.issue(&reference), || {
        format!(
            "There is no task {}. Use an identifier from `list_tasks`.",
            named.unwrap_or_default().quoted()
        )
    })
}

pub(crate) fn task_id(reader: &mut Reader, named: Option<&str>) -> Result<IssueId> {
    Ok(task(reader, named)?.row.issue.id)
}

pub(crate) fn task_ids(reader: &mut Reader, named: &[String]) -> Result<Vec<IssueId>> {
    named.iter().map(|name| task_id(reader, Some(name))).collect()
}

/// Why the calling run was woken about a request, if it was for this reason.
pub(crate) fn cause(reader: &Reader, reason: WakeReason) -> Option<Cause> {
    reader.actor().run()?.causes.iter().rfind(|cause| cause.reason == reason).cloned()
}
