//! The `llm` adapter: our own tool loop, for any model behind an OpenAI-compatible or Anthropic API.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use genai::adapter::AdapterKind;
use genai::chat::{
    CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatResponse, MessageContent, Tool, ToolCall,
    ToolResponse,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, Error, ModelIden, ServiceTarget, webc};
use paperclip_core::control::agents::adapter::{LlmConfig, Provider};
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{BillingType, Entry, RunError, Tokens, Usage, excerpt};
use paperclip_protocol::{Supplies, ToolAnswer};
use serde_json::Value;

use crate::context::{Context, Secrets};
use crate::duty::Step;
use crate::network::{retry_after, with_cause};
use crate::workspace::Reading;

const NO_KEY: &str = "It has no model to call. Give it `adapterConfig.apiKey`, or `adapterConfig.baseUrl` for a local server. The secret ANTHROPIC_API_KEY or OPENAI_API_KEY serves every agent that has neither.";
const GARBLED: &str = "Your last reply could not be read, and nothing in it was done. The arguments of a tool call must be one JSON object. Try again.";

/// A longer wait gives up the run's slot, and with it the conversation.
const LONGEST_WAIT: Duration = Duration::from_secs(65);

/// From the worker's environment.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(super) async fn run(config: &LlmConfig, context: &Context, supplies: &Supplies) -> Step<Ending> {
    let conversation = async {
        let http = context.machine.http().map_err(Ending::Failed)?;
        let (client, target, provider) =
            find(config, http, Secrets::of(supplies), |key| context.conceal(key)).await?;
        Model { config, context, client, target, provider }.converse().await
    };
    context.within(config.timeout, conversation).await
}

/// Has the model say a word, and returns its name.
pub(super) async fn greet(
    config: &LlmConfig,
    http: reqwest::Client,
    secrets: Secrets<'_>,
    conceal: impl FnOnce(Option<&str>),
) -> Step<String> {
    let (client, target, _) = find(config, http, secrets, conceal).await?;
    let (name, options) = (
        target.model.model_name.to_string(),
        ChatOptions::default().with_max_tokens(16).with_capture_raw_body(true),
    );
    let reply = client.exec_chat(target, ChatRequest::from_user("Say OK."), Some(&options)).await;
    match reply.map_err(Trouble::from).and_then(checked) {
        Ok(_) => Ok(name),
        Err(Trouble::Passing(ending) | Trouble::Lasting(ending)) => Err(ending),
        Err(Trouble::Limited(asked)) => Err(Ending::rate_limited(asked)),
        Err(Trouble::Garbled(_)) => {
            Err(Ending::Failed("The reply could not be read. Check `provider`.".to_owned()))
        }
    }
}

/// Why a call brought no reply.
enum Trouble {
    /// The same call may work in a moment. If it never does, this is the end.
    Passing(Ending),
    /// A rate limit, with the wait that the provider asks for.
    Limited(Option<Duration>),
    Lasting(Ending),
    /// The provider answered, and this body is not a reply that can be acted on.
    Garbled(Box<Value>),
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        let failed = |cause: String| Ending::Failed(format!("The model's provider {cause}"));
        let unusable = |cause: &str| {
            Self::Lasting(Ending::Unusable(
                RunError::MissingCredential,
                format!("The model's provider {cause}"),
            ))
        };
        match error {
            Error::WebModelCall { webc_error, .. } | Error::WebAdapterCall { webc_error, .. } => {
                match webc_error {
                    webc::Error::ResponseFailedStatus { status, body, headers } => match status.as_u16() {
                        401 | 403 => unusable(
                            "refuses the key, or wants one. Enter one as `adapterConfig.apiKey`, or replace the secret that holds it.",
                        ),
                        code if code == 402
                            || body.contains("insufficient_quota")
                            || body.contains("credit balance") =>
                        {
                            unusable("refuses the call for want of credit. Add some to the account.")
                        }
                        429 | 529 => Self::Limited(retry_after(&headers)),
                        404 => Self::Lasting(failed(format!(
                            "answered {status}. Check `adapterConfig.baseUrl` and `model`. {body}"
                        ))),
                        408 | 500.. => Self::Passing(failed(format!("answered {status}: {body}"))),
                        _ => Self::Lasting(failed(format!("answered {status}: {body}"))),
                    },
                    webc::Error::Reqwest(error) => Self::Passing(failed(format!(
                        "cannot be reached: {}. Check `adapterConfig.baseUrl`, and that it is running.",
                        with_cause(error)
                    ))),
                    _ => Self::Passing(failed(
                        "answered with something other than JSON. Check `adapterConfig.baseUrl`.".to_owned(),
                    )),
                }
            }
            Error::ChatResponseGeneration { response_body, .. } => Self::Garbled(response_body),
            other => Self::Lasting(failed(format!("could not be called: {other}"))),
        }
    }
}

/// Tries a call again while its trouble may pass.
async fn patiently<T, F: Future<Output = Result<T, Error>>>(
    limit: Duration,
    call: impl Fn() -> F,
) -> Result<T, Trouble> {
    let hung = || {
        Trouble::Passing(Ending::Failed(
            "The model's provider did not answer within `requestTimeoutSec`.".to_owned(),
        ))
    };
    let attempt = || async { Ok(tokio::time::timeout(limit, call()).await.map_err(|_| hung())??) };
    let pause = |trouble: &Trouble, backoff: Option<Duration>| match trouble {
        // Most limits are for a minute, which two waits of this length outlast.
        Trouble::Limited(asked) => {
            backoff.map(|_| asked.unwrap_or(LONGEST_WAIT / 2)).filter(|&wait| wait <= LONGEST_WAIT)
        }
        Trouble::Passing(_) => backoff,
        _ => None,
    };
    attempt
        .retry(ExponentialBuilder::new().with_min_delay(Duration::from_millis(500)).with_max_times(2))
        .adjust(pause)
        .await
}

struct Model<'a> {
    config: &'a LlmConfig,
    context: &'a Context,
    client: Client,
    target: ServiceTarget,
    provider: Provider,
}

/// `conceal` is told the key, which may come from the worker's environment.
async fn find(
    config: &LlmConfig,
    http: reqwest::Client,
    secrets: Secrets<'_>,
    conceal: impl FnOnce(Option<&str>),
) -> Step<(Client, ServiceTarget, Provider)> {
    let key = config.api_key.as_ref().map(|key| secrets.value(key)).transpose()?;
    let found = config.endpoint(key, |name| secrets.named(name).or_else(|| variable(name)));
    let found = found.ok_or_else(|| Ending::Unusable(RunError::MissingCredential, NO_KEY.to_owned()))?;
    conceal(found.key.as_deref());
    let kind = match found.provider {
        Provider::Anthropic => AdapterKind::Anthropic,
        Provider::OpenAi => AdapterKind::OpenAI,
        Provider::OpenAiResponses => AdapterKind::OpenAIResp,
    };
    // A local server wants no key, and takes any.
    let auth = AuthData::from_single(found.key.as_deref().unwrap_or("none").trim());
    let endpoint = Endpoint::from_owned(found.base_url);
    let client = Client::builder().with_reqwest(http).build();
    let client = client.map_err(|error| Ending::Failed(error.to_string()))?;
    let model = match found.model {
        Some(model) => model,
        None => {
            let list = || client.all_model_names(kind, (endpoint.clone(), auth.clone()));
            match patiently(config.request_timeout, list).await {
                Err(Trouble::Passing(ending) | Trouble::Lasting(ending)) => return Err(ending),
                Err(Trouble::Limited(asked)) => return Err(Ending::rate_limited(asked)),
                listed => only_model(listed.unwrap_or_default())?,
            }
        }
    };
    let target = ServiceTarget { endpoint, auth, model: ModelIden::new(kind, model) };
    Ok((client, target, found.provider))
}

fn checked(reply: ChatResponse) -> Result<ChatResponse, Trouble> {
    // Some gateways report a failure with status 200.
    match reply.captured_raw_body.as_ref().and_then(|body| body.get("error")).filter(|error| !error.is_null())
    {
        Some(error) => Err(Trouble::Lasting(Ending::Failed(format!(
            "The model's provider answered with an error: {error}"
        )))),
        None if reply.content.is_empty() && reply.stop_reason.is_none() => {
            Err(Trouble::Garbled(reply.captured_raw_body.unwrap_or_default().into()))
        }
        None => Ok(reply),
    }
}

impl Model<'_> {
    async fn converse(&self) -> Step<Ending> {
        let mut files = Reading::of(self.context).await?;
        let prompt =
            self.context.prompt(files.as_ref().map(Reading::surroundings).unwrap_or_default(), true).await?;
        let tools = prompt.tools.into_iter().chain(files.as_ref().map(|_| Reading::offer())).map(|tool| {
            Tool::new(tool.name).with_description(tool.description).with_schema(tool.schema.into())
        });
        let mut request =
            ChatRequest::new(vec![ChatMessage::system(prompt.role), ChatMessage::user(prompt.briefing)])
                .with_tools(tools);
        let (mut garbled, mut calls_made) = (false, 0);
        for turn in 0..self.config.max_turns {
            // The gate has only just checked the budgets for the first call.
            if turn > 0 && !self.context.ask(|| self.context.report()).await?.may_go_on {
                return Ok(Ending::Interrupted);
            }
            let reply = match self.ask(&request).await {
                Ok(reply) => reply,
                Err(Trouble::Passing(ending) | Trouble::Lasting(ending)) => return Ok(ending),
                Err(Trouble::Limited(asked)) => return Ok(Ending::rate_limited(asked)),
                Err(Trouble::Garbled(body)) => {
                    self.charge(usage_of_garbled(&body));
                    self.context.remark(format_args!("This reply could not be read: {body}"));
                    if std::mem::replace(&mut garbled, true) {
                        return Ok(Ending::Failed(
                            "Two replies in a row from the model could not be read.".to_owned(),
                        ));
                    }
                    request.messages.push(ChatMessage::user(GARBLED));
                    continue;
                }
            };
            garbled = false;
            self.charge(reply.usage);
            let text = reply.content.joined_texts().filter(|text| !text.trim().is_empty());
            text.into_iter().for_each(|text| self.context.transcribe(Entry::Text { text }));
            let cut_short = reply.stop_reason.is_some_and(|reason| reason.is_max_tokens());
            let calls = reply.content.tool_calls();
            if calls.is_empty() {
                return Ok(Ending::Finished);
            }
            if cut_short {
                // The arguments of its last call may be cut short too.
                return Ok(Ending::Failed(
                    "The model's reply was cut short. Raise `maxOutputTokens`, or the server's context."
                        .to_owned(),
                ));
            }
            let mut answers = Vec::new();
            for call in calls {
                calls_made += 1;
                answers.push(ToolResponse::from_tool_call(
                    call,
                    self.call(call, calls_made, files.as_mut()).await?,
                ));
            }
            request.messages.push(ChatMessage::assistant(reply.content));
            request.messages.push(ChatMessage::tool(MessageContent::from_tool_responses(answers)));
        }
        Ok(Ending::TurnLimit)
    }

    async fn ask(&self, request: &ChatRequest) -> Result<ChatResponse, Trouble> {
        let mut options = ChatOptions::default().with_capture_raw_body(true);
        options.max_tokens = self.config.max_output_tokens;
        let mut request = request.clone();
        // The role is the same in the next run, and all of this in the next call. The others cache unasked.
        if self.provider == Provider::Anthropic
            && let [role, .., last] = &mut request.messages[..]
        {
            (role.options, last.options) =
                (Some(CacheControl::Ephemeral.into()), Some(CacheControl::Ephemeral.into()));
        }
        let call = || self.client.exec_chat(self.target.clone(), request.clone(), Some(&options));
        checked(patiently(self.config.request_timeout, call).await?)
    }

    async fn call(&self, call: &ToolCall, number: u32, files: Option<&mut Reading<'_>>) -> Step<String> {
        let ToolCall { call_id: id, fn_name: name, fn_arguments: arguments, .. } = call;
        self.context.transcribe(Entry::ToolCall {
            id: id.clone(),
            name: name.clone(),
            input: arguments.to_string(),
        });
        // No call may hold a NUL, and no tool's name does.
        let (context, name) = (self.context, name.replace('\0', ""));
        let call =
            paperclip_protocol::ToolCall { run: context.run, number, name, arguments: arguments.to_string() };
        let ToolAnswer { text, failed } = match files.filter(|_| call.name == Reading::TOOL) {
            Some(files) => files.call(arguments).await?,
            None => context.ask(|| context.link.call_tool(call.clone())).await?,
        };
        context.transcribe(Entry::answer(id.clone(), text.clone(), failed));
        Ok(text)
    }

    fn charge(&self, usage: genai::chat::Usage) {
        let count = |tokens: Option<i32>| tokens.unwrap_or(0).try_into().unwrap_or(0);
        let cache = usage.prompt_tokens_details.unwrap_or_default();
        let (read, written) = (count(cache.cached_tokens), count(cache.cache_creation_tokens));
        let tokens =
            Tokens::of_prompt(count(usage.prompt_tokens), read, written, count(usage.completion_tokens));
        if tokens == Tokens::default() {
            return self
                .context
                .remark("The provider did not say what this call used, so nothing is charged for it.");
        }
        self.context.transcribe(Entry::Usage(Usage {
            provider: if self.provider == Provider::Anthropic { "anthropic" } else { "openai" }.to_owned(),
            model: self.target.model.model_name.to_string(),
            billing_type: BillingType::MeteredApi,
            tokens,
            cost_cents: None,
        }));
    }
}

/// Under the names of any of the protocols.
fn usage_of_garbled(body: &Value) -> genai::chat::Usage {
    let count =
        |names: [&str; 2]| names.iter().find_map(|name| body["usage"][name].as_i64()?.try_into().ok());
    genai::chat::Usage {
        prompt_tokens: count(["prompt_tokens", "input_tokens"]),
        completion_tokens: count(["completion_tokens", "output_tokens"]),
        ..genai::chat::Usage::default()
    }
}

/// Choosing among several could choose a dear one.
fn only_model(listed: Vec<String>) -> Step<String> {
    <[String; 1]>::try_from(listed).map(|[only]| only).map_err(|listed| {
        let choices = if listed.is_empty() { "none".to_owned() } else { excerpt(&listed.join(", "), 300) };
        Ending::Unusable(
            RunError::MissingProgram,
            format!("Set `adapterConfig.model`. The server lists these: {choices}."),
        )
    })
}
