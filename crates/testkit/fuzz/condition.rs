//! Any text is either refused at a position within it, or is a condition whose negation is its opposite.
#![no_main]

use paperclip_core::condition::{Condition, Type, Values};

const VARIABLES: [(&str, Type); 3] = [("cents", Type::Number), ("title", Type::Text), ("absent", Type::Text)];

libfuzzer_sys::fuzz_target!(|source: &str| {
    let values = Values::new().with("cents", 12.5).with("title", "Straße İ");
    match Condition::parse(source, &VARIABLES) {
        Err(error) => assert!((1..=source.chars().count() + 1).contains(&error.position), "{error}"),
        // The negation may be one level too deep, or too long.
        Ok(condition) => {
            if let Ok(negated) = Condition::parse(&format!("not ({source})"), &VARIABLES) {
                assert_ne!(condition.holds(&values), negated.holds(&values));
            }
        }
    }
});
