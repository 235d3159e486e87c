//! Repositories that git's own daemon serves on loopback.

use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

pub struct GitServer {
    folder: TempDir,
    url: String,
}

impl GitServer {
    pub fn start() -> Self {
        let (folder, listener) = (TempDir::new().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
        let (url, base) = (
            format!("git://{}", listener.local_addr().unwrap()),
            format!("--base-path={}", folder.path().display()),
        );
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (input, output) = (OwnedFd::from(socket.try_clone().unwrap()), OwnedFd::from(socket));
                let daemon = ["daemon", "--inetd", "--export-all", "--log-destination=none", &base];
                Command::new("git").args(daemon).stdin(input).stdout(output).status().unwrap();
            }
        });
        Self { folder, url }
    }

    pub fn url(&self, repository: &str) -> String {
        format!("{}/{repository}", self.url)
    }

    pub fn folder(&self, repository: &str) -> PathBuf {
        self.folder.path().join(repository)
    }

    /// Writes these files, and returns the new commit. A text that starts with `-> ` is a link.
    pub fn commit(&self, repository: &str, files: &[(&str, &str)]) -> String {
        for (path, text) in files {
            let file = self.folder(repository).join(path);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            match text.strip_prefix("-> ") {
                Some(target) => std::os::unix::fs::symlink(target, file).unwrap(),
                None => std::fs::write(file, text).unwrap(),
            }
        }
        let script = "git init -qb main; git add -A; git -c user.name=Test -c user.email=test@example.com commit -qm Change; git rev-parse HEAD";
        let done =
            Command::new("sh").args(["-ec", script]).current_dir(self.folder(repository)).output().unwrap();
        assert!(done.status.success(), "{done:?}");
        String::from_utf8(done.stdout).unwrap().trim().to_owned()
    }
}
