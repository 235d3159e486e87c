//! The MCP servers that the board gives an agent, besides Paperclip's own.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::settings::{Setting, Settings, check_headers, is_token, refuse};
use crate::control::input::web_address;
use crate::control::{Decided, MCP_SERVERS};

/// The name under which Paperclip's own tools are attached.
pub const OWN_SERVER: &str = "paperclip";

const MAX_SERVERS: usize = 20;

/// Providers take 64 characters for a tool's name, which starts with this.
const MAX_NAME: usize = 24;

#[derive(Debug, Clone, PartialEq)]
pub enum McpServer {
    /// It is started in the agent's sandbox.
    Stdio {
        command: String,
        args: Vec<String>,
        env: BTreeMap<String, Setting>,
    },
    Http {
        url: String,
        headers: BTreeMap<String, Setting>,
    },
}

/// As other programs' settings have it, so that an entry can be pasted.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Entry {
    #[serde(rename = "type")]
    transport: Option<String>,
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<String, Setting>,
    url: Option<String>,
    headers: BTreeMap<String, Setting>,
}

impl McpServer {
    pub fn settings(&self) -> impl Iterator<Item = &Setting> {
        let (Self::Stdio { env: settings, .. } | Self::Http { headers: settings, .. }) = self;
        settings.values()
    }

    /// What it runs or calls, in a line.
    pub fn target(&self) -> String {
        match self {
            Self::Stdio { command, args, .. } => [std::slice::from_ref(command), args].concat().join(" "),
            Self::Http { url, .. } => url.clone(),
        }
    }

    fn parse(key: &str, entry: Value) -> Decided<Self> {
        let Entry { transport, command, args, env, url, headers } =
            Entry::deserialize(entry).map_err(|error| refuse(key, format_args!("is not valid: {error}.")))?;
        let is_variable =
            |name: &&String| is_token(name, b"_") && !name.starts_with(|c: char| c.is_ascii_digit());
        if let Some(name) = env.keys().find(|name| !is_variable(name)) {
            return Err(refuse(key, format_args!("has the variable {name:?}. Use letters, digits and `_`.")));
        }
        check_headers(key, &headers)?;
        match (command, url) {
            _ if transport.as_deref() == Some("sse") => Err(refuse(
                key,
                "uses SSE, which MCP has retired. Give the server's streamable HTTP address.",
            )),
            (Some(command), None) if headers.is_empty() && !command.trim().is_empty() => {
                Ok(Self::Stdio { command, args, env })
            }
            (None, Some(url)) if args.is_empty() && env.is_empty() => {
                Ok(Self::Http { url: web_address(&format!("adapterConfig.{key}.url"), &url)?, headers })
            }
            _ => Err(refuse(
                key,
                "needs either a `command`, with `args` and `env`, or a `url`, with `headers`.",
            )),
        }
    }
}

pub(super) fn parse(settings: &mut Settings) -> Decided<BTreeMap<String, McpServer>> {
    let entries: BTreeMap<String, Value> = settings.or_default(MCP_SERVERS)?;
    if entries.len() > MAX_SERVERS {
        return Err(refuse(MCP_SERVERS, format_args!("has more than {MAX_SERVERS} servers. Remove some.")));
    }
    let server = |(name, entry): (String, Value)| {
        if !is_token(&name, b"-_") || name.len() > MAX_NAME || name.eq_ignore_ascii_case(OWN_SERVER) {
            let rule = format!("Use up to {MAX_NAME} letters, digits, `-` and `_`, and not `{OWN_SERVER}`.");
            return Err(refuse(MCP_SERVERS, format_args!("has the name {name:?}. {rule}")));
        }
        Ok((name.clone(), McpServer::parse(&format!("{MCP_SERVERS}.{name}"), entry)?))
    };
    entries.into_iter().map(server).collect()
}
