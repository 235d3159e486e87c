//! What the server's agents and projects need of this machine.

use anyhow::Result;
use paperclip_core::control::agents::adapter::{Adapter, Program, fallback};
use paperclip_core::control::view::WorkerView;
use paperclip_core::control::{AdapterType, Agent, Company, Project, Sandbox};
use url::Url;

use crate::connection::is_local;
use crate::session::Session;

/// One agent's use of an adapter that starts a program, as its own or as its fallback.
pub(super) struct Use {
    pub(super) agent: String,
    pub(super) company: String,
    pub(super) adapter_type: AdapterType,
    pub(super) program: Program,
    /// Whether it has a home of its own, and so only a login that the worker can copy there.
    pub(super) has_own_home: bool,
}

#[derive(Default)]
pub(super) struct Needs {
    pub(super) uses: Vec<Use>,
    /// A project that has files.
    pub(super) git_for: Option<String>,
}

impl Needs {
    pub(super) fn ask(session: &Session) -> Result<Self> {
        let is_server_here = Url::parse(session.client.url()).is_ok_and(|url| is_local(&url));
        let workers = session.get::<Vec<WorkerView>>("/workers")?.record;
        let mut needs = Self::default();
        for Company { id, name, .. } in session.all::<Company>("/companies")?.record {
            for agent in session.all::<Agent>(&format!("/companies/{id}/agents"))?.record {
                let is_for_here = |wanted: &Use| {
                    !is_met_elsewhere(wanted.adapter_type, &agent.pool, &workers, is_server_here)
                };
                needs.uses.extend(uses_of(&agent, &name).filter(is_for_here));
            }
            let projects = session.all::<Project>(&format!("/companies/{id}/projects"))?.record;
            let with_files =
                projects.into_iter().find(|project| project.is_open() && project.workspace.is_some());
            if let Some(project) = with_files.filter(|_| is_server_here) {
                needs.git_for.get_or_insert(project.name);
            }
        }
        Ok(needs)
    }
}

fn uses_of(agent: &Agent, company: &str) -> impl Iterator<Item = Use> {
    let own = (agent.adapter_type, agent.adapter_config.clone());
    let spare = fallback(agent.adapter_type, &agent.adapter_config).ok().flatten();
    std::iter::once(own).chain(spare).filter_map(|(adapter_type, config)| {
        let program = Adapter::parse(adapter_type, &config).ok()?.program()?.clone();
        let has_own_home = agent.sandbox == Some(Sandbox::Workspace);
        Some(Use {
            agent: agent.name.clone(),
            company: company.to_owned(),
            adapter_type,
            program,
            has_own_home,
        })
    })
}

/// Whether the pool's workers are all on other machines, and have the program. One with a token is taken to be on another.
fn is_met_elsewhere(adapter: AdapterType, pool: &str, workers: &[WorkerView], is_server_here: bool) -> bool {
    let alive = workers.iter().filter(|view| view.alive).map(|view| &view.worker);
    let mut serving = alive.filter(|worker| worker.pools.iter().any(|served| served == pool)).peekable();
    serving.peek().is_some()
        && serving.all(|worker| {
            (worker.token_id.is_some() || !is_server_here) && worker.ready_adapters.contains(&adapter)
        })
}
