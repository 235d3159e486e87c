//! Measuring a source tree, in parts that add up.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The demo's own folders start with this, in case they lie inside the tree.
pub(crate) const SCRATCH_PREFIX: &str = "paperclip-demo-scratch-";

/// Where the report goes, in the copy of the tree.
pub(crate) const REPORTS: &str = "paperclip-audit";

const MAX_COPIED: usize = 2000;
const MAX_COPIED_BYTES: u64 = 256 * 1024;

const MARK: &[u8] = b"TODO";
const LARGEST: usize = 5;
const MAX_PARTS: usize = 6;

/// The regular files of a tree, relative to it, less `.git` and what `.gitignore` excludes.
/// A folder that cannot be read is an error in the list.
fn files(tree: &Path) -> impl Iterator<Item = Result<PathBuf, ignore::Error>> {
    let mut walk = ignore::WalkBuilder::new(tree);
    walk.hidden(false).ignore(false).git_global(false).require_git(true);
    walk.filter_entry(|entry| {
        entry.file_name() != ".git" && !entry.file_name().to_string_lossy().starts_with(SCRATCH_PREFIX)
    });
    let wanted = walk.build().filter(|entry| {
        entry.as_ref().map_or(true, |entry| entry.file_type().is_some_and(|kind| kind.is_file()))
    });
    wanted.map(move |entry| {
        entry.map(|entry| entry.path().strip_prefix(tree).unwrap_or(entry.path()).to_owned())
    })
}

/// Of its first small files, so that naming a home folder does not fill a disk. It appears whole or not at all.
pub(crate) fn make_copy(tree: &Path, copy: &Path) -> io::Result<()> {
    let draft = tempfile::TempDir::with_prefix_in(SCRATCH_PREFIX, copy.parent().unwrap_or(copy))?;
    let is_small =
        |file: &PathBuf| tree.join(file).metadata().is_ok_and(|file| file.len() <= MAX_COPIED_BYTES);
    for file in files(tree).flatten().filter(is_small).take(MAX_COPIED) {
        let to = draft.path().join(&file);
        std::fs::create_dir_all(to.parent().unwrap_or(&to))?;
        // The report counts what cannot be read.
        std::fs::copy(tree.join(file), to).ok();
    }
    // The tree's own rules might hide the report.
    std::fs::create_dir_all(draft.path().join(REPORTS))?;
    let mut ignored = std::fs::read(draft.path().join(".gitignore")).unwrap_or_default();
    ignored.extend(format!("\n!/{REPORTS}/\n!/{REPORTS}/*\n").bytes());
    std::fs::write(draft.path().join(".gitignore"), ignored)?;
    std::fs::rename(draft.keep(), copy)
}

fn top_folder(file: &Path) -> Option<String> {
    let mut names = file.iter();
    let first = names.next()?;
    names.next().map(|_| first.to_string_lossy().into_owned())
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Part {
    Folder(String),
    /// Whatever is in none of these folders.
    AllBut(Vec<String>),
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(name) => write!(f, "{name}/"),
            Self::AllBut(folders) if folders.is_empty() => f.write_str("the whole tree"),
            Self::AllBut(_) => f.write_str("everything else"),
        }
    }
}

/// Each of these top folders, and the rest.
pub(crate) fn parts(folders: &[String]) -> Vec<Part> {
    folders.iter().cloned().map(Part::Folder).chain([Part::AllBut(folders.to_vec())]).collect()
}

/// A tree's largest top folders, and how many files it has.
pub(crate) fn survey(tree: &Path) -> (Vec<String>, u64) {
    let mut sizes = BTreeMap::<Option<String>, u64>::new();
    files(tree).for_each(|file| *sizes.entry(file.ok().and_then(|file| top_folder(&file))).or_default() += 1);
    let mut folders: Vec<_> =
        sizes.iter().filter_map(|(folder, &size)| Some((folder.clone()?, size))).collect();
    folders.sort_by_key(|&(_, size)| std::cmp::Reverse(size));
    (folders.into_iter().take(MAX_PARTS - 1).map(|(name, _)| name).collect(), sizes.values().sum())
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Figures {
    files: u64,
    /// Line feeds, as `wc -l` counts.
    lines: u64,
    todo_marks: u64,
    unreadable: u64,
    /// Lines and path, the longest first.
    largest: Vec<(u64, String)>,
}

impl Figures {
    pub(crate) fn measure(tree: &Path, part: &Part) -> Self {
        let mut total = Self::default();
        for file in files(tree) {
            let folder = file.as_ref().ok().and_then(|file| top_folder(file));
            let ours = match part {
                Part::Folder(name) => folder.as_ref() == Some(name),
                Part::AllBut(names) => folder.is_none_or(|folder| !names.contains(&folder)),
            };
            if ours {
                let measured = file.ok().and_then(|file| Self::of_file(tree, &file).ok());
                total.add(measured.unwrap_or(Self { unreadable: 1, ..Self::default() }));
            }
        }
        total
    }

    fn of_file(tree: &Path, file: &Path) -> io::Result<Self> {
        let (mut lines, mut todo_marks, mut recent) = (0, 0, [0; MARK.len()]);
        let mut reader = BufReader::new(std::fs::File::open(tree.join(file))?);
        while let bytes @ [_, ..] = reader.fill_buf()? {
            for &byte in bytes {
                recent = [recent[1], recent[2], recent[3], byte];
                lines += u64::from(byte == b'\n');
                todo_marks += u64::from(recent == MARK);
            }
            let count = bytes.len();
            reader.consume(count);
        }
        Ok(Self {
            files: 1,
            lines,
            todo_marks,
            unreadable: 0,
            largest: vec![(lines, file.to_string_lossy().into_owned())],
        })
    }

    /// The files that were found, whether or not they could be read.
    pub(crate) fn seen(&self) -> u64 {
        self.files + self.unreadable
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.files += other.files;
        self.lines += other.lines;
        self.todo_marks += other.todo_marks;
        self.unreadable += other.unreadable;
        self.largest.extend(other.largest);
        self.largest.sort_by(|a, b| b.0.cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
        self.largest.truncate(LARGEST);
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Files: {}\nLines: {}\nTODO marks: {}", self.files, self.lines, self.todo_marks)?;
        if self.unreadable > 0 {
            writeln!(f, "Could not be read, and not counted: {}", self.unreadable)?;
        }
        writeln!(f, "Largest files, by lines:")?;
        self.largest
            .iter()
            .try_for_each(|(lines, path)| writeln!(f, "{lines:>8}  {}", path.replace('\n', "\\n")))
    }
}
