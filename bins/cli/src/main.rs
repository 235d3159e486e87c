//! `paperclip`: the API from a terminal or from an agent's script. It holds no rules; the server does.

mod commands;
mod connection;
mod doctor;
mod failure;
mod harmless;
mod input;
mod lookup;
mod session;
mod terminal;
mod wording;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

use crate::commands::{
    agent, answer, api, approval, attachment, budget, chat, company, document, goal, issue, org, policy,
    price, project, routine, run, search, secret, skill, status, watch, worker,
};
use crate::session::{Options, Session};

const EXAMPLES: &str = "\
Examples:
  paperclip company create Acme --folder . --check \"npm test\" --goal \"Add a --quiet flag\"
  paperclip agent create CEO --role ceo --adapter claude_local
  paperclip status
  paperclip approval approve
  paperclip issue diff 1
  paperclip issue land 1

Exit codes: 1 refused or failed, 2 bad usage, 3 not found, 4 not allowed, 5 no server";

/// Run a company of AI agents
#[derive(Parser)]
#[command(name = "paperclip", version, after_help = EXAMPLES)]
struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Global options")]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Show what needs you, and what has happened since you were away
    Status {
        /// Mark that as read, so that it starts from here the next time
        #[arg(long)]
        mark_read: bool,
    },
    /// Talk to the CEO, or to any agent
    Chat(chat::Talk),
    /// Answer an agent's question
    Answer(answer::Answer),
    /// Search tasks, results, comments, documents, attachments and agents
    Search(search::Query),
    /// Follow what happens, as it happens
    Watch,
    /// Found, import, export and pause companies
    #[command(subcommand)]
    Company(company::Command),
    /// Say what the company is to achieve
    #[command(subcommand)]
    Goal(goal::Command),
    /// Read and decide requests
    #[command(subcommand)]
    Approval(approval::Command),
    /// Show who reports to whom, with states and warnings
    Org,
    /// Create, change, pause and wake agents
    #[command(subcommand)]
    Agent(agent::Command),
    /// Work with tasks, and ask why one is not moving
    #[command(subcommand, visible_alias = "task")]
    Issue(issue::Command),
    /// Have a task made by a schedule, a webhook or a call
    #[command(subcommand)]
    Routine(routine::Command),
    /// Hand files to agents, and fetch theirs
    #[command(subcommand)]
    Attachment(attachment::Command),
    /// Read and write documents, on a task or in the company's memory
    #[command(subcommand, visible_alias = "doc")]
    Document(document::Command),
    /// List runs, and read their transcripts
    #[command(subcommand)]
    Run(run::Command),
    /// Say what needs an approval
    #[command(subcommand)]
    Policy(policy::Command),
    /// Show what is spent, and set caps
    Budget {
        #[command(subcommand)]
        command: Option<budget::Command>,
    },
    /// Say what models cost
    #[command(subcommand)]
    Price(price::Command),
    /// Group tasks, and give them a repository
    #[command(subcommand)]
    Project(project::Command),
    /// Keep a library of skills, and give them to agents
    #[command(subcommand)]
    Skill(skill::Command),
    /// Keep the keys that agents need
    #[command(subcommand)]
    Secret(secret::Command),
    /// List the workers, and add one on another machine
    #[command(subcommand)]
    Worker(worker::Command),
    /// Check the server, the sandbox, git and the coding agents, and name each fix
    Doctor,
    /// Call any route, and print its answer as JSON
    Api(api::Call),
    /// Print a completion script for a shell
    Completions { shell: Shell },
}

fn dispatch(Args { command, options }: Args) -> Result<()> {
    let (as_json, session) = (options.json, || Session::open(options));
    match command {
        Command::Status { mark_read } => status::run(&session()?, mark_read),
        Command::Chat(talk) => talk.run(&session()?),
        Command::Answer(answer) => answer.run(&session()?),
        Command::Routine(command) => command.run(&session()?),
        Command::Search(query) => query.run(&session()?),
        Command::Attachment(command) => command.run(&session()?),
        Command::Document(command) => command.run(&session()?),
        Command::Watch => watch::run(&session()?),
        Command::Company(command) => command.run(&session()?),
        Command::Goal(command) => command.run(&session()?),
        Command::Approval(command) => command.run(&session()?),
        Command::Org => org::run(&session()?),
        Command::Agent(command) => command.run(&session()?),
        Command::Issue(command) => command.run(&session()?),
        Command::Run(command) => command.run(&session()?),
        Command::Policy(command) => command.run(&session()?),
        Command::Budget { command } => command.unwrap_or(budget::Command::Show).run(&session()?),
        Command::Price(command) => command.run(&session()?),
        Command::Project(command) => command.run(&session()?),
        Command::Skill(command) => command.run(&session()?),
        Command::Secret(command) => command.run(&session()?),
        Command::Worker(command) => command.run(&session()?),
        Command::Doctor => doctor::run(session(), as_json),
        Command::Api(call) => call.run(&session()?),
        Command::Completions { shell } => {
            // The generator panics when it cannot write, as into a closed pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "paperclip", &mut script);
            terminal::print(&String::from_utf8_lossy(&script))
        }
    }
}

fn main() -> ExitCode {
    paperclip_sandbox::become_launcher_if_asked();
    match Args::try_parse() {
        Ok(args) => dispatch(args).map_or_else(|error| failure::report(&error), |()| ExitCode::SUCCESS),
        Err(help) if !help.use_stderr() => help.exit(),
        // It quotes the arguments, which a script may have taken from an agent.
        Err(misuse) => {
            terminal::remark(&harmless::text(&misuse.render().to_string()));
            ExitCode::from(failure::USAGE)
        }
    }
}
