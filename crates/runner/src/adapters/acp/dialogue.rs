//! What is asked of an ACP agent in one run, in order.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    AuthenticateRequest, ContentBlock, EnvVariable, HttpHeader, Implementation, InitializeRequest,
    InitializeResponse, LoadSessionRequest, McpServer, McpServerHttp, McpServerStdio, NewSessionRequest,
    PromptRequest, Result, ResumeSessionRequest, SessionConfigOption, SessionConfigOptionCategory,
    SessionConfigValueId, SessionId, SetSessionConfigOptionRequest, StopReason, TextContent,
};
use agent_client_protocol::{Agent, Error, ErrorCode};
use paperclip_core::control::agents::adapter::{AcpConfig, OWN_SERVER};
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{RunError, Tokens, Uuid};
use paperclip_protocol::Prompt;
use tokio::time::{sleep, timeout};

use super::presets::method_of_login;
use super::updates::Updates;
use crate::adapters::MAX_REMINDERS;
use crate::adapters::complaint::Complaint;
use crate::adapters::session::Signal;
use crate::adapters::stage::Stage;
use crate::bridge;
use crate::duty::{Step, lock};
use crate::mcp::{Server, Way};

/// For its first answer, and again for its session. Some programs install parts of themselves first.
const PATIENCE: Duration = Duration::from_secs(120);

/// Some programs go on replaying a conversation after they have said that it is loaded.
const QUIET: Duration = Duration::from_millis(300);

pub(super) type Connection = ConnectionTo<Agent>;

#[derive(Default)]
pub(super) struct TurnState {
    pub(super) has_answered: bool,
    /// Whether a turn has begun whose tokens have not been told.
    pub(super) is_spend_unknown: bool,
    pub(super) verdict: Option<Ending>,
}

pub(super) struct Dialogue<'a, 'b> {
    pub(super) config: &'a AcpConfig,
    pub(super) stage: &'a Stage<'a>,
    pub(super) model: &'a str,
    pub(super) prompt: Prompt,
    pub(super) updates: &'a Mutex<Updates<'b>>,
    pub(super) progress: &'a Mutex<TurnState>,
}

fn attached(Server { name, way, values }: Server) -> McpServer {
    let values = values.into_iter();
    match way {
        Way::Url(url) => McpServer::Http(
            McpServerHttp::new(name, url)
                .headers(values.map(|(name, value)| HttpHeader::new(name, value)).collect()),
        ),
        Way::Command(file, args) => McpServer::Stdio(
            McpServerStdio::new(name, file)
                .args(args)
                .env(values.map(|(name, value)| EnvVariable::new(name, value)).collect()),
        ),
    }
}

impl Dialogue<'_, '_> {
    pub(super) async fn hold(&self, agent: Connection) -> Step<Ending> {
        let late = |_| {
            Ending::Failed(format!("{} did not open a session within two minutes.", self.config.preset.name))
        };
        let hello = InitializeRequest::new(ProtocolVersion::V1)
            .client_info(Implementation::new("paperclip", env!("CARGO_PKG_VERSION")));
        let about = timeout(PATIENCE, agent.send_request(hello).block_task())
            .await
            .map_err(late)?
            .map_err(|error| self.ending(error))?;
        lock(self.progress).has_answered = true;
        let (session, is_resumed) = timeout(PATIENCE, self.open(&agent, &about)).await.map_err(late)??;
        match self.work(&agent, &session).await? {
            Ending::ContextFull if is_resumed => {
                self.stage.context.remark("Its earlier conversation is too long, so it starts afresh.");
                self.work(&agent, &self.begin(&agent, &about).await?).await
            }
            ending => Ok(ending),
        }
    }

    fn servers(&self, about: &InitializeResponse) -> Vec<McpServer> {
        let context = self.stage.context;
        let own = Server {
            name: OWN_SERVER.to_owned(),
            way: Way::Url(context.machine.mcp_url_for_a_model()),
            values: BTreeMap::from([("Authorization".to_owned(), format!("Bearer {}", context.claim.token))]),
        };
        let bridge = std::env::current_exe().ok().filter(|_| !about.agent_capabilities.mcp_capabilities.http);
        let reachable =
            |server| if let Some(binary) = &bridge { bridge::over_stdio(server, binary) } else { server };
        [own].into_iter().chain(self.stage.servers.clone()).map(reachable).map(attached).collect()
    }

    /// With whether it is the earlier one.
    async fn open(&self, agent: &Connection, about: &InitializeResponse) -> Step<(SessionId, bool)> {
        let earlier = lock(self.updates).session.state.clone().map(SessionId::new);
        if let Some(id) = earlier {
            let resume = || self.resume(agent, about, &id);
            match self.signed_in(agent, resume).await {
                Ok(options) => return self.choose_model(agent, &id, options).await.map(|()| (id, true)),
                Err(_) => self.stage.context.remark("Its earlier conversation is gone, so it starts afresh."),
            }
        }
        Ok((self.begin(agent, about).await?, false))
    }

    async fn resume(
        &self,
        agent: &Connection,
        about: &InitializeResponse,
        id: &SessionId,
    ) -> Result<Option<Vec<SessionConfigOption>>, Error> {
        let (cwd, servers, can) = (&self.stage.workspace.cwd, self.servers(about), &about.agent_capabilities);
        if can.session_capabilities.resume.is_some() {
            let request = ResumeSessionRequest::new(id.clone(), cwd).mcp_servers(servers);
            return Ok(agent.send_request(request).block_task().await?.config_options);
        }
        can.load_session.then_some(()).ok_or_else(Error::method_not_found)?;
        let loaded = agent
            .send_request(LoadSessionRequest::new(id.clone(), cwd).mcp_servers(servers))
            .block_task()
            .await?;
        while lock(self.updates).heard_at.elapsed() < QUIET {
            sleep(QUIET).await;
        }
        Ok(loaded.config_options)
    }

    async fn begin(&self, agent: &Connection, about: &InitializeResponse) -> Step<SessionId> {
        let request = NewSessionRequest::new(&self.stage.workspace.cwd).mcp_servers(self.servers(about));
        let begun = self
            .signed_in(agent, || agent.send_request(request.clone()).block_task())
            .await
            .map_err(|error| self.ending(error))?;
        {
            let session = &mut lock(self.updates).session;
            session.state = Some(begun.session_id.to_string());
            session.apply(Signal::Started(Uuid::now_v7()));
        }
        self.choose_model(agent, &begun.session_id, begun.config_options).await.map(|()| begun.session_id)
    }

    /// No way to sign in is guessed, since most of them wait for a person.
    async fn signed_in<T, F: Future<Output = Result<T, Error>>>(
        &self,
        agent: &Connection,
        call: impl Fn() -> F,
    ) -> Result<T, Error> {
        let of_login = method_of_login(self.config.preset).filter(|_| self.stage.login().is_some());
        match (call().await, self.config.auth_method.as_deref().or(of_login)) {
            (Err(error), Some(method)) if error.code == ErrorCode::AUTH_REQUIRED => {
                agent.send_request(AuthenticateRequest::new(method.to_owned())).block_task().await?;
                call().await
            }
            (answer, _) => answer,
        }
    }

    async fn choose_model(
        &self,
        agent: &Connection,
        id: &SessionId,
        options: Option<Vec<SessionConfigOption>>,
    ) -> Step<()> {
        let Some(model) = self.config.model.clone().filter(|_| self.config.preset.model_flag.is_none())
        else {
            return Ok(());
        };
        let refused = |problem: &str| {
            let cause = format!(
                "{} does not take the model `{model}`: {problem}. Correct `adapterConfig.model`, or leave it out.",
                self.config.preset.name
            );
            Ending::Unusable(RunError::MissingProgram, cause)
        };
        let option = options
            .into_iter()
            .flatten()
            .find(|option| option.category == Some(SessionConfigOptionCategory::Model));
        let option = option.ok_or_else(|| refused("it offers no choice"))?;
        let request = SetSessionConfigOptionRequest::new(
            id.clone(),
            option.id,
            SessionConfigValueId::new(model.clone()),
        );
        agent.send_request(request).block_task().await.map(drop).map_err(|error| refused(&error.message))
    }

    async fn work(&self, agent: &Connection, session: &SessionId) -> Step<Ending> {
        let (context, mut text) = (self.stage.context, self.prompt.whole());
        for reminders in 0.. {
            let ending = self.turn(agent, session, text).await;
            if ending != Ending::Finished || reminders == MAX_REMINDERS {
                return Ok(ending);
            }
            let Some(reminder) = context.reminder().await? else { break };
            if !context.ask(|| context.report()).await?.may_go_on {
                return Ok(Ending::Interrupted);
            }
            context.remark(format_args!("It is told: {}", reminder.text));
            text = reminder.text;
        }
        Ok(Ending::Finished)
    }

    async fn turn(&self, agent: &Connection, session: &SessionId, text: String) -> Ending {
        lock(self.updates).is_prompted = true;
        let was_unknown = std::mem::replace(&mut lock(self.progress).is_spend_unknown, true);
        let request = PromptRequest::new(session.clone(), vec![ContentBlock::Text(TextContent::new(text))]);
        let answer = match agent.send_request(request).block_task().await {
            Ok(answer) => answer,
            Err(error) => return self.ending(error),
        };
        let mut updates = lock(self.updates);
        updates.end_text();
        if let Some(usage) =
            answer.usage.filter(|_| self.config.preset.counts_tokens && !updates.has_told_cost)
        {
            let count = |tokens: Option<u64>| tokens.unwrap_or(0).try_into().unwrap_or(u32::MAX);
            let output = usage.output_tokens.max(usage.total_tokens.saturating_sub(usage.input_tokens));
            let tokens = Tokens::of_prompt(
                count(Some(usage.input_tokens)),
                count(usage.cached_read_tokens),
                count(usage.cached_write_tokens),
                count(Some(output)),
            );
            updates.session.apply(Signal::Call {
                id: Uuid::now_v7().to_string(),
                model: self.model.to_owned(),
                tokens,
            });
            lock(self.progress).is_spend_unknown = was_unknown;
        }
        match answer.stop_reason {
            StopReason::EndTurn => Ending::Finished,
            StopReason::MaxTokens => Ending::ContextFull,
            StopReason::MaxTurnRequests => Ending::TurnLimit,
            StopReason::Refusal => Ending::Failed("The model declined the task.".to_owned()),
            _ => Ending::Failed(format!("{} gave up its turn.", self.config.preset.name)),
        }
    }

    fn ending(&self, error: Error) -> Ending {
        let (name, details) =
            (self.config.preset.name, error.data.map(|data| format!(" {data}")).unwrap_or_default());
        let words = format!("{}{details}", error.message);
        let by_code = match error.code.value() {
            _ if error.code == ErrorCode::AUTH_REQUIRED => Some(Complaint::NoLogin),
            401 | 403 => Some(Complaint::NoLogin),
            429 => Some(Complaint::Limited(None)),
            _ => None,
        };
        match by_code.or_else(|| Complaint::of(&words)) {
            Some(Complaint::NoLogin) => Ending::Unusable(
                RunError::MissingCredential,
                format!(
                    "{name} has no login, or its key is refused. Give it a key in `adapterConfig.env`, or log in with it on the worker. It says: {words}"
                ),
            ),
            Some(Complaint::NoCredit) => {
                Ending::OutOfCredit(format!("{name} is refused for want of credit. Add some to the account."))
            }
            Some(Complaint::Limited(wait)) => Ending::rate_limited(wait),
            Some(Complaint::ContextFull) => Ending::ContextFull,
            None => Ending::Failed(format!("{name} failed: {words}")),
        }
    }
}
