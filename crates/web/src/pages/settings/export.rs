use paperclip_core::control::{CompanyId, CompanyStatus, PauseReason};
use paperclip_package::Include;

use crate::pages::prelude::*;

pub(super) fn routes() -> Router<App> {
    Router::new().route("/companies/{company}/settings/export", get(show))
}

#[derive(Template)]
#[template(path = "settings/export.html")]
struct ExportPage {
    ui: Ui,
    warnings: Vec<String>,
}

async fn show(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let agents = Include { company: false, agents: true, projects: false, issues: false, skills: false };
        let warnings = reader.records(company, agents)?.warnings();
        Ok(ExportPage { ui: visit.ui(reader, company, Section::Settings)?, warnings })
    };
    visit.show(page).await
}
