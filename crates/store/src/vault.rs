//! Encrypts secrets with a key that is never in the database.

use std::sync::OnceLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use hmac::{Hmac, Mac};
use paperclip_core::control::{AgentId, CompanyId, Refusal, Secret, Uuid};
use sha2::Sha256;

use crate::tokens::random;
use crate::{Database, Error, Location, Result};

const KEY_VARIABLE: &str = "PAPERCLIP_SECRET_KEY";
const KEY_FILE: &str = "secret-key";
const NONCE_BYTES: usize = 24;

type Key = [u8; 32];

/// By default it has no key, and refuses to keep a secret.
#[derive(Default)]
pub struct Vault {
    key: OnceLock<Key>,
    /// Where the key's file is looked for, until it is found.
    location: Option<Location>,
}

fn parse_key(text: &str, source: &str) -> Result<Key> {
    let key =
        hex::decode(text.trim_start_matches('\u{FEFF}').trim()).ok().and_then(|key| key.try_into().ok());
    key.ok_or_else(|| {
        Error::Setup(format!("{source} must hold 64 hexadecimal digits, as `openssl rand -hex 32` prints."))
    })
}

fn unusable(cause: impl std::fmt::Display) -> Error {
    Refusal::conflict("secret_key_unusable", cause).into()
}

impl Vault {
    pub fn with_key(key: Key) -> Self {
        Self { key: key.into(), location: None }
    }

    pub(crate) fn at(location: &Location) -> Result<Self> {
        match std::env::var_os(KEY_VARIABLE).filter(|key| !key.is_empty()) {
            Some(key) => parse_key(&key.to_string_lossy(), KEY_VARIABLE).map(Self::with_key),
            None => Ok(Self { key: OnceLock::new(), location: Some(location.clone()) }),
        }
    }

    pub(crate) fn is_beside_the_database(&self) -> bool {
        self.location.as_ref().is_some_and(|location| matches!(location.database(), Ok(Database::Sqlite(_))))
    }

    /// Only what is about to rely on a new key may `make` one. Nothing could be read with it.
    fn key(&self, make: bool) -> Result<&Key> {
        if let Some(key) = self.key.get() {
            return Ok(key);
        }
        let exists =
            |location: &&Location| location.data_dir().is_ok_and(|folder| folder.join(KEY_FILE).exists());
        let Some(location) = self.location.as_ref().filter(|location| make || exists(location)) else {
            return Err(unusable(format_args!(
                "This machine has no key for secrets. Copy the server's `{KEY_FILE}` into its data folder, or set {KEY_VARIABLE}."
            )));
        };
        let read = location.private_file(KEY_FILE, &hex::encode(random::<32>()?));
        let key =
            read.and_then(|(text, file)| parse_key(&text, &file.to_string_lossy())).map_err(unusable)?;
        Ok(self.key.get_or_init(|| key))
    }

    /// Refuses a key that does not open `stored`, and makes none. That keeps a database's secrets under one key.
    pub(crate) fn check_key(&self, stored: Option<&Secret>) -> Result<()> {
        let Some(stored) = stored else { return Ok(()) };
        self.key(false)?;
        self.open(stored).map(drop).map_err(|_| {
            unusable(format_args!(
                "The stored secrets were encrypted with another key than this server's. Give every server and worker the same `{KEY_FILE}` or {KEY_VARIABLE}. If that key is lost, delete every company's secrets and add them again."
            ))
        })
    }

    pub(crate) fn seal(&self, company: CompanyId, value: &str) -> Result<String> {
        let (cipher, nonce) = (XChaCha20Poly1305::new(self.key(true)?.into()), random::<NONCE_BYTES>()?);
        let sealed =
            cipher.encrypt(&nonce.into(), Payload { msg: value.as_bytes(), aad: company.0.as_bytes() });
        let sealed = sealed.map_err(|_| Error::Failed("a secret could not be encrypted".to_owned()))?;
        Ok(BASE64_STANDARD.encode([&nonce[..], &sealed].concat()))
    }

    pub(crate) fn open(&self, secret: &Secret) -> Result<String> {
        let cipher = XChaCha20Poly1305::new(self.key(false)?.into());
        let bytes = BASE64_STANDARD.decode(&secret.sealed).unwrap_or_default();
        let opened = bytes.split_first_chunk::<NONCE_BYTES>().and_then(|(nonce, msg)| {
            cipher.decrypt(nonce.into(), Payload { msg, aad: secret.company_id.0.as_bytes() }).ok()
        });
        opened.and_then(|value| String::from_utf8(value).ok()).ok_or_else(|| {
            unusable(format_args!(
                "The secret `{}` was encrypted with another key. Give every server and worker the same `{KEY_FILE}`.",
                secret.name
            ))
        })
    }

    /// What a routine's webhook is called with. It is derived, so the database never holds it.
    pub(crate) fn trigger_secret(&self, secret_id: Uuid, make: bool) -> Result<String> {
        let mac = Hmac::<Sha256>::new_from_slice(self.key(make)?).map_err(unusable)?;
        Ok(hex::encode(mac.chain_update("routine trigger").chain_update(secret_id).finalize().into_bytes()))
    }

    /// What signs the calls to an `http` agent, in the form of Standard Webhooks. It is derived, so an
    /// agent has one without anybody making it.
    pub(crate) fn signing_secret(&self, agent: AgentId, make: bool) -> Result<String> {
        let mac = Hmac::<Sha256>::new_from_slice(self.key(make)?).map_err(unusable)?;
        let derived = mac.chain_update("http adapter").chain_update(agent.0).finalize().into_bytes();
        Ok(format!("whsec_{}", BASE64_STANDARD.encode(derived)))
    }
}
