//! Real databases, servers and processes for this workspace's tests.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod api;
mod company;
mod database;
pub mod economy;
mod files;
mod git;
mod model;
mod postgres;
mod process;
mod proxy;
mod server;

pub use api::{Api, Reply, assert_says, id};
pub use company::Company;
pub use database::{Engine, TestDatabase};
pub use files::{Holder, TestJob};
pub use git::GitServer;
pub use model::{Answer, MODEL, Model, Turn, chat_completion, serve};
pub use postgres::Cluster;
pub use process::{Process, dead_url, is_alive, until};
pub use proxy::Proxy;
pub use serde_json::{Value, json};
pub use server::{TestRun, TestServer, new_lease};

pub const BOARD_TOKEN: &str = "the-board-token-of-the-tests";
pub const SECRET_KEY: [u8; 32] = [0x11; 32];

/// Makes two tests of each function, one for each engine. A function takes a [`TestDatabase`], or anything
/// that can be made from one.
#[macro_export]
macro_rules! on_both_engines {
    ($($test:ident),+ $(,)?) => {
        $crate::on_both_engines!(@on sqlite Sqlite $($test)+);
        $crate::on_both_engines!(@on postgres Postgres $($test)+);
    };
    (@on $module:ident $engine:ident $($test:ident)+) => {
        mod $module {$(
            #[test]
            fn $test() {
                if let Some(database) = $crate::TestDatabase::new($crate::Engine::$engine) {
                    super::$test(database.into());
                }
            }
        )+}
    };
}

/// Says that the current test cannot run. In CI that fails it.
fn skip(remedy: &str) {
    let message = format!("SKIPPED {}: {remedy}\n", std::thread::current().name().unwrap_or_default());
    assert!(std::env::var_os("CI").is_none(), "{message}");
    // Not `eprintln!`, whose output the harness hides when a test passes.
    std::io::Write::write_all(&mut std::io::stderr(), message.as_bytes()).unwrap();
}

/// Whether these programs are installed. If not, the current test counts as skipped.
pub fn has_programs(programs: &[&str]) -> bool {
    let missing = programs.iter().find(|program| which::which(program).is_err());
    missing.inspect(|program| skip(&format!("install {program}"))).is_none()
}

/// Whether it can start processes as another user. If not, the current test counts as skipped.
pub fn is_root() -> bool {
    let root = rustix::process::geteuid().is_root();
    if !root {
        skip("run it as root");
    }
    root
}

/// Whether this is Linux. If not, the current test counts as skipped, and `why` says what it needs of Linux.
pub fn is_linux(why: &str) -> bool {
    let linux = cfg!(target_os = "linux");
    if !linux {
        skip(&format!("run it on Linux, since {why}"));
    }
    linux
}

/// Makes the calls at the same moment.
pub fn together<T: Send>(first: impl FnOnce() -> T + Send, second: impl FnOnce() -> T + Send) -> [T; 2] {
    let gate = std::sync::Barrier::new(2);
    std::thread::scope(|scope| {
        let other = scope.spawn(|| (gate.wait(), second()).1);
        [(gate.wait(), first()).1, other.join().unwrap()]
    })
}

/// A PDF of one page that says `text`, which is ASCII without brackets.
pub fn pdf(text: &str) -> Vec<u8> {
    let drawing = format!("BT /F1 12 Tf 72 720 Td ({text}) Tj ET");
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R /Resources << /Font << /F1 5 0 R >> >> >>",
        &format!("<< /Length {} >>\nstream\n{drawing}\nendstream", drawing.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ];
    let (mut file, mut table) = ("%PDF-1.4\n".to_owned(), "xref\n0 6\n0000000000 65535 f \n".to_owned());
    for (object, number) in objects.iter().zip(1..) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", file.len()).into()
}
