use paperclip_core::control::budgets::NewPrice;
use paperclip_core::control::view::PriceView;
use paperclip_core::control::{CompanyId, CompanyStatus, PauseReason, PriceId, Refusal};

use crate::pages::prelude::*;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/companies/{company}/settings/prices", get(show).post(set))
        .route("/prices/{price}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "settings/prices.html")]
struct Prices {
    ui: Ui,
    own: Vec<PriceView>,
    built_in: Vec<PriceView>,
    /// A model that was used this month, and has no price.
    unpriced: Option<String>,
}

async fn show(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        let (ui, used) =
            (visit.ui(reader, company, Section::Settings)?, reader.costs_by_model(company, None, None)?);
        let unpriced =
            used.into_iter().find(|costs| costs.totals.unpriced_tokens > 0).map(|costs| costs.model);
        let (own, built_in) = reader.prices(company)?.into_iter().partition(|price| price.id.is_some());
        Ok(Prices { ui, own, built_in, unpriced })
    };
    visit.show(page).await
}

async fn set(At(company): At<CompanyId>, post: Post) -> Response {
    post.change(move |writer, form| {
        let required = |name| {
            form.price(name)?.ok_or_else(|| Refusal::field(name, "is required. Give 0 if it is free."))
        };
        let price = NewPrice {
            model: form.get("model").to_owned(),
            input_cents: required("inputCents")?,
            cached_input_cents: form.price("cachedInputCents")?,
            cache_write_cents: form.price("cacheWriteCents")?,
            output_cents: required("outputCents")?,
        };
        writer.set_price(company, price)
    })
    .await
}

async fn delete(At(id): At<PriceId>, post: Post) -> Response {
    post.change(move |writer, _| writer.delete_price(id)).await
}
