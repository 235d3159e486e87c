//! What reading and importing a package has to say about it.

use std::collections::BTreeMap;
use std::fmt;

use paperclip_core::control::{Refusal, excerpt};

/// Enough to fix a package by, and little enough to read.
const MAX_SHOWN: usize = 100;

/// Something that keeps a package from being imported.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub file: String,
    pub line: Option<u64>,
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "{}{line}: {}", excerpt(&self.file, 300), excerpt(&self.message, 1000))
    }
}

#[derive(Debug, Clone, Default)]
pub struct Report {
    problems: Vec<Problem>,
    /// Each remark, with what it applies to.
    remarks: BTreeMap<String, Vec<String>>,
    /// The text of `.paperclip.yaml`, whose names are read without their places.
    pub(crate) extension: String,
}

impl Report {
    pub fn problem(&mut self, file: &str, line: Option<u64>, message: impl fmt::Display) {
        self.problems.push(Problem { file: file.to_owned(), line, message: message.to_string() });
    }

    /// The first line of `.paperclip.yaml` that has this name.
    pub(crate) fn line_in_extension(&self, name: &str) -> Option<u64> {
        let has_name = |line: &str| {
            line.split([':', ',', '[', ']', '{', '}'])
                .any(|word| word.trim_matches([' ', '-', '"', '\'']) == name)
        };
        let mut lines = self.extension.lines().zip(1..).take_while(|_| self.problems.len() < MAX_SHOWN);
        lines.find(|(line, _)| has_name(line)).map(|(_, number)| number)
    }

    pub fn has_problem_in(&self, file: &str) -> bool {
        self.problems.iter().any(|problem| problem.file == file)
    }

    /// Subjects with the same remark make one warning.
    pub fn warn(&mut self, remark: impl Into<String>, subject: impl fmt::Display) {
        self.remarks.entry(remark.into()).or_default().push(excerpt(&subject.to_string(), 200));
    }

    pub fn errors(&self) -> Vec<String> {
        let mut problems: Vec<_> = self.problems.iter().collect();
        problems.sort();
        let more = problems
            .len()
            .checked_sub(MAX_SHOWN)
            .filter(|&more| more > 0)
            .map(|more| format!("And {more} more."));
        problems.into_iter().take(MAX_SHOWN).map(Problem::to_string).chain(more).collect()
    }

    pub fn warnings(&self) -> Vec<String> {
        let sentence = |(remark, subjects): (&String, &Vec<String>)| {
            let more =
                if subjects.len() > 5 { format!(" and {} more", subjects.len() - 5) } else { String::new() };
            format!("{}: {}{more}.", excerpt(remark, 500), subjects[..subjects.len().min(5)].join(", "))
        };
        self.remarks.iter().take(MAX_SHOWN).map(sentence).collect()
    }

    /// All the problems at once.
    pub fn check(&self) -> Result<(), Refusal> {
        let errors = self.errors();
        if errors.is_empty() {
            return Ok(());
        }
        let message = format!(
            "The package cannot be imported, and nothing was created. Correct this:\n{}",
            errors.join("\n")
        );
        Err(Refusal::invalid("invalid_package", message).with("errors", errors))
    }
}
