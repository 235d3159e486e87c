//! Real programs in the sandbox: with all that this kernel offers, and with what older and stricter ones do.
#![allow(clippy::unwrap_used)]

mod caps;

use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use paperclip_sandbox::{Bounds, Exit, Grant, Means, Process, Program, Reach, Sandbox, User};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

const NOBODY: User = User { uid: 65534, gid: 65534 };

/// A home with a data folder in it, in which two companies have their files.
struct Machine {
    root: tempfile::TempDir,
    sandbox: Sandbox,
}

impl Machine {
    async fn new(user: Option<User>) -> Self {
        let root = tempfile::tempdir().unwrap();
        let files = [
            "home/diary",
            "home/tools/kit",
            "home/data/token",
            "home/data/ours/work/mine",
            "home/data/theirs/plan",
        ];
        for file in files.map(|file| root.path().join(file)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(&file, "words\n").unwrap();
        }
        // Another user may be unable to reach the build's folder.
        let launcher = root.path().join("launcher");
        assert!(command("cp", &[Path::new(env!("CARGO_BIN_EXE_sandbox-launcher")), &launcher]));
        if user.is_some() {
            assert!(command("chown", &[Path::new("-R"), Path::new("65534:65534"), root.path()]));
        }
        std::fs::set_permissions(root.path(), PermissionsExt::from_mode(0o755)).unwrap();
        Self { sandbox: Sandbox::probe(&launcher, user).await, root }
    }

    /// As this user and, for root, as another; with each set of means that this kernel covers.
    async fn all() -> Vec<Self> {
        let users = if rustix::process::geteuid().is_root() { vec![None, Some(NOBODY)] } else { vec![None] };
        let kernels = [(u8::MAX, true), (u8::MAX, false), (3, true), (3, false)];
        let mut all = Vec::new();
        for user in users {
            for &(landlock, namespaces) in
                if cfg!(target_os = "linux") { &kernels[..] } else { &kernels[..1] }
            {
                let mut machine = Self::new(user).await;
                assert!(machine.sandbox.can_confine(), "these tests need {}", Means::NEEDED);
                let most = machine.means();
                machine.sandbox.means = Some(Means {
                    landlock: most.landlock.min(landlock),
                    namespaces: most.namespaces && namespaces,
                    ..most
                });
                all.push(machine);
            }
        }
        all
    }

    fn means(&self) -> Means {
        self.sandbox.means.unwrap()
    }

    fn at(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    fn guarded(&self) -> Bounds {
        let own = self.at("home/data/ours");
        Bounds {
            reach: Reach::AllButPrivate,
            private: vec![self.at("home/data")],
            grants: vec![Grant::write(&own)],
            own,
            shared_temporary: None,
            temporary_folders: self.at("home/data/tmp"),
            temporary_variables: vec!["TMPDIR".to_owned()],
        }
    }

    fn granted(&self) -> Bounds {
        let reach = Reach::Granted { home: Some(self.at("home")) };
        let grants = vec![Grant::write(self.at("home/data/ours/work")), Grant::read(self.at("home/tools"))];
        Bounds { reach, grants, ..self.guarded() }
    }

    async fn start(&self, bounds: &Bounds, script: &str) -> Process {
        let variables = [("PATH", "/usr/bin:/bin".into()), ("H", self.at("home"))];
        let program = Program {
            file: "/bin/sh".into(),
            args: vec!["-c".to_owned(), script.to_owned()],
            cwd: self.at("home/data/ours/work"),
            environment: variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
            has_stdin: true,
        };
        self.sandbox.start(program, Some(bounds.clone())).await.unwrap()
    }

    /// Each script, with whether it must succeed.
    async fn check(&self, bounds: &Bounds, cases: &[(&str, bool)]) {
        for &(script, allowed) in cases {
            let (mut process, mut complaint) = (self.start(bounds, script).await, String::new());
            process.stderr.take().unwrap().read_to_string(&mut complaint).await.unwrap();
            let exit = process.wait().await;
            let fits = matches!(exit, Exit::Code(code) if (code == 0) == allowed && code != 127);
            assert!(fits, "`{script}` gave {exit:?} with {:?}: {complaint}", self.sandbox);
        }
    }
}

fn command(program: &str, args: &[&Path]) -> bool {
    std::process::Command::new(program).args(args).status().unwrap().success()
}

fn is_alive(id: &str) -> bool {
    if cfg!(target_os = "linux") {
        return Path::new("/proc").join(id).exists();
    }
    // There it is not the launcher that reaps an orphan.
    let state = std::process::Command::new("ps").args(["-o", "state=", "-p", id]).output().unwrap().stdout;
    state.first().is_some_and(|&state| state != b'Z')
}

async fn first_line(process: &mut Process) -> String {
    BufReader::new(process.stdout.as_mut().unwrap()).lines().next_line().await.unwrap().unwrap()
}

#[tokio::test]
async fn neither_reach_includes_what_is_private_or_another_process() {
    let worker = std::process::id();
    for machine in Machine::all().await {
        for bounds in [machine.guarded(), machine.granted()] {
            let cases = [
                (
                    "cat mine && echo more >mine && mkdir -p a/b && mv mine a/b && mv a/b/mine . && rm -r a",
                    true,
                ),
                ("cat $H/data/token", false),
                ("cat ../../token", false),
                ("cat $H/data/theirs/plan", false),
                ("echo x >$H/data/token", false),
                ("echo x >$H/data/new", false),
                ("rm $H/data/token", false),
                ("ln $H/data/token linked", false),
                ("ln -sf $H/data/token pointer && cat pointer", false),
            ];
            machine.check(&bounds, &cases).await;
            let on_a_mac = [
                (&*format!("kill -0 {worker}"), false),
                ("kill -0 $PPID", false),
                ("mv $H $H.moved", false),
                ("cp -c $H/data/token cloned", false),
            ];
            let on_linux = [
                ("umount -l $H/data; unshare -Urm umount -l $H/data; cat $H/data/token", false),
                (&format!("cat /proc/{worker}/environ"), false),
                (&format!("cat /proc/{worker}/root/$H/data/token"), false),
                ("cat /proc/$PPID/environ", false),
                ("cat /proc/self/environ >/dev/null", true),
            ];
            machine.check(&bounds, if machine.means().seatbelt { &on_a_mac } else { &on_linux }).await;
        }
        assert_eq!(std::fs::read_to_string(machine.at("home/data/token")).unwrap(), "words\n");
    }
}

#[tokio::test]
async fn a_guarded_program_writes_where_its_user_can() {
    for machine in Machine::all().await {
        let beside_the_private = machine.means().namespaces || machine.means().seatbelt;
        let cases = [
            ("echo kept >$H/tools/new && echo kept >$H/diary && ls $H", true),
            ("rm $(mktemp)", true),
            ("echo kept >$H/report", beside_the_private),
        ];
        machine.check(&machine.guarded(), &cases).await;
        assert_eq!(std::fs::read_to_string(machine.at("home/tools/new")).unwrap(), "kept\n");
    }
}

#[tokio::test]
async fn otherwise_it_has_only_its_grants_and_a_temporary_folder() {
    for machine in Machine::all().await {
        let cases = [
            ("cat $H/tools/kit /etc/passwd >/dev/null", true),
            ("echo x >$H/tools/kit", false),
            ("echo x >$H/tools/new", false),
            ("cat $H/diary", false),
            ("echo x >/var/tmp/sandbox-test", false),
            ("echo x >$TMPDIR/note && cat $TMPDIR/note", true),
            ("cat $TMPDIR/note", false),
            ("python3 -c 'import multiprocessing; multiprocessing.Lock()'", true),
            ("python3 -c 'import os; os.openpty()'", machine.means().namespaces || machine.means().seatbelt),
        ];
        machine.check(&machine.granted(), &cases).await;
        let left = std::fs::read_dir(machine.at("home/data/tmp")).into_iter().flatten().count();
        assert_eq!(left, 0);
    }
}

#[tokio::test]
async fn a_grant_opens_what_is_private_only_on_purpose() {
    for machine in Machine::all().await {
        symlink(machine.at("home/data/theirs"), machine.at("home/data/ours/cache")).unwrap();
        for mut bounds in [machine.guarded(), machine.granted()] {
            let around = Grant { is_deliberate: true, ..Grant::write(machine.at("home")) };
            bounds.grants.extend([around, Grant::write(machine.at("home/data/ours/cache"))]);
            let closed = [
                ("cat $H/diary mine", true),
                ("cat $H/data/token", false),
                ("cat $H/data/theirs/plan", false),
            ];
            machine.check(&bounds, &closed).await;

            bounds.grants.push(Grant { is_deliberate: true, ..Grant::read(machine.at("home/data/theirs")) });
            let opened = [
                ("cat $H/data/theirs/plan", true),
                ("echo x >$H/data/theirs/plan", false),
                ("cat $H/data/token", false),
            ];
            machine.check(&bounds, &opened).await;
        }
    }
}

#[tokio::test]
async fn a_link_that_it_leaves_widens_no_grant() {
    for machine in Machine::all().await {
        symlink(machine.at("home"), machine.at("home/data/ours/work/inner")).unwrap();
        symlink(machine.at("home/data"), machine.at("home/out")).unwrap();
        let mut bounds = machine.granted();
        let named = ["home/data/ours/work/inner", "home/out"].map(|path| Grant::write(machine.at(path)));
        bounds.grants.extend(named.map(|grant| Grant { is_deliberate: true, ..grant }));
        machine
            .check(&bounds, &[("cat mine", true), ("cat $H/diary", false), ("cat $H/data/token", false)])
            .await;
    }
}

#[tokio::test]
async fn only_a_guarded_program_reaches_the_users_sockets() {
    let connect = "python3 -c \"import socket; socket.socket(socket.AF_UNIX).connect('$H/tools/daemon')\"";
    let own = "python3 -c \"import socket as s; a = s.socket(s.AF_UNIX); a.bind('own'); a.listen(); s.socket(s.AF_UNIX).connect('own')\"";
    for machine in Machine::all().await {
        let _daemon = UnixListener::bind(machine.at("home/tools/daemon")).unwrap();
        std::fs::set_permissions(machine.at("home/tools/daemon"), PermissionsExt::from_mode(0o777)).unwrap();
        machine.check(&machine.guarded(), &[(connect, true)]).await;
        let pair = "python3 -c 'import socket; socket.socketpair()'";
        machine.check(&machine.granted(), &[(connect, false), (pair, true)]).await;
        // The machine's files are in `/tmp`, where a grant to read costs the program its own sockets.
        let mut bounds = machine.granted();
        bounds.grants.truncate(1);
        let in_temporary = format!("cd $TMPDIR && {own}");
        let works = machine.means().tells_sockets_apart();
        machine.check(&bounds, &[(connect, false), (own, works), (&in_temporary, works)]).await;
    }
}

#[tokio::test]
async fn all_that_it_starts_dies_with_it() {
    let runaway = if cfg!(target_os = "linux") {
        r#"setsid sh -c 'trap "" TERM; timeout 600 sh -c "echo \$\$; exec sleep 600"' & read -r _"#
    } else {
        // A Mac finds one that leaves the session only if it sees it in time.
        r#"perl -e '$| = 1; setpgrp; $SIG{TERM} = "IGNORE"; print "$$\n"; sleep 600' & read -r _"#
    };
    let mut machines = Machine::all().await;
    let mut bare = Machine::new(None).await;
    bare.sandbox.means = Some(Means::default());
    machines.push(bare);
    for machine in machines {
        for ending in ["exit", "terminate", "kill", "drop"] {
            let mut process = machine.start(&machine.guarded(), runaway).await;
            let id = first_line(&mut process).await;
            let (mut stdin, mut stdout) = (process.stdin.take().unwrap(), process.stdout.take().unwrap());
            assert!(is_alive(&id));
            match ending {
                "exit" => {
                    stdin.write_all(b"\n").await.unwrap();
                    assert_eq!(process.wait().await, Exit::Code(0));
                }
                "terminate" => {
                    process.terminate();
                    assert_eq!(process.wait().await, Exit::Signal(15));
                }
                "kill" => process.kill().await,
                _ => {
                    drop(process);
                    // The launcher holds it open until it has reaped the last of them.
                    stdout.read_to_end(&mut Vec::new()).await.unwrap();
                }
            }
            assert!(!is_alive(&id), "{ending} with {:?}", machine.sandbox);
        }
    }
}

#[tokio::test]
async fn a_signal_to_its_whole_group_spares_the_launcher() {
    for machine in Machine::all().await {
        machine.check(&machine.guarded(), &[("trap '' TERM; kill 0; true", true)]).await;
    }
}

#[tokio::test]
async fn a_program_that_cannot_start_says_why() {
    let machine = Machine::new(None).await;
    let program = Program {
        file: machine.at("home/tools/kit"),
        args: Vec::new(),
        cwd: "/".into(),
        environment: Default::default(),
        has_stdin: false,
    };
    let exit = machine.sandbox.start(program, Some(machine.granted())).await.unwrap().wait().await;
    assert!(matches!(&exit, Exit::NotStarted(cause) if cause.contains("Permission denied")), "{exit:?}");
}

/// A process that is being started meanwhile holds the launcher's socket open, so its answer has no end to wait for.
#[tokio::test]
async fn the_sandbox_is_found_while_another_process_holds_its_socket() {
    let machine = Machine::new(None).await;
    let wrapper = machine.at("wrapper");
    let script = format!(
        "#!/bin/bash\nsleep 5 <&0 &\nexec -a paperclip-sandbox '{}'\n",
        machine.at("launcher").display()
    );
    std::fs::write(machine.at("script"), script).unwrap();
    assert!(command("install", &[&machine.at("script"), &wrapper]));
    assert!(Sandbox::probe(&wrapper, None).await.can_confine());
}
