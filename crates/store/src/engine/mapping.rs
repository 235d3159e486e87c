//! From the core's types to column values and back, so that the core knows nothing of diesel.

use std::fmt::Display;

use paperclip_core::control::ripples::Ripple;
use paperclip_core::control::search::Indexed;
use paperclip_core::control::{
    ActorType, AdapterType, AgentId, AgentStatus, Amount, ApprovalId, ApprovalStatus, ApprovalType,
    AttachmentId, BillingType, BlobId, BranchState, Card, CatchUpPolicy, Cause, Cents, ChatId, Check,
    CommentId, Commit, CompanyId, CompanyStatus, ConcurrencyPolicy, DeliveryStatus, Diff, DocumentFormat,
    DocumentId, EntityType, Entry, Event, EventType, FiringId, FiringSource, FiringStatus, GoalId, GoalLevel,
    GoalStatus, Grant, HealthStatus, Hold, IncidentId, IncidentStatus, IssueId, IssueStatus, JobKind, KeyId,
    LeftOut, Metric, Object, OriginId, PauseReason, Permissions, Place, PolicyId, PriceId, Priority,
    ProductId, ProductStatus, ProductType, ProjectId, ProjectStatus, PullRequest, Question, Rates,
    RequiredApprover, ReviewState, ReviewerKind, RevisionId, RouteStep, RoutineId, RoutineSnapshot,
    RoutineStatus, RunError, RunId, RunStatus, RuntimeConfig, Sandbox, ScopeType, SecretId, SecretRef,
    SigningMode, Skill, SkillEntry, SkillId, SkillSource, Stage, StopReason, Stream, Subject, Tally, Terms,
    Threshold, Timestamp, Trigger, TriggerId, TriggerKind, Uuid, Variable, WebhookFormat, WebhookId,
    WorkerId, Workspace, imports,
};

use super::cells::FromCells;
use super::sql_types::{RawId, RawJson, RawTime};
use crate::{Error, Result};

/// What a query can return: a column's value, a tuple of those, or a record.
pub(crate) trait Loaded: Sized {
    type Raw: FromCells;
    fn from_raw(raw: Self::Raw) -> Result<Self>;
}

/// What one column can hold.
pub(crate) trait Column: Loaded {
    fn raw(&self) -> Self::Raw;
}

fn corrupt(cause: impl Display) -> Error {
    Error::Corrupt(cause.to_string())
}

macro_rules! columns {
    ($($rust:ty),+ as $raw:ty, |$value:ident| $to:expr, |$stored:ident| $from:expr) => {$(
        impl Loaded for $rust {
            type Raw = $raw;

            fn from_raw($stored: $raw) -> Result<Self> {
                $from
            }
        }

        impl Column for $rust {
            fn raw(&self) -> $raw {
                let $value = self;
                $to
            }
        }
    )+};
}

columns!(String as String, |text| text.clone(), |raw| Ok(raw));
columns!(Vec<u8> as Vec<u8>, |bytes| bytes.clone(), |raw| Ok(raw));
columns!(Commit as String, |commit| commit.to_string(), |raw| raw.try_into().map_err(corrupt));
columns!(bool as bool, |flag| *flag, |raw| Ok(raw));
columns!(i32 as i32, |number| *number, |raw| Ok(raw));
columns!(i64 as i64, |number| *number, |raw| Ok(raw));
columns!(u32 as i64, |count| i64::from(*count), |raw| raw.try_into().map_err(corrupt));
columns!(Amount as i64, |amount| amount.0.cast_signed(), |raw| raw.try_into().map(Amount).map_err(corrupt));
columns!(Cents as i64, |cents| cents.0.cast_signed(), |raw| raw.try_into().map(Cents).map_err(corrupt));
columns!(Timestamp as RawTime, |moment| RawTime(moment.micros()), |raw| Ok(Timestamp::from_micros(raw.0)));
columns!(ApprovalType as String, |kind| kind.as_str().to_owned(), |raw| Ok(raw.into()));
columns!(
    Uuid,
    ChatId,
    FiringId,
    RoutineId,
    TriggerId,
    AttachmentId,
    DocumentId,
    ProductId,
    RevisionId,
    BlobId,
    IncidentId,
    PolicyId,
    PriceId,
    ProjectId,
    SecretId,
    SkillId,
    WebhookId,
    AgentId,
    ApprovalId,
    CommentId,
    CompanyId,
    GoalId,
    IssueId,
    KeyId,
    OriginId,
    RunId,
    WorkerId as RawId,
    |id| RawId(Into::into(*id)),
    |raw| Ok(Into::into(raw.0))
);
columns!(
    CatchUpPolicy,
    ConcurrencyPolicy,
    FiringSource,
    FiringStatus,
    RoutineStatus,
    SigningMode,
    TriggerKind,
    DocumentFormat,
    HealthStatus,
    Indexed,
    ProductStatus,
    ProductType,
    ReviewState,
    BillingType,
    DeliveryStatus,
    IncidentStatus,
    Metric,
    RequiredApprover,
    ScopeType,
    Threshold,
    WebhookFormat,
    ActorType,
    AdapterType,
    AgentStatus,
    ApprovalStatus,
    CompanyStatus,
    EntityType,
    GoalLevel,
    GoalStatus,
    Hold,
    IssueStatus,
    JobKind,
    Stage,
    PauseReason,
    Priority,
    ProjectStatus,
    ReviewerKind,
    RunError,
    RunStatus,
    Sandbox,
    StopReason,
    Stream,
    Trigger as String,
    |word| word.as_str().to_owned(),
    |raw| raw.parse().map_err(corrupt)
);
columns!(
    Card, Question, Ripple, RoutineSnapshot, Vec<Variable>,
    BranchState, Check, Diff, Place, PullRequest, SkillSource, Vec<LeftOut>, Vec<SkillEntry>,
    Entry, Event, Grant, Object, Permissions, Rates, RuntimeConfig, Tally, Terms, Workspace, Vec<AdapterType>, Vec<Cause>,
    Vec<CompanyId>, Vec<EventType>, Vec<GoalId>, Vec<imports::Made>, Vec<RouteStep>, Vec<SecretRef>, Vec<Skill>, Vec<String> as RawJson,
    // These types have only string keys, which is all that writing JSON can fail on.
    |value| RawJson(serde_json::to_string(value).unwrap_or_default()),
    |raw| serde_json::from_str(&raw.0).map_err(corrupt)
);
columns!(
    Subject as String,
    |subject| match subject {
        Subject::Issue(id) => format!("issue:{id}"),
        Subject::Goal(id) => format!("goal:{id}"),
        Subject::Approval(id) => format!("approval:{id}"),
        Subject::Chat(id) => format!("chat:{id}"),
        Subject::Agent => "agent".to_owned(),
    },
    |raw| match raw.split_once(':') {
        Some(("issue", id)) => id.parse().map(Subject::Issue).map_err(corrupt),
        Some(("goal", id)) => id.parse().map(Subject::Goal).map_err(corrupt),
        Some(("approval", id)) => id.parse().map(Subject::Approval).map_err(corrupt),
        Some(("chat", id)) => id.parse().map(Subject::Chat).map_err(corrupt),
        None if raw == "agent" => Ok(Subject::Agent),
        _ => Err(corrupt(format_args!("`{raw}` is not a subject"))),
    }
);

impl<T: Loaded> Loaded for Option<T>
where
    Option<T::Raw>: FromCells,
{
    type Raw = Option<T::Raw>;

    fn from_raw(raw: Self::Raw) -> Result<Self> {
        raw.map(T::from_raw).transpose()
    }
}

impl<T: Column> Column for Option<T>
where
    Option<T::Raw>: FromCells,
{
    fn raw(&self) -> Self::Raw {
        self.as_ref().map(T::raw)
    }
}

impl<A: Loaded, B: Loaded> Loaded for (A, B) {
    type Raw = (A::Raw, B::Raw);

    fn from_raw((a, b): Self::Raw) -> Result<Self> {
        Ok((A::from_raw(a)?, B::from_raw(b)?))
    }
}
