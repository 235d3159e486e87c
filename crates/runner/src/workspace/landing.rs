//! Putting a branch's changes on the project's base, as one commit that has passed the check there.

use std::collections::HashSet;

use paperclip_core::control::work::JobOutcome;
use paperclip_core::control::{Check, Commit, Landing};

use super::branch::Branch;
use super::commands::check;
use super::forge::{Forge, State};
use super::git::{entries, obstructed, text};
use super::repository::Tip;
use super::site::Site;
use super::upstream::{Remote, Upstream, UsersRepository};
use crate::duty::Step;

/// How often the base may move during the check before the board is told.
const ATTEMPTS: u32 = 5;

/// It leaves the last check that it ran in `checked`.
pub(crate) async fn land(branch: &mut Branch<'_>, checked: &mut Option<Check>) -> Step<JobOutcome> {
    let proposes = branch.checkout().workspace.landing() == Landing::PullRequest;
    let proposed = if proposes { take_up_proposed(branch).await? } else { None };
    for _ in 0..ATTEMPTS {
        let tip = branch.repository.tip(branch.state.onto.as_deref()).await?;
        let name = match (&tip.branch, &tip.snapshot) {
            (Some(name), _) => name.clone(),
            (None, Some(_)) => "the project's folder".to_owned(),
            (None, None) => {
                return Err(obstructed(
                    "Work lands only on a branch. Name one as the project's `workspace.repoRef`.",
                ));
            }
        };
        let edited =
            if tip.snapshot.is_some() { changed_on_both_sides(branch, &tip.commit).await? } else { None };
        branch.rely_on(&tip);
        branch.state.onto.clone_from(&tip.branch);
        if branch.state.conflict.is_none() {
            branch.move_onto(&tip.commit, &name).await?;
        }
        if !branch.has_changes().await? && branch.state.conflict.is_none() {
            return landed(branch, tip.commit).await;
        }
        branch.record(false).await?;
        branch.repository.publish(&branch.name, branch.state.tip()).await;
        if branch.state.conflict.is_some() {
            return Ok(JobOutcome::Saved);
        }
        if let Some(path) = edited {
            return Err(obstructed(format!(
                "{path} has changed in the project's folder too. The task now has both changes. Read it, and land it again."
            )));
        }

        let commit = squashed(branch, &tip.commit).await?;
        *checked = check(branch, &commit).await?;
        if checked.as_ref().is_some_and(|check| !check.passed) {
            return Ok(JobOutcome::Saved);
        }
        if proposes {
            return propose(branch, commit, &name, proposed).await;
        }
        let Err(cause) = advance(branch, &tip, &name, &commit).await? else {
            if let Some(last) = &tip.snapshot {
                let snapshot = branch.repository.store_snapshot(commit.clone(), Some(last)).await?;
                branch.rely_on(&Tip { commit: commit.clone(), branch: None, snapshot: Some(snapshot) });
            }
            return landed(branch, commit).await;
        };
        if branch.repository.tip(tip.branch.as_deref()).await?.commit == tip.commit || tip.snapshot.is_some()
        {
            return Err(obstructed(cause));
        }
    }
    Err(obstructed(
        "The project's base kept moving while the result was checked. Land it again when it is quieter.",
    ))
}

/// The first such file.
async fn changed_on_both_sides(branch: &Branch<'_>, tip: &Commit) -> Step<Option<String>> {
    let (git, base) = (&branch.repository.git, &branch.state.base);
    let changed = async |from: &Commit, to: &Commit| {
        git.bytes(&["diff-tree", "-r", "-z", "--name-only", from, to]).await
    };
    let (theirs, ours) = (changed(base, tip).await?, changed(base, &branch.state.head).await?);
    let (theirs, differing) =
        (entries(&theirs).collect::<HashSet<_>>(), changed(tip, &branch.state.head).await?);
    let differing: HashSet<_> = entries(&differing).collect();
    Ok(entries(&ours).find(|path| theirs.contains(path) && differing.contains(path)).map(text))
}

/// The agent is its author, and the worker's user its committer if git knows their name.
async fn squashed(branch: &Branch<'_>, parent: &Commit) -> Step<Commit> {
    let (repository, checkout) = (&branch.repository, branch.checkout());
    let (mut git, settings) =
        (repository.git.clone(), repository.upstream.users().map_or(&repository.git, |users| &users.git));
    if let (Ok(name), Ok(email)) =
        (settings.try_run(&["config", "user.name"]).await, settings.try_run(&["config", "user.email"]).await)
    {
        git = git.with("GIT_COMMITTER_NAME", name).with("GIT_COMMITTER_EMAIL", email);
    }
    git.commit(
        &git.tree_of(&branch.state.head).await?,
        &[parent],
        &format!("{}\n\n{}", checkout.subject, checkout.body),
    )
    .await
}

/// Joins the branch with a commit that holds its work, so that later work merges with what became of that.
async fn join(branch: &mut Branch<'_>, commit: &Commit) -> Step<()> {
    let git = &branch.repository.git;
    branch.state.head = git
        .commit(&git.tree_of(commit).await?, &[&branch.state.head, commit], "Follow what has landed")
        .await?;
    branch.store_objects().await
}

async fn landed(branch: &mut Branch<'_>, commit: Commit) -> Step<JobOutcome> {
    branch.state.base = commit.clone();
    join(branch, &commit).await.map(|()| JobOutcome::Landed(branch.state.clone()))
}

/// Moves the base, only from `tip`. The inner error says why it did not.
async fn advance(branch: &Branch<'_>, tip: &Tip, name: &str, commit: &Commit) -> Step<Result<(), String>> {
    let repository = &branch.repository;
    match &repository.upstream {
        Upstream::Folder(folder) => Ok(repository.write_into(folder, &tip.commit, commit).await?.map_err(|cause| {
            format!("A file of the project's folder is in the way, and nothing was written. Move it, and land again. {cause}")
        })),
        Upstream::Repository(users) if users.git.commit_of(&format!("refs/heads/{name}")).await.as_ref() != Some(&tip.commit) => {
            Ok(Err(format!("The branch {name} has moved.")))
        }
        Upstream::Repository(users) => fast_forward(users, branch, name, commit).await,
        Upstream::Remote(remote) => push(branch, remote, commit, name, Some(&tip.commit)).await,
    }
}

async fn fast_forward(
    users: &UsersRepository<'_>,
    branch: &Branch<'_>,
    name: &str,
    commit: &Commit,
) -> Step<Result<(), String>> {
    let (from, full_name) = (&branch.repository.path, format!("refs/heads/{name}"));
    let checkouts = users.checkouts().await?;
    let Some((folder, _)) = checkouts.into_iter().find(|(_, branch)| *branch == full_name) else {
        let moved = users.receive(from, commit, Some(name)).await;
        return Ok(moved.map_err(|cause| {
            format!("The branch {name} could not be moved. Fix that, and land again: {cause}")
        }));
    };
    users.receive(from, commit, None).await.map_err(obstructed)?;
    // Git refuses, and changes nothing, if that would touch an edit or a file that is not committed.
    let merge = [
        "merge",
        "--quiet",
        "--ff-only",
        "--no-autostash",
        "--no-overwrite-ignore",
        "--no-verify-signatures",
        "--no-squash",
        commit,
    ];
    Ok(users.git.in_folder(&folder).with("GIT_REFLOG_ACTION", "paperclip").try_run(&merge).await.map(drop).map_err(|cause| {
        let folder = folder.display();
        format!("Your checkout in {folder} has changes in the way, and was not touched. Commit or stash them, and land again. Git says: {cause}")
    }))
}

/// Only if the remote's branch is at `expected`, or with none does not exist.
async fn push(
    branch: &Branch<'_>,
    remote: &Remote<'_>,
    commit: &Commit,
    name: &str,
    expected: Option<&Commit>,
) -> Step<Result<(), String>> {
    if branch.repository.uses_lfs(commit).await? {
        remote
            .git
            .try_run(&["lfs", "push", &remote.url, commit])
            .await
            .map_err(|cause| remote.failure(&cause))?;
    }
    let lease = format!("--force-with-lease=refs/heads/{name}:{}", expected.map_or("", |commit| commit));
    let push = [
        "push",
        "--quiet",
        "--no-follow-tags",
        "--recurse-submodules=no",
        &lease,
        "--",
        &remote.url,
        &format!("{commit}:refs/heads/{name}"),
    ];
    Ok(remote.git.try_run(&push).await.map(drop).map_err(|cause| {
        let (url, cause) = (remote.shown_url(), cause.replace(&remote.url, &remote.shown_url()));
        format!("{url} refuses a push to {name}. Give the project a `pushSecret` that may push there, or land by pull request. Git says: {cause}")
    }))
}

fn remote_of<'a, 'b>(upstream: &'a Upstream<'b>) -> Step<&'a Remote<'b>> {
    match upstream {
        Upstream::Remote(remote) => Ok(remote),
        _ => Err(obstructed(
            "The task has a pull request, and its project no longer has a `repoUrl`. Give it one.",
        )),
    }
}

/// Merges what people have pushed to the task's branch on the remote, and returns where that is.
async fn take_up_proposed(branch: &mut Branch<'_>) -> Step<Option<Commit>> {
    let (repository, full_name) = (&branch.repository, format!("refs/heads/{}", branch.name));
    let remote = remote_of(&repository.upstream)?;
    if remote.run(&["ls-remote", "--", &remote.url, &full_name]).await?.is_empty() {
        return Ok(None);
    }
    let Some(theirs) = repository.fetch(remote, &full_name).await? else { return Ok(None) };
    let trailer = format!("--grep=^Task: {}$", branch.checkout().own.identifier);
    if repository.git.run(&["log", "--oneline", "--max-count=1", &trailer, &theirs]).await?.is_empty() {
        return Err(obstructed(format!(
            "The remote has a branch {} that is not this task's. Delete or rename it there.",
            branch.name
        )));
    }
    branch.merge(&theirs, "its pull request").await.map(|()| Some(theirs))
}

async fn propose(
    branch: &mut Branch<'_>,
    commit: Commit,
    onto: &str,
    proposed: Option<Commit>,
) -> Step<JobOutcome> {
    let remote = remote_of(&branch.repository.upstream)?;
    push(branch, remote, &commit, &branch.name, proposed.as_ref()).await?.map_err(obstructed)?;
    let opened = Forge::of(&branch.repository.site)?.propose(&branch.name, onto, commit.clone()).await?;
    join(branch, &commit).await.map(|()| JobOutcome::Proposed(branch.state.clone(), opened))
}

/// Asks what has become of a task's pull request.
pub(crate) async fn follow(site: Site<'_>) -> Step<JobOutcome> {
    let Some(open) = &site.checkout.pull_request else { return Ok(JobOutcome::PullRequestClosed) };
    let merged_as = match Forge::of(&site)?.state_of(open.number).await? {
        State::Open => return Ok(JobOutcome::PullRequestOpen),
        State::Closed => return Ok(JobOutcome::PullRequestClosed),
        State::Merged(commit) => commit,
    };
    let mut branch = Branch::open(site).await?;
    let tip = branch.repository.tip(branch.state.onto.as_deref()).await?;
    branch.rely_on(&tip);
    let known = match merged_as {
        Some(commit) => branch.repository.git.commit_of(&commit).await,
        None => None,
    };
    landed(&mut branch, known.unwrap_or(tip.commit)).await
}
