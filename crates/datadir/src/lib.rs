//! Where the data folder is, if no flag says. The server, the worker and the command line have to agree on it.
//!
//! It is in the same place on every system. A Mac's usual one, `~/Library/Application Support`, would put a space in the
//! path of every workspace, which breaks many build scripts.
//!
//! This crate serves the workspace's binaries, and is not a stable API.

use std::path::PathBuf;

const NAME: &str = "paperclip";

/// `$XDG_DATA_HOME/paperclip`, or `~/.local/share/paperclip`. None if the user has no home.
pub fn default_data_dir() -> Option<PathBuf> {
    choose(dirs::data_dir(), std::env::var_os("XDG_DATA_HOME").map(PathBuf::from), dirs::home_dir())
}

/// Earlier releases used the `systems` own place for data, and a folder that is there stays in use.
fn choose(systems: Option<PathBuf>, xdg: Option<PathBuf>, home: Option<PathBuf>) -> Option<PathBuf> {
    if let Some(earlier) = systems.map(|folder| folder.join(NAME)).filter(|folder| folder.is_dir()) {
        return Some(earlier);
    }
    let folder = xdg.filter(|folder| folder.is_absolute()).or_else(|| Some(home?.join(".local/share")))?;
    Some(folder.join(NAME))
}

#[cfg(test)]
mod tests {
    use super::{PathBuf, choose};

    #[test]
    fn a_mac_has_no_space_in_it_unless_the_old_folder_exists() {
        let home = tempfile::tempdir().unwrap();
        let library = home.path().join("Library/Application Support");
        std::fs::create_dir_all(&library).unwrap();
        let chosen = |xdg: Option<&str>| {
            choose(Some(library.clone()), xdg.map(PathBuf::from), Some(home.path().into()))
        };
        for unusable in [None, Some(""), Some("relative")] {
            assert_eq!(chosen(unusable), Some(home.path().join(".local/share/paperclip")));
        }
        assert_eq!(chosen(Some("/data")), Some("/data/paperclip".into()));

        std::fs::create_dir(library.join("paperclip")).unwrap();
        assert_eq!([chosen(None), chosen(Some("/data"))], [(); 2].map(|()| Some(library.join("paperclip"))));
    }
}
