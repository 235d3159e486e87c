//! Search, as a page and as the sheet that Ctrl+K opens.

use paperclip_core::control::search::{Hit, Indexed, Search, SearchResults};
use paperclip_core::control::{CompanyId, CompanyStatus, PauseReason};

use super::prelude::*;

pub(super) fn routes() -> Router<App> {
    Router::new().route("/companies/{company}/search", get(show))
}

#[derive(Template)]
#[template(path = "search.html")]
struct Show {
    ui: Ui,
    found: SearchResults,
}

impl Show {
    /// Its icon and its noun.
    fn kind(&self, hit: &Hit) -> (&'static str, &'static str) {
        match hit.source {
            Indexed::Issue => ("tasks", "Task"),
            Indexed::Comment => ("tasks", "Comment"),
            Indexed::Document => ("plan", "Document"),
            Indexed::Attachment => ("clip", "Attachment"),
            Indexed::Agent => ("person", "Agent"),
            Indexed::Project => ("branch", "Project"),
            Indexed::Goal => ("goal", "Goal"),
        }
    }
}

async fn show(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let search = Search { text: visit.query.get("q").to_owned(), ..Search::default() };
        Ok(Show { ui: visit.ui(reader, company, Section::Search)?, found: reader.search(company, &search)? })
    };
    visit.show(page).await
}
