//! What git keeps for one worktree alone, outside its directory. That goes when the worktree does.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use crate::repo::Repo;

impl Repo {
    /// The same, with the index and the reflog of its working tree at `path`, which may have gone.
    pub fn with_records_of(&self, path: &Path) -> Option<Self> {
        let all = self.top.join(self.text(["rev-parse", "--git-path", "worktrees"]).ok()?);
        let is_its = |dir: &PathBuf| {
            let named = fs::read_to_string(dir.join("gitdir")).unwrap_or_default();
            // git may have been set to write it relative to this directory.
            let down = Path::new(named.trim_end()).components();
            let down: PathBuf = down.skip_while(|part| *part == Component::ParentDir).collect();
            !named.is_empty() && path.join(".git").ends_with(down)
        };
        let git_dir = fs::read_dir(all).ok()?.flatten().map(|entry| entry.path()).find(is_its)?;
        let mut own = self.clone();
        own.git_dir = git_dir;
        Some(own)
    }

    /// Commits that no shared ref leads to: those made on a detached head, and the uncommitted work
    /// that an unfinished rebase or merge has put aside. None leads to another.
    pub fn stray_commits(&self) -> Result<Vec<String>> {
        let own = |name| {
            format!("worktrees/{}/{name}", self.git_dir.file_name().unwrap_or_default().display())
        };
        let reflog = |what: &str, format| {
            self.text(["log", "-g", "--no-show-signature", format, what, "--"]).unwrap_or_default()
        };
        // What a branch once was at has been amended or rebased, and so have a rebase's own steps.
        let mut ends =
            Vec::from_iter(reflog("--branches", "--format=^%H").lines().map(String::from));
        ends.extend(reflog(&own("HEAD"), "--format=%H %gs").lines().filter_map(|line| {
            let (commit, why) = line.split_once(' ')?;
            (!why.starts_with("rebase") && !why.starts_with("pull")).then(|| commit.into())
        }));
        for file in ["rebase-merge/autostash", "rebase-apply/autostash"] {
            let named = fs::read_to_string(self.git_dir.join(file)).ok();
            ends.extend(named.and_then(|commit| self.commit(commit.trim())));
        }
        ends.extend(self.commit(&own("MERGE_AUTOSTASH")));

        let ask =
            ["rev-list", "--parents", "--ignore-missing", "--stdin", "--not", "--glob=refs/*"];
        let input = ends.iter().flat_map(|end| [end, "\n"]).collect::<String>().into_bytes();
        let listed = self.finish(self.git().args(ask), input)?.text()?;
        let parents = BTreeSet::from_iter(listed.lines().flat_map(|line| line.split(' ').skip(1)));
        let commits = listed.lines().filter_map(|line| line.split(' ').next());
        Ok(commits.filter(|commit| !parents.contains(commit)).map(String::from).collect())
    }

    /// A submodule's commits stay here after its directory has been emptied or deleted.
    pub fn has_submodule_histories(&self) -> bool {
        self.git_dir.join("modules").exists()
    }
}
