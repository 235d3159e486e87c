//! The ways in which people name a folder in a repository.

use paperclip_core::control::{Decided, Refusal, excerpt};
use url::Url;

/// `file` is not among them, since a stranger's package could name any repository on the server.
pub(crate) const SCHEMES: [&str; 4] = ["https", "http", "git", "ssh"];

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Address {
    pub(crate) url: String,
    /// A branch, a tag or a commit.
    pub(crate) reference: Option<String>,
    pub(crate) path: String,
}

impl Address {
    pub(crate) fn parse(text: &str) -> Decided<Self> {
        let refuse =
            |problem: &str| Refusal::invalid("invalid_address", format_args!("The address {problem}"));
        let (given, place) = text.trim().split_once('#').unwrap_or((text.trim(), ""));
        let (reference, path) = place.split_once(':').unwrap_or((place, ""));
        let is_scp =
            !given.contains("://") && given.split_once(':').is_some_and(|(host, _)| host.contains('@'));
        let parsed = Url::parse(&if is_scp {
            format!("ssh://{}", given.replacen(':', "/", 1))
        } else {
            given.to_owned()
        });
        let url = parsed.ok().filter(|url| SCHEMES.contains(&url.scheme()) && url.has_host()).ok_or_else(|| {
            let shown = excerpt(given, 200);
            refuse(&format!("{shown:?} is not that of a git repository. Give one such as https://github.com/owner/name."))
        })?;
        if url.password().is_some() || (url.scheme().starts_with("http") && !url.username().is_empty()) {
            return Err(refuse(
                "holds a credential, which every agent could read. Leave it out, and give it to git on the server.",
            ));
        }
        let parts: Vec<_> =
            url.path_segments().into_iter().flatten().filter(|part| !part.is_empty()).collect();
        let github = |owner, name| format!("https://github.com/{owner}/{name}");
        let (url, reference, path) = match (url.host_str(), &parts[..]) {
            (Some("github.com"), [owner, name, "tree" | "blob", reference, path @ ..]) => {
                (github(owner, name), *reference, path.join("/"))
            }
            _ => (given.to_owned(), reference, path.to_owned()),
        };
        let reference = Some(reference.to_owned()).filter(|name| !name.is_empty());
        Ok(Self { url, reference, path: path.trim_matches('/').to_owned() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_naming_a_folder_is_read() {
        let cases = [
            (" https://github.com/a/b/tree/v1/x/y/\n", "https://github.com/a/b", Some("v1"), "x/y"),
            (
                "https://github.com/a/b/blob/abc/x/SKILL.md",
                "https://github.com/a/b",
                Some("abc"),
                "x/SKILL.md",
            ),
            (
                "https://git.example/a.git#feature/x:skills",
                "https://git.example/a.git",
                Some("feature/x"),
                "skills",
            ),
            ("git@git.example:a/b.git#:x", "git@git.example:a/b.git", None, "x"),
        ];
        for (text, url, reference, path) in cases {
            let meant = Address { url: url.into(), reference: reference.map(Into::into), path: path.into() };
            assert_eq!(Address::parse(text).unwrap(), meant);
        }
        for refused in
            ["file:///srv/a", "ext::sh -c id", "--upload-pack=id", "https://me:pw@git.example/a", "a/b"]
        {
            assert_eq!(Address::parse(refused).unwrap_err().code, "invalid_address", "{refused}");
        }
    }
}
