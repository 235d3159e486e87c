//! What the sandbox adds to a start, and workers that have only a token.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use paperclip_protocol::{Reply, Wire};
use paperclip_runner::{DataFolders, HttpLink, Machine, Worker, WorkerOptions};
use paperclip_testkit::{Process, json};
use tokio_util::sync::CancellationToken;

use crate::agents::Bell;
use crate::figures::{median_ms, report};
use crate::runs::report_wake;
use crate::scale::idle_load;
use crate::servers::{Ours, Server, mebibytes};

pub fn sandbox(ours: &mut Ours) {
    let (co, bell) = (ours.found_company(), Bell::new());
    let start_in = |sandbox| {
        let mut fields = bell.agent("start", &[]);
        fields["adapterConfig"]["sandbox"] = json!(sandbox);
        let agent = co.agent_with(sandbox, None, fields);
        median_ms(201, |_| bell.time_task(&co, &agent))
    };
    let outside = start_in("off");
    for sandbox in ["guarded", "workspace"] {
        report(&format!("what `{sandbox}` adds to a start"), start_in(sandbox) - outside, "ms");
    }
}

/// Returns the token of the only workers that it will have.
fn without_its_worker(ours: &mut Ours) -> String {
    ours.flags = vec!["--no-worker"];
    ours.restart();
    let token = ours.board().post("/worker-tokens", json!({"name": "Bench", "pools": ["default"]})).ok();
    token["token"].as_str().unwrap().to_owned()
}

pub fn over_http(ours: &mut Ours) {
    let token = without_its_worker(ours);
    let mut command =
        Command::new(Path::new(env!("CARGO_BIN_EXE_paperclip-server")).with_file_name("paperclip-worker"));
    command.args(["--api-url", ours.board().0.url()]).env_clear();
    let _worker = Process::start_hearing(
        command.env("PAPERCLIP_WORKER_TOKEN", token).env("HOME", ours.database.home()),
        drop,
    );
    report_wake("assignment to start, on a worker over HTTP", &ours.found_company());
}

struct Counting {
    link: HttpLink,
    claims: AtomicUsize,
}

impl Wire for Counting {
    fn carry(&self, call: &'static str, body: Vec<u8>) -> Reply<'_, Vec<u8>> {
        self.claims.fetch_add(usize::from(call == "claim"), Ordering::Relaxed);
        self.link.carry(call, body)
    }
}

/// They are real workers, in this process. Each waits on a connection of its own.
pub fn thousand_idle(ours: &mut Ours) {
    const WORKERS: usize = 1000;
    const WAKE_UPS: usize = 50;
    paperclip_runner::allow_many_open_files();
    let (token, url) = (without_its_worker(ours), ours.board().0.url().to_owned());
    let link = Arc::new(Counting { link: HttpLink::new(&url, &token).unwrap(), claims: AtomicUsize::new(0) });
    let options = WorkerOptions {
        concurrency: 32,
        lease_seconds: 30,
        run_as: None,
        workspaces: None,
        require_sandbox: false,
        max_run_memory: None,
        max_run_processes: None,
    };
    let runtime = tokio::runtime::Runtime::new().unwrap();
    for _ in 0..WORKERS {
        let data = DataFolders { own: Ok(ours.database.home().to_owned()), default: None };
        let machine = runtime.block_on(Machine::prepare(&options, &url, data)).unwrap();
        runtime.spawn(
            Worker::new(link.clone(), vec!["default".to_owned()], machine).run(CancellationToken::new()),
        );
    }
    // Long enough for each to have renewed its lease and its wait.
    std::thread::sleep(Duration::from_secs(25));
    let pid = ours.pid().unwrap();
    report("the server's load with 1,000 idle workers", idle_load(pid).unwrap(), "% of a core");
    assert_eq!(
        ours.board()
            .list("/workers")
            .iter()
            .filter(|worker| worker["name"] == "Bench" && worker["alive"] == true)
            .count(),
        WORKERS
    );

    let (co, bell, before) = (ours.found_company(), Bell::new(), link.claims.load(Ordering::Relaxed));
    let agent = co.agent_with("Prompt", None, bell.agent("start", &[]));
    report("assignment to start, among them", median_ms(WAKE_UPS, |_| bell.time_task(&co, &agent)), "ms");
    let claims = link.claims.load(Ordering::Relaxed) - before;
    report("claims for each run", claims as f64 / co.runs().len() as f64, "");
    report("its most memory (RSS)", mebibytes(pid, "status", "VmHWM:"), "MiB");
}
