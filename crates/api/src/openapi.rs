//! The OpenAPI document: what the handlers declare, and what all of them share.

use utoipa::OpenApi;
use utoipa::openapi::path::{Operation, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{
    Content, ObjectBuilder, OpenApi as Document, Ref, RefOr, Required, ResponseBuilder, Type,
};
use utoipa_axum::router::OpenApiRouter;

use crate::failure::Failure;
use crate::routes;

#[derive(OpenApi)]
#[openapi(
    info(title = "Paperclip", description = "The control plane for a company of AI agents."),
    components(schemas(Failure)),
    security(("token" = []))
)]
struct Shared;

pub fn document() -> Document {
    let mut document =
        routes::parts().map(OpenApiRouter::into_openapi).fold(Shared::openapi(), Document::merge_from);
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", bearer);
    for (path, item) in &mut document.paths.paths {
        let operations = [&mut item.get, &mut item.post, &mut item.put, &mut item.patch, &mut item.delete];
        operations.into_iter().flatten().for_each(|operation| complete(path, operation));
    }
    document
}

fn complete(path: &str, operation: &mut Operation) {
    let text = |name: &str, place, required, description: &str| {
        let parameter = ParameterBuilder::new().name(name).parameter_in(place).required(required);
        parameter
            .description(Some(description))
            .schema(Some(ObjectBuilder::new().schema_type(Type::String)))
            .build()
    };
    let mut parameters = Vec::new();
    for name in path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}')) {
        let description = match name {
            "issue" => "An id, or an identifier such as ACM-3.",
            "agent" | "project" => "An id, or a `urlKey` together with `companyId`.",
            "key" => "A document's key, such as `plan`.",
            _ => "An id.",
        };
        parameters.push(text(name, ParameterIn::Path, Required::True, description));
        if matches!(name, "agent" | "project") {
            parameters.push(text(
                "companyId",
                ParameterIn::Query,
                Required::False,
                "Where to look for a `urlKey`.",
            ));
        }
    }
    if ["201", "202"].iter().any(|&status| operation.responses.responses.contains_key(status)) {
        parameters.push(text(
            "Idempotency-Key",
            ParameterIn::Header,
            Required::False,
            "Makes the request safe to repeat.",
        ));
    }
    operation.parameters.get_or_insert_default().splice(..0, parameters.into_iter().map(Into::into));

    // OpenAPI 3.1 requires a description of every response.
    for response in operation.responses.responses.values_mut() {
        if let RefOr::T(response) = response {
            response.description = "Success.".to_owned();
        }
    }
    let failure = Content::new(Some(Ref::from_schema_name("Failure")));
    let refusal =
        ResponseBuilder::new().description("Refused; nothing changed.").content("application/json", failure);
    operation.responses.responses.insert("default".to_owned(), refusal.into());
}
