//! Paths and query strings, with the same kind of refusals as bodies.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use paperclip_core::control::{
    AgentId, ApprovalId, CompanyId, Decided, DocumentId, GoalId, IssueId, Owner, ProjectId, Reference,
    Refusal, RevisionId,
};
use paperclip_store::{Page, Reader};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use crate::App;
use crate::body::misfit;
use crate::failure::Failure;

fn check_no_nul(encoded: &str) -> Result<(), Failure> {
    let refusal =
        || Failure::malformed("invalid_field", "The address holds a NUL character (%00). Remove it.");
    (!encoded.contains("%00")).then_some(()).ok_or_else(refusal)
}

/// The ids in a path.
pub(crate) struct At<T>(pub(crate) T);

pub(crate) type IssueAt = At<Reference<IssueId>>;

impl<T: DeserializeOwned + Send> FromRequestParts<App> for At<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        check_no_nul(parts.uri.path())?;
        let ids = axum::extract::Path::from_request_parts(parts, app).await.map_err(|rejection| {
            Failure::malformed(
                "invalid_id",
                format_args!("The path holds a bad id. {}. Use an id from this API.", rejection.body_text()),
            )
        })?;
        Ok(Self(ids.0))
    }
}

pub(crate) struct Query<T>(pub(crate) T);

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Failure> {
        let query = parts.uri.query().unwrap_or_default();
        check_no_nul(query)?;
        // Clients write an unset filter as an empty one.
        let set: Vec<_> = query.split('&').filter(|pair| !pair.ends_with('=')).collect();
        let set = set.join("&");
        let pairs = serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(set.as_bytes()));
        serde_path_to_error::deserialize(pairs).map(Self).map_err(|error| misfit(&error))
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct Paging {
    /// From 1 to 1000; by default 500.
    limit: Option<u32>,
    offset: Option<u32>,
}

impl FromRequestParts<App> for PageOf {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        let Query(paging) = Query::<Paging>::from_request_parts(parts, app).await?;
        Ok(Self(paging.page()?))
    }
}

impl Paging {
    fn page(&self) -> Decided<Page> {
        Page::new(self.limit, self.offset)
    }
}

/// The query of a list that has no filters.
pub(crate) struct PageOf(pub(crate) Page);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Scope {
    company_id: Option<CompanyId>,
}

/// The record that a path names first: by id, or by `urlKey` with `?companyId=`.
#[derive(Clone)]
pub(crate) struct Keyed<Id>(Reference<Id>, Option<CompanyId>);

pub(crate) type AgentAt = Keyed<AgentId>;
pub(crate) type ProjectAt = Keyed<ProjectId>;

#[derive(Deserialize)]
struct Segment {
    #[serde(alias = "project")]
    agent: String,
}

impl AgentAt {
    pub(crate) fn id(&self, reader: &mut Reader) -> paperclip_store::Result<AgentId> {
        reader.agent_id(&self.0, self.1)
    }
}

impl ProjectAt {
    pub(crate) fn id(&self, reader: &mut Reader) -> paperclip_store::Result<ProjectId> {
        reader.project_id(&self.0, self.1)
    }
}

impl<Id: std::str::FromStr> FromRequestParts<App> for Keyed<Id> {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        let At(Segment { agent: named }) = At::from_request_parts(parts, app).await?;
        let Query(Scope { company_id }) = Query::from_request_parts(parts, app).await?;
        Ok(Self(named.into(), company_id))
    }
}

/// The task, the goal or the company that a path names, with the document in it, if any.
#[derive(Clone, Deserialize)]
pub(crate) struct OwnerAt {
    company: Option<CompanyId>,
    goal: Option<GoalId>,
    issue: Option<Reference<IssueId>>,
    #[serde(default)]
    pub(crate) key: String,
    pub(crate) revision: Option<RevisionId>,
    pub(crate) approval: Option<ApprovalId>,
}

impl OwnerAt {
    pub(crate) fn owner(&self, reader: &mut Reader) -> paperclip_store::Result<Owner> {
        let owner = match &self.issue {
            Some(issue) => Some(reader.task_as_owner(issue)?),
            None => self.goal.map(Owner::Goal).or(self.company.map(Owner::Company)),
        };
        let owner = owner.ok_or_else(|| Refusal::not_found("record"))?;
        let company = reader.company_of(owner)?;
        if self.company.is_some_and(|named| named != company) {
            return Err(Refusal::unknown("issue", "task").into());
        }
        Ok(owner)
    }

    pub(crate) fn document(&self, reader: &mut Reader) -> paperclip_store::Result<DocumentId> {
        self.owner(reader).and_then(|owner| reader.document_id(owner, &self.key))
    }
}

/// A filter's words, which have commas between them.
pub(crate) fn list_of<Word: std::str::FromStr<Err: std::fmt::Display> + PartialEq>(
    field: &str,
    text: Option<String>,
) -> Decided<Vec<Word>> {
    let mut words = Vec::new();
    for word in text.iter().flat_map(|list| list.split(',')) {
        let word = word
            .trim()
            .parse()
            .map_err(|error| Refusal::field(field, format_args!("is not valid: {error}.")))?;
        if !words.contains(&word) {
            words.push(word);
        }
    }
    Ok(words)
}
