//! Bringing other work into a branch, with no folder. A conflict becomes a draft of the merge.

use paperclip_core::control::work::Part;
use paperclip_core::control::{Commit, Conflict};

use super::branch::Branch;
use super::git::{entries, fields, text};
use super::repository::Repository;
use crate::duty::Step;

/// What git makes of two commits.
pub(super) struct Attempt {
    pub(super) tree: String,
    /// For each side of each conflict, its entry in an index.
    pub(super) stages: Vec<Vec<u8>>,
}

impl Repository<'_> {
    pub(super) async fn attempt(&self, ours: &Commit, theirs: &Commit) -> Step<Attempt> {
        let merge = [
            "merge-tree",
            "--write-tree",
            "-z",
            "--no-messages",
            "--allow-unrelated-histories",
            ours,
            theirs,
        ];
        // A bare repository has no `.gitattributes` of its own.
        let (_, printed) = self.git.with_setting("attr.tree", ours).ask(&merge).await?;
        let mut printed = entries(&printed);
        Ok(Attempt {
            tree: text(printed.next().unwrap_or_default()),
            stages: printed.map(<[u8]>::to_vec).collect(),
        })
    }

    /// The merge, or its draft with the conflict. `with` names `theirs`.
    async fn merge(&self, ours: &Commit, theirs: &Commit, with: &str) -> Step<(Commit, Option<Conflict>)> {
        if self.git.is_ancestor(theirs, ours).await? {
            return Ok((ours.clone(), None));
        }
        if self.git.is_ancestor(ours, theirs).await? {
            return Ok((theirs.clone(), None));
        }
        let Attempt { tree, stages } = self.attempt(ours, theirs).await?;
        let mut paths: Vec<_> = stages.iter().map(|entry| text(fields(entry).1)).collect();
        paths.dedup();
        let conflict = Conflict { with: with.to_owned(), ours: ours.clone(), theirs: theirs.clone(), paths };
        let commit = self.git.commit(&tree, &[ours, theirs], &format!("Merge {with}")).await?;
        Ok((commit, Some(conflict).filter(|conflict| !conflict.paths.is_empty())))
    }

    /// Merges two commits' files as though both had grown from the tree `base`.
    async fn merge_over(&self, base: &str, one: &Commit, other: &Commit) -> Step<Attempt> {
        let root = self.git.commit(base, &[], "Base").await?;
        let one = self.git.commit(&self.git.tree_of(one).await?, &[&root], "One").await?;
        self.attempt(&one, &self.git.commit(&self.git.tree_of(other).await?, &[&root], "Other").await?).await
    }
}

impl Branch<'_> {
    /// Does nothing while a conflict is open.
    pub(super) async fn merge(&mut self, theirs: &Commit, with: &str) -> Step<()> {
        if self.state.conflict.is_none() {
            (self.state.head, self.state.conflict) =
                self.repository.merge(&self.state.head, theirs, with).await?;
        }
        Ok(())
    }

    /// Merges all that merges cleanly, and then the first that does not. The rest waits until that is settled.
    pub(super) async fn gather(&mut self, lacking: Vec<(Part, Commit)>) -> Step<()> {
        for (_, tip) in &lacking {
            self.take_settlement(tip).await?;
        }
        if self.state.conflict.is_some() {
            return Ok(());
        }
        for (part, given) in lacking.iter().filter_map(|(part, _)| Some((part, part.given.as_ref()?))) {
            if let (base, None) = self.repository.merge(&self.state.base, given, &part.identifier).await?
                && let (head, None) = self.repository.merge(&self.state.head, &base, &part.identifier).await?
            {
                (self.state.base, self.state.head) = (base, head);
            }
        }
        // A later one may have settled what an earlier one clashes with.
        let (mut waiting, mut tried) = (lacking, usize::MAX);
        while waiting.len() < tried {
            tried = waiting.len();
            for (part, tip) in std::mem::take(&mut waiting) {
                match self.repository.merge(&self.state.head, &tip, &part.identifier).await? {
                    (head, None) => {
                        self.repository.site.duty.remark(format_args!("Merged {}.", part.identifier));
                        self.state.head = head;
                        self.hold(&part);
                    }
                    _ => waiting.push((part, tip)),
                }
            }
        }
        match waiting.first() {
            Some((part, tip)) => self.merge(tip, &part.identifier).await,
            None => Ok(()),
        }
    }

    pub(super) fn hold(&mut self, part: &Part) {
        self.state.holds.retain(|held| held.issue_id != part.issue_id);
        self.state.holds.push(part.held());
    }

    /// A task that began from this draft, and is finished, has settled its conflict.
    async fn take_settlement(&mut self, tip: &Commit) -> Step<()> {
        let (git, Some(Conflict { ours, theirs, .. })) = (&self.repository.git, &self.state.conflict) else {
            return Ok(());
        };
        if tip == theirs || !git.is_ancestor(ours, tip).await? || !git.is_ancestor(theirs, tip).await? {
            return Ok(());
        }
        // The draft may have been edited meanwhile, and that is work too.
        let untouched = self.repository.attempt(ours, theirs).await?.tree;
        let both = self.repository.merge_over(&untouched, &self.state.head, tip).await?;
        if both.stages.is_empty() {
            let is_same = both.tree == git.tree_of(tip).await?;
            let subject = &self.checkout().subject;
            self.state.head =
                if is_same { tip.clone() } else { git.commit(&both.tree, &[tip], subject).await? };
            self.state.conflict = None;
        }
        Ok(())
    }

    /// Makes `tip` its base. Only its own changes follow, even if the project's history has been rewritten.
    pub(super) async fn move_onto(&mut self, tip: &Commit, name: &str) -> Step<()> {
        let git = &self.repository.git;
        let theirs = match git.is_ancestor(&self.state.base, tip).await? {
            true => tip.clone(),
            false => {
                git.commit(&git.tree_of(tip).await?, &[tip, &self.state.base], &format!("Follow {name}"))
                    .await?
            }
        };
        self.state.base = tip.clone();
        self.merge(&theirs, name).await
    }
}
