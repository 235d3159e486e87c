//! What Claude Code's own permissions have refused, and the entries of `allowedTools` that would let it through.

use paperclip_core::control::runs::Denial;
use serde::Deserialize;

/// One of a closing event's `permission_denials`.
#[derive(Deserialize)]
pub(super) struct Refused {
    tool_name: String,
    #[serde(default)]
    tool_input: Input,
}

#[derive(Default, Deserialize)]
struct Input {
    command: Option<String>,
    #[serde(alias = "notebook_path", alias = "path")]
    file_path: Option<String>,
    url: Option<String>,
}

impl From<Refused> for Denial {
    fn from(Refused { tool_name: tool, tool_input: Input { command, file_path, url } }: Refused) -> Self {
        let host = url.as_deref().and_then(|url| Some(reqwest::Url::parse(url).ok()?.host_str()?.to_owned()));
        let rules = match (tool.as_str(), &command, &file_path, host) {
            ("Bash", Some(command), ..) => {
                programs(command).iter().map(|program| format!("Bash({program}:*)")).collect()
            }
            // One slash would start at the project.
            ("Edit" | "Write" | "NotebookEdit", _, Some(path), _) => vec![format!("Edit(/{path})")],
            ("Read", _, Some(path), _) => vec![format!("Read(/{path})")],
            ("Glob" | "Grep", _, Some(path), _) => vec![format!("Read(/{path}/**)")],
            ("WebFetch", .., Some(host)) => vec![format!("WebFetch(domain:{host})")],
            _ => vec![tool.clone()],
        };
        let attempt =
            command.or(file_path).or(url).map_or_else(|| tool.clone(), |object| format!("{tool} {object}"));
        Self { attempt, rules }
    }
}

/// The program of each part of a command line. Allowing only that very line would stop the next, slightly different one.
fn programs(command: &str) -> Vec<String> {
    let mut programs = Vec::new();
    // What follows `<<` is a program's input.
    for line in command.split("<<").next().unwrap_or_default().lines() {
        let mut starts_a_part = true;
        for word in
            shlex::split(line).unwrap_or_else(|| line.split_whitespace().take(1).map(str::to_owned).collect())
        {
            if starts_a_part && word.contains('=') {
                continue;
            }
            let name = word.trim_end_matches(';');
            if starts_a_part
                && !name.is_empty()
                && name.chars().all(|c| c.is_alphanumeric() || "_./+-".contains(c))
            {
                programs.push(name.to_owned());
            }
            starts_a_part = matches!(word.as_str(), "&&" | "||" | "|") || word.ends_with(';');
        }
    }
    programs
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_denial_names_the_rules_that_would_lift_it() {
        let bash = |command| ("Bash", json!({"command": command}));
        let cases: [(_, &[&str]); 8] = [
            (bash("pytest -q tests"), &["Bash(pytest:*)"]),
            (
                bash("CI=1 npm test && ./check.sh 2>&1 | tail; ls"),
                &["Bash(npm:*)", "Bash(./check.sh:*)", "Bash(tail:*)", "Bash(ls:*)"],
            ),
            (bash("python3 -c 'a; b && c'"), &["Bash(python3:*)"]),
            (bash("python3 - <<END\nimport os\nEND"), &["Bash(python3:*)"]),
            (bash("$(which make),Edit"), &[]),
            (("Write", json!({"file_path": "/srv/a.txt", "content": "x"})), &["Edit(//srv/a.txt)"]),
            (("WebFetch", json!({"url": "https://docs.rs/a?b"})), &["WebFetch(domain:docs.rs)"]),
            (("WebSearch", json!({"query": "tea"})), &["WebSearch"]),
        ];
        for ((tool, input), rules) in cases {
            let refused: Refused =
                serde_json::from_value(json!({"tool_name": tool, "tool_input": input})).unwrap();
            assert_eq!(Denial::from(refused).rules, rules, "{input}");
        }
    }
}
