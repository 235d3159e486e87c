//! The three rules that every delegation and request passes, ten levels down in an org of 100,000.

use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use paperclip_core::delegation::{Assignee, check_assignment};
use paperclip_core::escalation::{Reviewer, Stance, route};
use paperclip_core::org::{Member, OrgGraph};

const AGENTS: u128 = 100_000;

/// With three reports each, these agents have ten managers. Ids are as wide as UUIDs.
const DEEP: std::ops::Range<u128> = 29_524..88_573;

fn rules(criterion: &mut Criterion) {
    let org: OrgGraph<u128> =
        (0..AGENTS).map(|id| Member::new(id, id.checked_sub(1).map(|id| id / 3))).collect();
    // In strides, so that one agent's chain is not in the cache for the next.
    let mut deep =
        Vec::from_iter((0..DEEP.end - DEEP.start).map(|n| DEEP.start + n * 7919 % (DEEP.end - DEEP.start)))
            .into_iter()
            .cycle();
    let mut next = move || deep.next().unwrap_or(DEEP.start);
    assert_eq!([DEEP.start, DEEP.end - 1].map(|agent| org.chain_of_command(&agent).len()), [10, 10]);

    criterion.bench_function("cycle check", |bench| {
        bench.iter(|| assert!(org.check_move(&(AGENTS - 1), &next()).is_ok()))
    });
    criterion.bench_function("guard", |bench| {
        let open_ancestors = black_box(Vec::from_iter((0..10).map(|task| (task, Some(task)))));
        bench.iter(|| {
            let agent = next();
            let assignee = Assignee::new(agent, org.status(&agent).unwrap_or_default())
                .with_valid_chain(org.chain_health(&agent).fault.is_none());
            assert!(check_assignment(Some(&0), &assignee, open_ancestors.iter().copied()).is_ok());
        });
    });
    criterion.bench_function("route to the top", |bench| {
        bench.iter(|| {
            assert_eq!(route(&org, &next(), |_| Stance::LacksAuthority).reviewer, Reviewer::Agent(0))
        });
    });
}

criterion_group!(benches, rules);
criterion_main!(benches);
