//! The prompt of one run: who the agent is, and what this wake-up asks of it.

use askama::Template;
use paperclip_core::control::view::{Briefing, RoutineBriefing};
use paperclip_core::control::{
    AdapterType, Agent, ApprovalStatus, Cents, Company, Goal, LibrarySkill, Project, Reference, Subject,
    WakeReason,
};
use paperclip_protocol::{Prompt, Surroundings};
use paperclip_store::{Page, Reader, Result};

use crate::ask::{Ask, distinct, reason_in_words};
use crate::kit::offers_for;
use crate::shown::{Names, Request, Room, Task, colleague, render};
use crate::text::{Few, Shown};
use crate::work::{self, Work};
use crate::{chat, question};

pub(crate) const MAX_REPORTS: usize = 40;
const MAX_REQUESTS: usize = 3;
const MAX_LISTED: usize = 20;
const MAX_EARLIER_GOALS: usize = 5;

/// Of the diff that a reviewer is given, in characters.
const MAX_DIFF: usize = 24_000;

#[derive(Template)]
#[template(path = "role.md")]
struct Role {
    agent: Agent,
    company: Company,
    /// Those that it loads with a tool.
    library: Vec<LibrarySkill>,
    is_chat: bool,
}

#[derive(Template)]
#[template(path = "briefing.md")]
struct Wake<'a> {
    today: String,
    earlier_goals: Few<String>,
    asks: Vec<Ask>,
    reasons: Vec<WakeReason>,
    woken_by: Vec<String>,
    notes: Few<String>,
    manager: Option<String>,
    reports: Few<String>,
    goal: Option<Goal>,
    task: Option<Task>,
    routine: Option<RoutineBriefing>,
    answers: Vec<String>,
    goal_tasks: Few<String>,
    requests: Few<Request>,
    inbox: Few<String>,
    deliverables: Few<String>,
    projects: Few<String>,
    budget_left: Option<Cents>,
    has_files: bool,
    work: Option<Work>,
    surroundings: &'a Surroundings,
}

/// For the calling run.
pub fn prompt(reader: &mut Reader, surroundings: &Surroundings, with_tools: bool) -> Result<Prompt> {
    let agent = reader.me()?.agent;
    let company = reader.company(agent.company_id)?.company;
    let facts = reader.briefing()?;
    let tools = if with_tools { offers_for(reader, &agent, &facts)? } else { Vec::new() };
    let library =
        if surroundings.finds_own_skills { Vec::new() } else { reader.library_skills_of(&agent)? };
    let (role, budget_left) =
        (render(&Role { agent, company, library, is_chat: facts.chat.is_some() })?, facts.budget_left_cents);
    Ok(Prompt { role, briefing: briefing(reader, facts, surroundings)?, budget_left, tools })
}

pub(crate) fn briefing(
    reader: &mut Reader,
    mut briefing: Briefing,
    surroundings: &Surroundings,
) -> Result<String> {
    if let Some(talk) = briefing.chat.take() {
        return chat::briefing(reader, briefing, talk);
    }
    let asks = Ask::all_of(&briefing);
    let woken_by = distinct(briefing.causes.iter().map(|cause| reason_in_words(cause, &briefing)));
    let Briefing { agent, causes, issue, goal, strategy, children, mut approvals, .. } = briefing;
    let children = if issue.is_none() { children } else { Vec::new() };
    let reviewed = approvals
        .iter()
        .find(|request| request.awaited_agent() == Some(agent.id))
        .and_then(|request| request.issue_id.or(request.asked_about.and_then(Subject::issue)));
    let issue = match issue {
        None => reviewed.map(|id| reader.issue(&Reference::Id(id))).transpose()?,
        own => own,
    };

    let inbox =
        if asks.contains(&Ask::LookAround) { reader.inbox(Page::first(Page::MAX))? } else { Vec::new() };
    let projects =
        if issue.is_none() { reader.projects(agent.company_id, Page::first(Page::MAX))? } else { Vec::new() };
    let Few { items, more } =
        Few::of(projects.into_iter().map(|view| view.project).filter(Project::is_open).collect(), MAX_LISTED);
    let projects = Few {
        items: items.into_iter().map(|open| work::project(reader, open)).collect::<Result<_>>()?,
        more,
    };
    let own = reader.me()?.agent;
    let has_files = own.has_files || own.adapter_type != AdapterType::Llm;
    let plans = asks.iter().any(|ask| matches!(ask, Ask::Propose | Ask::Delegate));
    let earlier_goals =
        if plans { reader.earlier_goals(agent.company_id, MAX_EARLIER_GOALS)? } else { Vec::new() };
    let earlier_goals = Few::of(earlier_goals, MAX_EARLIER_GOALS).map(|(goal, last)| {
        let outcome = last
            .and_then(|task| Some(format!(", ending with {}: {}", task.identifier, task.result?.quoted())));
        goal.title.quoted() + &outcome.unwrap_or_default()
    });
    let today = String::from(reader.now()).split('T').next().unwrap_or_default().to_owned();
    let work = match issue.as_ref().map(|view| &view.row.issue).filter(|task| task.branch.is_some()) {
        Some(task) if reviewed == Some(task.id) => Work::with_patch(reader, task.id, MAX_DIFF)?,
        // What it would be shown lacks its children's work, which may have settled a conflict.
        Some(_) if !has_files && asks.contains(&Ask::SumUp) => None,
        Some(task) => Work::outline(reader, task.id, has_files)?.filter(Work::is_news),
        None => None,
    };
    // The latest first, since those are what is shown. Then what was decided before, or the plan.
    approvals.reverse();
    let mut earlier = match &issue {
        Some(view) => reader.issue_approvals(&Reference::Id(view.row.issue.id), Page::first(Page::MAX))?,
        None => Vec::from_iter(strategy),
    };
    earlier.retain(|request| {
        request.status != ApprovalStatus::Cancelled && approvals.iter().all(|other| other.id != request.id)
    });
    earlier.sort_by_key(|request| std::cmp::Reverse(request.id));
    approvals.extend(earlier);
    approvals.retain(|request| briefing.answers.iter().all(|answered| answered.id != request.id));
    let Few { items: requests, more } = Few::of(approvals, MAX_REQUESTS);

    let (names, room) = (&mut Names::new(reader), Room::BRIEFING);
    let routine = briefing.routine.map(|routine| {
        // A task that was reopened shows its own result already.
        let own = issue.as_ref().map(|view| view.row.issue.id);
        RoutineBriefing { last_task: routine.last_task.filter(|last| Some(last.id) != own), ..routine }
    });
    let mut task = issue.map(|issue| Task::new(names, issue, room)).transpose()?;
    if let Some((task, routine)) = task.as_mut().zip(routine.as_ref()) {
        task.has_outside_values = routine.payload.is_some();
    }
    let requests =
        requests.into_iter().map(|request| Request::new(names, request, room)).collect::<Result<_>>()?;
    render(&Wake {
        today,
        earlier_goals,
        asks,
        reasons: distinct(causes.iter().map(|cause| cause.reason)),
        notes: Few::of(causes.into_iter().filter_map(|cause| cause.note).collect(), 1),
        manager: briefing.manager.map(colleague),
        reports: Few::of(briefing.reports, MAX_REPORTS).map(colleague),
        goal,
        task,
        routine,
        woken_by,
        answers: question::answers(names, &briefing.answers, room)?,
        goal_tasks: names.results(children, room)?,
        deliverables: names.deliverables(&briefing.deliverables)?,
        requests: Few { items: requests, more },
        inbox: names.lines(inbox.into_iter().map(|item| item.issue).collect(), MAX_LISTED)?,
        projects,
        budget_left: briefing.budget_left_cents,
        has_files,
        work,
        surroundings,
    })
}
