use paperclip_core::control::view::WebhookView;
use paperclip_core::control::webhooks::NewWebhook;
use paperclip_core::control::{CompanyId, Delivery, Webhook, WebhookId};

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_webhooks, create_webhook))
        .routes(routes!(delete_webhook))
        .routes(routes!(test_webhook))
        .routes(routes!(list_deliveries))
}

/// List a company's webhooks.
#[utoipa::path(
    get, path = "/api/companies/{company}/webhooks",
    responses((status = 200, body = Vec<Webhook>))
)]
async fn list_webhooks(call: Call, At(company): At<CompanyId>) -> Reply<Vec<Webhook>> {
    call.read(move |reader| reader.webhooks(company)).await
}

/// Add a webhook. Its signing secret is shown once.
#[utoipa::path(
    post, path = "/api/companies/{company}/webhooks", request_body = NewWebhook,
    responses((status = 201, body = WebhookView))
)]
async fn create_webhook(
    call: Call,
    At(company): At<CompanyId>,
    body: Body<NewWebhook>,
) -> Created<WebhookView> {
    call.create(body, move |writer, input| writer.create_webhook(company, input)).await
}

/// Delete a webhook, with whatever it had yet to deliver.
#[utoipa::path(delete, path = "/api/webhooks/{webhook}", responses((status = 200, body = Done)))]
async fn delete_webhook(call: Call, At(webhook): At<WebhookId>) -> Reply<Done> {
    call.write(move |writer| writer.delete_webhook(webhook).map(Done::from)).await
}

/// Send a webhook a test event.
#[utoipa::path(post, path = "/api/webhooks/{webhook}/test", responses((status = 200, body = Delivery)))]
async fn test_webhook(call: Call, At(webhook): At<WebhookId>, _: Body<Nothing>) -> Reply<Delivery> {
    call.write(move |writer| writer.test_webhook(webhook)).await
}

/// List a webhook's deliveries, newest first.
#[utoipa::path(
    get, path = "/api/webhooks/{webhook}/deliveries", params(Paging),
    responses((status = 200, body = Vec<Delivery>))
)]
async fn list_deliveries(call: Call, At(webhook): At<WebhookId>, PageOf(page): PageOf) -> List {
    call.list(page, move |reader, page| reader.deliveries(webhook, page)).await
}
