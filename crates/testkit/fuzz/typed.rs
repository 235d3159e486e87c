//! What people type into a search, a schedule or the name of a file.

#![no_main]

use paperclip_core::control::deliverables::file_name;
use paperclip_core::control::schedule::Schedule;
use paperclip_core::control::search::{Indexed, Phrase};
use paperclip_core::control::{CompanyId, Timestamp, Uuid};

/// Just before the clocks go back in Berlin.
const AUTUMN: i64 = 1_792_888_200_000_000;

libfuzzer_sys::fuzz_target!(|typed: &str| {
    let name = file_name(typed);
    assert!(!["", ".", ".."].contains(&name.as_str()) && name.len() <= 255, "{name:?}");
    assert!(!name.contains(['/', '\\', '"', '\r', '\n', '\0']), "{name:?}");

    // Terms are put into the text of a query, so none may hold anything that could be syntax.
    if let Some(phrase) = Phrase::new(typed) {
        for term in phrase.anywhere(CompanyId(Uuid::max()), &[Indexed::Issue]).iter().flatten() {
            assert!(
                term.chars().all(|letter| !letter.is_ascii() || letter.is_ascii_alphanumeric()),
                "{term:?}"
            );
        }
    }

    if let Ok(schedule) = Schedule::parse(typed, "Europe/Berlin") {
        let start = Timestamp::from_micros(AUTUMN);
        let times: Vec<_> = std::iter::once(start).chain(schedule.times_after(start).take(3)).collect();
        assert!(times.is_sorted_by(|earlier, later| earlier < later), "{times:?}");
        assert!(!schedule.in_words().is_empty());
    }
});
