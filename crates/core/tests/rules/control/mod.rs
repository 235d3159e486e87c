//! The commands of `control`, with no store: facts go in, and effects or a refusal come out.

mod rights;
