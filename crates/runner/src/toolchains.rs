//! What a run in the `workspace` sandbox may read of the user's home: the places where toolchains are installed.
//!
//! Its own home is another folder, so a version manager is told where the user's installs are. Package managers
//! download into caches of the company's, and never read the user's settings, which can hold a registry's password.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Each with the variable that names it, which the worker's own environment may set to another place.
const MANAGERS: &[(&str, &str)] = &[
    ("ASDF_DATA_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("NVM_DIR", ".nvm"),
    ("PYENV_ROOT", ".pyenv"),
    ("RBENV_ROOT", ".rbenv"),
    ("RUSTUP_HOME", ".rustup"),
    ("VOLTA_HOME", ".volta"),
    ("GOROOT", "sdk/go"),
    ("JAVA_HOME", ".sdkman/candidates/java/current"),
];

/// Where the links in a folder on the `PATH` usually lead.
const INSTALLS: &[&str] = &[
    ".bun/install/global",
    ".ghcup",
    ".local/pipx/venvs",
    ".local/share/fnm",
    ".local/share/pipx/venvs",
    ".local/share/pnpm",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".sdkman/candidates",
    "Library/Application Support/fnm",
    "Library/Application Support/pipx/venvs",
    "Library/pnpm",
];

/// What a program in `bin` needs from beside that folder. The rest may be anything, as it is in `~/.local`.
const BESIDE_BIN: &[&str] = &["include", "lib", "lib64", "libexec", "pyvenv.cfg"];

/// Each names a file or a folder of certificates.
pub(crate) const CERTIFICATES: &[&str] = &[
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];

/// Each variable, with its folder among the company's caches. Most programs follow the first.
pub(crate) const CACHES: &[(&str, &str)] = &[
    ("XDG_CACHE_HOME", "xdg"),
    ("CARGO_HOME", "cargo"),
    ("GOMODCACHE", "go"),
    ("GRADLE_USER_HOME", "gradle"),
    ("npm_config_cache", "npm"),
];

#[derive(Default)]
pub(crate) struct Toolchains {
    pub(crate) readable: Vec<PathBuf>,
    pub(crate) variables: Vec<(&'static str, OsString)>,
}

impl Toolchains {
    /// It goes by the worker's environment, and never by an agent's settings.
    pub(crate) fn find(home: Option<&Path>) -> Self {
        let (mut found, in_home) = (Self::default(), |path: &str| Some(home?.join(path)));
        for &(variable, usual) in MANAGERS {
            let folder = std::env::var_os(variable).map(PathBuf::from).or_else(|| in_home(usual));
            if let Some(folder) = folder.filter(|folder| folder.is_dir()) {
                found.variables.push((variable, folder.clone().into()));
                found.readable.push(folder);
            }
        }
        if let Some(packages) = in_home(".local/lib").filter(|folder| folder.is_dir()) {
            found.variables.extend(in_home(".local").map(|base| ("PYTHONUSERBASE", base.into())));
            found.readable.push(packages);
        }
        found.readable.extend(INSTALLS.iter().filter_map(|install| in_home(install)));
        found.readable.extend(CERTIFICATES.iter().filter_map(std::env::var_os).map(PathBuf::from));
        for folder in std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()) {
            if let Some(prefix) = folder.parent().filter(|_| folder.ends_with("bin")) {
                found.readable.extend(BESIDE_BIN.iter().map(|name| prefix.join(name)));
            }
            found.readable.push(folder);
        }
        let home = home.and_then(|home| home.canonicalize().ok());
        let holds_home = |path: &Path| home.as_ref().is_some_and(|home| home.starts_with(path));
        found
            .readable
            .retain(|path| path.is_absolute() && path.canonicalize().is_ok_and(|path| !holds_home(&path)));
        found
    }
}

/// The program itself, or all of `node_modules` if npm installed it, since its parts are in other packages.
pub(crate) fn installation_of(program: &Path) -> PathBuf {
    let file = program.canonicalize().unwrap_or_else(|_| program.to_owned());
    file.ancestors().filter(|folder| folder.ends_with("node_modules")).last().unwrap_or(&file).to_owned()
}
