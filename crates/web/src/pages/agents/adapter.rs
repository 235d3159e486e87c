//! An agent's adapter in a form: the usual settings as fields of their own, and the rest as JSON.

use paperclip_core::control::agents::AgentFields;
use paperclip_core::control::agents::adapter::Adapter;
use serde_json::Value;

use crate::pages::prelude::*;

const ADAPTERS: &[(AdapterType, &str)] = &[
    (AdapterType::ClaudeLocal, "Anthropic's coding agent"),
    (AdapterType::CodexLocal, "OpenAI's coding agent"),
    (AdapterType::Llm, "Anthropic, OpenAI or a local model"),
    (AdapterType::Process, "A command of your own"),
    (AdapterType::Http, "A service of your own, called for each run"),
];

const SANDBOXES: &[(Sandbox, &str)] = &[
    (Sandbox::Workspace, "Workspace: it writes only in its own folder"),
    (Sandbox::Guarded, "Guarded: anywhere but Paperclip's data"),
    (Sandbox::Off, "Off: it can read Paperclip's data"),
];

/// The settings that have a field, but for the command.
fn usual(kind: AdapterType) -> &'static [&'static str] {
    match kind {
        AdapterType::Process => &["sandbox"],
        AdapterType::ClaudeLocal | AdapterType::CodexLocal => &["model", "sandbox"],
        AdapterType::Llm => &["model", "baseUrl"],
        AdapterType::Http => &["url"],
    }
}

pub(in crate::pages) struct AdapterForm {
    pub(in crate::pages) kind: AdapterType,
    /// With its arguments, as a shell would take it.
    pub(in crate::pages) command: String,
    /// None if it starts no program, or is from before there was one.
    pub(in crate::pages) sandbox: Option<Sandbox>,
    usual: Object,
    rest: Object,
    /// Those that a live worker can run.
    ready: Vec<AdapterType>,
}

fn command_line(config: &Object) -> Option<String> {
    let arguments = config.get("args").map_or(Some(&[][..]), |args| args.as_array().map(Vec::as_slice))?;
    let words: Option<Vec<_>> =
        [config.get("command")?].into_iter().chain(arguments).map(Value::as_str).collect();
    // A field of one line would lose a line break.
    shlex::try_join(words?).ok().filter(|line| !line.contains(char::is_control))
}

impl AdapterForm {
    pub(in crate::pages) fn of(kind: AdapterType, mut rest: Object) -> Self {
        let adapter = Adapter::parse(kind, &rest).ok().filter(|adapter| adapter.program().is_some());
        let sandbox = adapter.as_ref().map(Adapter::sandbox);
        let command = command_line(&rest).filter(|_| kind == AdapterType::Process);
        rest.retain(|key, _| {
            key != APPROVER_TYPE && !(command.is_some() && (key == "command" || key == "args"))
        });
        let (usual, rest) = rest
            .into_iter()
            .partition(|(key, value)| usual(kind).contains(&key.as_str()) && value.is_string());
        Self { kind, command: command.unwrap_or_default(), sandbox, usual, rest, ready: Vec::new() }
    }

    pub(in crate::pages) fn of_agent(agent: &Agent) -> Self {
        let sandbox = agent.sandbox.filter(|_| agent.adapter_type.has_files());
        Self { sandbox, ..Self::of(agent.adapter_type, agent.adapter_config.clone()) }
    }

    /// For a new agent, it starts at the first adapter that is ready.
    pub(in crate::pages) fn load(reader: &mut Reader, agent: Option<&Agent>) -> Result<Self> {
        let pool = agent.map_or(DEFAULT_POOL, |agent| &agent.pool);
        let serves = |view: &WorkerView| view.alive && view.worker.pools.iter().any(|served| served == pool);
        let ready: Vec<_> = reader
            .workers()?
            .into_iter()
            .filter(serves)
            .flat_map(|view| view.worker.ready_adapters)
            .collect();
        let first = ADAPTERS.iter().map(|&(kind, _)| kind).find(|kind| ready.contains(kind));
        let form = match agent {
            Some(agent) => Self::of_agent(agent),
            None => Self::of(first.unwrap_or(AdapterType::Process), Object::new()),
        };
        Ok(Self { ready, ..form })
    }

    /// The adapter and its whole configuration, in the place of what the agent had.
    pub(in crate::pages) fn read(form: &Typed) -> Decided<AgentFields> {
        let kind = form.choice("adapterType")?.unwrap_or(AdapterType::Process);
        let mut config: Object = form.json("adapterConfig")?.unwrap_or_default();
        for &key in usual(kind) {
            config.extend(
                form.filled(&format!("adapterConfig.{key}")).map(|text| (key.to_owned(), text.trim().into())),
            );
        }
        if let Some(line) = form.filled("adapterConfig.command").filter(|_| kind == AdapterType::Process) {
            let words = shlex::split(&line).unwrap_or_default();
            let unclear = || {
                Refusal::field(
                    "adapterConfig.command",
                    "names no program, or has a quote that is never closed. Correct it.",
                )
            };
            let (command, args) = words.split_first().ok_or_else(unclear)?;
            config.insert("command".to_owned(), command.as_str().into());
            config.extend((!args.is_empty()).then(|| ("args".to_owned(), args.into())));
        }
        config.extend(form.has(APPROVER_TYPE).then(|| (APPROVER_TYPE.to_owned(), "human".into())));
        Ok(AgentFields {
            adapter_type: Some(kind.to_string()),
            adapter_config: Some(config),
            replace_adapter_config: Some(true),
            ..AgentFields::default()
        })
    }

    /// Each adapter, what it is, and whether it is ready.
    pub(in crate::pages) fn offers(&self) -> impl Iterator<Item = (AdapterType, &'static str, bool)> {
        ADAPTERS.iter().map(|&(kind, about)| (kind, about, self.ready.contains(&kind)))
    }

    pub(in crate::pages) fn sandboxes(&self) -> Vec<Choice> {
        SANDBOXES.iter().map(|(sandbox, about)| Choice::new(sandbox, about)).collect()
    }

    pub(in crate::pages) fn unchosen_sandbox(&self) -> &'static str {
        if self.kind.has_files() && self.sandbox.is_none() { "None yet" } else { "The default" }
    }

    pub(in crate::pages) fn about_sandbox(&self) -> Option<&'static str> {
        SANDBOXES.iter().find(|(sandbox, _)| Some(*sandbox) == self.sandbox).map(|&(_, about)| about)
    }

    pub(in crate::pages) fn has_worker(&self) -> bool {
        !self.ready.is_empty()
    }

    pub(in crate::pages) fn setting(&self, key: &str) -> &str {
        self.usual.get(key).and_then(Value::as_str).unwrap_or_default()
    }

    /// What it runs or calls, in a line.
    pub(in crate::pages) fn target(&self) -> String {
        let parts = [&self.command, self.setting("model"), self.setting("baseUrl"), self.setting("url")];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" at ")
    }

    /// Empty if there are no other settings.
    pub(in crate::pages) fn rest(&self) -> String {
        if self.rest.is_empty() { String::new() } else { format!("{:#}", Value::from(self.rest.clone())) }
    }

    pub(in crate::pages) fn rest_keys(&self) -> String {
        self.rest.keys().map(String::as_str).collect::<Vec<_>>().join(", ")
    }
}
