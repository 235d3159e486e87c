//! What a worker is handed with a run: all that the run needs, and nothing else of its company's.

use paperclip_core::control::agents::adapter::{Adapter, HttpConfig};
use paperclip_core::control::agents::sandbox_of;
use paperclip_core::control::runs::{Ending, Launch};
use paperclip_core::control::{AdapterType, CompanyId, Job, RunError, Sandbox, SecretRef, projects, topic};
use paperclip_protocol::{Author, Claim, JobClaim, Session, Supplies};

use crate::{Error, Reader, Result, Writer};

impl Writer<'_> {
    pub(crate) fn claim_of(&mut self, launch: &Launch, token: String, may_make_key: bool) -> Result<Claim> {
        let agent = &launch.agent;
        let own = Adapter::parse(agent.adapter_type, &agent.adapter_config);
        // A fallback has the agent's own bounds.
        let sandbox = own.map_or(Sandbox::Workspace, |own| sandbox_of(agent, &own));
        let (adapter_type, adapter_config) =
            launch.adapter().unwrap_or_else(|_| (agent.adapter_type, agent.adapter_config.clone()));
        let supplies = match Adapter::parse(adapter_type, &adapter_config) {
            Err(refusal) => Err(Ending::Failed(refusal.message)),
            // What is wrong with one run must not stop the line.
            Ok(adapter) => match self.supplies(launch, adapter_type, &adapter, may_make_key) {
                Err(Error::Refused(no_key)) => {
                    Err(Ending::Unusable(RunError::MissingCredential, no_key.message))
                }
                Err(error @ Error::Corrupt(_)) => Err(Ending::Failed(error.to_string())),
                supplies => Ok(supplies?),
            },
        };
        Ok(Claim {
            run: launch.run.clone().into(),
            token,
            agent_url_key: agent.url_key.clone(),
            adapter_type,
            adapter_config,
            sandbox,
            subject: launch.run.subject,
            has_files: agent.has_files,
            has_skills: !agent.skills.is_empty(),
            has_attachments: agent.has_files && self.db.has_attachments(agent.company_id)?,
            collects_files: launch.run.attach_paths.is_some(),
            goal_id: launch.goal_id(),
            approval: launch.approval.as_ref().map(|approval| (approval.id, approval.status)),
            digest: launch.digest().to_string(),
            may_have_checkout: launch.may_have_checkout(),
            supplies,
        })
    }

    /// A job has the bounds and the secrets of the agent whose code it runs.
    pub(crate) fn claim_of_job(&mut self, job: &Job) -> Result<JobClaim> {
        let mut author = None;
        if let Some(agent) = job.author_id.map(|id| self.db.agent(id)).transpose()?.flatten()
            && let Ok(adapter) = Adapter::parse(agent.adapter_type, &agent.adapter_config)
        {
            let secrets = match self.secrets_of(job.company_id, &adapter) {
                Err(Error::Refused(refusal)) => Err(refusal.message),
                secrets => Ok(secrets?),
            };
            author = Some(Author {
                id: agent.id,
                // Even for an agent that predates the sandbox, whose own permissions may never have let it run a test.
                sandbox: adapter.sandbox(),
                url_key: agent.url_key,
                adapter_type: agent.adapter_type,
                adapter_config: agent.adapter_config,
                secrets,
            });
        }
        Ok(JobClaim { id: job.id, kind: job.kind, company_id: job.company_id, author })
    }

    fn supplies(
        &mut self,
        Launch { run, agent, .. }: &Launch,
        adapter_type: AdapterType,
        adapter: &Adapter,
        may_make_key: bool,
    ) -> Result<Supplies> {
        let mut supplies =
            Supplies { secrets: self.secrets_of(run.company_id, adapter)?, ..Supplies::default() };
        match adapter {
            Adapter::Http(HttpConfig { signing_secret: None, .. }) => {
                supplies.signing_secret = Some(self.vault.signing_secret(agent.id, may_make_key)?);
            }
            Adapter::Claude(_) | Adapter::Codex(_) | Adapter::Acp(_) | Adapter::Llm(_) => {
                let last = topic(run.subject, run.goal_id).map(|topic| self.db.conversation(agent.id, topic));
                let last = last.transpose()?.flatten().filter(|last| last.adapter_type == adapter_type);
                supplies.session = last.map(|last| Session {
                    adapter_type: last.adapter_type,
                    id: last.session_id,
                    charged: last.charged,
                    state: last.state,
                });
                supplies.prices = self.db.prices(run.company_id)?;
            }
            Adapter::Process(_) | Adapter::Http(_) => {}
        }
        Ok(supplies)
    }
}

impl Reader<'_> {
    pub(crate) fn secrets_of(
        &mut self,
        company: CompanyId,
        adapter: &Adapter,
    ) -> Result<Vec<(SecretRef, String)>> {
        let wanted = [adapter.required_secrets(), adapter.optional_secrets()].concat();
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let (stored, projects) = self.db.at_once(|db| Ok((db.secrets(company)?, db.projects(company)?)))?;
        let mut opened = Vec::new();
        for wanted in wanted {
            if let Some(secret) = wanted.find(&stored) {
                projects::check_is_no_push_secret(&projects, secret)?;
                opened.push((wanted, self.vault.open(secret)?));
            }
        }
        Ok(opened)
    }
}
