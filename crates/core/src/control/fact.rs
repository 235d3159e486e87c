//! Facts that cost a query, and that only some commands need.
//!
//! The core says what it needs as a [`Need`]. The store hands that the query, and gets a [`Fact`]. So the
//! store holds no condition, and a rule that reads a fact which it did not ask for fails. It does not
//! take "no policies were loaded" for "there are no policies".

use std::panic::Location;

use super::{Decided, Refusal};

/// The code of the failure to read a [`Fact`]. That is a bug, and no answer for a caller.
pub const NOT_LOADED: &str = "fact_not_loaded";

/// By default, it is not loaded.
#[derive(Debug, Clone)]
pub struct Fact<T>(Option<T>);

impl<T> Default for Fact<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Fact<T> {
    #[track_caller]
    pub(super) fn get(&self) -> Decided<&T> {
        let reader = Location::caller();
        self.0.as_ref().ok_or_else(|| {
            Refusal::conflict(
                NOT_LOADED,
                format_args!("the rule at {reader} read a fact that was not loaded"),
            )
        })
    }
}

/// Whether to load a fact, and the `Key` to look it up by.
#[derive(Debug, Clone, Copy)]
pub enum Need<Key = ()> {
    Load(Key),
    /// It is known to be empty, as the ancestors of a top-level task are.
    Empty,
    /// No rule will read it.
    Skip,
}

impl Need {
    pub(super) fn when(needed: bool) -> Self {
        Self::of(needed, Some(()))
    }
}

impl<Key> Need<Key> {
    /// With no key, there is nothing to find.
    pub(super) fn of(needed: bool, key: Option<Key>) -> Self {
        match (needed, key) {
            (true, Some(key)) => Self::Load(key),
            (true, None) => Self::Empty,
            (false, _) => Self::Skip,
        }
    }

    pub(super) fn is_skipped(&self) -> bool {
        matches!(self, Self::Skip)
    }

    /// Runs `query` only if its answer is needed.
    pub fn load<T: Default, E>(self, query: impl FnOnce(Key) -> Result<T, E>) -> Result<Fact<T>, E> {
        Ok(Fact(match self {
            Self::Load(key) => Some(query(key)?),
            Self::Empty => Some(T::default()),
            Self::Skip => None,
        }))
    }
}
