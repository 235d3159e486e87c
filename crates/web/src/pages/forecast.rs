//! What a change would do, with the records that a reader wants named.

use paperclip_core::control::diagnosis::Preview;
use paperclip_core::control::{Agent, Approval, Goal, IssueBrief};

use super::prelude::*;

/// Of each list.
pub(super) const ROWS: usize = 10;

pub(super) struct Forecast {
    pub(super) preview: Preview,
    pub(super) reassigned: Vec<IssueBrief>,
    pub(super) cancelled: Vec<IssueBrief>,
    pub(super) requests: Vec<Approval>,
    pub(super) goals: Vec<Goal>,
    /// Each with its new manager.
    pub(super) moved: Vec<Agent>,
}

fn first<Id>(ids: &[Id]) -> &[Id] {
    &ids[..ids.len().min(ROWS)]
}

impl Forecast {
    /// In the rehearsal that made the preview, and so from the records as they would be.
    pub(super) fn load(reader: &mut Reader, preview: Preview) -> Result<Self> {
        let mut cancelled = reader.issue_briefs(first(&preview.cancelled_issue_ids))?;
        cancelled.sort_by_key(|issue| issue.id);
        Ok(Self {
            reassigned: reader.issue_briefs(first(&preview.reassigned_issue_ids))?,
            cancelled,
            requests: first(&preview.cancelled_approval_ids)
                .iter()
                .map(|&id| reader.approval(id))
                .collect::<Result<_>>()?,
            goals: first(&preview.cancelled_goal_ids)
                .iter()
                .map(|&id| reader.goal(id))
                .collect::<Result<_>>()?,
            moved: first(&preview.moved_agent_ids)
                .iter()
                .map(|&id| Ok(reader.agent(id)?.agent))
                .collect::<Result<_>>()?,
            preview,
        })
    }

    /// Whether there is nothing to warn of.
    pub(super) fn is_harmless(&self) -> bool {
        let Preview { findings, uncapped_team_ids, resumed_agent_ids, .. } = &self.preview;
        findings.is_empty()
            && uncapped_team_ids.is_empty()
            && resumed_agent_ids.is_empty()
            && self.requests.is_empty()
            && self.cancelled.is_empty()
            && self.goals.is_empty()
    }
}
