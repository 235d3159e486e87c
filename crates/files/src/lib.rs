//! Attachments on their way in and out, for the API, the pages and the workers' calls. No file is ever in memory whole.
//!
//! This crate serves the workspace's binaries, and is not a stable API.

mod archive;
mod content;
mod download;
mod pdf;
mod upload;

pub use archive::outcome_archive;
pub use content::examine;
pub use download::{download, text_download};
pub use pdf::become_pdf_reader_if_asked;
pub use upload::{Received, receive};
