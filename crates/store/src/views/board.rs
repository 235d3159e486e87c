//! What the pages read, and the API has no route for.
