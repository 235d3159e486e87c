//! A routine's schedules and webhooks.

use axum::response::{Html as Fragment, IntoResponse};
use paperclip_core::control::routines::TriggerFields;
use paperclip_core::control::view::TriggerView;
use paperclip_core::control::{Decided, Refusal, RoutineId, SigningMode, TriggerId, TriggerKind};

use super::repeat;
use crate::failure::Failure;
use crate::pages::prelude::*;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/next-times", get(next_times))
        .route("/routines/{routine}/schedules", post(add_schedule))
        .route("/routines/{routine}/webhooks", post(add_webhook))
        .route("/routine-triggers/{trigger}/schedule", post(change_schedule))
        .route("/routine-triggers/{trigger}/switch", post(switch))
        .route("/routine-triggers/{trigger}/rotate", post(rotate))
        .route("/routine-triggers/{trigger}/delete", post(delete))
}

async fn next_times(visit: Visit) -> Result<impl IntoResponse, Failure> {
    let query = visit.query.clone();
    let times = visit.read(move |reader| Ok(repeat::times(&query, &reader.now()))).await?;
    Ok(Fragment(times.map(|times| times.to_string()).unwrap_or_default()))
}

fn schedule(form: &Typed) -> Decided<TriggerFields> {
    repeat::trigger(form)?.ok_or_else(|| Refusal::field("repeat", "must name a schedule. Pick one."))
}

async fn add_schedule(At(routine): At<RoutineId>, post: Post) -> Response {
    post.preview_or(move |writer, form| writer.add_trigger(routine, schedule(form)?).map(|_| Then::Stay))
        .await
}

async fn change_schedule(At(id): At<TriggerId>, post: Post) -> Response {
    post.preview_or(move |writer, form| {
        writer.trigger(id).and_then(|view| writer.lock(view.trigger.company_id))?;
        let form = form.over(&repeat::stored(&writer.trigger(id)?.trigger))?;
        writer.update_trigger(id, schedule(&form)?).map(|_| Then::Stay)
    })
    .await
}

/// An unsigned webhook has no use for its secret.
fn reveal(view: TriggerView) -> Then {
    let material = view.secret_material.filter(|_| view.trigger.signing_mode != Some(SigningMode::None));
    material.map_or(Then::Stay, |material| Then::Reveal(material.webhook_secret))
}

async fn add_webhook(At(routine): At<RoutineId>, post: Post) -> Response {
    post.act(move |writer, form| {
        let fields = TriggerFields {
            kind: Some(TriggerKind::Webhook),
            label: form.filled("label"),
            signing_mode: form.choice("signingMode")?,
            ..TriggerFields::default()
        };
        writer.add_trigger(routine, fields).map(reveal)
    })
    .await
}

async fn switch(At(id): At<TriggerId>, post: Post) -> Response {
    post.change(move |writer, form| {
        let fields = TriggerFields { enabled: Some(form.is_on("enabled")), ..TriggerFields::default() };
        writer.update_trigger(id, fields)
    })
    .await
}

async fn rotate(At(id): At<TriggerId>, post: Post) -> Response {
    post.act(move |writer, _| writer.rotate_trigger_secret(id).map(reveal)).await
}

async fn delete(At(id): At<TriggerId>, post: Post) -> Response {
    post.change(move |writer, _| writer.delete_trigger(id)).await
}
