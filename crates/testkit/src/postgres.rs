//! A throw-away PostgreSQL, started from the installed binaries.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

/// PostgreSQL refuses to run as root, so there it runs as `nobody`.
const NOBODY: u32 = 65534;

/// The shell outlives the tests, however they end, just long enough to clean up.
const SUPERVISOR: &str = r#"
trap '' INT
"$1/initdb" -D data -U postgres -A trust -E UTF8 --locale=C --no-sync >log 2>&1 &&
"$1/pg_ctl" -D data -l log -w start -o "-p $2 -k '' -c listen_addresses=127.0.0.1 -c max_connections=500 -F \
    -c ssl=on -c ssl_cert_file=$PWD/server.crt -c ssl_key_file=$PWD/server.key" >/dev/null &&
echo ready && read -r _ || cat log
"$1/pg_ctl" -D data -m immediate stop >/dev/null
rm -rf "$PWD"
"#;

pub struct Cluster {
    pub port: u16,
    /// The self-signed certificate for `localhost` that it serves TLS with.
    pub certificate: PathBuf,
    _supervisor: Child,
}

static SHARED: LazyLock<Option<Cluster>> = LazyLock::new(|| binaries().map(Cluster::start));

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
        format!("postgres://postgres@127.0.0.1:{}/postgres?sslmode=disable", self.port)
    }

    fn start(binaries: PathBuf) -> Self {
        let folder = tempfile::Builder::new().prefix("paperclip-postgres-").tempdir().unwrap().keep();
        let (certificate, key) = (folder.join("server.crt"), folder.join("server.key"));
        let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        std::fs::write(&certificate, identity.cert.pem()).unwrap();
        std::fs::write(&key, identity.signing_key.serialize_pem()).unwrap();
        std::fs::set_permissions(&key, PermissionsExt::from_mode(0o600)).unwrap();

        let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut shell = Command::new("sh");
        shell.args(["-c", SUPERVISOR, "sh"]).arg(binaries).arg(port.to_string()).current_dir(&folder);
        if rustix::process::geteuid().is_root() {
            [&folder, &certificate, &key]
                .iter()
                .for_each(|path| chown(path, Some(NOBODY), Some(NOBODY)).unwrap());
            shell.uid(NOBODY).gid(NOBODY);
        }
        let mut supervisor =
            shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let said = BufReader::new(supervisor.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let complaints: Vec<_> = said.take_while(|line| line != "ready").collect();
        assert!(complaints.is_empty(), "PostgreSQL did not start:\n{}", complaints.join("\n"));
        Self { port, certificate, _supervisor: supervisor }
    }
}
