//! The processes that run agents. They serve every company.

use super::prelude::*;

pub(super) fn routes() -> Router<App> {
    Router::new().route("/companies/{company}/workers", get(show))
}

#[derive(Template)]
#[template(path = "workers.html")]
struct Workers {
    ui: Ui,
    workers: Vec<WorkerView>,
}

async fn show(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let mut workers = reader.workers()?;
        workers.retain(|view| !view.worker.pools.is_empty());
        Ok(Workers { ui: visit.ui(reader, company, Section::Workers)?, workers })
    };
    visit.show(page).await
}
