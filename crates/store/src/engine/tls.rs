//! The settings of a connection URL that tokio-postgres leaves to its caller: TLS, and those of other drivers.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{Error, Result};

const OURS: &[&str] = &["sslmode", "ssl", "sslrootcert", "sslcert", "sslkey", "pgbouncer", "schema"];
/// They size another driver's pool, or only name the service.
const IGNORED: &[&str] = &["connection_limit", "pool_timeout", "supa"];

fn invalid(cause: impl std::fmt::Display) -> Error {
    // The URL itself stays out of the message, because it may hold a password.
    Error::Setup(format!(
        "DATABASE_URL is not valid: {cause}. It looks like postgres://user:password@host:5432/database."
    ))
}

/// As with libpq, `prefer` and `require` check no certificate unless `sslrootcert` is given.
/// `verify-ca` is as strict as `verify-full`.
pub(super) fn parse(url: &str) -> Result<(Config, MakeRustlsConnect)> {
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let (ours, theirs): (Vec<_>, Vec<_>) = query.split('&').partition(|pair| {
        let name = pair.split('=').next().unwrap_or_default();
        OURS.contains(&name) || IGNORED.contains(&name)
    });
    let setting = |name: &str| {
        let mut pairs = ours.iter().flat_map(|pair| url::form_urlencoded::parse(pair.as_bytes()));
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    };
    if setting("pgbouncer").is_some_and(|pooled| pooled != "false") {
        return Err(Error::Setup("DATABASE_URL has pgbouncer=, so it names a pooler that shares each connection between clients. Paperclip needs connections of its own, for prepared statements and LISTEN. Use the service's direct URL, or its pooler in session mode, without pgbouncer=.".to_owned()));
    }
    if let Some(schema) = setting("schema").filter(|schema| schema != "public") {
        return Err(Error::Setup(format!(
            "DATABASE_URL has schema={schema}, but Paperclip keeps its tables in the user's default schema. Leave schema= out, and give Paperclip a database of its own."
        )));
    }
    let mut config: Config =
        format!("{base}?{}", theirs.join("&")).parse().map_err(|error: tokio_postgres::Error| {
            invalid(std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string))
        })?;
    let (mode, verify) = match setting("sslmode").or_else(|| setting("ssl")).as_deref() {
        Some("disable" | "false") => (SslMode::Disable, false),
        None | Some("allow" | "prefer") => (SslMode::Prefer, false),
        Some("require" | "no-verify" | "true") => (SslMode::Require, false),
        Some("verify-ca" | "verify-full") => (SslMode::Require, true),
        Some(other) => {
            return Err(invalid(format_args!(
                "sslmode={other} is not one of disable, prefer, require, verify-ca, verify-full"
            )));
        }
    };
    config.ssl_mode(mode);

    // Its successor, aws-lc, is a far larger C build, and a fresh machine should need little.
    #[allow(deprecated)]
    let provider = Arc::new(ring::default_provider());
    let trusting = AnyCertificate(provider.signature_verification_algorithms);
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(invalid)?;
    let client = match setting("sslrootcert") {
        None if !verify => builder.dangerous().with_custom_certificate_verifier(Arc::new(trusting)),
        file => builder.with_root_certificates(roots(file.as_deref().filter(|&file| file != "system"))?),
    };
    let client = match (setting("sslcert"), setting("sslkey")) {
        (None, None) => client.with_no_client_auth(),
        (Some(certificate), Some(key)) => {
            let key =
                PrivateKeyDer::from_pem_file(&key).map_err(|error| unreadable("sslkey", &key, &error))?;
            let unfit = |error| invalid(format_args!("sslcert and sslkey do not make a pair ({error})"));
            client.with_client_auth_cert(certificates("sslcert", &certificate)?, key).map_err(unfit)?
        }
        _ => return Err(invalid("sslcert and sslkey must be given together")),
    };
    Ok((config, MakeRustlsConnect::new(client)))
}

fn unreadable(setting: &str, file: &str, cause: &pem::Error) -> Error {
    invalid(format_args!("{setting}={file} cannot be read as unencrypted PEM ({cause})"))
}

fn certificates(setting: &str, file: &str) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .map_err(|error| unreadable(setting, file, &error))
}

fn roots(file: Option<&str>) -> Result<RootCertStore> {
    let certificates = match file {
        Some(file) => certificates("sslrootcert", file)?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    Ok(roots)
}

/// Encrypts, and takes the server's word for who it is.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
