use std::fmt::Write;
use std::{env, fs};

use paperclip_core::control::{
    Action, Actor, AgentCaller, AgentId, CompanyId, KeyId, Permissions, Timestamp, TriggerCaller, Uuid,
    WorkerCaller, WorkerToken, authorize,
};

const OURS: CompanyId = CompanyId(Uuid::from_u128(1));
const THEIRS: CompanyId = CompanyId(Uuid::from_u128(2));

pub fn worker(company_ids: Option<Vec<CompanyId>>) -> Actor {
    let (id, name, pools) = (KeyId(Uuid::nil()), "Shed".to_owned(), vec!["default".to_owned()]);
    let (hash, created_at) = (String::new(), Timestamp::from_micros(0));
    let token = WorkerToken { id, name, hash, pools, company_ids, created_at, revoked_at: None };
    Actor::Worker(WorkerCaller { token: Some(token) })
}

/// One of each role.
fn actors() -> [Actor; 5] {
    let agent = AgentCaller {
        id: AgentId(Uuid::from_u128(3)),
        company_id: OURS,
        permissions: Permissions::default(),
        run: None,
    };
    [
        Actor::Board("ada".to_owned()),
        Actor::Agent(Box::new(agent)),
        worker(None),
        Actor::Trigger(TriggerCaller { company_id: OURS }),
        Actor::System,
    ]
}

fn grid() -> String {
    let mut grid = "| Action | To |".to_owned();
    for actor in actors() {
        write!(grid, " {:?} |", actor.role()).unwrap();
    }
    writeln!(grid, "\n|-|-|{}", "-|".repeat(actors().len())).unwrap();
    for &action in Action::ALL {
        write!(grid, "| `{action:?}` | {} |", action.words()).unwrap();
        for actor in actors() {
            let tie = action.tie().filter(|_| actor.agent().is_some());
            let cell = if authorize(&actor, action).is_ok() { "yes" } else { tie.unwrap_or("–") };
            write!(grid, " {cell} |").unwrap();
        }
        grid.push('\n');
    }
    grid
}

#[test]
fn the_documented_grid_is_the_one_in_force() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/rights.md");
    let read = || {
        let mut prose = fs::read_to_string(path).unwrap();
        let grid = prose.split_off(prose.find("| Action |").unwrap());
        (prose, grid)
    };
    let grid = grid();
    if env::var_os("UPDATE_RIGHTS").is_some() {
        fs::write(path, read().0 + &grid).unwrap();
    }
    let (_, documented) = read();
    assert_eq!(
        documented, grid,
        "A right has changed. Run this test with UPDATE_RIGHTS=1, and review the page."
    );
}

#[test]
fn no_machine_shares_a_right_with_the_board() {
    let [board, _, machines @ ..] = actors();
    for &action in Action::ALL.iter().filter(|&&action| board.may(action)) {
        for machine in &machines {
            assert!(!machine.may(action), "{machine:?} may {action:?}");
        }
    }
}

#[test]
fn an_actor_reaches_only_its_companies() {
    let [board, agent, of_all, trigger, system] = actors();
    for (actor, expected) in [
        (board, [true, true]),
        (agent, [true, false]),
        (of_all, [true, true]),
        (worker(Some(vec![THEIRS])), [false, true]),
        (worker(Some(Vec::new())), [false, false]),
        (trigger, [true, false]),
        (system, [true, true]),
    ] {
        assert_eq!([actor.reaches(OURS), actor.reaches(THEIRS)], expected, "{actor:?}");
    }
    assert!(!worker(None).sees(OURS));
}

#[test]
fn a_refusal_says_who_may() {
    let [board, agent, worker, ..] = actors();
    for (actor, action, expected) in [
        (&agent, Action::PauseAgent, "Only the board may pause an agent. Ask a board operator."),
        (&worker, Action::CreateTask, "A worker may not create a task. Send another token."),
        (&board, Action::ServeRuns, "The board may not claim runs and report on them. Send another token."),
    ] {
        let refusal = authorize(actor, action).unwrap_err();
        assert_eq!((refusal.code, refusal.message.as_str()), ("forbidden", expected));
    }
}
