use paperclip_core::control::goals::{GoalFacts, GoalFields};
use paperclip_core::control::{CompanyId, Goal, GoalId, GoalStatus, Owner, goals, ripples};

use crate::{Result, Writer};

impl Writer<'_> {
    pub fn create_goal(&mut self, company: CompanyId, fields: GoalFields) -> Result<Goal> {
        let mut fields = self.concealed(fields)?;
        let files = fields.attachment_ids.take();
        let mut turn = self.turn(company)?;
        let id = self.once(&mut turn, |writer, turn| {
            let id = goals::create(turn, &writer.goal_facts(company, &fields)?, fields)?.id;
            writer.move_attachments(turn, files, Owner::Goal(id), None).map(|()| id)
        })?;
        self.goal(id)
    }

    pub fn update_goal(&mut self, id: GoalId, fields: GoalFields) -> Result<Goal> {
        let mut fields = self.concealed(fields)?;
        let files = fields.attachment_ids.take();
        let (mut turn, goal) = self.turn_on(|reader| reader.goal(id))?;
        self.move_attachments(&mut turn, files, Owner::Goal(id), None)?;
        let facts = self.goal_facts(goal.company_id, &fields)?;
        let goal = goals::update(&mut turn, &self.db.goal_standing(goal)?, &facts, fields)?;
        if goal.status == GoalStatus::Cancelled {
            ripples::check_none_needs(&self.db.remainders(goal.company_id)?, id.0)?;
        }
        self.db.apply(&mut turn)?;
        Ok(goal)
    }

    pub fn delete_goal(&mut self, id: GoalId) -> Result<Goal> {
        let (mut turn, goal) = self.turn_on(|reader| reader.goal(id))?;
        goals::delete(&mut turn, &goal)?;
        ripples::check_none_needs(&self.db.remainders(goal.company_id)?, id.0)?;
        self.db.apply(&mut turn)?;
        Ok(goal)
    }

    fn goal_facts(&mut self, company: CompanyId, fields: &GoalFields) -> Result<GoalFacts> {
        let parents = fields
            .parent_id
            .flatten()
            .map(|parent| self.db.goal_line(parent))
            .transpose()?
            .unwrap_or_default();
        Ok(GoalFacts { parents, staff: self.db.staff(company, [fields.owner_agent_id.flatten()])? })
    }
}
