//! A clone in which an agent or a check works. It appears and goes by a rename, so it is never there in part.

use std::path::{Path, PathBuf};

use paperclip_core::control::{BranchState, Commit, Conflict, Uuid};
use paperclip_sandbox::Grant;

use super::git::{Git, entries, fields, listing, text};
use super::repository::{MAX_COPIED_BYTES, Repository};
use super::site::read_some;
use super::upstream::Upstream;
use crate::duty::Step;

/// Some tools make their caches read-only.
const REMOVE: &str =
    r#"for old in "$@"; do rm -rf "$old" 2>/dev/null || { chmod -R u+rwX "$old"; rm -rf "$old"; }; done"#;

pub(super) struct Folder<'a> {
    pub(super) path: PathBuf,
    /// What git, or an agent, needs to work in it.
    pub(super) grants: Vec<Grant>,
    /// It has the agent's bounds.
    pub(super) git: Git<'a>,
    keeper: Git<'a>,
    /// From its top to the project's folder.
    prefix: String,
}

fn beside(path: &Path, ending: &str) -> PathBuf {
    path.with_added_extension(ending)
}

impl<'a> Folder<'a> {
    /// It need not exist.
    pub(super) async fn at(repository: &Repository<'a>, path: PathBuf) -> Step<Self> {
        let grants = [repository.grants().await?, vec![Grant::write(&path)]].concat();
        let git = repository.site.as_agent.granted(grants.clone()).on(&path.join(".git"), Some(&path));
        let prefix = repository.upstream.users().map(|users| users.prefix.clone()).unwrap_or_default();
        Ok(Self { path, grants, git, keeper: repository.site.keeper.clone(), prefix })
    }

    pub(super) fn exists(&self) -> bool {
        self.path.symlink_metadata().is_ok_and(|kind| kind.is_dir())
    }

    /// Where programs start.
    pub(super) fn cwd(&self) -> PathBuf {
        // An agent may have put a link in its place.
        let is_inside = |cwd: &PathBuf| {
            cwd.canonicalize().is_ok_and(|cwd| self.path.canonicalize().is_ok_and(|top| cwd.starts_with(top)))
        };
        let inner =
            Some(self.path.join(self.prefix.trim_end_matches('/'))).filter(|_| !self.prefix.is_empty());
        inner.filter(|cwd| cwd.is_dir() && is_inside(cwd)).unwrap_or_else(|| self.path.clone())
    }

    /// In the place of whatever is there.
    pub(super) async fn make(
        &self,
        repository: &Repository<'a>,
        state: &BranchState,
        branch: &str,
    ) -> Step<()> {
        let draft = Self::at(repository, beside(&self.path, "new")).await?;
        self.keeper.shell(&format!(r#"{REMOVE}; mkdir -p "$1""#), &[&draft.path], &[]).await?;
        // While it is empty, no link in the task's files can send the copy elsewhere.
        let included = repository.upstream.included(&repository.git, &repository.path).await?;
        if let Some(top) = repository.upstream.top().filter(|_| !included.is_empty()) {
            let names: Vec<_> = included.iter().map(|path| [b"./", &path[..]].concat()).collect();
            let copy = r#"tar -C "$1" -ch -f - --null -T - | tar -C "$2" -x -f -"#;
            self.keeper.shell(copy, &[top, &draft.path], &listing(names.iter().map(Vec::as_slice))).await?;
        }
        draft.start_repository(repository, &included).await?;
        if let Some(users) = repository.upstream.users() {
            users.fetch_missing_files(&repository.git, &state.head).await;
        }
        draft.git.run(&["read-tree", "--reset", "-u", &state.head]).await?;
        draft.point_at(repository, state, branch).await?;
        draft.fill_submodules(repository, state).await?;
        self.remove().await?;
        self.keeper.shell(r#"mv "$1" "$2""#, &[&draft.path, &self.path], &[]).await
    }

    /// Gives it a new `.git`, and leaves its files.
    pub(super) async fn start_repository(
        &self,
        repository: &Repository<'a>,
        included: &[Vec<u8>],
    ) -> Step<()> {
        let (git, own) = (&self.git, self.path.join(".git"));
        let format = repository.git.run(&["rev-parse", "--show-object-format"]).await?;
        let script = r#"unset GIT_DIR GIT_WORK_TREE; rm -rf .git; git init --quiet --template= --object-format="$1" .
            printf '%s\n' "$2" >.git/objects/info/alternates; git config lfs.storage "$3"; mkdir .git/info"#;
        git.shell(script, &[format.as_ref(), &repository.path.join("objects"), &repository.lfs()], &[])
            .await?;
        for (key, value) in repository.upstream.settings().await {
            git.run(&["config", "--", &key, &value]).await?;
        }
        let of_user = |file| read_some(&repository.upstream.users()?.path.join(file), MAX_COPIED_BYTES);
        // They stay out of every commit, whatever becomes of `.gitignore`.
        let literal = |path: &Vec<u8>| {
            text(path).chars().flat_map(|c| ['\\', c]).collect::<String>().replace("\\/", "/")
        };
        let excluded: String = included.iter().map(|path| format!("\n/{}", literal(path))).collect();
        let copies = [
            ("shallow", read_some(&repository.path.join("shallow"), MAX_COPIED_BYTES).unwrap_or_default()),
            ("info/attributes", of_user("info/attributes").unwrap_or_default()),
            ("info/exclude", [of_user("info/exclude").unwrap_or_default(), excluded.into_bytes()].concat()),
        ];
        for (file, content) in copies.into_iter().filter(|(_, content)| !content.is_empty()) {
            git.write(&own.join(file), &content).await?;
        }
        Ok(())
    }

    /// Whether git can work in it. It clears the locks of a run that was killed.
    pub(super) async fn is_sound(&self) -> bool {
        let unlock = "test -d .git; test ! -L .git; find .git -name objects -prune -o -name '*.lock' -exec rm -f {} +; test -f .git/index
            git rev-parse --quiet --verify 'HEAD^{tree}'; git ls-files --unmerged";
        self.git.shell(unlock, &[], &[]).await.is_ok()
    }

    /// Brings its files to the branch's head. False if that would overwrite something that is not saved.
    pub(super) async fn update(
        &self,
        repository: &Repository<'a>,
        state: &BranchState,
        branch: &str,
    ) -> Step<bool> {
        if !self.is_sound().await {
            return Ok(false);
        }
        let Ok(tree) = self.git.try_run(&["write-tree"]).await else { return Ok(false) };
        if tree != repository.git.tree_of(&state.head).await? {
            self.git.ask(&["update-index", "-q", "--ignore-submodules", "--refresh"]).await?;
            if self.git.try_run(&["read-tree", "-m", "-u", &tree, &state.head]).await.is_err() {
                return Ok(false);
            }
        }
        self.point_at(repository, state, branch).await.map(|()| true)
    }

    /// Sets its refs, and shows a conflict as `git merge` would have left it. Its index holds the head.
    pub(super) async fn point_at(
        &self,
        repository: &Repository<'a>,
        state: &BranchState,
        branch: &str,
    ) -> Step<()> {
        let script = r#"rm -rf .git/MERGE_HEAD .git/rebase-merge .git/rebase-apply .git/sequencer
            git -c core.hooksPath=/dev/null update-ref --stdin; git -c core.hooksPath=/dev/null symbolic-ref HEAD "$1""#;
        let (own, base) = (format!("refs/heads/{branch}"), state.onto.as_deref().unwrap_or("base"));
        let refs =
            format!("update {own} {}\nupdate refs/remotes/origin/{base} {}\n", state.tip(), state.base);
        self.git.shell(script, &[own.as_ref()], refs.as_bytes()).await?;
        let Some(Conflict { ours, theirs, paths, .. }) = &state.conflict else { return Ok(()) };
        let mut stages = repository.attempt(ours, theirs).await?.stages;
        stages.retain(|entry| paths.contains(&text(fields(entry).1)));
        self.git
            .feed(
                &["update-index", "--force-remove", "-z", "--stdin"],
                &listing(stages.iter().map(|entry| fields(entry).1)),
            )
            .await?;
        self.git
            .feed(&["update-index", "-z", "--index-info"], &listing(stages.iter().map(Vec::as_slice)))
            .await?;
        self.git.write(&self.path.join(".git/MERGE_HEAD"), format!("{theirs}\n").as_bytes()).await
    }

    /// It uses the user's logins. So it is done before any agent has the folder, and only for the project's own list.
    async fn fill_submodules(&self, repository: &Repository<'a>, state: &BranchState) -> Step<()> {
        if !self.path.join(".gitmodules").is_file() {
            return Ok(());
        }
        let list_in = async |commit: &Commit| {
            repository.git.try_run(&["rev-parse", &format!("{commit}:.gitmodules")]).await
        };
        let duty = repository.site.duty;
        if list_in(&state.head).await != list_in(&repository.tip(state.onto.as_deref()).await?.commit).await {
            duty.remark(
                "The submodules are not checked out, since `.gitmodules` differs from the project's.",
            );
            return Ok(());
        }
        let git = match &repository.upstream {
            Upstream::Remote(remote) => remote.git.in_folder(&self.path),
            _ => self.keeper.in_folder(&self.path).with_setting("protocol.file.allow", "always"),
        };
        let (_, listed) = git
            .ask(&["config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"])
            .await?;
        for (key, path) in entries(&listed)
            .map(text)
            .filter_map(|entry| entry.split_once('\n').map(|(key, path)| (key.to_owned(), path.to_owned())))
        {
            // The user's own checkout is nearer, and needs no login.
            let near =
                repository.upstream.top().map(|top| top.join(path)).filter(|near| near.join(".git").exists());
            if let Some((name, near)) = key.strip_suffix(".path").zip(near) {
                git.run(&["config", &format!("{name}.url"), &near.to_string_lossy()]).await?;
            }
        }
        if let Err(cause) = git.try_run(&["submodule", "--quiet", "update", "--init", "--recursive"]).await {
            duty.remark(format_args!("Not every submodule is checked out: {cause}"));
        }
        Ok(())
    }

    /// Keeps it for a person to look at, and says where.
    pub(super) async fn set_aside(&self) -> Step<PathBuf> {
        let kept = beside(&self.path, &format!("kept-{}", Uuid::now_v7()));
        self.keeper.shell(r#"mv "$1" "$2""#, &[&self.path, &kept], &[]).await.map(|()| kept)
    }

    pub(super) async fn remove(&self) -> Step<()> {
        let old = beside(&self.path, "old");
        if self.path.symlink_metadata().is_err() && !old.exists() {
            return Ok(());
        }
        let script = format!(
            r#"folder=$2; set -- "$1"; {REMOVE}; mv "$folder" "$1" 2>/dev/null || test ! -e "$folder"; {REMOVE}"#
        );
        self.keeper.shell(&script, &[&old, &self.path], &[]).await
    }
}
