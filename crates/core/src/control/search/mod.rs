//! Searching a company: what is asked, and what is answered.

mod terms;
mod words;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
pub use terms::{Indexed, Phrase, Searchable, TermGroups};
use utoipa::ToSchema;

use super::{
    AgentId, Company, Decided, IssueBrief, IssueStatus, Priority, ProjectId, Refusal, Timestamp, Uuid,
    excerpt,
};

const MAX_LIMIT: u32 = 50;
const MAX_OFFSET: u32 = 200;
/// In bytes before the word, and in characters in all.
const SNIPPET_LEAD: usize = 50;
const SNIPPET: usize = 180;

words! {
    #[derive(Default)]
    pub enum SearchScope {
        #[default]
        All = "all",
        Issues = "issues",
        Comments = "comments",
        Documents = "documents",
        Artifacts = "artifacts",
        Agents = "agents",
        Projects = "projects",
        Goals = "goals",
    }
}

words! {
    #[derive(Default)]
    pub enum SearchOrder {
        #[default]
        Relevance = "relevance",
        Updated = "updated",
        Created = "created",
        Priority = "priority",
    }
}

words! {
    /// An `artifact` is a document or an attachment.
    #[derive(PartialOrd, Ord)]
    pub enum HitType {
        Issue = "issue",
        Artifact = "artifact",
        Agent = "agent",
        Project = "project",
        Goal = "goal",
    }
}

impl SearchScope {
    pub fn kinds(self) -> &'static [Indexed] {
        match self {
            Self::All => Indexed::ALL,
            Self::Issues => &[Indexed::Issue],
            Self::Comments => &[Indexed::Comment],
            Self::Documents => &[Indexed::Document],
            Self::Artifacts => &[Indexed::Document, Indexed::Attachment],
            Self::Agents => &[Indexed::Agent],
            Self::Projects => &[Indexed::Project],
            Self::Goals => &[Indexed::Goal],
        }
    }
}

/// If any of these is set, only what is on a task that fits is found.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct TaskNarrowing {
    pub statuses: Vec<IssueStatus>,
    pub priorities: Vec<Priority>,
    pub assignee: Option<AgentId>,
    pub project: Option<ProjectId>,
    pub updated_within: Option<Duration>,
}

#[derive(Debug, Clone, Default)]
pub struct Search {
    pub text: String,
    pub scope: SearchScope,
    pub order: SearchOrder,
    pub tasks: TaskNarrowing,
    pub limit: Option<u32>,
    pub offset: Option<u32>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Snippet {
    pub field: String,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hit {
    /// For a comment, its task's.
    pub id: Uuid,
    #[serde(rename = "type")]
    pub hit_type: HitType,
    /// The record in which the words were found.
    pub source: Indexed,
    /// 3 for an identifier, 2 if the title has every word, and otherwise 1.
    pub score: u32,
    pub title: String,
    /// The path of its page.
    pub href: String,
    /// A document's key.
    pub key: Option<String>,
    pub matched_fields: Vec<String>,
    pub snippet: Option<String>,
    pub snippets: Vec<Snippet>,
    /// The task that it is, or is on.
    pub issue: Option<IssueBrief>,
    pub updated_at: Timestamp,
}

fn snippet(text: &str, at: usize) -> String {
    let lead = &text[text.floor_char_boundary(at.saturating_sub(SNIPPET_LEAD))..at];
    let is_cut = lead.len() < at;
    let lead =
        if is_cut { lead.split_once(char::is_whitespace).map_or(lead, |(_, whole)| whole) } else { lead };
    let shown = excerpt(&text[at - lead.len()..], SNIPPET);
    format!("{}{}", if is_cut { "…" } else { "" }, shown.split_whitespace().collect::<Vec<_>>().join(" "))
}

impl Hit {
    pub const BY_IDENTIFIER: u32 = 3;
    pub const BY_TITLE: u32 = 2;
    pub const BY_TEXT: u32 = 1;

    /// `issue` is the task that the `record` is, or is on.
    pub fn new(
        record: &Searchable,
        issue: Option<IssueBrief>,
        phrase: &Phrase,
        score: u32,
        updated_at: Timestamp,
    ) -> Self {
        let of_field = |&(field, text): &(&str, &str)| {
            Some(Snippet { field: field.to_owned(), text: snippet(text, phrase.place_in(text)?) })
        };
        let snippets: Vec<_> = record.texts.iter().filter_map(of_field).collect();
        let named = match score {
            Self::BY_IDENTIFIER => Some("identifier"),
            _ => phrase.place_in(&record.title).map(|_| "title"),
        };
        let matched_fields = named.into_iter().chain(snippets.iter().map(|found| found.field.as_str()));
        let (mut id, mut title, mut key) = (record.id, record.title.clone(), None);
        let task_page =
            issue.as_ref().map(|issue| format!("/issues/{}", issue.identifier)).unwrap_or_default();
        let (hit_type, href) = match record.kind {
            Indexed::Issue => (HitType::Issue, task_page),
            Indexed::Comment => (HitType::Issue, format!("{task_page}#comment-{id}")),
            Indexed::Document => (HitType::Artifact, format!("/documents/{id}")),
            Indexed::Attachment => (HitType::Artifact, format!("/attachments/{id}")),
            Indexed::Agent => (HitType::Agent, format!("/agents/{id}")),
            Indexed::Project => {
                (HitType::Project, format!("/companies/{}/issues?project={id}", record.company_id))
            }
            Indexed::Goal => (HitType::Goal, format!("/goals/{id}")),
        };
        if let Some(issue) = issue.as_ref().filter(|_| hit_type == HitType::Issue) {
            (id, title) = (issue.id.0, format!("{} {}", issue.identifier, issue.title));
        }
        if let Some((heading, own)) =
            record.title.rsplit_once(' ').filter(|_| record.kind == Indexed::Document)
        {
            (title, key) = (if heading.is_empty() { own } else { heading }.to_owned(), Some(own.to_owned()));
        }
        Self {
            id,
            hit_type,
            source: record.kind,
            score,
            title,
            href,
            key,
            matched_fields: matched_fields.map(str::to_owned).collect(),
            snippet: snippets.first().map(|found| found.text.clone()),
            snippets,
            issue,
            updated_at,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SearchResults {
    pub query: String,
    pub scope: SearchScope,
    pub results: Vec<Hit>,
    /// Of the results up to the end of this page.
    pub counts_by_type: BTreeMap<HitType, u32>,
    pub has_more: bool,
}

impl Search {
    fn window(&self) -> (usize, usize) {
        (self.offset.unwrap_or(0) as usize, self.limit.unwrap_or(20) as usize)
    }

    /// How many hits to look for. Any order but relevance is of the best few hundred.
    pub fn wanted(&self) -> Decided<usize> {
        if self.limit.is_some_and(|limit| !(1..=MAX_LIMIT).contains(&limit)) {
            return Err(Refusal::field("limit", format_args!("must be from 1 to {MAX_LIMIT}.")));
        }
        if self.offset > Some(MAX_OFFSET) {
            return Err(Refusal::field(
                "offset",
                format_args!("may be at most {MAX_OFFSET}. Narrow the search."),
            ));
        }
        let (offset, limit) = self.window();
        Ok(1 + if self.order == SearchOrder::Relevance {
            offset + limit
        } else {
            (MAX_OFFSET + MAX_LIMIT) as usize
        })
    }

    /// The identifier that its text may be. A bare number counts as one.
    pub fn identifier(&self, company: &Company) -> String {
        let typed = self.text.trim().trim_start_matches('#');
        if typed.parse::<u32>().is_ok() {
            format!("{}-{typed}", company.issue_prefix)
        } else {
            typed.to_owned()
        }
    }

    /// `hits` come with the most relevant first.
    pub fn results(&self, mut hits: Vec<Hit>) -> SearchResults {
        match self.order {
            SearchOrder::Relevance => {}
            SearchOrder::Updated => hits.sort_by_key(|hit| std::cmp::Reverse(hit.updated_at)),
            SearchOrder::Created => hits.sort_by_key(|hit| std::cmp::Reverse(hit.id)),
            SearchOrder::Priority => {
                hits.sort_by_key(|hit| (hit.issue.is_none(), hit.issue.as_ref().map(|issue| issue.priority)))
            }
        }
        let ((offset, limit), mut counts_by_type) = (self.window(), BTreeMap::new());
        let has_more = hits.len() > offset + limit;
        hits.truncate(offset + limit);
        for hit in &hits {
            *counts_by_type.entry(hit.hit_type).or_default() += 1;
        }
        let results = hits.into_iter().skip(offset).collect();
        SearchResults { query: self.text.clone(), scope: self.scope, results, counts_by_type, has_more }
    }
}
