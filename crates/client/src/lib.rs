//! A blocking client for Paperclip's HTTP API, for the command line, scripted agents and tests.
//!
//! This crate serves the workspace's binaries, and is not a stable API.

mod events;

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::{Request, Response};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::unversioned::multipart::Form;
pub use ureq::unversioned::multipart::Part;

pub use crate::events::{Event, Events};

const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The server's own sentence.
    #[error("{}", body["error"].as_str().map_or_else(|| format!("The server answered {status}."), str::to_owned))]
    Refused { status: u16, body: Value },
    #[error(
        "The server at {url} cannot be reached: {cause}. Start it with `paperclip-server`, or check the address."
    )]
    Unreachable { url: String, cause: Box<ureq::Error> },
    #[error("The server's answer is not what this client expects: {0}.")]
    Unexpected(#[from] serde_json::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

/// Speaks HTTP and HTTPS, trusts the system's certificates, and takes any status for an answer.
pub fn http_agent(timeout: Duration) -> ureq::Agent {
    // Its successor, aws-lc, is a far larger C build, and a fresh machine should need little.
    #[allow(deprecated)]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    // No proxy and no redirect, so that a secret goes only where it was meant to.
    let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).max_redirects(0);
    config.timeout_global(Some(timeout)).tls_config(tls.build()).build().into()
}

/// One caller's connection to a server. Paths are relative to `/api`.
#[derive(Clone)]
pub struct Client {
    http: ureq::Agent,
    url: String,
    token: Option<String>,
}

impl Client {
    pub fn new(url: &str, token: Option<&str>) -> Self {
        Self {
            http: http_agent(TIMEOUT),
            url: url.trim_end_matches('/').to_owned(),
            token: token.map(str::to_owned),
        }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.call("GET", path, &[], Vec::new())
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, body: impl Serialize) -> Result<T> {
        self.call("POST", path, &[], serde_json::to_vec(&body)?)
    }

    pub fn patch<T: DeserializeOwned>(&self, path: &str, body: impl Serialize) -> Result<T> {
        self.call("PATCH", path, &[], serde_json::to_vec(&body)?)
    }

    /// Any status but a success is an [`Error::Refused`].
    pub fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: Vec<u8>,
    ) -> Result<T> {
        let answer = self.bytes(method, path, headers, body)?;
        // A 204 has no body.
        Ok(serde_json::from_slice(if answer.is_empty() { b"null" } else { &answer })?)
    }

    /// The same, with the answer left unparsed.
    pub fn bytes(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: Vec<u8>,
    ) -> Result<Vec<u8>> {
        self.read(self.accepted(self.send(method, path, headers, body)?)?)
    }

    /// Sends a file as the `file` of a multipart form, for as long as that takes.
    pub fn upload<T: DeserializeOwned>(&self, path: &str, file: Part) -> Result<T> {
        let request = self.http.post(format!("{}/api{path}", self.url)).config().timeout_global(None).build();
        let request =
            request.header("Authorization", format!("Bearer {}", self.token.as_deref().unwrap_or_default()));
        // A refusal then comes before the file is sent, and not as a broken connection.
        let sent = request.header("Expect", "100-continue").send(Form::new().part("file", file));
        Ok(serde_json::from_slice(
            &self.read(self.accepted(sent.map_err(|cause| self.unreachable(cause))?)?)?,
        )?)
    }

    /// The answer's bytes as they arrive, for as long as that takes.
    pub fn download(&self, path: &str) -> Result<impl std::io::Read + use<>> {
        let request = self.http.get(format!("{}/api{path}", self.url)).config().timeout_global(None).build();
        let request =
            request.header("Authorization", format!("Bearer {}", self.token.as_deref().unwrap_or_default()));
        Ok(self.accepted(request.call().map_err(|cause| self.unreachable(cause))?)?.into_body().into_reader())
    }

    fn accepted(&self, response: Response<ureq::Body>) -> Result<Response<ureq::Body>> {
        if response.status().is_success() {
            return Ok(response);
        }
        let status = response.status().as_u16();
        Err(Error::Refused {
            status,
            body: serde_json::from_slice(&self.read(response)?).unwrap_or_default(),
        })
    }

    fn read(&self, mut response: Response<ureq::Body>) -> Result<Vec<u8>> {
        response.body_mut().with_config().read_to_vec().map_err(|cause| self.unreachable(cause))
    }

    /// The response as it comes, for a stream.
    pub fn send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: Vec<u8>,
    ) -> Result<Response<ureq::Body>> {
        let mut request = Request::builder().method(method).uri(format!("{}/api{path}", self.url));
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let request = headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        let sent = if body.is_empty() {
            request.body(()).map(|request| self.http.run(request))
        } else {
            request
                .header("Content-Type", "application/json")
                .body(body)
                .map(|request| self.http.run(request))
        };
        sent.map_err(ureq::Error::from).flatten().map_err(|cause| self.unreachable(cause))
    }

    fn unreachable(&self, cause: ureq::Error) -> Error {
        Error::Unreachable { url: self.url.clone(), cause: Box::new(cause) }
    }
}
