//! From what people call a record to the record: a name in any case, an id, or either end of an id.

use std::collections::HashMap;

use anyhow::{Result, bail};
use paperclip_client::Error;
use paperclip_core::control::view::IssueView;
use paperclip_core::control::{
    Agent, AgentBrief, AgentId, Approval, ChatMessage, Company, CompanyId, CompanyStatus, Goal, GoalId,
    Issue, IssueId, Policy, Project, ProjectId, Routine, RoutineTrigger, Secret, Uuid, WorkerToken, goals,
    projects, view,
};
use serde_json::Value;

use crate::connection::of_this_run;
use crate::failure::Failure;
use crate::harmless;
use crate::input::encoded;
use crate::session::{PAGE, Reply, Session};
use crate::wording::{line, short};

/// Fewer digits would too often be meant as a name.
const MIN_DIGITS: usize = 4;

pub(crate) trait Named {
    /// The command that lists them.
    const KIND: &str;

    fn id(&self) -> Uuid;

    fn names(&self) -> Vec<&str>;
}

macro_rules! named {
    ($($record:ty, $kind:literal, [$($name:ident),*];)+) => {$(
        impl Named for $record {
            const KIND: &str = $kind;

            fn id(&self) -> Uuid {
                self.id.into()
            }

            fn names(&self) -> Vec<&str> {
                vec![$(&self.$name),*]
            }
        }
    )+};
}

named! {
    Agent, "agent", [name, url_key];
    Approval, "approval", [];
    ChatMessage, "card", [body];
    Company, "company", [name, issue_prefix];
    Goal, "goal", [title];
    Issue, "task", [title];
    Policy, "policy", [];
    Project, "project", [name, url_key];
    Routine, "routine", [title];
    RoutineTrigger, "routine trigger", [];
    Secret, "secret", [name];
    WorkerToken, "worker token", [name];
    view::RunView, "run", [];
}

pub(crate) fn is_part_of(id: Uuid, wanted: &str) -> bool {
    let (id, wanted) = (id.to_string(), wanted.to_lowercase());
    wanted.len() >= MIN_DIGITS && (id.ends_with(&wanted) || id.starts_with(&wanted))
}

/// The one record that is meant. It never guesses between two.
pub(crate) fn pick<T: Named>(records: Vec<T>, wanted: &str) -> Result<T> {
    let (kind, spelled) = (T::KIND, harmless::text(wanted.trim()));
    let readings: [&dyn Fn(&T) -> bool; 3] = [
        &|record| record.names().contains(&spelled.as_str()),
        &|record| record.names().iter().any(|name| name.to_lowercase() == spelled.to_lowercase()),
        &|record| is_part_of(record.id(), &spelled),
    ];
    let Some(fits) = readings.into_iter().find(|fits| records.iter().any(fits)) else {
        bail!(Failure::NotFound(format!("There is no {kind} `{wanted}`. See `paperclip {kind} list`.")));
    };
    only(
        records.into_iter().filter(fits).collect(),
        &format!("`{wanted}` fits more than one {kind}. Use an id"),
    )
}

/// Its one record, or else `dilemma` with the candidates.
pub(crate) fn only<T: Named>(records: Vec<T>, dilemma: &str) -> Result<T> {
    <[T; 1]>::try_from(records).map(|[record]| record).map_err(|records| {
        let label = |record: &T| match record.names().first() {
            Some(name) => format!("{} ({})", line(name), short(record.id())),
            None => short(record.id()),
        };
        let some: Vec<_> = records.iter().take(10).map(label).collect();
        let more = if records.len() > some.len() { ", …" } else { "" };
        Failure::Usage(format!("{dilemma}: {}{more}.", some.join(", "))).into()
    })
}

/// The names of a company's agents.
pub(crate) struct Roster(HashMap<AgentId, String>);

impl Roster {
    pub(crate) fn knows(&self, agent: AgentId) -> bool {
        self.0.contains_key(&agent)
    }

    pub(crate) fn name(&self, agent: AgentId) -> &str {
        self.0.get(&agent).map_or("a former agent", String::as_str)
    }

    pub(crate) fn name_or<'a>(&'a self, agent: Option<AgentId>, otherwise: &'a str) -> &'a str {
        agent.map_or(otherwise, |agent| self.name(agent))
    }
}

impl Session {
    /// An agent sees only its own.
    pub(crate) fn companies(&self) -> Result<Reply<Vec<Company>>> {
        match self.me()? {
            Some(me) => {
                Reply::new(Value::Array(vec![self.client.get(&format!("/companies/{}", me.company_id))?]))
            }
            None => self.all("/companies"),
        }
    }

    pub(crate) fn company(&self) -> Result<Company> {
        self.company_called(None)
    }

    pub(crate) fn company_called(&self, name: Option<&str>) -> Result<Company> {
        let mut companies = self.companies()?.record;
        if let Some(name) = name.or(self.options.company.as_deref()).filter(|name| !name.is_empty()) {
            return pick(companies, name);
        }
        if companies.is_empty() {
            let advice = "Found one with `paperclip company create NAME`, or `paperclip company import DIR`.";
            bail!(Failure::NotFound(format!("There is no company yet. {advice}")));
        }
        if companies.iter().any(|company| company.status != CompanyStatus::Archived) {
            companies.retain(|company| company.status != CompanyStatus::Archived);
        }
        only(companies, "There is more than one company. Name one with --company or PAPERCLIP_COMPANY_ID")
    }

    /// The path of one of the company's routes, such as `goals`.
    pub(crate) fn at(&self, route: &str) -> Result<String> {
        Ok(format!("/companies/{}/{route}", self.company()?.id))
    }

    pub(crate) fn roster(&self, company: CompanyId) -> Result<Roster> {
        let agents = self.all::<AgentBrief>(&format!("/companies/{company}/agents"))?.record;
        Ok(Roster(agents.into_iter().map(|agent| (agent.id, line(&agent.name))).collect()))
    }

    /// A whole id needs no company, and no search.
    pub(crate) fn find<T: Named + serde::de::DeserializeOwned>(&self, list: &str, wanted: &str) -> Result<T> {
        match wanted.parse::<Uuid>() {
            Ok(id) => Ok(self.get(&format!("/{list}/{id}"))?.record),
            Err(_) => pick(self.all(&self.at(list)?)?.record, wanted),
        }
    }

    pub(crate) fn agent(&self, wanted: &str) -> Result<Agent> {
        match self.me()? {
            Some(me) if wanted == "me" => Ok(me.clone()),
            _ if wanted.eq_ignore_ascii_case("ceo") => {
                let agents = self.all::<Agent>(&self.at("agents")?)?.record;
                let ceo = goals::ceo(&Vec::from_iter(agents.iter().map(Agent::brief))).map(|ceo| ceo.id);
                // An agent that is called so goes first.
                pick(agents, wanted).or_else(|error| self.find("agents", &ceo.ok_or(error)?.to_string()))
            }
            _ => self.find("agents", wanted),
        }
    }

    pub(crate) fn agent_id(&self, wanted: Option<&str>) -> Result<Option<AgentId>> {
        wanted.map(|wanted| Ok(self.agent(wanted)?.id)).transpose()
    }

    pub(crate) fn goal_id(&self, wanted: Option<&str>) -> Result<Option<GoalId>> {
        wanted.map(|wanted| Ok(self.find::<Goal>("goals", wanted)?.id)).transpose()
    }

    pub(crate) fn project_id(&self, wanted: Option<&str>) -> Result<Option<ProjectId>> {
        wanted.map(|wanted| Ok(self.find::<Project>("projects", wanted)?.id)).transpose()
    }

    /// `none` names none, unless one is called that.
    pub(crate) fn find_or_none<T: Named + serde::de::DeserializeOwned>(
        &self,
        list: &str,
        wanted: &str,
    ) -> Result<Option<T>> {
        self.find(list, wanted)
            .map(Some)
            .or_else(|error| if wanted.eq_ignore_ascii_case("none") { Ok(None) } else { Err(error) })
    }

    pub(crate) fn project_or_only(&self, wanted: Option<&str>) -> Result<Option<Project>> {
        match wanted {
            Some(wanted) => self.find_or_none("projects", wanted),
            None => Ok(projects::only(self.all::<Project>(&self.at("projects")?)?.iter()).cloned()),
        }
    }

    /// By identifier, number, id or title. Inside a run, its own task is the default.
    pub(crate) fn task(&self, wanted: Option<&str>) -> Result<Reply<IssueView>> {
        let wanted = wanted.map(str::to_owned).or_else(|| of_this_run("PAPERCLIP_TASK_ID"));
        let Some(wanted) = wanted.filter(|wanted| !wanted.is_empty()) else {
            bail!(Failure::Usage("Name a task, such as ACM-1. See `paperclip issue list`.".into()));
        };
        let key = match wanted.parse::<u32>() {
            Ok(number) => format!("{}-{number}", self.company()?.issue_prefix),
            Err(_) => wanted.to_uppercase(),
        };
        match self.client.get(&format!("/issues/{}", encoded(&key))) {
            Err(missing @ Error::Refused { status: 404, .. }) => {
                let Some(task) = self.task_titled(&wanted)? else { bail!(missing) };
                self.get(&format!("/issues/{}", task.id))
            }
            found => Reply::new(found?),
        }
    }

    fn task_titled(&self, wanted: &str) -> Result<Option<Issue>> {
        let Ok(path) = self.at(&format!("issues?q={}", encoded(wanted))) else { return Ok(None) };
        let title = harmless::text(wanted.trim()).to_lowercase();
        let mut tasks = self.first::<Issue>(PAGE, &path)?.record;
        tasks.retain(|task| task.title.to_lowercase() == title);
        (!tasks.is_empty()).then(|| pick(tasks, wanted)).transpose()
    }

    pub(crate) fn issue(&self, wanted: Option<&str>) -> Result<Issue> {
        Ok(self.task(wanted)?.record.row.issue)
    }

    pub(crate) fn issue_id(&self, wanted: Option<&str>) -> Result<Option<IssueId>> {
        wanted.map(|wanted| Ok(self.issue(Some(wanted))?.id)).transpose()
    }
}
