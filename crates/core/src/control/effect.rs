//! What commands decide, as values. The store applies the writes in order, then the follow-ups.

use super::agents::AgentFields;
use super::approvals::{Escalation, ReviewTurn};
use super::budgets::BudgetPolicy;
use super::goals::GoalEvent;
use super::issues::IssueEvent;
use super::policies::Ruling;
use super::ripples::Ripple;
use super::runs::Denial;
use super::wakeups::WakeRequest;
use super::{
    Activity, Agent, AgentId, Approval, ApprovalId, ApprovalRevision, Attachment, AttachmentId,
    AttachmentText, BlobId, Changes, Chat, ChatId, ChatMessage, Comment, Company, CompanyId, CostEvent,
    Delivery, Document, DocumentId, DocumentRevision, EarlierResult, Event, Firing, Goal, GoalId, Incident,
    Issue, IssueId, IssueStatus, Job, LibrarySkill, Origin, OriginId, Policy, PolicyId, Price, PriceId,
    ProductId, Project, ProjectId, Routine, RoutineId, RoutinePlan, RoutineRevision, RoutineTrigger, Run,
    RunError, RunId, Scope, Secret, SecretId, SkillFile, SkillId, Spend, StopReason, Subject, Timestamp,
    Token, TriggerId, Wakeup, Webhook, WebhookId, Work, WorkProduct,
};

// Effects live for microseconds, so boxing the large ones would cost more than it saves.
#[allow(clippy::large_enum_variant)]
#[derive(Debug, Clone)]
pub enum Effect {
    Insert(Record),
    Update(Record),
    Remove(Removal),
    Log(Activity),
    SetBlockers {
        issue: IssueId,
        blockers: Vec<IssueId>,
    },
    LinkIssues {
        approval: ApprovalId,
        issues: Vec<IssueId>,
    },
    /// Writes only an agent's timer, so that a tick never overwrites an edit made with SQL.
    SetTimer {
        agent: AgentId,
        ticked_at: Option<Timestamp>,
        next_tick_at: Option<Timestamp>,
    },
    /// Moves an agent's wake-ups to its pool.
    Repool {
        agent: AgentId,
        pool: String,
    },
    /// Adds to a running total.
    Charge(Spend),
    /// A record now names these.
    KeepBlobs(Vec<BlobId>),
    /// A task's words have changed, which few of its updates do.
    Reindex(IssueId),
    RevokeAgentTokens(AgentId),
    RevokeRunToken(RunId),
    Release(Release),
    Then(FollowUp),
}

macro_rules! records {
    ($($name:ident),+) => {
        #[allow(clippy::large_enum_variant)]
        #[derive(Debug, Clone)]
        pub enum Record {
            $($name($name),)+
        }

        $(impl From<$name> for Record {
            fn from(record: $name) -> Self {
                Self::$name(record)
            }
        })+
    };
}

records!(
    Agent,
    Approval,
    ApprovalRevision,
    Attachment,
    AttachmentText,
    Changes,
    Chat,
    ChatMessage,
    Firing,
    Routine,
    RoutineRevision,
    RoutineTrigger,
    Comment,
    Company,
    CostEvent,
    Delivery,
    Document,
    DocumentRevision,
    EarlierResult,
    Goal,
    Incident,
    Issue,
    Job,
    LibrarySkill,
    Origin,
    Policy,
    Price,
    Project,
    Run,
    Secret,
    SkillFile,
    Token,
    Wakeup,
    Webhook,
    Work,
    WorkProduct
);

#[derive(Debug, Clone, Copy)]
pub enum Removal {
    Agent(AgentId),
    Attachment(AttachmentId),
    Company(CompanyId),
    Blob(BlobId),
    Document(DocumentId),
    WorkProduct(ProductId),
    Goal(GoalId),
    Issue(IssueId),
    Job(RunId),
    Policy(PolicyId),
    Price(PriceId),
    Project(ProjectId),
    Secret(SecretId),
    Skill(SkillId),
    FilesOfSkill(SkillId),
    ConversationsOf(AgentId),
    Webhook(WebhookId),
    Trigger(TriggerId),
    Wakeup(RunId),
    WakeupsOf(AgentId),
    /// Those that serve it, and are about no task.
    WakeupsFor(GoalId),
}

/// Held wake-ups to put before the gate again.
///
/// An agent or a company may have thousands held, so only the first in line is released. When that one
/// leaves the line, the gate releases the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Release {
    NextOfAgent(AgentId),
    NextOfEveryAgent,
    /// The first in each pool.
    NextOfCompany,
    AwaitingTimer(AgentId),
    /// Those of one origin, or of all.
    RunLimit(Option<OriginId>),
}

#[derive(Debug, Clone, Copy)]
pub enum RunScope {
    Company,
    Agent(AgentId),
    Issue(IssueId),
    /// Those that serve it, and are about no task.
    Goal(GoalId),
}

#[derive(Debug, Clone, Copy)]
pub enum ApprovalScope {
    RequestedBy(AgentId),
    /// Requested by this agent or by anyone beneath it.
    RequestedInTeam(AgentId),
    ReviewedBy(AgentId),
    /// The request to hire this agent.
    Hiring(AgentId),
    LinkedTo(IssueId),
    /// The requests that hold this task back, such as its escalation.
    Governing(IssueId),
    QuestionsAbout(Subject),
    StrategyOf(GoalId),
    Serving(GoalId),
    RunLimits,
    Only(ApprovalId),
    All,
}

/// A further decision, whose facts the store has yet to load.
#[derive(Debug, Clone)]
pub enum FollowUp {
    Wake(WakeRequest),
    StopRuns(RunScope, StopReason),
    SettleIssue(IssueId, IssueEvent),
    /// Settles each task that this one blocks.
    SettleDependents(IssueId, IssueEvent),
    Spread(Ripple),
    SettleWork(IssueId),
    /// The same for this task and each above it, nearest first.
    SettleWorkFrom(IssueId),
    /// The same for a project's tasks that have a stage.
    SettleWorkIn(ProjectId),
    /// Decides what a task's hand-in comes to, now that its files are saved and checked.
    Conclude(IssueId),
    Escalate(IssueId, Escalation),
    /// Asks the board about what a run's own permissions refused it.
    AskToAllow {
        agent: AgentId,
        issue: Option<IssueId>,
        denials: Vec<Denial>,
    },
    /// Adds these to an agent's `allowedTools`.
    Allow(AgentId, Vec<String>),
    SettleGoal(GoalId, GoalEvent),
    SettleActiveGoals,
    /// Gives the active goals a fresh allowance, if this agent is their CEO.
    RefreshGoalsOf(AgentId),
    /// Acts on the end of a run that was told about this request.
    SettleApproval(ApprovalId, ReviewTurn),
    CancelApprovals(ApprovalScope),
    /// Routes requests afresh, from their requesters up.
    Reroute(ApprovalScope),
    /// Moves up the reviews of an agent that can no longer run.
    Bypass(AgentId),
    /// Makes an agent that an approved strategy describes.
    Hire(Box<AgentFields>),
    /// Carries out the fate of a hire's request.
    SettleHire {
        agent: AgentId,
        approved: bool,
    },
    /// Brings a hire's request in line with its agent, which has been given another manager.
    RestateHire(AgentId),
    /// Ends the waits of an agent's retries.
    RetryNow(AgentId),
    /// Lets an agent in `error` try again.
    Revive(AgentId),
    /// The same for every agent that failed with this code, and if a reason is given, with that.
    ReviveAll {
        code: RunError,
        reason: Option<String>,
    },
    /// Lets the board be asked about an origin again, and with `renew` starts its count anew.
    SettleOrigin {
        origin: OriginId,
        renew: bool,
    },
    /// Opens the request by which a policy holds a task back.
    Hold {
        issue: IssueId,
        requester: AgentId,
        ruling: Ruling,
    },
    SettleBudget(Scope),
    SetCap(BudgetPolicy),
    /// Costs this month's tokens that had no price, and have one now.
    PriceUnpriced,
    /// Pauses an agent that a spent budget covers, or lifts such a pause.
    SettlePause(AgentId),
    /// The same for an agent and everyone beneath it.
    SettleTeamPauses(AgentId),
    /// The same, after a change to the org, if any team's budget is spent.
    SettleMovedTeam(AgentId),
    Notify(Event),
    /// Closes the questions on a task that a comment of the board's answers.
    Supersede(IssueId, String),
    /// Makes a routine that the board has approved.
    StartRoutine(RoutinePlan),
    /// Refuses an offer of work for an agent that the company does not employ.
    CheckAssignee(AgentId),
    /// Counts how a routine's task has closed.
    CountOutcome(RoutineId, IssueStatus),
    /// Stops a run on a routine's task, if that routine's budget is spent.
    CheckRoutineBudget(RoutineId, IssueId),
    /// Posts the reply of a run that has ended.
    SettleChat(ChatId, RunId),
    /// Removes a record, once the follow-ups before this one are done with it.
    Erase(Removal),
}
