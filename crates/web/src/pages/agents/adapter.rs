//! An agent's adapter in a form: the usual settings as fields of their own, and the rest as JSON.

use std::collections::BTreeMap;

use paperclip_core::control::agents::AgentFields;
use paperclip_core::control::agents::adapter::{Adapter, McpServer, Preset, Provider, Trial, TrialFields};
use paperclip_core::control::secrets::NewSecret;
use paperclip_core::control::view::WorkerView;
use paperclip_core::control::{
    APPROVER_TYPE, AdapterType, Agent, CompanyId, DEFAULT_POOL, Decided, Object, Refusal, Sandbox, agents,
};
use serde_json::{Value, json};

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
        AdapterType::Llm => &["model", "baseUrl", "provider", "sandbox"],
        AdapterType::Http => &["url"],
        _ => &["model", "sandbox"],
    }
}

fn takes_a_command(kind: AdapterType) -> bool {
    matches!(kind, AdapterType::Process | AdapterType::Acp)
}

pub(in crate::pages) struct AdapterForm {
    pub(in crate::pages) kind: AdapterType,
    /// With its arguments, as a shell would take it.
    pub(in crate::pages) command: String,
    /// None if it starts no program, or is from before there was one.
    pub(in crate::pages) sandbox: Option<Sandbox>,
    mcp_servers: BTreeMap<String, McpServer>,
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

/// What was typed as the key, as it is sent.
fn key(kind: AdapterType, form: &Typed) -> Option<String> {
    let key = form.filled("adapterConfig.apiKey").filter(|_| !takes_a_command(kind))?.trim().to_owned();
    Some(if kind == AdapterType::Http && !key.contains(' ') { format!("Bearer {key}") } else { key })
}

fn give_key(kind: AdapterType, config: &mut Object, key: Value) {
    let (group, name) = match kind {
        AdapterType::Llm => return drop(config.insert("apiKey".to_owned(), key)),
        AdapterType::ClaudeLocal => ("env", "ANTHROPIC_API_KEY"),
        AdapterType::CodexLocal => ("env", "CODEX_API_KEY"),
        _ if let Some(Preset { variables: [variable, ..], .. }) = Preset::of(kind) => ("env", *variable),
        _ => ("headers", "Authorization"),
    };
    if let Some(group) = config.entry(group).or_insert(json!({})).as_object_mut() {
        group.insert(name.to_owned(), key);
    }
}

impl AdapterForm {
    pub(in crate::pages) fn of(kind: AdapterType, mut rest: Object) -> Self {
        let adapter = Adapter::parse(kind, &rest).ok().filter(|adapter| adapter.program().is_some());
        let sandbox = adapter.as_ref().map(Adapter::sandbox);
        let mcp_servers = adapter
            .as_ref()
            .and_then(Adapter::program)
            .map(|program| program.mcp_servers.clone())
            .unwrap_or_default();
        let command = command_line(&rest).filter(|_| takes_a_command(kind));
        rest.retain(|key, _| {
            key != APPROVER_TYPE && !(command.is_some() && (key == "command" || key == "args"))
        });
        let (usual, rest) = rest
            .into_iter()
            .partition(|(key, value)| usual(kind).contains(&key.as_str()) && value.is_string());
        Self {
            kind,
            command: command.unwrap_or_default(),
            sandbox,
            mcp_servers,
            usual,
            rest,
            ready: Vec::new(),
        }
    }

    pub(in crate::pages) fn of_agent(agent: &Agent) -> Self {
        let sandbox = agent.sandbox.filter(|_| agent.has_files);
        Self { sandbox, ..Self::of(agent.adapter_type, agent.adapter_config.clone()) }
    }

    /// For a new agent, it starts at the first model that is ready, or else at the one that needs only a key.
    pub(in crate::pages) fn load(reader: &mut Reader, agent: Option<&Agent>) -> Result<Self> {
        let pool = agent.map_or(DEFAULT_POOL, |agent| &agent.pool);
        let serves = |view: &WorkerView| view.alive && view.worker.pools.iter().any(|served| served == pool);
        let ready: Vec<_> = reader
            .workers()?
            .into_iter()
            .filter(serves)
            .flat_map(|view| view.worker.ready_adapters)
            .collect();
        let first =
            [AdapterType::ClaudeLocal, AdapterType::CodexLocal].into_iter().find(|kind| ready.contains(kind));
        let form = match agent {
            Some(agent) => Self::of_agent(agent),
            None => Self::of(first.unwrap_or(AdapterType::Llm), Object::new()),
        };
        Ok(Self { ready, ..form })
    }

    /// Its fields, as a form shows them.
    pub(in crate::pages) fn stored(&self) -> Typed {
        let whole = Typed::default().with("adapterType", self.kind).with("adapterConfig", self.rest());
        let usual = ["model", "baseUrl", "provider", "url", "sandbox"].into_iter();
        usual.fold(whole.with("adapterConfig.command", &self.command), |all, key| {
            all.with(&format!("adapterConfig.{key}"), self.setting(key))
        })
    }

    /// The adapter and its whole configuration, in the place of what the agent had. A key becomes a secret.
    pub(in crate::pages) fn save(
        writer: &mut Writer,
        company: CompanyId,
        owner: &str,
        form: &Typed,
    ) -> Result<AgentFields> {
        let taken = writer.secrets(company)?;
        let stem = format!("{}_KEY", agents::url_key(&owner.excerpt(100)).replace('-', "_").to_uppercase());
        // Never one that is there, which other agents may send to another server.
        let mut names = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}_{number}")));
        let name = names.find(|name| taken.iter().all(|view| view.secret.name != *name)).unwrap_or_default();
        let (kind, config) = Self::read(form, Some(&name))?;
        Self::keep_key(writer, company, name, form)?;
        Ok(AgentFields {
            adapter_type: Some(kind.to_string()),
            adapter_config: Some(config),
            replace_adapter_config: Some(true),
            ..AgentFields::default()
        })
    }

    pub(in crate::pages) fn keep_key(
        writer: &mut Writer,
        company: CompanyId,
        name: String,
        form: &Typed,
    ) -> Result<()> {
        let Some(value) = key(Self::kind_in(form)?, form) else { return Ok(()) };
        writer.create_secret(company, NewSecret { name, value, description: None, provider: None }).map(drop)
    }

    pub(in crate::pages) fn trial(
        reader: &mut Reader,
        company: Option<CompanyId>,
        form: &Typed,
    ) -> Result<Trial> {
        form.check()?;
        let (kind, adapter_config) = Self::read(form, None)?;
        reader.trial(company, kind, &TrialFields { adapter_config, pool: form.filled("pool") })
    }

    fn kind_in(form: &Typed) -> Decided<AdapterType> {
        let has_command = form.is_on("adapterConfig.command");
        Ok(form.choice("adapterType")?.unwrap_or(if has_command {
            AdapterType::Process
        } else {
            AdapterType::Llm
        }))
    }

    /// `secret` is the name under which a key is kept. With none, the key stands in the settings itself.
    pub(in crate::pages) fn read(form: &Typed, secret: Option<&str>) -> Decided<(AdapterType, Object)> {
        let kind = Self::kind_in(form)?;
        let mut config: Object = form.json("adapterConfig")?.unwrap_or_default();
        for &key in usual(kind) {
            config.extend(
                form.filled(&format!("adapterConfig.{key}")).map(|text| (key.to_owned(), text.trim().into())),
            );
        }
        if let Some(line) = form.filled("adapterConfig.command").filter(|_| takes_a_command(kind)) {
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
        config.extend(form.is_on(APPROVER_TYPE).then(|| (APPROVER_TYPE.to_owned(), "human".into())));
        if let Some(key) = key(kind, form) {
            let is_anthropics =
                kind == AdapterType::Llm && key.starts_with("sk-ant-") && !config.contains_key("baseUrl");
            if is_anthropics {
                config.entry("provider").or_insert(json!(Provider::Anthropic));
            }
            give_key(
                kind,
                &mut config,
                secret.map_or(key.into(), |name| json!({"type": "secret_ref", "name": name})),
            );
        }
        Ok((kind, config))
    }

    pub(in crate::pages) fn providers(&self) -> Vec<Choice> {
        choices(Provider::ALL.iter().copied())
    }

    /// Each adapter, what it is, and whether it is ready. The `rare` ones are those of ACP that are not installed.
    pub(in crate::pages) fn offers(&self, rare: bool) -> Vec<(AdapterType, &'static str, bool)> {
        let presets = Preset::ALL.iter().map(|preset| (preset.adapter_type, ""));
        let any = (AdapterType::Acp, "Any program that speaks the Agent Client Protocol");
        let all =
            ADAPTERS[..2].iter().copied().chain(presets).chain(ADAPTERS[2..].iter().copied()).chain([any]);
        let all = all.map(|(kind, about)| (kind, about, self.ready.contains(&kind)));
        all.filter(|&(kind, _, ready)| {
            rare == (kind == AdapterType::Acp || (Preset::of(kind).is_some() && !ready))
        })
        .collect()
    }

    pub(in crate::pages) fn is_rare(&self, chosen: &str) -> bool {
        self.offers(true).iter().any(|(kind, ..)| kind.as_str() == chosen)
    }

    /// Each one's name, and what it runs or calls.
    pub(in crate::pages) fn mcp_servers(&self) -> Vec<(String, String)> {
        self.mcp_servers.iter().map(|(name, server)| (name.clone(), server.target())).collect()
    }

    pub(in crate::pages) fn sandboxes(&self) -> Vec<Choice> {
        SANDBOXES.iter().map(|(sandbox, about)| Choice::new(sandbox, about)).collect()
    }

    pub(in crate::pages) fn unchosen_sandbox(&self) -> &'static str {
        if self.kind.starts_a_program() && self.sandbox.is_none() { "None yet" } else { "The default" }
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
        let mut keys: Vec<_> = self.rest.keys().map(String::as_str).collect();
        // The engines keep keys in different orders.
        keys.sort_unstable();
        keys.join(", ")
    }
}
