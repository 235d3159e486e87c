//! Pull requests on GitHub and Gitea, whose APIs agree in all that is used here.

use std::time::Duration;

use paperclip_core::control::{Commit, PullRequest, excerpt};
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, USER_AGENT};
use reqwest::{Method, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::git::obstructed;
use super::site::Site;
use crate::duty::Step;
use crate::network::with_cause;

const TIMEOUT: Duration = Duration::from_secs(30);

/// Gitea's most. GitHub is asked for the one branch.
const PAGE: usize = 50;
const MAX_PAGES: usize = 100;

/// Gitea takes 255 characters, and GitHub one more.
const MAX_TITLE: usize = 250;

pub(super) enum State {
    Open,
    Closed,
    Merged(Option<Commit>),
}

#[derive(Deserialize)]
struct Pull {
    number: u32,
    html_url: String,
    state: String,
    head: Head,
    #[serde(default)]
    merged: bool,
    merge_commit_sha: Option<String>,
}

#[derive(Deserialize)]
struct Head {
    #[serde(rename = "ref")]
    branch: String,
    /// Null if it was a fork, which has been deleted.
    repo: Option<Named>,
}

#[derive(Deserialize)]
struct Named {
    full_name: String,
}

pub(super) struct Forge<'a> {
    site: &'a Site<'a>,
    api: String,
    /// As `owner/name`.
    repository: String,
}

/// The API's address, and the repository's name there.
fn locate(repo_url: &str) -> Option<(String, String)> {
    // As in git@example.com:owner/name.git.
    let spelled = if repo_url.contains("://") {
        repo_url.to_owned()
    } else {
        format!("ssh://{}", repo_url.replacen(':', "/", 1))
    };
    let url = Url::parse(&spelled).ok()?;
    let path = url.path().trim_end_matches('/');
    let (rest, name) = path.strip_suffix(".git").unwrap_or(path).rsplit_once('/')?;
    let (prefix, owner) = rest.rsplit_once('/')?;
    let api = match (url.scheme(), url.host_str()?) {
        (_, "github.com" | "www.github.com" | "ssh.github.com") => "https://api.github.com".to_owned(),
        ("http" | "https", _) => format!("{}{prefix}/api/v1", url.origin().ascii_serialization()),
        (_, host) => format!("https://{host}/api/v1"),
    };
    Some((api, format!("{owner}/{name}")))
}

impl<'a> Forge<'a> {
    pub(super) fn of(site: &'a Site<'a>) -> Step<Self> {
        let workspace = &site.checkout.workspace;
        let (api, repository) = workspace.repo_url.as_deref().and_then(locate).ok_or_else(|| {
            obstructed("For pull requests, the project's `repoUrl` must name a host, an owner and a repository. Correct it.")
        })?;
        let api = workspace.forge_url.as_deref().map_or(api, |named| named.trim_end_matches('/').to_owned());
        Ok(Self { site, api, repository })
    }

    async fn call<T: DeserializeOwned>(&self, method: Method, path: &str, body: Option<Value>) -> Step<T> {
        let url = format!("{}/repos/{}/pulls{path}", self.api, self.repository);
        let failed = |cause: String| {
            obstructed(format!(
                "{url} {cause}. Check that the project's `pushSecret` is a token that may open pull requests, and its `forgeUrl`."
            ))
        };
        let secret = self.site.push_secret.as_deref().unwrap_or_default().trim();
        let token = secret.split_once(':').map_or(secret, |(_, token)| token);
        let mut request =
            self.site.duty.machine.http(&url).map_err(obstructed)?.request(method, &url).timeout(TIMEOUT);
        request = request
            .header(AUTHORIZATION, format!("token {token}"))
            .header(USER_AGENT, "paperclip")
            .header(ACCEPT, "application/json");
        if let Some(body) = body {
            request = request.header(CONTENT_TYPE, "application/json").body(body.to_string());
        }
        let unreachable = |error| failed(format!("cannot be reached: {}", with_cause(error)));
        let response = request.send().await.map_err(unreachable)?;
        let (status, answer) = (response.status(), response.text().await.map_err(unreachable)?);
        let read = serde_json::from_str(&answer).ok().filter(|_| status.is_success());
        read.ok_or_else(|| failed(format!("answered {status}: {}", excerpt(answer.trim(), 300))))
    }

    /// Opens the branch's pull request, or rewords the one that is open.
    pub(super) async fn propose(&self, branch: &str, onto: &str, commit: Commit) -> Step<PullRequest> {
        let (duty, checkout) = (self.site.duty, &self.site.checkout);
        let (title, body) =
            (duty.redacted(&excerpt(&checkout.subject, MAX_TITLE)), duty.redacted(&checkout.body));
        let pull: Pull = match self.open_one(branch).await? {
            Some(open) => {
                self.call(
                    Method::PATCH,
                    &format!("/{}", open.number),
                    Some(json!({"title": title, "body": body})),
                )
                .await?
            }
            None => {
                self.call(
                    Method::POST,
                    "",
                    Some(json!({"title": title, "body": body, "head": branch, "base": onto})),
                )
                .await?
            }
        };
        // It becomes a link on a page.
        if !Url::parse(&pull.html_url).is_ok_and(|url| url.scheme().starts_with("http")) {
            return Err(obstructed(format!(
                "{} gave a pull request no address. Check the project's `forgeUrl`.",
                self.api
            )));
        }
        Ok(PullRequest { number: pull.number, url: pull.html_url, commit, pushed_at: duty.now() })
    }

    async fn open_one(&self, branch: &str) -> Step<Option<Pull>> {
        let owner = self.repository.split('/').next().unwrap_or_default();
        let is_own = |head: &Head| {
            head.repo.as_ref().is_some_and(|repo| repo.full_name.eq_ignore_ascii_case(&self.repository))
        };
        for page in 1..=MAX_PAGES {
            let query = format!("?state=open&head={owner}:{branch}&limit={PAGE}&page={page}");
            let listed: Vec<Pull> = self.call(Method::GET, &query, None).await?;
            let is_last = listed.is_empty();
            let found = listed.into_iter().find(|pull| pull.head.branch == branch && is_own(&pull.head));
            if found.is_some() || is_last {
                return Ok(found);
            }
        }
        Ok(None)
    }

    pub(super) async fn state_of(&self, number: u32) -> Step<State> {
        let pull: Pull = self.call(Method::GET, &format!("/{number}"), None).await?;
        Ok(match pull.state.as_str() {
            _ if pull.merged => {
                State::Merged(pull.merge_commit_sha.and_then(|commit| commit.try_into().ok()))
            }
            "closed" => State::Closed,
            _ => State::Open,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::locate;

    #[test]
    fn a_repositorys_address_names_its_forge() {
        for (url, api) in [
            ("https://github.com/acme/shop", "https://api.github.com"),
            ("git@github.com:acme/shop.git", "https://api.github.com"),
            (
                "https://me:word@git.example.com:8443/tea/acme/shop.git/",
                "https://git.example.com:8443/tea/api/v1",
            ),
            ("ssh://git@git.example.com:2222/acme/shop.git", "https://git.example.com/api/v1"),
        ] {
            assert_eq!(locate(url), Some((api.to_owned(), "acme/shop".to_owned())), "{url}");
        }
        assert_eq!(locate("/srv/shop.git"), None);
    }
}
