//! Company Settings. This page has the name, the budget, the limits and the switch; the rest have their own.

mod export;
mod policies;
mod prices;
mod projects;
mod secrets;
mod skills;
mod tokens;
mod webhooks;

use paperclip_core::control::companies::CompanyFields;
use paperclip_core::control::{Company, CompanyId, CompanyStatus, PauseReason, Refusal};

use super::prelude::*;

const TABS: &[(&str, &str)] = &[
    ("/settings", "General"),
    ("/settings/policies", "Policies"),
    ("/settings/projects", "Projects"),
    ("/settings/skills", "Skills"),
    ("/settings/webhooks", "Webhooks"),
    ("/settings/secrets", "Secrets"),
    ("/settings/prices", "Prices"),
    ("/settings/tokens", "Board tokens"),
    ("/settings/export", "Export"),
];

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/companies/{company}/settings", get(show).post(save))
        .route("/companies/{company}/status", post(switch))
        .route("/companies/{company}/delete", post(delete))
        .merge(export::routes())
        .merge(policies::routes())
        .merge(prices::routes())
        .merge(projects::routes())
        .merge(secrets::routes())
        .merge(skills::routes())
        .merge(tokens::routes())
        .merge(webhooks::routes())
}

#[derive(Template)]
#[template(path = "settings/general.html")]
struct General {
    ui: Ui,
}

async fn show(visit: Visit, At(company): At<CompanyId>) -> Response {
    visit.show(move |reader, visit| Ok(General { ui: visit.ui(reader, company, Section::Settings)? })).await
}

fn stored(company: &Company) -> Typed {
    Typed::default()
        .with("name", &company.name)
        .maybe("description", company.description.as_ref())
        .switch("requireStrategyApproval", company.require_strategy_approval)
        .switch("requireBoardApprovalForNewAgents", company.require_board_approval_for_new_agents)
        .with("budgetMonthlyCents", company.budget_monthly_cents.cap())
        .maybe("budgetMonthlyTokens", Some(company.budget_monthly_tokens.0).filter(|&cap| cap > 0))
        .with("maxConcurrentRuns", company.max_concurrent_runs)
        .with("maxRunsUnattended", company.max_runs_unattended)
        .with("maxRunsWithoutProgress", company.max_runs_without_progress)
        .with("longRunSec", company.long_run_sec)
        .with("approvalTimeoutSec", company.approval_timeout_sec)
        .with("retryBackoffMs", company.retry_backoff_ms)
        .with("maxStorageMib", company.max_storage_mib)
}

async fn save(At(company): At<CompanyId>, post: Post) -> Response {
    post.change(move |writer, form| {
        writer.lock(company)?;
        let form = form.over(&stored(&writer.company(company)?.company))?;
        let limit = |name| {
            let blank = || Refusal::field(name, "is required. Give it a number.");
            form.count(name)?.ok_or_else(blank).map(Some)
        };
        let fields = CompanyFields {
            name: form.text("name"),
            description: form.clearable("description"),
            license: None,
            status: None,
            budget_monthly_cents: form.cap("budgetMonthlyCents", Typed::dollars)?,
            budget_monthly_tokens: form.cap("budgetMonthlyTokens", Typed::tokens)?,
            require_board_approval_for_new_agents: Some(form.is_on("requireBoardApprovalForNewAgents")),
            require_strategy_approval: Some(form.is_on("requireStrategyApproval")),
            max_concurrent_runs: limit("maxConcurrentRuns")?,
            max_runs_without_progress: limit("maxRunsWithoutProgress")?,
            max_runs_unattended: limit("maxRunsUnattended")?,
            long_run_sec: limit("longRunSec")?,
            retry_backoff_ms: limit("retryBackoffMs")?,
            approval_timeout_sec: limit("approvalTimeoutSec")?,
            max_storage_mib: form.count("maxStorageMib")?,
        };
        writer.update_company(company, fields)
    })
    .await
}

async fn switch(At(company): At<CompanyId>, post: Post) -> Response {
    post.change(move |writer, form| {
        writer.update_company(
            company,
            CompanyFields { status: form.choice("status")?, ..CompanyFields::default() },
        )
    })
    .await
}

async fn delete(At(id): At<CompanyId>, post: Post) -> Response {
    let (visit, typed) = (&post.visit, post.typed.get("confirmation").trim());
    let deletion = async {
        let name = visit.read(move |reader| reader.company(id)).await?.company.name;
        if typed != name {
            let message = format!("That is not its name. Type \"{name}\".");
            return Err(Refusal::invalid("unconfirmed", message).with("field", "confirmation").into());
        }
        visit.app.store.delete_company(visit.caller.clone(), id).await?;
        Ok(Then::Open("/".to_owned()))
    };
    post.answer(deletion.await)
}
