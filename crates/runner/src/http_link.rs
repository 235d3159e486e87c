//! The worker protocol over HTTP. The worker only dials out, and each call is one plain POST.

use std::net::IpAddr;
use std::time::Duration;

use paperclip_protocol::{Fault, FaultKind, Reply, VERSION, Wire};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use reqwest::{StatusCode, Url};
use serde::Deserialize;

use crate::machine::SetupError;
use crate::network::{self, with_cause};

/// After this much silence from the network, a connection counts as broken.
const SILENCE: Duration = Duration::from_secs(4);

/// Longer than a server waits for work, or for its database.
const LONGEST_CALL: Duration = Duration::from_secs(60);

/// From a proxy, these are about the call. Others, 404 too, can mean that the server is away.
const FOR_GOOD: [StatusCode; 3] =
    [StatusCode::BAD_REQUEST, StatusCode::FORBIDDEN, StatusCode::PAYLOAD_TOO_LARGE];

pub struct HttpLink {
    http: reqwest::Client,
    api_url: String,
    authorization: HeaderValue,
    /// Whether others on the network could read its token and its runs' secrets.
    pub is_exposed: bool,
}

/// What the API answers to any request that fails.
#[derive(Deserialize)]
struct Failure {
    error: String,
    code: String,
    details: Details,
}

#[derive(Deserialize)]
struct Details {
    fault: Option<FaultKind>,
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

impl HttpLink {
    pub fn new(api_url: &str, token: &str) -> Result<Self, SetupError> {
        let token = token.trim_start_matches('\u{FEFF}').trim();
        let authorization = HeaderValue::try_from(format!("Bearer {token}")).ok();
        let mut authorization = authorization
            .filter(|_| token.bytes().all(|byte| byte.is_ascii_graphic()))
            .ok_or_else(|| {
            SetupError("PAPERCLIP_WORKER_TOKEN must be one word, as the Workers page shows it.".to_owned())
        })?;
        authorization.set_sensitive(true);
        let is_local = Url::parse(api_url).is_ok_and(|url| is_loopback(&url));
        let http = network::client(|client| {
            let client = client.timeout(LONGEST_CALL).connect_timeout(SILENCE);
            let client = client.tcp_keepalive(SILENCE).tcp_keepalive_interval(SILENCE / 4);
            #[cfg(target_os = "linux")]
            let client = client.tcp_user_timeout(2 * SILENCE);
            if network::local_host(api_url).is_some() { client.no_proxy() } else { client }
        });
        let is_exposed = !is_local && api_url.starts_with("http:");
        Ok(Self { http: http.map_err(SetupError)?, api_url: api_url.to_owned(), authorization, is_exposed })
    }

    fn fault(&self, status: StatusCode, body: &[u8]) -> Fault {
        let url = &self.api_url;
        match serde_json::from_slice(body) {
            Ok(Failure { error, details: Details { fault: Some(kind) }, .. }) => Fault::new(kind, error),
            Ok(Failure { code, .. }) if code == "no_such_route" => Fault::new(
                FaultKind::Dismissed,
                format_args!(
                    "The server at {url} is older than this worker, and takes no worker tokens. Install the same release on both."
                ),
            ),
            Ok(Failure { error, .. }) if status.is_server_error() => {
                Fault::new(FaultKind::Unavailable, error)
            }
            Ok(Failure { error, .. }) => Fault::new(FaultKind::Refused, error),
            Err(_) => Fault::new(
                if FOR_GOOD.contains(&status) { FaultKind::Refused } else { FaultKind::Unavailable },
                format_args!(
                    "{url} answered {status}, and not as Paperclip does. Check --api-url, and any proxy in between."
                ),
            ),
        }
    }
}

impl Wire for HttpLink {
    fn carry(&self, call: &'static str, body: Vec<u8>) -> Reply<'_, Vec<u8>> {
        let unreachable = |error| {
            let (url, cause) = (&self.api_url, with_cause(error));
            Fault::new(
                FaultKind::Unavailable,
                format_args!("The server at {url} cannot be reached: {cause}."),
            )
        };
        let request = self.http.post(format!("{}/api/worker/{VERSION}/{call}", self.api_url));
        let request =
            request.header(AUTHORIZATION, &self.authorization).header(CONTENT_TYPE, "application/json");
        Box::pin(async move {
            let response = request.body(body).send().await.map_err(unreachable)?;
            let (status, body) = (response.status(), response.bytes().await.map_err(unreachable)?);
            if status.is_success() { Ok(body.into()) } else { Err(self.fault(status, &body)) }
        })
    }
}
