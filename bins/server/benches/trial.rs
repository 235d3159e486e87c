//! Gives five small goals to a real model, and says which it reaches. The board approves every strategy and every
//! hire, and gives no other help.
#![allow(clippy::unwrap_used)]

use std::process::Command;
use std::time::{Duration, Instant};

use clap::Parser;
use paperclip_testkit::{
    Api, BOARD_TOKEN, Company, Engine, GitServer, Process, TestDatabase, Value, id, json, until,
};

#[derive(Parser)]
#[command(bin_name = "just trial")]
struct Args {
    /// The model's server, such as http://localhost:8080
    url: String,
    /// Which goals to give, counted from 1 [default: all]
    goals: Vec<usize>,
    /// Needed if the server has several
    #[arg(long)]
    model: Option<String>,
    /// anthropic, openai or openai_responses
    #[arg(long)]
    provider: Option<String>,
    /// The server's key, if it wants one
    #[arg(long, env = "TRIAL_API_KEY", hide_env_values = true)]
    key: Option<String>,
    /// How long one goal may take
    #[arg(long, default_value_t = 15)]
    minutes: u64,
    /// Print every transcript
    #[arg(long)]
    verbose: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

struct Goal {
    title: &'static str,
    /// If it has any, it is in a project.
    files: &'static [(&'static str, &'static str)],
    /// Of a finished task's result in lower case, or in a project of its diff.
    is_right: fn(&str) -> bool,
}

const PLANETS: [&str; 8] = ["mercury", "venus", "earth", "mars", "jupiter", "saturn", "uranus", "neptune"];

const GOALS: [Goal; 5] = [
    Goal {
        title: "Write a four-line poem about tea",
        files: &[],
        is_right: |text| {
            text.contains("tea") && text.lines().filter(|line| !line.trim().is_empty()).count() == 4
        },
    },
    Goal { title: "Work out what 17 times 23 is", files: &[], is_right: |text| text.contains("391") },
    Goal {
        title: "Translate \"Thank you very much\" into French",
        files: &[],
        is_right: |text| text.contains("merci"),
    },
    Goal {
        title: "Name the three planets that are nearest to the sun",
        files: &[],
        is_right: |text| PLANETS.iter().filter(|planet| text.contains(*planet)).eq(&PLANETS[..3]),
    },
    Goal {
        title: "Fix the function add in sums.py, which subtracts",
        files: &[("sums.py", "def add(a, b):\n    return a - b\n")],
        is_right: |diff| diff.contains("\n+    return a + b"),
    },
];

/// How it ended.
fn pursue(co: &Company, goal: &Goal, args: &Args) -> &'static str {
    let git = GitServer::start();
    let config =
        json!({"baseUrl": args.url, "model": args.model, "provider": args.provider, "apiKey": args.key});
    let record = co.board.post(&co.at("goals"), json!({"title": goal.title})).ok();
    if !goal.files.is_empty() {
        git.commit("source", goal.files);
        co.board
            .post(
                &co.at("projects"),
                json!({"name": "Code", "goalId": id(&record), "workspace": {"cwd": git.folder("source")}}),
            )
            .ok();
    }
    co.agent_with("CEO", None, json!({"role": "ceo", "adapterType": "llm", "adapterConfig": config}));
    let began = Instant::now();
    while co.status("goals", &record) != "achieved" {
        for request in co.pending().iter().filter(|request| request["reviewerKind"] != "agent") {
            if request["type"] != "approve_ceo_strategy" && request["type"] != "hire_agent" {
                return "asked the board for help";
            }
            co.board.act("approvals", request, "approve", json!({})).ok();
        }
        if co.board.list(&co.at("diagnosis")).iter().any(|finding| finding["severity"] == "stalled") {
            return "stalled";
        }
        if began.elapsed() > Duration::from_mins(args.minutes) {
            return "ran out of time";
        }
        std::thread::sleep(Duration::from_secs(1));
    }
    let made = |task: &Value| match goal.files {
        [] => task["result"].as_str().unwrap_or_default().to_lowercase(),
        _ => co.board.get(&format!("/issues/{}/changes", id(task)))["patch"]
            .as_str()
            .unwrap_or_default()
            .to_owned(),
    };
    let is_right = co.board.list(&co.at("issues")).iter().any(|task| (goal.is_right)(&made(task)));
    if is_right { "reached" } else { "called achieved, with no right result" }
}

fn main() {
    let (args, database) = (Args::parse(), TestDatabase::new(Engine::Sqlite).unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_paperclip-server"));
    command
        .args(database.flags())
        .args(["--listen", "127.0.0.1:0"])
        .env("PAPERCLIP_BOARD_TOKEN", BOARD_TOKEN);
    let server = Process::start_hearing(&mut command, drop);
    let board = Api::new(server.greeting.rsplit(' ').next().unwrap(), Some(BOARD_TOKEN));

    let (mut table, mut reached) = (comfy_table::Table::new(), 0);
    table.set_header(["Goal", "Outcome", "Runs", "Tokens"]);
    for (goal, _) in
        GOALS.iter().zip(1..).filter(|(_, number)| args.goals.is_empty() || args.goals.contains(number))
    {
        let co = Company::named(board.clone(), "Acme");
        let outcome = pursue(&co, goal, &args);
        co.set(json!({"status": "paused"}));
        until("its runs have ended", || {
            co.runs().iter().all(|run| run["finishedAt"].is_string()).then_some(())
        });
        let runs: Vec<_> = co.runs().into_iter().filter(|run| run["status"] != "skipped").collect();
        let counts = ["inputTokens", "cachedInputTokens", "outputTokens"];
        let tokens: u64 = runs
            .iter()
            .flat_map(|run| counts.map(|count| run["usageJson"][count].as_u64().unwrap_or(0)))
            .sum();
        for run in runs.iter().filter(|_| args.verbose) {
            eprintln!(
                "--- {}, {}\n{}",
                run["contextSnapshot"]["wakeReason"],
                run["status"],
                co.output(run).replace('\u{1b}', "")
            );
        }
        eprintln!("{}: {outcome}", goal.title);
        reached += usize::from(outcome == "reached");
        table.add_row([goal.title, outcome, &runs.len().to_string(), &tokens.to_string()]);
    }
    println!("{table}\nReached: {reached} of {}", table.row_count());
}
