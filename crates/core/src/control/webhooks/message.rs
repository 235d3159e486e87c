//! An event as its receiver wants it: JSON, or a message for Slack or Discord.

use serde_json::{Value, json};

use crate::control::{Delivery, WebhookFormat};

impl Delivery {
    /// What is sent. `public_url` is where people reach the server.
    pub fn body(&self, format: WebhookFormat, public_url: &str) -> Value {
        let link = format!("{public_url}{}", self.event.page);
        // The zero-width space makes a mention plain text in either chat, whatever its settings.
        let text = || self.event.summary.replace('@', "@\u{200B}");
        match format {
            WebhookFormat::Json => {
                let mut data = self.event.record.clone();
                data.insert("url".to_owned(), link.into());
                json!({"type": self.event.kind, "timestamp": self.created_at, "data": data})
            }
            WebhookFormat::Slack => {
                let escaped = text().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
                json!({"text": format!("{escaped}\n{link}"), "mrkdwn": false, "unfurl_links": false})
            }
            WebhookFormat::Discord => {
                let escape = |c: char| r"\*_~`|>#[]<".contains(c).then_some('\\').into_iter().chain([c]);
                let escaped: String = text().chars().flat_map(escape).collect();
                json!({"content": format!("{escaped}\n<{link}>"), "allowed_mentions": {"parse": []}})
            }
        }
    }
}
