use paperclip_core::control::secrets::{NewSecret, Rotation};
use paperclip_core::control::{CompanyId, CompanyStatus, PauseReason, Secret, SecretId};

use crate::pages::prelude::*;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/companies/{company}/settings/secrets", get(show).post(create))
        .route("/secrets/{secret}/rotate", post(rotate))
        .route("/secrets/{secret}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "settings/secrets.html")]
struct Secrets {
    ui: Ui,
    secrets: Vec<Secret>,
}

async fn show(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let ui = visit.ui(reader, company, Section::Settings)?;
        Ok(Secrets { ui, secrets: reader.secrets(company)?.into_iter().map(|view| view.secret).collect() })
    };
    visit.show(page).await
}

async fn create(At(company): At<CompanyId>, post: Post) -> Response {
    post.change(move |writer, form| {
        let (name, value) = (form.get("name").to_owned(), form.get("value").to_owned());
        writer.create_secret(
            company,
            NewSecret { name, value, description: form.filled("description"), provider: None },
        )
    })
    .await
}

async fn rotate(At(id): At<SecretId>, post: Post) -> Response {
    post.change(move |writer, form| {
        writer.rotate_secret(id, &Rotation { value: form.get("value").to_owned() })
    })
    .await
}

async fn delete(At(id): At<SecretId>, post: Post) -> Response {
    post.change(move |writer, _| writer.delete_secret(id)).await
}
