//! The worker's way out to the network.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{ClientBuilder, Url};

/// A client that trusts the system's certificates.
pub(crate) fn client(adjust: impl FnOnce(ClientBuilder) -> ClientBuilder) -> Result<reqwest::Client, String> {
    let failed = |error: &dyn std::error::Error| format!("No HTTP client could be made: {error}.");
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    // Its successor, aws-lc, is a far larger C build, and a fresh machine should need little.
    #[allow(deprecated)]
    let tls = rustls::ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let tls = tls.with_safe_default_protocol_versions().map_err(|error| failed(&error))?;
    let builder = reqwest::Client::builder()
        .tls_backend_preconfigured(tls.with_root_certificates(roots).with_no_client_auth())
        // So that a key goes only where it was meant to.
        .redirect(reqwest::redirect::Policy::none());
    adjust(builder).build().map_err(|error| failed(&error))
}

/// The host of an address on this machine or its own network, which a proxy to the internet would not find.
pub(crate) fn local_host(url: &str) -> Option<String> {
    let host = Url::parse(url).ok()?.host_str()?.trim_matches(['[', ']']).to_owned();
    let is_local = match host.parse() {
        Ok(IpAddr::V4(ip)) => ip.is_loopback() || ip.is_private() || ip.is_unspecified(),
        Ok(IpAddr::V6(ip)) => ip.is_loopback() || ip.is_unique_local(),
        Err(_) => {
            !host.contains('.') || [".localhost", ".local", ".internal"].iter().any(|end| host.ends_with(end))
        }
    };
    is_local.then_some(host)
}

pub(crate) fn client_for(url: &str) -> Result<reqwest::Client, String> {
    client(|client| if local_host(url).is_some() { client.no_proxy() } else { client })
}

/// `Retry-After` in seconds. Given as a date, it counts as absent.
pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    Duration::try_from_secs_f64(headers.get(RETRY_AFTER)?.to_str().ok()?.trim().parse().ok()?).ok()
}

/// An error with its innermost cause, which is the part that says what to fix.
pub(crate) fn with_cause(error: reqwest::Error) -> String {
    // An address may hold a password.
    let error = error.without_url();
    let cause = std::iter::successors(std::error::Error::source(&error), |cause| cause.source()).last();
    cause.map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}
