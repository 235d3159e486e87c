//! `paperclip issue diff` and `land`

use std::io::{IsTerminal, Write};
use std::time::Duration;

use anyhow::{Result, bail};
use console::{Style, style};
use paperclip_core::control::view::ChangesView;
use paperclip_core::control::{Diff, Issue, Stage, diagnosis};

use crate::harmless;
use crate::input::encoded;
use crate::session::Session;
use crate::terminal::{self, Sheet, table};
use crate::wording::{count, line, state};

const LOOK_AGAIN: Duration = Duration::from_millis(250);
const MAX_OUTPUT: usize = 4000;

pub(super) fn diff(session: &Session, task: &Issue, path: Option<&str>, stat: bool) -> Result<()> {
    let changes = session.get::<ChangesView>(&format!("/issues/{}/changes", task.id))?;
    if session.options.json || stat {
        return session.show(&changes, |changes| Ok(summary(task, changes)));
    }
    let query = path.map(|path| format!("?path={}", encoded(path))).unwrap_or_default();
    let patch =
        session.client.bytes("GET", &format!("/issues/{}/changes/patch{query}", task.id), &[], Vec::new())?;
    terminal::remark(&summary(task, &changes));
    // A pipe or a file gets what `git apply` takes, byte for byte.
    if !std::io::stdout().is_terminal() {
        return Ok(std::io::stdout().write_all(&patch)?);
    }
    terminal::write(
        &harmless::text(&String::from_utf8_lossy(&patch)).lines().map(coloured).collect::<String>(),
    )
}

fn coloured(line: &str) -> String {
    let colour = match line.as_bytes() {
        _ if line.starts_with("diff --git ") => return format!("\n{}\n", style(line).bold()),
        [b'+', ..] => Style::new().green(),
        [b'-', ..] => Style::new().red(),
        [b'@', ..] => Style::new().cyan(),
        [b' ', ..] => Style::new(),
        _ => Style::new().dim(),
    };
    format!("{}\n", colour.apply_to(line))
}

fn summary(task: &Issue, changes: &ChangesView) -> String {
    let (mut sheet, Diff { files, files_changed, additions, deletions }) =
        (Sheet::new(&format!("{} {}", task.identifier, task.title)), &changes.diff);
    let rows = files.iter().map(|file| {
        let lines = if file.binary {
            "binary".to_owned()
        } else {
            format!("+{} -{}", file.additions, file.deletions)
        };
        [file.path.clone(), file.status.to_string(), lines]
    });
    let outdated = if changes.is_check_outdated { " (the files have changed since)" } else { "" };
    let left_out =
        changes.left_out.iter().map(|entry| format!("{}: {}\n", line(&entry.path), entry.reason.words()));
    let failed = changes.check.as_ref().filter(|check| !check.passed);
    sheet
        .field("Changes", format!("{}, +{additions} -{deletions}", count(files_changed, "file")))
        .optional("Branch", changes.branch.as_ref())
        .optional(
            "Check",
            changes
                .check
                .as_ref()
                .map(|check| format!("`{}` {}{outdated}", line(&check.command), check.verdict())),
        )
        .optional("Stage", changes.stage.map(state))
        .optional("Landed as", changes.landed_commit.as_ref())
        .optional("Pull request", changes.pull_request.as_ref().map(|open| &open.url))
        .passage("Files", Some(table(["PATH", "STATUS", "LINES"], rows, "")))
        .passage("Conflicts", changes.conflict.as_ref().map(|conflict| conflict.paths.join("\n")))
        .passage("Left out", Some(left_out.collect::<String>()))
        .passage("The check's output", failed.map(|check| check.last_words(MAX_OUTPUT)))
        .passage("It could not be landed", changes.obstacle.as_ref())
        .text()
}

pub(super) fn land(session: &Session, task: &Issue, waits: bool) -> Result<()> {
    let (path, name) = (format!("/issues/{}", task.id), &task.identifier);
    let mut task = session.act::<Issue>(&format!("{path}/land"))?;
    let spinner = terminal::spinner("Merging and checking. It goes on if you press Ctrl-C.");
    while waits && task.stage == Some(Stage::Landing) {
        let why = session.get::<diagnosis::Why>(&format!("{path}/why"))?;
        if why.code == diagnosis::Code::NoWorkerForPool {
            spinner.set_message(why.message.clone());
        }
        std::thread::sleep(LOOK_AGAIN);
        task = session.get(&path)?;
    }
    spinner.finish_and_clear();
    let changes = session.get::<ChangesView>(&format!("{path}/changes"))?.record;
    let news = match (task.stage, changes.landed_commit, changes.pull_request, changes.obstacle) {
        (Some(Stage::Landing), ..) => format!("{name} is in the queue to land."),
        (Some(Stage::Landed), Some(commit), ..) => match changes.onto {
            Some(branch) => format!("{name} has landed on {branch} as {}.", commit.short()),
            None => format!("{name} has landed in the project's folder."),
        },
        (Some(Stage::PullRequest), _, Some(open), _) => {
            format!("{name} waits for its pull request: {}", open.url)
        }
        (.., Some(obstacle)) => bail!("{name} has not landed. {obstacle}"),
        _ => bail!(
            "{name} has not landed, and has gone back to its assignee. `paperclip issue show {name}` says why."
        ),
    };
    session.done(&task, |_| news)
}
