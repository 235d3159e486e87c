//! This workspace's binaries, as real processes.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

/// It is killed when dropped.
pub struct Process {
    child: Child,
    /// The first line that it wrote to stderr, which says that it is ready.
    pub greeting: String,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        Self::start_hearing(command, |line| eprintln!("{line}"))
    }

    /// With its later lines.
    pub fn start_logged(command: &mut Command) -> (Self, Receiver<String>) {
        let (log, lines) = channel();
        (Self::start_hearing(command, move |line| drop(log.send(line))), lines)
    }

    /// `hear` is given each later line.
    pub fn start_hearing(command: &mut Command, hear: impl FnMut(String) + Send + 'static) -> Self {
        let mut child =
            command.env_remove("DATABASE_URL").stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        let greeting = lines.next().unwrap_or_default();
        std::thread::spawn(move || lines.for_each(hear));
        Self { child, greeting }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn stop(mut self, signal: Signal) -> ExitStatus {
        self.signal(signal);
        self.child.wait().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// An address with no server. The port stays ours, and hangs up on whoever calls.
pub fn dead_url() -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    url
}

/// A zombie counts as gone.
pub fn is_alive(pid: &str) -> bool {
    if !cfg!(target_os = "linux") {
        return printed_by("ps", &["-o", "state=", "-p", pid.trim()]).starts_with(|state| state != 'Z');
    }
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).unwrap_or_default();
    stat.rsplit_once(") ").is_some_and(|(_, state)| !state.starts_with('Z'))
}

/// The ids of the children of a process that has one thread, with white space between them.
pub(crate) fn children_of(pid: &str) -> String {
    if !cfg!(target_os = "linux") {
        return printed_by("pgrep", &["-P", pid]);
    }
    std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap()
}

fn printed_by(program: &str, args: &[&str]) -> String {
    String::from_utf8(Command::new(program).args(args).output().unwrap().stdout).unwrap()
}

/// Waits for something that another process will bring about. The limit only keeps a failure from hanging.
#[track_caller]
pub fn until<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let limit = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < limit, "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
