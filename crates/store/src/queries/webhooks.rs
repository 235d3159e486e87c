use super::prelude::*;

impl Db {
    pub(crate) fn webhook(&mut self, id: WebhookId) -> Result<Option<Webhook>> {
        self.first(webhooks::table.find(id.raw()).select(Webhook::COLUMNS))
    }

    pub(crate) fn webhooks(&mut self, company: CompanyId) -> Result<Vec<Webhook>> {
        self.all(
            webhooks::table
                .filter(webhooks::company_id.eq(company.raw()))
                .select(Webhook::COLUMNS)
                .order(webhooks::id),
        )
    }

    pub(crate) fn delete_webhook(&mut self, id: WebhookId) -> Result<()> {
        self.execute(delete(webhooks::table.find(id.raw())))
    }

    pub(crate) fn delivery(&mut self, id: Uuid) -> Result<Option<Delivery>> {
        self.first(webhook_deliveries::table.find(id.raw()).select(Delivery::COLUMNS))
    }

    /// Newest first.
    pub(crate) fn deliveries(&mut self, webhook: WebhookId, page: Page) -> Result<Vec<Delivery>> {
        let own = webhook_deliveries::table
            .filter(webhook_deliveries::webhook_id.eq(webhook.raw()))
            .select(Delivery::COLUMNS);
        self.all(own.order(webhook_deliveries::id.desc()).limit(page.limit).offset(page.offset))
    }

    /// Each webhook that has something to deliver, with the time of its next attempt.
    pub(crate) fn next_attempts(&mut self) -> Result<Vec<(WebhookId, Timestamp)>> {
        let pending = webhook_deliveries::table.filter(webhook_deliveries::next_attempt_at.is_not_null());
        let earliest = sql::<crate::engine::sql_types::Moment>("MIN(next_attempt_at)");
        self.all(
            pending
                .group_by(webhook_deliveries::webhook_id)
                .select((webhook_deliveries::webhook_id, earliest)),
        )
    }

    pub(crate) fn due_delivery(&mut self, webhook: WebhookId, now: Timestamp) -> Result<Option<Delivery>> {
        let due = webhook_deliveries::webhook_id
            .eq(webhook.raw())
            .and(webhook_deliveries::next_attempt_at.le(now.raw()));
        self.first(
            webhook_deliveries::table
                .filter(due)
                .select(Delivery::COLUMNS)
                .order(webhook_deliveries::next_attempt_at),
        )
    }
}
