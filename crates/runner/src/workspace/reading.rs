//! A task's files for an agent that has no folder: a tool that reads them from the worker's repository.

use paperclip_core::control::agents::adapter::Program;
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{LeftOut, excerpt};
use paperclip_protocol::{Files, Surroundings};
use serde::Deserialize;

use super::branch::Branch;
use super::git::{entries, fields, text};
use super::site::Site;
use crate::context::{Context, Secrets};
use crate::duty::Step;
use crate::environment;

const MAX_ANSWER_BYTES: usize = 30_000;
const MAX_LINE_CHARS: usize = 2000;
const TOO_LARGE: &str = "It is larger than 10 MiB, and cannot be read here.";

#[derive(Deserialize)]
pub(crate) struct ReadFile {
    pub(crate) path: Option<String>,
    from_line: Option<usize>,
}

impl ReadFile {
    pub(crate) fn show(&self, content: &[u8]) -> String {
        match () {
            () if content.len() as u64 > LeftOut::MAX_BYTES => TOO_LARGE.to_owned(),
            () if content.contains(&0) => format!("It is binary, and has {} bytes.", content.len()),
            () => {
                let content = text(content);
                self.page(
                    content
                        .lines()
                        .zip(1..)
                        .map(|(line, number)| format!("{number}\t{}", excerpt(line, MAX_LINE_CHARS)))
                        .collect(),
                )
            }
        }
    }

    fn page(&self, lines: Vec<String>) -> String {
        let mut answer = String::new();
        for (line, number) in lines.iter().zip(1..).skip(self.from_line.unwrap_or(1).saturating_sub(1)) {
            if answer.len() > MAX_ANSWER_BYTES {
                return format!("{answer}(It has {} lines. Go on with `from_line` {number}.)", lines.len());
            }
            answer.extend([line, "\n"]);
        }
        if answer.is_empty() { format!("(It has {} lines.)", lines.len()) } else { answer }
    }
}

pub(crate) struct Reading<'a> {
    context: &'a Context,
    files: Files,
    /// Most runs never read a file, and so never fetch one.
    branch: Option<Box<Branch<'a>>>,
}

impl<'a> Reading<'a> {
    pub(crate) fn new(context: &'a Context, files: Files) -> Self {
        Self { context, files, branch: None }
    }

    pub(crate) fn surroundings(&self) -> Surroundings {
        let checkout = &self.files.checkout;
        Surroundings {
            branch: Some(checkout.own.branch.clone()),
            for_review: checkout.for_review,
            ..Surroundings::default()
        }
    }

    pub(crate) async fn call(&mut self, input: ReadFile) -> Step<Result<String, String>> {
        match Box::pin(self.read(input)).await {
            Err(Ending::Failed(cause) | Ending::Obstructed(cause) | Ending::Unusable(_, cause)) => {
                Ok(Err(self.context.cause(&cause)))
            }
            read => read.map(Ok),
        }
    }

    async fn read(&mut self, input: ReadFile) -> Step<String> {
        let branch = match &mut self.branch {
            Some(branch) => branch,
            unopened => {
                let config = Program::default();
                let environment = environment::of_agent(self.context, &config, Secrets(&[]), &[])?;
                let site = Site::for_job(self.context, &config, environment, self.files.clone()).await?;
                let mut branch = Branch::open(site).await?;
                branch.merge_lacking().await?;
                unopened.insert(Box::new(branch))
            }
        };
        let path = input.path.as_deref().unwrap_or_default().replace('\0', "");
        let path = path.split('/').filter(|part| !["", "."].contains(part)).collect::<Vec<_>>().join("/");
        let (git, object) = (&branch.repository.git, format!("{}:{path}", branch.state.head));
        match git.try_run(&["cat-file", "-t", &object]).await.as_deref() {
            Ok("tree") => {
                let name = |(words, name): (Vec<&str>, &[u8])| {
                    text(name) + if words.contains(&"tree") { "/" } else { "" }
                };
                Ok(input.page(
                    entries(&git.bytes(&["ls-tree", "-z", &object]).await?).map(fields).map(name).collect(),
                ))
            }
            Ok("blob")
                if git
                    .run(&["cat-file", "-s", &object])
                    .await?
                    .parse()
                    .is_ok_and(|size: u64| size <= LeftOut::MAX_BYTES) =>
            {
                Ok(input.show(&git.bytes(&["cat-file", "blob", &object]).await?))
            }
            Ok(_) => Ok(TOO_LARGE.to_owned()),
            Err(_) => Err(Ending::Failed(format!(
                "The branch has no `{path}`. List its folder to see what is there."
            ))),
        }
    }
}
