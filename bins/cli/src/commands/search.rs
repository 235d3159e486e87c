//! `paperclip search`

use anyhow::Result;
use console::style;
use paperclip_core::control::search::{Hit, Indexed, SearchResults, SearchScope};

use crate::input::encoded;
use crate::session::Session;
use crate::wording::line;

#[derive(clap::Args)]
pub(crate) struct Query {
    /// In any order, or an identifier such as ACM-5
    #[arg(required = true)]
    words: Vec<String>,
    /// issues, comments, documents, artifacts, agents, projects or goals
    #[arg(long = "in", value_name = "SCOPE", default_value = "all")]
    scope: SearchScope,
    /// The most to list, up to 50
    #[arg(short = 'L', long, value_name = "N", default_value_t = 20)]
    limit: u32,
}

fn worded(hit: &Hit) -> String {
    let task = hit.issue.as_ref().map_or("company", |issue| &issue.identifier);
    let name = match hit.source {
        Indexed::Document => format!("{task}/{}  ", hit.key.as_deref().unwrap_or_default()),
        Indexed::Attachment => format!("{}  ", hit.id),
        _ => String::new(),
    };
    let kind = if hit.source == Indexed::Issue { "task" } else { hit.source.as_str() };
    let snippet = hit
        .snippet
        .as_ref()
        .map(|text| format!("{:11}{}\n", "", style(line(text)).dim()))
        .unwrap_or_default();
    format!("{:10} {name}{}\n{snippet}", style(kind).dim(), line(&hit.title))
}

impl Query {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        let route = session.at(&format!(
            "search?q={}&scope={}&limit={}",
            encoded(&self.words.join(" ")),
            self.scope,
            self.limit
        ))?;
        session.show(&session.get::<SearchResults>(&route)?, |found| {
            let more = if found.has_more { "There are more. Add a word, or raise --limit." } else { "" };
            Ok(match found.results.is_empty() {
                true => "Nothing has all of these words.".to_owned(),
                false => found.results.iter().map(worded).collect::<String>() + more,
            })
        })
    }
}
