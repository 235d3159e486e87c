//! All that a model can call in one run: Paperclip's tools, its files, and its MCP servers.

use std::path::PathBuf;

use paperclip_core::control::agents::adapter::LlmConfig;
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{Entry, Object, Sandbox, Subject, excerpt};
use paperclip_protocol::{Surroundings, ToolAnswer, ToolCall, ToolOffer};

use super::exchange::Call;
use super::files::{self, FileCall};
use crate::context::{Context, Secrets};
use crate::duty::Step;
use crate::environment::{self, Environment};
use crate::workspace::{Reading, Workspace, files_of};
use crate::{mcp, skills};

/// What providers take.
const MAX_NAME: usize = 64;
const MAX_DESCRIPTION: usize = 1000;

pub(super) struct Toolbox<'a> {
    context: &'a Context,
    config: &'a LlmConfig,
    environment: Environment,
    /// Without `has_shell`, it is only for MCP servers to run in.
    workspace: Option<Workspace<'a>>,
    has_shell: bool,
    temporary: Option<PathBuf>,
    reading: Option<Reading<'a>>,
    servers: Vec<mcp::Connection>,
    calls_made: u32,
}

fn offered_name(server: &str, tool: &str) -> String {
    let name = format!("{server}__{tool}");
    name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).take(MAX_NAME).collect()
}

impl<'a> Toolbox<'a> {
    /// Call [`Self::connect`] next, and [`Self::close`] in any case.
    pub(super) async fn open(
        config: &'a LlmConfig,
        context: &'a Context,
        secrets: Secrets<'_>,
    ) -> Step<Self> {
        let mut files = files_of(context).await?;
        // A plan or a decision needs no folder, and each tool is paid for in every call.
        let needs_shell = context.claim.has_files
            && (files.is_some() || matches!(context.claim.subject, Subject::Issue(_) | Subject::Agent));
        let has_shell =
            needs_shell && (context.machine.sandbox.can_confine() || context.owner.sandbox == Sandbox::Off);
        if needs_shell && !has_shell {
            context.remark("This machine cannot keep a sandbox, so the model gets no shell. To give it one anyway, set its `sandbox` to `off`.");
        }
        let reading = files.take_if(|_| !has_shell).map(|files| Reading::new(context, files));
        let (program, mut environment) =
            (&config.program, environment::of_run(context, &config.program, secrets, &[])?);
        let workspace = match has_shell || !program.mcp_servers.is_empty() {
            true => Some(
                Box::pin(Workspace::with(files, context, program, "/bin/sh".as_ref(), &mut environment))
                    .await?,
            ),
            false => None,
        };
        Ok(Self {
            context,
            config,
            environment,
            workspace,
            has_shell,
            temporary: None,
            reading,
            servers: Vec::new(),
            calls_made: 0,
        })
    }

    pub(super) async fn connect(&mut self, secrets: Secrets<'_>) -> Step<()> {
        let (Some(workspace), program) = (&mut self.workspace, &self.config.program) else { return Ok(()) };
        if self.has_shell {
            self.temporary = workspace.confinement.share_temporary(self.context).await?;
            skills::lay_out(self.context, workspace, &mut self.environment, skills::USUAL_FOLDER).await?;
        }
        for server in mcp::granted(program, secrets, &self.environment, workspace)? {
            self.servers.push(server.connect(self.context, program, workspace, &self.environment).await?);
        }
        Ok(())
    }

    pub(super) fn surroundings(&self) -> Surroundings {
        let own = self.workspace.as_ref().filter(|_| self.has_shell).map(Workspace::surroundings);
        own.or_else(|| self.reading.as_ref().map(Reading::surroundings)).unwrap_or_default()
    }

    fn file_offers(&self) -> impl Iterator<Item = ToolOffer> {
        files::offers()
            .into_iter()
            .filter(|offer| self.has_shell || (self.reading.is_some() && offer.name == files::READ_FILE))
    }

    /// Besides Paperclip's own.
    pub(super) fn offers(&self) -> impl Iterator<Item = ToolOffer> {
        let of_servers = self.servers.iter().flat_map(|server| {
            server.tools.iter().map(|tool| ToolOffer {
                name: offered_name(&server.name, &tool.name),
                description: excerpt(tool.description.as_deref().unwrap_or_default(), MAX_DESCRIPTION),
                schema: Object::clone(&tool.input_schema),
            })
        });
        self.file_offers().chain(of_servers)
    }

    pub(super) async fn call(&mut self, Call { id, name, arguments }: &Call) -> Step<ToolAnswer> {
        let context = self.context;
        context.transcribe(Entry::ToolCall { id: id.clone(), name: name.clone(), input: arguments.clone() });
        let answer = match self.call_here(name, arguments).await? {
            Some(answer) => ToolAnswer::of(
                answer.map(|text| context.redacted(&text)).map_err(|text| context.redacted(&text)),
            ),
            None => {
                self.calls_made += 1;
                // No call may hold a NUL, and no tool's name does.
                let (name, arguments) = (name.replace('\0', ""), arguments.replace('\0', "\\u0000"));
                let call = ToolCall { run: context.run, number: self.calls_made, name, arguments };
                context.ask(|| context.link.call_tool(call.clone())).await?
            }
        };
        context.transcribe(Entry::answer(id.clone(), answer.text.clone(), answer.failed));
        Ok(answer)
    }

    /// None for a tool that is not the worker's.
    async fn call_here(&mut self, name: &str, arguments: &str) -> Step<Option<Result<String, String>>> {
        let arguments = || {
            serde_json::from_str::<Object>(arguments)
                .map_err(|_| "The arguments must be one JSON object. Call the tool again.".to_owned())
        };
        for server in &self.servers {
            if let Some(tool) =
                server.tools.iter().find(|tool| offered_name(&server.name, &tool.name) == name)
            {
                return Ok(Some(
                    async { server.call(&tool.name, arguments()?, self.config.request_timeout).await }.await,
                ));
            }
        }
        if self.file_offers().all(|offer| offer.name != name) {
            return Ok(None);
        }
        Ok(Some(
            match (
                arguments().and_then(|arguments| FileCall::parse(name, arguments)),
                &mut self.reading,
                &self.workspace,
            ) {
                (Err(misfit), ..) => Err(misfit),
                (Ok(FileCall::ReadFile(input)), Some(reading), _) => reading.call(input).await?,
                (Ok(call), _, Some(workspace)) => {
                    call.make(&workspace.shell(self.context, &self.environment)).await
                }
                (Ok(_), ..) => return Ok(None),
            },
        ))
    }

    pub(super) async fn close(self, ending: Step<Ending>) -> Step<Ending> {
        drop(self.servers);
        let ending = match self.workspace {
            Some(workspace) => workspace.close(ending).await,
            None => ending,
        };
        // Only now, since a file to be attached may lie there.
        if let Some(folder) = self.temporary {
            tokio::task::spawn_blocking(|| std::fs::remove_dir_all(folder));
        }
        ending
    }
}
