//! Making a commit of whatever a run has left in its folder. Its files are what counts, whatever it did with git.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use paperclip_core::control::{BranchState, Commit, Conflict, LeftOut, LeftOutReason};

use super::folder::Folder;
use super::git::{Git, entries, fields, listing, text};
use super::repository::Repository;
use super::screening::{SUBMODULE, Screen, as_path};
use crate::duty::Step;

/// How format 1 ended a conflict that it committed.
const OLD_MARKER: &str = ">>>>>>> refs/heads/paperclip/";

/// What an agent has done on a branch of its own joins the task's.
const COME_BACK: &str = r#"git() { command git -c core.hooksPath=/dev/null -c commit.gpgSign=false "$@"; }
    git add --all; git commit --quiet --allow-empty --message "$2"; there=$(git rev-parse HEAD)
    git checkout --quiet "$1" --; git merge --quiet --no-edit --allow-unrelated-histories --strategy-option theirs "$there" || test -e .git/MERGE_HEAD"#;

pub(super) struct Captured {
    pub(super) head: Commit,
    pub(super) conflict: Option<Conflict>,
    /// The most surprising first.
    pub(super) left_out: Vec<LeftOut>,
}

/// The folder's files, as far as they may be committed.
struct Staged {
    tree: String,
    left_out: BTreeMap<Vec<u8>, LeftOutReason>,
    /// Those that git still had as unmerged, and that nobody has touched.
    untouched_conflicts: Vec<String>,
}

/// The files of a tree that hold the very lines with which git marked this conflict.
pub(super) async fn marked_files(git: &Git<'_>, tree: &str, conflict: &Conflict) -> Step<Vec<String>> {
    let (ours, theirs) = (format!("< {}", conflict.ours), format!("> {}", conflict.theirs));
    let markers = if conflict.ours == conflict.theirs { [OLD_MARKER; 2] } else { [ours.as_str(), &theirs] };
    let grep =
        ["grep", "-z", "--files-with-matches", "--full-name", "-F", "-e", markers[0], "-e", markers[1], tree];
    let (_, found) = git.ask(&grep).await?;
    Ok(entries(&found).filter_map(|found| found.get(tree.len() + 1..)).map(text).collect())
}

impl<'a> Folder<'a> {
    /// `state` is the branch as the run found it. The commit ends up in the `repository`.
    pub(super) async fn capture(
        &self,
        repository: &Repository<'a>,
        state: &BranchState,
        branch: &str,
    ) -> Step<Captured> {
        let (git, site) = (&self.git, &repository.site);
        let included = repository.upstream.included(&repository.git, &repository.path).await?;
        if !self.is_sound().await {
            self.start_repository(repository, &included).await?;
            git.run(&["read-tree", &state.head]).await?;
            self.point_at(repository, state, branch).await?;
        }
        let message = format!("{}\n\nTask: {}", site.checkout.subject, site.checkout.own.identifier);
        let head = self.come_back(branch, &message).await?.unwrap_or_else(|| state.tip().clone());
        let before = repository.git.bytes(&["ls-tree", "-r", "-z", &state.head]).await?;
        let mut screen = Screen::new(site.duty, self, &before);
        // A merge that the agent has aborted is made again.
        let conflict = match &state.conflict {
            Some(open)
                if self.path.join(".git/MERGE_HEAD").exists()
                    || git.is_ancestor(&open.theirs, &head).await? =>
            {
                Some(open)
            }
            _ => None,
        };
        let Staged { tree, mut left_out, untouched_conflicts } =
            self.stage(&mut screen, state, conflict.is_some()).await?;
        left_out.retain(|path, _| {
            !included.iter().any(|file| file == path || (path.ends_with(b"/") && file.starts_with(path)))
        });
        let aside = git
            .run(&[
                "for-each-ref",
                "--format=%(refname:short)",
                "--no-merged",
                &head,
                "refs/heads",
                "refs/stash",
            ])
            .await?;
        left_out.extend(aside.lines().map(|name| (name.into(), LeftOutReason::Aside)));

        let is_unchanged = async |commit| git.tree_of(commit).await.map(|known| known == tree);
        let (commit, conflict) = match conflict {
            Some(open) => {
                let paths: BTreeSet<_> =
                    marked_files(git, &tree, open).await?.into_iter().chain(untouched_conflicts).collect();
                let commit = match is_unchanged(&state.head).await? {
                    true => state.head.clone(),
                    false => {
                        git.commit(&tree, &[&open.ours, &open.theirs], &format!("Merge {}", open.with))
                            .await?
                    }
                };
                (
                    commit,
                    (!paths.is_empty())
                        .then(|| Conflict { paths: paths.into_iter().collect(), ..open.clone() }),
                )
            }
            None => {
                let has_repositories = left_out.values().any(|&reason| reason == LeftOutReason::Repository);
                let keeps_commits = head != *state.tip()
                    && !has_repositories
                    && git.is_ancestor(state.tip(), &head).await?
                    && screen.passes_commits(&head, state.tip()).await?;
                let parent = if keeps_commits { &head } else { state.tip() };
                (
                    if is_unchanged(parent).await? {
                        parent.clone()
                    } else {
                        git.commit(&tree, &[parent], &message).await?
                    },
                    None,
                )
            }
        };
        if commit != state.head {
            repository.take_from(git, &commit, &state.head).await?;
        }
        let mut left_out: Vec<_> = left_out
            .into_iter()
            .map(|(path, reason)| LeftOut { path: site.duty.redacted(&text(&path)), reason })
            .collect();
        left_out
            .sort_by_key(|entry| (!entry.reason.is_surprising(), entry.reason == LeftOutReason::Generated));
        left_out.truncate(LeftOut::MAX_LISTED);
        Ok(Captured { head: commit, conflict, left_out })
    }

    /// Returns its `HEAD`, which holds all that is on the task's branch unless the agent has rewritten that.
    async fn come_back(&self, branch: &str, message: &str) -> Step<Option<Commit>> {
        let git = &self.git;
        let (head, own) = (git.commit_of("HEAD").await, git.commit_of(&format!("refs/heads/{branch}")).await);
        let Some((there, own)) = head.as_ref().zip(own) else { return Ok(head) };
        if git.is_ancestor(&own, there).await? || !git.bytes(&["ls-files", "--unmerged"]).await?.is_empty() {
            return Ok(head);
        }
        git.shell(COME_BACK, &[branch.as_ref(), message.as_ref()], &[]).await?;
        Ok(git.commit_of("HEAD").await)
    }

    /// Leaves the index holding the tree.
    async fn stage(&self, screen: &mut Screen<'_>, state: &BranchState, is_merging: bool) -> Step<Staged> {
        let git = &self.git;
        // Git must not look inside a nested repository, whose settings an agent wrote.
        let status = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignored=matching",
            "--ignore-submodules=all",
        ];
        let status = git.bytes(&status).await?;
        let committed =
            git.bytes(&["diff-index", "--cached", "--name-only", "-z", "--no-renames", &state.head]).await?;
        let index = git.bytes(&["ls-files", "-z", "--stage"]).await?;
        let index: HashMap<_, _> = entries(&index).map(fields).map(|(words, path)| (path, words)).collect();
        let is_submodule =
            |path: &[u8]| index.get(path).is_some_and(|words| words.first() == Some(&SUBMODULE));
        let is_unmerged = |path: &[u8]| index.get(path).is_some_and(|words| words.last() != Some(&"0"));

        // Each with git's two letters for it, of which only those of untracked and ignored files matter.
        let mut changed: BTreeMap<&[u8], &[u8]> = entries(&committed).map(|path| (path, &b""[..])).collect();
        changed.extend(index.keys().filter(|path| is_submodule(path)).map(|&path| (path, &b""[..])));
        changed.extend(entries(&status).filter_map(|entry| Some((entry.get(3..)?, &entry[..2]))));
        let (mut left_out, mut written, mut removed) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (path, letters) in changed {
            let was_submodule = screen.before.get(path).is_some_and(|&(mode, _)| mode == SUBMODULE);
            if !index.contains_key(path) && letters != b"??" && screen.before.contains_key(path) {
                removed.push(path);
            }
            let fault = match screen.generated_part(path) {
                Some(part) => {
                    left_out.insert(part.to_vec(), LeftOutReason::Generated);
                    continue;
                }
                None if letters == b"!!" => Some(LeftOutReason::Ignored),
                None if removed.last() == Some(&path) => continue,
                None if was_submodule && is_submodule(path) => {
                    (!screen.is_published(path).await).then_some(LeftOutReason::Repository)
                }
                None if path.ends_with(b"/") || is_submodule(path) => Some(LeftOutReason::Repository),
                None => screen.fault_of(path, is_unmerged(path) && !is_merging).await?,
            };
            match fault {
                Some(reason) => drop(left_out.insert(path.to_vec(), reason)),
                None => written.push(path),
            }
        }

        git.run(&["read-tree", "--reset", &state.head]).await?;
        // What has gone comes first, since a folder may have taken a file's place.
        let is_gone = |path: &&[u8]| !is_submodule(path) && !self.holds_file(path);
        removed.extend(written.extract_if(.., |path| is_gone(path)));
        for (how, paths) in [(&["--force-remove"][..], removed), (&["--add", "--replace"], written)] {
            if !paths.is_empty() {
                git.feed(&[&["update-index"], how, &["-z", "--stdin"]].concat(), &listing(paths)).await?;
            }
        }
        let tree = git.run(&["write-tree"]).await?;
        let touched = match is_merging {
            true => git.bytes(&["diff-tree", "-r", "-z", "--name-only", &state.head, &tree]).await?,
            false => Vec::new(),
        };
        let touched: BTreeSet<_> = entries(&touched).collect();
        let untouched =
            index.keys().filter(|path| is_merging && is_unmerged(path) && !touched.contains(*path));
        Ok(Staged { tree, left_out, untouched_conflicts: untouched.map(|path| text(path)).collect() })
    }

    /// Whether a file or a link is there, and not behind a link.
    fn holds_file(&self, path: &[u8]) -> bool {
        let path = as_path(path);
        let is = |path: &Path, folder: bool| {
            self.path.join(path).symlink_metadata().is_ok_and(|kind| kind.is_dir() == folder)
        };
        is(path, false) && path.ancestors().skip(1).all(|above| is(above, true))
    }
}
