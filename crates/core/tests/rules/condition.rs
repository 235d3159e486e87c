use paperclip_core::condition::{Condition, Type, Values};
use proptest::prelude::*;

const VARIABLES: &[(&str, Type)] = &[("cents", Type::Number), ("notes", Type::Number), ("role", Type::Text)];

#[test]
fn conditions_mean_what_they_say_however_they_are_typed() {
    let values = Values::new().with("cents", 50.5).with("notes", 0.0).with("role", "Chief CFO");
    for (source, expected) in [
        (" \r\n", true),
        ("cents>50", true),
        ("cents <= 50.5 and cents >= 50.5 and cents != -1", true),
        ("cents < 50.5", false),
        ("1 == 1 or 1 == 2 and 1 == 2", true),
        ("(1 == 1 or 1 == 2) and 1 == 2", false),
        ("not 1 == 2 and 1 == 2", false),
        ("notes == 0", true),
        ("NOT(Role == \"chief cfo\")\r\nOR\u{a0}role CONTAINS 'cfo'", true),
        ("role == 'cfo'", false),
        ("'a or b' contains role", false),
    ] {
        assert_eq!(
            Condition::parse(source, VARIABLES).map(|condition| condition.holds(&values)),
            Ok(expected),
            "{source}"
        );
    }
}

#[test]
fn a_fault_is_found_where_it_is() {
    let (deep, long) = ("(".repeat(40), "1 == 1 or ".repeat(300));
    for (source, position, problem) in [
        ("'é' == cent", 8, "`cent` is not a variable"),
        ("role > 5", 6, "a number on both sides"),
        ("cents == 'x'", 7, "two numbers or two texts"),
        ("cents contains 5", 7, "text on both sides"),
        ("cents = 5", 7, "`==`"),
        ("cents > 5,000", 9, "as in 5000"),
        ("cents > 1e999", 9, "as in 5000"),
        ("role == ‘cfo’", 9, "straight quotes"),
        ("role == 'cfo", 9, "never closed"),
        ("(cents > 5", 11, "`)`"),
        ("cents > 5 && notes > 1", 11, "`and`"),
        ("cents > 5 and", 14, "expected a variable"),
        (&deep, 34, "32 deep"),
        (&long, 2001, "2000 characters"),
    ] {
        let error = Condition::parse(source, VARIABLES).unwrap_err();
        assert!(error.position == position && error.problem.contains(problem), "{source}: {error}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_text_is_parsed_or_refused_inside_its_length(source in r#"(cents|role|not|and|or|contains|[ ()'"<>=!.é1-])*"#) {
        match Condition::parse(&source, VARIABLES) {
            Ok(condition) => drop(condition.holds(&Values::new())),
            Err(error) => prop_assert!((1..=source.chars().count() + 1).contains(&error.position)),
        }
    }
}
