//! Attachments: adding them, one in full, and its bytes.

use axum::http::HeaderMap;
use paperclip_core::control::deliverables::Upload;
use paperclip_core::control::{
    Attachment, AttachmentId, CompanyStatus, Goal, IssueBrief, Owner, PauseReason, Refusal, deliverables,
};

use super::prelude::*;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route(
            "/companies/{company}/attachments",
            post(|At(id), post| add(post, move |_| Ok(Owner::Company(id)))),
        )
        .route("/goals/{goal}/attachments", post(|At(id), post| add(post, move |_| Ok(Owner::Goal(id)))))
        .route(
            "/issues/{issue}/attachments",
            post(|At(named), post| add(post, move |reader| reader.task_as_owner(&named))),
        )
        .route("/attachments/{attachment}", get(show))
        .route("/attachments/{attachment}/content", get(content))
        .route("/attachments/{attachment}/delete", post(delete))
}

/// Where a document or an attachment is: its task and its goal, if it has them.
pub(super) struct Whereabouts {
    pub(super) task: Option<IssueBrief>,
    pub(super) goal: Option<Goal>,
}

impl Whereabouts {
    pub(super) fn of(reader: &mut Reader, owner: Owner) -> Result<Self> {
        let task = reader.issue_briefs(owner.issue().as_slice())?.pop();
        let goal = owner.goal().or(task.as_ref().and_then(|task| task.goal_id));
        Ok(Self { goal: goal.map(|id| reader.goal(id)).transpose()?, task })
    }

    pub(super) fn section(&self) -> Section {
        match (&self.task, &self.goal) {
            (Some(_), _) => Section::Tasks,
            (None, Some(_)) => Section::Goals,
            (None, None) => Section::Memory,
        }
    }
}

pub(super) fn page_of(owner: Owner) -> String {
    match owner {
        Owner::Company(id) => id.at("/memory"),
        Owner::Goal(id) => id.href(),
        Owner::Issue(id) => id.href(),
    }
}

pub(super) fn attach_all(writer: &mut Writer, owner: Owner, files: Vec<Upload>) -> Result<Vec<Attachment>> {
    files.into_iter().map(|upload| writer.attach(owner, upload)).collect()
}

async fn add(
    post: FilePost,
    place: impl Fn(&mut Reader) -> Result<Owner> + Clone + Send + 'static,
) -> Response {
    let again = place.clone();
    post.act(place, move |writer, _, files| {
        let owner = again(writer)?;
        let company = writer.company_of(owner)?;
        let none = || Refusal::field("attachments", "has no file. Choose one.").into();
        writer.as_one(Some(company), |writer| {
            attach_all(writer, owner, files)?.first().map(|file| file.id).ok_or_else(none)
        })?;
        Ok(Then::Stay)
    })
    .await
}

#[derive(Template)]
#[template(path = "attachment.html")]
struct Show {
    ui: Ui,
    file: Attachment,
    at: Whereabouts,
    preview: Option<Html>,
}

async fn show(visit: Visit, At(id): At<AttachmentId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let file = reader.attachment(id)?;
        let at = Whereabouts::of(reader, file.owner())?;
        Ok(Show {
            ui: visit.ui(reader, file.company_id, at.section())?,
            preview: Shelf::preview_of(reader, &file)?,
            at,
            file,
        })
    };
    visit.show(page).await
}

async fn content(visit: Visit, At(id): At<AttachmentId>, headers: HeaderMap) -> Response {
    let found = visit.read(move |reader| reader.attachment(id)).await;
    visit.answer(found.map(|file| {
        paperclip_files::download(visit.app.store.clone(), &file, &headers, visit.query.has("download"))
    }))
}

async fn delete(At(id): At<AttachmentId>, post: Post) -> Response {
    post.act(move |writer, _| Ok(Then::Open(page_of(writer.delete_attachment(id)?.owner())))).await
}
