//! The processes that run agents, and the tokens that let them in.

use std::collections::BTreeMap;

use paperclip_core::control::view::{WorkerTokenView, WorkerView};
use paperclip_core::control::workers::{NewWorkerToken, command_line};
use paperclip_core::control::{AgentId, CompanyId, CompanyStatus, DEFAULT_POOL, KeyId, PauseReason};

use super::prelude::*;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/companies/{company}/workers", get(show))
        .route("/worker-tokens", post(create_token))
        .route("/worker-tokens/{token}/revoke", post(revoke_token))
}

#[derive(Template)]
#[template(path = "workers.html")]
struct Workers {
    ui: Ui,
    company: CompanyId,
    public_url: String,
    workers: Vec<WorkerView>,
    /// Each pool that has agents and no worker.
    unserved: BTreeMap<String, Vec<AgentId>>,
    tokens: Vec<WorkerTokenView>,
    pager: Pager,
}

impl Workers {
    fn line_to_paste(&self, secret: &str) -> String {
        command_line(&self.public_url, secret)
    }

    fn is_only_reachable_here(&self) -> bool {
        ["://127.", "://localhost", "://[::1]"].iter().any(|host| self.public_url.contains(host))
    }

    fn scopes(&self) -> Vec<Choice> {
        vec![Choice::new(self.company, "Only this company")]
    }

    fn scope_of(&self, companies: &Option<Vec<CompanyId>>) -> String {
        match companies.as_deref() {
            None => "Every company".to_owned(),
            Some([only]) if *only == self.company => "Only this company".to_owned(),
            Some([_]) => "Another company".to_owned(),
            Some(some) if some.contains(&self.company) => format!("{} companies, with this one", some.len()),
            Some(some) => format!("{} other companies", some.len()),
        }
    }
}

async fn show(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let ui = visit.ui(reader, company, Section::Workers)?;
        let (mut workers, unserved) =
            ([reader.workers()?, reader.silent_workers()?].concat(), reader.unserved_pools(company)?);
        workers.retain(|view| !view.worker.pools.is_empty());
        let (tokens, pager) = Pager::load(&visit.query, |page| reader.worker_tokens(page))?;
        Ok(Workers {
            ui,
            company,
            public_url: visit.app.public_url.clone(),
            workers,
            unserved,
            tokens,
            pager,
        })
    };
    visit.show(page).await
}

async fn create_token(post: Post) -> Response {
    post.act(|writer, form| {
        let pools = form.get("pools").split(',').map(str::trim).filter(|pool| !pool.is_empty());
        let input = NewWorkerToken {
            name: form.get("name").to_owned(),
            pools: pools.map(str::to_owned).collect(),
            company_ids: form.choice("companyIds")?.map(|company| vec![company]),
        };
        Ok(writer.create_worker_token(&input)?.token.map_or(Then::Stay, Then::Reveal))
    })
    .await
}

async fn revoke_token(At(id): At<KeyId>, post: Post) -> Response {
    post.change(move |writer, _| writer.revoke_worker_token(id)).await
}
