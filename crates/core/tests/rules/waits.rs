use paperclip_core::waits::check_waits;
use proptest::prelude::*;

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_shortest_loop_is_found_exactly_when_there_is_one(waits in prop::collection::vec((0..8_u8, 0..8_u8), 0..14)) {
        let mut reached = vec![0];
        let shortest = (1..=8).find(|_| {
            reached = (0..8).filter(|&to| reached.iter().any(|&from| waits.contains(&(from, to)))).collect();
            reached.contains(&0)
        });
        let path = check_waits(&0, waits.clone()).err().map(|cycle| cycle.path);
        prop_assert_eq!(path.as_ref().map(|path| path.len() - 1), shortest);
        if let Some(path) = path {
            prop_assert_eq!((path[0], path[path.len() - 1]), (0, 0));
            prop_assert!(path.windows(2).all(|pair| waits.contains(&(pair[0], pair[1]))));
        }
    }
}

#[test]
fn a_loop_of_100_000_waits_is_found() {
    let line = || (0..100_000).map(|task| (task, task + 1));
    assert_eq!(check_waits(&0, line()), Ok(()));
    assert_eq!(check_waits(&0, line().chain([(100_000, 0)])).unwrap_err().path.len(), 100_002);
}
