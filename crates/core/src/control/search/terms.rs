//! What the index holds for a record, and what a search asks of it.
//!
//! Each term is matched whole, which is quick on both engines however common it is. Its first letter says what it
//! is. A word's start is found because it is a term too.

use std::collections::BTreeSet;

use super::words::{Purpose, words};
use crate::control::{
    Agent, Attachment, Comment, CompanyId, DocumentRevision, Goal, Issue, IssueId, Project, Uuid,
};

const TITLE: char = 't';
const TEXT: char = 'w';
/// How much of each text is indexed, in bytes.
const MAX_TEXT: usize = Attachment::MAX_TEXT_BYTES;
/// Of all terms together. PostgreSQL takes 1 MiB.
const MAX_TERM_BYTES: usize = 600_000;
const MAX_QUERY: usize = 200;
const MAX_QUERY_WORDS: usize = 16;
/// A word of a text is also found without an ending of up to this many letters.
const ENDING: usize = 2;
const SHORTEST_STEM: usize = 4;

words! {
    pub enum Indexed {
        Issue = "issue",
        Comment = "comment",
        Document = "document",
        Attachment = "attachment",
        Agent = "agent",
        Project = "project",
        Goal = "goal",
    }
}

/// A record, as a search sees it.
#[derive(Debug, Clone)]
pub struct Searchable<'a> {
    pub kind: Indexed,
    pub id: Uuid,
    pub company_id: CompanyId,
    pub issue_id: Option<IssueId>,
    pub title: String,
    /// Each with the name of its field.
    pub texts: Vec<(&'static str, &'a str)>,
}

impl<'a> Searchable<'a> {
    fn new(kind: Indexed, id: impl Into<Uuid>, company_id: CompanyId, title: &str) -> Self {
        Self { kind, id: id.into(), company_id, issue_id: None, title: title.to_owned(), texts: Vec::new() }
    }

    fn on(self, issue_id: Option<IssueId>) -> Self {
        Self { issue_id, ..self }
    }

    fn with(mut self, field: &'static str, text: Option<&'a str>) -> Self {
        self.texts.extend(text.map(|text| (field, &text[..text.floor_char_boundary(MAX_TEXT)])));
        self
    }

    pub fn issue(issue: &'a Issue) -> Self {
        Self::new(Indexed::Issue, issue.id, issue.company_id, &issue.title)
            .on(Some(issue.id))
            .with("description", issue.description.as_deref())
            .with("result", issue.result.as_deref())
    }

    pub fn comment(comment: &'a Comment) -> Self {
        Self::new(Indexed::Comment, comment.id, comment.company_id, "")
            .on(comment.issue_id)
            .with("comment", Some(&comment.body))
    }

    pub fn document(latest: &'a DocumentRevision) -> Self {
        let title = format!("{} {}", latest.title.as_deref().unwrap_or_default(), latest.key);
        Self::new(Indexed::Document, latest.document_id, latest.company_id, &title)
            .on(latest.issue_id)
            .with("document", Some(&latest.body))
    }

    pub fn attachment(file: &'a Attachment, text: Option<&'a str>) -> Self {
        Self::new(Indexed::Attachment, file.id, file.company_id, &file.name)
            .on(file.issue_id)
            .with("attachment", text)
    }

    /// Not its settings or its instructions.
    pub fn agent(agent: &'a Agent) -> Self {
        Self::new(Indexed::Agent, agent.id, agent.company_id, &agent.name)
            .with("role", Some(&agent.role))
            .with("jobTitle", agent.title.as_deref())
            .with("capabilities", agent.capabilities.as_deref())
    }

    pub fn project(project: &'a Project) -> Self {
        Self::new(Indexed::Project, project.id, project.company_id, &project.name)
            .with("description", project.description.as_deref())
    }

    pub fn goal(goal: &'a Goal) -> Self {
        Self::new(Indexed::Goal, goal.id, goal.company_id, &goal.title)
            .with("description", goal.description.as_deref())
            .with("summary", goal.summary.as_deref())
    }

    /// Each once, with spaces between them.
    pub fn terms(&self) -> String {
        let (mut terms, mut bytes) = (BTreeSet::from([of_company(self.company_id), of_kind(self.kind)]), 0);
        let titled = words(&self.title, Purpose::Storing).map(|word| (TITLE, word.text));
        let texts = self.texts.iter().flat_map(|(_, text)| words(text, Purpose::Storing));
        for (mark, word) in titled.chain(texts.map(|word| (TEXT, word.text))) {
            let length = word.chars().count();
            let shortest = if mark == TITLE { 2 } else { length.saturating_sub(ENDING).max(SHORTEST_STEM) };
            let starts = word.char_indices().skip(shortest).map(|(end, _)| &word[..end]);
            // The start of a number is another number.
            for start in starts.filter(|start| !start.ends_with(char::is_numeric)).chain([word.as_str()]) {
                bytes += usize::from(terms.insert(format!("{mark}{start}"))) * (start.len() + 8);
            }
            if bytes > MAX_TERM_BYTES {
                break;
            }
        }
        Vec::from_iter(terms).join(" ")
    }
}

fn of_company(company: CompanyId) -> String {
    format!("c{}", company.0.simple())
}

fn of_kind(kind: Indexed) -> String {
    format!("k{kind}")
}

/// An entry matches if it has a term of each group.
pub type TermGroups = Vec<Vec<String>>;

/// The words that are looked for.
#[derive(Debug, Clone)]
pub struct Phrase(Vec<String>);

impl Phrase {
    /// None if it has no word.
    pub fn new(typed: &str) -> Option<Self> {
        let typed: String = typed.chars().take(MAX_QUERY).collect();
        let found: Vec<_> =
            words(&typed, Purpose::Seeking).map(|word| word.text).take(MAX_QUERY_WORDS).collect();
        (!found.is_empty()).then_some(Self(found))
    }

    fn groups(&self, company: CompanyId, kinds: &[Indexed], marks: &[char]) -> TermGroups {
        let mut groups: TermGroups =
            self.0.iter().map(|word| marks.iter().map(|mark| format!("{mark}{word}")).collect()).collect();
        groups.push(vec![of_company(company)]);
        if kinds.len() < Indexed::ALL.len() {
            groups.push(kinds.iter().copied().map(of_kind).collect());
        }
        groups
    }

    pub fn in_titles(&self, company: CompanyId, kinds: &[Indexed]) -> TermGroups {
        self.groups(company, kinds, &[TITLE])
    }

    pub fn anywhere(&self, company: CompanyId, kinds: &[Indexed]) -> TermGroups {
        self.groups(company, kinds, &[TITLE, TEXT])
    }

    /// Where one of its words first starts a word of `text`, in bytes.
    pub(super) fn place_in(&self, text: &str) -> Option<usize> {
        let found = words(text, Purpose::Storing)
            .find(|word| self.0.iter().any(|sought| word.text.starts_with(sought)));
        found.map(|word| word.at)
    }
}
