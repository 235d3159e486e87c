//! `paperclip company import` and `export`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use console::style;
use paperclip_core::control::{AdapterType, CompanyId};
use paperclip_package::{
    EnvInput, Export, ImportPreview, ImportRequest, Imported, InputKind, Manifest, PackageSource,
    Requirement, Target, read_folder, write_folder,
};
use serde_json::Value;

use crate::session::Session;
use crate::terminal::{self, Sheet, forest};
use crate::wording::{advice, count, line, short, success, warning};

#[derive(clap::Args)]
pub(crate) struct ImportArgs {
    /// The folder that holds COMPANY.md, or its address in a git repository (URL#main:folder)
    dir: PathBuf,
    /// Show what it would create, and stop
    #[arg(long)]
    dry_run: bool,
    /// What every agent runs on [default: what the package says, or claude_local]
    #[arg(long, value_name = "TYPE")]
    adapter: Option<AdapterType>,
    /// What to call the company [default: what the package says]
    #[arg(long)]
    name: Option<String>,
}

pub(super) fn import(session: &Session, args: ImportArgs) -> Result<()> {
    let spinner = terminal::spinner("Checking the package");
    let source = match args.dir.to_str().filter(|text| text.contains(':') && !args.dir.exists()) {
        Some(url) => ImportRequest::from(PackageSource::Github { url: url.to_owned() }),
        None => ImportRequest::of(read_folder(&args.dir)?),
    };
    let mut request = ImportRequest {
        adapter_type: args.adapter,
        target: Some(Target::NewCompany { name: args.name }),
        ..source
    };
    let preview = session.post::<ImportPreview>("/companies/import/preview", &request)?;
    drop(spinner);

    if args.dry_run && session.options.json {
        terminal::print_json(&preview.json)?;
    }
    if !preview.errors.is_empty() {
        let errors: Vec<_> = preview.errors.iter().map(|error| terminal::indented(error)).collect();
        bail!(
            "The package cannot be imported, and nothing was created. Correct this:\n{}",
            errors.join("\n")
        );
    }
    if !session.options.json {
        terminal::print(&describe(&preview))?;
    }
    let name = preview.target_company_name.as_ref().unwrap_or(&preview.manifest.company.name);
    if session.companies()?.iter().any(|company| company.name == *name) {
        terminal::remark(&warning(&format!(
            "There is a company called {} already. --name gives this one another name.",
            line(name)
        )));
    }
    if args.dry_run {
        return Ok(());
    }
    session.confirm(&format!("Import {}, with its agents paused?", line(name)))?;

    if let Some(url) = &preview.pinned_url {
        request.source = PackageSource::Github { url: url.clone() };
    }
    let spinner = terminal::spinner("Importing");
    let imported = session.post::<Imported>("/companies/import", &request)?;
    drop(spinner);
    session.show(&imported, |Imported { company, agents, env_inputs, warnings, .. }| {
        let flag =
            if session.companies()?.len() > 1 { format!(" -C {}", short(company.id)) } else { String::new() };
        let secrets =
            required(env_inputs).into_iter().map(|name| format!("paperclip secret set {name}{flag}"));
        let steps: Vec<_> = secrets.chain([format!("paperclip company resume{flag}")]).collect();
        let done =
            format!("Imported {}, with {} paused. To start:", company.name, count(agents.len(), "agent"));
        let news: Vec<_> =
            warnings.iter().filter(|sentence| !preview.warnings.contains(sentence)).cloned().collect();
        Ok(format!("\n{}{}", all(&news), advice(&success(&done), &steps)))
    })
}

fn describe(ImportPreview { manifest, plan, env_inputs, warnings, .. }: &ImportPreview) -> String {
    let agents = manifest.agents.iter().map(|agent| {
        let position =
            agent.title.as_ref().or(agent.role.as_ref()).map(|title| format!(" · {}", line(title)));
        let mut label = format!(
            "{}{} · {}",
            line(&agent.name),
            style(position.unwrap_or_default()).dim(),
            agent.adapter_type
        );
        // A stranger's package may name any program, so its settings are shown whole.
        if !agent.adapter_config.is_empty() {
            label += &format!("\n{}", style(Value::from(agent.adapter_config.clone())).dim());
        }
        (agent.slug.as_str(), agent.reports_to_slug.as_deref(), label)
    });
    let goal = |title: &String| {
        let note = if plan.starting_goals.contains(title) { " (starts when you resume)" } else { "" };
        format!("- {}{note}\n", line(title))
    };
    Sheet::new(&manifest.company.name)
        .field("Holds", contents(manifest))
        .passage("Description", manifest.company.description.as_ref())
        .passage("Goals", Some(manifest.goals.iter().map(goal).collect::<String>()))
        .passage("Agents", Some(forest(agents.collect())))
        .passage("Secrets that it needs", Some(Vec::from_iter(required(env_inputs)).join(", ")))
        .passage("Warnings", Some(all(warnings)))
        .text()
}

fn required(inputs: &[EnvInput]) -> BTreeSet<String> {
    let is_required =
        |input: &&EnvInput| input.kind == InputKind::Secret && input.requirement == Requirement::Required;
    inputs.iter().filter(is_required).map(|input| line(&input.key)).collect()
}

fn contents(manifest: &Manifest) -> String {
    let Manifest { agents, goals, skills, projects, issues, routines, .. } = manifest;
    let counts = [
        (agents.len(), "agent"),
        (goals.len(), "goal"),
        (skills.len(), "skill"),
        (projects.len(), "project"),
        (issues.len(), "task"),
    ];
    let routines = Some((routines.len(), "routine")).filter(|_| !routines.is_empty());
    counts
        .into_iter()
        .chain(routines)
        .map(|(number, noun)| count(number, noun))
        .collect::<Vec<_>>()
        .join(", ")
}

fn all(warnings: &[String]) -> String {
    warnings.iter().map(|sentence| warning(sentence) + "\n").collect()
}

pub(super) fn export(session: &Session, company: CompanyId, out: &Path) -> Result<()> {
    let spinner = terminal::spinner("Exporting");
    let export = session.act::<Export>(&format!("/companies/{company}/export"))?;
    // The files are written as they came, and not as they would be printed.
    write_folder(out, &serde_json::from_value(export.json["files"].clone())?)?;
    drop(spinner);
    session.show(&export, |Export { manifest, warnings, .. }| {
        let folder = crate::harmless::text(&out.to_string_lossy());
        Ok(all(warnings)
            + &success(&format!("Exported {} to {folder}: {}.", manifest.company.name, contents(manifest))))
    })
}
