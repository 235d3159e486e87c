use paperclip_core::control::agents::adapter::{Adapter, Trial, TrialFields};
use paperclip_core::control::concealment::Written;
use paperclip_core::control::secrets::{NewSecret, Rotation, SecretFields};
use paperclip_core::control::view::SecretView;
use paperclip_core::control::{
    Action, AdapterType, AgentId, CompanyId, Secret, SecretId, authorize, secrets,
};

use crate::{Reader, Result, Writer};

impl Reader<'_> {
    /// By name.
    pub fn secrets(&mut self, company: CompanyId) -> Result<Vec<SecretView>> {
        self.visible_company(company)?;
        authorize(&self.actor, Action::ManageSecrets)?;
        Ok(self.db.secrets(company)?.into_iter().map(SecretView::from).collect())
    }

    /// What an `http` agent's calls are signed with, unless its settings name another secret.
    pub fn signing_secret(&mut self, agent: AgentId) -> Result<String> {
        self.agent_record(agent)?;
        authorize(&self.actor, Action::ManageSecrets)?;
        self.vault.check_key(self.db.oldest_secret()?.as_ref())?;
        self.vault.signing_secret(agent, true)
    }

    /// `company` is None before there is one.
    pub fn trial(
        &mut self,
        company: Option<CompanyId>,
        kind: AdapterType,
        input: &TrialFields,
    ) -> Result<Trial> {
        company.map(|company| self.visible_company(company)).transpose()?;
        authorize(&self.actor, Action::TestAdapter)?;
        let (adapter, now) = (Adapter::parse(kind, &input.adapter_config)?, self.now());
        let secrets = company.map(|company| self.secrets_of(company, &adapter)).transpose()?;
        let mut workers = self.db.live_workers(now)?;
        workers
            .retain(|worker| company.map_or(worker.company_ids.is_none(), |company| worker.serves(company)));
        Ok(Trial::new(kind, adapter, input.pool.as_deref(), secrets.unwrap_or_default(), &workers))
    }

    /// An input without the secrets that an agent has quoted in it.
    pub(crate) fn concealed<Input: Written>(&mut self, mut input: Input) -> Result<Input> {
        let values = input.secrets_needed(&self.actor).load(|company| {
            // A secret that this server cannot open has been given to no run of its own.
            let open = |stored: Vec<Secret>| {
                stored.iter().filter_map(|secret| self.vault.open(secret).ok()).collect()
            };
            self.db.secrets(company).map(open)
        })?;
        input.conceal(&values)?;
        Ok(input)
    }

    fn secret(&mut self, id: SecretId) -> Result<Secret> {
        self.visible(|db| db.secret(id))
    }
}

impl Writer<'_> {
    pub fn create_secret(&mut self, company: CompanyId, input: NewSecret) -> Result<SecretView> {
        let mut turn = self.turn(company)?;
        let id = self.once(&mut turn, |writer, turn| {
            let sealed = writer.seal(company, &input.value)?;
            Ok(secrets::create(turn, &writer.db.secrets(company)?, input, sealed)?)
        })?;
        Ok(self.secret(id)?.into())
    }

    pub fn update_secret(&mut self, id: SecretId, fields: SecretFields) -> Result<SecretView> {
        let (mut turn, secret) = self.turn_on(|reader| reader.secret(id))?;
        let existing = self.db.secrets(secret.company_id)?;
        secrets::update(&mut turn, secret, &existing, fields)?;
        self.db.apply(&mut turn)?;
        Ok(self.secret(id)?.into())
    }

    pub fn rotate_secret(&mut self, id: SecretId, rotation: &Rotation) -> Result<SecretView> {
        let (mut turn, secret) = self.turn_on(|reader| reader.secret(id))?;
        let sealed = self.seal(secret.company_id, &rotation.value)?;
        secrets::rotate(&mut turn, secret, sealed)?;
        self.db.apply(&mut turn)?;
        Ok(self.secret(id)?.into())
    }

    pub fn delete_secret(&mut self, id: SecretId) -> Result<()> {
        let (mut turn, secret) = self.turn_on(|reader| reader.secret(id))?;
        secrets::delete(&mut turn, &secret)?;
        self.db.apply(&mut turn)
    }

    fn seal(&mut self, company: CompanyId, value: &str) -> Result<String> {
        let value = secrets::checked_value(&self.actor, value)?;
        // Or two servers could each store a first secret, in different companies.
        self.db.lock_company_list()?;
        let stored = self.db.oldest_secret()?;
        self.vault.check_key(stored.as_ref())?;
        self.vault.seal(company, value)
    }
}
