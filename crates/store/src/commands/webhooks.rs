use paperclip_core::control::view::WebhookView;
use paperclip_core::control::webhooks::NewWebhook;
use paperclip_core::control::{Action, CompanyId, Delivery, Webhook, WebhookId, authorize, webhooks};

use crate::{Page, Reader, Result, Writer, tokens};

impl Reader<'_> {
    pub fn webhooks(&mut self, company: CompanyId) -> Result<Vec<Webhook>> {
        self.visible_company(company)?;
        authorize(&self.actor, Action::ManageWebhooks)?;
        self.db.webhooks(company)
    }

    pub fn deliveries(&mut self, webhook: WebhookId, page: Page) -> Result<Vec<Delivery>> {
        self.webhook(webhook)?;
        authorize(&self.actor, Action::ManageWebhooks)?;
        self.db.deliveries(webhook, page)
    }

    fn webhook(&mut self, id: WebhookId) -> Result<Webhook> {
        self.visible(|db| db.webhook(id))
    }
}

impl Writer<'_> {
    /// A repeated request gets the same webhook, without its secret.
    pub fn create_webhook(&mut self, company: CompanyId, input: NewWebhook) -> Result<WebhookView> {
        let (mut turn, secret) = (self.turn(company)?, tokens::new_webhook_secret()?);
        let id = self.once(&mut turn, |writer, turn| {
            Ok(webhooks::create(turn, &writer.db.webhooks(company)?, secret.clone(), input)?)
        })?;
        let webhook = self.webhook(id)?;
        Ok(WebhookView { secret: (webhook.secret == secret).then_some(secret), webhook })
    }

    pub fn test_webhook(&mut self, id: WebhookId) -> Result<Delivery> {
        let (mut turn, _) = self.turn_on(|reader| reader.webhook(id))?;
        let delivery = webhooks::test(&mut turn, id)?;
        self.db.apply(&mut turn).map(|()| delivery)
    }

    pub fn delete_webhook(&mut self, id: WebhookId) -> Result<()> {
        let (mut turn, _) = self.turn_on(|reader| reader.webhook(id))?;
        webhooks::delete(&mut turn, id)?;
        self.db.apply(&mut turn)
    }
}
