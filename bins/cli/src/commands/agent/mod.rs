//! `paperclip agent`

mod settings;
mod view;

use anyhow::Result;
use paperclip_core::control::agents::Succession;
use paperclip_core::control::agents::adapter::{
    TrialCheck, TrialFields, TrialLevel, TrialReport, TrialStatus,
};
use paperclip_core::control::diagnosis::{Operation, OrgChange, OrgChanges, Preview};
use paperclip_core::control::view::{AgentView, Hire, KeyView};
use paperclip_core::control::wakeups::{Demand, DemandPayload};
use paperclip_core::control::{Agent, AgentId, RunId};
use serde::Deserialize;

use self::settings::Settings;
pub(super) use self::view::{NONE, standing, troubles};
use crate::session::Session;
use crate::wording::{count, line, short, success, warning};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the agents
    #[command(visible_alias = "ls")]
    List,
    /// Show an agent
    #[command(alias = "view")]
    Show(Which),
    /// Create an agent
    Create {
        name: String,
        #[command(flatten)]
        settings: Settings,
    },
    /// Ask to hire an agent, as a manager does
    Hire {
        name: String,
        #[command(flatten)]
        settings: Settings,
    },
    /// Change an agent, or move it to another manager
    Edit {
        #[command(flatten)]
        which: Which,
        /// A new name
        #[arg(long)]
        name: Option<String>,
        /// Make it a root, with no manager
        #[arg(long, conflicts_with = "reports_to")]
        root: bool,
        #[command(flatten)]
        settings: Settings,
    },
    /// Try its adapter's settings, without a run
    Test(Which),
    /// Stop its runs, and hold its work
    Pause(Which),
    /// Start an agent that is paused or in error
    Resume(Which),
    /// Move the agents from before there was a sandbox into it
    Sandbox,
    /// Start a run now
    Wake {
        #[command(flatten)]
        which: Which,
        /// The task that it is about
        #[arg(long)]
        task: Option<String>,
        /// What to tell the agent
        #[arg(short = 'm', long, value_name = "TEXT")]
        note: Option<String>,
    },
    /// Make a key that acts as the agent, and print it once
    Key(Which),
    /// Let an agent go, and hand on its reports and open tasks
    Terminate {
        #[command(flatten)]
        which: Which,
        /// Who takes over [default: its manager]
        #[arg(long, value_name = "AGENT")]
        successor: Option<String>,
    },
}

#[derive(clap::Args)]
pub(crate) struct Which {
    /// The agent's name or id
    agent: String,
}

/// A wake-up's reply, which has no id if it was skipped.
#[derive(Deserialize)]
struct Woken {
    id: Option<RunId>,
}

impl Command {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        let path = |which: &Which, route: &str| {
            anyhow::Ok(format!("/agents/{}{route}", session.agent(&which.agent)?.id))
        };
        let now = |agent: &Agent| format!("{} is {}.", agent.name, standing(agent));
        match self {
            Self::List => {
                let company = session.company()?.id;
                let agents = session.all::<AgentView>(&format!("/companies/{company}/agents"))?;
                session.show(&agents, |agents| Ok(view::list(agents)))
            }
            Self::Show(which) => {
                session.show(&session.get(&path(&which, "")?)?, |agent| view::sheet(session, agent))
            }
            Self::Create { name, settings } => {
                let (company, fields) = (session.company()?, settings.fields(session, Some(name))?);
                let agent = session.post::<Agent>(&format!("/companies/{}/agents", company.id), &fields)?;
                session.done(&agent, |agent| {
                    format!(
                        "Created {} ({}, {}) in {}.",
                        agent.name, agent.role, agent.adapter_type, company.name
                    )
                })
            }
            Self::Hire { name, settings } => {
                let hire = session
                    .post::<Hire>(&session.at("agent-hires")?, &settings.fields(session, Some(name))?)?;
                session.done(&hire, |Hire { agent: AgentView { agent, .. }, approval }| match approval {
                    Some(request) => {
                        format!("Asked to hire {}, in request {}.", agent.name, short(request.id))
                    }
                    None => format!("Hired {}.", agent.name),
                })
            }
            Self::Edit { which, name, root, settings } => {
                let mut fields = settings.fields(session, name)?;
                if root {
                    fields.reports_to = Some(None);
                }
                session.done(&session.patch::<Agent>(&path(&which, "")?, &fields)?, |agent| {
                    format!("Changed {}.", agent.name)
                })
            }
            Self::Test(which) => test(session, &session.agent(&which.agent)?),
            Self::Pause(which) => session.done(&session.act(&path(&which, "/pause")?)?, now),
            Self::Resume(which) => session.done(&session.act(&path(&which, "/resume")?)?, now),
            Self::Sandbox => {
                let moved = session.act::<Vec<Agent>>(&session.at("sandbox-agents")?)?;
                session.done(&moved, |agents| {
                    format!("Moved {} into the sandbox.", count(agents.len(), "agent"))
                })
            }
            Self::Wake { which, task, note } => {
                let payload =
                    session.issue_id(task.as_deref())?.map(|id| DemandPayload { issue_id: Some(id) });
                let demand = Demand { reason: note, payload, ..Demand::default() };
                session.show(&session.post::<Woken>(&path(&which, "/wakeup")?, &demand)?, |woken| {
                    Ok(match woken.id {
                        Some(run) => success(&format!(
                            "Queued a run. Follow it with `paperclip run logs -f {}`.",
                            short(run)
                        )),
                        None => warning("No run was queued: this agent runs only on its timer."),
                    })
                })
            }
            Self::Key(which) => {
                let key = session.act::<KeyView>(&path(&which, "/keys")?)?;
                session.show(&key, |key| Ok(key.token.clone().unwrap_or_default()))
            }
            Self::Terminate { which, successor } => {
                let (agent, successor) =
                    (session.agent(&which.agent)?, session.agent_id(successor.as_deref())?);
                confirm_termination(session, &agent, successor)?;
                let succession = Succession { successor_id: successor };
                session.done(&session.post(&format!("/agents/{}/terminate", agent.id), &succession)?, now)
            }
        }
    }
}

fn test(session: &Session, agent: &Agent) -> Result<()> {
    let route = format!("/companies/{}/adapters/{}/test-environment", agent.company_id, agent.adapter_type);
    let trial = TrialFields { adapter_config: agent.adapter_config.clone(), pool: Some(agent.pool.clone()) };
    let report = session.post::<TrialReport>(&route, &trial)?;
    session.show(&report, |report| {
        let said = |check: &TrialCheck| match check.level {
            TrialLevel::Info => success(&check.message),
            TrialLevel::Warn | TrialLevel::Error => warning(&check.message),
        };
        Ok(report.checks.iter().map(said).collect::<Vec<_>>().join("\n"))
    })?;
    anyhow::ensure!(report.status != TrialStatus::Fail, "{} cannot run as it is set up.", line(&agent.name));
    Ok(())
}

fn confirm_termination(session: &Session, agent: &Agent, successor: Option<AgentId>) -> Result<()> {
    if session.options.yes {
        return Ok(());
    }
    let change =
        OrgChange { op: Operation::Terminate, agent_id: agent.id, reports_to: None, successor_id: successor };
    let path = format!("/companies/{}/org/preview", agent.company_id);
    let preview = session.post::<Preview>(&path, &OrgChanges { changes: vec![change] })?;
    super::preview::tell(session, agent.company_id, &preview)?;
    let (tasks, reviews) = (preview.reassigned_issue_ids.len(), preview.rerouted_approval_ids.len());
    let moved = format!("{} and {}", count(tasks, "task"), count(reviews, "review"));
    session.confirm(&format!("Terminate {} for good, and hand on {moved}?", line(&agent.name)))
}
