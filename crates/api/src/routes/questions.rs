//! Questions about a task or a goal, which the original calls interactions.

use paperclip_core::control::approvals::{Decision, NewQuestion, Reason, Response};
use paperclip_core::control::view::Interaction;
use paperclip_core::control::{ApprovalId, Refusal, Verdict};
use paperclip_store::Writer;

use super::prelude::*;

pub(super) fn routes() -> OpenApiRouter<App> {
    of_issues::routes().merge(of_goals::routes())
}

async fn close(
    call: Call,
    at: OwnerAt,
    how: impl FnOnce(&mut Writer, ApprovalId) -> paperclip_store::Result<()> + Clone + Send + 'static,
) -> Reply<Interaction> {
    let id = at.approval.ok_or_else(|| Refusal::not_found("question"))?;
    call.write(move |writer| {
        let about = at.owner(writer)?;
        writer.interaction(about, id)?;
        how(writer, id)?;
        writer.interaction(about, id)
    })
    .await
}

async fn decide(call: Call, at: OwnerAt, verdict: Verdict, decision: Decision) -> Reply<Interaction> {
    close(call, at, move |writer, id| writer.decide(id, verdict, decision).map(drop)).await
}

async fn end(call: Call, at: OwnerAt, reason: Reason) -> Reply<Interaction> {
    close(call, at, move |writer, id| writer.withdraw_question(id, reason)).await
}

macro_rules! question_routes {
    ($module:ident, $base:literal, $owner:literal) => {
        mod $module {
            use super::*;

            pub(super) fn routes() -> OpenApiRouter<App> {
                OpenApiRouter::new()
                    .routes(routes!(list, ask))
                    .routes(routes!(respond))
                    .routes(routes!(accept))
                    .routes(routes!(reject))
                    .routes(routes!(cancel))
                    .routes(routes!(withdraw))
                    .routes(routes!(skip))
            }

            /// List the questions about it, oldest first.
            #[utoipa::path(get, path = concat!($base, "/interactions"), operation_id = concat!("list_", $owner, "_question"),
                params(Paging), responses((status = 200, body = Vec<Interaction>)))]
            async fn list(call: Call, At(at): At<OwnerAt>, PageOf(page): PageOf) -> Reply<Vec<Interaction>> {
                call.read(move |reader| at.owner(reader).and_then(|about| reader.interactions(about, page))).await
            }

            /// Ask a question. The work waits for the answer.
            #[utoipa::path(post, path = concat!($base, "/interactions"), operation_id = concat!("ask_", $owner, "_question"),
                request_body = NewQuestion, responses((status = 201, body = Interaction)))]
            async fn ask(call: Call, At(at): At<OwnerAt>, body: Body<NewQuestion>) -> Created<Interaction> {
                call.create(body, move |writer, input| at.owner(writer).and_then(|about| writer.ask(about, input))).await
            }

            /// Answer a question.
            #[utoipa::path(post, path = concat!($base, "/interactions/{approval}/respond"), operation_id = concat!("respond_", $owner, "_question"),
                request_body = Response, responses((status = 200, body = Interaction)))]
            async fn respond(call: Call, At(at): At<OwnerAt>, body: Body<Response>) -> Reply<Interaction> {
                decide(call, at, Verdict::Approve, body.input.into()).await
            }

            /// Give a confirmation.
            #[utoipa::path(post, path = concat!($base, "/interactions/{approval}/accept"), operation_id = concat!("accept_", $owner, "_question"),
                responses((status = 200, body = Interaction)))]
            async fn accept(call: Call, At(at): At<OwnerAt>, _: Body<Nothing>) -> Reply<Interaction> {
                decide(call, at, Verdict::Approve, Decision::default()).await
            }

            /// Refuse a confirmation, or decline to answer.
            #[utoipa::path(post, path = concat!($base, "/interactions/{approval}/reject"), operation_id = concat!("reject_", $owner, "_question"),
                request_body = Reason, responses((status = 200, body = Interaction)))]
            async fn reject(call: Call, At(at): At<OwnerAt>, body: Body<Reason>) -> Reply<Interaction> {
                decide(call, at, Verdict::Reject, body.input.into()).await
            }

            /// Close a question with no answer. The work goes on.
            #[utoipa::path(post, path = concat!($base, "/interactions/{approval}/cancel"), operation_id = concat!("cancel_", $owner, "_question"),
                request_body = Reason, responses((status = 200, body = Interaction)))]
            async fn cancel(call: Call, At(at): At<OwnerAt>, body: Body<Reason>) -> Reply<Interaction> {
                end(call, at, body.input).await
            }

            /// The same as `cancel`.
            #[utoipa::path(post, path = concat!($base, "/interactions/{approval}/withdraw"), operation_id = concat!("withdraw_", $owner, "_question"),
                request_body = Reason, responses((status = 200, body = Interaction)))]
            async fn withdraw(call: Call, At(at): At<OwnerAt>, body: Body<Reason>) -> Reply<Interaction> {
                end(call, at, body.input).await
            }

            /// The same as `cancel`.
            #[utoipa::path(post, path = concat!($base, "/interactions/{approval}/skip"), operation_id = concat!("skip_", $owner, "_question"),
                request_body = Reason, responses((status = 200, body = Interaction)))]
            async fn skip(call: Call, At(at): At<OwnerAt>, body: Body<Reason>) -> Reply<Interaction> {
                end(call, at, body.input).await
            }
        }
    };
}

question_routes!(of_issues, "/api/issues/{issue}", "issue");
question_routes!(of_goals, "/api/goals/{goal}", "goal");
