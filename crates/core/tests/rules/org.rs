use std::collections::BTreeSet;

use paperclip_core::escalation::{Reviewer, Stance, route};
use paperclip_core::org::AgentStatus::{self, *};
use paperclip_core::org::{ChainFault, Member, OrgGraph};
use proptest::prelude::*;

/// Agent `n` is entry `n`. A manager past the end is missing.
#[derive(Debug, Clone)]
struct Model(Vec<(Option<usize>, AgentStatus)>);

impl Model {
    fn graph(&self) -> OrgGraph<usize> {
        self.0
            .iter()
            .enumerate()
            .map(|(id, &(boss, status))| Member::new(id, boss).with_status(status))
            .collect()
    }

    fn agents(&self) -> std::ops::Range<usize> {
        0..self.0.len()
    }

    /// The managers above an agent, and the first fault on the way.
    fn climb(&self, agent: usize) -> (Vec<usize>, Option<ChainFault<usize>>) {
        let (mut path, mut faults) = (vec![agent], vec![]);
        while let Some(boss) = self.0[path[path.len() - 1]].0 {
            match self.0.get(boss) {
                None => faults.push(ChainFault::MissingManager(boss)),
                Some(_) if path.contains(&boss) => faults.push(ChainFault::Cycle(boss)),
                Some(&(_, status)) => {
                    faults.extend((status == Terminated).then_some(ChainFault::TerminatedAncestor(boss)));
                    path.push(boss);
                    continue;
                }
            }
            break;
        }
        (path.split_off(1), faults.into_iter().next())
    }

    fn on_loop(&self, agent: usize) -> bool {
        let top = self.climb(agent).0.last().copied().unwrap_or(agent);
        self.0[top].0 == Some(agent)
    }

    fn invokable(&self, agent: usize) -> bool {
        ![Paused, Terminated, PendingApproval].contains(&self.0[agent].1) && self.climb(agent).1.is_none()
    }
}

fn orgs() -> impl Strategy<Value = Model> {
    let status =
        prop::sample::select(vec![Idle, Idle, Idle, Idle, Idle, Paused, Error, Terminated, PendingApproval]);
    (1..12_usize).prop_flat_map(move |size| {
        prop::collection::vec((prop::option::weighted(0.8, 0..=size), status.clone()), size).prop_map(Model)
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn chains_subtrees_and_health_match_the_model(model in orgs()) {
        let org = model.graph();
        for agent in model.agents() {
            let (above, fault) = model.climb(agent);
            let paused: Vec<_> = above.iter().copied().filter(|&boss| model.0[boss].1 == Paused).collect();
            let beneath: BTreeSet<_> = model.agents().filter(|&other| model.climb(other).0.contains(&agent)).collect();
            let (health, summary) = (org.chain_health(&agent), &org.chain_summaries()[&agent]);
            prop_assert_eq!(summary.fault.is_some(), fault.is_some());
            prop_assert_eq!(summary.nearest_paused, paused.first().copied().filter(|_| fault.is_none()));
            prop_assert_eq!(org.chain_of_command(&agent), above);
            prop_assert_eq!((health.fault, health.paused_ancestors), (fault, paused));
            prop_assert_eq!(org.is_invokable(&agent), model.invokable(agent));
            prop_assert_eq!(BTreeSet::from_iter(org.subtree(&agent)), beneath);
        }
    }

    #[test]
    fn a_move_is_refused_exactly_when_it_closes_a_loop(model in orgs()) {
        let org = model.graph();
        for (agent, manager) in model.agents().flat_map(|a| model.agents().map(move |b| (a, b))) {
            let mut moved = model.clone();
            moved.0[agent].0 = Some(manager);
            let expected = [vec![agent], moved.climb(agent).0, vec![agent]].concat();
            let refusal = org.check_move(&agent, &manager).err().map(|cycle| cycle.path);
            prop_assert_eq!(refusal, moved.on_loop(agent).then_some(expected));
        }
    }

    #[test]
    fn the_chart_shows_everyone_once_beneath_their_manager(model in orgs()) {
        let chart = model.graph().chart();
        let mut shown: Vec<_> = chart.iter().map(|&(agent, _)| agent).collect();
        shown.sort();
        prop_assert_eq!(shown, model.agents().filter(|&a| model.0[a].1 != Terminated).collect::<Vec<_>>());
        for (index, &(agent, depth)) in chart.iter().enumerate() {
            let drawn_under = chart[..index].iter().rev().find(|row| row.1 + 1 == depth).map(|row| row.0);
            let manager = model.0[agent].0.filter(|&boss| model.0.get(boss).is_some_and(|b| b.1 != Terminated));
            prop_assert!(drawn_under == manager || (depth == 0 && model.on_loop(agent)));
        }
    }

    #[test]
    fn a_departure_strands_nobody_and_closes_no_loop(model in orgs(), leaver in 0..12_usize, successor in prop::option::of(0..12_usize)) {
        let leaver = leaver % model.0.len();
        let Ok(departure) = model.graph().plan_departure(&leaver, successor.as_ref()) else { return Ok(()) };
        let mut after = model.clone();
        after.0[leaver] = (None, Terminated);
        for &(agent, manager) in &departure.moves {
            after.0[agent].0 = manager;
        }
        for agent in model.agents().filter(|&agent| agent != leaver) {
            prop_assert!(model.on_loop(agent) || !after.on_loop(agent));
            prop_assert!(departure.heir.is_none() || after.0[agent].0 != Some(leaver));
            prop_assert!(departure.heir.is_none() || !model.invokable(agent) || after.invokable(agent));
        }
    }

    #[test]
    fn a_request_stops_at_the_first_human_or_able_manager(model in orgs(), human in 0..24_usize, powerless in 0..12_usize) {
        let org = model.graph();
        let stance = |&agent: &usize| match agent {
            _ if agent == human => Stance::HumanDecides,
            _ if agent == powerless => Stance::LacksAuthority,
            _ => Stance::Decides,
        };
        for requester in model.agents() {
            let walk = [vec![requester], model.climb(requester).0].concat();
            let able = |a: usize| {
                a != requester && model.invokable(a) && model.0[a].1 != Error && (a != powerless || model.0[a].0.is_none())
            };
            let stop = walk.iter().position(|&agent| agent == human || able(agent));
            let expected = match stop.map(|index| walk[index]) {
                Some(agent) if agent != human => Reviewer::Agent(agent),
                Some(agent) => Reviewer::Human(agent),
                None => Reviewer::Board,
            };
            let way = route(&org, &requester, stance);
            prop_assert_eq!(way.reviewer, expected);
            prop_assert_eq!(way.passed.iter().map(|p| p.0).collect::<Vec<_>>(), &walk[..stop.unwrap_or(walk.len())]);
        }
    }
}

#[test]
fn a_chain_100_000_deep_is_walked_whole() {
    const DEPTH: usize = 100_000;
    let mut org: OrgGraph<usize> = (0..=DEPTH).map(|id| Member::new(id, id.checked_sub(1))).collect();
    assert_eq!(org.chain_of_command(&DEPTH).len(), DEPTH);
    assert_eq!(org.subtree(&0).len(), DEPTH);
    assert_eq!(org.chart().last(), Some(&(DEPTH, DEPTH)));
    assert_eq!(org.plan_departure(&0, Some(&DEPTH)).unwrap().moves, [(DEPTH, None), (1, Some(DEPTH))]);
    assert_eq!(route(&org, &DEPTH, |_| Stance::LacksAuthority).reviewer, Reviewer::Agent(0));

    let cycle = org.check_move(&0, &DEPTH).unwrap_err();
    assert_eq!(cycle.path.len(), DEPTH + 2);
    assert!(cycle.to_string().len() < 500);

    org.insert(Member::under(0, DEPTH));
    assert_eq!(org.chain_health(&5).fault, Some(ChainFault::Cycle(5)));
    assert_eq!(org.chart().len(), DEPTH + 1);
    assert!(org.chain_summaries().values().all(|summary| summary.fault.is_some()));
}
