//! Which tools a run is offered, and with which arguments. A schema is paid for in every call, and each needless
//! choice is one more way for a weak model to go wrong. Whatever is left out can still be called.

use paperclip_core::control::runs::Undone;
use paperclip_core::control::view::Briefing;
use paperclip_core::control::{Agent, ApprovalStatus, ApprovalType, Object, Reference};
use paperclip_protocol::{Reminder, ToolOffer};
use paperclip_store::{Reader, Result};
use serde_json::{Value, json};

use crate::ask::Ask;
use crate::catalog::{Audience, OFFER, USE_TOOL};

type Kit = &'static [(&'static str, &'static [&'static str])];

const WORK: Kit = &[
    ("finish_task", &["result"]),
    ("escalate", &["reason", "to_board"]),
    ("request_approval", &["action", "summary"]),
];
const DELEGATE: Kit = &[("delegate_task", &["assignee", "title", "description", "blocked_by", "last"])];
const MANAGE: Kit = &[("update_task", &["task", "assignee", "status", "comment", "last"])];
const READ: Kit = &[("get_task", &["task"])];
const ANSWER: Kit = &[("comment", &["body", "last"])];
const REVIEW: Kit = &[("decide_approval", &["decision", "note"])];
const CHANGES: Kit = &[("get_changes", &["path", "from_line"])];
const PLAN: Kit = &[("propose_strategy", &["summary", "new_agents", "name", "role", "instructions"])];
const HIRE: Kit = &[("request_hire", &["name", "role", "instructions", "last"])];
const ASK: Kit = &[("request_approval", &["action", "summary"])];
const QUESTION: Kit = &[("ask", &["question", "choices", "to_board", "default_answer", "minutes"])];
/// For one who has no manager to skip.
const QUESTION_AT_THE_TOP: Kit = &[("ask", &["question", "choices", "default_answer", "minutes"])];
const REPLY: Kit = &[("answer_question", &["answer", "action"])];
const ROUTINE: Kit = &[("propose_routine", &["title", "description", "assignee", "cron", "timezone"])];
const WHOLE_ROUTINE: Kit =
    &[("propose_routine", &["title", "description", "assignee", "cron", "timezone", "budget_monthly_cents"])];
const CHAT: Kit = &[
    (OFFER, &["kind", "title", "description", "assignee", "cron", "timezone", "role"]),
    ("list_tasks", &["assignee", "text", "include_closed"]),
    ("get_task", &["task"]),
    ("get_org", &[]),
    ("get_approvals", &[]),
    ("list_routines", &[]),
    ("search_company", &["words"]),
    ("read_document", &["name", "from_line"]),
    ("read_attachment", &["name", "from_line"]),
];
const ACHIEVE: Kit = &[("achieve_goal", &["summary"])];
const LOOK: Kit = &[("list_tasks", &["assignee", "text"]), ("get_org", &[])];
const SKILLS: Kit = &[("load_skill", &["name", "path"])];
const ATTACH_TEXT: Kit = &[("attach_file", &["name", "content"])];
const ATTACHMENTS: Kit = &[("read_attachment", &["name", "from_line"])];
const DOCUMENTS: Kit = &[("read_document", &["name", "from_line"])];
const MEMORY: Kit = &[("search_company", &["words"])];

fn to_revise(kind: &ApprovalType) -> Kit {
    match kind {
        ApprovalType::Strategy => PLAN,
        ApprovalType::Hire => HIRE,
        ApprovalType::Routine => WHOLE_ROUTINE,
        _ => ASK,
    }
}

fn kits(briefing: &Briefing) -> Vec<Kit> {
    if briefing.chat.is_some() {
        return vec![CHAT];
    }
    let is_at_the_top = briefing.manager.is_none();
    let question = if is_at_the_top { QUESTION_AT_THE_TOP } else { QUESTION };
    let task = briefing.issue.as_ref().map(|view| &view.row.issue);
    let is_own = task.is_some_and(|task| task.assignee_agent_id == Some(briefing.agent.id));
    let has_results = briefing.children.iter().any(|task| !task.status.is_open());
    let mut kits = Vec::new();
    let mut add = |wanted: bool, more: &[Kit]| kits.extend(more.iter().filter(|_| wanted));
    // All the runs on a task have these, so that its conversation stays in the provider's cache.
    add(is_own, &[WORK, question]);
    add(is_own && !briefing.reports.is_empty(), &[DELEGATE, READ]);
    for ask in Ask::all_of(briefing) {
        match ask {
            Ask::Propose => add(true, &[PLAN, question, ROUTINE]),
            Ask::Revise => {
                let sent_back = briefing
                    .approvals
                    .iter()
                    .filter(|request| request.status == ApprovalStatus::RevisionRequested);
                sent_back.for_each(|request| add(true, &[to_revise(&request.kind)]));
            }
            Ask::Review => add(true, &[REVIEW]),
            Ask::AnswerQuestion => add(true, &[REPLY]),
            // Until there is a strategy, only proposing one can succeed.
            Ask::UseAnswer if briefing.needs_strategy && task.is_none() => {}
            Ask::Answer => add(true, &[ANSWER]),
            Ask::Reassign => add(true, &[MANAGE, READ]),
            Ask::LookAround => add(true, &[LOOK, READ, DELEGATE, MANAGE]),
            Ask::Delegate | Ask::UseHire | Ask::CloseGoal | Ask::ActOnDecision | Ask::UseAnswer
                if !is_own =>
            {
                add(has_results && task.is_none(), &[ACHIEVE]);
                add(true, &[DELEGATE]);
                add(ask != Ask::CloseGoal, &[HIRE]);
                add(ask != Ask::CloseGoal && briefing.goal.is_some(), &[question]);
                add(has_results, &[READ]);
            }
            Ask::UseHire | Ask::SumUp => add(true, &[DELEGATE, READ]),
            _ => {}
        }
    }
    kits
}

/// Keeps only these properties, at any depth.
fn narrow(schema: &mut Object, shown: &[&str]) {
    schema.retain(|key, _| key != "additionalProperties");
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|name, _| shown.contains(&name.as_str()));
        for items in properties.values_mut().filter_map(|property| property.get_mut("items")?.as_object_mut())
        {
            items.remove("description");
            narrow(items, shown);
        }
    }
}

/// For the calling run.
pub fn offers(reader: &mut Reader) -> Result<Vec<ToolOffer>> {
    let (agent, briefing) = (reader.me()?.agent, reader.briefing()?);
    offers_for(reader, &agent, &briefing)
}

pub(crate) fn offers_for(reader: &mut Reader, agent: &Agent, briefing: &Briefing) -> Result<Vec<ToolOffer>> {
    let mut kits = kits(briefing);
    let reviewed = briefing.approvals.iter().find(|request| request.awaited_agent() == Some(agent.id));
    let reviewed = reviewed
        .and_then(|request| request.issue_id)
        .map(|id| reader.issue(&Reference::Id(id)))
        .transpose()?;
    kits.extend(reviewed.is_some_and(|view| view.row.issue.branch.is_some()).then_some(CHANGES));
    kits.extend(agent.library_skills().next().map(|_| SKILLS));

    let at_hand = &briefing.deliverables;
    let works =
        briefing.issue.as_ref().is_some_and(|view| view.row.issue.assignee_agent_id == Some(agent.id));
    // With a folder, it need only leave the file there.
    kits.extend((works && !agent.has_files).then_some(ATTACH_TEXT));
    kits.extend(at_hand.attachments.iter().any(|file| file.has_text).then_some(ATTACHMENTS));
    kits.extend((!at_hand.documents.is_empty()).then_some(DOCUMENTS));
    kits.extend(at_hand.documents.iter().any(|document| document.issue_id.is_none()).then_some(MEMORY));
    let (mut offers, mut others) = (Vec::new(), Vec::new());
    for tool in Audience::Agent.tools() {
        match kits.iter().copied().flatten().find(|(name, _)| *name == tool.name) {
            Some((_, shown)) => {
                let mut offer = tool.offer();
                narrow(&mut offer.schema, shown);
                offers.push(offer);
            }
            None => others.extend((tool.name != OFFER).then_some(tool.name)),
        }
    }
    // In a chat, the way to get something done is to offer it.
    if briefing.chat.is_some() {
        return Ok(offers);
    }
    // With `name` and `arguments`, a weak model takes this for the shape of every call.
    let properties = json!({"tool": {"type": "string", "enum": others}, "input": {"type": "string", "description": "As a JSON object."}});
    offers.push(ToolOffer {
        name: USE_TOOL.to_owned(),
        description: "Seldom needed. Call a further tool, or leave out `input` to read how.".to_owned(),
        schema: Object::from_iter([
            ("type".into(), json!("object")),
            ("properties".into(), properties),
            ("required".into(), json!(["tool"])),
        ]),
    });
    Ok(offers)
}

fn reviews_a_question(reader: &mut Reader) -> Result<bool> {
    let Briefing { agent, approvals, .. } = reader.briefing()?;
    Ok(approvals
        .iter()
        .any(|request| request.awaited_agent() == Some(agent.id) && request.question.is_some()))
}

/// What to tell a model that is about to stop too soon.
pub fn reminder(reader: &mut Reader) -> Result<Option<Reminder>> {
    let (text, tools): (_, &[_]) = match reader.undone()? {
        None => return Ok(None),
        Some(Undone::Review) if reviews_a_question(reader)? => ("The question is not answered. Call `answer_question`.".to_owned(), &["answer_question"]),
Some(Undone::Review) => ("The request is not decided. Call `decide_approval`.".to_owned(), &["decide_approval"]),
        Some(Undone::Revision(kind)) => {
            let (tool, _) = to_revise(&kind)[0];
            (format!("The request is not submitted again. Call `{tool}` with all of it."), &[tool])
        }
        Some(Undone::Strategy) => {
            ("No strategy is proposed. Call `propose_strategy`, with your plan as its `summary`.".to_owned(), &["propose_strategy"])
        }
        Some(Undone::Task) => (
            "Your task is still open. If the work is done, call `finish_task`, with all of it as the `result`. If not, go on with it, or call `escalate`.".to_owned(),
            &["finish_task", "escalate"],
        ),
        Some(Undone::Goal { has_results: false }) => {
            ("Nobody is working on the goal. Call `delegate_task`, with `me` as the assignee if you are to do it.".to_owned(), &["delegate_task"])
        }
        Some(Undone::Goal { has_results: true }) => (
            "Nobody is working on the goal. If the results reach it, call `achieve_goal`. If not, call `delegate_task` for what is missing.".to_owned(),
            &["achieve_goal", "delegate_task"],
        ),
    };
    let tools = tools.iter().map(|&name| name.to_owned()).collect();
    Ok(Some(Reminder { text: format!("Nobody reads a reply; only a tool call counts. {text}"), tools }))
}
