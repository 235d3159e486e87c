//! The machines: a network namespace each, on one bridge with the database.

use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use paperclip_testkit::{Api, BOARD_TOKEN, Cluster, Engine, Process, TestDatabase, Value, json};
use rustix::process::Signal;

use crate::ledger::Ledger;

pub const LEASE: Duration = Duration::from_secs(3);

/// This program's address, and PostgreSQL's.
pub const HUB: &str = "10.77.0.1";
const DATABASE: &str = "10.77.0.2";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Server,
    DatabaseWorker,
    TokenWorker,
}

/// On PostgreSQL, each has its clock wrong by this much.
const MACHINES: [(&str, Kind, &str); 5] = [
    ("a", Kind::Server, "+0"),
    ("b", Kind::Server, "-1h"),
    ("w1", Kind::TokenWorker, "+0"),
    ("w2", Kind::TokenWorker, "+1h"),
    ("w3", Kind::DatabaseWorker, "-1h"),
];

pub fn run(command: &str) {
    assert!(Command::new("sh").args(["-ec", command]).status().unwrap().success(), "{command}");
}

fn address(index: usize) -> String {
    format!("10.77.0.{}", 10 + index)
}

pub fn lay_network() {
    run(&format!(
        "ip link set lo up; ip link add hub address 02:00:00:00:00:01 type bridge; ip link set hub up
         ip address add {HUB}/24 dev hub; ip address add {DATABASE}/24 dev hub"
    ));
    for (index, (name, ..)) in MACHINES.iter().enumerate() {
        run(&format!(
            "ip netns add {name}; ip link add to-{name} master hub up type veth peer name eth0 netns {name}
             ip -n {name} address add {}/24 dev eth0; ip -n {name} link set eth0 up; ip -n {name} link set lo up",
            address(index)
        ));
    }
}

pub struct Machine {
    pub name: &'static str,
    pub kind: Kind,
    pub address: String,
    /// The address that it cannot work without.
    lifeline: String,
    command: Command,
    process: Option<Process>,
    log: PathBuf,
}

impl Machine {
    pub fn url(&self) -> String {
        format!("http://{}:3100", self.address)
    }

    pub fn board(&self) -> Api {
        Api::new(&self.url(), Some(BOARD_TOKEN))
    }

    pub fn start(&mut self) {
        let mut log = std::fs::File::options().create(true).append(true).open(&self.log).unwrap();
        let process = Process::start_hearing(&mut self.command, move |line| writeln!(log, "{line}").unwrap());
        assert!(process.greeting.contains(r#""level":"INFO""#), "{}: {}", self.name, process.greeting);
        self.process = Some(process);
    }

    /// When it started, by its own clock.
    pub fn started_at(&self) -> Value {
        self.process.as_ref().unwrap().greeting.parse::<Value>().unwrap()["timestamp"].take()
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn signal(&self, signal: Signal) {
        self.process.as_ref().unwrap().signal(signal);
    }

    /// Its packets for the database, or with a token for its server, vanish without a word.
    pub fn cut_off(&self) {
        run(&format!(
            "ip -n {} neighbour replace {} lladdr 02:00:00:00:00:99 dev eth0",
            self.name, self.lifeline
        ));
    }

    pub fn reconnect(&self) {
        run(&format!("ip -n {} neighbour delete {} dev eth0", self.name, self.lifeline));
    }
}

pub struct Site {
    pub machines: Vec<Machine>,
    pub database: TestDatabase,
    pub cluster: Option<Cluster>,
    pub ledger: Ledger,
}

impl Site {
    /// SQLite gets a small disk of its own.
    pub fn start(engine: Engine, slots: u8) -> Self {
        let cluster = (engine == Engine::Postgres).then(|| Cluster::durable(DATABASE).unwrap());
        let database = match &cluster {
            Some(cluster) => TestDatabase::on_postgres(cluster.url()),
            None => TestDatabase::new(Engine::Sqlite).unwrap(),
        };
        if engine == Engine::Sqlite {
            run(&format!("mount -t tmpfs -o size=256m disk {}", database.folder().display()));
        }
        let (ledger, binaries) = (Ledger::create(), std::env::current_exe().unwrap().with_file_name(".."));
        let machine = |(index, &(name, kind, skew)): (usize, &(&'static str, Kind, &str))| {
            let (mut command, server) = (Command::new("ip"), address(index % 2));
            command.args(["netns", "exec", name]);
            let url = format!("http://{server}:3100");
            match kind {
                Kind::Server => command
                    .arg(binaries.join("paperclip-server"))
                    .args(["--listen", &format!("{server}:3100")]),
                _ => command.arg(binaries.join("paperclip-worker")).args(["--api-url", &url]),
            };
            let lifeline = if kind == Kind::TokenWorker {
                let token = json!({"name": name, "pools": ["default"]});
                let token = Api::new(&url, Some(BOARD_TOKEN)).post("/worker-tokens", token).ok();
                command.env("PAPERCLIP_WORKER_TOKEN", token["token"].as_str().unwrap());
                command.arg("--data-dir").arg(ledger.folder.join(name));
                server
            } else {
                command.args(database.flags());
                DATABASE.to_owned()
            };
            command.args(["--log-format", "json", "--concurrency", &slots.to_string()]);
            command
                .args(["--lease-seconds", &LEASE.as_secs().to_string()])
                .env("PAPERCLIP_BOARD_TOKEN", BOARD_TOKEN);
            // Agents inherit the locale's variables, and so learn where they run.
            command.env("LC_MACHINE", name);
            if engine == Engine::Postgres {
                command.env("LD_PRELOAD", "/usr/$LIB/faketime/libfaketime.so.1");
                command.env("FAKETIME", skew).env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
            }
            let log = ledger.folder.join(format!("{name}.log"));
            let mut machine =
                Machine { name, kind, address: address(index), lifeline, command, process: None, log };
            machine.start();
            machine
        };
        Self { machines: MACHINES.iter().enumerate().map(machine).collect(), database, cluster, ledger }
    }

    pub fn servers(&self) -> [Api; 2] {
        [0, 1].map(|index| self.machines[index].board())
    }

    pub fn machine(&mut self, name: &str) -> &mut Machine {
        self.machines.iter_mut().find(|machine| machine.name == name).unwrap()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.machines.clear();
        if self.cluster.is_none() {
            run(&format!("umount --lazy {}", self.database.folder().display()));
        }
        match std::thread::panicking() {
            true => eprintln!("The logs and the ledger are in {}.", self.ledger.folder.display()),
            false => std::fs::remove_dir_all(&self.ledger.folder).unwrap(),
        }
    }
}
