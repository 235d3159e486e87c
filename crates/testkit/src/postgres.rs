//! A throw-away PostgreSQL, started from the installed binaries.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use rustix::process::{Pid, Signal, kill_process};

use crate::process::children_of;

/// PostgreSQL refuses to run as root, so there it runs as `nobody`.
const NOBODY: u32 = 65534;

/// The shell outlives the tests, however they end, just long enough to clean up. Each line that it reads is a crash.
const SUPERVISOR: &str = r#"
trap '' INT PIPE
"$1/initdb" -D data -U postgres -A trust -E UTF8 --locale=C --no-sync >log 2>&1 &&
printf '%s\n' 'hostssl all localhost samenet trust clientcert=verify-ca' 'host all all samenet trust' >data/pg_hba.conf &&
while "$1/pg_ctl" -D data -l log -w start -o "$2 -k '' -c max_connections=500 \
    -c ssl=on -c ssl_cert_file=$PWD/server.crt -c ssl_key_file=$PWD/server.key -c ssl_ca_file=$PWD/server.crt" >/dev/null && echo ready && read -r _
do "$1/pg_ctl" -D data -m immediate stop >/dev/null; done
"$1/pg_ctl" -D data -m immediate stop >/dev/null || cat log
rm -rf "$PWD"
"#;

pub struct Cluster {
    host: &'static str,
    pub port: u16,
    /// The self-signed certificate for `localhost` that it serves TLS with. A user of that name signs in with it.
    pub certificate: PathBuf,
    supervisor: Child,
}

static SHARED: LazyLock<Option<Cluster>> = LazyLock::new(|| Cluster::start("127.0.0.1", "-F"));

fn binaries() -> Option<PathBuf> {
    // Debian keeps them off the PATH.
    let debian = std::fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path().join("bin/initdb"));
    let initdb = debian.filter(|path| path.exists()).max().or_else(|| which::which("initdb").ok())?;
    Some(initdb.canonicalize().ok()?.parent()?.to_owned())
}

impl Cluster {
    /// The one that this process's tests share. Without PostgreSQL it says that the test is skipped, or
    /// fails it in CI.
    pub fn shared() -> Option<&'static Self> {
        if SHARED.is_none() {
            crate::skip("install PostgreSQL, or set TEST_DATABASE_URL");
        }
        SHARED.as_ref()
    }

    pub fn url(&self) -> String {
        format!("postgres://postgres@{}:{}/postgres?sslmode=disable", self.host, self.port)
    }

    /// One that syncs its commits, which the shared one does not.
    pub fn durable(host: &'static str) -> Option<Self> {
        Self::start(host, "")
    }

    /// Stops it with no warning and no checkpoint, and returns once it has recovered.
    pub fn crash(&mut self) {
        writeln!(self.supervisor.stdin.as_mut().unwrap()).unwrap();
        self.await_start();
    }

    /// Its connections stay open meanwhile, and nothing answers on them.
    pub fn while_frozen<T>(&self, work: impl FnOnce() -> T) -> T {
        let pids = std::fs::read_to_string(self.certificate.with_file_name("data/postmaster.pid")).unwrap();
        let first = pids.lines().next().unwrap();
        let signal = |signal| {
            let send = |pid: &str| kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap(), signal).ok();
            send(first);
            children_of(first).split_whitespace().for_each(|child| _ = send(child));
        };
        signal(Signal::STOP);
        let outcome = catch_unwind(AssertUnwindSafe(work));
        signal(Signal::CONT);
        outcome.unwrap_or_else(|panic| resume_unwind(panic))
    }

    fn await_start(&mut self) {
        let said = BufReader::new(self.supervisor.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let complaints: Vec<_> = said.take_while(|line| line != "ready").collect();
        assert!(complaints.is_empty(), "PostgreSQL did not start:\n{}", complaints.join("\n"));
    }

    fn start(host: &'static str, options: &str) -> Option<Self> {
        let binaries = binaries()?;
        let folder = tempfile::Builder::new().prefix("paperclip-postgres-").tempdir().unwrap().keep();
        let (certificate, key) = (folder.join("server.crt"), folder.join("server.key"));
        let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        std::fs::write(&certificate, identity.cert.pem()).unwrap();
        std::fs::write(&key, identity.signing_key.serialize_pem()).unwrap();
        std::fs::set_permissions(&key, PermissionsExt::from_mode(0o600)).unwrap();

        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut shell = Command::new("sh");
        shell
            .args(["-c", SUPERVISOR, "sh"])
            .arg(binaries)
            .arg(format!("-h {host} -p {port} {options}"))
            .current_dir(&folder);
        if rustix::process::geteuid().is_root() {
            [&folder, &certificate, &key]
                .iter()
                .for_each(|path| chown(path, Some(NOBODY), Some(NOBODY)).unwrap());
            shell.uid(NOBODY).gid(NOBODY);
        }
        let supervisor =
            shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut cluster = Self { host, port, certificate, supervisor };
        cluster.await_start();
        Some(cluster)
    }
}
