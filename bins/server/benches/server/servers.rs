//! The servers that are timed, and what they cost to start and to keep.

use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use paperclip_testkit::{Api, BOARD_TOKEN, Cluster, Company, Engine, Process, TestDatabase, Value, until};
use rustix::process::{Pid, Signal, kill_process};

use crate::figures::{report, report_median, time};

pub trait Server {
    fn board(&self) -> Api;
    /// None if the benchmark did not start it.
    fn pid(&self) -> Option<u32>;
    /// Kills it, and returns how long it then takes from its start to a healthy answer.
    fn restart(&mut self) -> Duration;

    fn found_company(&self) -> Company {
        // The original makes a company's prefix from the first letters of its name.
        Company::named(self.board(), &std::iter::repeat_with(fastrand::uppercase).take(6).collect::<String>())
    }
}

pub struct Ours {
    process: Option<Process>,
    url: String,
    /// For its next start.
    pub flags: Vec<&'static str>,
    pub database: TestDatabase,
}

impl Ours {
    pub fn start(engine: Engine) -> Option<Self> {
        static DURABLE: LazyLock<Option<Cluster>> = LazyLock::new(|| Cluster::durable("127.0.0.1"));
        let database = match engine {
            Engine::Postgres if std::env::var_os("TEST_DATABASE_URL").is_none() && DURABLE.is_some() => {
                TestDatabase::on_postgres(DURABLE.as_ref()?.url())
            }
            _ => TestDatabase::new(engine)?,
        };
        let mut ours = Self { process: None, url: String::new(), flags: Vec::new(), database };
        ours.restart();
        Some(ours)
    }

    pub fn while_stopped(&mut self, work: impl FnOnce(&TestDatabase)) {
        self.process = None;
        work(&self.database);
        self.restart();
    }
}

impl Server for Ours {
    fn board(&self) -> Api {
        Api::new(&self.url, Some(BOARD_TOKEN))
    }

    fn pid(&self) -> Option<u32> {
        self.process.as_ref().map(Process::id)
    }

    fn restart(&mut self) -> Duration {
        self.process = None;
        let mut command = Command::new(env!("CARGO_BIN_EXE_paperclip-server"));
        command.args(self.database.flags()).args(&self.flags).args(["--listen", "127.0.0.1:0"]);
        // Cargo's long library path would slow the start of every process.
        command.env("PAPERCLIP_BOARD_TOKEN", BOARD_TOKEN).env_remove("LD_LIBRARY_PATH");
        time(|| {
            let process = self.process.insert(Process::start_hearing(&mut command, |line| {
                (!line.contains(" INFO ")
                    && !line.starts_with("Sign in")
                    && !line.starts_with("The database")
                    && !line.to_lowercase().contains("backups"))
                .then(|| eprintln!("{line}"));
            }));
            self.url = process.greeting.rsplit(' ').next().unwrap().to_owned();
            self.board().get("/health")
        })
    }
}

pub struct Peer {
    board: Api,
    command: Option<String>,
    process: Option<std::process::Child>,
}

impl Peer {
    pub fn start(url: &str, token: Option<String>, command: Option<String>) -> Self {
        let mut peer = Self { board: Api::new(url, token.as_deref()), command, process: None };
        peer.restart();
        peer
    }

    fn kill(&mut self) {
        let Some(mut process) = self.process.take() else { return };
        let family = family(process.id());
        family.iter().filter_map(|&pid| Pid::from_raw(pid.cast_signed())).for_each(|pid| {
            kill_process(pid, Signal::KILL).ok();
        });
        process.wait().unwrap();
        let gone = |pid: &u32| !std::fs::exists(format!("/proc/{pid}")).unwrap();
        until("the peer is gone", || family.iter().all(gone).then_some(()));
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Server for Peer {
    fn board(&self) -> Api {
        self.board.clone()
    }

    fn pid(&self) -> Option<u32> {
        self.process.as_ref().map(std::process::Child::id)
    }

    fn restart(&mut self) -> Duration {
        self.kill();
        time(|| {
            let start =
                |command| Command::new("sh").args(["-c", command]).stdin(Stdio::null()).spawn().unwrap();
            self.process = self.command.as_deref().map(start);
            until("the peer is healthy", || self.board.0.get::<Value>("/health").ok())
        })
    }
}

pub fn children(pid: u32) -> Vec<u32> {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("children"))).collect();
    children.split_whitespace().flat_map(str::parse).collect()
}

/// A process and all its descendants.
fn family(pid: u32) -> Vec<u32> {
    [pid].into_iter().chain(children(pid).into_iter().flat_map(family)).collect()
}

/// One line of one of a process's files in `/proc`.
pub fn mebibytes(pid: u32, file: &str, label: &str) -> f64 {
    let memory = std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let line = memory.lines().find_map(|line| line.strip_prefix(label)?.trim().strip_suffix(" kB"));
    line.map_or(0.0, |kibibytes| kibibytes.parse::<f64>().unwrap() / 1024.0)
}

pub fn footprint(server: &mut dyn Server) {
    if server.pid().is_none() {
        return;
    }
    report_median("restart after kill -9", 9, |_| server.restart());
    std::thread::sleep(Duration::from_secs(5));
    let memory = family(server.pid().unwrap()).into_iter().map(|pid| mebibytes(pid, "smaps_rollup", "Pss:"));
    report("idle memory (PSS), with its children", memory.sum(), "MiB");
}
