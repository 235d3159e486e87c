//! Founding the demo's company, for the terminal and for the first page alike.

use std::path::Path;

use paperclip_core::control::agents::AgentFields;
use paperclip_core::control::companies::CompanyFields;
use paperclip_core::control::goals::GoalFields;
use paperclip_core::control::policies::PolicyFields;
use paperclip_core::control::projects::ProjectFields;
use paperclip_core::control::{CompanyId, Decided, GoalLevel, Refusal, Trigger, Workspace};
use paperclip_store::{Result, Writer};
use serde_json::json;

use crate::agents::{LEAD, SCRIPTED};
use crate::audit::{REPORTS, SCRATCH_PREFIX};

/// The folder's full path.
fn checked(folder: &str) -> Decided<String> {
    let refuse = |problem: String| {
        Refusal::field(
            "folder",
            format_args!("{problem}. Name the top folder of a source tree on the server."),
        )
    };
    let tree =
        Path::new(folder).canonicalize().map_err(|error| refuse(format!("cannot be opened: {error}")))?;
    let usable = tree.to_str().filter(|_| tree.is_dir());
    usable.map(str::to_owned).ok_or_else(|| refuse("is not a folder, or its path is not UTF-8".to_owned()))
}

/// A CEO, a policy, a goal and a project. The CEO does the rest.
pub fn found(writer: &mut Writer, folder: &str) -> Result<CompanyId> {
    let tree = checked(folder)?;
    let program = std::env::current_exe().map_err(|error| {
        Refusal::conflict("demo_unavailable", format_args!("The demo cannot find its own program: {error}."))
    })?;
    let company =
        writer.create_company(CompanyFields { name: Some("Audit".into()), ..Default::default() })?;
    let company = company.company.id;

    let copy = std::env::temp_dir().join(format!("{SCRATCH_PREFIX}{company}")).to_string_lossy().into_owned();
    let adapter =
        [("command", json!(program.to_string_lossy())), ("args", json!(["demo-agent", tree, copy]))];
    let ceo = AgentFields {
        name: Some("CEO".into()),
        role: Some("ceo".into()),
        capabilities: Some(Some(SCRIPTED.into())),
        adapter_config: Some(adapter.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()),
        ..AgentFields::default()
    };
    writer.create_agent(company, ceo)?;
    let review = PolicyFields {
        trigger: Some(Trigger::IssueResolved),
        condition: Some(Some(format!("agent_role == '{LEAD}'"))),
        approval_type: Some("audit_review".into()),
        ..PolicyFields::default()
    };
    writer.create_policy(company, review)?;
    let goal = GoalFields {
        title: Some("Audit the source tree".into()),
        description: Some(Some(tree)),
        level: Some(GoalLevel::Company),
        ..GoalFields::default()
    };
    let check_command = Some(format!("grep '^Files: ' {REPORTS}/*.md"));
    let project = ProjectFields {
        name: Some("A copy of the tree".into()),
        goal_id: Some(Some(writer.create_goal(company, goal)?.id)),
        workspace: Some(Some(Workspace { cwd: Some(copy), check_command, ..Workspace::default() })),
        ..ProjectFields::default()
    };
    writer.create_project(company, project)?;
    Ok(company)
}
