//! What must hold whatever happens. The checks work from the records, not from the rules that they test.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use paperclip_core::control::diagnosis::{Code, TaskState};
use paperclip_core::control::runs::Launch;
use paperclip_core::control::*;
use paperclip_store::{IssueFilter, Page, Reader};

use super::MAX_RUNS_UNATTENDED;
use crate::prelude::{BOARD_TOKEN, TestServer, json};

fn read<T: Send + 'static>(
    co: &TestServer,
    look: impl FnOnce(&mut Reader, CompanyId, Page) -> paperclip_store::Result<T> + Send + 'static,
) -> T {
    let (company, everything) = (co.id.parse().unwrap(), Page::new(Some(Page::MAX), None).unwrap());
    co.runtime
        .block_on(
            co.store.read(co.store.caller(BOARD_TOKEN), move |reader| look(reader, company, everything)),
        )
        .unwrap()
}

fn open_tasks(reader: &mut Reader, company: CompanyId, page: Page) -> paperclip_store::Result<Vec<Issue>> {
    let filter = IssueFilter { statuses: IssueStatus::OPEN.to_vec(), ..IssueFilter::default() };
    Ok(reader.issues(company, &filter, page)?.into_iter().map(|row| row.issue).collect())
}

/// Takes away edges that lead to a dead end until none does. What is left lies on or before a loop.
fn has_loop<Id: Copy + Eq + Hash>(mut edges: Vec<(Id, Id)>) -> bool {
    loop {
        let (before, starts): (_, HashSet<_>) = (edges.len(), edges.iter().map(|edge| edge.0).collect());
        edges.retain(|edge| starts.contains(&edge.1));
        if edges.len() == before {
            return before > 0;
        }
    }
}

#[derive(Default)]
pub(super) struct Watch {
    pub(super) history: Vec<String>,
    position: i64,
    effects: HashSet<(Uuid, String)>,
    runs_by_origin: HashMap<OriginId, u32>,
    renewals: u32,
}

impl Watch {
    pub(super) fn check(&mut self, co: &TestServer) {
        self.check_decisions(co);
        let unaccounted = [
            "attachments WHERE blob_id NOT IN (SELECT id FROM blobs WHERE is_kept)",
            "attachments JOIN issues ON issues.id = issue_id WHERE attachments.created_at > issues.completed_at",
            "issues WHERE id NOT IN (SELECT record_id FROM search_entries)",
            "(SELECT 1 FROM firings WHERE source = 'schedule' GROUP BY trigger_id, triggered_at HAVING count(*) > 1) fired_twice",
            "routine_triggers JOIN routines ON routines.id = routine_id WHERE (status = 'active') = (next_run_at IS NULL)",
            "approvals JOIN issues ON asked_about = 'issue:' || issues.id WHERE approvals.status = 'pending' AND issues.status IN ('done', 'verified', 'cancelled')",
        ];
        let counts = unaccounted.map(|rows| format!("(SELECT count(*) FROM {rows})")).join(" + ");
        assert_eq!(
            co.database.sql(&format!("SELECT CAST({counts} AS TEXT)")).unwrap(),
            ["0"],
            "{unaccounted:?}"
        );
        let (agents, runs, findings, tasks) = read(co, |reader, company, page| {
            let mut tasks = Vec::new();
            for task in open_tasks(reader, company, page)? {
                let task = Reference::Id(task.id);
                tasks.push((reader.issue(&task)?, reader.why(&task)?));
            }
            Ok((
                reader.org_chart(company)?,
                reader.live_runs(company, page)?,
                reader.diagnosis(company, page)?,
                tasks,
            ))
        });

        assert!(
            !has_loop(agents.iter().filter_map(|(agent, _)| Some((agent.id, agent.reports_to?))).collect()),
            "a reporting loop is stored"
        );
        let waits = tasks.iter().flat_map(|(task, _)| {
            let Issue { id, parent_id, .. } = task.row.issue;
            task.blocked_by
                .iter()
                .map(move |blocker| (id, blocker.id))
                .chain(parent_id.map(|parent| (parent, id)))
        });
        assert!(!has_loop(waits.collect()), "a loop of waits is stored");

        for (view, why) in &tasks {
            let task = &view.row.issue;
            let about = || runs.iter().filter(|run| run.context_snapshot.issue_id == Some(task.id));
            let holders: HashSet<_> = about()
                .filter(|run| run.started_at.is_some())
                .map(|run| run.id)
                .chain(task.checkout_run_id)
                .collect();
            assert!(holders.len() <= 1, "{} has two live runs", task.identifier);

            let reported =
                findings.iter().any(|finding| finding.code == why.code && !finding.fixes.is_empty());
            let accounted_for = match why.state {
                TaskState::Parked => task.status == IssueStatus::Backlog,
                // Its job is there, or waits for another job or a run that has files beneath it.
                TaskState::Waiting if why.waiting_on.is_empty() && task.stage.is_some() => {
                    co.database.count("jobs") > 0 || runs.iter().any(|run| run.started_at.is_some())
                }
                TaskState::Running => holders.len() == 1,
                TaskState::Queued => about()
                    .any(|run| run.started_at.is_none() && Some(run.agent_id) == task.assignee_agent_id),
                TaskState::Waiting => !why.waiting_on.is_empty() && (why.code == Code::Waiting || reported),
                TaskState::Stalled => reported && why.code != Code::NotQueued,
                TaskState::Closed => false,
            };
            assert!(
                accounted_for,
                "{} is dying in silence: {why:?}\n{task:?}\n{findings:#?}",
                task.identifier
            );
        }
    }

    fn check_decisions(&mut self, co: &TestServer) {
        while let news @ [_, ..] = &{
            let position = self.position;
            read(co, move |reader, company, _| reader.activity_after(company, position))
        }[..]
        {
            for (position, row) in news {
                self.position = *position;
                self.history.push(row.action.clone());
                let effect = match row.action.as_str() {
                    "approval.approved" | "approval.rejected" | "approval.cancelled" => "an end".to_owned(),
                    "approval.revision_requested" => {
                        format!("revision {} sent back", row.details["revision"])
                    }
                    "agent.hired" => "a hire".to_owned(),
                    _ => continue,
                };
                assert!(
                    self.effects.insert((row.entity_id, effect.clone())),
                    "{effect} took effect twice: {row:?}"
                );
                self.renewals +=
                    u32::from(row.action == "approval.approved" && row.details["type"] == "run_limit");
            }
        }
    }

    pub(super) fn check_start(&mut self, co: &TestServer, launch: &Launch) {
        let runs = self.runs_by_origin.entry(launch.run.origin_id).or_default();
        *runs += 1;
        assert!(*runs <= MAX_RUNS_UNATTENDED * (1 + self.renewals), "{runs} runs have followed from one act");

        let (company, agents, live, budgets) = read(co, |reader, id, page| {
            Ok((
                reader.company(id)?.company,
                reader.agents(id, page)?,
                reader.live_runs(id, page)?,
                reader.budget_overview(id)?.policies,
            ))
        });
        let find = |id| agents.iter().map(|view| &view.agent).find(|agent| agent.id == id);
        let chain: Vec<_> =
            std::iter::successors(find(launch.agent.id), |agent| find(agent.reports_to?)).take(100).collect();
        let is_chat = |causes: &[Cause]| causes.iter().any(|cause| cause.reason == WakeReason::ChatMessage);
        let live: Vec<_> = live
            .iter()
            .filter(|run| run.started_at.is_some() && !is_chat(&run.context_snapshot.causes))
            .collect();
        let overspent =
            budgets.iter().filter(|budget| budget.observed_amount >= budget.amount.0 as f64).any(|budget| {
                match budget.scope_type {
                    ScopeType::Agent => budget.scope_id == launch.agent.id.0,
                    ScopeType::Team => chain.iter().any(|agent| agent.id.0 == budget.scope_id),
                    _ => true,
                }
            });
        let slots = launch.agent.runtime_config.heartbeat.max_concurrent_runs as usize;
        let faults = [
            (company.status != CompanyStatus::Active, "its company is paused"),
            (
                chain.first().is_none_or(|agent| agent.status != AgentStatus::Running),
                "it is paused, in error or gone",
            ),
            (chain.last().is_none_or(|top| top.reports_to.is_some()), "its chain is broken"),
            (overspent, "a budget is spent"),
            (
                live.iter().filter(|run| run.agent_id == launch.agent.id).count() > slots,
                "it has no free slot",
            ),
            (
                company.max_concurrent_runs > 0 && live.len() > company.max_concurrent_runs as usize,
                "its company has no free slot",
            ),
        ];
        for (holds, fault) in faults {
            assert!(!holds, "{} was started, though {fault}", launch.agent.name);
        }
    }
}

/// With nothing live and nothing that can start, a task that counts as queued must be set for a later time.
pub(super) fn check_nothing_is_overlooked(co: &TestServer) {
    let limited: Vec<_> =
        co.findings("rate_limited").iter().map(|finding| finding["agentId"].clone()).collect();
    let (runs, tasks) = read(co, |reader, company, page| {
        let tasks = open_tasks(reader, company, page)?
            .into_iter()
            .map(|task| Ok((reader.why(&Reference::Id(task.id))?, task)));
        let tasks: paperclip_store::Result<Vec<_>> = tasks.collect();
        Ok((reader.live_runs(company, page)?, tasks?))
    });
    if runs.iter().all(|run| run.started_at.is_none()) {
        for (_, task) in tasks.iter().filter(|(why, _)| why.state == TaskState::Queued) {
            let later = runs
                .iter()
                .any(|run| run.context_snapshot.issue_id == Some(task.id) && run.hold == Some(Hold::Time));
            let later = later || limited.contains(&json!(task.assignee_agent_id));
            assert!(later, "{} is queued, and nothing will start it: {runs:#?}", task.identifier);
        }
    }
}
