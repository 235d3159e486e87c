//! A reply, printed as it is written.

use anyhow::{Result, bail};
use paperclip_core::control::view::{ChatState, ChatView};
use paperclip_core::control::{ActorType, CommentId, RunId};

use super::Conversation;
use crate::commands::watch::reconnect;
use crate::session::Reply;
use crate::terminal;
use crate::wording::{line, short, warning};

/// What has been printed of each run's reply. The last one's line is still open.
#[derive(Default)]
struct Printed(Vec<(Option<RunId>, String)>);

impl Printed {
    /// Prints what is new of a run's text, or all of it if the run has started over.
    fn show(&mut self, run: Option<RunId>, text: &str) -> Result<()> {
        let text = text.trim();
        if text.is_empty() || self.0.iter().any(|(known, printed)| *known == run && printed == text) {
            return Ok(());
        }
        match self.0.last_mut() {
            Some((last, printed)) if *last == run && text.starts_with(printed.as_str()) => {
                terminal::write(&text[printed.len()..])?;
                text.clone_into(printed);
            }
            last => {
                terminal::write(&format!("{}{text}", if last.is_some() { "\n\n" } else { "" }))?;
                self.0.push((run, text.to_owned()));
            }
        }
        Ok(())
    }
}

impl Conversation<'_> {
    /// Prints all that follows the message `sent`, and fails if that ends in Paperclip's word of trouble.
    pub(super) fn print_reply(&self, sent: CommentId) -> Result<()> {
        let mut printed = self.stream()?;
        let Reply { record, json } = self.messages()?;
        let known = record.iter().take_while(|message| message.id <= sent).count();
        let news = &record[known..];
        let by = |author| news.iter().filter(move |message| message.author_type == author);
        if self.session.options.json {
            terminal::print_json(&json.as_array().into_iter().flatten().skip(known).cloned().collect())?;
        } else {
            for message in by(ActorType::Agent).filter(|message| message.card.is_none()) {
                printed.show(message.created_by_run_id, &message.body)?;
            }
            if !printed.0.is_empty() {
                terminal::write("\n")?;
            }
            news.iter().try_for_each(|message| self.print_card(message))?;
        }
        let Some(last) = news.iter().rfind(|message| message.author_type != ActorType::User) else {
            bail!("{} has not replied. `paperclip status` says why.", line(&self.agent.name));
        };
        for trouble in by(ActorType::System) {
            if trouble.id == last.id {
                let logs =
                    trouble.created_by_run_id.map(|run| format!(" See `paperclip run logs {}`.", short(run)));
                bail!(
                    "{} could not reply. {}{}",
                    line(&self.agent.name),
                    trouble.body,
                    logs.unwrap_or_default()
                );
            }
            terminal::remark(&warning(&trouble.body));
        }
        Ok(())
    }

    /// Until no reply is on its way. Each event holds the whole chat, so none is missed by connecting late.
    fn stream(&self) -> Result<Printed> {
        let (client, path) = (&self.session.client, format!("{}/events", self.path));
        let (mut events, mut printed) = (client.events(&path, None)?, Printed::default());
        let mut spinner = Some(terminal::spinner("Waiting for the reply"));
        loop {
            for event in events {
                let view = Reply::<ChatView>::new(event?.data)?;
                if view.conversation_state == ChatState::Waiting {
                    return Ok(printed);
                }
                if let Some(draft) = view.draft.as_ref().filter(|_| !self.session.options.json) {
                    drop(spinner.take());
                    printed.show(view.run_id, draft)?;
                }
            }
            drop(spinner.take());
            events = reconnect(client, &path, None)?;
        }
    }
}
