//! The word, the shape and the colour of each state. No two states of a kind differ by colour alone.

use askama::Template;
use paperclip_core::control::agents::adapter::{Provider, TrialLevel};
use paperclip_core::control::diagnosis::{Severity, TaskState};
use paperclip_core::control::view::QuestionStatus;
use paperclip_core::control::{
    AdapterType, AgentStatus, ApprovalStatus, CatchUpPolicy, ConcurrencyPolicy, DeliveryStatus, FileStatus,
    FiringSource, FiringStatus, GoalStatus, Hold, IssueStatus, Landing, Priority, ProjectStatus,
    RequiredApprover, RoutineStatus, RunStatus, SigningMode, Stage, Trigger, TriggerKind, WakeReason,
    WebhookFormat,
};
use paperclip_core::escalation::Passed;

use super::{Choice, Html, Text};

#[derive(Template)]
#[template(path = "ui/look.html")]
enum Drawn<'a> {
    #[template(block = "icon")]
    Icon { name: &'a str },
    #[template(block = "badge")]
    Badge { label: String, name: &'a str, tone: &'a str },
    #[template(block = "mark")]
    Mark { label: String, name: &'a str, tone: &'a str },
}

/// Decoration, which a screen reader skips.
pub(crate) fn icon(name: &str) -> Html {
    Html::of(&Drawn::Icon { name })
}

pub(crate) trait Looks {
    fn label(&self) -> String;
    fn shape(&self) -> &'static str;
    fn tone(&self) -> &'static str;

    /// The shape with the word.
    fn badge(&self) -> Html {
        Html::of(&Drawn::Badge { label: self.label(), name: self.shape(), tone: self.tone() })
    }

    /// The shape alone, with the word for whoever asks.
    fn mark(&self) -> Html {
        Html::of(&Drawn::Mark { label: self.label(), name: self.shape(), tone: self.tone() })
    }
}

/// A variant that is not listed reads as its word in the API.
macro_rules! looks {
    ($($kind:ty { $($($variant:ident)|+ => $label:literal $($shape:literal $tone:ident)?,)* })+) => {$(
        #[allow(unreachable_patterns)]
        impl Looks for $kind {
            fn label(&self) -> String {
                match self {
                    $($(Self::$variant)|+ => $label.to_owned(),)*
                    other => other.as_str().words(),
                }
            }

            fn shape(&self) -> &'static str {
                match self {
                    $($(Self::$variant)|+ => [$($shape,)? "circle"][0],)*
                    _ => "circle",
                }
            }

            fn tone(&self) -> &'static str {
                match self {
                    $($(Self::$variant)|+ => [$(stringify!($tone),)? "plain"][0],)*
                    _ => "plain",
                }
            }
        }
    )+};
}

looks! {
    AgentStatus {
        Idle | Active => "Idle",
        Running => "Running" "play" good,
        Paused => "Paused" "pause" warn,
        Error => "Error" "alert" bad,
        PendingApproval => "Pending approval" "clock" info,
        Terminated => "Terminated" "cross" plain,
    }
    IssueStatus {
        Backlog => "Backlog" "dashed" plain,
        Todo => "To do",
        InProgress => "In progress" "half" info,
        InReview => "In review" "eye" warn,
        Blocked => "Blocked" "blocked" bad,
        Done => "Done" "check" good,
        Verified => "Verified" "shield" good,
        Cancelled => "Cancelled" "cross" plain,
    }
    Stage {
        Checking => "Being checked" "clock" info,
        Ready => "Ready to land" "branch" good,
        Landing => "Landing" "clock" info,
        PullRequest => "Its pull request is open" "branch" info,
        Landed => "Landed" "check" good,
    }
    Landing {
        Ask => "When the board says so",
        Auto => "As soon as it is finished",
        PullRequest => "By a pull request",
    }
    ProjectStatus {}
    FileStatus {
        Added => "Added" "plus" good,
        Modified => "Modified" "half" warn,
        Deleted => "Deleted" "minus" bad,
        Renamed => "Renamed" "level" info,
    }
    Priority {
        Critical => "Critical" "alert" bad,
        High => "High" "up" warn,
        Medium => "Medium" "level" plain,
        Low => "Low" "down" plain,
    }
    ApprovalStatus {
        Pending => "Pending" "clock" warn,
        RevisionRequested => "Revision requested" "undo" info,
        Approved => "Approved" "check" good,
        Rejected => "Rejected" "blocked" bad,
        Cancelled => "Cancelled" "cross" plain,
    }
    QuestionStatus {
        Pending => "Not answered yet" "question" info,
        Answered => "Answered" "check" good,
        Accepted => "Accepted" "check" good,
        Rejected => "Declined" "blocked" bad,
        Cancelled => "Withdrawn" "cross" plain,
        Expired => "Closed" "dashed" plain,
    }
    RoutineStatus {
        Active => "Active" "repeat" good,
        Paused => "Paused" "pause" warn,
        Archived => "Archived" "cross" plain,
    }
    FiringStatus {
        IssueCreated => "Task made" "half" info,
        Coalesced => "Joined the open task" "level" plain,
        Skipped => "Skipped" "dashed" plain,
        Completed => "Done" "check" good,
        Failed => "Failed" "alert" bad,
    }
    FiringSource {
        Manual => "Run now",
        Api => "API",
    }
    TriggerKind {
        Schedule => "Schedule" "clock" plain,
        Webhook => "Webhook" "inbox" plain,
        Api => "API" "terminal" plain,
    }
    ConcurrencyPolicy {
        Coalesce => "Join that task",
        Skip => "Skip this time",
        AlwaysEnqueue => "Make another task",
    }
    CatchUpPolicy {
        SkipMissed => "Skip them",
        EnqueueMissed => "Catch up on them",
    }
    SigningMode {
        Bearer => "Its secret, as a bearer token",
        Hmac => "A signature with a time",
        Github => "GitHub's signature",
        None => "Nothing but its address",
    }
    GoalStatus {
        Planned => "Planned" "dashed" plain,
        Active => "Active" "goal" info,
        Achieved => "Achieved" "check" good,
        Cancelled => "Cancelled" "cross" plain,
    }
    RunStatus {
        Queued => "Queued" "clock" plain,
        ScheduledRetry => "Retrying" "undo" warn,
        Running => "Running" "play" good,
        Succeeded => "Succeeded" "check" good,
        Interrupted => "Interrupted" "pause" warn,
        Failed => "Failed" "alert" bad,
        Cancelled => "Stopped" "cross" plain,
        TimedOut => "Timed out" "clock" bad,
        Skipped => "Skipped" "dashed" plain,
    }
    DeliveryStatus {
        Pending => "Pending" "clock" warn,
        Delivered => "Delivered" "check" good,
        Failed => "Failed" "alert" bad,
    }
    Severity {
        Stalled => "Stalled" "blocked" bad,
        Warning => "Warning" "alert" warn,
        Info => "Note" "info" plain,
    }
    TaskState {
        Closed => "Closed" "check" plain,
        Parked => "Parked" "dashed" plain,
        Running => "Running" "play" good,
        Waiting => "Waiting" "clock" info,
        Stalled => "Stalled" "blocked" bad,
        Queued => "Queued" "clock" plain,
    }
    AdapterType {
        ClaudeLocal => "Claude Code",
        CodexLocal => "Codex",
        Llm => "Model API",
        Process => "Any program",
        Http => "HTTP service",
        Acp => "ACP agent",
        GeminiLocal => "Gemini CLI",
        OpencodeLocal => "OpenCode",
        CopilotLocal => "Copilot CLI",
        QwenLocal => "Qwen Code",
        GooseLocal => "Goose",
        KimiLocal => "Kimi",
        HermesLocal => "Hermes",
    }
    Trigger {
        IssueStarted => "Before an agent starts a task",
        IssueResolved => "When an agent finishes a task",
        ActionRequested => "When an agent asks to do something",
    }
    RequiredApprover {
        Manager => "its manager",
        Ceo => "the CEO",
        Human => "a human",
    }
    TrialLevel {
        Info => "Works" "check" good,
        Warn => "Warning" "alert" warn,
        Error => "Fails" "blocked" bad,
    }
    Provider {
        OpenAi => "OpenAI, or a server like it",
        OpenAiResponses => "OpenAI's Responses",
    }
    WebhookFormat {
        Json => "JSON",
    }
    Passed {
        Requester => "asks",
        NotInvokable => "is passed over: it cannot run",
        InError => "is passed over: its runs keep failing",
        LacksAuthority => "is passed over: the policy gives it no authority",
        PassedUp => "passed the request up",
        TimedOut => "let its time run out",
        Unanswered => "ran, and did not decide",
        AskedBefore => "is passed over: it was asked about this task before",
    }
    Hold {
        Time => "its time to come",
        Company => "the company to be resumed, funded or less busy",
        Agent => "its agent to be able to run, or to have a free slot",
        Timer => "its agent's timer",
        Issue => "its task to be free, unblocked or started again",
        RunLimit => "the board to allow more unattended runs",
    }
    WakeReason {
        GoalSet => "New goal",
        GoalTasksCompleted => "The goal's tasks are closed",
        GoalContinuation => "Continuing with the goal",
        IssueAssigned => "Assigned",
        IssueCommented => "New comment",
        IssueCommentMentioned => "Mentioned",
        IssueChildrenCompleted => "Subtasks closed",
        IssueBlockersResolved => "Blockers closed",
        IssueContinuation => "Continuing",
        IssueStalled => "Delegated work stalled",
        IssueSentBack => "Sent back",
        IssueChanged => "Its task was reworded",
        RunRetry => "Retry",
        ApprovalRequested => "Asked to review",
        ApprovalApproved => "Request approved",
        ApprovalRejected => "Request rejected",
        ApprovalRevisionRequested => "Asked for a revision",
        ChatMessage => "Chat",
        OnDemand => "Run Heartbeat",
        HeartbeatTimer => "Timer",
    }
}

pub(crate) fn choices<T: Looks + ToString>(values: impl IntoIterator<Item = T>) -> Vec<Choice> {
    values.into_iter().map(|value| Choice::new(value.to_string(), value.label().capitalised())).collect()
}
