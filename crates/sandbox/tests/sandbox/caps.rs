//! Caps on memory and on processes. Each program here would use a bounded amount, and end by itself.

use paperclip_sandbox::{Cap, Caps, Exit};
use tokio::io::AsyncReadExt;

use crate::{Machine, is_alive};

const MEMORY: u64 = 100_000_000;
const PROCESSES: u64 = 12;

/// It holds that much, since nobody reads the pipe.
fn holding(megabytes: u32) -> String {
    format!("dd if=/dev/zero bs={megabytes}000000 count=1 2>/dev/null | sleep 20")
}

/// It prints the id of each.
fn starting(count: u32) -> String {
    format!("n=0; while [ $n -lt {count} ]; do sleep 20 & echo $!; n=$((n + 1)); done")
}

fn capped(machine: Machine) -> Machine {
    let caps = Caps { memory: Some(MEMORY), processes: Some(PROCESSES) };
    Machine { sandbox: machine.sandbox.capped(caps).unwrap(), ..machine }
}

/// How it ends, and the ids that it has printed, none of which is still alive.
async fn outcome(machine: &Machine, script: &str) -> (Exit, Vec<String>) {
    let (mut process, mut printed) = (machine.start(&machine.granted(), script).await, String::new());
    let exit = process.wait().await;
    process.stdout.take().unwrap().read_to_string(&mut printed).await.unwrap();
    assert!(!printed.lines().any(is_alive), "`{script}` left some of {printed}");
    (exit, printed.lines().map(str::to_owned).collect())
}

#[tokio::test]
async fn a_program_that_passes_a_cap_is_ended_with_all_that_it_started() {
    for machine in Machine::all().await.into_iter().map(capped) {
        // Neither would pass it alone.
        let two = format!("{0} & echo $!; {0}", holding(60));
        assert_eq!(outcome(&machine, &two).await.0, Exit::OverCap(Cap::Memory(MEMORY)));

        let (exit, ids) = outcome(&machine, &format!("{}; wait", starting(20))).await;
        assert_eq!(exit, Exit::OverCap(Cap::Processes(PROCESSES)));
        assert!(ids.len() >= 11, "{ids:?}");
    }
}

#[tokio::test]
async fn one_within_its_caps_is_left_alone() {
    let machine = capped(Machine::new(None).await);
    let script = format!("{} & {}; sleep 2; exit 3", holding(60), starting(6));
    assert_eq!(outcome(&machine, &script).await.0, Exit::Code(3));
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux tells a process's share of a page")]
async fn memory_that_is_shared_counts_once_and_that_is_only_reserved_not_at_all() {
    let machine = capped(Machine::new(None).await);
    let script = "python3 -c \"import mmap, os, time
reserved, held = mmap.mmap(-1, 10**9, mmap.MAP_PRIVATE), b'x' * 50_000_000
os.fork(); os.fork(); time.sleep(1)\"";
    assert_eq!(outcome(&machine, script).await.0, Exit::Code(0));
}

#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux has user namespaces")]
async fn in_a_user_namespace_the_kernel_stops_a_burst() {
    let user = rustix::process::geteuid().is_root().then_some(crate::NOBODY);
    let machine = capped(Machine::new(user).await);
    // Where the machine gives no namespace, the user's own limit has to stay.
    let limit = outcome(&machine, "grep -q 'Max processes  *32 ' /proc/self/limits").await.0;
    assert_eq!(limit == Exit::Code(0), machine.means().namespaces);

    let (exit, ids) = outcome(&machine, &format!("{}; wait", starting(100))).await;
    assert_eq!(exit, Exit::OverCap(Cap::Processes(PROCESSES)));
    assert!(ids.len() < 32 || !machine.means().namespaces, "{ids:?}");
}

#[tokio::test]
async fn with_no_launcher_caps_are_refused() {
    let mut sandbox = Machine::new(None).await.sandbox;
    sandbox.means = None;
    assert!(sandbox.clone().capped(Caps::default()).is_some());
    assert!(sandbox.capped(Caps { memory: Some(MEMORY), processes: None }).is_none());
}

#[tokio::test]
#[ignore = "it needs a cgroup to itself: start this binary with `systemd-run --user --scope -p Delegate=yes`"]
async fn in_a_delegated_cgroup_the_kernel_keeps_the_caps() {
    let machine = capped(Machine::new(None).await);
    assert!(machine.sandbox.has_cgroups());
    let memory = Exit::OverCap(Cap::Memory(MEMORY));
    // The kernel kills only `dd`, and the shell would go on to print.
    let (exit, printed) = outcome(&machine, &format!("{}; echo went on", holding(200))).await;
    assert_eq!((exit, printed), (memory.clone(), Vec::new()));
    // No process holds these pages.
    let file = format!("/dev/shm/paperclip-test-{}", std::process::id());
    let exit = outcome(&machine, &format!("dd if=/dev/zero of={file} bs=1000000 count=200")).await.0;
    std::fs::remove_file(file).ok();
    assert_eq!(exit, memory);

    let (exit, ids) = outcome(&machine, &format!("{}; wait", starting(100))).await;
    assert_eq!(exit, Exit::OverCap(Cap::Processes(PROCESSES)));
    assert!(ids.len() < 32, "{ids:?}");
    assert_eq!(outcome(&machine, &format!("{} & sleep 1", holding(50))).await.0, Exit::Code(0));

    let own = std::fs::read_to_string("/proc/self/cgroup").unwrap();
    let delegated =
        format!("/sys/fs/cgroup{}/..", own.lines().find_map(|line| line.strip_prefix("0::")).unwrap());
    let names = std::fs::read_dir(delegated).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(names.filter(|name| name.to_string_lossy().starts_with("run-")).count(), 0);
}
