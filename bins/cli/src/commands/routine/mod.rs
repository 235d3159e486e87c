//! `paperclip routine`

mod fields;
mod trigger;
mod view;

use std::num::NonZeroUsize;

use anyhow::{Result, bail};
use paperclip_core::control::routines::{RoutineFields, RunRequest, TriggerFields};
use paperclip_core::control::view::RoutineView;
use paperclip_core::control::{
    Firing, FiringStatus, Object, Routine, RoutineId, RoutineStatus, RoutineTrigger,
};
use serde_json::Value;

use self::fields::Fields;
use self::trigger::Times;
use crate::input;
use crate::session::{Reply, Session};
use crate::wording::line;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the routines
    #[command(visible_alias = "ls")]
    List {
        /// The archived ones too
        #[arg(long)]
        all: bool,
    },
    /// Show a routine, with its triggers and its next times
    #[command(alias = "view")]
    Show(Which),
    /// Add a routine
    #[command(
        after_help = "Example:\n  paperclip routine create 'Summary of {{date}}' --assignee ceo --cron '0 9 * * 1' --timezone Europe/Berlin"
    )]
    Create {
        /// The title of its tasks. It may hold {{variables}}, such as {{date}}
        title: String,
        #[command(flatten)]
        fields: Fields,
        #[command(flatten)]
        times: Times,
    },
    /// Change a routine, or its schedule
    #[command(visible_alias = "edit")]
    Update {
        #[command(flatten)]
        which: Which,
        /// A new title
        #[arg(long)]
        title: Option<String>,
        #[command(flatten)]
        fields: Fields,
        #[command(flatten)]
        times: Times,
    },
    /// Run it now
    Run {
        #[command(flatten)]
        which: Which,
        /// A variable's value, for this task
        #[arg(long = "var", value_name = "NAME=VALUE", value_parser = input::variable)]
        variables: Vec<(String, Value)>,
    },
    /// Stop its triggers, until it is resumed
    Pause(Which),
    /// Make it active again
    Resume(Which),
    /// Put it away. Its tasks stay
    Archive(Which),
    /// List the times that it fired, newest first
    History {
        #[command(flatten)]
        which: Which,
        /// The most to list
        #[arg(short = 'L', long, value_name = "N", default_value = "20")]
        limit: NonZeroUsize,
    },
    /// Add and remove its schedules and webhooks
    #[command(subcommand)]
    Trigger(trigger::Command),
}

#[derive(clap::Args)]
pub(crate) struct Which {
    /// Its title or id
    routine: String,
}

impl Which {
    fn find(&self, session: &Session) -> Result<Reply<RoutineView>> {
        read(session, session.find::<Routine>("routines", &self.routine)?.id)
    }
}

fn read(session: &Session, id: RoutineId) -> Result<Reply<RoutineView>> {
    session.get(&format!("/routines/{id}"))
}

fn set_status(session: &Session, id: RoutineId, status: RoutineStatus) -> Result<()> {
    let fields = RoutineFields { status: Some(status), ..RoutineFields::default() };
    session.show(&session.patch(&format!("/routines/{id}"), &fields)?, view::standing)
}

impl Command {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::List { all } => {
                let mut routines = session.all::<Value>(&session.at("routines")?)?.json;
                if let Some(rows) = routines.as_array_mut().filter(|_| !all) {
                    rows.retain(|row| row["status"] != RoutineStatus::Archived.as_str());
                }
                session.show(&Reply::<Vec<RoutineView>>::new(routines)?, |routines| Ok(view::list(routines)))
            }
            Self::Show(which) => session.show(&which.find(session)?, |routine| view::sheet(session, routine)),
            Self::Create { title, fields, times } => {
                let schedule = times.checked(None)?;
                let fields = RoutineFields { schedule, ..fields.into_request(session, Some(title), None)? };
                session.show(&session.post(&session.at("routines")?, &fields)?, view::standing)
            }
            Self::Update { which, title, fields, times } => {
                let before = which.find(session)?;
                let (id, current) = (before.routine.id, times.target(&before)?);
                let schedule = times.checked(current)?.map(TriggerFields::from);
                // What is sent back must be the text as it came, and not as it would be printed.
                let exact = serde_json::from_value(before.json.clone())?;
                let fields = fields.into_request(session, title, Some(exact))?;
                if schedule.is_none() || fields != RoutineFields::default() {
                    session.patch::<RoutineView>(&format!("/routines/{id}"), &fields)?;
                }
                match (schedule, current) {
                    (Some(schedule), Some(current)) => {
                        session.patch::<RoutineTrigger>(
                            &format!("/routine-triggers/{}", current.id),
                            &schedule,
                        )?;
                    }
                    (Some(schedule), None) => drop(trigger::add(session, id, &schedule)?),
                    (None, _) => {}
                }
                session.show(&read(session, id)?, view::standing)
            }
            Self::Run { which, variables } => {
                let variables = Some(Object::from_iter(variables)).filter(|values| !values.is_empty());
                let path = format!("/routines/{}/run", which.find(session)?.routine.id);
                let firing =
                    session.post::<Firing>(&path, &RunRequest { variables, ..RunRequest::default() })?;
                if firing.status == FiringStatus::Failed {
                    bail!("It made no task. {}", firing.failure_reason.as_deref().unwrap_or_default());
                }
                session.done(&firing, |firing| view::outcome(session, firing))
            }
            Self::Pause(which) => set_status(session, which.find(session)?.routine.id, RoutineStatus::Paused),
            Self::Resume(which) => {
                set_status(session, which.find(session)?.routine.id, RoutineStatus::Active)
            }
            Self::Archive(which) => {
                let routine = which.find(session)?.record.routine;
                session.confirm(&format!("Archive the routine \"{}\"?", line(&routine.title)))?;
                set_status(session, routine.id, RoutineStatus::Archived)
            }
            Self::History { which, limit } => {
                let path = format!("/routines/{}/runs", which.find(session)?.routine.id);
                session.show(&session.first::<Firing>(limit.get(), &path)?, |firings| {
                    Ok(view::history(session, firings))
                })
            }
            Self::Trigger(command) => command.run(session),
        }
    }
}
