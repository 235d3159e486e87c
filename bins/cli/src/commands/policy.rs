//! `paperclip policy`

use anyhow::Result;
use paperclip_core::control::policies::PolicyFields;
use paperclip_core::control::{Policy, RequiredApprover, Trigger};

use crate::lookup::pick;
use crate::session::Session;
use crate::terminal::table;
use crate::wording::{line, short};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the approval policies
    #[command(visible_alias = "ls")]
    List,
    /// Add a policy
    #[command(
        after_help = "Example:\n  paperclip policy create issue_resolved --when 'result_word_count > 500' --type content_review"
    )]
    Create {
        /// issue_started, issue_resolved or action_requested
        trigger: Trigger,
        #[command(flatten)]
        terms: Terms,
    },
    /// Change a policy
    Edit {
        /// Its id, or its last digits
        id: String,
        #[command(flatten)]
        terms: Terms,
    },
    /// Delete a policy. The requests that it opened stay
    Delete {
        /// Its id, or its last digits
        id: String,
    },
}

#[derive(clap::Args)]
pub(crate) struct Terms {
    /// When it applies [default: always]
    #[arg(long, alias = "condition", value_name = "CONDITION")]
    when: Option<String>,
    /// manager, ceo or human
    #[arg(long)]
    approver: Option<RequiredApprover>,
    /// Which managers have authority, such as "approver_role == 'cfo'"
    #[arg(long, value_name = "CONDITION")]
    approver_condition: Option<String>,
    /// The type of the requests that it opens, or for action_requested of those that it applies to
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
}

impl Terms {
    fn fields(self, trigger: Option<Trigger>) -> PolicyFields {
        PolicyFields {
            trigger,
            condition: self.when.map(Some),
            required_approver: self.approver,
            approver_condition: self.approver_condition.map(Some),
            approval_type: self.kind,
        }
    }
}

impl Command {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        let path = session.at("approval-policies")?;
        let find = |id: &str| pick::<Policy>(session.get(&path)?.record, id);
        let saved = |policy: &Policy| format!("Saved {}.", describe(policy));
        match self {
            Self::List => session.show(&session.get::<Vec<Policy>>(&path)?, |policies| {
                let rows = policies.iter().map(|policy| {
                    [
                        short(policy.id),
                        policy.trigger.to_string(),
                        when(policy),
                        approver(policy),
                        line(&policy.approval_type),
                    ]
                });
                let none = "There is no policy. See `paperclip policy create --help`.";
                Ok(table(["ID", "TRIGGER", "WHEN", "APPROVER", "TYPE"], rows, none))
            }),
            Self::Create { trigger, terms } => {
                session.done(&session.post(&path, &terms.fields(Some(trigger)))?, saved)
            }
            Self::Edit { id, terms } => session.done(
                &session.patch(&format!("/approval-policies/{}", find(&id)?.id), &terms.fields(None))?,
                saved,
            ),
            Self::Delete { id } => {
                let policy = find(&id)?;
                session.confirm(&format!("Delete {}?", describe(&policy)))?;
                let deleted = session.delete(&format!("/approval-policies/{}", policy.id))?;
                session.done(&deleted, |_| format!("Deleted policy {}.", short(policy.id)))
            }
        }
    }
}

fn when(policy: &Policy) -> String {
    if policy.condition.is_empty() { "always".to_owned() } else { line(&policy.condition) }
}

fn approver(policy: &Policy) -> String {
    let authority = policy.approver_condition.as_ref().map(|condition| format!(" if {}", line(condition)));
    format!("{}{}", policy.required_approver, authority.unwrap_or_default())
}

fn describe(policy: &Policy) -> String {
    format!("policy {} ({}, {}: ask {})", short(policy.id), policy.trigger, when(policy), approver(policy))
}
