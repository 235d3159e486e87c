//! The reply of a chat run while it is being written: all of the run's messages, one after another.

use crate::redaction::Redactor;

const MAX_CHARS: usize = 100_000;
const MAX_BYTES: usize = 4 * MAX_CHARS;

#[derive(Default)]
pub(crate) struct Draft {
    /// Not yet redacted, since a secret may come in pieces.
    text: String,
    /// Where the message that may still grow begins.
    open: usize,
    is_changed: bool,
    sent: String,
}

impl Draft {
    pub(crate) fn push(&mut self, piece: &str) {
        if self.text.len() < MAX_BYTES {
            self.text.push_str(piece);
            self.is_changed = true;
        }
    }

    /// Puts this in the place of the open message.
    pub(crate) fn replace(&mut self, message: &str) {
        self.text.truncate(self.open);
        self.push(message);
    }

    pub(crate) fn end_message(&mut self) {
        if self.text.len() > self.open {
            self.push("\n\n");
            self.open = self.text.len();
        }
    }

    /// The whole reply, if it has changed. An end that could be the start of a secret is held back.
    pub(crate) fn take_unsent(&mut self, redactor: &Redactor) -> Option<String> {
        std::mem::take(&mut self.is_changed).then_some(())?;
        let cleaned = redactor.clean(&self.text[..redactor.settled(&self.text)]);
        let reply: String = cleaned.trim().chars().take(MAX_CHARS).collect();
        (reply != self.sent).then(|| {
            self.sent.clone_from(&reply);
            reply
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_secret_is_shown_wherever_a_piece_ends() {
        let (mut redactor, text) = (Redactor::default(), "It is XYZZY-42. Not XY");
        redactor.conceal(["XYZZY-42"]);
        for cut in 0.."It is XYZZY-42.".len() {
            let mut draft = Draft::default();
            draft.push(&text[..cut]);
            assert!(!draft.take_unsent(&redactor).unwrap_or_default().contains('X'), "cut at {cut}");
            draft.push(&text[cut..]);
            draft.end_message();
            assert_eq!(draft.take_unsent(&redactor).unwrap(), "It is [redacted]. Not XY");
        }
    }

    #[test]
    fn only_the_open_message_is_replaced_and_only_a_change_is_sent() {
        let (mut draft, redactor) = (Draft::default(), Redactor::default());
        draft.push("One.");
        draft.end_message();
        draft.push("Tw");
        draft.replace("Two.");
        assert_eq!(draft.take_unsent(&redactor).unwrap(), "One.\n\nTwo.");
        draft.end_message();
        assert_eq!(draft.take_unsent(&redactor), None);
        (0..100).for_each(|_| draft.push(&"é".repeat(10_000)));
        assert_eq!(draft.take_unsent(&redactor).unwrap().chars().count(), MAX_CHARS);
    }
}
