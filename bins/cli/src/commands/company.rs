//! `paperclip company`

use std::path::PathBuf;

use anyhow::Result;
use paperclip_core::control::companies::CompanyFields;
use paperclip_core::control::goals::GoalFields;
use paperclip_core::control::projects::ProjectFields;
use paperclip_core::control::view::CostSummary;
use paperclip_core::control::{
    AgentBrief, Amount, Company, CompanyId, CompanyStatus, Goal, GoalLevel, Project, Workspace,
};

use super::{package, project};
use crate::input;
use crate::session::Session;
use crate::terminal::{self, Sheet, table};
use crate::wording::{ago, cap, count, line, short, spend, state};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the companies
    #[command(visible_alias = "ls")]
    List,
    /// Show a company
    #[command(alias = "view")]
    Show(Which),
    /// Found a company, with its files and its first goal if you name them
    Create(Founding),
    /// Found a company from an agentcompanies/v1 folder. Its agents start paused
    Import(package::ImportArgs),
    /// Write a company as such a folder, without its secrets
    Export {
        #[command(flatten)]
        which: Which,
        /// A new or empty folder
        #[arg(short, long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Stop its runs, and hold its work
    Pause(Which),
    /// Start it again, with every agent that an import paused
    Resume(Which),
    /// Stop it and put it away, keeping its records
    Archive(Which),
    /// Delete a company and everything in it
    Delete {
        /// Its name, task prefix or id
        name: String,
    },
}

#[derive(clap::Args)]
pub(crate) struct Which {
    /// The company's name, task prefix or id [default: the only one]
    name: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Founding {
    name: String,
    /// What it does; - reads standard input
    #[arg(short, long, value_name = "TEXT", value_parser = input::text)]
    description: Option<String>,
    /// The most that it may spend in a month
    #[arg(long, value_name = "DOLLARS", value_parser = input::dollars)]
    budget: Option<Amount>,
    /// What it is to achieve
    #[arg(long, value_name = "TEXT")]
    goal: Option<String>,
    #[command(flatten)]
    files: project::Files,
}

impl Founding {
    fn run(self, session: &Session) -> Result<()> {
        let workspace =
            Some(self.files.edit()?.applied_to(None)).filter(|files| *files != Workspace::default());
        let fields = CompanyFields {
            name: Some(self.name.clone()),
            description: self.description.map(Some),
            budget_monthly_cents: self.budget,
            ..CompanyFields::default()
        };
        let company = session.post::<Company>("/companies", &fields)?;
        let path = format!("/companies/{}", company.id);
        let furnish = || -> Result<()> {
            let mut project = ProjectFields {
                name: Some(self.name),
                workspace: workspace.map(Some),
                ..ProjectFields::default()
            };
            if self.goal.is_some() {
                let goal = GoalFields {
                    title: self.goal.clone(),
                    level: Some(GoalLevel::Company),
                    ..GoalFields::default()
                };
                project.goal_id = Some(Some(session.post::<Goal>(&format!("{path}/goals"), &goal)?.id));
            }
            if project.workspace.is_some() {
                session.post::<Project>(&format!("{path}/projects"), &project)?;
            }
            Ok(())
        };
        // So that the same command can be given again, corrected.
        furnish().inspect_err(|_| drop(session.delete(&path)))?;
        session.done(&company, |company| {
            format!("Founded {} (budget: {}).", company.name, cap(company.budget_monthly_cents))
        })?;
        if !session.company().is_ok_and(|current| current.id == company.id) {
            terminal::remark(&format!(
                "There are other companies. To work in this one: `export PAPERCLIP_COMPANY_ID={}`.",
                short(company.id)
            ));
        }
        if self.goal.is_some() {
            terminal::remark(
                "It starts once it has a CEO: `paperclip agent create CEO --role ceo --adapter claude_local`.",
            );
        }
        Ok(())
    }
}

impl Which {
    fn find(&self, session: &Session) -> Result<Company> {
        session.company_called(self.name.as_deref())
    }
}

impl Command {
    pub(crate) fn run(self, session: &Session) -> Result<()> {
        let set_status = |company: &Company, status: CompanyStatus| {
            let fields = CompanyFields { status: Some(status), ..CompanyFields::default() };
            session.patch::<Company>(&format!("/companies/{}", company.id), &fields)
        };
        let standing = |company: &Company| format!("{} is {}.", company.name, company.status);
        match self {
            Self::List => session.show(&session.companies()?, |companies| {
                let rows = companies.iter().map(|company| {
                    let Company { id, name, issue_prefix, status, budget_monthly_cents, .. } = company;
                    [short(*id), line(name), issue_prefix.clone(), state(status), cap(*budget_monthly_cents)]
                });
                let none = "There is no company yet. Found one with `paperclip company create NAME`.";
                Ok(table(["ID", "NAME", "PREFIX", "STATUS", "BUDGET"], rows, none))
            }),
            Self::Show(which) => show(session, which.find(session)?.id),
            Self::Create(founding) => founding.run(session),
            Self::Import(args) => package::import(session, args),
            Self::Export { which, out } => package::export(session, which.find(session)?.id, &out),
            Self::Pause(which) => {
                session.done(&set_status(&which.find(session)?, CompanyStatus::Paused)?, standing)
            }
            Self::Resume(which) => {
                let mut company = which.find(session)?;
                if company.status != CompanyStatus::Active {
                    company = set_status(&company, CompanyStatus::Active)?.record;
                }
                let path = format!("/companies/{}/resume-imported", company.id);
                session.done(&session.act::<Vec<AgentBrief>>(&path)?, |agents| match agents.len() {
                    0 => standing(&company),
                    resumed => {
                        format!("Resumed {} of {}.", count(resumed, "imported agent"), company.name)
                    }
                })
            }
            Self::Archive(which) => {
                let company = which.find(session)?;
                session.confirm(&format!("Archive {}, and stop its runs?", line(&company.name)))?;
                session.done(&set_status(&company, CompanyStatus::Archived)?, standing)
            }
            Self::Delete { name } => {
                let company = crate::lookup::pick(session.companies()?.record, &name)?;
                let name = line(&company.name);
                session
                    .confirm(&format!("Delete {name} with all its agents, tasks and history, for good?"))?;
                session.done(&session.delete(&format!("/companies/{}", company.id))?, |_| {
                    format!("Deleted {name}.")
                })
            }
        }
    }
}

fn show(session: &Session, id: CompanyId) -> Result<()> {
    session.show(&session.get::<Company>(&format!("/companies/{id}"))?, |company| {
        let costs = session.get::<CostSummary>(&format!("/companies/{id}/costs/summary"))?;
        Ok(Sheet::new(&company.name)
            .field("Id", id)
            .field("Status", state(company.status))
            .optional("Pause reason", company.pause_reason)
            .field("Task prefix", &company.issue_prefix)
            .field("Budget", cap(company.budget_monthly_cents))
            .field("Spent", spend(costs.spend_cents, costs.is_partly_unknown()))
            .field("Founded", ago(company.created_at))
            .passage("Description", company.description.as_ref())
            .text())
    })
}
