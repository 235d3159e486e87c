//! `paperclip-server` as a real process.
#![allow(clippy::unwrap_used)]

mod demo;
mod memory;
mod operating;
mod serving;
mod tutorial;
mod upkeep;

use std::process::Command;

fn server() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_paperclip-server"));
    command.env_remove("DATABASE_URL").env_remove("PAPERCLIP_BOARD_TOKEN");
    command
}
