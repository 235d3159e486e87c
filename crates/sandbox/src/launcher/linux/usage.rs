//! What some processes use, by `/proc`. Files that they map are left out, since the kernel can drop those pages.

use rustix::process::Pid;

use crate::caps::{Cap, Caps};

fn read(process: Pid, file: &str) -> Option<String> {
    // A process's name need not be text.
    let bytes = std::fs::read(format!("/proc/{}/{file}", process.as_raw_pid())).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Of the lines such as `Threads:  3` that have one of these names.
fn sum(text: &str, names: &[&str]) -> u64 {
    let fields =
        text.lines().filter_map(|line| line.split_once(':')).filter(|(name, _)| names.contains(name));
    fields.filter_map(|(_, value)| value.split_whitespace().next()?.parse::<u64>().ok()).sum()
}

pub(super) fn cap_passed(processes: impl Iterator<Item = Pid>, caps: Caps) -> Option<Cap> {
    let (mut threads, mut kilobytes) = (0, Vec::new());
    for process in processes {
        let status = read(process, "status").unwrap_or_default();
        threads += sum(&status, &["Threads"]);
        // At once, since processes may be started faster than they are counted.
        if let Some(cap) = caps.processes.filter(|&cap| threads > cap) {
            return Some(Cap::Processes(cap));
        }
        kilobytes.push((process, sum(&status, &["RssAnon", "RssShmem", "VmSwap"])));
    }
    // That counts a shared page once for each process. The fair share is slow to read, so it only confirms.
    let fair_share = |&(process, whole): &(Pid, u64)| {
        read(process, "smaps_rollup")
            .map_or(whole, |pages| sum(&pages, &["Pss_Anon", "Pss_Shmem", "SwapPss"]))
    };
    let cap = caps.memory?;
    let is_over = |total: u64| total > cap / 1024;
    (is_over(kilobytes.iter().map(|(_, whole)| whole).sum())
        && is_over(kilobytes.iter().map(fair_share).sum()))
    .then_some(Cap::Memory(cap))
}
