//! The tools by which a model works in its folder.

use std::path::PathBuf;
use std::time::Duration;

use paperclip_core::control::{LeftOut, Object};
use paperclip_protocol::ToolOffer;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::shell::Shell;
use crate::workspace::ReadFile;

pub(super) const READ_FILE: &str = "read_file";

const USUAL_SEC: u64 = 300;
const MAX_SEC: u64 = 3600;
const MAX_OUTPUT: usize = 16_000;

#[derive(Deserialize)]
#[serde(tag = "tool", content = "arguments", rename_all = "snake_case")]
pub(super) enum FileCall {
    ReadFile(ReadFile),
    Search { pattern: String, path: Option<String> },
    EditFile { path: String, old: String, new: String },
    WriteFile { path: String, content: String },
    Run { command: String, timeout_sec: Option<u64> },
}

fn offer(name: &str, description: &str, required: &[&str], optional: &[(&str, &str)]) -> ToolOffer {
    let kinds = required.iter().map(|&name| (name, "string")).chain(optional.iter().copied());
    let properties: Object = kinds.map(|(name, kind)| (name.to_owned(), json!({"type": kind}))).collect();
    let mut schema =
        Object::from_iter([("type".into(), json!("object")), ("properties".into(), json!(properties))]);
    schema.extend((!required.is_empty()).then(|| ("required".into(), json!(required))));
    ToolOffer { name: name.to_owned(), description: description.to_owned(), schema }
}

pub(super) fn offers() -> [ToolOffer; 5] {
    [
        offer(
            READ_FILE,
            "Read a file, or list a folder.",
            &[],
            &[("path", "string"), ("from_line", "integer")],
        ),
        offer("search", "Find lines in files by a regular expression.", &["pattern"], &[("path", "string")]),
        offer("edit_file", "Replace a text that is in a file exactly once.", &["path", "old", "new"], &[]),
        offer("write_file", "Create or replace a file.", &["path", "content"], &[]),
        offer(
            "run",
            "Run a shell command in your folder. What it starts ends with it.",
            &["command"],
            &[("timeout_sec", "integer")],
        ),
    ]
}

/// One byte more than can be shown, so that a longer file is known.
async fn content(shell: &Shell<'_>, path: &str) -> Result<Vec<u8>, String> {
    let script = r#"if [ -d "$1" ]; then ls -Ap -- "$1"; elif [ -e "$1" ]; then head -c "$2" < "$1"
        else printf 'There is no file %s.' "$1" >&2; exit 1; fi"#;
    shell.script(script, &[path, &(LeftOut::MAX_BYTES + 1).to_string()], None).await
}

async fn edit(shell: &Shell<'_>, path: &str, old: String, new: String) -> Result<String, String> {
    let text = String::from_utf8(content(shell, path).await?)
        .ok()
        .filter(|text| text.len() as u64 <= LeftOut::MAX_BYTES);
    let text = text.ok_or("It is not UTF-8, or is larger than 10 MiB. Change it with `run`.")?;
    // A model is shown no line's end, and writes the usual one.
    let as_in_file = |part: String| {
        if text.contains("\r\n") { part.replace("\r\n", "\n").replace('\n', "\r\n") } else { part }
    };
    let (old, new) = if old.contains('\n') && text.contains(&old) {
        (old, new)
    } else {
        (as_in_file(old), as_in_file(new))
    };
    match text.matches(&old).count() {
        1 => shell
            .write(path, text.replacen(&old, &new, 1).as_bytes())
            .await
            .map(|()| format!("Changed {path}.")),
        0 => Err("`old` is not in the file. Read it, and copy the text exactly, without the line numbers."
            .to_owned()),
        count => Err(format!(
            "`old` is in the file {count} times. Add the lines around it, so that it is there once."
        )),
    }
}

impl FileCall {
    pub(super) fn parse(tool: &str, arguments: Object) -> Result<Self, String> {
        Self::deserialize(json!({"tool": tool, "arguments": Value::Object(arguments)})).map_err(|error| {
            format!("The arguments do not fit this tool: {error}. Correct them, and call it again.")
        })
    }

    /// Either way it is for the model to read.
    pub(super) async fn make(self, shell: &Shell<'_>) -> Result<String, String> {
        let place = |path: Option<&str>| path.filter(|path| !path.is_empty()).unwrap_or(".").to_owned();
        match self {
            Self::ReadFile(input) => Ok(input.show(&content(shell, &place(input.path.as_deref())).await?)),
            Self::Search { pattern, path } => {
                let script = r#"grep -rnIE --exclude-dir=.git --exclude-dir=node_modules --exclude-dir=target -e "$1" -- "$2" 2>&1 | cut -c -300 | head -n 100"#;
                let found = String::from_utf8_lossy(
                    &shell.script(script, &[&pattern, &place(path.as_deref())], None).await?,
                )
                .into_owned();
                Ok(match found.lines().count() {
                    0 => "Nothing matches.".to_owned(),
                    100.. => found + "(There may be more. Narrow the search.)",
                    _ => found,
                })
            }
            Self::EditFile { path, old, new } => edit(shell, &path, old, new).await,
            Self::WriteFile { path, content } => {
                shell.write(&path, content.as_bytes()).await.map(|()| format!("Wrote {path}."))
            }
            Self::Run { command, timeout_sec } => {
                let seconds = timeout_sec.filter(|&seconds| seconds > 0).unwrap_or(USUAL_SEC).min(MAX_SEC);
                // Models write for bash.
                let file = ["/bin/bash", "/bin/sh"]
                    .map(PathBuf::from)
                    .into_iter()
                    .find(|file| file.exists())
                    .unwrap_or_default();
                let printed = shell.run((&file, "-c"), &command, Duration::from_secs(seconds)).await;
                let shown = printed.shown(shell.duty, MAX_OUTPUT, &format!("{seconds} s, its `timeout_sec`"));
                let shown = match shown.len() {
                    0 => "(It printed nothing.)".to_owned(),
                    _ if printed.bytes.len() > MAX_OUTPUT => format!("(Only the end is shown.)\n{shown}"),
                    _ => shown,
                };
                if printed.has_passed() { Ok(shown) } else { Err(shown) }
            }
        }
    }
}
