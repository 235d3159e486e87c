//! Recording what a task has made elsewhere.

use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::Destination;
use crate::control::input::{MAX_NAME, MAX_TITLE, line, nullable, overwrite, web_address};
use crate::control::{
    Decided, Effect, HealthStatus, Issue, Object, ProductId, ProductStatus, ProductType, ProjectId, Refusal,
    Removal, ReviewState, RunId, Turn, WorkProduct,
};

const MAX_PRODUCTS: usize = 200;

/// `type`, `provider` and `title` are required for a new work product.
#[derive(Debug, Clone, Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ProductFields {
    #[serde(rename = "type")]
    pub kind: Option<ProductType>,
    pub provider: Option<String>,
    pub title: Option<String>,
    #[serde(default, deserialize_with = "nullable")]
    pub url: Option<Option<String>>,
    #[serde(default, deserialize_with = "nullable")]
    pub external_id: Option<Option<String>>,
    #[serde(default, deserialize_with = "nullable")]
    pub summary: Option<Option<String>>,
    pub status: Option<ProductStatus>,
    pub review_state: Option<ReviewState>,
    /// A task has one primary product of each type.
    pub is_primary: Option<bool>,
    pub health_status: Option<HealthStatus>,
    #[serde(default, deserialize_with = "nullable")]
    #[schema(value_type = Option<Object>)]
    pub metadata: Option<Option<Object>>,
    /// Always the task's.
    pub project_id: Option<ProjectId>,
    /// Always the calling run.
    pub created_by_run_id: Option<RunId>,
}

fn filled(
    turn: &mut Turn,
    siblings: &[WorkProduct],
    mut product: WorkProduct,
    fields: ProductFields,
) -> Decided<WorkProduct> {
    if fields.project_id.is_some_and(|named| Some(named) != product.project_id) {
        return Err(Refusal::field("projectId", "differs from the task's project. Leave it out."));
    }
    if fields.created_by_run_id.is_some_and(|named| Some(named) != product.created_by_run_id) {
        return Err(Refusal::field("createdByRunId", "is always the run that makes the call. Leave it out."));
    }
    overwrite!(product, fields, kind, provider, title, url, external_id, summary, metadata);
    overwrite!(product, fields, status, review_state, is_primary, health_status);
    product.provider = line("provider", &product.provider, MAX_NAME)?;
    product.title = line("title", &product.title, MAX_TITLE)?;
    product.url = product.url.map(|url| web_address("url", &url)).transpose()?;
    for other in siblings.iter().filter(|other| other.id != product.id && other.kind == product.kind) {
        if product.is_primary && other.is_primary {
            turn.update(WorkProduct { is_primary: false, ..other.clone() });
        }
    }
    Ok(product)
}

fn log(turn: &mut Turn, action: &str, product: &WorkProduct) {
    turn.log(action, product.issue_id, json!({"workProductId": product.id, "file": product.title}));
}

/// `siblings` are the task's work products.
pub fn create_product(
    turn: &mut Turn,
    issue: &Issue,
    to: &Destination,
    siblings: &[WorkProduct],
    fields: ProductFields,
) -> Decided<ProductId> {
    to.check_may_change(&turn.actor)?;
    if siblings.len() >= MAX_PRODUCTS {
        let message = format!("A task has at most {MAX_PRODUCTS} work products. Delete one first.");
        return Err(Refusal::invalid("limit_exceeded", message));
    }
    let id = turn.new_id();
    let blank = WorkProduct {
        id,
        company_id: issue.company_id,
        issue_id: issue.id,
        project_id: issue.project_id,
        kind: fields
            .kind
            .ok_or_else(|| Refusal::field("type", "is required. Give one such as `preview_url`."))?,
        provider: String::new(),
        title: String::new(),
        url: None,
        external_id: None,
        summary: None,
        status: ProductStatus::default(),
        review_state: ReviewState::default(),
        is_primary: false,
        health_status: HealthStatus::default(),
        metadata: None,
        created_by_agent_id: turn.actor.agent(),
        created_by_user_id: turn.actor.user(),
        created_by_run_id: turn.actor.run_id(),
        created_at: turn.now,
        updated_at: turn.now,
    };
    let product = filled(turn, siblings, blank, fields)?;
    log(turn, "issue.work_product_created", &product);
    turn.insert(product);
    Ok(id)
}

pub fn update_product(
    turn: &mut Turn,
    on: &Destination,
    siblings: &[WorkProduct],
    before: WorkProduct,
    fields: ProductFields,
) -> Decided<()> {
    on.check_may_change(&turn.actor)?;
    let product = WorkProduct { updated_at: turn.now, ..filled(turn, siblings, before, fields)? };
    log(turn, "issue.work_product_updated", &product);
    turn.update(product);
    Ok(())
}

pub fn delete_product(turn: &mut Turn, from: &Destination, product: &WorkProduct) -> Decided<()> {
    from.check_may_change(&turn.actor)?;
    log(turn, "issue.work_product_deleted", product);
    turn.push(Effect::Remove(Removal::WorkProduct(product.id)));
    Ok(())
}
