//! `paperclip secret`. A value is never an argument, which every user of a machine can read.

use anyhow::{Result, bail};
use paperclip_core::control::Secret;
use paperclip_core::control::secrets::{NewSecret, Rotation};

use crate::failure::Failure;
use crate::lookup::pick;
use crate::session::Session;
use crate::terminal::table;
use crate::wording::{ago, line};
use crate::{harmless, input};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the secrets, without their values
    #[command(visible_alias = "ls")]
    List,
    /// Add a secret or replace its value, from standard input or a hidden prompt
    Set {
        /// Such as ANTHROPIC_API_KEY
        name: String,
        // Taken only to be refused, since the parser's own refusal would print it.
        #[arg(hide = true)]
        value: Option<String>,
    },
    /// Delete a secret. The agents that need it start no more runs
    Delete { name: String },
}

impl Command {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        let path = session.at("secrets")?;
        let secrets = session.get::<Vec<Secret>>(&path)?;
        match self {
            Self::List => session.show(&secrets, |secrets| {
                let rows = secrets.iter().map(|secret| {
                    [line(&secret.name), secret.latest_version.to_string(), ago(secret.updated_at)]
                });
                Ok(table(
                    ["NAME", "VERSION", "UPDATED"],
                    rows,
                    "There is no secret. Add one with `paperclip secret set NAME`.",
                ))
            }),
            Self::Set { name, value } => {
                if value.is_some() || name.contains('=') {
                    let advice = "Give only the name, and type the value when asked or pipe it in.";
                    bail!(Failure::Usage(format!("A value in an argument can be read by others. {advice}")));
                }
                let value = if session.is_attended() {
                    dialoguer::Password::new()
                        .with_prompt(format!("The value of {}", harmless::text(&name)))
                        .interact()?
                } else {
                    input::stdin()?
                };
                let saved = match secrets.iter().find(|secret| secret.name == name) {
                    Some(secret) => {
                        session.post(&format!("/secrets/{}/rotate", secret.id), &Rotation { value })?
                    }
                    None => {
                        session.post::<Secret>(&path, &NewSecret { name, value, ..NewSecret::default() })?
                    }
                };
                session.done(&saved, |secret| {
                    format!("Saved {}, version {}.", secret.name, secret.latest_version)
                })
            }
            Self::Delete { name } => {
                let Secret { id, name, .. } = pick(secrets.record, &name)?;
                session.confirm(&format!("Delete the secret {name}?"))?;
                session.done(&session.delete(&format!("/secrets/{id}"))?, |_| format!("Deleted {name}."))
            }
        }
    }
}
