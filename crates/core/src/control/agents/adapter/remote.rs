//! The adapters that call a service.

use std::collections::BTreeMap;
use std::time::Duration;

use super::mcp;
use super::program::Program;
use super::settings::{Setting, Settings, check_headers, refuse};
use crate::control::{Decided, Object, seconds};

const DEFAULT_TURNS: u32 = 30;
const DEFAULT_REQUEST_SEC: u32 = 600;
const DEFAULT_LEASE_SEC: u32 = 300;

words! {
    /// The protocol that a model's server speaks.
    pub enum Provider {
        Anthropic = "anthropic",
        /// Chat Completions, as Ollama, llama.cpp and OpenRouter serve it too.
        OpenAi = "openai",
        OpenAiResponses = "openai_responses",
    }
}

impl Provider {
    pub fn key_variable(self) -> &'static str {
        if self == Self::Anthropic { "ANTHROPIC_API_KEY" } else { "OPENAI_API_KEY" }
    }

    pub(super) fn address_variable(self) -> &'static str {
        if self == Self::Anthropic { "ANTHROPIC_BASE_URL" } else { "OPENAI_BASE_URL" }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct LlmConfig {
    pub provider: Option<Provider>,
    pub base_url: Option<String>,
    pub api_key: Option<Setting>,
    pub model: Option<String>,
    pub max_turns: u32,
    pub max_output_tokens: Option<u32>,
    /// How many tokens the model can read at once, if its server is not to be asked.
    pub context_tokens: Option<u32>,
    pub request_timeout: Duration,
    /// Whether it gets a folder and a shell.
    pub files: Option<bool>,
    pub program: Program,
}

/// Where an `llm` agent's calls go.
#[derive(Clone, PartialEq)]
pub struct Endpoint {
    pub provider: Provider,
    /// It ends in a slash.
    pub base_url: String,
    pub key: Option<String>,
    /// If none, the server is asked which it has.
    pub model: Option<String>,
}

impl LlmConfig {
    pub(super) fn parse(settings: &mut Settings) -> Decided<Self> {
        let config = Self {
            provider: settings.take("provider")?,
            base_url: settings.address("baseUrl")?,
            api_key: settings.take("apiKey")?,
            model: settings.word("model")?,
            max_turns: settings.count("maxTurnsPerRun")?.unwrap_or(DEFAULT_TURNS),
            max_output_tokens: settings.count("maxOutputTokens")?,
            context_tokens: settings.count("contextTokens")?,
            request_timeout: seconds(settings.count("requestTimeoutSec")?.unwrap_or(DEFAULT_REQUEST_SEC)),
            files: settings.take("files")?,
            program: Program { mcp_servers: mcp::parse(settings)?, ..Program::parse_surroundings(settings)? },
        };
        if config.api_key.is_some() && config.base_url.is_none() && config.named_provider().is_none() {
            return Err(refuse(
                "apiKey",
                "needs a `provider`, a `model` or a `baseUrl`, to say where the key is sent.",
            ));
        }
        Ok(config)
    }

    fn named_provider(&self) -> Option<Provider> {
        let by_model = match &self.model {
            Some(model) if model.starts_with("claude-") => Some(Provider::Anthropic),
            Some(_) => Some(Provider::OpenAi),
            None => None,
        };
        self.provider.or(by_model)
    }

    /// The providers whose usual variables it may use, in order. With an address of its own it uses none, so
    /// that no hire can have the company's key sent somewhere else.
    pub(super) fn candidates(&self) -> impl Iterator<Item = Provider> {
        let named = self.named_provider().map(|provider| vec![provider]);
        let all = named.unwrap_or_else(|| vec![Provider::Anthropic, Provider::OpenAi]);
        all.into_iter().filter(|_| self.base_url.is_none())
    }

    /// `key` is the value of `apiKey`. `variable` looks a name up in the secrets and the worker's environment.
    /// None if there is neither a key nor an address.
    pub fn endpoint(
        &self,
        key: Option<String>,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Option<Endpoint> {
        let configured =
            self.base_url.clone().map(|url| (self.provider.unwrap_or(Provider::OpenAi), Some(url)));
        let (provider, address, key) =
            configured.map(|(provider, url)| (provider, url, key.clone())).or_else(|| {
                self.candidates()
                    .map(|provider| {
                        let key = key.clone().or_else(|| variable(provider.key_variable()));
                        (provider, variable(provider.address_variable()), key)
                    })
                    .find(|(_, address, key)| address.is_some() || key.is_some())
            })?;
        let (provider, address, model) = match (provider, address) {
            (_, Some(address)) => (provider, address, None),
            (Provider::Anthropic, None) => {
                (provider, "https://api.anthropic.com".into(), Some("claude-opus-5-6"))
            }
            // OpenAI's own reasoning models take tools only through Responses.
            (_, None) => {
                (Provider::OpenAiResponses, "https://api.openai.com/v1".into(), Some("gpt-6.3-astra"))
            }
        };
        // Anthropic's clients add the version to an address, and OpenAI's expect it there.
        let address = address.trim_end_matches('/');
        let bare = provider == Provider::Anthropic || address.matches('/').count() == 2;
        let version = if bare && !address.ends_with("/v1") { "/v1" } else { "" };
        let model = self.model.as_deref().or(model).map(str::to_owned);
        Some(Endpoint { provider, base_url: format!("{address}{version}/"), key, model })
    }
}

words! {
    #[derive(Default)]
    pub enum HttpMethod {
        #[default]
        Post = "POST",
        Put = "PUT",
        Patch = "PATCH",
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct HttpConfig {
    pub url: String,
    pub method: HttpMethod,
    pub headers: BTreeMap<String, Setting>,
    pub payload_template: Object,
    /// By default, the agent's own.
    pub signing_secret: Option<Setting>,
    /// For the answer to the call.
    pub request_timeout: Option<Duration>,
    /// After a 202, how long the service may go without renewing the run.
    pub lease: Duration,
    pub timeout: Duration,
}

impl HttpConfig {
    pub(super) fn parse(settings: &mut Settings) -> Decided<Self> {
        let url = settings.address("url")?;
        let config = Self {
            url: url.ok_or_else(|| refuse("url", "is required. Give the address of your service."))?,
            method: settings.or_default("method")?,
            headers: settings.or_default("headers")?,
            payload_template: settings.or_default("payloadTemplate")?,
            signing_secret: settings.take("signingSecret")?,
            request_timeout: settings.count("timeoutMs")?.map(|limit| Duration::from_millis(limit.into())),
            lease: seconds(settings.count("leaseSec")?.unwrap_or(DEFAULT_LEASE_SEC)),
            timeout: settings.timeout()?,
        };
        check_headers("headers", &config.headers)?;
        if matches!(&config.signing_secret, Some(Setting::Plain(secret)) if !secret.starts_with("whsec_")) {
            return Err(refuse(
                "signingSecret",
                "must be `whsec_` and a key in base64. Leave it out to get one.",
            ));
        }
        Ok(config)
    }
}
