//! The settings of each adapter, typed. They are stored as JSON, and checked when saved and when used.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::de::DeserializeOwned;

use crate::control::{APPROVER_TYPE, AdapterType, Decided, Object, Refusal, seconds};

const DEFAULT_TIMEOUT_SEC: u32 = 4 * 3600;
const DEFAULT_GRACE_SEC: u32 = 15;

#[derive(Debug, Clone, PartialEq)]
pub enum Adapter {
    Process(ProcessConfig),
}

#[derive(Debug, Clone, PartialEq)]
pub struct ProcessConfig {
    /// An agent that only ever calls in with a key needs none.
    pub command: Option<String>,
    pub args: Vec<String>,
    pub cwd: Option<String>,
    pub env: BTreeMap<String, String>,
    pub timeout: Duration,
    /// The time between SIGTERM and SIGKILL.
    pub grace: Duration,
}

/// Takes settings out one by one, so that a refusal can name the one at fault.
struct Settings(Object);

impl Settings {
    fn take<T: DeserializeOwned>(&mut self, key: &str) -> Decided<Option<T>> {
        let value = self.0.remove(key).unwrap_or_default();
        serde_json::from_value(value).map_err(|error| refuse(key, format_args!("is not valid: {error}.")))
    }
}

fn refuse(key: &str, problem: impl std::fmt::Display) -> Refusal {
    Refusal::field(&format!("adapterConfig.{key}"), problem)
}

impl Adapter {
    pub fn parse(adapter_type: AdapterType, config: &Object) -> Decided<Self> {
        let mut settings = Settings(config.clone());
        if settings
            .take::<String>(APPROVER_TYPE)?
            .is_some_and(|approver| approver != "human" && approver != "agent")
        {
            return Err(refuse(APPROVER_TYPE, "must be \"human\" or \"agent\"."));
        }
        let (adapter, known) = match adapter_type {
            AdapterType::Process => (
                Self::Process(ProcessConfig::parse(&mut settings)?),
                "command, args, cwd, env, timeoutSec, graceSec",
            ),
        };
        match settings.0.keys().next() {
            Some(key) => Err(refuse(
                key,
                format_args!("is not a setting of this adapter. Use: {known}, {APPROVER_TYPE}."),
            )),
            None => Ok(adapter),
        }
    }
}

impl ProcessConfig {
    fn parse(settings: &mut Settings) -> Decided<Self> {
        let env: BTreeMap<String, String> = settings.take("env")?.unwrap_or_default();
        if let Some(name) = env.keys().find(|name| name.is_empty() || name.contains('=')) {
            return Err(refuse(
                "env",
                format_args!("has the name {name:?}. A name is not empty and holds no `=`."),
            ));
        }
        Ok(Self {
            command: settings.take("command")?.filter(|command: &String| !command.is_empty()),
            args: settings.take("args")?.unwrap_or_default(),
            cwd: settings.take("cwd")?.filter(|cwd: &String| !cwd.is_empty()),
            env,
            timeout: seconds(
                settings.take("timeoutSec")?.filter(|&limit| limit > 0).unwrap_or(DEFAULT_TIMEOUT_SEC),
            ),
            grace: seconds(settings.take("graceSec")?.unwrap_or(DEFAULT_GRACE_SEC)),
        })
    }
}
