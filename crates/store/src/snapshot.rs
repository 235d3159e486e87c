//! Loading what the diagnosis examines.

use std::collections::HashSet;

use paperclip_core::control::diagnosis::{Snapshot, Unlanded};
use paperclip_core::control::{
    ApprovalScope, Company, CompanyId, GoalStatus, Hold, IssueId, Subject, Timestamp,
};

use crate::Result;
use crate::engine::Db;

/// Those of `ids` that are not in `seen`, which they are added to.
fn unseen<Id: Copy + Eq + std::hash::Hash>(
    seen: &mut HashSet<Id>,
    ids: impl IntoIterator<Item = Id>,
) -> Vec<Id> {
    ids.into_iter().filter(|&id| seen.insert(id)).collect()
}

impl Db {
    /// What holds for every task of a company.
    fn bare_snapshot(&mut self, company: Company, now: Timestamp) -> Result<Snapshot> {
        Ok(Snapshot {
            now,
            agents: Vec::new(),
            issues: Vec::new(),
            blockers: Vec::new(),
            approvals: Vec::new(),
            links: Vec::new(),
            wakeups: Vec::new(),
            live_runs: self.live_run_states(company.id)?,
            jobs: Vec::new(),
            unlanded: Vec::new(),
            workers: self.live_workers(now)?,
            incidents: self.incidents(company.id)?,
            secrets: self.secrets(company.id)?,
            unpriced_models: Vec::new(),
            unfetched_skills: Vec::new(),
            stored_bytes: 0,
            ceo: None,
            active_goals: Vec::new(),
            planned_goals: Vec::new(),
            troubled_routines: Vec::new(),
            company,
        })
    }

    pub(crate) fn company_snapshot(&mut self, company: Company, now: Timestamp) -> Result<Snapshot> {
        let id = company.id;
        let mut issues = self.open_issue_states(id)?;
        issues.sort_unstable_by_key(|issue| issue.id);
        let active_goals =
            self.goals_that_are(id, GoalStatus::Active)?.into_iter().map(|goal| self.goal_standing(goal));
        Ok(Snapshot {
            active_goals: active_goals.collect::<Result<_>>()?,
            planned_goals: self.goals_that_are(id, GoalStatus::Planned)?,
            agents: self.agent_states(id)?,
            issues,
            blockers: self.blocks_on_open_issues(id)?,
            approvals: self.undecided_approvals(id, ApprovalScope::All)?,
            links: self.undecided_links(id)?,
            wakeups: self.wakeup_states(id)?,
            unpriced_models: self.unpriced_models(id, &now.month())?,
            unfetched_skills: self.unfetched_skills(id)?,
            stored_bytes: self.stored_bytes(id)?,
            ceo: self.ceo(id)?,
            jobs: self.jobs(id)?,
            troubled_routines: self.troubled_routines(id)?,
            unlanded: self.unlanded(id)?,
            ..self.bare_snapshot(company, now)?
        })
    }

    fn unlanded(&mut self, company: CompanyId) -> Result<Vec<Unlanded>> {
        let mut tasks = Vec::new();
        for stage in Unlanded::STAGES {
            tasks.extend(
                self.works_at(company, stage)?
                    .into_iter()
                    .filter_map(|(issue, work)| Unlanded::new(issue, work)),
            );
        }
        Ok(tasks)
    }

    /// A task and what it waits for, a level at a time, with the agents that any of it depends on.
    pub(crate) fn issue_snapshot(
        &mut self,
        company: Company,
        issue: IssueId,
        now: Timestamp,
    ) -> Result<Snapshot> {
        let mut snapshot = self.bare_snapshot(company, now)?;
        let (mut seen, mut level) = (HashSet::new(), self.issue_states_of(&[issue])?);
        while !level.is_empty() {
            level.retain(|issue| seen.insert(issue.id));
            let ids: Vec<_> =
                level.iter().filter(|issue| issue.status.is_active()).map(|issue| issue.id).collect();
            snapshot.issues.append(&mut level);
            let blocks = self.blocks_on(&ids)?;
            level = self.open_child_states(&ids)?;
            level.extend(
                self.issue_states_of(&blocks.iter().map(|&(_, blocker)| blocker).collect::<Vec<_>>())?,
            );
            snapshot.blockers.extend(blocks);
        }
        snapshot.issues.sort_unstable_by_key(|issue| issue.id);

        if snapshot.issues.iter().any(|issue| issue.stage.is_some()) {
            (snapshot.jobs, snapshot.unlanded) =
                (self.jobs(snapshot.company.id)?, self.unlanded(snapshot.company.id)?);
        }

        let ids: Vec<_> = snapshot.issues.iter().map(|issue| issue.id).collect();
        let linked = self.undecided_for(&ids)?;
        snapshot.links = linked.iter().map(|(issue, approval)| (*issue, approval.id)).collect();
        snapshot.approvals = linked.into_iter().map(|(_, approval)| approval).collect();
        let subjects = ids
            .into_iter()
            .map(Subject::Issue)
            .chain(snapshot.approvals.iter().map(|approval| Subject::Approval(approval.id)));
        snapshot.wakeups = self.wakeup_states_about(&subjects.collect::<Vec<_>>())?;
        if snapshot.wakeups.iter().any(|wakeup| wakeup.hold == Some(Hold::RunLimit)) {
            snapshot
                .approvals
                .extend(self.undecided_approvals(snapshot.company.id, ApprovalScope::RunLimits)?);
        }

        let assignees = snapshot.issues.iter().map(|issue| issue.assignee_agent_id);
        let parties = snapshot
            .approvals
            .iter()
            .flat_map(|approval| [approval.requesting_agent_id, approval.reviewer_agent_id]);
        let running = snapshot
            .live_runs
            .iter()
            .filter(|run| run.subject == Subject::Issue(issue))
            .map(|run| Some(run.agent_id));
        let mut seen = HashSet::new();
        let mut wanted = unseen(&mut seen, assignees.chain(parties).chain(running).flatten());
        while !wanted.is_empty() {
            let found = self.agent_states_of(&wanted)?;
            wanted = unseen(&mut seen, found.iter().filter_map(|agent| agent.reports_to));
            snapshot.agents.extend(found);
        }
        Ok(snapshot)
    }
}
