use paperclip_core::control::policies::PolicyFields;
use paperclip_core::control::{
    CompanyId, CompanyStatus, Decided, PauseReason, Policy, PolicyId, Refusal, RequiredApprover, Trigger,
    policies,
};
use paperclip_store::Error;

use crate::pages::prelude::*;

const TRIGGERS: [Trigger; 3] = [Trigger::IssueResolved, Trigger::IssueStarted, Trigger::ActionRequested];

const EXAMPLE: &str = r#"{
  "trigger": "issue_resolved",
  "condition": "result_word_count > 500",
  "required_approver": "manager",
  "approval_type": "content_review"
}"#;

pub(super) fn routes() -> Router<App> {
    Router::new()
        .route("/companies/{company}/settings/policies", get(show).post(create))
        .route("/companies/{company}/settings/policies/json", post(create_from_json))
        .route("/policies/{policy}/edit", post(edit))
        .route("/policies/{policy}/json", post(edit_as_json))
        .route("/policies/{policy}/delete", post(delete))
}

#[derive(Template)]
#[template(path = "settings/policies.html")]
struct Policies {
    ui: Ui,
    policies: Vec<Policy>,
}

impl Policies {
    fn approvers(&self) -> Vec<Choice> {
        choices([RequiredApprover::Manager, RequiredApprover::Ceo, RequiredApprover::Human])
    }

    fn variables(&self, trigger: &Trigger) -> Vec<&'static str> {
        policies::variables(*trigger, false).into_iter().map(|(name, _)| name).collect()
    }
}

async fn show(visit: Visit, At(company): At<CompanyId>) -> Response {
    let page = move |reader: &mut Reader, visit: &Visit| {
        Ok(Policies {
            ui: visit.ui(reader, company, Section::Settings)?,
            policies: reader.policies(company)?,
        })
    };
    visit.show(page).await
}

/// For both of its forms.
fn stored(policy: &Policy) -> Typed {
    let json = serde_json::json!({
        "trigger": policy.trigger,
        "condition": policy.condition,
        "required_approver": policy.required_approver,
        "approval_type": policy.approval_type,
        "approver_condition": policy.approver_condition,
    });
    Typed::default()
        .with("json", format_args!("{json:#}"))
        .with("trigger", policy.trigger)
        .with("condition", &policy.condition)
        .with("requiredApprover", policy.required_approver)
        .with("approvalType", &policy.approval_type)
        .maybe("approverCondition", policy.approver_condition.as_ref())
}

fn edited(writer: &mut Writer, id: PolicyId, form: &Typed) -> Result<Typed> {
    writer.policy(id).and_then(|policy| writer.lock(policy.company_id))?;
    Ok(form.over(&stored(&writer.policy(id)?))?)
}

fn fields(form: &Typed) -> Decided<PolicyFields> {
    Ok(PolicyFields {
        trigger: form.choice("trigger")?,
        condition: form.clearable("condition"),
        required_approver: form.choice("requiredApprover")?,
        approval_type: form.text("approvalType"),
        approver_condition: form.clearable("approverCondition"),
    })
}

async fn create(At(company): At<CompanyId>, post: Post) -> Response {
    post.change(move |writer, form| writer.create_policy(company, fields(form)?)).await
}

/// Whichever field is at fault, it was typed into the one that holds the JSON.
fn save_json(form: &Typed, save: impl FnOnce(PolicyFields) -> Result<Policy>) -> Result<Policy> {
    let fields =
        form.json("json")?.ok_or_else(|| Refusal::field("json", "is required. Paste a policy there."))?;
    save(fields).map_err(|error| match error {
        Error::Refused(refusal) => refusal.with("field", "json").into(),
        other => other,
    })
}

async fn create_from_json(At(company): At<CompanyId>, post: Post) -> Response {
    post.change(move |writer, form| save_json(form, |fields| writer.create_policy(company, fields))).await
}

async fn edit_as_json(At(id): At<PolicyId>, post: Post) -> Response {
    post.change(move |writer, form| {
        save_json(&edited(writer, id, form)?, |fields| writer.update_policy(id, fields.whole()))
    })
    .await
}

async fn edit(At(id): At<PolicyId>, post: Post) -> Response {
    post.change(move |writer, form| {
        let fields = fields(&edited(writer, id, form)?)?;
        writer.update_policy(id, fields)
    })
    .await
}

async fn delete(At(id): At<PolicyId>, post: Post) -> Response {
    post.change(move |writer, _| writer.delete_policy(id)).await
}
