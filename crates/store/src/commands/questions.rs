use paperclip_core::control::approvals::{self, AskFacts, NewQuestion, Reason};
use paperclip_core::control::view::Interaction;
use paperclip_core::control::{ApprovalId, CompanyId, Owner, Reference, Refusal, Subject};

use crate::{Page, Reader, Result, Writer};

impl Reader<'_> {
    /// Checks that the caller may see the task or goal.
    fn subject_of(&mut self, about: Owner) -> Result<(CompanyId, Subject)> {
        Ok(match about {
            Owner::Company(id) => (self.visible_company(id)?.id, Subject::Agent),
            Owner::Goal(id) => (self.goal(id)?.company_id, Subject::Goal(id)),
            Owner::Issue(id) => (self.issue_record(&Reference::Id(id))?.company_id, Subject::Issue(id)),
        })
    }

    /// The questions about a task or a goal, oldest first.
    pub fn interactions(&mut self, about: Owner, page: Page) -> Result<Vec<Interaction>> {
        let (_, subject) = self.subject_of(about)?;
        Ok(page.of(self.db.questions_about(subject)?.into_iter().filter_map(Interaction::of)))
    }

    pub fn interaction(&mut self, about: Owner, id: ApprovalId) -> Result<Interaction> {
        let (_, subject) = self.subject_of(about)?;
        let request = self.db.approval(id)?.filter(|request| request.asked_about == Some(subject));
        Ok(request.and_then(Interaction::of).ok_or_else(|| Refusal::not_found("question"))?)
    }
}

impl Writer<'_> {
    pub fn ask(&mut self, about: Owner, input: NewQuestion) -> Result<Interaction> {
        let input = self.concealed(input)?;
        let (company, subject) = self.subject_of(about)?;
        let mut turn = self.turn(company)?;
        let id = self.once(&mut turn, |writer, turn| {
            let facts = AskFacts {
                about: writer.destination(about)?,
                chain: writer.db.chain(company, turn.actor.agent())?,
                earlier: writer.db.questions_about(subject)?,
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
