//! The launcher: it takes one order, starts the program within its bounds, and outlives all that the program starts.

mod descendants;
mod mounts;
mod paths;
mod restrictions;

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::process::{DumpableBehavior, Pid, Signal, set_dumpable_behavior};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use tempfile::TempDir;

use self::paths::Opened;
use self::restrictions::Restrictions;
use crate::bounds::{Access, Bounds, Means, Reach};
use crate::order::{Exit, Order, Program};

pub(crate) fn serve() -> io::Result<()> {
    // With no terminal, the program cannot type into the user's, and Ctrl-C reaches only the worker.
    rustix::process::setsid()?;
    // Before Linux 6.12 a script's `kill 0` would reach the launcher. A handler, unlike ignoring, is not inherited.
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register(signal, std::sync::Arc::default())?;
    }
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let stdin = receive_stdin(&socket)?;
    let (mut worker, mut line) = (BufReader::new(socket.try_clone()?), String::new());
    worker.read_line(&mut line)?;
    let answer = match serde_json::from_str(&line)? {
        Order::Probe => serde_json::to_vec(&probe()?)?,
        Order::Run(program, bounds, means) => {
            let exit = run(*program, stdin, &bounds, means, worker);
            serde_json::to_vec(&exit.unwrap_or_else(|error| Exit::SandboxFailed(error.to_string())))?
        }
    };
    (&socket).write_all(&answer)
}

fn receive_stdin(socket: &UnixStream) -> io::Result<Option<OwnedFd>> {
    let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut attached = RecvAncillaryBuffer::new(&mut room);
    recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut attached, RecvFlags::CMSG_CLOEXEC)?;
    Ok(attached.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    }))
}

fn probe() -> io::Result<Means> {
    descendants::adopt()?;
    descendants::check_visible()?;
    Ok(Means { namespaces: mounts::are_possible(), landlock: restrictions::landlock_version() })
}

fn run(
    mut program: Program,
    stdin: Option<OwnedFd>,
    bounds: &Bounds,
    means: Means,
    mut worker: BufReader<UnixStream>,
) -> io::Result<Exit> {
    descendants::adopt()?;
    let confined = means.can_confine().then(|| confine(&mut program, bounds, means)).transpose()?;
    let (restrictions, _temporary) = confined.unzip();
    // For a moment one of its threads is within the bounds, and must not be a way into the others.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;

    let mut command = Command::new(&program.file);
    command.args(program.args).current_dir(program.cwd).env_clear().envs(program.environment);
    command.stdin(stdin.map_or(Stdio::null(), Stdio::from));
    // Restrictions bind a thread and its children, so the launcher stays out of the program's reach.
    let starting = std::thread::Builder::new().spawn(move || {
        restrictions.map_or(Ok(()), Restrictions::bind_this_thread)?;
        io::Result::Ok(command.spawn().map(|child| Pid::from_child(&child)))
    })?;
    let first = match starting.join().map_err(|_| io::Error::other("starting it panicked"))?? {
        Ok(first) => first,
        Err(error) => return Ok(Exit::NotStarted(error.to_string())),
    };

    let listening = std::thread::Builder::new().spawn(move || {
        while worker.read_exact(&mut [0]).is_ok() {
            descendants::signal(Signal::TERM);
        }
        rustix::process::kill_process(first, Signal::KILL).ok();
    });
    let exit = listening.and_then(|_| descendants::wait_for(first));
    descendants::kill();
    exit
}

/// Returns the temporary folder too, if one had to be made. Dropping it removes it.
fn confine(
    program: &mut Program,
    bounds: &Bounds,
    means: Means,
) -> io::Result<(Restrictions, Option<TempDir>)> {
    if means.namespaces {
        mounts::enter_namespace()?;
    }
    let private = paths::existing(&bounds.private);
    let mut grants = paths::open_grants(bounds, &private);
    let only_granted = matches!(bounds.reach, Reach::Granted { .. });
    let scratch: &[&str] = if only_granted && means.namespaces { &["/tmp", "/dev/shm"] } else { &[] };
    // Without mounts, no file can be made in a folder above a private one.
    let usual = program.environment.get(OsStr::new("TMPDIR")).map_or(Path::new("/tmp"), Path::new);
    let shared =
        bounds.shared_temporary.as_deref().map(|folder| Opened::at(folder, Access::Write)).transpose()?;
    let mut temporary = None;
    if shared.is_none()
        && !means.namespaces
        && (only_granted || private.iter().any(|folder| folder.starts_with(usual)))
    {
        std::fs::create_dir_all(&bounds.temporary_folders)?;
        let made = temporary.insert(TempDir::new_in(&bounds.temporary_folders)?);
        grants.push(Opened::at(made.path(), Access::Write)?);
    }
    let unmounted = shared.as_ref().filter(|_| scratch.is_empty());
    let own = temporary.as_ref().map(TempDir::path).or(unmounted.map(|folder| folder.path.as_path()));
    if let Some(folder) = own.or(scratch.first().map(Path::new)) {
        program
            .environment
            .extend(bounds.temporary_variables.iter().map(|name| (name.into(), folder.into())));
    }
    let mut restrictions = Restrictions::new(&bounds.reach, means)?;
    // What a mount hides, Landlock need not leave out.
    let left_out = if means.namespaces { &[][..] } else { &private };
    restrictions.allow_reach(&bounds.reach, left_out)?;
    for grant in grants.iter().chain(unmounted) {
        restrictions.allow(grant, left_out)?;
    }
    if means.namespaces {
        for own in mounts::arrange(&private, &paths::existing(scratch), &grants, shared.as_ref())? {
            let holds_read_grant =
                grants.iter().any(|grant| grant.access == Access::Read && grant.path.starts_with(&own));
            restrictions.allow_scratch(&own, holds_read_grant)?;
        }
        if !scratch.is_empty() && mounts::own_terminals().is_ok() {
            restrictions.allow_terminals()?;
        }
    }
    Ok((restrictions, temporary))
}
