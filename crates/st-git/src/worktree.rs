//! Adding a worktree, and removing one after saving what it holds.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use st_os::files::path_from_bytes;

use crate::repo::{Repo, records};
use crate::snapshot::PrivateIndex;

/// One of a repository's working trees, as git has it on record.
pub struct Listed {
    pub path: PathBuf,
    pub head: Option<String>,
    pub branch: Option<String>,
    pub is_locked: bool,
}

impl Repo {
    pub fn worktrees(&self) -> Result<Vec<Listed>> {
        let listing = self.text(["worktree", "list", "--porcelain"])?;
        let read = |block: &str| {
            let field = |name| block.lines().find_map(|line| line.strip_prefix(name));
            Some(Listed {
                path: field("worktree ")?.into(),
                head: field("HEAD ").map(str::to_owned),
                branch: field("branch refs/heads/").map(str::to_owned),
                is_locked: field("locked").is_some(),
            })
        };
        Ok(listing.split("\n\n").filter_map(read).collect())
    }

    /// Adds a line to `info/exclude`, unless that has it.
    pub fn exclude(&self, pattern: &str) -> Result<()> {
        let path = self.top.join(self.text(["rev-parse", "--git-path", "info/exclude"])?);
        let before = fs::read(&path).unwrap_or_default();
        if String::from_utf8_lossy(&before).lines().any(|line| line == pattern) {
            return Ok(());
        }
        let gap = if before.last().is_none_or(|last| *last == b'\n') { "" } else { "\n" };
        let append = || {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            writeln!(File::options().append(true).create(true).open(&path)?, "{gap}{pattern}")
        };
        append().with_context(|| format!("cannot add to {}", path.display()))
    }

    pub fn is_branch_name(&self, name: &str) -> bool {
        !name.starts_with('-')
            && !matches!(name, "HEAD" | "@")
            && self.text(["check-ref-format", &format!("refs/heads/{name}")]).is_ok()
    }

    /// `branch` must not exist. It gets no upstream, and no hook runs.
    pub fn add_worktree(&self, path: &Path, branch: &str, commit: &str) -> Result<()> {
        self.change(["branch", "--no-track", branch, commit])?;
        let add = ["worktree", "add", "--quiet"].map(OsStr::new);
        let added = self.change(add.into_iter().chain([path.as_os_str(), branch.as_ref()]));
        added.map(drop).inspect_err(|_| self.delete_branch(branch))
    }

    /// Deletes all that is in it.
    pub fn remove_worktree(&self, path: &Path) -> Result<()> {
        match cfg!(windows) && path.exists() {
            true => self.remove_from_aside(path),
            false => self.have_git_remove(path),
        }
    }

    /// Git for Windows deletes what a junction leads to, and npm makes junctions. It also empties a
    /// directory that is in use before it fails, while moving one fails with nothing lost.
    fn remove_from_aside(&self, path: &Path) -> Result<()> {
        let is_listed = self.worktrees()?.iter().skip(1).any(|it| it.path == path);
        ensure!(is_listed && path.join(".git").is_file(), "git does not know it as a worktree");
        let aside = path.with_added_extension(format!("{}.tmp", st_os::random::name::<8>()?));
        st_os::files::rename(path, &aside)?;
        let left = || format!("its files are left in {}", aside.display());
        if let Err(refusal) = self.have_git_remove(path) {
            st_os::files::rename(&aside, path).with_context(left)?;
            return Err(refusal);
        }
        fs::remove_dir_all(&aside).with_context(left)
    }

    fn have_git_remove(&self, path: &Path) -> Result<()> {
        let remove = ["worktree", "remove", "--force"].map(OsStr::new);
        self.change(remove.into_iter().chain([path.as_os_str()])).map(drop)
    }

    /// git keeps one that is checked out.
    pub fn delete_branch(&self, branch: &str) {
        let _ = self.change(["branch", "--delete", "--force", "--", branch]);
    }

    /// The ignored files that a glob names, or that are under a directory that it names. git
    /// follows no link to find them.
    pub fn ignored_files(&self, glob: &str) -> Result<Vec<PathBuf>> {
        let ask = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"];
        let listed =
            self.run([&ask[..], &[format!(":(glob){glob}").as_str()]].concat())?.bytes()?;
        Ok(records(&listed).filter(|path| !path.ends_with(b"/")).map(path_from_bytes).collect())
    }

    /// What is staged, unless a conflict keeps that from being a tree.
    pub fn staged_tree(&self) -> Option<String> {
        PrivateIndex::of(self).ok()?.tree().ok()
    }

    /// Makes the new `reference` a commit of `tree`, whose parents are `tips` and one for `staged`.
    pub fn keep(
        &self,
        reference: &str,
        tree: &str,
        tips: &[String],
        staged: Option<&str>,
    ) -> Result<()> {
        let mut parents: Vec<_> = tips.iter().map(String::as_str).collect();
        ensure!(!parents.is_empty(), "there is no commit to keep");
        let staged = staged.map(|tree| self.scratch_commit(tree, &parents[..1], "Staged files"));
        let staged = staged.transpose()?;
        parents.extend(staged.as_deref());
        let commit = self.scratch_commit(tree, &parents, "The files of a discarded worktree")?;
        let kept = self.change(["update-ref", reference, &commit, ""]);
        kept.map(drop).with_context(|| format!("cannot make {reference}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::command::plain_git;

    #[test]
    fn moving_aside_removes_only_what_git_would_and_follows_no_link() {
        let root = tempfile::tempdir().unwrap();
        let root = st_os::files::canonical(root.path()).unwrap();
        let (top, tree) = (root.join("top"), root.join("tree"));
        plain_git(&root).args(["init", "top"]).text().unwrap();
        let repo = Repo::at(&top).unwrap();
        let commit = repo.scratch_commit(&repo.tree(None).unwrap(), &[], "first").unwrap();
        repo.add_worktree(&tree, "side", &commit).unwrap();
        st_os::files::symlink(&top, &tree.join("link")).unwrap();
        let lock = |verb| repo.change(["worktree", verb, tree.to_str().unwrap()]).unwrap();

        lock("lock");
        for kept in [&top, &root, &tree] {
            assert!(repo.remove_from_aside(kept).is_err() && kept.exists(), "{kept:?}");
        }
        lock("unlock");
        repo.remove_from_aside(&tree).unwrap();
        assert_eq!(fs::read_dir(&root).unwrap().count(), 1);
        assert_eq!(repo.worktrees().unwrap().len(), 1);
    }
}
