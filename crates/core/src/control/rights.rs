//! Who may do what. Every command asks here, and `docs/rights.md` is generated from the answers.
//!
//! A role has an action outright, or not at all. An agent has some more through a *tie* to the record, such
//! as holding the task. [`authorize`] never counts a tie, so a command that forgets to check one refuses.

use super::{Actor, AgentId, Decided, Refusal};

/// A kind of caller, and a column of the table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Board,
    Agent,
    Worker,
    Trigger,
    System,
}

impl Role {
    /// As the subject of a sentence.
    fn subject(self) -> &'static str {
        match self {
            Self::Board => "The board",
            Self::Agent => "An agent",
            Self::Worker => "A worker",
            Self::Trigger => "A trigger",
            Self::System => "Paperclip itself",
        }
    }
}

/// A row of the table.
struct Right {
    words: &'static str,
    roles: &'static [Role],
    tie: Option<&'static str>,
}

macro_rules! actions {
    (@tie) => { None };
    (@tie $tie:literal) => { Some($tie) };
    ($($action:ident: $words:literal, [$($role:ident),+] $(or an agent $tie:literal)?;)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Action {
            $($action,)+
        }

        impl Action {
            pub const ALL: &[Self] = &[$(Self::$action),+];

            fn right(self) -> Right {
                match self {
                    $(Self::$action => Right {
                        words: $words,
                        roles: &[$(Role::$role),+],
                        tie: actions!(@tie $($tie)?),
                    },)+
                }
            }
        }
    };
}

actions! {
    ListCompanies: "list companies", [Board];
    CreateCompany: "create a company", [Board];
    ReadCompany: "read a company's records", [Board, Agent];
    ChangeCompany: "change a company", [Board];
    DeleteCompany: "delete a company", [Board];
    ImportPackage: "import a package", [Board];
    ExportCompany: "export a company", [Board];
    ChangePolicies: "change policies", [Board];
    ManageSecrets: "manage secrets", [Board];
    ManageWebhooks: "manage webhooks", [Board];

    OpenPages: "open the pages", [Board];
    UseBoardTools: "use the board's tools", [Board];
    ReadBoardIdentity: "read the identity of a board token", [Board];
    ManageBoardTokens: "manage the board's tokens", [Board];
    ManageWorkerTokens: "manage the workers' tokens", [Board];
    ListWorkers: "list workers", [Board];
    ListKeys: "list keys", [Board];
    CreateKey: "create a key", [Board];
    RevokeKey: "revoke a key", [Board];

    HireAgent: "hire an agent", [Board] or an agent "with `canCreateAgents`, beneath itself";
    ChangeAgent: "change an agent", [Board] or an agent "describing itself or one beneath it";
    SetPermissions: "set an agent's permissions", [Board] or an agent "as the CEO, for another";
    ReadAdapterConfig: "read an adapter's settings", [Board] or an agent "its own, or of a hire that it asked for";
    WakeAgent: "wake an agent", [Board] or an agent "itself";
    TestAdapter: "test an adapter's settings", [Board];
    MoveIntoSandbox: "move an agent into the sandbox", [Board];
    PauseAgent: "pause an agent", [Board];
    ResumeAgent: "resume an agent", [Board];
    RemoveAgent: "terminate or delete an agent", [Board];
    PreviewOrgChange: "preview a change to the org, or a cancellation", [Board];

    CreateSkill: "add a skill to the library", [Board] or an agent "with `canCreateSkills`";
    ManageSkills: "import, change or delete a skill", [Board];

    CreateGoal: "create a goal", [Board, Agent];
    ActivateGoalByDefault: "have a new goal be active by default", [Board];
    ChangeGoal: "change a goal", [Board] or an agent "as the CEO or its owner";
    DeleteGoal: "delete a goal", [Board];

    CreateProject: "create a project", [Board, Agent];
    ChangeProject: "change a project", [Board] or an agent "as its lead";
    DeleteProject: "delete a project", [Board];
    ReadWorkspace: "read a project's workspace", [Board];
    SetWorkspace: "give a project its workspace", [Board];

    CreateTask: "create a task", [Board, Agent];
    ChangeTask: "change a task", [Board] or an agent "as its creator, its assignee or one above that";
    AssignTask: "assign a task", [Board] or an agent "to itself, or with `canAssignTasks`";
    CheckOutTask: "check out a task", [Board] or an agent "in its own name";
    DeleteTask: "delete a task", [Board];
    LandWork: "land a task's work", [Board];
    Comment: "comment", [Board, Agent];
    AddDeliverable: "add an attachment, a document or a work product", [Board] or an agent "to the company, or to an open task or a goal of its own";
    DeleteAttachment: "delete or move an attachment", [Board] or an agent "that it attached";
    GuardDocument: "lock, unlock or delete a document", [Board];
    ReadDigest: "read the digest", [Board];
    SkipStrategy: "put a task under a goal that has no approved strategy", [Board];
    HoldWork: "keep a task or a goal stopped, and start it again", [Board];
    OverrideReview: "act on a task that a request holds back", [Board];
    RenewAllowance: "renew an allowance of runs by a word or an act", [Board];

    RequestApproval: "make a request", [Board] or an agent "in its own name";
    ResubmitRequest: "resubmit a request", [Board] or an agent "as its requester";
    DecideRequest: "decide a request, or pass it up", [Board] or an agent "as its reviewer";

    AskQuestion: "ask a question", [Board] or an agent "about an open task or a goal of its own";
    CancelQuestion: "cancel a question", [Board] or an agent "that it asked";

    Chat: "chat with an agent", [Board];
    OfferCard: "offer a card in a chat", [Agent];
    ManageRoutines: "create, change or run a routine", [Board];
    FireRoutine: "fire a routine, and make the task that the board has set it up to make", [Trigger];

    SetBudget: "set a budget", [Board];
    SetPrice: "set a price", [Board];
    DeletePrice: "delete a price", [Board];
    ReportCost: "report a cost", [Board] or an agent "in its own name";

    ReadRunOutput: "read a run's output", [Board] or an agent "of its own runs";
    CancelRun: "cancel a run", [Board];
    ServeRuns: "claim runs and report on them", [Worker];
    ChargeRun: "charge what a run has used", [Worker];
    SaveWork: "save a task's files", [Worker];
    CollectFiles: "attach the files that a run has made", [Worker];
    EndJob: "record the end of a job", [Worker, System];
    EndRun: "record the end of a run", [Worker, System] or an agent "as that run, if it is remote";
    TickTimer: "tick an agent's timer", [Trigger];
    KeepTime: "time out a review, apply a default answer, send a digest, or end a rate limit or a budget's month", [System];
}

impl Action {
    /// Completes "… may".
    pub fn words(self) -> &'static str {
        self.right().words
    }

    /// What ties an agent to a record closely enough, if anything does. The command checks it.
    pub fn tie(self) -> Option<&'static str> {
        self.right().tie
    }
}

/// Refuses an actor whose role does not have the action outright.
pub fn authorize(actor: &Actor, action: Action) -> Decided<()> {
    if actor.may(action) {
        return Ok(());
    }
    let Right { words, roles, tie } = action.right();
    Err(Refusal::forbidden(if roles == [Role::Board] && tie.is_none() {
        format!("Only the board may {words}. Ask a board operator.")
    } else {
        format!("{} may not {words}. Send another token.", actor.role().subject())
    }))
}

/// Like [`authorize`], but an agent that a tie could let through is returned, for the command to check.
pub(super) fn authorize_or_tie(actor: &Actor, action: Action) -> Decided<Option<AgentId>> {
    match actor.agent() {
        Some(agent) if action.tie().is_some() && !actor.may(action) => Ok(Some(agent)),
        _ => authorize(actor, action).map(|()| None),
    }
}

/// For an action that is done in the name of an agent.
pub(super) fn authorize_as(actor: &Actor, action: Action, named: Option<AgentId>) -> Decided<()> {
    if authorize_or_tie(actor, action)?.is_some_and(|caller| Some(caller) != named) {
        return Err(Refusal::forbidden("An agent acts only in its own name. Use your own agent id."));
    }
    Ok(())
}

impl Actor {
    /// [`authorize`], for a rule that bends where it would refuse.
    pub fn may(&self, action: Action) -> bool {
        action.right().roles.contains(&self.role())
    }

    /// The same where one agent, the record's `owner`, is tied to it.
    pub(super) fn may_or_is(&self, action: Action, owner: Option<AgentId>) -> bool {
        self.may(action) || (action.tie().is_some() && self.is(owner))
    }
}
