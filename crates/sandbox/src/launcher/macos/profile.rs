//! A program's bounds, as a Seatbelt profile.
//!
//! Of the rules that match, the last one decides. Seatbelt judges a file by its real path, so each path here has its
//! links resolved: `/tmp` and `/var` are links into `/private`. A path is a parameter, and never part of the text, where
//! a quote in it could write a rule.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::bounds::{Access, Bounds, Reach};
use crate::launcher::grants::{Grants, existing};

/// A clone is a copy, and a hard link is a second name by which to write.
const READING: &str = "file-read* file-clone";
const WRITING: &str = "file-write* file-link";

pub(super) struct Profile {
    text: String,
    /// The values of `PATH_0`, `PATH_1` and so on.
    paths: Vec<PathBuf>,
}

impl Profile {
    pub(super) fn new(bounds: &Bounds, temporary: Option<&Path>) -> Self {
        let (base, home) = match &bounds.reach {
            Reach::Granted { home } => (include_str!("granted.sb"), home.as_slice()),
            Reach::AllButPrivate => ("(allow default)\n", &[][..]),
        };
        let text = ["(version 1)\n", base, include_str!("processes.sb")].concat();
        let mut profile = Self { text, paths: Vec::new() };
        // It may lie inside one of the system's folders.
        for home in existing(home).iter().filter(|home| home.parent().is_some()) {
            profile.hide(home);
        }

        let grants = Grants::of(bounds);
        let granted = grants.outermost().filter_map(|grant| {
            let real = grant.path.canonicalize().ok().filter(|real| grants.holds(grant, real))?;
            Some((real, Some(grant.access)))
        });
        let mut layers: Vec<_> = grants.private.iter().map(|folder| (folder.clone(), None)).collect();
        layers.extend(granted);
        layers.extend(existing(temporary.as_slice()).into_iter().map(|folder| (folder, Some(Access::Write))));
        // A folder comes before what is in it, and a private one before a grant of the same.
        layers.sort();
        layers.dedup();
        for (path, access) in &layers {
            match access {
                None => profile.hide(path),
                Some(access) => profile.grant(path, *access),
            }
        }

        // Rules go by path. So moving a folder above a private one would open it, and a link in the place of a granted
        // one would lead the next run's grant elsewhere.
        let writable = layers.iter().filter(|(_, access)| *access == Some(Access::Write));
        let mut fixed: Vec<_> = grants.private.iter().flat_map(|folder| folder.ancestors()).collect();
        fixed.extend(writable.map(|(path, _)| path.as_path()));
        fixed.sort();
        fixed.dedup();
        for path in fixed {
            let path = profile.parameter(path);
            profile.text += &format!("(deny file-write-unlink (literal {path}))\n");
        }
        // To find its own folder's real path, a program looks at each folder above it.
        profile.text += "(allow file-read-metadata)\n";
        profile
    }

    /// Returns what stands for the path in the text.
    fn parameter(&mut self, path: &Path) -> String {
        let number = self.paths.iter().position(|known| known == path).unwrap_or(self.paths.len());
        if number == self.paths.len() {
            self.paths.push(path.to_owned());
        }
        format!("(param \"PATH_{number}\")")
    }

    fn hide(&mut self, folder: &Path) {
        let folder = self.parameter(folder);
        self.text += &format!("(deny {READING} {WRITING} (subpath {folder}))\n");
        self.text += &format!("(deny network-outbound (remote unix-socket (subpath {folder})))\n");
    }

    fn grant(&mut self, path: &Path, access: Access) {
        let path = self.parameter(path);
        if access == Access::Read {
            self.text += &format!("(allow {READING} (subpath {path}))\n");
            return;
        }
        self.text += &format!("(allow {READING} {WRITING} (subpath {path}))\n");
        self.text += &format!("(allow network-bind (local unix-socket (subpath {path})))\n");
        self.text += &format!("(allow network-outbound (remote unix-socket (subpath {path})))\n");
    }

    /// For `sandbox-exec`. The program and its own arguments follow them.
    pub(super) fn arguments(self) -> Vec<OsString> {
        let mut arguments = vec!["-p".into(), self.text.into()];
        for (number, path) in self.paths.iter().enumerate() {
            let mut definition = OsString::from(format!("-DPATH_{number}="));
            definition.push(path);
            arguments.push(definition);
        }
        arguments.push("--".into());
        arguments
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::{Bounds, Path, PathBuf, Profile, Reach};
    use crate::bounds::Grant;

    /// A home with a data folder in it, reached through a link as all that is in a Mac's `/tmp` is.
    struct Machine {
        _folder: tempfile::TempDir,
        real: PathBuf,
        home: PathBuf,
    }

    impl Machine {
        fn new() -> Self {
            let folder = tempfile::tempdir().unwrap();
            let (real, home) =
                (folder.path().canonicalize().unwrap().join("real"), folder.path().join("home"));
            for inner in ["tools", "data/ours/work", "data/theirs", "data/tmp"] {
                std::fs::create_dir_all(real.join(inner)).unwrap();
            }
            symlink(&real, &home).unwrap();
            Self { _folder: folder, real, home }
        }

        fn at(&self, path: &str) -> PathBuf {
            self.home.join(path)
        }

        fn profile(&self, reach: Reach, grants: Vec<Grant>, temporary: Option<&Path>) -> Profile {
            let bounds = Bounds {
                reach,
                private: vec![self.at("data")],
                own: self.at("data/ours"),
                grants,
                temporary_folders: self.at("data/tmp"),
                shared_temporary: None,
                temporary_variables: Vec::new(),
            };
            Profile::new(&bounds, temporary)
        }

        /// The rules that name a path in the home and hold `word`, in order. `~` stands for the home's real path.
        fn rules(&self, profile: &Profile, word: &str) -> Vec<String> {
            let mut text = profile.text.clone();
            for (number, path) in profile.paths.iter().enumerate() {
                let shown = path.to_str().unwrap().replace(self.real.to_str().unwrap(), "~");
                text = text.replace(&format!("(param \"PATH_{number}\")"), &shown);
            }
            text.lines().filter(|line| line.contains('~') && line.contains(word)).map(str::to_owned).collect()
        }
    }

    #[test]
    fn a_granted_program_has_its_grants_and_a_temporary_folder() {
        let machine = Machine::new();
        let grants = vec![
            Grant::read(machine.at("tools")),
            Grant::write(machine.at("data/ours/work")),
            Grant::read(machine.at("missing")),
        ];
        let reach = Reach::Granted { home: Some(machine.home.clone()) };
        let profile = machine.profile(reach, grants, Some(&machine.at("data/tmp")));
        assert!(profile.text.contains("(deny default)") && !profile.text.contains("(allow default)"));
        let files = [
            "(deny file-read* file-clone file-write* file-link (subpath ~))",
            "(deny file-read* file-clone file-write* file-link (subpath ~/data))",
            "(allow file-read* file-clone file-write* file-link (subpath ~/data/ours/work))",
            "(allow file-read* file-clone file-write* file-link (subpath ~/data/tmp))",
            "(allow file-read* file-clone (subpath ~/tools))",
        ];
        assert_eq!(machine.rules(&profile, "file-read*"), files);
        let sockets = [
            "(allow network-outbound (remote unix-socket (subpath ~/data/ours/work)))",
            "(allow network-outbound (remote unix-socket (subpath ~/data/tmp)))",
        ];
        assert_eq!(machine.rules(&profile, "allow network-outbound"), sockets);
    }

    #[test]
    fn a_guarded_program_cannot_move_what_its_rules_name() {
        let machine = Machine::new();
        let profile =
            machine.profile(Reach::AllButPrivate, vec![Grant::write(machine.at("data/ours"))], None);
        assert!(profile.text.starts_with("(version 1)\n(allow default)\n"));
        let files = [
            "(deny file-read* file-clone file-write* file-link (subpath ~/data))",
            "(allow file-read* file-clone file-write* file-link (subpath ~/data/ours))",
            "(deny file-write-unlink (literal ~))",
            "(deny file-write-unlink (literal ~/data))",
            "(deny file-write-unlink (literal ~/data/ours))",
        ];
        assert_eq!(machine.rules(&profile, "file-write"), files);
    }

    #[test]
    fn a_grant_opens_what_is_private_only_on_purpose() {
        let machine = Machine::new();
        symlink(machine.at("data/theirs"), machine.at("data/ours/cache")).unwrap();
        let on_purpose = |grant| Grant { is_deliberate: true, ..grant };
        let mut grants =
            vec![Grant::write(machine.at("data/ours/cache")), on_purpose(Grant::write(&machine.home))];
        let mut files = vec![
            "(allow file-read* file-clone file-write* file-link (subpath ~))",
            "(deny file-read* file-clone file-write* file-link (subpath ~/data))",
        ];
        let rules =
            |grants| machine.rules(&machine.profile(Reach::AllButPrivate, grants, None), "file-read*");
        assert_eq!(rules(grants.clone()), files);

        grants.push(on_purpose(Grant::read(machine.at("data/theirs"))));
        files.push("(allow file-read* file-clone (subpath ~/data/theirs))");
        assert_eq!(rules(grants), files);
    }

    #[test]
    fn a_path_cannot_write_a_rule() {
        let (machine, name) = (Machine::new(), "a \")) (allow default) ; é=\\");
        std::fs::create_dir(machine.at(name)).unwrap();
        let profile =
            machine.profile(Reach::Granted { home: None }, vec![Grant::read(machine.at(name))], None);
        let arguments: Vec<_> =
            profile.arguments().into_iter().map(|arg| arg.into_string().unwrap()).collect();
        let [flag, text, definitions @ .., end] = &arguments[..] else { panic!("{arguments:?}") };
        assert_eq!([flag, end], ["-p", "--"]);
        assert!(!text.contains("(allow default)") && !text.contains(machine.real.to_str().unwrap()));
        assert_eq!(definitions[0], format!("-DPATH_0={}", machine.real.join(name).display()));

        let code: String = text.lines().filter(|line| !line.starts_with(';')).collect();
        assert_eq!(code.matches('(').count(), code.matches(')').count());
        for used in code.split("(param \"").skip(1) {
            let start = format!("-D{}=/", used.split('"').next().unwrap());
            assert!(definitions.iter().any(|definition| definition.starts_with(&start)), "{start}");
        }
    }
}
