//! Company Settings. This page has the name, the budget, the limits and the switch; the rest have their own.

mod export;
mod policies;
mod prices;
mod projects;
mod secrets;
mod tokens;
mod webhooks;

use paperclip_core::control::companies::CompanyFields;

use super::prelude::*;

const TABS: &[(&str, &str)] = &[
    ("/settings", "General"),
    ("/settings/policies", "Approval Policies"),
    ("/settings/projects", "Projects"),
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
        .merge(export::routes())
        .merge(policies::routes())
        .merge(prices::routes())
        .merge(projects::routes())
        .merge(secrets::routes())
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

async fn save(At(company): At<CompanyId>, post: Post) -> Response {
    post.change(move |writer, form| {
        let limit = |name| {
            let blank = || Refusal::field(name, "is required. Give it a number.");
            form.count(name)?.ok_or_else(blank).map(Some)
        };
        let fields = CompanyFields {
            name: form.text("name"),
            description: form.clearable("description"),
            status: None,
            budget_monthly_cents: form.cap("budgetMonthlyCents", Typed::dollars)?,
            budget_monthly_tokens: form.cap("budgetMonthlyTokens", Typed::tokens)?,
            require_board_approval_for_new_agents: Some(form.has("requireBoardApprovalForNewAgents")),
            require_strategy_approval: Some(form.has("requireStrategyApproval")),
            max_concurrent_runs: limit("maxConcurrentRuns")?,
            max_runs_without_progress: limit("maxRunsWithoutProgress")?,
            max_runs_unattended: limit("maxRunsUnattended")?,
            long_run_sec: limit("longRunSec")?,
            retry_backoff_ms: limit("retryBackoffMs")?,
            approval_timeout_sec: limit("approvalTimeoutSec")?,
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
