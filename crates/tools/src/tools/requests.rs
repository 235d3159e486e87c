use paperclip_core::control::approvals::{Decision, NEW_AGENTS, NewApproval, Resubmission};
use paperclip_core::control::goals::GoalFields;
use paperclip_core::control::{
    Amount, Approval, ApprovalId, ApprovalStatus, ApprovalType, Cents, Decided, GoalStatus, Object, Refusal,
    Verdict, WakeReason, agents,
};
use serde_json::{Value, json};

use super::prelude::*;

pub(super) fn asked(reader: &mut Reader, request: &Approval) -> Result<String> {
    let reviewer = Names::new(reader).of(request.awaited_agent(), "the board")?;
    Ok(format!(
        "The request {} is with {reviewer}. You are woken with the answer; do not wait for it.",
        request.id
    ))
}

/// Without the fields that were not given.
pub(super) fn payload(fields: Value) -> Object {
    let Value::Object(mut fields) = fields else { return Object::new() };
    fields.retain(|_, value| !value.is_null() && *value != json!([]));
    fields
}

pub(super) fn submit(
    writer: &mut Writer,
    company: &NamedCompany,
    kind: ApprovalType,
    payload: Object,
    revises: Option<ApprovalId>,
) -> Result<String> {
    let request = match revises {
        Some(id) if writer.approval(id)?.kind != kind => {
            return Err(Refusal::field(
                "revises",
                "names a request of another type. Use the tool that made it.",
            )
            .into());
        }
        Some(id) => writer.resubmit(id, Resubmission { payload: Some(payload) })?,
        None => {
            let input = NewApproval { kind, payload, requested_by_agent_id: None, issue_ids: None };
            company.id(writer).and_then(|id| writer.create_approval(id, input))?
        }
    };
    asked(writer, &request)
}

/// The only one of the requests that the run has yet to revise which `fits`.
pub(super) fn sent_back(reader: &mut Reader, fits: impl Fn(&Approval) -> bool) -> Result<Option<ApprovalId>> {
    let mut open = reader.briefing()?.approvals;
    let own = reader.actor().agent();
    open.retain(|request| {
        request.status == ApprovalStatus::RevisionRequested
            && request.requesting_agent_id == own
            && fits(request)
    });
    match &open[..] {
        [_, _, ..] => Err(Refusal::field(
            "revises",
            "is required, since several requests were sent back. Give one's id.",
        )
        .into()),
        one => Ok(one.first().map(|request| request.id)),
    }
}

/// By default, the request that the run was woken to review.
pub(super) fn under_review(reader: &Reader, field: &str, named: Option<ApprovalId>) -> Decided<ApprovalId> {
    let review = lookup::cause(reader, WakeReason::ApprovalRequested);
    named.or(review.and_then(|cause| cause.approval_id)).ok_or_else(|| {
        Refusal::field(
            field,
            "is required, since you were not woken for one. Give an id from `get_approvals`.",
        )
    })
}

/// Propose to the board how the goal is to be reached, or revise a strategy that was sent back.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ProposeStrategy {
    /// The whole plan, in Markdown.
    summary: String,
    /// The main lines of work, each in a sentence.
    #[serde(default)]
    workstreams: Vec<String>,
    /// Agents to hire, only if the plan needs them. Approving the strategy hires them.
    #[serde(default)]
    new_agents: Vec<RequestHire>,
    /// Whom you may ask to hire later, and why.
    #[serde(default)]
    hires: Vec<String>,
    /// The first tasks.
    #[serde(default)]
    tasks: Vec<String>,
    /// A goal's title. By default, the one that you were woken for.
    goal: Option<String>,
}

pub(crate) fn propose_strategy(
    writer: &mut Writer,
    company: &NamedCompany,
    input: ProposeStrategy,
) -> Result<String> {
    let ProposeStrategy { summary, workstreams, new_agents, hires, tasks, goal } = input;
    let new_agents =
        new_agents.iter().map(|hire| hire.payload(writer, company)).collect::<Result<Vec<_>>>()?;
    let goal = company.goal(writer, goal.as_deref())?;
    let plan = json!({"goalId": goal, "summary": summary, "workstreams": workstreams, NEW_AGENTS: new_agents, "hires": hires, "tasks": tasks});
    let open = writer.latest_strategy(goal)?.filter(|last| last.status.is_undecided());
    submit(writer, company, ApprovalType::Strategy, payload(plan), open.map(|last| last.id))
}

/// Hire an agent, which runs as you do and reports to you. The board usually has to approve first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RequestHire {
    name: String,
    /// Such as engineer, designer or writer.
    role: String,
    title: Option<String>,
    /// What it is good for, in a sentence. Managers choose by this.
    capabilities: Option<String>,
    /// Its standing instructions.
    instructions: Option<String>,
    /// Its manager: you, or an agent beneath you.
    reports_to: Option<String>,
    /// By default, your own.
    #[schemars(extend("enum" = [
        "claude_local", "codex_local", "llm", "gemini_local", "opencode_local", "copilot_local", "cursor", "qwen_local",
        "goose_local", "kimi_local", "hermes_local",
    ]))]
    adapter: Option<String>,
    model: Option<String>,
    /// Names from the company's library.
    #[serde(default)]
    skills: Vec<String>,
    /// By default, your own cap.
    #[schemars(with = "Option<u32>")]
    budget_monthly_cents: Option<Amount>,
    /// The id of a hire that was sent back. Needed only if you change its name.
    #[schemars(with = "Option<String>")]
    revises: Option<ApprovalId>,
}

impl RequestHire {
    fn payload(&self, reader: &mut Reader, company: &NamedCompany) -> Result<Object> {
        Ok(payload(json!({
            "name": self.name,
            "role": self.role,
            "title": self.title,
            "capabilities": self.capabilities,
            "instructions": self.instructions,
            "reportsTo": self.reports_to.as_ref().map(|name| company.agent(reader, name)).transpose()?,
            "adapterType": self.adapter,
            "adapterConfig": self.model.as_ref().map(|model| json!({"model": model})),
            "desiredSkills": self.skills,
            "budgetMonthlyCents": self.budget_monthly_cents,
        })))
    }
}

pub(crate) fn request_hire(
    writer: &mut Writer,
    company: &NamedCompany,
    input: RequestHire,
) -> Result<String> {
    let own_company = writer.actor().require_agent()?.company_id;
    let hire = input.payload(writer, company)?;
    let namesake = |request: &Approval| {
        let name = request.payload.get("name").and_then(Value::as_str).unwrap_or_default();
        request.kind == ApprovalType::Hire && agents::name_key(name) == agents::name_key(&input.name)
    };
    if let Some(request) = input.revises.map_or_else(|| sent_back(writer, namesake), |id| Ok(Some(id)))? {
        return submit(writer, company, ApprovalType::Hire, hire, Some(request));
    }
    let hired = writer.hire_agent(own_company, agents::hire_fields(&hire)?)?;
    match hired.approval {
        Some(request) => asked(writer, &request),
        None => Ok(format!("{} is hired, and can take work now.", hired.agent.agent.name.quoted())),
    }
}

/// Ask leave before you do something costly, public or hard to undo. Your task waits for the answer.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RequestApproval {
    /// Such as `spend`, `deploy` or `publish`. `request_board_approval` goes straight to a human.
    action: String,
    /// What you want to do, why, and the risk.
    summary: String,
    #[schemars(with = "Option<f64>")]
    amount_cents: Option<Cents>,
    /// The id of a request that was sent back. By default, the one that you were woken for.
    #[schemars(with = "Option<String>")]
    revises: Option<ApprovalId>,
}

pub(crate) fn request_approval(
    writer: &mut Writer,
    company: &NamedCompany,
    input: RequestApproval,
) -> Result<String> {
    let kind = ApprovalType::from(input.action);
    let revises =
        input.revises.map_or_else(|| sent_back(writer, |request| request.kind == kind), |id| Ok(Some(id)))?;
    submit(
        writer,
        company,
        kind,
        payload(json!({"summary": input.summary, "amountCents": input.amount_cents})),
        revises,
    )
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Choice {
    Approve,
    Reject,
    RequestRevision,
    PassUp,
}

/// Decide a request, or pass it up if it is beyond your authority. The requester is woken with your note.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct DecideApproval {
    decision: Choice,
    /// Your reasons, what must change, or your answer to an escalation.
    note: Option<String>,
    /// The request's id. By default, the one that you were woken to review.
    #[schemars(with = "Option<String>")]
    approval: Option<ApprovalId>,
    /// The revision that you read, so that a later one is not decided unseen.
    revision: Option<u32>,
    /// Only to approve a spent budget: its new cap.
    #[schemars(with = "Option<u32>")]
    new_cap: Option<Amount>,
}

pub(crate) fn decide_approval(
    writer: &mut Writer,
    _: &NamedCompany,
    input: DecideApproval,
) -> Result<String> {
    let id = under_review(writer, "approval", input.approval)?;
    let decision = Decision {
        decision_note: input.note,
        revision: input.revision,
        amount: input.new_cap,
        ..Decision::default()
    };
    let verdict = match input.decision {
        Choice::Approve => Verdict::Approve,
        Choice::Reject => Verdict::Reject,
        Choice::RequestRevision => Verdict::RequestRevision,
        Choice::PassUp => {
            let reviewer = writer.pass_up(id, decision)?.awaited_agent();
            return Ok(format!(
                "The request {id} is now with {}.",
                Names::new(writer).of(reviewer, "the board")?
            ));
        }
    };
    Ok(format!("The request {id} is {}.", writer.decide(id, verdict, decision)?.status))
}

/// As the CEO or the board, mark a goal achieved, once the results of its tasks show that it is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct AchieveGoal {
    /// For the board, in a few sentences: what was made, the main findings, and what is left.
    summary: Option<String>,
    /// A goal's title. By default, the one that you were woken for.
    goal: Option<String>,
}

pub(crate) fn achieve_goal(
    writer: &mut Writer,
    company: &NamedCompany,
    input: AchieveGoal,
) -> Result<String> {
    let goal = company.goal(writer, input.goal.as_deref())?;
    let goal = writer.update_goal(
        goal,
        GoalFields {
            status: Some(GoalStatus::Achieved),
            summary: input.summary.map(Some),
            ..GoalFields::default()
        },
    )?;
    Ok(format!("The goal {} is achieved.", goal.title.quoted()))
}
