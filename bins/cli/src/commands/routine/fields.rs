//! The flags that describe a routine.

use anyhow::Result;
use paperclip_core::control::routines::RoutineFields;
use paperclip_core::control::{Amount, CatchUpPolicy, ConcurrencyPolicy, Goal, Priority, Routine, Variable};
use serde_json::Value;

use crate::input;
use crate::session::Session;

#[derive(clap::Args)]
pub(crate) struct Fields {
    /// What its tasks say; - reads standard input
    #[arg(short, long, value_name = "TEXT", value_parser = input::text)]
    description: Option<String>,
    /// Who gets its tasks. Without one, a new routine is paused
    #[arg(short, long, value_name = "AGENT")]
    assignee: Option<String>,
    /// The project that its tasks join, or none [default for a new routine: the only one]
    #[arg(long)]
    project: Option<String>,
    /// The goal that its tasks serve, or none
    #[arg(long)]
    goal: Option<String>,
    /// critical, high, medium or low
    #[arg(long)]
    priority: Option<Priority>,
    /// While its last task is open: coalesce_if_active, skip_if_active or always_enqueue
    #[arg(long, value_name = "POLICY")]
    concurrency: Option<ConcurrencyPolicy>,
    /// After downtime: skip_missed or enqueue_missed_with_cap
    #[arg(long, value_name = "POLICY")]
    catch_up: Option<CatchUpPolicy>,
    /// What its tasks may spend in a month; 0 is no cap
    #[arg(long, value_name = "DOLLARS", value_parser = input::dollars)]
    budget: Option<Amount>,
    /// A variable's default
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = input::variable)]
    defaults: Vec<(String, Value)>,
}

impl Fields {
    pub(super) fn into_request(
        self,
        session: &Session,
        title: Option<String>,
        before: Option<Routine>,
    ) -> Result<RoutineFields> {
        let is_chosen = self.project.is_some() || before.is_none();
        let project = is_chosen.then(|| session.project_or_only(self.project.as_deref()));
        let goal = self.goal.map(|wanted| session.find_or_none::<Goal>("goals", &wanted));
        let mut fields = RoutineFields {
            title,
            description: self.description.map(Some),
            assignee_agent_id: session.agent_id(self.assignee.as_deref())?.map(Some),
            project_id: project.transpose()?.map(|project| project.map(|project| project.id)),
            goal_id: goal.transpose()?.map(|goal| goal.map(|goal| goal.id)),
            priority: self.priority,
            concurrency_policy: self.concurrency,
            catch_up_policy: self.catch_up,
            budget_monthly_cents: self.budget,
            ..RoutineFields::default()
        };
        if !self.defaults.is_empty() {
            // The list replaces the one that the routine has, so its other variables are sent along.
            let mut variables = before.map(|before| still_used(before, &fields)).unwrap_or_default();
            for (name, value) in self.defaults {
                match variables.iter_mut().find(|variable| variable.name == name) {
                    Some(variable) => variable.default_value = Some(value),
                    None => {
                        variables.push(Variable { name, default_value: Some(value), ..Variable::default() })
                    }
                }
            }
            fields.variables = Some(variables);
        }
        Ok(fields)
    }
}

fn still_used(
    Routine { title, description, mut variables, .. }: Routine,
    edit: &RoutineFields,
) -> Vec<Variable> {
    let description = edit.description.clone().unwrap_or(description).unwrap_or_default();
    let text: String =
        format!("{} {description}", edit.title.as_ref().unwrap_or(&title)).split_whitespace().collect();
    variables.retain(|variable| text.contains(&["{{", &variable.name, "}}"].concat()));
    variables
}
