//! Moving, pausing and terminating an agent. Each first shows what it would break.

use paperclip_core::control::agents::{AgentFields, Succession};
use paperclip_core::control::diagnosis::{Operation, OrgChange, OrgChanges};
use paperclip_core::control::{
    Agent, AgentId, CompanyStatus, Decided, PauseReason, Refusal, Stage, diagnosis,
};
use paperclip_store::Error;

use crate::pages::forecast::{Forecast, ROWS};
use crate::pages::prelude::*;

pub(super) fn routes() -> Router<App> {
    [Operation::Move, Operation::Pause, Operation::Terminate].into_iter().fold(Router::new(), |router, op| {
        let page = get(move |visit, at| preview(visit, at, op)).post(move |at, post| apply(at, post, op));
        router.route(&format!("/agents/{{agent}}/{op}"), page)
    })
}

fn change(op: Operation, agent_id: AgentId, typed: &Typed) -> Decided<OrgChange> {
    Ok(OrgChange {
        op,
        agent_id,
        reports_to: typed.choice("reportsTo")?,
        successor_id: typed.choice("successorId")?,
    })
}

enum Preview {
    /// A move has yet to be given its new manager.
    Unasked,
    Refused(Refusal),
    Ready(Box<Forecast>),
}

#[derive(Template)]
#[template(path = "agents/change.html")]
struct Sheet {
    ui: Ui,
    agent: Agent,
    change: OrgChange,
    outcome: Preview,
}

impl Sheet {
    fn verb(&self) -> String {
        self.change.op.as_str().words()
    }

    fn is_ready(&self) -> bool {
        matches!(self.outcome, Preview::Ready(..))
    }

    fn others(&self) -> Vec<Choice> {
        self.ui.staff().into_iter().filter(|choice| !choice.is(self.agent.id)).collect()
    }
}

async fn preview(visit: Visit, At(id): At<AgentId>, op: Operation) -> Response {
    let page = move |writer: &mut Writer, visit: &Visit| {
        // Read first, since the preview makes the change for real before it is undone.
        let agent = writer.agent(id)?.agent;
        let (ui, mut change) =
            (visit.ui(writer, agent.company_id, Section::Org)?, change(op, id, &visit.query)?);
        if op == Operation::Move && !visit.query.has("reportsTo") {
            change.reports_to = agent.reports_to;
            return Ok(Sheet { ui, agent, change, outcome: Preview::Unasked });
        }
        let outcome = match writer.preview(agent.company_id, &OrgChanges { changes: vec![change] }) {
            Ok(preview) => Preview::Ready(Forecast::load(writer, preview)?.into()),
            Err(Error::Refused(refusal)) => Preview::Refused(refusal),
            Err(error) => return Err(error),
        };
        Ok(Sheet { ui, agent, change, outcome })
    };
    visit.rehearse(page).await
}

async fn apply(At(id): At<AgentId>, post: Post, op: Operation) -> Response {
    post.act(move |writer, form| {
        let OrgChange { reports_to, successor_id, .. } = change(op, id, form)?;
        match op {
            Operation::Move => writer
                .update_agent(id, AgentFields { reports_to: Some(reports_to), ..AgentFields::default() }),
            Operation::Pause => writer.pause_agent(id),
            Operation::Terminate => writer.terminate_agent(id, &Succession { successor_id }),
        }?;
        Ok(Then::Open(id.href()))
    })
    .await
}
