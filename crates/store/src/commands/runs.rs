use paperclip_core::control::runs::Completion;
use paperclip_core::control::view::RunView;
use paperclip_core::control::wakeups::Demand;
use paperclip_core::control::{AgentId, Refusal, Run, RunId, Turn, Uuid, runs, wakeups};

use crate::{Notice, Result, Writer};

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

    /// An `http` agent's service says that it is still working.
    pub fn renew_run(&mut self, id: RunId) -> Result<RunView> {
        let (mut turn, run) = self.remote_run(id)?;
        runs::renew(&mut turn, run);
        self.db.apply(&mut turn)?;
        self.run(id)
    }

    pub fn complete_run(&mut self, id: RunId, completion: Completion) -> Result<RunView> {
        self.remote_run(id)?;
        self.finish(id, completion.into(), |_, _| Ok(true))?;
        // Its worker is still waiting for it.
        self.db.notices.add(Notice::Stop);
        self.run(id)
    }

    fn remote_run(&mut self, id: RunId) -> Result<(Turn, Run)> {
        let (turn, shown) = self.turn_on(|reader| reader.run(id))?;
        let agent = self.agent_record(shown.agent_id)?;
        runs::check_is_remote(&turn.actor, id, &agent)?;
        Ok((turn, self.db.run(id)?.ok_or_else(|| Refusal::not_found("run"))?))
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
