//! How each type of request reads.

use paperclip_core::control::agents::AgentFields;
use paperclip_core::control::approvals::{self, NEW_AGENTS};
use paperclip_core::control::view::Interaction;
use paperclip_core::control::{
    AgentId, Amount, Approval, ApprovalStatus, ApprovalType, Decided, Metric, Object, Refusal, ScopeType,
    Trigger, agents,
};
use serde::Deserialize;

use crate::pages::agents::AdapterForm;
use crate::pages::prelude::*;

/// What a hire's page shows in its own way.
const HIRE: &[&str] = &[
    "agentId",
    "name",
    "role",
    "title",
    "capabilities",
    "instructions",
    "reportsTo",
    "adapterType",
    "adapterConfig",
    "budgetMonthlyCents",
];

/// What the page shows of the task that a request holds back.
const TASK: &[&str] = &["issueId", "identifier", "title"];

pub(in crate::pages) struct Candidate {
    pub(in crate::pages) fields: AgentFields,
    pub(in crate::pages) adapter: AdapterForm,
    /// The agent that waits for the answer, if it has been made already.
    pub(in crate::pages) agent: Option<AgentId>,
    rest: Object,
}

impl Candidate {
    pub(in crate::pages) fn new(fields: AgentFields, payload: &Object) -> Option<Self> {
        let adapter =
            AdapterForm::of(fields.adapter_type.as_ref()?.parse().ok()?, fields.adapter_config.clone()?);
        Some(Self { fields, adapter, agent: None, rest: payload.clone() })
    }

    pub(in crate::pages) fn name(&self) -> &str {
        self.fields.name.as_deref().unwrap_or_default()
    }

    pub(in crate::pages) fn skills(&self) -> String {
        self.fields.skills.iter().flatten().map(|skill| skill.name.as_str()).collect::<Vec<_>>().join(", ")
    }

    pub(in crate::pages) fn parts(&self) -> Vec<Part> {
        parts(&self.rest, HIRE)
    }

    pub(in crate::pages) fn manager(&self) -> Option<AgentId> {
        self.fields.reports_to.flatten()
    }

    pub(in crate::pages) fn budget(&self) -> String {
        self.fields.budget_monthly_cents.unwrap_or_default().monthly()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::pages) struct Overspend {
    pub(in crate::pages) metric: Metric,
    scope_type: ScopeType,
    scope_name: String,
    budget_amount: Amount,
    observed_amount: Amount,
}

impl Overspend {
    /// The new cap, in the unit that the form asks for.
    pub(super) fn new_cap(&self, form: &Typed) -> Decided<Option<Amount>> {
        if self.metric == Metric::Cents { form.dollars("amount") } else { form.tokens("amount") }
    }

    /// The API's refusal of a cap that is too low speaks of cents, and of its own field.
    pub(super) fn reword(&self, refusal: Refusal) -> Refusal {
        let spent = refusal.details.get("observedAmount").and_then(|spent| spent.as_u64());
        let too_low = |spent| {
            Refusal::field(
                "amount",
                format_args!("must be above the {} spent so far.", self.amount(Amount(spent))),
            )
        };
        spent.map_or(refusal, too_low)
    }

    fn amount(&self, amount: Amount) -> String {
        if self.metric == Metric::Cents { amount.money() } else { amount.0.of("token") }
    }

    fn describe(&self) -> String {
        let (team, name) =
            (if self.scope_type == ScopeType::Team { "'s team" } else { "" }, &self.scope_name);
        let (spent, cap) = (self.amount(self.observed_amount), self.amount(self.budget_amount));
        format!("{name}{team} has spent {spent} of its {cap} for this month, and is paused.")
    }
}

pub(in crate::pages) trait Request {
    fn title(&self) -> String;
    /// What it says, in a line or two.
    fn gist(&self) -> String;
    fn shape(&self) -> &'static str;
    fn candidate(&self) -> Option<Candidate>;
    /// Those that approving a strategy hires.
    fn new_agents(&self) -> Vec<Candidate>;
    fn overspend(&self) -> Option<Overspend>;
    /// If it is a question.
    fn asked(&self) -> Option<Interaction>;
    /// Its status, in the words of its type.
    fn standing(&self) -> Html;
    /// The rest of its payload.
    fn parts(&self) -> Vec<Part>;
    /// What its decider said. One that is cancelled can only have been sent back.
    fn answer(&self) -> ApprovalStatus;
    /// The label of the button that approves it.
    fn approval_verb(&self) -> &'static str;
    /// What approving it does.
    fn consequence(&self) -> &'static str;
}

fn text<'a>(request: &'a Approval, field: &str) -> Option<&'a str> {
    request.payload.get(field)?.as_str().filter(|text| !text.trim().is_empty())
}

impl Request for Approval {
    fn title(&self) -> String {
        if let Some(question) = &self.question {
            return question.heading().map_or_else(|| question.asks(), str::to_owned).excerpt(120);
        }
        let [task, title, name] =
            ["identifier", "title", "name"].map(|field| text(self, field).map(|text| text.excerpt(120)));
        match (&self.kind, self.issue_id.and(task), title) {
            (ApprovalType::Hire, ..) => format!("Hire {}", name.unwrap_or_default()),
            (ApprovalType::Routine, _, Some(title)) => format!("Routine: {title}"),
            (ApprovalType::Escalation, Some(task), Some(title)) => format!("{task} is blocked: {title}"),
            (_, Some(task), Some(title)) if self.trigger == Trigger::IssueStarted => {
                format!("Start {task}: {title}")
            }
            (_, Some(task), Some(title)) => format!("Review {task}: {title}"),
            (ApprovalType::Strategy, _, Some(title)) => format!("Strategy: {title}"),
            (ApprovalType::Strategy, ..) => "Proposed strategy".to_owned(),
            (kind, _, title) => title.unwrap_or_else(|| kind.as_str().words()),
        }
    }

    fn gist(&self) -> String {
        let fields = ["reason", "summary", "result", "capabilities", "description", "plan"];
        let said = fields.into_iter().find_map(|field| text(self, field)).map(|text| text.plain(200));
        // One click approves it, so a sum must not be a click away.
        let sum =
            ["amountCents", "estimateCents"].into_iter().find_map(|field| money(self.payload.get(field)?));
        let gist = || sum.into_iter().chain(said).collect::<Vec<_>>().join(" · ");
        self.overspend().map_or_else(gist, |overspend| overspend.describe())
    }

    fn shape(&self) -> &'static str {
        match self.kind {
            _ if self.question.is_some() => "question",
            ApprovalType::Routine => "repeat",
            ApprovalType::Strategy => "plan",
            ApprovalType::Hire => "person",
            ApprovalType::BudgetOverride => "coin",
            ApprovalType::RunLimit => "pulse",
            ApprovalType::Escalation => "blocked",
            _ if self.issue_id.is_some() => "eye",
            _ => "inbox",
        }
    }

    fn candidate(&self) -> Option<Candidate> {
        let fields = self.hired_agent_id.and_then(|_| agents::hire_fields(&self.payload).ok())?;
        Some(Candidate { agent: self.hired_agent_id, ..Candidate::new(fields, &self.payload)? })
    }

    fn new_agents(&self) -> Vec<Candidate> {
        let all = approvals::hires_in(&self.kind, &self.payload).unwrap_or_default().into_iter().enumerate();
        all.filter_map(|(place, fields)| Candidate::new(fields, self.payload[NEW_AGENTS][place].as_object()?))
            .collect()
    }

    fn overspend(&self) -> Option<Overspend> {
        self.incident_id.and_then(|_| serde_json::from_value(self.payload.clone().into()).ok())
    }

    fn asked(&self) -> Option<Interaction> {
        self.question.as_ref().and_then(|_| Interaction::of(self.clone()))
    }

    fn standing(&self) -> Html {
        self.asked().map_or_else(|| self.status.badge(), |asked| asked.status.badge())
    }

    fn parts(&self) -> Vec<Part> {
        match self.kind {
            _ if self.overspend().is_some() => Vec::new(),
            _ if self.candidate().is_some() => parts(&self.payload, HIRE),
            _ if self.issue_id.is_some() => parts(&self.payload, TASK),
            _ => {
                // A short title is all there in the heading.
                let in_heading = text(self, "title").is_some_and(|title| self.title().ends_with(title));
                let shown = [
                    ("goalId", self.kind == ApprovalType::Strategy),
                    (NEW_AGENTS, !self.new_agents().is_empty()),
                    ("title", in_heading),
                ];
                parts(
                    &self.payload,
                    &shown.into_iter().filter_map(|(key, shown)| shown.then_some(key)).collect::<Vec<_>>(),
                )
            }
        }
    }

    fn answer(&self) -> ApprovalStatus {
        if self.status == ApprovalStatus::Cancelled { ApprovalStatus::RevisionRequested } else { self.status }
    }

    fn approval_verb(&self) -> &'static str {
        if self.grants.is_some() { "Allow" } else { "Approve" }
    }

    fn consequence(&self) -> &'static str {
        match (&self.kind, self.trigger) {
            (ApprovalType::Escalation, _) if self.grants.is_some() => {
                "Any answer sends the task back to its assignee, with your note. Only Allow changes what it may do."
            }
            _ if self.grants.is_some() => "Allowing adds this to the agent's settings.",
            _ if self.incident_id.is_some() => {
                "Approving sets the new cap, and the held work starts. Rejecting keeps the pause."
            }
            _ if self.origin_id.is_some() => "Approving allows as many runs again.",
            _ if !self.new_agents().is_empty() => {
                "Approving makes these hires, and lets the CEO create tasks under this goal."
            }
            (ApprovalType::Strategy, _) => "Approving lets the CEO create tasks under this goal.",
            (ApprovalType::Routine, _) => "Approving starts this routine. Each of its tasks spends.",
            (ApprovalType::Hire, _) => {
                "Rejecting ends the hire. A revision sends your note to whoever asked."
            }
            (ApprovalType::Escalation, _) => {
                "Any answer sends the task back to its assignee, with your note."
            }
            (_, Trigger::IssueResolved) => {
                "Approving marks the task verified. Otherwise it goes back with your note."
            }
            (_, Trigger::IssueStarted) => "Approving starts the task. Otherwise it is left unassigned.",
            _ => "Whoever asked is woken with your answer and your note.",
        }
    }
}
