//! The board's pages.
