use paperclip_core::control::goals::Strategy;
use paperclip_core::control::imports::Collision::{Rename, Skip};
use paperclip_core::control::imports::{self, Arrival, Collision};
use serde_json::json;

use super::firm::Firm;

/// For each part what is `shown` of it, or `=` and the name of the record that stands in for it.
fn listed<New>(arrivals: Vec<Arrival<New>>, shown: impl Fn(New) -> String) -> String {
    let word = |arrival| match arrival {
        Arrival::Skip { name, .. } => format!("={name}"),
        Arrival::Create(new) => shown(new),
    };
    arrivals.into_iter().map(word).collect::<Vec<_>>().join(", ")
}

/// `incoming` has names, each with a role after a colon if it asks for one. `expected` has the roles.
#[track_caller]
fn check_agents(collision: Collision, has_ceo: bool, incoming: &str, expected: &str) {
    let incoming = incoming.split(' ').map(|part| match part.split_once(':') {
        Some((name, role)) => (name, Some(role)),
        None => (part, None),
    });
    let arrivals = imports::agents(collision, &Firm::new().agents, has_ceo, incoming);
    assert_eq!(listed(arrivals, |role| role.unwrap_or("none").to_owned()), expected);
}

#[test]
fn an_agent_whose_name_is_taken_is_skipped_only_on_request() {
    check_agents(Rename, true, "dev:qa Editor", "qa, none");
    check_agents(Skip, true, "dev:qa Editor", "=Dev, none");
}

#[test]
fn a_company_keeps_its_ceo_or_gets_one() {
    check_agents(Rename, true, "Boss:CEO Editor:qa", "none, qa");
    check_agents(Rename, false, "Boss Editor", "ceo, none");
    check_agents(Rename, false, "Boss Editor:CEO", "none, CEO");
    check_agents(Rename, false, "Boss:cto Editor", "cto, none");
    check_agents(Skip, false, "Dev:ceo Boss Editor", "=Dev, ceo, none");
}

#[test]
fn a_project_whose_name_is_taken_is_numbered_or_skipped() {
    let mut firm = Firm::new();
    firm.add_project(json!({"name": "Site"}));
    firm.add_project(json!({"name": "Site 2"}));
    for (collision, names, expected) in [
        (Rename, ["site", "Site", "App"], "site 3, Site 4, App"),
        (Skip, ["site", "App", "app"], "=Site, App, app 2"),
    ] {
        assert_eq!(listed(imports::projects(collision, &firm.projects, names), |name| name), expected);
    }
}

#[test]
fn a_goal_with_the_same_title_is_always_skipped() {
    let goal = Firm::new().set_goal("Grow", Strategy::Missing);
    let twin = Arrival::Skip { id: goal.id.0, name: "Grow".to_owned() };
    assert_eq!(imports::goals(&[goal], ["Grow", "Shrink"]), [twin, Arrival::Create(())]);
}
