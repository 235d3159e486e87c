//! `paperclip chat`

mod card;
mod reply;

use std::io::Write;

use anyhow::{Result, bail};
use paperclip_core::control::chats::{NewMessage, START_AFRESH};
use paperclip_core::control::{AgentBrief, ChatMessage, goals};

use super::agent;
use crate::failure::{self, Failure};
use crate::session::{PAGE, Reply, Session};
use crate::wording::line;
use crate::{input, terminal};

#[derive(clap::Args)]
pub(crate) struct Talk {
    /// What to say; - reads standard input [default: each line of standard input]
    #[arg(value_parser = input::text)]
    message: Option<String>,
    /// Whom to talk to [default: the CEO]
    #[arg(short, long)]
    agent: Option<String>,
    /// Accept a card that the agent has offered
    #[arg(long, value_name = "ID", conflicts_with = "message")]
    accept: Option<String>,
}

struct Conversation<'a> {
    session: &'a Session,
    agent: AgentBrief,
    path: String,
}

impl Talk {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        let agent = match &self.agent {
            Some(wanted) => session.agent(wanted)?.brief(),
            None => {
                let agents = session.all::<AgentBrief>(&session.at("agents")?)?;
                goals::ceo(&agents).cloned().ok_or_else(|| Failure::NotFound(agent::NONE.to_owned()))?
            }
        };
        let path = format!("/companies/{}/chats/{}", agent.company_id, agent.id);
        let conversation = Conversation { session, agent, path };
        match (self.accept, self.message) {
            (Some(card), _) => conversation.accept(Some(&card)),
            (_, Some(message)) => conversation.take(&message),
            _ => conversation.follow_input(),
        }
    }
}

impl Conversation<'_> {
    fn follow_input(&self) -> Result<()> {
        let is_attended = self.session.is_attended();
        if is_attended {
            let name = line(&self.agent.name);
            terminal::remark(&format!(
                "Talking to {name}. /accept takes a card, /new starts afresh, and Ctrl-D ends."
            ));
        }
        let mut lines = std::io::stdin().lines();
        loop {
            if is_attended {
                write!(std::io::stderr(), "> ")?;
            }
            let Some(said) = lines.next().transpose()? else { return Ok(()) };
            if said.trim().is_empty() {
                continue;
            }
            match self.take(&said) {
                // A person can try again, but a script's next line counts on this one.
                Err(error) if is_attended => {
                    failure::report(&error);
                }
                outcome => outcome?,
            }
        }
    }

    fn take(&self, said: &str) -> Result<()> {
        match said.split_whitespace().collect::<Vec<_>>()[..] {
            ["/accept"] => self.accept(None),
            ["/accept", card] => self.accept(Some(card)),
            ["/accept", ..] => bail!(Failure::Usage("Accept one card at a time.".into())),
            _ => self.say(said),
        }
    }

    fn say(&self, said: &str) -> Result<()> {
        let message = NewMessage { body: said.to_owned(), client_request_id: None };
        let sent = self.session.post::<ChatMessage>(&format!("{}/messages", self.path), &message)?;
        if sent.body == START_AFRESH {
            return self.session.done(&sent, |_| format!("{} starts afresh.", line(&self.agent.name)));
        }
        self.print_reply(sent.id)
    }

    /// The latest, oldest first.
    fn messages(&self) -> Result<Reply<Vec<ChatMessage>>> {
        self.session.first(PAGE, &format!("{}/messages", self.path))
    }
}
