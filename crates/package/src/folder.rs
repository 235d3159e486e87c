//! A package, or skills, on disk.

use std::io::Read;
use std::path::Path;

use paperclip_core::control::SKILL_FILE;
use walkdir::{DirEntry, WalkDir};

use crate::files::{COMPANY, File, Files, MAX_BYTES, MAX_DEPTH, MAX_FILES, is_hidden, is_part, segments};

/// A whole sentence, with the way out.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct FolderError(String);

fn unreadable(path: &Path, error: impl std::fmt::Display) -> FolderError {
    FolderError(format!("{} cannot be read: {error}.", path.display()))
}

/// Hidden folders, such as `.git`, are passed over. A file that is no part of the format is only named.
pub fn read_folder(folder: &Path) -> Result<Files, FolderError> {
    let mut names = folder.read_dir().map_err(|error| unreadable(folder, error))?.flatten();
    if !names.any(|entry| entry.file_name().eq_ignore_ascii_case(COMPANY)) {
        return Err(FolderError(format!(
            "{} has no {COMPANY}. Name the top folder of one company.",
            folder.display()
        )));
    }
    walk(folder, "package", &is_part)
}

/// One skill's folder, or one that holds several. A file of no skill is only named.
pub fn read_skills_folder(folder: &Path) -> Result<Files, FolderError> {
    let is_skill =
        |above: &Path| [SKILL_FILE, "skill.md"].iter().any(|name| folder.join(above).join(name).exists());
    walk(folder, "folder", &|path| Path::new(path).ancestors().skip(1).any(is_skill))
}

fn walk(folder: &Path, noun: &str, is_part: &dyn Fn(&str) -> bool) -> Result<Files, FolderError> {
    let top = folder.canonicalize().map_err(|error| unreadable(folder, error))?;
    let is_wanted = |entry: &DirEntry| {
        entry.depth() == 0
            || !entry.file_type().is_dir()
            || !is_hidden(&format!("{}/", entry.file_name().display()))
    };
    let relative = |path: &Path| path.strip_prefix(&top).unwrap_or(path).to_string_lossy().into_owned();
    let (mut files, mut room) = (Files::new(), MAX_BYTES);
    for (count, entry) in
        WalkDir::new(&top).follow_links(true).into_iter().filter_entry(is_wanted).enumerate()
    {
        // A link to nothing, as into a submodule that was not cloned, is one more stray file.
        if let Err(error) = &entry
            && let Some(link) = error.path().filter(|link| link.is_symlink() && !link.exists()).map(relative)
            && !is_part(&link)
        {
            files.insert(link, File::from(Vec::new()));
            continue;
        }
        let entry = entry.map_err(|error| unreadable(folder, error))?;
        let path = relative(entry.path());
        if entry.path_is_symlink()
            && !entry.path().canonicalize().is_ok_and(|target| target.starts_with(&top))
        {
            return Err(FolderError(format!(
                "{path} is a link out of the {noun}. Put the file itself there."
            )));
        }
        if entry.depth() > MAX_DEPTH || count > 2 * MAX_FILES {
            return Err(FolderError(format!(
                "A {noun} has at most {MAX_FILES} files, {MAX_DEPTH} folders deep. Remove what does not belong, such as {path}."
            )));
        }
        if !entry.file_type().is_file() {
            continue;
        }
        let mut bytes = Vec::new();
        if is_part(&path) {
            let read = std::fs::File::open(entry.path())
                .and_then(|file| file.take(room as u64 + 1).read_to_end(&mut bytes));
            room = room.checked_sub(read.map_err(|error| unreadable(entry.path(), error))?).ok_or_else(
                || {
                    FolderError(format!(
                        "With {path}, the {noun} is larger than 64 MiB. Shorten it, or split it."
                    ))
                },
            )?;
        }
        files.insert(path, File::from(bytes));
    }
    Ok(files)
}

/// The folder must be new or empty, and gets all the files or none.
pub fn write_folder(folder: &Path, files: &Files) -> Result<(), FolderError> {
    let failed =
        |error: std::io::Error| FolderError(format!("{} cannot be written: {error}.", folder.display()));
    if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(FolderError(format!("{} is not empty. Name a new folder.", folder.display())));
    }
    let write = |(path, file): (&String, &File)| {
        let refused = || std::io::Error::other(format!("the server sent the unusable file {path:?}"));
        let (segments, bytes) = segments(path).zip(file.bytes()).ok_or_else(refused)?;
        let target = folder.join(segments.join("/"));
        target.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        std::fs::write(target, bytes)
    };
    std::fs::create_dir_all(folder).map_err(failed)?;
    files.iter().try_for_each(write).map_err(|error| {
        std::fs::remove_dir_all(folder).ok();
        failed(error)
    })
}
