use paperclip_core::control::view::RunView;
use paperclip_core::control::wakeups::Demand;
use paperclip_core::control::*;

use crate::{Result, Writer};

impl Writer<'_> {
    /// Run Heartbeat. Returns the queued run, or nothing if the agent runs only on its timer.
    pub fn wake_agent(&mut self, id: AgentId, demand: Demand) -> Result<Option<RunView>> {
        let (mut turn, agent) = self.turn_on(|reader| reader.agent_record(id))?;
        let run = self.once_applied(|writer| {
            let staff = writer.db.staff(agent.company_id, [Some(id)])?;
            let named = demand.payload.as_ref().and_then(|payload| payload.issue_id);
            let issue = named.map(|issue| writer.db.issue(issue)).transpose()?.flatten();
            let subject = wakeups::on_demand(
                &mut turn,
                &agent,
                &staff,
                &writer.db.incidents(agent.company_id)?,
                issue.as_ref(),
                demand,
            )?;
            writer.db.apply(&mut turn)?;
            let queued = subject.map(|subject| writer.db.wakeup_for(id, subject)).transpose()?.flatten();
            Ok(queued.map_or(Uuid::nil(), |wakeup| wakeup.id.0))
        })?;
        self.db.run_view(RunId(run))
    }

    pub fn cancel_run(&mut self, id: RunId) -> Result<RunView> {
        let (mut turn, shown) = self.turn_on(|reader| reader.run(id))?;
        let issue = shown.context_snapshot.issue_id.map(|issue| self.db.issue(issue)).transpose()?.flatten();
        let standing = issue.map(|issue| self.db.standing(issue)).transpose()?;
        if let Some(wakeup) = self.db.wakeup(id)? {
            runs::cancel_queued(&mut turn, wakeup, standing.as_ref())?;
        } else if let Some(run) = self.db.run(id)? {
            runs::stop_on_request(&mut turn, run, standing.as_ref())?;
        }
        self.db.apply(&mut turn)?;
        self.run(id)
    }
}
