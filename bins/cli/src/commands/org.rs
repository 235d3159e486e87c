//! `paperclip org`: the chart, with each agent's state and whatever is wrong with it.

use anyhow::Result;
use console::style;
use paperclip_core::control::view::AgentView;

use super::{agent, api};
use crate::session::Session;
use crate::terminal::{self, forest};
use crate::wording::{line, warning};

pub(crate) fn run(session: &Session) -> Result<()> {
    if session.options.json {
        return api::relay(session, "GET", &session.at("org")?, String::new());
    }
    // The chart's own route has no warnings.
    let agents = session.all::<AgentView>(&session.at("agents")?)?;
    if agents.is_empty() {
        return terminal::print(agent::NONE);
    }
    let node = |view: &AgentView| {
        let agent = &view.agent;
        let position = style(line(agent.title.as_ref().unwrap_or(&agent.role))).dim();
        let mut lines =
            vec![format!("{} · {position} · {}", style(line(&agent.name)).bold(), agent::standing(agent))];
        lines.extend(agent::troubles(view).map(warning));
        (agent.id, agent.reports_to, lines.join("\n"))
    };
    terminal::print(&forest(agents.iter().map(node).collect()))
}
