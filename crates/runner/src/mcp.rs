//! The MCP servers that the board has given an agent.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::time::Duration;

use paperclip_core::control::agents::adapter::{McpServer, Program};
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{Object, RunError, excerpt};
use paperclip_sandbox::{Grant, Process};
use rmcp::model::{CallToolRequestParams, Tool};
use rmcp::service::RunningService;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceExt};
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use crate::context::{Context, Secrets};
use crate::duty::Step;
use crate::environment::Environment;
use crate::toolchains::installation_of;
use crate::workspace::Workspace;
use crate::{network, program};

/// For a server to start and list its tools.
const PATIENCE: Duration = Duration::from_secs(30);
const MAX_ANSWER_CHARS: usize = 30_000;

#[derive(Clone)]
pub(crate) enum Way {
    Command(PathBuf, Vec<String>),
    Url(String),
}

#[derive(Clone)]
pub(crate) struct Server {
    pub(crate) name: String,
    pub(crate) way: Way,
    /// Its variables or its headers, with the values of their secrets.
    pub(crate) values: BTreeMap<String, String>,
}

pub(crate) struct Connection {
    pub(crate) name: String,
    pub(crate) tools: Vec<Tool>,
    service: RunningService<RoleClient, ()>,
    /// Dropping it ends the server.
    _process: Option<Process>,
}

fn unusable(name: &str, problem: impl std::fmt::Display) -> Ending {
    let cause =
        format!("The MCP server `{name}` {problem}. Fix it, or take it out of `adapterConfig.mcpServers`.");
    Ending::Unusable(RunError::MissingProgram, cause)
}

pub(crate) fn http_transport(
    url: &str,
    headers: &BTreeMap<String, String>,
) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
    let header = |(name, value): (&String, &String)| Some((name.parse().ok()?, value.trim().parse().ok()?));
    let headers: Option<HashMap<_, _>> = headers.iter().map(header).collect();
    let config = StreamableHttpClientTransportConfig::with_uri(url)
        .custom_headers(headers.ok_or("a header is not one line of ASCII")?);
    Ok(StreamableHttpClientTransport::with_client(network::client_for(url)?, config))
}

/// Finds their programs, and lets the sandbox read those.
pub(crate) fn granted(
    config: &Program,
    secrets: Secrets,
    environment: &Environment,
    workspace: &mut Workspace,
) -> Step<Vec<Server>> {
    let mut servers = Vec::new();
    for (name, server) in &config.mcp_servers {
        let (way, settings) = match server {
            McpServer::Http { url, headers } => (Way::Url(url.clone()), headers),
            McpServer::Stdio { command, args, env } => {
                let missing = || {
                    unusable(
                        name,
                        format_args!("has the command `{command}`, which was not found on the worker"),
                    )
                };
                let file = program::find(command, config, environment).ok_or_else(missing)?;
                workspace.confinement.grant([Grant::read(installation_of(&file))]);
                (Way::Command(file, args.clone()), env)
            }
        };
        let values = settings.iter().map(|(key, setting)| Ok((key.clone(), secrets.value(setting)?)));
        servers.push(Server { name: name.clone(), way, values: values.collect::<Step<_>>()? });
    }
    Ok(servers)
}

impl Server {
    /// Each of its `values`, after the variable that carries it to a program, so that none is in an argument or a file.
    pub(crate) fn carried(&self) -> impl Iterator<Item = (String, &String, &String)> {
        let name: String = self.name.bytes().map(|byte| format!("{byte:X}")).collect();
        self.values
            .iter()
            .enumerate()
            .map(move |(place, (key, value))| (format!("PAPERCLIP_MCP_{name}_{place}"), key, value))
    }

    pub(crate) async fn connect(
        &self,
        context: &Context,
        config: &Program,
        workspace: &Workspace<'_>,
        environment: &Environment,
    ) -> Step<Connection> {
        let (patience, mut complaint) = (PATIENCE.min(config.timeout), Vec::new());
        let mut stderr = None;
        let connecting = async {
            let (service, process) = match &self.way {
                Way::Url(url) => (().serve(http_transport(url, &self.values)?).await, None),
                Way::Command(file, args) => {
                    let mut environment = environment.clone();
                    environment.retain(|name, _| !name.to_string_lossy().starts_with("PAPERCLIP_"));
                    environment.extend(self.values.iter().map(|(name, value)| (name.into(), value.into())));
                    let program = paperclip_sandbox::Program {
                        file: file.clone(),
                        args: args.clone(),
                        cwd: workspace.cwd.clone(),
                        environment,
                        has_stdin: true,
                    };
                    let started =
                        context.machine.sandbox.start(program, workspace.confinement.bounds.clone()).await;
                    let mut process = started.map_err(|error| error.to_string())?;
                    stderr = process.stderr.take();
                    let pipes = process.stdout.take().zip(process.stdin.take()).ok_or("it has no pipes")?;
                    (().serve(pipes).await, Some(process))
                }
            };
            let service = service.map_err(|error| error.to_string())?;
            let tools = service.list_all_tools().await.map_err(|error| error.to_string())?;
            Ok::<_, String>(Connection { name: self.name.clone(), tools, service, _process: process })
        };
        let connected = context
            .stop
            .run_until_cancelled(timeout(patience, Box::pin(connecting)))
            .await
            .ok_or(Ending::Interrupted)?;
        let problem = match connected {
            Ok(Ok(connection)) => {
                // A server that nobody listens to would stop at a full pipe.
                tokio::spawn(async move { tokio::io::copy(&mut stderr?, &mut tokio::io::sink()).await.ok() });
                return Ok(connection);
            }
            Ok(Err(error)) => format!("could not be used: {}", excerpt(&error, 300)),
            Err(_) => format!("did not answer within {} s", patience.as_secs()),
        };
        if let Some(stderr) = stderr {
            timeout(Duration::from_secs(1), stderr.take(64 * 1024).read_to_end(&mut complaint)).await.ok();
            context.remark(String::from_utf8_lossy(&complaint));
        }
        Err(unusable(&self.name, problem))
    }
}

impl Connection {
    /// Either way it is for a model to read.
    pub(crate) async fn call(
        &self,
        tool: &str,
        arguments: Object,
        limit: Duration,
    ) -> Result<String, String> {
        let call =
            self.service.call_tool(CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments));
        let late = |_| format!("The MCP server `{}` did not answer within {} s.", self.name, limit.as_secs());
        let result = timeout(limit, call)
            .await
            .map_err(late)?
            .map_err(|error| format!("The MCP server `{}` failed: {error}.", self.name))?;
        let parts = result
            .content
            .iter()
            .map(|part| part.as_text().map_or("(This part is not text.)", |part| &part.text));
        let text = match (parts.collect::<Vec<_>>().join("\n"), &result.structured_content) {
            (text, Some(data)) if text.is_empty() => data.to_string(),
            (text, _) => text,
        };
        let text = excerpt(&text, MAX_ANSWER_CHARS);
        if result.is_error == Some(true) { Err(text) } else { Ok(text) }
    }
}
