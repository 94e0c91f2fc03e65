//! Giving work to the owner as branches.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use st_git::{Repo, branch};

use super::{Vault, Work};
use crate::repo;

#[derive(Debug, Serialize)]
pub struct Applied {
    pub branch: String,
    pub commit: String,
}

impl Vault<'_> {
    /// The `named` repository, or else the run's own: where it was, or around the current directory
    /// if it has moved there.
    pub fn destination(&self, named: Option<&Path>) -> Result<PathBuf> {
        let top = |dir: &Path| repo::working_tree(self.run.dirs(), dir).map(|tree| tree.path);
        if let Some(dir) = named {
            return top(dir);
        }
        let source = &self.plan.repository;
        let has_start =
            |top: &PathBuf| Repo::at(top).is_ok_and(|it| it.commit(&source.head).is_some());
        let planned = Repo::at(&source.path).ok().map(|repo| repo.top);
        let found = planned.clone().filter(has_start);
        found.or_else(|| top(Path::new(".")).ok().filter(has_start)).or(planned).with_context(|| {
            format!(
                "the repository is no longer at {}; say where it is: st run apply {} --repo DIR",
                source.path.display(),
                self.run.id()
            )
        })
    }

    /// A branch only ever moves forward. Where it cannot, the work gets the next free name.
    pub fn apply(&self, work: &Work, repository: &Path) -> Result<Applied> {
        let Work { name, commit } = work;
        let prefix = self.prefix_beside(|name| branch::exists(repository, name));
        branch::fetch(repository, &self.run.vault(), &format!("{}{name}", self.prefix()))?;
        let branch =
            branch::advance(repository, &format!("{prefix}{name}"), commit, "st run apply")?;
        self.mark_applied(work)?;
        Ok(Applied { branch, commit: commit.clone() })
    }
}
