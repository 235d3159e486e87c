//! The bounds on macOS: Seatbelt, which `sandbox-exec` applies to itself before it becomes the program.

pub(super) mod descendants;
mod profile;

use std::ffi::OsStr;
use std::io;
use std::os::fd::{OwnedFd, RawFd};
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::Pid;
use tempfile::TempDir;

use self::profile::Profile;
use super::{Started, command_for, new_temporary, point_at_temporary};
use crate::bounds::{Bounds, Means, Reach};
use crate::caps::Caps;
use crate::order::Program;

/// Never from the `PATH`, where an agent may have left another.
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// macOS cannot make a pipe or a socket and close it to children in one step. So a launcher can inherit one that
/// another of the worker's threads was just making, and would pass it on to the program.
pub(super) fn close_stray_files() {
    let entries = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<RawFd> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for file in open.into_iter().filter(|&file| file > 2) {
        // One of them was the listing's own.
        nix::unistd::close(file).ok();
    }
}

/// Apple does not document the profiles' language, so both of ours are tried: each must let a shell run, and hide a file.
pub(super) fn probe() -> io::Result<Means> {
    descendants::check_visible()?;
    let folder = TempDir::new_in("/tmp")?;
    let secret = folder.path().join("secret");
    std::fs::write(&secret, "")?;
    let holds = |reach| {
        let bounds = Bounds {
            reach,
            private: vec![folder.path().to_owned()],
            own: folder.path().join("own"),
            grants: Vec::new(),
            temporary_folders: folder.path().to_owned(),
            shared_temporary: None,
            temporary_variables: Vec::new(),
        };
        let mut shell = Command::new(SANDBOX_EXEC);
        shell.args(Profile::new(&bounds, None).arguments()).current_dir("/");
        shell.args(["/bin/sh", "-c", r#"/bin/cat /etc/hosts && ! /bin/cat "$0""#]).arg(&secret);
        shell.stdin(Stdio::null()).output().is_ok_and(|output| output.status.success())
    };
    let seatbelt = holds(Reach::AllButPrivate) && holds(Reach::Granted { home: None });
    Ok(Means { seatbelt, ..Means::default() })
}

/// The kernel has no limit that would count only this program's processes, so the caps are left to the launcher.
pub(super) fn start(
    mut program: Program,
    stdin: Option<OwnedFd>,
    bounds: Option<&Bounds>,
    _: Means,
    _: Caps,
) -> io::Result<Started> {
    // `sandbox-exec` would only give an exit code, which could be the program's own.
    if let Err(error) = rustix::fs::access(&program.file, rustix::fs::Access::EXEC_OK) {
        return Ok(Started { first: Err(error.into()), _temporary: None });
    }
    let temporary = bounds.map(|bounds| confine(&mut program, bounds)).transpose()?.flatten();
    let first = command_for(program, stdin).spawn().map(|child| Pid::from_child(&child));
    Ok(Started { first, _temporary: temporary })
}

/// Puts `sandbox-exec` before the program. Returns its temporary folder, if one had to be made.
fn confine(program: &mut Program, bounds: &Bounds) -> io::Result<Option<TempDir>> {
    let usual = program.environment.get(OsStr::new("TMPDIR")).map_or(Path::new("/tmp"), Path::new);
    let lacks_one = matches!(bounds.reach, Reach::Granted { .. })
        || bounds.private.iter().any(|folder| usual.starts_with(folder));
    let made = (lacks_one && bounds.shared_temporary.is_none()).then(|| new_temporary(bounds)).transpose()?;
    let temporary = bounds.shared_temporary.as_deref().or(made.as_ref().map(TempDir::path));
    if let Some(folder) = temporary {
        point_at_temporary(program, bounds, folder);
    }
    let mut args = Profile::new(bounds, temporary).arguments();
    args.push(std::mem::replace(&mut program.file, SANDBOX_EXEC.into()).into());
    // A Mac's paths are all UTF-8.
    program.args.splice(..0, args.iter().map(|arg| arg.to_string_lossy().into_owned()));
    Ok(made)
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;
    use std::path::Path;

    use super::{Bounds, Program, Reach, SANDBOX_EXEC, confine};

    #[test]
    fn the_program_follows_its_profile_and_gets_a_temporary_folder() {
        let root = tempfile::tempdir().unwrap();
        let bounds = Bounds {
            reach: Reach::Granted { home: None },
            private: Vec::new(),
            own: root.path().to_owned(),
            grants: Vec::new(),
            temporary_folders: root.path().join("tmp"),
            shared_temporary: None,
            temporary_variables: vec!["TMPDIR".to_owned()],
        };
        let mut program = Program {
            file: "/bin/echo".into(),
            args: vec!["-p".to_owned()],
            cwd: "/".into(),
            environment: Default::default(),
            has_stdin: false,
        };
        let made = confine(&mut program, &bounds).unwrap().unwrap();
        assert_eq!(program.file, Path::new(SANDBOX_EXEC));
        assert_eq!(program.args[program.args.len() - 3..], ["--", "/bin/echo", "-p"]);
        assert_eq!(program.environment[OsStr::new("TMPDIR")], made.path());
        let real = format!("={}", made.path().canonicalize().unwrap().display());
        assert!(program.args.iter().any(|arg| arg.starts_with("-D") && arg.ends_with(&real)));
    }
}
