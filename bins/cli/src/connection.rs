//! Which server to call, and as whom.

use std::path::PathBuf;

use anyhow::{Result, bail};
use paperclip_client::Client;
use url::{Host, Url};

use crate::failure::Failure;
use crate::input;

#[derive(clap::Args)]
pub(crate) struct Connection {
    /// The server's address
    #[arg(long, global = true, env = "PAPERCLIP_API_URL", hide_env_values = true, value_name = "URL")]
    #[arg(default_value = "http://127.0.0.1:3100")]
    api_url: String,

    /// A board token or an agent's key [default: PAPERCLIP_BOARD_TOKEN, or the local server's token]
    #[arg(long, global = true, env = "PAPERCLIP_API_KEY", hide_env_values = true)]
    token: Option<String>,

    /// Where the local server keeps its token [default: the user's data folder]
    #[arg(long, global = true, env = "PAPERCLIP_DATA_DIR", hide_env_values = true, value_name = "DIR")]
    data_dir: Option<PathBuf>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_inside_a_run() -> bool {
    std::env::var_os("PAPERCLIP_RUN_ID").is_some()
}

/// What the worker has told the run that this process is part of, if it is.
pub(crate) fn of_this_run(name: &str) -> Option<String> {
    variable(name).filter(|_| is_inside_a_run())
}

/// The server's own sentence is about headers.
pub(crate) fn token_refused() -> &'static str {
    if is_inside_a_run() {
        return "The server refused this run's token, so the run has ended or been stopped.";
    }
    "The server refused the token. Check the first of these that is set: --token, PAPERCLIP_API_KEY, PAPERCLIP_BOARD_TOKEN, the file board-token in --data-dir."
}

impl Connection {
    pub(crate) fn client(&self) -> Result<Client> {
        let Some(url) = Url::parse(&self.api_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
        else {
            let given = &self.api_url;
            bail!(Failure::Usage(format!(
                "`{given}` is no address. Give --api-url one like http://127.0.0.1:3100."
            )));
        };
        let address = url.as_str().trim_end_matches('/').trim_end_matches("/api");
        let token = self.token(&url).or_else(|missing| {
            // A server that was never started has made no token, and starting it is the way out.
            if is_local(&url) {
                Client::new(address, None).bytes("GET", "/health", &[], Vec::new())?;
            }
            bail!(missing)
        })?;
        let token = token.trim();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            bail!(Failure::NoToken(
                "A token is one word of printable ASCII, and this is not. Copy it again.".into()
            ));
        }
        Ok(Client::new(address, Some(token)))
    }

    fn token(&self, url: &Url) -> Result<String, Failure> {
        // An agent must never fall back on the board's rights.
        if is_inside_a_run() {
            let missing = || Failure::NoToken("Inside a run, PAPERCLIP_API_KEY must be set.".into());
            return variable("PAPERCLIP_API_KEY").ok_or_else(missing);
        }
        let given = self.token.clone().filter(|token| !token.is_empty());
        if let Some(token) = given.or_else(|| variable("PAPERCLIP_BOARD_TOKEN")) {
            return Ok(token);
        }
        if !is_local(url) {
            return Err(Failure::NoToken("A server on another machine needs --token.".into()));
        }
        let folder = self.data_dir.clone().or_else(paperclip_datadir::default_data_dir);
        input::file(&folder.unwrap_or_default().join("board-token")).map_err(|cause| {
            Failure::NoToken(format!("There is no token. Pass the server's --data-dir, or --token. {cause}"))
        })
    }
}

pub(crate) fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
