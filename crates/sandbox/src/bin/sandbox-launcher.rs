//! A launcher for this crate's tests, whose own `main` belongs to the test harness.

fn main() {
    paperclip_sandbox::become_launcher_if_asked();
}
