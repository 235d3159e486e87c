//! A package's agents, with their instructions.

use std::collections::{BTreeMap, HashMap};

use paperclip_core::control::agents::{AgentFields, HeartbeatFields, PermissionFields, RuntimeFields};
use paperclip_core::control::goals::is_ceo_role;

use super::documents::{Document, Documents, STRAY, text};
use super::library::Library;
use crate::files::EXTENSION;
use crate::format::AgentDetails;
use crate::links::{Index, Mention, top_down};
use crate::{AgentPart, Choices, EnvInput, File, Package, Part, Report, adapter};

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
        let files =
            if choices.include.skills { std::mem::take(&mut documents.skills) } else { BTreeMap::new() };
        let (mut library, mut lines) = (Library::new(files, report), HashMap::new());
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
                desired_skills: Some(
                    skills.iter().filter_map(|named| library.lend(named, slug, report)).collect(),
                ),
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
        (self.skills, self.library) = library.close(report).into_iter().unzip();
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
