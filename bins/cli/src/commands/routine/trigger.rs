//! `paperclip routine trigger`

use anyhow::{Result, bail};
use paperclip_core::control::routines::{NewSchedule, TriggerFields};
use paperclip_core::control::schedule::Schedule;
use paperclip_core::control::view::{RoutineView, TriggerView};
use paperclip_core::control::{RoutineId, RoutineTrigger, SigningMode, TriggerKind};

use super::{Which, read, view};
use crate::commands::schedule::now;
use crate::failure::Failure;
use crate::lookup::{is_part_of, only};
use crate::session::{Reply, Session};
use crate::terminal::Sheet;
use crate::wording::{short, success};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Add a schedule or a webhook
    #[command(group = clap::ArgGroup::new("kind").args(["cron", "webhook"]).required(true))]
    Add {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        times: Times,
        /// A webhook. Its secret is shown once
        #[arg(long, conflicts_with = "timezone")]
        webhook: bool,
        /// How calls prove themselves: bearer, hmac_sha256, github_hmac or none [default: bearer]
        #[arg(long, value_name = "MODE", conflicts_with = "cron")]
        signing: Option<SigningMode>,
        /// What to call it
        #[arg(long)]
        label: Option<String>,
    },
    /// Remove a trigger
    #[command(alias = "delete")]
    Remove(WhichTrigger),
    /// Give a webhook a new secret. The old one stops working at once
    Rotate(WhichTrigger),
}

#[derive(clap::Args)]
pub(crate) struct WhichTrigger {
    #[command(flatten)]
    which: Which,
    /// Its label or id [default: the only one]
    trigger: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Times {
    /// When it runs: minute, hour, day, month and weekday, as in '0 9 * * 1'
    #[arg(long, value_name = "LINE")]
    cron: Option<String>,
    /// Such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
}

impl Times {
    fn is_empty(&self) -> bool {
        self.cron.is_none() && self.timezone.is_none()
    }

    /// The schedule that these flags would change, if the routine has one.
    pub(super) fn target<'a>(&self, routine: &'a RoutineView) -> Result<Option<&'a RoutineTrigger>> {
        let mut schedules = routine.triggers.iter().filter(|trigger| trigger.kind == TriggerKind::Schedule);
        let first = schedules.next();
        if schedules.next().is_some() && !self.is_empty() {
            bail!(Failure::Usage(
                "It has more than one schedule. Use `paperclip routine trigger add|remove`.".into()
            ));
        }
        Ok(first)
    }

    /// An update changes the schedule in a call of its own, so a mistyped one is caught before the first.
    pub(super) fn checked(&self, current: Option<&RoutineTrigger>) -> Result<Option<NewSchedule>> {
        if self.is_empty() {
            return Ok(None);
        }
        let Some(cron) = self.cron.clone().or_else(|| current?.cron_expression.clone()) else {
            bail!(Failure::Usage("--timezone needs a schedule. Give one with --cron.".into()));
        };
        Schedule::parse(&cron, self.timezone.as_deref().unwrap_or("UTC"))?.first_after(now())?;
        Ok(Some(NewSchedule { cron_expression: cron, timezone: self.timezone.clone() }))
    }
}

impl WhichTrigger {
    fn find(&self, session: &Session, kind: Option<TriggerKind>) -> Result<RoutineTrigger> {
        let RoutineView { routine, mut triggers, .. } = self.which.find(session)?.record;
        triggers.retain(|trigger| match &self.trigger {
            Some(wanted) => {
                is_part_of(trigger.id.into(), wanted)
                    || trigger
                        .label
                        .as_ref()
                        .is_some_and(|label| label.to_lowercase() == wanted.to_lowercase())
            }
            None => kind.is_none_or(|kind| kind == trigger.kind),
        });
        if triggers.is_empty() {
            let id = short(routine.id);
            bail!(Failure::NotFound(format!("It has no such trigger. See `paperclip routine show {id}`.")));
        }
        only(triggers, "It has more than one such trigger. Name one")
    }
}

pub(super) fn add(
    session: &Session,
    routine: RoutineId,
    fields: &TriggerFields,
) -> Result<Reply<TriggerView>> {
    session.post(&format!("/routines/{routine}/triggers"), fields)
}

fn saved(TriggerView { trigger, secret_material, .. }: &TriggerView) -> Result<String> {
    let mut sheet = Sheet::new(&success(&format!("Saved trigger {}.", short(trigger.id))));
    view::add_trigger(&mut sheet, trigger);
    if let Some(material) = secret_material {
        sheet.field("Address", &material.webhook_url);
        if trigger.signing_mode != Some(SigningMode::None) {
            sheet.field("Secret", &material.webhook_secret).hint("The secret is shown only now.");
        }
    }
    Ok(sheet.text())
}

impl Command {
    pub(super) fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Add { which, times, webhook, signing, label } => {
                let hook = TriggerFields {
                    kind: webhook.then_some(TriggerKind::Webhook),
                    signing_mode: signing,
                    ..TriggerFields::default()
                };
                let fields =
                    TriggerFields { label, ..times.checked(None)?.map_or(hook, TriggerFields::from) };
                session.show(&add(session, which.find(session)?.routine.id, &fields)?, saved)
            }
            Self::Remove(which) => {
                let RoutineTrigger { id, routine_id, kind, .. } = which.find(session, None)?;
                session.confirm(&format!("Remove the {kind} {}?", short(id)))?;
                session.client.bytes("DELETE", &format!("/routine-triggers/{id}"), &[], Vec::new())?;
                session.done(&read(session, routine_id)?, |_| format!("Removed the {kind} {}.", short(id)))
            }
            Self::Rotate(which) => {
                let id = which.find(session, Some(TriggerKind::Webhook))?.id;
                session.confirm(&format!(
                    "Replace the secret of {}? The old one stops working at once.",
                    short(id)
                ))?;
                session.show(&session.act(&format!("/routine-triggers/{id}/rotate-secret"))?, saved)
            }
        }
    }
}
