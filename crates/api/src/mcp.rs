//! The tools, served over the Model Context Protocol. It keeps no session: each request brings its token.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use paperclip_protocol::RUN_QUERY;
use paperclip_tools::Audience;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use crate::App;
use crate::body::{MAX_BYTES, json_bytes};
use crate::call::Call;
use crate::failure::Failure;

pub(crate) type Service = StreamableHttpService<Server, NeverSessionManager>;

pub(crate) struct Server;

pub(crate) fn service() -> Service {
    // The check of `Host` guards servers that trust their network. This one trusts only a bearer token.
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_BYTES);
    StreamableHttpService::new(|| Ok(Server), Arc::default(), config)
}

pub(crate) async fn serve(State(app): State<App>, call: Call, request: Request) -> Result<Response, Failure> {
    let audience = call.clone().read(|reader| Ok(Audience::of(reader.actor()))).await?.0;
    let (head, body) = request.into_parts();
    let json = json_bytes(Request::new(body), MAX_BYTES).await?;
    let mut request = Request::from_parts(head, Body::from(json));
    request.extensions_mut().insert((call, audience));
    Ok(app.mcp.handle(request).await.into_response())
}

fn caller(context: &RequestContext<RoleServer>) -> Result<&(Call, Audience), ErrorData> {
    let caller = context.extensions.get::<Parts>().and_then(|parts| parts.extensions.get());
    caller.ok_or_else(|| ErrorData::internal_error("The request has no caller.", None))
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("paperclip", env!("CARGO_PKG_VERSION")))
            .with_instructions(paperclip_tools::INTRODUCTION)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let (call, audience) = caller(&context)?;
        let query = context.extensions.get::<Parts>().and_then(|parts| parts.uri.query());
        let offers = match query {
            Some(RUN_QUERY) if *audience == Audience::Agent => {
                let offers = call.store.read(call.caller.clone(), paperclip_tools::offers).await;
                offers.map_err(|_| {
                    ErrorData::internal_error("The run's tools could not be listed. Try again.", None)
                })?
            }
            _ => audience.tools().map(paperclip_tools::Tool::offer).collect(),
        };
        let tools = offers.into_iter().map(|offer| {
            let is_read_only = audience.tools().any(|tool| tool.name == offer.name && tool.is_read_only());
            let hints = ToolAnnotations::new().read_only(is_read_only).open_world(false);
            Tool::new(offer.name, offer.description, offer.schema).with_annotations(hints)
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (call, audience) = caller(&context)?;
        let arguments = request.arguments.unwrap_or_default().into();
        Ok(match audience.call(&call.store, call.caller.clone(), &request.name, arguments).await {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]),
        }
        .into())
    }
}
