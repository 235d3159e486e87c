use paperclip_core::control::webhooks::NewWebhook;
use paperclip_core::control::{
    CompanyId, CompanyStatus, Delivery, EventType, PauseReason, Refusal, Webhook, WebhookFormat, WebhookId,
};

use crate::pages::prelude::*;

/// The latest, of each webhook.
const DELIVERIES: u32 = 10;

const EVENTS: &[(EventType, &str)] = &[
    (EventType::ApprovalPending, "A human has to decide"),
    (EventType::ApprovalDecided, "A request is answered"),
    (EventType::BudgetWarning, "A budget is 80% spent"),
    (EventType::BudgetExhausted, "A budget is spent"),
    (EventType::IssueStalled, "A task stalls"),
    (EventType::IssueFinished, "A task is finished"),
    (EventType::IssueReady, "Work is ready to land"),
    (EventType::IssueLanded, "Work has landed"),
    (EventType::AgentError, "An agent keeps failing"),
    (EventType::GoalAchieved, "A goal is achieved"),
];

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/companies/{company}/settings/webhooks", get(show).post(create))
        .route("/webhooks/{webhook}/test", post(test))
        .route("/webhooks/{webhook}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "settings/webhooks.html")]
struct Webhooks {
    ui: Ui,
    webhooks: Vec<(Webhook, Vec<Delivery>)>,
}

impl Webhooks {
    /// Without what lets somebody send to it: a password, a query, and the end of a chat's path.
    fn address(&self, webhook: &Webhook) -> String {
        let Ok(url) = url::Url::parse(&webhook.url) else { return String::new() };
        let (origin, path) = (url.origin().ascii_serialization(), url.path());
        match path.rsplit_once('/').filter(|_| webhook.format != WebhookFormat::Json) {
            Some((start, _)) => format!("{origin}{start}/…"),
            None => format!("{origin}{path}{}", url.query().map_or("", |_| "?…")),
        }
    }

    fn event(&self, kind: &EventType) -> &'static str {
        EVENTS.iter().find(|(event, _)| event == kind).map_or("The daily digest", |(_, label)| label)
    }

    fn formats(&self) -> Vec<Choice> {
        choices([WebhookFormat::Json, WebhookFormat::Slack, WebhookFormat::Discord])
    }
}

async fn show(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let (ui, mut webhooks) = (visit.ui(reader, company, Section::Settings)?, Vec::new());
        for webhook in reader.webhooks(company)? {
            let deliveries = reader.deliveries(webhook.id, Page::first(DELIVERIES))?;
            webhooks.push((webhook, deliveries));
        }
        Ok(Webhooks { ui, webhooks })
    };
    visit.show(page).await
}

async fn create(At(company): At<CompanyId>, post: Post) -> Response {
    post.act(move |writer, form| {
        let events = form.all("events").map(str::parse).collect::<Result<_, _>>();
        let events =
            events.map_err(|error| Refusal::field("events", format_args!("is not valid: {error}.")))?;
        let input = NewWebhook {
            url: form.get("url").to_owned(),
            events: Some(events),
            format: form.choice("format")?,
            digest_at: form.filled("digestAt"),
            timezone: form.filled("timezone"),
        };
        Ok(writer.create_webhook(company, input)?.secret.map_or(Then::Stay, Then::Reveal))
    })
    .await
}

async fn delete(At(id): At<WebhookId>, post: Post) -> Response {
    post.change(move |writer, _| writer.delete_webhook(id)).await
}

async fn test(At(id): At<WebhookId>, post: Post) -> Response {
    post.change(move |writer, _| writer.test_webhook(id)).await
}
