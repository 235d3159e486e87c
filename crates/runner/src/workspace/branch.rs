//! A task's branch on this worker, between one save and the next.
//!
//! A folder holds unsaved work only while its *mark* exists: a file beside it, which is written before an agent gets
//! the folder, names the commit that it began from, and is removed once the server has the result.

use std::collections::HashSet;
use std::path::PathBuf;

use paperclip_core::control::work::{Checkout, Part, Save};
use paperclip_core::control::{BlobId, BranchState, Commit, Conflict, LeftOut, LeftOutReason};
use paperclip_protocol::Saving;
use tokio::sync::OwnedMutexGuard;

use super::capture::marked_files;
use super::folder::Folder;
use super::git::text;
use super::repository::{Repository, Tip};
use super::site::{Site, read_some};
use crate::duty::{Step, ending_of, persist};

pub(crate) struct Branch<'a> {
    pub(crate) repository: Repository<'a>,
    pub(crate) name: String,
    pub(crate) state: BranchState,
    /// Whether the last run's files were neither saved nor found.
    pub(crate) was_lost: bool,
    /// The commits whose objects are in its packs, or in the project's repository.
    stored: Vec<Commit>,
    /// As the server has it.
    recorded: Option<BranchState>,
    /// None until its folder has been looked at.
    left_out: Option<Vec<LeftOut>>,
    _turn: Option<OwnedMutexGuard<()>>,
}

impl<'a> Branch<'a> {
    /// As it is recorded, or as it would begin. It records nothing.
    pub(super) async fn open(site: Site<'a>) -> Step<Self> {
        let repository = Repository::open(site).await?;
        let Checkout { own, start, is_recorded, .. } = &repository.site.checkout;
        let mut stored = Vec::new();
        let existing = if *is_recorded { state_of(&repository, own, &mut stored).await? } else { None };
        let above = match start {
            Some(start) => state_of(&repository, start, &mut stored).await?,
            None => None,
        };
        let state = match (existing, above) {
            (Some(state), _) => state,
            // With an open conflict too, which is how a manager that has no files has one settled.
            (None, Some(above)) => BranchState { base: above.tip().clone(), ..above },
            (None, None) => beginning(repository.tip(None).await?, &mut stored),
        };
        let mut name = own.branch.clone();
        // Another company, or a database from before a restore, may have used the name.
        for number in 2.. {
            if *is_recorded || repository.published(&name).await.is_none() {
                break;
            }
            name = format!("{}-{number}", own.branch);
        }
        let recorded = own.state.clone();
        Ok(Self { repository, name, state, was_lost: false, stored, recorded, left_out: None, _turn: None })
    }

    /// With what a dead run has left, and with the finished work that it lacks. The server has all that.
    pub(crate) async fn up_to_date(site: Site<'a>) -> Step<Self> {
        let turn = site.duty.machine.take_turn(site.checkout.own.issue_id).await;
        let mut branch = Self { _turn: Some(turn), ..Self::open(site).await? };
        branch.salvage().await?;
        let published = branch.repository.published(&branch.name).await;
        // Somebody has committed on it by hand.
        if let Some(theirs) = published.as_ref().filter(|_| branch.repository.upstream.users().is_some()) {
            branch.merge(theirs, &branch.name.clone()).await?;
        }
        branch.merge_lacking().await?;
        if branch.recorded.as_ref() != Some(&branch.state) || branch.checkout().is_unsaved {
            branch.record(false).await?;
        }
        if published.as_ref() != Some(branch.state.tip()) {
            branch.repository.publish(&branch.name, branch.state.tip()).await;
        }
        branch.unmark().await.map(|()| branch)
    }

    pub(super) fn checkout(&self) -> &Checkout {
        &self.repository.site.checkout
    }

    pub(crate) async fn has_changes(&self) -> Step<bool> {
        let (git, start) = (&self.repository.git, self.repository.start_of(&self.state).await?);
        Ok(git.tree_of(&start).await? != git.tree_of(&self.state.head).await?)
    }

    async fn folder_of(&self, part: &Part) -> Step<Folder<'a>> {
        Folder::at(&self.repository, self.repository.site.home.join(&part.folder)).await
    }

    fn mark_of(&self, part: &Part) -> PathBuf {
        self.repository.site.home.join("unsaved").join(part.issue_id.to_string())
    }

    async fn unmark(&self) -> Step<()> {
        let mark = self.mark_of(&self.checkout().own);
        if mark.exists() { self.repository.git.shell(r#"rm "$1""#, &[&mark], &[]).await } else { Ok(()) }
    }

    async fn set_aside(&self, folder: &Folder<'a>) -> Step<()> {
        let kept = folder.set_aside().await?;
        let remark = format!(
            "The task's folder held files that do not fit its branch. They are kept in {}.",
            kept.display()
        );
        tracing::warn!("{remark}");
        self.repository.site.duty.remark(remark);
        Ok(())
    }

    async fn salvage(&mut self) -> Step<()> {
        let Checkout { own, is_recorded, is_unsaved, .. } = self.checkout().clone();
        let folder = self.folder_of(&own).await?;
        let mark = read_some(&self.mark_of(&own), 100).and_then(|mark| Commit::try_from(text(&mark)).ok());
        match mark.filter(|_| folder.exists()) {
            _ if is_recorded && own.state.is_none() => {
                if let Some((state, left_out)) = self.adopt_folder(&own).await? {
                    (self.state, self.left_out) = (state, Some(left_out));
                }
            }
            // It was another task's, which had the same number.
            _ if !is_recorded && folder.exists() => self.set_aside(&folder).await?,
            None => self.was_lost = is_unsaved,
            Some(began) if began == self.state.head => self.capture(&folder).await?,
            // The branch has moved since. Either these files were saved, or the task has gone on elsewhere.
            Some(began) => {
                let then = BranchState { head: began.clone(), conflict: None, ..self.state.clone() };
                let (git, found) =
                    (&self.repository.git, folder.capture(&self.repository, &then, &self.name).await?);
                if found.head != began
                    && git.tree_of(&found.head).await? != git.tree_of(&self.state.head).await?
                {
                    self.set_aside(&folder).await?;
                    self.was_lost = is_unsaved;
                }
            }
        }
        Ok(())
    }

    async fn capture(&mut self, folder: &Folder<'a>) -> Step<()> {
        let captured = folder.capture(&self.repository, &self.state, &self.name).await?;
        for LeftOut { path, reason } in
            captured.left_out.iter().filter(|entry| entry.reason != LeftOutReason::Ignored)
        {
            self.repository.site.duty.remark(format_args!("{path} is left out, because {}.", reason.words()));
        }
        (self.state.head, self.state.conflict, self.left_out) =
            (captured.head, captured.conflict, Some(captured.left_out));
        Ok(())
    }

    /// A branch of format 1, with what its worktree holds. None if the branch is not on this worker.
    async fn adopt_folder(&mut self, part: &Part) -> Step<Option<(BranchState, Vec<LeftOut>)>> {
        let Some(mut state) = state_of(&self.repository, part, &mut self.stored).await? else {
            return Ok(None);
        };
        let (repository, folder) = (&self.repository, self.folder_of(part).await?);
        if !folder.exists() {
            return Ok(Some((state, Vec::new())));
        }
        repository.unlink_worktree(&folder.path).await?;
        let captured = folder.capture(repository, &state, &part.branch).await?;
        let kept = ["diff-tree", "-r", "--name-only", "--diff-filter=d", &state.head, &captured.head];
        // Format 1 could die while it made or removed a worktree, and the files that this lacks are nobody's work.
        if captured.head != state.head && repository.git.run(&kept).await?.is_empty() {
            self.set_aside(&folder).await?;
        } else {
            (state.head, state.conflict) = (captured.head, captured.conflict);
        }
        Ok(Some((state, captured.left_out)))
    }

    pub(super) async fn merge_lacking(&mut self) -> Step<()> {
        let mut found = Vec::new();
        for part in self.checkout().lacking.clone() {
            let state = match part.state {
                Some(_) => state_of(&self.repository, &part, &mut self.stored).await?,
                None => self.adopt_folder(&part).await?.map(|(state, _)| state),
            };
            let Some(state) = state else {
                self.left_out
                    .get_or_insert_default()
                    .push(LeftOut { path: part.branch.clone(), reason: LeftOutReason::Aside });
                self.hold(&part);
                continue;
            };
            self.add_packs(&state.packs);
            found.push((part.clone(), if part.state.is_some() { state.tip().clone() } else { state.head }));
        }
        self.gather(found).await
    }

    fn add_packs(&mut self, packs: &[BlobId]) {
        let known: HashSet<_> = self.state.packs.iter().copied().collect();
        self.state.packs.extend(packs.iter().filter(|pack| !known.contains(pack)));
    }

    /// Notes that the project's repository, or a snapshot, holds this commit.
    pub(super) fn rely_on(&mut self, tip: &Tip) {
        self.stored.push(tip.commit.clone());
        if let Some(snapshot) = &tip.snapshot {
            self.add_packs(&snapshot.packs);
            self.state.snapshot = Some(snapshot.clone());
        }
    }

    /// After this, its state is all that another worker needs.
    pub(super) async fn store_objects(&mut self) -> Step<()> {
        let BranchState { head, base, .. } = &self.state;
        if !self.stored.contains(head) || !self.stored.contains(base) {
            let pack = self.repository.upload_objects(&[head, base], &self.stored).await?;
            self.stored.extend([head.clone(), base.clone()]);
            self.state.packs.push(pack);
        }
        Ok(())
    }

    /// Returns whether the task's folder is still needed.
    pub(super) async fn record(&mut self, is_unsaved: bool) -> Step<bool> {
        self.store_objects().await?;
        let has_moved = self
            .recorded
            .as_ref()
            .is_none_or(|old| (&old.base, &old.head) != (&self.state.base, &self.state.head));
        let save = Save {
            project_id: self.checkout().project_id,
            branch: self.name.clone(),
            state: self.state.clone(),
            diff: if has_moved { Some(self.repository.diff(&self.state).await?) } else { None },
            left_out: self.left_out.clone(),
            is_unsaved,
            was_lost: self.was_lost && self.left_out.is_none() && !is_unsaved,
        };
        let duty = self.repository.site.duty;
        let saving = Saving { holder: duty.run, save };
        let is_needed = persist(|| duty.link.save(saving.clone())).await.map_err(ending_of)?;
        self.recorded = Some(self.state.clone());
        Ok(is_needed)
    }

    /// The task's folder, holding its head.
    pub(super) async fn check_out(&self) -> Step<Folder<'a>> {
        let folder = self.folder_of(&self.checkout().own).await?;
        if folder.exists() && !folder.update(&self.repository, &self.state, &self.name).await? {
            self.set_aside(&folder).await?;
        }
        if !folder.exists() {
            folder.make(&self.repository, &self.state, &self.name).await?;
        }
        Ok(folder)
    }

    /// A new folder, in which nothing is kept.
    pub(super) async fn copy(&self, purpose: &str, commit: &Commit) -> Step<Folder<'a>> {
        let site = &self.repository.site;
        // A reviewer's conversation is found by its folder, and two reviewers must not share one.
        let name = format!("{}-{purpose}-{}", site.checkout.own.folder, site.duty.owner.agent);
        let (folder, state) = (Folder::at(&self.repository, site.home.join(name)).await?, self.state.clone());
        folder
            .make(
                &self.repository,
                &BranchState { head: commit.clone(), conflict: None, ..state },
                &self.name,
            )
            .await?;
        Ok(folder)
    }

    /// Before an agent gets the folder.
    pub(super) async fn lend(&mut self) -> Step<()> {
        self.repository.git.write(&self.mark_of(&self.checkout().own), self.state.head.as_bytes()).await?;
        self.record(true).await.map(drop)
    }

    /// Once the agent has gone.
    pub(super) async fn take_back(&mut self) -> Step<()> {
        let (folder, before) = (self.folder_of(&self.checkout().own).await?, self.state.tip().clone());
        if folder.exists() {
            self.capture(&folder).await?;
        }
        if *self.state.tip() != before {
            // It counts as unsaved until the branch has moved, so that a crash in between is fixed.
            self.record(true).await?;
            self.repository.publish(&self.name, self.state.tip()).await;
        }
        let is_needed = self.record(false).await?;
        self.unmark().await?;
        if !is_needed {
            self.tidy_up().await;
        }
        Ok(())
    }

    /// Removes the task's folder, if it has just been seen to hold nothing that the branch lacks.
    pub(crate) async fn tidy_up(&self) {
        let is_spare =
            |left_out: &Vec<LeftOut>| left_out.iter().all(|entry| entry.reason == LeftOutReason::Generated);
        if self.state.conflict.is_none()
            && self.left_out.as_ref().is_some_and(is_spare)
            && let Ok(folder) = self.folder_of(&self.checkout().own).await
        {
            folder.remove().await.ok();
        }
    }
}

fn beginning(Tip { commit, branch, snapshot }: Tip, stored: &mut Vec<Commit>) -> BranchState {
    stored.push(commit.clone());
    let packs = snapshot.as_ref().map(|snapshot| snapshot.packs.clone()).unwrap_or_default();
    BranchState {
        onto: branch,
        base: commit.clone(),
        head: commit,
        packs,
        snapshot,
        holds: Vec::new(),
        conflict: None,
    }
}

/// A task's branch, with its objects here. None if it is of format 1, and not on this worker.
async fn state_of(
    repository: &Repository<'_>,
    part: &Part,
    stored: &mut Vec<Commit>,
) -> Step<Option<BranchState>> {
    if let Some(state) = &part.state {
        repository.load(&[&state.head, &state.base], &state.packs, state.onto.as_deref()).await?;
        stored.extend([state.head.clone(), state.base.clone()]);
        return Ok(Some(state.clone()));
    }
    let Some(head) = repository.published(&part.branch).await else { return Ok(None) };
    let mut state = BranchState { head: head.clone(), ..beginning(repository.tip(None).await?, stored) };
    state.base = repository.start_of(&state).await?;
    // It committed conflicts, markers and all.
    let old =
        Conflict { with: "earlier work".to_owned(), ours: head.clone(), theirs: head, paths: Vec::new() };
    let merges = ["log", "--oneline", "--grep=with conflicts to resolve$", &state.head, "--not", &state.base];
    if !repository.git.run(&merges).await?.is_empty() {
        let paths = marked_files(&repository.git, &state.head, &old).await?;
        state.conflict = (!paths.is_empty()).then_some(Conflict { paths, ..old });
    }
    Ok(Some(state))
}
