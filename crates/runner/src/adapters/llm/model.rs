//! One model at one server.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use paperclip_core::control::agents::adapter::{LlmConfig, Provider};
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{BillingType, RunError, Usage, excerpt};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder, Url};
use serde_json::{Value, json};

use super::chat::Server;
use super::exchange::{Listener, Reply, Request, Used};
use super::trouble::{Trouble, failed, patiently};
use super::{anthropic, chat, responses, streaming, variable};
use crate::context::Secrets;
use crate::duty::{Step, lock};
use crate::network::{retry_after, with_cause};

const NO_KEY: &str = "It has no model to call. Give it `adapterConfig.apiKey`, or `adapterConfig.baseUrl` for a local server. The secret ANTHROPIC_API_KEY or OPENAI_API_KEY serves every agent that has neither.";

pub(super) const MAX_REPLY_BYTES: usize = 16 * 1024 * 1024;

/// A briefing with a task in it, one file and an answer do not fit in less.
const LEAST_CONTEXT: u32 = 8192;

/// What the oldest of Anthropic's models can write.
const MODEST_OUTPUT: u32 = 4096;

/// In parameters, as llama.cpp lists them.
const SMALL: u64 = 7_000_000_000;

/// The local models that have had to be reminded to call a tool, by address and name.
static LED: Mutex<BTreeMap<(String, String), Server>> = Mutex::new(BTreeMap::new());

pub(super) struct Model {
    pub(super) name: String,
    pub(super) is_small: bool,
    provider: Provider,
    base_url: String,
    key: Option<String>,
    http: Client,
    limit: Duration,
    /// Known from its address, or from its first answer.
    server: OnceLock<Server>,
}

/// Says what to do about a context that is too small.
pub(super) fn warning(context_tokens: u32) -> Option<String> {
    (context_tokens < LEAST_CONTEXT).then(|| {
        format!("The server gives the model a context of {context_tokens} tokens, and an agent needs {LEAST_CONTEXT} or more. Start Ollama with OLLAMA_CONTEXT_LENGTH=32768, or llama-server with `-c 32768`.")
    })
}

impl Model {
    /// `conceal` is told the key, which may come from the worker's environment.
    pub(super) async fn find(
        config: &LlmConfig,
        http: impl FnOnce(&str) -> Result<Client, String>,
        secrets: Secrets<'_>,
        conceal: impl FnOnce(Option<&str>),
    ) -> Step<Self> {
        let key = config.api_key.as_ref().map(|key| secrets.value(key)).transpose()?;
        let found = config.endpoint(key, |name| secrets.named(name).or_else(|| variable(name)));
        let found = found.ok_or_else(|| Ending::Unusable(RunError::MissingCredential, NO_KEY.to_owned()))?;
        conceal(found.key.as_deref());
        let mut model = Self {
            name: found.model.unwrap_or_default(),
            is_small: false,
            provider: found.provider,
            http: http(&found.base_url).map_err(Ending::Failed)?,
            base_url: found.base_url,
            key: found.key,
            limit: config.request_timeout,
            server: OnceLock::new(),
        };
        if [".openai.com", ".azure.com"].iter().any(|end| model.host().ends_with(end)) {
            model.server = Server::OpenAi.into();
        }
        if model.name.is_empty() {
            model.name = model.only_model().await?;
        }
        if let Some(&server) = lock(&LED).get(&model.place()) {
            model.server = server.into();
        }
        Ok(model)
    }

    fn place(&self) -> (String, String) {
        (self.base_url.clone(), self.name.clone())
    }

    /// Whether it has to make a call for as long as its job is undone.
    pub(super) fn is_led(&self) -> bool {
        self.is_small || lock(&LED).contains_key(&self.place())
    }

    /// From now on, and in this worker's later runs, if its server can keep it to a format.
    pub(super) fn lead(&self) {
        if let Some(&server @ (Server::Ollama | Server::LlamaCpp)) = self.server.get() {
            lock(&LED).insert(self.place(), server);
        }
    }

    /// A conversation can go on only where it began.
    pub(super) fn identity(&self) -> String {
        format!("{} {} {}", self.provider, self.host(), self.name)
    }

    fn host(&self) -> String {
        Url::parse(&self.base_url).ok().and_then(|url| Some(url.host_str()?.to_owned())).unwrap_or_default()
    }

    /// Choosing among several could choose a dear one.
    async fn only_model(&mut self) -> Step<String> {
        let list =
            patiently(self.limit, || self.send(self.http.get(format!("{}models", self.base_url)), None))
                .await
                .map_err(Trouble::ending)?;
        if let Some(server) = Server::known_by(&list) {
            self.server.get_or_init(|| server);
        }
        let listed: Vec<_> =
            list["data"].as_array().into_iter().flatten().filter_map(|model| model["id"].as_str()).collect();
        if let [only] = listed[..] {
            self.is_small =
                list["data"][0]["meta"]["n_params"].as_u64().is_some_and(|parameters| parameters < SMALL);
            return Ok(only.to_owned());
        }
        let choices = if listed.is_empty() { "none".to_owned() } else { excerpt(&listed.join(", "), 300) };
        Err(Ending::Unusable(
            RunError::MissingProgram,
            format!("Set `adapterConfig.model`. The server lists these: {choices}."),
        ))
    }

    async fn send(&self, request: RequestBuilder, listener: Option<Listener<'_>>) -> Result<Value, Trouble> {
        // A local server wants no key, and takes any.
        let key = self.key.as_deref().unwrap_or("none").trim();
        let request = match self.provider {
            Provider::Anthropic => request.header("x-api-key", key).header("anthropic-version", "2023-06-01"),
            Provider::OpenAi | Provider::OpenAiResponses => request.bearer_auth(key),
        };
        let unreachable = |error| {
            Trouble::Passing(failed(format_args!(
                "cannot be reached: {}. Check `adapterConfig.baseUrl`, and that it is running.",
                with_cause(error)
            )))
        };
        let (mut response, mut bytes) = (request.send().await.map_err(unreachable)?, Vec::new());
        if let Some(listener) = listener.filter(|_| streaming::is_stream(&response)) {
            return Ok(streaming::gather(response, self.provider, listener).await);
        }
        while let Some(piece) = response.chunk().await.map_err(unreachable)? {
            bytes.extend(piece);
            if bytes.len() > MAX_REPLY_BYTES {
                return Err(Trouble::Lasting(failed(
                    "answered with more than 16 MiB. Check `adapterConfig.baseUrl`.",
                )));
            }
        }
        if !response.status().is_success() {
            return Err(Trouble::of(
                response.status().as_u16(),
                &String::from_utf8_lossy(&bytes),
                retry_after(response.headers()),
            ));
        }
        serde_json::from_slice(&bytes).map_err(|_| {
            Trouble::Passing(failed(
                "answered with something other than JSON. Check `adapterConfig.baseUrl`.",
            ))
        })
    }

    /// `charge` is told what each answer has used, whether or not it is of any use.
    async fn post(&self, request: &Request<'_>, charge: &impl Fn(Usage)) -> Result<Value, Trouble> {
        let (path, mut body) = match self.provider {
            Provider::Anthropic => ("messages", anthropic::body(request, &self.name)),
            Provider::OpenAi => (
                "chat/completions",
                chat::body(request, &self.name, *self.server.get().unwrap_or(&Server::Other)),
            ),
            Provider::OpenAiResponses => ("responses", responses::body(request, &self.name)),
        };
        if request.listener.is_some() {
            body["stream"] = json!(true);
            if self.provider == Provider::OpenAi {
                body["stream_options"] = json!({"include_usage": true});
            }
        }
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        let call = || async {
            let post =
                self.http.post(format!("{}{path}", self.base_url)).header(CONTENT_TYPE, "application/json");
            let answer = self.send(post.body(body.to_string()), request.listener).await?;
            let (trouble, is_anthropic, used) =
                (Trouble::within(&answer), self.provider == Provider::Anthropic, Used::of(&answer));
            if trouble.is_none() || answer["usage"].is_object() {
                charge(Usage {
                    provider: if is_anthropic { "anthropic" } else { "openai" }.to_owned(),
                    model: self.name.clone(),
                    billing_type: BillingType::MeteredApi,
                    tokens: used.tokens(is_anthropic),
                    cost_cents: used.cost(),
                });
            }
            trouble.map_or(Ok(answer), Err)
        };
        patiently(self.limit, call).await
    }

    pub(super) async fn ask(&self, request: &Request<'_>, charge: impl Fn(Usage)) -> Result<Reply, Trouble> {
        let body = match self.post(request, &charge).await {
            // Not every server can require a call, and Claude cannot while it thinks.
            Err(Trouble::Misfit(_)) if request.must_call => {
                self.post(&Request { must_call: false, ..request.clone() }, &charge).await
            }
            Err(Trouble::Misfit(words))
                if self.provider == Provider::Anthropic
                    && request.max_output_tokens.is_none()
                    && words.contains("max_tokens") =>
            {
                self.post(&Request { max_output_tokens: Some(MODEST_OUTPUT), ..request.clone() }, &charge)
                    .await
            }
            // Not every server streams, or streams with tools, or for every account.
            Err(Trouble::Misfit(_)) if request.listener.is_some() => {
                self.post(&Request { listener: None, ..request.clone() }, &charge).await
            }
            body => body,
        }?;
        let reply = match self.provider {
            Provider::Anthropic => anthropic::reply(&body),
            Provider::OpenAi => chat::reply(&body, &request.tools),
            Provider::OpenAiResponses => responses::reply(&body),
        };
        self.server.get_or_init(|| Server::known_by(&body).unwrap_or(Server::Other));
        reply.ok_or_else(|| Trouble::Garbled(body.to_string()))
    }

    async fn about(&self, path: &str) -> Option<Value> {
        let url = format!("{}/{path}", self.base_url.trim_end_matches("/v1/"));
        tokio::time::timeout(Duration::from_secs(5), self.send(self.http.get(url), None)).await.ok()?.ok()
    }

    /// Ollama and llama.cpp can be asked, once they have replied. Ollama drops what does not fit, and says nothing.
    pub(super) async fn context_tokens(&self) -> Option<u32> {
        let tokens = match self.server.get()? {
            Server::Ollama => {
                let loaded = self.about("api/ps").await?;
                let is_ours = |model: &&Value| {
                    model["name"]
                        .as_str()
                        .is_some_and(|name| name == self.name || name == format!("{}:latest", self.name))
                };
                loaded["models"].as_array()?.iter().find(is_ours)?["context_length"].as_u64()
            }
            Server::LlamaCpp => self.about("props").await?["default_generation_settings"]["n_ctx"].as_u64(),
            Server::OpenAi | Server::Other => None,
        };
        tokens?.try_into().ok().filter(|&tokens| tokens > 0)
    }
}
