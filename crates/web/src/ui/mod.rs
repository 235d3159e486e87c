//! What pages are made of: the frame around them, their controls, and how records read.

mod chart;
mod forms;
mod links;
mod looks;
mod markdown;
mod outline;
mod pager;
pub(crate) mod patch;
mod preview;
mod question;
mod sentence;
mod text;
mod times;

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Deref;

use askama::Template;
use paperclip_core::control::view::pages::Desk;
use paperclip_core::control::{
    AgentBrief, AgentId, AgentStatus, Approval, ApprovalType, Company, CompanyId, Goal, GoalId, Incident,
    Staff, Timestamp, agents, companies, goals,
};
use paperclip_store::{Page, Reader, Result};

pub(crate) use self::chart::SpendChart;
pub(crate) use self::forms::{Button, Choice, Draft, Field, Form, Forms, Reply};
pub(crate) use self::links::Linked;
pub(crate) use self::looks::{Looks, choices, icon};
pub(crate) use self::outline::{Change, Part, changes, money, parts};
pub(crate) use self::pager::Pager;
pub(crate) use self::preview::Shelf;
pub(crate) use self::question::{Answerable, Asking};
pub(crate) use self::text::{Count, Html, Money, Text};
pub(crate) use self::times::Times;

/// The most companies that the switcher lists.
const MAX_COMPANIES: u32 = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Section {
    Home,
    Chat,
    Approvals,
    Goals,
    Tasks,
    Routines,
    Memory,
    Search,
    Org,
    Costs,
    Activity,
    Workers,
    Settings,
}

pub(crate) struct Tab {
    pub(crate) section: Section,
    pub(crate) label: &'static str,
    pub(crate) path: &'static str,
    pub(crate) icon: &'static str,
}

const TABS: &[Tab] = &[
    Tab { section: Section::Home, label: "Home", path: "", icon: "home" },
    Tab { section: Section::Search, label: "Search", path: "/search", icon: "search" },
    Tab { section: Section::Chat, label: "Chat", path: "/chat", icon: "chat" },
    Tab { section: Section::Approvals, label: "Requests", path: "/approvals", icon: "inbox" },
    Tab { section: Section::Goals, label: "Goals", path: "/goals", icon: "goal" },
    Tab { section: Section::Tasks, label: "Tasks", path: "/issues", icon: "tasks" },
    Tab { section: Section::Routines, label: "Routines", path: "/routines", icon: "repeat" },
    Tab { section: Section::Memory, label: "Memory", path: "/memory", icon: "book" },
    Tab { section: Section::Org, label: "Org chart", path: "/org", icon: "org" },
    Tab { section: Section::Costs, label: "Costs", path: "/costs", icon: "coin" },
    Tab { section: Section::Activity, label: "Activity", path: "/activity", icon: "pulse" },
    Tab { section: Section::Workers, label: "Workers", path: "/workers", icon: "server" },
    Tab { section: Section::Settings, label: "Settings", path: "/settings", icon: "sliders" },
];

/// The frame of a company's page, and the names and times that its content needs.
pub(crate) struct Ui {
    forms: Forms,
    pub(crate) company: Company,
    pub(crate) companies: Vec<Company>,
    pub(crate) section: Section,
    pub(crate) tabs: &'static [Tab],
    pub(crate) user: String,
    /// How many requests wait for the board.
    pub(crate) waiting: u32,
    /// Of the latest activity that the page shows.
    pub(crate) position: i64,
    pub(crate) now: Timestamp,
    agents: HashMap<AgentId, AgentBrief>,
    org: OnceCell<Staff>,
    goals: HashMap<GoalId, String>,
    incidents: Vec<Incident>,
}

impl Deref for Ui {
    type Target = Forms;

    fn deref(&self) -> &Forms {
        &self.forms
    }
}

#[derive(Template)]
#[template(path = "ui/who.html")]
struct Who<'a> {
    name: &'a str,
    /// None for a person, or for Paperclip itself.
    agent: Option<AgentId>,
}

#[derive(Template)]
#[template(source = r#"<time datetime="{{ exact }}" title="{{ in_full }}">{{ words }}</time>"#, ext = "html")]
struct Moment {
    exact: String,
    in_full: String,
    words: String,
}

impl From<&AgentBrief> for Choice {
    fn from(agent: &AgentBrief) -> Self {
        Self::new(agent.id, format_args!("{} · {}", agent.name, agent.status.label()))
    }
}

impl From<&Goal> for Choice {
    fn from(goal: &Goal) -> Self {
        Self::new(goal.id, goal.title.excerpt(60))
    }
}

impl Ui {
    pub(crate) fn load(
        reader: &mut Reader,
        company: CompanyId,
        section: Section,
        forms: Forms,
    ) -> Result<Self> {
        let companies = reader.companies(Page::first(MAX_COMPANIES))?;
        Ok(Self {
            // First, so that a change made while the rest is read is never taken for one that is shown.
            position: reader.activity_position(company)?,
            company: reader.company(company)?.company,
            companies: companies.into_iter().map(|view| view.company).collect(),
            user: reader.actor().user().unwrap_or_default(),
            waiting: reader.count_approvals_on(company, Desk::Board)?,
            agents: reader.directory(company)?.into_iter().map(|agent| (agent.id, agent)).collect(),
            org: OnceCell::new(),
            goals: reader.goal_titles(company)?,
            incidents: reader.incidents_in_force(company)?,
            tabs: TABS,
            section,
            forms,
            now: reader.now(),
        })
    }

    /// The address of one of the company's pages.
    pub(crate) fn at(&self, path: &str) -> String {
        self.company.id.at(path)
    }

    pub(crate) fn member(&self, id: &AgentId) -> Option<&AgentBrief> {
        self.agents.get(id)
    }

    pub(crate) fn name(&self, id: &AgentId) -> &str {
        self.member(id).map_or("A deleted agent", |agent| &agent.name)
    }

    pub(crate) fn ceo(&self) -> Option<AgentId> {
        let mut roots: Vec<_> =
            self.agents.values().filter(|agent| agent.reports_to.is_none()).cloned().collect();
        roots.sort_unstable_by_key(|agent| agent.id);
        goals::ceo(&roots).map(|ceo| ceo.id)
    }

    /// Whether it is stopped, and resuming it would not be refused.
    pub(crate) fn can_resume(&self, id: &AgentId) -> bool {
        let org = || self.org.get_or_init(|| Staff::new(self.company.id, self.agents.values().cloned()));
        self.member(id).is_some_and(|agent| matches!(agent.status, AgentStatus::Paused | AgentStatus::Error))
            && agents::check_resumable(*id, org(), &self.incidents).is_ok()
    }

    pub(crate) fn is_out_of_budget(&self) -> bool {
        companies::budget_stop(&self.incidents).is_some()
    }

    /// The title of the goal that a strategy is for.
    pub(crate) fn goal_of(&self, request: &Approval) -> Option<String> {
        let goal = request.goal_id.filter(|_| request.kind == ApprovalType::Strategy)?;
        Some(self.goals.get(&goal)?.excerpt(80))
    }

    /// Its name, as a link.
    pub(crate) fn agent(&self, id: &AgentId) -> Html {
        Html::of(&Who { name: self.name(id), agent: self.member(id).map(|agent| agent.id) })
    }

    pub(crate) fn agent_or(&self, id: &Option<AgentId>, nobody: &str) -> Html {
        id.map_or_else(|| Html::text(nobody), |id| self.agent(&id))
    }

    /// Whoever did something: an agent, a person, or else Paperclip itself.
    pub(crate) fn who(&self, agent: &Option<AgentId>, person: &Option<String>) -> Html {
        let other = || Html::of(&Who { name: person.as_deref().unwrap_or("Paperclip"), agent: None });
        agent.map_or_else(other, |agent| self.agent(&agent))
    }

    /// The agents that work here, by name, each with its state.
    pub(crate) fn staff(&self) -> Vec<Choice> {
        let mut staff: Vec<_> = self.agents.values().filter(|agent| agent.status.is_employed()).collect();
        staff.sort_unstable_by_key(|agent| (&agent.name, agent.id));
        staff.into_iter().map(Choice::from).collect()
    }

    /// Such as "3 minutes ago" or "in 2 hours".
    pub(crate) fn when(&self, moment: &Timestamp) -> Html {
        let mut format = timeago::Formatter::new();
        let words = match *moment > self.now {
            true => format!("in {}", format.ago("").too_low("a moment").convert(moment.since(self.now))),
            false => format
                .min_unit(timeago::TimeUnit::Minutes)
                .too_low("just now")
                .convert(self.now.since(*moment)),
        };
        Html::of(&Moment { exact: String::from(*moment), in_full: sentence::in_utc(moment), words })
    }

    /// How long something took, or has taken so far.
    pub(crate) fn took(&self, from: &Timestamp, to: &Option<Timestamp>) -> String {
        let took = to.unwrap_or(self.now).since(*from);
        timeago::Formatter::new().ago("").too_low("under a second").convert(took)
    }
}
