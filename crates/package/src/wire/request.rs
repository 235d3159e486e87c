use std::collections::BTreeMap;

pub use paperclip_core::control::imports::Collision;
use paperclip_core::control::{AdapterType, CompanyId, Decided, Object, Refusal};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{Files, Package};

/// By default, everything. Goals, policies and prices go with `company`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Include {
    pub company: bool,
    pub agents: bool,
    pub projects: bool,
    pub issues: bool,
    pub skills: bool,
}

impl Default for Include {
    fn default() -> Self {
        Self { company: true, agents: true, projects: true, issues: true, skills: true }
    }
}

impl Include {
    /// A routine is part of how the company is set up, and is written as a task, so it goes with either.
    pub fn routines(self) -> bool {
        self.company || self.issues
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum PackageSource {
    Inline {
        /// Not used.
        #[serde(rename = "rootPath")]
        root_path: Option<String>,
        #[schema(value_type = Object)]
        files: Files,
    },
    /// Any git repository, on GitHub or not: `URL#REF:FOLDER`, or the address of a folder's page on GitHub.
    Github { url: String },
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(tag = "mode", rename_all = "snake_case", deny_unknown_fields)]
pub enum Target {
    NewCompany {
        #[serde(rename = "newCompanyName")]
        name: Option<String>,
    },
    ExistingCompany {
        #[serde(rename = "companyId")]
        id: CompanyId,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "\"all\", or a list of slugs")]
pub enum Selection {
    Slugs(Vec<String>),
    /// `all`.
    All(String),
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AdapterOverride {
    pub adapter_type: AdapterType,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ImportRequest {
    pub source: PackageSource,
    /// By default, a new company.
    pub target: Option<Target>,
    pub include: Option<Include>,
    pub agents: Option<Selection>,
    pub collision_strategy: Option<Collision>,
    /// For every agent. By default its own, or `claude_local` if the package names none.
    pub adapter_type: Option<AdapterType>,
    /// Settings for every agent that runs on `adapterType`.
    #[schema(value_type = Option<Object>)]
    pub adapter_config: Option<Object>,
    /// For single agents, by slug.
    pub adapter_overrides: Option<BTreeMap<String, AdapterOverride>>,
    /// If given, the other files are passed over.
    pub selected_files: Option<Vec<String>>,
    /// Always so: every agent starts paused.
    pub pause_automations: Option<bool>,
    /// Set once a repository's files have been fetched.
    #[serde(skip)]
    pub pinned_url: Option<String>,
}

#[derive(Debug, Default)]
pub(crate) struct Choices {
    pub(crate) include: Include,
    pub(crate) agents: Option<Vec<String>>,
    adapter: Option<AdapterType>,
    config: Object,
    overrides: BTreeMap<String, AdapterOverride>,
}

impl Choices {
    pub(crate) fn adapter_of(&self, agent: &str) -> Option<AdapterType> {
        self.overrides.get(agent).map(|chosen| chosen.adapter_type).or(self.adapter)
    }

    /// Adds the importer's own settings to those of an agent that runs on this adapter.
    pub(crate) fn configure(&self, adapter: AdapterType, config: &mut Object) {
        for (key, value) in self.config.clone().into_iter().filter(|_| self.adapter == Some(adapter)) {
            match (config.get_mut(&key), value) {
                (Some(Value::Object(own)), Value::Object(more)) => own.extend(more),
                (_, value) => drop(config.insert(key, value)),
            }
        }
    }
}

/// A package that has been read, and where it is to go.
#[derive(Debug)]
pub struct Import {
    pub package: Package,
    /// None for a new company.
    pub into: Option<CompanyId>,
    pub include: Include,
    pub collision: Collision,
    pub pinned_url: Option<String>,
}

impl ImportRequest {
    /// All of a package, as a new company.
    pub fn of(files: Files) -> Self {
        Self::from(PackageSource::Inline { root_path: None, files })
    }

    pub fn from(source: PackageSource) -> Self {
        Self {
            source,
            pinned_url: None,
            target: None,
            include: None,
            agents: None,
            collision_strategy: None,
            adapter_type: None,
            adapter_config: None,
            adapter_overrides: None,
            selected_files: None,
            pause_automations: None,
        }
    }

    /// It may take a while. The package's own problems are in its report.
    pub fn read(self) -> Decided<Import> {
        let PackageSource::Inline { mut files, .. } = self.source else {
            return Err(Refusal::field("source", "has not been fetched. Send its files."));
        };
        if let Some(selected) = self.selected_files.map(std::collections::HashSet::<String>::from_iter) {
            files.retain(|path, _| selected.contains(path) || !path.contains('/'));
        }
        let collision = self.collision_strategy.unwrap_or_default();
        if collision == Collision::Replace {
            return Err(Refusal::forbidden(
                "An import replaces nothing. Use the `collisionStrategy` `rename` or `skip`.",
            ));
        }
        let agents = match self.agents {
            Some(Selection::Slugs(slugs)) => Some(slugs),
            Some(Selection::All(word)) if word != "all" => {
                return Err(Refusal::field("agents", "must be \"all\", or a list of slugs."));
            }
            _ => None,
        };
        let (include, overrides) =
            (self.include.unwrap_or_default(), self.adapter_overrides.unwrap_or_default());
        let config = self.adapter_config.unwrap_or_default();
        if !config.is_empty() && self.adapter_type.is_none() {
            return Err(Refusal::field(
                "adapterConfig",
                "needs an `adapterType`, to say whose settings it holds.",
            ));
        }
        let choices = Choices { include, agents, adapter: self.adapter_type, config, overrides };
        let mut package = Package::read(&files, &choices);
        let mut chosen = choices.agents.iter().flatten().filter(|_| include.agents);
        if let Some(unknown) = chosen.find(|slug| package.agents.iter().all(|agent| agent.slug != **slug)) {
            return Err(Refusal::field(
                "agents",
                format_args!("names {unknown:?}, which the package does not have."),
            ));
        }
        let into = match self.target {
            Some(Target::ExistingCompany { id }) => Some(id),
            Some(Target::NewCompany { name: Some(name) }) => {
                package.company.name = Some(name);
                None
            }
            _ => None,
        };
        Ok(Import { package, into, include, collision, pinned_url: self.pinned_url })
    }
}
