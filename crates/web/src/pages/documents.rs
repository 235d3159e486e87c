//! Documents: the company's memory, and one document with its history.

use paperclip_core::control::deliverables::{DocumentFields, size_in_words};
use paperclip_core::control::view::DocumentView;
use paperclip_core::control::{
    CompanyId, CompanyStatus, DocumentId, DocumentRevision, Object, Owner, PauseReason, Refusal,
};

use super::attachments::{Whereabouts, page_of};
use super::prelude::*;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/companies/{company}/memory", get(memory))
        .route(
            "/companies/{company}/documents",
            post(|At(id), post| create(post, move |_| Ok(Owner::Company(id)))),
        )
        .route(
            "/issues/{issue}/documents",
            post(|At(named), post| create(post, move |reader| reader.task_as_owner(&named))),
        )
        .route("/documents/{document}", get(show))
        .route("/documents/{document}/content", get(content))
        .route("/documents/{document}/edit", post(edit))
        .route("/documents/{document}/restore", post(restore))
        .route("/documents/{document}/lock", post(lock))
        .route("/documents/{document}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "memory.html")]
struct Memory {
    ui: Ui,
    shelf: Shelf,
    stored: String,
}

async fn memory(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let ui = visit.ui(reader, company, Section::Memory)?;
        let cap =
            ui.company.storage_cap().map(|cap| format!(" of {}", size_in_words(cap))).unwrap_or_default();
        let stored = size_in_words(reader.storage_used(company)?) + &cap;
        Ok(Memory { shelf: Shelf::as_list(reader.deliverables(Owner::Company(company))?), stored, ui })
    };
    visit.show(page).await
}

async fn create(
    post: Post,
    place: impl FnOnce(&mut Reader) -> Result<Owner> + Clone + Send + 'static,
) -> Response {
    post.act(move |writer, form| {
        let (owner, title) = (place(writer)?, form.filled("title"));
        let words =
            title.iter().flat_map(|title| title.split(|letter: char| !letter.is_ascii_alphanumeric()));
        let of_title = words.filter(|word| !word.is_empty()).take(6).collect::<Vec<_>>().join("-");
        let fields = DocumentFields { body: form.get("body").to_owned(), title, ..DocumentFields::default() };
        Ok(Then::Open(
            writer.write_document(owner, &form.filled("key").unwrap_or(of_title), fields)?.document.id.href(),
        ))
    })
    .await
}

#[derive(Template)]
#[template(path = "documents/show.html")]
struct Show {
    ui: Ui,
    view: DocumentView,
    at: Whereabouts,
    revisions: Vec<DocumentRevision>,
    pager: Pager,
    /// The revision that the address names, and how it differs from an earlier one, by that one's number.
    compared: Option<(DocumentRevision, u32, Vec<Change>)>,
}

fn comparable(revision: &DocumentRevision) -> Object {
    Object::from_iter([
        ("title".to_owned(), revision.title.clone().into()),
        ("text".to_owned(), revision.body.clone().into()),
    ])
}

async fn show(visit: Visit, At(id): At<DocumentId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let view = reader.document(id)?;
        let at = Whereabouts::of(reader, view.document.owner())?;
        let (revisions, pager) = Pager::load(&visit.query, |page| reader.revisions(id, page))?;
        let mut compared = None;
        if let Some(number) = visit.query.count("revision")? {
            let (revision, from) = (
                reader.revision(id, number)?,
                visit.query.count("from")?.unwrap_or(number.saturating_sub(1)),
            );
            let before = if from == 0 { Object::new() } else { comparable(&reader.revision(id, from)?) };
            let differences = changes(&before, &comparable(&revision));
            compared = Some((revision, from, differences));
        }
        Ok(Show {
            ui: visit.ui(reader, view.document.company_id, at.section())?,
            view,
            at,
            revisions,
            pager: pager.by_age(),
            compared,
        })
    };
    visit.show(page).await
}

async fn content(visit: Visit, At(id): At<DocumentId>) -> Response {
    let found = visit.read(move |reader| reader.document(id)).await;
    visit.answer(
        found.map(|view| paperclip_files::text_download(&format!("{}.md", view.document.key), view.body)),
    )
}

fn stored(view: &DocumentView) -> Typed {
    Typed::default().maybe("title", view.document.title.as_ref()).with("body", &view.body)
}

async fn edit(At(id): At<DocumentId>, post: Post) -> Response {
    post.change(move |writer, form| {
        writer.document_record(id).and_then(|document| writer.lock(document.company_id))?;
        let view = writer.document(id)?;
        // This refuses an edit of a text that somebody else has changed meanwhile.
        let form = form.over(&stored(&view))?;
        let fields = DocumentFields {
            format: None,
            body: form.get("body").to_owned(),
            title: form.text("title"),
            change_summary: form.filled("changeSummary"),
            base_revision_id: Some(view.document.latest_revision_id),
        };
        writer.write_document(view.document.owner(), &view.document.key, fields)
    })
    .await
}

async fn restore(At(id): At<DocumentId>, post: Post) -> Response {
    post.change(move |writer, form| {
        writer.restore_revision(id, form.choice("revisionId")?.ok_or_else(|| Refusal::not_found("revision"))?)
    })
    .await
}

async fn lock(At(id): At<DocumentId>, post: Post) -> Response {
    post.change(move |writer, form| writer.lock_document(id, form.is_on("locked"))).await
}

async fn delete(At(id): At<DocumentId>, post: Post) -> Response {
    post.act(move |writer, _| Ok(Then::Open(page_of(writer.delete_document(id)?.owner())))).await
}
