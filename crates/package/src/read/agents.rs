//! A package's agents, with their instructions and skills.

use std::collections::{BTreeMap, HashMap, HashSet};

use paperclip_core::control::Skill;
use paperclip_core::control::agents::{AgentFields, HeartbeatFields, PermissionFields, RuntimeFields};
use paperclip_core::control::goals::is_ceo_role;

use super::documents::{Document, Documents, STRAY, text};
use crate::files::EXTENSION;
use crate::format::{AgentDetails, Source};
use crate::links::{Index, Mention, top_down};
use crate::{AgentPart, Choices, EnvInput, File, ManifestSkill, Package, Part, Report, adapter};

/// The details of `.paperclip.yaml` by slug. Those of something that the package lacks are a problem.
pub(super) fn by_slug<T>(
    details: Option<BTreeMap<String, T>>,
    index: &Index,
    report: &mut Report,
) -> HashMap<String, T> {
    let resolved = |(named, details): (String, T)| {
        Some((index.resolve(Some(Mention::within(EXTENSION, &named)), report)?, details))
    };
    details.into_iter().flatten().filter_map(resolved).collect()
}

fn pointer(source: &Source) -> Option<String> {
    let (repo, path, commit) =
        (source.repo.as_ref()?, source.path.as_ref()?, source.commit.as_deref().unwrap_or("HEAD"));
    let credit: Vec<_> =
        [&source.attribution, &source.license].into_iter().flatten().map(String::as_str).collect();
    let credit = if credit.is_empty() { String::new() } else { format!(" ({})", credit.join(", ")) };
    Some(format!("Its full text is at https://github.com/{repo}/blob/{commit}/{path}{credit}."))
}

fn skill(slug: &str, document: &Document, report: &mut Report) -> Skill {
    let pointer = document.front.metadata.iter().flat_map(|metadata| &metadata.sources).find_map(pointer);
    if pointer.is_some() {
        report.warn("These skills refer to a text on GitHub, which is linked and not fetched", slug);
    }
    let parts = [document.body.clone()].into_iter().chain(pointer).chain(document.license());
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
    Skill {
        name: document.name().map_or(slug.to_owned(), |name| name.text),
        description: document.front.description.as_ref().map(|text| text.trim().to_owned()),
        instructions: (!parts.is_empty()).then(|| parts.join("\n\n")),
    }
}

/// The body, followed by the files beside it that it names, such as `SOUL.md`.
fn instructions(document: &Document, beside: Vec<(String, String, File)>, report: &mut Report) -> String {
    let (mut all, body) = (document.body.clone(), document.body.to_lowercase());
    for (path, name, file) in beside {
        if !body.contains(&name) {
            report.warn(STRAY, path);
        } else if let Some(more) = text(&path, &file, report) {
            all += &format!("\n\n## {}\n\n{}", path.rsplit('/').next().unwrap_or(&name), more.trim());
        }
    }
    document.license().into_iter().fold(all, |all, license| format!("{all}\n\n{license}"))
}

fn fields(details: AgentDetails) -> AgentFields {
    AgentFields {
        // The original gives every imported agent the role `agent`.
        role: details.role.filter(|role| role != "agent"),
        icon: Some(details.icon),
        capabilities: Some(details.capabilities),
        pool: details.pool,
        budget_monthly_cents: details.budget_monthly_cents,
        budget_monthly_tokens: details.budget_monthly_tokens,
        team_budget_monthly_cents: details.team_budget_monthly_cents,
        metadata: Some(details.metadata),
        permissions: details.permissions.map(|given| PermissionFields {
            can_create_agents: Some(given.can_create_agents),
            can_create_skills: Some(given.can_create_skills),
            can_assign_tasks: Some(given.can_assign_tasks),
        }),
        runtime_config: details.runtime.map(|runtime| runtime.heartbeat).map(|given| RuntimeFields {
            heartbeat: Some(HeartbeatFields {
                enabled: Some(given.enabled && given.interval_sec > 0),
                interval_sec: Some(given.interval_sec),
                wake_on_demand: Some(given.wake_on_demand),
                run_when_idle: Some(given.run_when_idle),
                max_concurrent_runs: Some(given.max_concurrent_runs),
            }),
        }),
        ..AgentFields::default()
    }
}

/// The skills of a package, by every name that agents know them by.
struct Library {
    skills: Vec<(ManifestSkill, Skill)>,
    places: HashMap<String, usize>,
    used: HashSet<usize>,
}

impl Library {
    fn new(documents: &BTreeMap<String, Document>, report: &mut Report) -> Self {
        let mut library = Self { skills: Vec::new(), places: HashMap::new(), used: HashSet::new() };
        for (place, (folders, document)) in documents.iter().enumerate() {
            let slug = folders.rsplit('/').next().unwrap_or(folders).to_owned();
            let (skill, key) =
                (skill(&slug, document, report), document.front.key.clone().unwrap_or(folders.clone()));
            library.places.extend([folders, &key].map(|name| (name.to_lowercase(), place)));
            for loose in [&slug, &skill.name] {
                library.places.entry(loose.to_lowercase()).or_insert(place);
            }
            library.skills.push((
                ManifestSkill { key, slug, name: skill.name.clone(), path: document.file.clone() },
                skill,
            ));
        }
        library
    }

    fn take(&mut self, named: &str, agent: &str, report: &mut Report) -> Option<Skill> {
        let named = named.trim().to_lowercase();
        let Some(&place) = self.places.get(&named).or_else(|| self.places.get(named.rsplit('/').next()?))
        else {
            report.warn(format!("The skill `{named}` is not in the package, so these go without"), agent);
            return None;
        };
        self.used.insert(place);
        Some(self.skills[place].1.clone())
    }
}

impl Package {
    pub(super) fn read_agents(&mut self, documents: &mut Documents, choices: &Choices) -> Index {
        let (report, mut index) = (&mut self.report, Index::of("agent"));
        for (slug, document) in &documents.agents {
            index.add(
                slug,
                document.name().into_iter().chain(Mention::at(&document.file, document.front.slug.as_ref())),
                report,
            );
        }
        let mut details = by_slug(documents.extension.agents.take(), &index, report);
        let (mut library, mut lines) = (Library::new(&documents.skills, report), HashMap::new());
        for (slug, document) in &documents.agents {
            let name = document.name().map_or(slug.clone(), |name| name.text);
            let mut details = details.remove(slug).unwrap_or_default();
            let (adapter, inputs) =
                (details.adapter.take().unwrap_or_default(), details.inputs.take().unwrap_or_default().env);
            let (adapter, mut config) =
                adapter::import(slug, adapter, &inputs, choices.adapter_of(slug), report);
            choices.configure(adapter, &mut config);
            self.env_inputs.extend(inputs.into_iter().map(|(key, input)| EnvInput {
                key,
                agent_slug: slug.clone(),
                kind: input.kind,
                requirement: input.requirement,
                description: input.description,
            }));
            let skills = document.front.skills.clone().filter(|_| choices.include.skills).unwrap_or_default();
            let fields = AgentFields {
                name: Some(name.clone()),
                title: Some(document.front.title.clone()),
                instructions: Some(Some(instructions(
                    document,
                    documents.beside.remove(slug).unwrap_or_default(),
                    report,
                ))),
                skills: Some(skills.iter().filter_map(|named| library.take(named, slug, report)).collect()),
                adapter_type: Some(adapter.to_string()),
                adapter_config: Some(config),
                capabilities: Some(details.capabilities.take().or(document.front.description.clone())),
                ..fields(details)
            };
            let manager = Mention::at(&document.file, document.front.reports_to.as_ref());
            lines.extend(manager.clone().map(|manager| (slug.clone(), manager)));
            let (above, file) = (index.resolve(manager, report), document.file.clone());
            self.agents.push(Part {
                slug: slug.clone(),
                name,
                file,
                above,
                own: AgentPart { fields, skills },
            });
        }
        documents.beside.values().flatten().for_each(|(path, ..)| report.warn(STRAY, path));
        for (place, (listed, _)) in library.skills.into_iter().enumerate() {
            match library.used.contains(&place) {
                true => self.skills.push(listed),
                false => report.warn("No agent has these skills, so they are left out", listed.slug),
            }
        }
        let leader = index
            .resolve(documents.extension.ceo.as_ref().map(|slug| Mention::within(EXTENSION, slug)), report);
        // The oldest root is the CEO unless a role says otherwise, so the likeliest is made first.
        self.agents.sort_by_key(|agent| {
            (
                Some(&agent.slug) != leader.as_ref(),
                !agent.own.fields.role.as_deref().is_some_and(is_ceo_role),
                agent.slug != "ceo",
            )
        });
        self.agents = top_down(std::mem::take(&mut self.agents), &lines, report);
        index
    }
}
