//! The processes that the program starts, as far as macOS lets them be found.
//!
//! An orphan there always goes to the system's first process. So the launcher lists all processes now and then, and
//! remembers the sessions in which it has seen the program's. It misses only a process that both starts a session and
//! loses its parent between two lists. `ps` makes the list, since the calls behind it would need `unsafe`.

use std::collections::HashSet;
use std::io;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_current_process_group, kill_process, waitpid};

use crate::caps::{Cap, Caps};
use crate::launcher::exit_of;
use crate::order::Exit;

#[derive(Clone, Copy)]
struct Listed {
    id: i32,
    parent: i32,
    session: i32,
    kilobytes: u64,
}

impl Listed {
    /// None for a process that has ended.
    fn parse(line: &str) -> Option<Self> {
        let [id, parent, kilobytes, state] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let id = id.parse().ok().filter(|&id| id > 0 && !state.starts_with('Z'))?;
        // What `ps` prints as the session on a Mac is an address, and always 0.
        let session = nix::unistd::getsid(Some(nix::unistd::Pid::from_raw(id))).ok()?.as_raw();
        Some(Self { id, parent: parent.parse().ok()?, session, kilobytes: kilobytes.parse().ok()? })
    }
}

/// Every process that lives, but for this one. `ps` has ended by the time that its line is read.
fn list() -> io::Result<Vec<Listed>> {
    let mut ps = Command::new("/bin/ps");
    ps.args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "rss=", "-o", "state="]);
    let listed = ps.stdin(Stdio::null()).output()?;
    if !listed.status.success() {
        return Err(io::Error::other(format!("ps failed ({})", listed.status)));
    }
    let text = String::from_utf8_lossy(&listed.stdout);
    Ok(text.lines().filter_map(Listed::parse).filter(|process| process.id != getpid().as_raw_pid()).collect())
}

pub(super) fn check_visible() -> io::Result<()> {
    list().map(drop)
}

pub(in crate::launcher) struct Descendants {
    /// The session that the program starts in.
    session: i32,
    /// The ids of those in the last list, and of their sessions. A new session has the id of the process that starts it.
    /// Older ones are forgotten, since the system gives an id out again.
    known: Mutex<HashSet<i32>>,
}

impl Descendants {
    /// The launcher leads a session of its own.
    pub(in crate::launcher) fn adopt() -> io::Result<Self> {
        Ok(Self::of_session(getpid()))
    }

    fn of_session(leader: Pid) -> Self {
        Self { session: leader.as_raw_pid(), known: Mutex::default() }
    }

    /// How often to call [`Self::cap_passed`], which has to follow them even if there is no cap.
    pub(in crate::launcher) fn period(caps: Caps) -> Option<Duration> {
        Some(Duration::from_millis(if caps.is_any_set() { 500 } else { 1000 }))
    }

    fn find(&self) -> io::Result<Vec<Listed>> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut others, mut found) = (list()?, Vec::new());
        known.insert(self.session);
        loop {
            let is_ours =
                |other: &mut Listed| known.contains(&other.session) || known.contains(&other.parent);
            let more: Vec<_> = others.extract_if(.., is_ours).collect();
            if more.is_empty() {
                break;
            }
            known.extend(more.iter().flat_map(|process| [process.id, process.session]));
            found.extend(more);
        }
        *known = found.iter().flat_map(|process| [process.id, process.session]).collect();
        Ok(found)
    }

    pub(in crate::launcher) fn cap_passed(&self, caps: Caps) -> Option<Cap> {
        let found = self.find().ok()?;
        let kilobytes: u64 = found.iter().map(|process| process.kilobytes).sum();
        let processes = caps.processes.filter(|&cap| found.len() as u64 > cap).map(Cap::Processes);
        processes.or(caps.memory.filter(|cap| kilobytes > cap / 1024).map(Cap::Memory))
    }

    /// Returns whether it reached any.
    fn try_signal(&self, signal: Signal) -> io::Result<bool> {
        let ids = self.find()?.into_iter().filter_map(|process| Pid::from_raw(process.id));
        Ok(ids.filter(|&id| kill_process(id, signal).is_ok()).count() > 0)
    }

    pub(in crate::launcher) fn signal(&self, signal: Signal) {
        // What is not asked to end is killed after its grace.
        self.try_signal(signal).ok();
    }

    /// For that one alone, since another thread waits for `ps`.
    pub(in crate::launcher) fn wait_for(&self, first: Pid) -> io::Result<Exit> {
        loop {
            match waitpid(Some(first), WaitOptions::empty()) {
                Ok(Some((_, status))) => return Ok(exit_of(status)),
                Ok(None) | Err(Errno::INTR) => {}
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Returns once none is found. One that forks while it is being killed is found in the next round.
    pub(in crate::launcher) fn kill(&self) {
        while let Ok(were_any) = self.try_signal(Signal::KILL) {
            if !were_any {
                return;
            }
        }
        // `ps` cannot start once the program has used up its user's processes. Most are in the launcher's own group.
        kill_current_process_group(Signal::KILL).ok();
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Read, Write};
    use std::process::{Child, Command, Stdio};

    use super::{Cap, Caps, Descendants, Pid, Signal};

    /// In a session of its own. It returns once the script has printed a line.
    fn start(script: &str) -> (Child, Descendants) {
        let mut perl = Command::new("perl");
        perl.args(["-MPOSIX", "-e", &format!("setsid; $| = 1; {script}")]);
        let mut child = perl.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        let descendants = Descendants::of_session(Pid::from_child(&child));
        (child, descendants)
    }

    /// Each of them holds the pipe open while it lives.
    fn kill_all(mut child: Child, descendants: &Descendants) {
        while descendants.try_signal(Signal::KILL).unwrap() {}
        let mut printed = String::new();
        child.stdout.take().unwrap().read_to_string(&mut printed).unwrap();
        assert_eq!(printed, "");
        child.wait().unwrap();
    }

    #[test]
    fn orphans_are_found_in_the_session_and_in_those_seen_before() {
        let (mut child, descendants) = start(
            r#"sub linger { sleep 20; print "survived\n"; exit }
            if (!fork) { fork or linger; exit } wait;
            if (!fork) { setsid; print "ready\n"; <STDIN>; fork or linger; exit } wait;"#,
        );
        let mut bystander = Command::new("sleep").arg("20").spawn().unwrap();
        assert_eq!(descendants.find().unwrap().len(), 3);
        writeln!(child.stdin.as_mut().unwrap()).unwrap();
        child.wait().unwrap();
        assert_eq!(descendants.find().unwrap().len(), 2);
        kill_all(child, &descendants);
        assert!(bystander.try_wait().unwrap().is_none());
        bystander.kill().unwrap();
        bystander.wait().unwrap();
    }

    #[test]
    fn their_number_and_their_memory_are_counted() {
        let (child, descendants) = start(
            r#"for (1..2) { fork or exec "sleep", 20 } $held = "x"; $held x= 40e6; print "ready\n"; sleep 20"#,
        );
        let passed = |memory, processes| {
            descendants.cap_passed(Caps { memory: Some(memory), processes: Some(processes) })
        };
        assert_eq!(passed(400_000_000, 3), None);
        assert_eq!(passed(400_000_000, 2), Some(Cap::Processes(2)));
        assert_eq!(passed(30_000_000, 3), Some(Cap::Memory(30_000_000)));
        kill_all(child, &descendants);
    }
}
