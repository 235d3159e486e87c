//! From a package's files to its parts. It goes on past a problem, so that all are reported at once.

mod agents;
mod documents;
mod library;
mod recurrence;
mod routines;
mod work;

use paperclip_core::control::budgets::NewPrice;
use paperclip_core::control::companies::CompanyFields;
use paperclip_core::control::policies::PolicyFields;

use self::documents::{Document, Documents};
use crate::files::COMPANY;
use crate::format::{CompanyDetails, PolicyDetails, PriceDetails};
use crate::{Choices, Files, Package, Report};

impl Package {
    pub(crate) fn read(files: &Files, choices: &Choices) -> Self {
        let mut package = Self::default();
        let mut documents = Documents::read(files, &mut package.report);
        let (extension, company) = (&mut documents.extension, documents.company.take().unwrap_or_default());
        if let Some(schema) =
            company.front.schema.as_ref().filter(|schema| schema.value.trim() != "agentcompanies/v1")
        {
            let message =
                "Only the schema `agentcompanies/v1` can be read. Upgrade Paperclip, or correct it.";
            package.report.problem(COMPANY, Some(schema.referenced.line()), message);
        }
        package.company = company_fields(&company, extension.company.take().unwrap_or_default());
        warn_of_lax_settings(&package.company, &mut package.report);
        package.policies = extension.policies.take().into_iter().flatten().map(PolicyFields::from).collect();
        package.prices = extension.prices.take().into_iter().flatten().map(NewPrice::from).collect();
        let agents = package.read_agents(&mut documents, choices);
        package.read_work(&mut documents, company.front.goals.unwrap_or_default(), &agents);
        package.keep_only(choices);
        package
    }

    fn keep_only(&mut self, choices: &Choices) {
        let include = choices.include;
        if !include.company {
            self.company = CompanyFields { name: self.company.name.take(), ..CompanyFields::default() };
            (self.policies, self.prices, self.goals) = Default::default();
        }
        self.projects.retain(|_| include.projects);
        self.tasks.retain(|_| include.issues);
        self.routines.retain(|_| include.routines());
        self.routines.iter().for_each(|routine| routines::warn_of_webhooks(routine, &mut self.report));
        // An agent whose manager is left out reports to the nearest that is not.
        let mut left_out = std::collections::HashMap::new();
        self.agents.retain_mut(|agent| {
            agent.above =
                agent.above.take().and_then(|above| left_out.get(&above).cloned().unwrap_or(Some(above)));
            let chosen =
                include.agents && choices.agents.as_ref().is_none_or(|slugs| slugs.contains(&agent.slug));
            left_out.extend((!chosen).then(|| (agent.slug.clone(), agent.above.clone())));
            chosen
        });
        self.env_inputs.retain(|input| !left_out.contains_key(&input.agent_slug));
    }
}

fn warn_of_lax_settings(company: &CompanyFields, report: &mut Report) {
    if company.require_board_approval_for_new_agents == Some(false) {
        report.warn(
            "Agents hire without asking, and so can have any command run",
            "requireBoardApprovalForNewAgents",
        );
    }
    if company.require_strategy_approval == Some(false) {
        report.warn("Work starts without your approval of a strategy", "requireStrategyApproval");
    }
    for (setting, effect) in company.loosened_limits() {
        report.warn(effect, setting);
    }
}

/// The overview stays with the description, since it tells every agent how the company works.
fn company_fields(document: &Document, details: CompanyDetails) -> CompanyFields {
    let heading = || Some(document.body.lines().next()?.strip_prefix("# ")?.to_owned());
    CompanyFields {
        name: document.front.name.as_ref().map(|name| name.value.clone()).or_else(heading),
        description: Some(document.description()),
        license: Some(document.front.license.clone()),
        status: None,
        budget_monthly_cents: details.budget_monthly_cents,
        budget_monthly_tokens: details.budget_monthly_tokens,
        require_board_approval_for_new_agents: details.require_board_approval_for_new_agents,
        require_strategy_approval: details.require_strategy_approval,
        max_concurrent_runs: details.max_concurrent_runs,
        max_runs_without_progress: details.max_runs_without_progress,
        max_runs_unattended: details.max_runs_unattended,
        long_run_sec: details.long_run_sec,
        retry_backoff_ms: details.retry_backoff_ms,
        approval_timeout_sec: details.approval_timeout_sec,
        max_storage_mib: details.max_storage_mib,
    }
}

impl From<PolicyDetails> for PolicyFields {
    fn from(
        PolicyDetails { trigger, condition, required_approver, approval_type, approver_condition }: PolicyDetails,
    ) -> Self {
        Self {
            trigger,
            condition: Some(condition),
            required_approver,
            approval_type,
            approver_condition: Some(approver_condition),
        }
    }
}

impl From<PriceDetails> for NewPrice {
    fn from(
        PriceDetails { model, input_cents, cached_input_cents, cache_write_cents, output_cents }: PriceDetails,
    ) -> Self {
        Self { model, input_cents, cached_input_cents, cache_write_cents, output_cents }
    }
}
