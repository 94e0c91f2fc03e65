//! The owner's repository, which planning only reads.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use st_git::working_tree::{Status, WorkingTree};
use st_git::{Author, plain_git};
use st_os::dirs::Dirs;

use crate::guests::WORKER;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub path: PathBuf,
    pub branch: Option<String>,
    pub head: String,
    /// The commit that the run starts from: `head`, or one on top with the uncommitted changes.
    pub base: String,
    pub uncommitted: Uncommitted,
    /// It is a partial clone, so the run gets `head` and none of the commits before it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_partial: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Uncommitted {
    None,
    LeftOut,
    Included,
}

pub(crate) fn working_tree(dirs: &Dirs, dir: &Path) -> Result<WorkingTree> {
    let dir = fs::canonicalize(dir).with_context(|| format!("cannot find {}", dir.display()))?;
    ensure!(
        !fs::canonicalize(dirs.state.join("runs")).is_ok_and(|runs| dir.starts_with(runs)),
        "{} belongs to a run, so its git configuration cannot be trusted",
        dir.display()
    );
    WorkingTree::around(&dir)
}

impl Source {
    pub fn inspect(dirs: &Dirs, dir: &Path) -> Result<Self> {
        let tree = working_tree(dirs, dir)?;
        let Status { branch, is_clean } = tree.status()?;
        let uncommitted = if is_clean { Uncommitted::None } else { Uncommitted::LeftOut };
        let WorkingTree { path, head } = tree;
        let is_partial = st_git::repository::is_partial(&path, &head)?;
        Ok(Self { path, branch, base: head.clone(), head, uncommitted, is_partial })
    }

    /// The branch that the run's clones have checked out. A branch `worker` would leave git no
    /// room for each `worker/<id>`.
    pub(crate) fn branch_inside(&self) -> &str {
        self.branch.as_deref().filter(|name| *name != WORKER).unwrap_or("main")
    }

    pub(super) fn fill_vault(
        &mut self,
        vault: &Path,
        include_uncommitted: bool,
        author: Author,
    ) -> Result<()> {
        let (ancestors, branch) = (!self.is_partial, self.branch_inside());
        st_git::repository::copy_history(&self.path, &self.head, ancestors, vault, branch)?;
        if include_uncommitted && self.uncommitted == Uncommitted::LeftOut {
            let tree = WorkingTree { path: self.path.clone(), head: self.head.clone() };
            let message = "Uncommitted changes that the run started with";
            self.base = tree.commit_into(vault, author, message)?;
            self.uncommitted = Uncommitted::Included;
            let branch = format!("refs/heads/{}", self.branch_inside());
            plain_git(vault).args(["update-ref", &branch, &self.base]).text()?;
        }
        Ok(())
    }
}
