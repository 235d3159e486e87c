//! A task's files for an agent that has no folder: a tool that reads them from the worker's repository.

use paperclip_core::control::agents::adapter::Program;
use paperclip_core::control::runs::Ending;
use paperclip_core::control::{LeftOut, Object, excerpt};
use paperclip_protocol::{Files, Surroundings, ToolAnswer, ToolOffer};
use serde::Deserialize;
use serde_json::{Value, json};

use super::branch::Branch;
use super::git::{entries, fields, text};
use super::site::Site;
use crate::context::{Context, Secrets};
use crate::duty::Step;
use crate::environment;

const MAX_ANSWER_BYTES: usize = 30_000;
const MAX_LINE_CHARS: usize = 2000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReadFile {
    path: Option<String>,
    from_line: Option<usize>,
}

pub(crate) struct Reading<'a> {
    context: &'a Context,
    files: Files,
    /// Most runs never read a file, and so never fetch one.
    branch: Option<Box<Branch<'a>>>,
}

impl<'a> Reading<'a> {
    pub(crate) const TOOL: &'static str = "read_file";

    /// None if the run is about no task that has files.
    pub(crate) async fn of(context: &'a Context) -> Step<Option<Self>> {
        Ok(super::files_of(context).await?.map(|files| Self { context, files, branch: None }))
    }

    pub(crate) fn surroundings(&self) -> Surroundings {
        let checkout = &self.files.checkout;
        Surroundings {
            branch: Some(checkout.own.branch.clone()),
            for_review: checkout.for_review,
            ..Surroundings::default()
        }
    }

    pub(crate) fn offer() -> ToolOffer {
        let properties = json!({
            "path": {"type": "string", "description": "From the top of the repository. Leave it out to list the top."},
            "from_line": {"type": "integer", "minimum": 1, "description": "For the rest of a long file."},
        });
        ToolOffer {
            name: Self::TOOL.to_owned(),
            description: "Read any file on the task's branch, or list a folder there.".to_owned(),
            schema: Object::from_iter([
                ("type".to_owned(), json!("object")),
                ("properties".to_owned(), properties),
            ]),
        }
    }

    pub(crate) async fn call(&mut self, arguments: &Value) -> Step<ToolAnswer> {
        let read = match ReadFile::deserialize(arguments) {
            Ok(input) => Box::pin(self.read(input)).await,
            Err(error) => Err(Ending::Failed(format!("The arguments do not fit this tool: {error}."))),
        };
        match read {
            Ok(text) => Ok(ToolAnswer { text, failed: false }),
            Err(Ending::Failed(cause) | Ending::Obstructed(cause) | Ending::Unusable(_, cause)) => {
                Ok(ToolAnswer { text: self.context.cause(&cause), failed: true })
            }
            Err(ending) => Err(ending),
        }
    }

    async fn read(&mut self, ReadFile { path, from_line }: ReadFile) -> Step<String> {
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
        let path = path.unwrap_or_default().replace('\0', "");
        let path = path.split('/').filter(|part| !["", "."].contains(part)).collect::<Vec<_>>().join("/");
        let (git, object) = (&branch.repository.git, format!("{}:{path}", branch.state.head));
        let lines: Vec<_> = match git.try_run(&["cat-file", "-t", &object]).await.as_deref() {
            Ok("tree") => {
                let name = |(words, name): (Vec<&str>, &[u8])| {
                    text(name) + if words.contains(&"tree") { "/" } else { "" }
                };
                entries(&git.bytes(&["ls-tree", "-z", &object]).await?).map(fields).map(name).collect()
            }
            Ok("blob")
                if git
                    .run(&["cat-file", "-s", &object])
                    .await?
                    .parse()
                    .is_ok_and(|size: u64| size <= LeftOut::MAX_BYTES) =>
            {
                let content = git.bytes(&["cat-file", "blob", &object]).await?;
                if content.contains(&0) {
                    return Ok(format!("It is binary, and has {} bytes.", content.len()));
                }
                text(&content)
                    .lines()
                    .zip(1..)
                    .map(|(line, number)| format!("{number}\t{}", excerpt(line, MAX_LINE_CHARS)))
                    .collect()
            }
            Ok(_) => return Ok("It is larger than 10 MiB, and cannot be read here.".to_owned()),
            Err(_) => {
                return Err(Ending::Failed(format!(
                    "The branch has no `{path}`. List its folder to see what is there."
                )));
            }
        };
        let mut answer = String::new();
        for (line, number) in lines.iter().zip(1..).skip(from_line.unwrap_or(1).saturating_sub(1)) {
            if answer.len() > MAX_ANSWER_BYTES {
                return Ok(format!(
                    "{answer}(It has {} lines. Go on with `from_line` {number}.)",
                    lines.len()
                ));
            }
            answer.extend([line, "\n"]);
        }
        Ok(if answer.is_empty() { format!("(It has {} lines.)", lines.len()) } else { answer })
    }
}
