//! Filling a company's library. Each skill is stored by itself, so that one bad skill keeps no other out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, Instant};

use paperclip_core::control::skills::{Draft, check_sizes};
use paperclip_core::control::view::ImportedSkills;
use paperclip_core::control::{
    Action, CompanyId, Decided, LibrarySkill, Refusal, SKILL_FILE, SkillId, SkillSource, authorize, excerpt,
};
use paperclip_package::{Files, by_skill, is_hidden, read_skill, read_skills_folder};
use paperclip_store::{Caller, Error, Page, Result, Store, aside};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::address::Address;
use crate::repository::{Blobs, Repository};

/// After this, no further repository is fetched for one request.
const PATIENCE: Duration = Duration::from_secs(25);

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SkillImport {
    /// The address of a git repository or of a folder in one, or the full path of a folder on the server.
    pub source: String,
    /// The folder's files, if they are sent along. Then `source` is only its name.
    #[schema(value_type = Option<Object>)]
    pub files: Option<Files>,
}

fn last_part(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path).trim_end_matches(".git")
}

/// `source.path` is a skill's folder, its `SKILL.md`, or a file that stands in for that.
async fn draft_in(repository: &Repository, source: SkillSource) -> Decided<Draft> {
    let folder = source.path.strip_suffix(SKILL_FILE).unwrap_or(&source.path).trim_end_matches('/');
    let slug = last_part(if folder.is_empty() { &source.url } else { folder }).trim_end_matches(".md");
    let mut blobs = match repository.file(folder) {
        Some(only) => Blobs::from([(SKILL_FILE.to_owned(), only)]),
        None => by_skill(repository.beneath(folder)).0.remove("").ok_or_else(|| {
            let SkillSource { url, path, .. } = &source;
            Refusal::invalid(
                "invalid_skill",
                format_args!("{url} has no skill at {path:?}. Correct the address."),
            )
        })?,
    };
    blobs.retain(|path, _| !is_hidden(path));
    let check =
        |blobs: &Blobs| check_sizes(slug, blobs.iter().map(|(path, blob)| (path.as_str(), blob.size)));
    check(&blobs)?;
    let blobs = repository.without_links(&format!("the skill `{slug}`"), blobs).await?;
    check(&blobs)?;
    let draft = read_skill(slug, repository.read(blobs).await?)?;
    Ok(Draft { source: Some(SkillSource { commit: Some(repository.commit.clone()), ..source }), ..draft })
}

fn drafts_among(name: &str, files: Files) -> Decided<Vec<Decided<Draft>>> {
    let decoded = files.into_iter().map(|(path, file)| Some((path, file.bytes()?))).collect::<Option<_>>();
    let decoded =
        decoded.ok_or_else(|| Refusal::field("files", "has one that is not base64. Send it again."))?;
    let read = |(folder, files): (String, _)| {
        read_skill(last_part(if folder.is_empty() { name } else { &folder }), files)
    };
    Ok(by_skill(decoded).0.into_iter().map(read).collect())
}

async fn check_right(store: &Store, caller: &Caller, company: CompanyId) -> Result<()> {
    store
        .read(caller.clone(), move |reader| {
            authorize(reader.actor(), Action::ManageSkills)?;
            reader.company(company).map(drop)
        })
        .await
}

/// Adds every skill that is at an address. One that the library has is replaced.
pub async fn import_skills(
    store: &Store,
    caller: Caller,
    company: CompanyId,
    input: SkillImport,
) -> Result<ImportedSkills> {
    check_right(store, &caller, company).await?;
    let (mut imported, mut refusals) = (Vec::new(), Vec::new());
    let mut settle = |stored| match stored {
        Err(Error::Refused(refusal)) => {
            refusals.push(refusal);
            Ok(())
        }
        stored => stored.map(|skill| imported.push(skill)),
    };
    let keep = |draft: Decided<Draft>| {
        store.write(caller.clone(), move |writer| writer.import_skill(company, draft?))
    };
    let SkillImport { source, files } = input;
    if files.is_some() || source.starts_with('/') {
        let read = move || {
            let on_disk = || {
                read_skills_folder(Path::new(&source))
                    .map_err(|error| Refusal::invalid("invalid_skill", error))
            };
            Ok(drafts_among(&source, files.map_or_else(on_disk, Ok)?)?)
        };
        for draft in aside(read).await? {
            settle(keep(draft).await)?;
        }
    } else {
        let address = Address::parse(&source)?;
        let repository = Repository::fetch(&address).await?;
        let within = by_skill(repository.beneath(&address.path)).0.into_keys();
        let within = within.map(|folder| format!("{}/{folder}", address.path).trim_matches('/').to_owned());
        for path in
            within.chain(repository.file(&address.path).map(|_| address.path.clone())).collect::<Vec<_>>()
        {
            let source = SkillSource { url: address.url.clone(), path, commit: None, credit: None };
            settle(keep(draft_in(&repository, source).await).await)?;
        }
    }
    if imported.is_empty() {
        let none = || {
            Refusal::invalid(
                "invalid_skill",
                "There is no SKILL.md there. Name the folder of a skill, or one above it.",
            )
        };
        return Err(refusals.into_iter().next().unwrap_or_else(none).into());
    }
    Ok(ImportedSkills { imported, warnings: refusals.into_iter().map(|refusal| refusal.message).collect() })
}

/// Fetches `only` this skill, or else all that are still links. One that cannot be had stays as it is, with a warning.
pub async fn fetch_skills(
    store: &Store,
    caller: Caller,
    company: CompanyId,
    only: Option<SkillId>,
) -> Result<ImportedSkills> {
    check_right(store, &caller, company).await?;
    let mut wanted = BTreeMap::<_, Vec<_>>::new();
    for view in store.read(caller.clone(), move |reader| reader.skills(company, Page::ALL)).await? {
        let LibrarySkill { id, source, awaits_fetch, .. } = view.skill;
        match source {
            Some(source) if only.map_or(awaits_fetch, |only| only == id) => {
                wanted.entry((source.url.clone(), source.commit.clone())).or_default().push((id, source));
            }
            None if only == Some(id) => {
                return Err(Refusal::invalid(
                    "no_source",
                    "This skill is from no repository. Edit it, or import it again.",
                )
                .into());
            }
            _ => {}
        }
    }
    let (began, mut imported) = (Instant::now(), Vec::new());
    let mut failures = BTreeMap::<String, (Vec<String>, BTreeSet<String>)>::new();
    for ((url, reference), skills) in wanted {
        let repository = match Address::parse(&url) {
            _ if began.elapsed() > PATIENCE => {
                Err(Refusal::invalid("fetch_failed", "Other repositories took all the time."))
            }
            Ok(address) => Repository::fetch(&Address { reference, ..address }).await,
            Err(refusal) => Err(refusal),
        };
        for (id, source) in skills {
            let draft = match &repository {
                Ok(repository) => draft_in(repository, source).await,
                Err(refusal) => Err(refusal.clone()),
            };
            let (view, holders) = store
                .write(caller.clone(), move |writer| {
                    Ok((writer.settle_fetch(id, draft)?, writer.skill_holders(id)?))
                })
                .await?;
            match view.skill.fetch_error.clone() {
                Some(cause) => {
                    let (slugs, agents) = failures.entry(cause).or_default();
                    slugs.push(view.skill.slug);
                    agents.extend(holders.into_iter().map(|agent| agent.name));
                }
                None => imported.push(view),
            }
        }
    }
    let warning = |(cause, (slugs, agents)): (String, (Vec<String>, BTreeSet<String>))| {
        let agents =
            if agents.is_empty() { "no agent".to_owned() } else { Vec::from_iter(agents).join(", ") };
        let (slugs, agents) = (excerpt(&slugs.join(", "), 200), excerpt(&agents, 200));
        format!(
            "These skills, for {agents}, are not fetched: {slugs}. {cause} `paperclip skill fetch` and the Skills page try again."
        )
    };
    Ok(ImportedSkills { imported, warnings: failures.into_iter().map(warning).collect() })
}
