//! What the pages show, and the API has no reply for.
