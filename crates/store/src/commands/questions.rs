use paperclip_core::control::approvals::{self, AskFacts, NewQuestion, Reason};
use paperclip_core::control::view::Interaction;
use paperclip_core::control::{ApprovalId, Owner, Refusal, Subject};

use crate::{Page, Reader, Result, Writer};

fn subject_of(about: Owner) -> Subject {
    match about {
        Owner::Company(_) => Subject::Agent,
        Owner::Goal(id) => Subject::Goal(id),
        Owner::Issue(id) => Subject::Issue(id),
    }
}

impl Reader<'_> {
    /// The questions about a task or a goal, oldest first.
    pub fn interactions(&mut self, about: Owner, page: Page) -> Result<Vec<Interaction>> {
        self.company_of(about)?;
        Ok(page.of(self.db.questions_about(subject_of(about))?.into_iter().filter_map(Interaction::of)))
    }

    pub fn interaction(&mut self, about: Owner, id: ApprovalId) -> Result<Interaction> {
        self.company_of(about)?;
        let request = self.db.approval(id)?.filter(|request| request.asked_about == Some(subject_of(about)));
        Ok(request.and_then(Interaction::of).ok_or_else(|| Refusal::not_found("question"))?)
    }
}

impl Writer<'_> {
    pub fn ask(&mut self, about: Owner, input: NewQuestion) -> Result<Interaction> {
        let input = self.concealed(input)?;
        let company = self.company_of(about)?;
        let mut turn = self.turn(company)?;
        let id = self.once(&mut turn, |writer, turn| {
            let facts = AskFacts {
                about: writer.destination(about)?,
                chain: writer.db.chain(company, turn.actor.agent())?,
                earlier: writer.db.questions_about(subject_of(about))?,
            };
            Ok(approvals::ask_question(turn, &facts, input)?)
        })?;
        self.interaction(about, id)
    }

    pub fn withdraw_question(&mut self, id: ApprovalId, input: Reason) -> Result<()> {
        let input = self.concealed(input)?;
        self.change_approval(id, |_, turn, case| Ok(approvals::withdraw_question(turn, case, input)?))
            .map(drop)
    }
}
