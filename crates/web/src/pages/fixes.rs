//! For each finding, the buttons that carry out the fixes which it names.

use paperclip_core::control::diagnosis::{Code, Finding};
use paperclip_core::control::{AgentId, AgentStatus, CompanyStatus, GoalStatus, IssueStatus, RoutineStatus};

use super::prelude::*;

/// The best first. A fix that needs a choice is a link to the form that offers it.
pub(super) fn fixes(ui: &Ui, finding: &Finding) -> Vec<Button> {
    let Finding { code, issue_id: task, agent_id: agent, goal_id: goal, .. } = *finding;
    let name = |agent: AgentId| ui.name(&agent).excerpt(24);
    let status = agent.and_then(|agent| ui.member(&agent)).map(|agent| agent.status);
    let to_agent = |label: &str, path: &str| agent.map(|agent| Button::link(label, agent.at(path)));
    let to_task = |label: &str, path: &str| task.map(|task| Button::link(label, task.at(path)));
    let to_page = |label: &str, path: &str| Some(Button::link(label, ui.at(path)));
    let set_goal = |label: &str, status: GoalStatus| {
        goal.map(|goal| ui.button(label, goal.at("/edit")).with("status", status))
    };
    let resume = agent
        .filter(|agent| ui.can_resume(agent))
        .map(|agent| ui.button(format_args!("Resume {}", name(agent)), agent.at("/resume")));

    let has_failed = status == Some(AgentStatus::Error);
    let is_of_settings =
        matches!(code, Code::AgentError | Code::MissingCredential | Code::RateLimited | Code::Retrying);
    let configure = to_agent("Edit its settings", "/settings#adapter").filter(|_| is_of_settings);

    let offered = match code {
        Code::AwaitingAnswer if let Some(question) = finding.approval_id => {
            [Some(Button::link("Answer", question.href())), None]
        }
        _ if let Some(routine) = finding.routine_id => [
            Some(Button::link("Open the routine", routine.href())),
            resume.or_else(|| {
                Some(
                    ui.button("Pause it", routine.at("/status"))
                        .with("status", RoutineStatus::Paused)
                        .done("Paused"),
                )
            }),
        ],
        _ if let Some(request) = finding.approval_id => [Some(Button::link("Review", request.href())), None],
        Code::NoGoal => {
            [set_goal("Activate the goal", GoalStatus::Active), to_page("Set a goal", "/goals/new")]
        }
        Code::NoStrategy | Code::GoalIdle if agent.is_none() => [to_page("Hire a CEO", "/agents/new"), None],
        Code::NoStrategy | Code::GoalIdle => [
            agent.map(|ceo| ui.button("Run Heartbeat", ceo.at("/wake")).done("A run is queued")),
            match code {
                Code::GoalIdle => set_goal("Mark achieved", GoalStatus::Achieved),
                _ => to_agent("Read its runs", "#runs"),
            },
        ],
        Code::RunLimit => [to_page("Raise the limit", "/settings#limits"), to_task("Comment", "#comment")],
        Code::Unanswered | Code::NotQueued => [to_task("Comment", "#comment"), None],
        Code::AwaitingHuman => [
            task.map(|task| ui.button("Start it again", task.at("/edit")).with("status", IssueStatus::Todo)),
            to_task("Open the task", ""),
        ],
        Code::HeartbeatDisabled => [
            agent.map(|agent| {
                ui.button("Turn its heartbeat on", agent.at("/heartbeat")).with("wakeOnDemand", "on")
            }),
            to_agent("Set a timer", "/settings#heartbeat"),
        ],
        Code::NoActiveReports => {
            [agent.and_then(|ceo| to_page("Hire an agent", &format!("/agents/new?reportsTo={ceo}"))), None]
        }
        Code::Unassigned => [to_task("Assign it", "#assign"), None],
        Code::WaitingOnParked => [to_task("Open the task", ""), None],
        Code::ImportPaused => [
            Some(ui.button("Resume them all", ui.at("/resume-imported"))),
            to_page("Open the org chart", "/org"),
        ],
        Code::AssigneePaused => [resume, to_task("Reassign", "#assign")],
        Code::EscalationPathPaused => [resume, to_page("Move its reports", "/org")],
        Code::AgentError | Code::RateLimited | Code::Retrying => [to_agent("Read its runs", "#runs"), resume],
        Code::MissingCredential if has_failed => [resume, None],
        Code::MissingCredential => [to_page("Add a secret", "/settings/secrets"), None],
        Code::CompanyPaused => [
            Some(ui.button("Resume the company", ui.at("/status")).with("status", CompanyStatus::Active))
                .filter(|_| !ui.is_out_of_budget()),
            None,
        ],
        Code::InvalidOrgChain => match status {
            Some(AgentStatus::Terminated) => [to_agent("Name a successor", "/terminate"), None],
            Some(_) => [to_agent("Give it a manager", "/move"), None],
            None => [to_page("Open the org chart", "/org"), None],
        },
        Code::NoWorkerForPool => {
            [to_page("See the workers", "/workers"), to_agent("Change its pool", "/settings")]
        }
        Code::NoSandbox => [to_page("See the workers", "/workers"), None],
        Code::OutsideSandbox => [
            Some(ui.button("Move them into the sandbox", ui.at("/sandbox-agents")).done("Moved")),
            to_page("Open the org chart", "/org"),
        ],
        Code::ReadyToLand | Code::CannotLand => [
            to_task("Read the changes", "#changes"),
            task.map(|task| {
                ui.button("Land", task.at("/land")).class("primary").done("It is in the queue to land")
            }),
        ],
        Code::SkillNotFetched => [
            Some(ui.button("Fetch them", ui.at("/fetch-skills")).done("Fetched")),
            to_page("See the skills", "/settings/skills"),
        ],
        Code::StorageFull => [to_page("Raise the cap", "/settings#limits"), None],
        Code::UnknownSpend => [to_page("Limit the runs", "/settings#limits"), None],
        Code::UnknownPrice => [to_page("Set its price", "/settings/prices"), None],
        Code::BudgetWarning | Code::BudgetExhausted => [
            to_agent("Raise the cap", "/settings#budget").or(to_page("Raise the cap", "/settings#budget")),
            None,
        ],
        _ => [to_task("Open the task", ""), to_agent("Open the agent", "")],
    };
    [configure].into_iter().chain(offered).flatten().collect()
}
