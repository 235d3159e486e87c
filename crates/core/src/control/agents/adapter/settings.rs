//! Reading an `adapterConfig`, so that a refusal names the setting at fault.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::control::input::web_address;
use crate::control::{Decided, Object, Refusal, SecretId, SecretRef, seconds};

const DEFAULT_TIMEOUT_SEC: u32 = 4 * 3600;
const MAX_PATHS: usize = 100;

/// A text that is given as it is, or kept in a secret.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub enum Setting {
    Plain(String),
    Secret(SecretRef),
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase", deny_unknown_fields)]
enum Binding {
    Plain { value: String },
    SecretRef { secret_id: Option<SecretId>, name: Option<String>, version: Option<String> },
}

impl TryFrom<Value> for Setting {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        const EXPECTED: &str = r#"expected a text, or {"type": "secret_ref"} with a `name` or a `secretId`"#;
        if let Value::String(text) = value {
            return Ok(Self::Plain(text));
        }
        match serde_json::from_value(value).map_err(|_| EXPECTED)? {
            Binding::Plain { value } => Ok(Self::Plain(value)),
            Binding::SecretRef { version: Some(version), .. } if version != "latest" => {
                Err("only the `latest` version of a secret is kept")
            }
            Binding::SecretRef { secret_id: Some(id), .. } => Ok(Self::Secret(SecretRef::Id(id))),
            Binding::SecretRef { name, .. } => name.map(SecretRef::Name).map(Self::Secret).ok_or(EXPECTED),
        }
    }
}

impl Setting {
    pub fn secret(&self) -> Option<&SecretRef> {
        if let Self::Secret(secret) = self { Some(secret) } else { None }
    }
}

pub(super) fn refuse(key: &str, problem: impl Display) -> Refusal {
    Refusal::field(&format!("adapterConfig.{key}"), problem)
}

fn check_variables<'a>(key: &str, mut names: impl Iterator<Item = &'a String>) -> Decided<()> {
    match names.find(|name| name.is_empty() || name.contains('=')) {
        Some(name) => {
            Err(refuse(key, format_args!("has the name {name:?}. A name is not empty and holds no `=`.")))
        }
        None => Ok(()),
    }
}

/// A name of a header or of an MCP server.
pub(super) fn is_token(name: &str, signs: &[u8]) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || signs.contains(&byte))
}

pub(super) fn check_headers(key: &str, headers: &BTreeMap<String, Setting>) -> Decided<()> {
    let is_broken =
        |value: &Setting| matches!(value, Setting::Plain(text) if text.contains(char::is_control));
    match headers.iter().find(|(name, value)| !is_token(name, b"-_.") || is_broken(value)) {
        Some((name, _)) => Err(refuse(
            key,
            format_args!("has {name:?}. A name is letters, digits and hyphens, and a value one line."),
        )),
        None => Ok(()),
    }
}

pub(super) struct Settings {
    left: Object,
    known: Vec<&'static str>,
}

impl Settings {
    pub(super) fn new(config: &Object) -> Self {
        Self { left: config.clone(), known: Vec::new() }
    }

    /// An empty text counts as unset.
    pub(super) fn take<T: DeserializeOwned>(&mut self, key: &'static str) -> Decided<Option<T>> {
        self.known.push(key);
        let value = self.left.remove(key).filter(|value| value != "").unwrap_or_default();
        serde_json::from_value(value).map_err(|error| refuse(key, format_args!("is not valid: {error}.")))
    }

    pub(super) fn or_default<T: DeserializeOwned + Default>(&mut self, key: &'static str) -> Decided<T> {
        Ok(self.take(key)?.unwrap_or_default())
    }

    /// 0 counts as unset.
    pub(super) fn count(&mut self, key: &'static str) -> Decided<Option<u32>> {
        Ok(self.take(key)?.filter(|&count| count > 0))
    }

    pub(super) fn timeout(&mut self) -> Decided<Duration> {
        Ok(seconds(self.count("timeoutSec")?.unwrap_or(DEFAULT_TIMEOUT_SEC)))
    }

    /// A name that is passed on as an argument, and so must not look like a flag.
    pub(super) fn word(&mut self, key: &'static str) -> Decided<Option<String>> {
        let word = self.take::<String>(key)?.map(|word| word.trim().to_owned());
        let fits = |word: &String| !word.starts_with('-') && !word.contains(char::is_control);
        match word.filter(|word| !word.is_empty()) {
            Some(word) if !fits(&word) => Err(refuse(key, "must be one line that does not start with `-`.")),
            word => Ok(word),
        }
    }

    pub(super) fn address(&mut self, key: &'static str) -> Decided<Option<String>> {
        self.take::<String>(key)?
            .map(|address| web_address(&format!("adapterConfig.{key}"), &address))
            .transpose()
    }

    /// Paths on the worker, which mean the same from any folder.
    pub(super) fn paths(&mut self, key: &'static str) -> Decided<Vec<String>> {
        let mut paths: Vec<String> = self.or_default(key)?;
        paths = paths.iter().map(|path| path.trim().to_owned()).filter(|path| !path.is_empty()).collect();
        if paths.len() > MAX_PATHS {
            return Err(refuse(
                key,
                format_args!("has more than {MAX_PATHS} paths. Name a folder that holds them."),
            ));
        }
        match paths.iter().find(|path| !(path.starts_with('/') || path.starts_with("~/") || *path == "~")) {
            Some(path) => Err(refuse(key, format_args!("has {path:?}. Start each path with `/` or `~/`."))),
            None => Ok(paths),
        }
    }

    pub(super) fn variables(&mut self, key: &'static str) -> Decided<Vec<String>> {
        let names: Vec<String> = self.or_default(key)?;
        check_variables(key, names.iter()).map(|()| names)
    }

    /// `env`, with a variable for each of `requiredSecrets` that it does not set.
    pub(super) fn environment(&mut self) -> Decided<BTreeMap<String, Setting>> {
        let mut env: BTreeMap<String, Setting> = self.or_default("env")?;
        check_variables("env", env.keys())?;
        for name in self.variables("requiredSecrets")? {
            env.entry(name.clone()).or_insert(Setting::Secret(SecretRef::Name(name)));
        }
        Ok(env)
    }

    pub(super) fn keys_left(&self) -> Vec<String> {
        self.left.keys().cloned().collect()
    }

    pub(super) fn check_none_left(self) -> Decided<()> {
        let Some(key) = self.left.keys().next() else { return Ok(()) };
        Err(refuse(key, format_args!("is not a setting of this adapter. Use: {}.", self.known.join(", "))))
    }
}
