//! Reading what a command has left on its turn.

use paperclip_core::control::{Decided, Effect, FollowUp};

/// The last record of one kind that a list of effects inserts or updates.
macro_rules! saved {
    ($effects:expr, $kind:ident) => {{
        use paperclip_core::control::{Effect, Record};
        $effects.iter().rev().find_map(|effect| match effect {
            Effect::Insert(Record::$kind(record)) | Effect::Update(Record::$kind(record)) => {
                Some(record.clone())
            }
            _ => None,
        })
    }};
}
pub(super) use saved;

pub fn follow_ups(effects: &[Effect]) -> impl Iterator<Item = &FollowUp> {
    effects
        .iter()
        .filter_map(|effect| if let Effect::Then(follow_up) = effect { Some(follow_up) } else { None })
}

/// What happened in a few words, or else the refusal's code.
pub fn told(outcome: Decided<String>) -> String {
    outcome.unwrap_or_else(|refusal| refusal.code.to_owned())
}
