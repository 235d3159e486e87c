//! Files' names, made safe for a folder, a header and an archive.

use std::collections::HashSet;

/// Under the 255 of most file systems, with room for a number in front.
const MAX_BYTES: usize = 200;
const MAX_EXTENSION: usize = 16;
const MAX_FOLDERS: usize = 4;
const ANY_BYTES: &str = "application/octet-stream";

/// Besides what Windows refuses, this finds the marks that turn text around, and so disguise an extension.
fn is_unsafe(letter: char) -> bool {
    letter.is_control()
        || r#"/\:*?"<>|"#.contains(letter)
        || matches!(letter, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

fn part(name: &str) -> String {
    let name = name.replace(is_unsafe, "_");
    let name = name.trim_start().trim_end_matches([' ', '.']);
    if name.len() <= MAX_BYTES {
        return if name.is_empty() { "file" } else { name }.to_owned();
    }
    let extension = name.rfind('.').map(|dot| &name[dot..]).filter(|end| end.len() <= MAX_EXTENSION);
    let extension = extension.unwrap_or_default();
    name[..name.floor_char_boundary(MAX_BYTES - extension.len())].to_owned() + extension
}

/// The last part of what a client calls a file.
pub fn file_name(given: &str) -> String {
    part(given.rsplit(['/', '\\']).next().unwrap_or_default())
}

/// A path that leads only downwards.
pub(super) fn relative_path(given: &str) -> String {
    let mut parts: Vec<_> = given.rsplit('/').filter(|part| !matches!(*part, "" | "." | "..")).collect();
    parts.truncate(MAX_FOLDERS + 1);
    if parts.is_empty() { part("") } else { parts.into_iter().rev().map(part).collect::<Vec<_>>().join("/") }
}

/// The name comes first, since browsers on Windows call a CSV file an Excel sheet.
pub fn content_type(name: &str, declared: Option<&str>) -> String {
    let declared = declared.and_then(|text| text.parse().ok());
    let found = mime_guess::from_path(name).first().or(declared);
    found.map_or(ANY_BYTES.to_owned(), |kind| kind.essence_str().to_owned())
}

/// Gives each file a path of its own, even where letter case does not count.
#[derive(Debug, Default)]
pub struct Paths {
    files: HashSet<String>,
    folders: HashSet<String>,
}

fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

impl Paths {
    fn is_free(&self, path: &str) -> bool {
        !self.files.contains(path)
            && !self.folders.contains(path)
            && folders_of(path).all(|folder| !self.files.contains(folder))
    }

    /// `folder/name`, or else `folder/2-name` and so on.
    pub fn take(&mut self, folder: &str, name: &str) -> String {
        let (mut path, mut number) = (format!("{folder}/{name}"), 1);
        while !self.is_free(&path.to_lowercase()) {
            number += 1;
            path = format!("{folder}/{number}-{name}");
        }
        let key = path.to_lowercase();
        self.folders.extend(folders_of(&key).map(str::to_owned));
        self.files.insert(key);
        path
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leaves_its_folder() {
        let names = [
            ("../../etc/passwd", "passwd"),
            (r"C:\Users\me\plan.pdf", "plan.pdf"),
            ("..", "file"),
            ("a\r\nSet-Cookie: x", "a__Set-Cookie_ x"),
            ("photo\u{202E}gpj.exe", "photo_gpj.exe"),
        ];
        for (given, kept) in names {
            assert_eq!(file_name(given), kept);
        }
        assert_eq!(file_name(&format!("{}.csv", "é".repeat(500))), format!("{}.csv", "é".repeat(98)));
        assert_eq!(relative_path("/../out/./../site/index.html"), "out/site/index.html");
    }

    #[test]
    fn no_two_files_share_a_path() {
        let mut paths = Paths::default();
        let taken = ["a", "A", "a/b", "c/d", "c"].map(|name| paths.take("ACM-1", name));
        assert_eq!(taken, ["ACM-1/a", "ACM-1/2-A", "ACM-1/3-a/b", "ACM-1/c/d", "ACM-1/2-c"]);
    }
}
