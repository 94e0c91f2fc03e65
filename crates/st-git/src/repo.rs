//! A repository, and where git puts the objects that looking at it makes.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use st_os::subprocess::Subprocess;

use crate::command::{owners_git, plain_git};
use crate::limited::{self, Output};

/// For one command that only looks.
const LOOKING: Duration = Duration::from_secs(60);
/// For one that checks files out or runs a hook.
pub(crate) const CHANGING: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Repo {
    /// The top of its working tree, or a bare repository of st's own.
    pub top: PathBuf,
    pub(crate) git_dir: PathBuf,
    objects: PathBuf,
    is_own: bool,
    settings: Vec<String>,
    variables: Vec<(OsString, OsString)>,
    patience: Duration,
}

impl Repo {
    /// The working tree that `dir` is in. Where there is none, git is not run.
    pub fn around(dir: &Path) -> Result<Option<Self>> {
        if !dir.ancestors().any(|above| above.join(".git").exists()) {
            return Ok(None);
        }
        let ask = ["rev-parse", "--show-toplevel", "--absolute-git-dir", "--git-path", "objects"];
        let found = limited::run(owners_git(dir).args(ask), Vec::new(), LOOKING)?.bytes();
        let found =
            found.with_context(|| format!("cannot read the repository at {}", dir.display()))?;
        let lines = str::from_utf8(&found).unwrap_or_default().lines();
        let [top, git_dir, objects] = lines.collect::<Vec<_>>()[..] else {
            bail!("{dir:?} has a line break in its path, or is not UTF-8; rename it")
        };
        let (git_dir, objects) = (git_dir.into(), dir.join(objects));
        Ok(Some(Self { git_dir, objects, is_own: false, ..Self::own(Path::new(top)) }))
    }

    /// The working tree whose top is `dir`, and never one further up.
    pub fn at(dir: &Path) -> Result<Self> {
        let found = Self::around(dir)?.filter(|repo| repo.top == dir);
        found.with_context(|| format!("{} is not the top of a git working tree", dir.display()))
    }

    /// A bare repository that st made, in which no setting of the user's applies.
    pub fn own(dir: &Path) -> Self {
        Self {
            top: dir.into(),
            git_dir: dir.into(),
            objects: dir.join("objects"),
            is_own: true,
            settings: vec!["core.fsmonitor=false".into()],
            variables: Vec::new(),
            patience: LOOKING,
        }
    }

    /// The same, with new objects going to `store`. All that it could read, it still can.
    pub fn storing_in(&self, store: &Path) -> Result<Self> {
        let alternates = store.join("info/alternates");
        let wanted = format!("{}\n", st_os::files::canonical(&self.objects)?.display());
        if fs::read_to_string(&alternates).ok().as_ref() != Some(&wanted) {
            st_os::dirs::create_private(&store.join("info"))?;
            st_os::files::replace_private(
                &alternates,
                wanted.as_bytes(),
                st_os::files::Durability::Cached,
            )?;
        }
        Ok(Self { objects: store.into(), ..self.clone() })
    }

    /// Turns off the filters that the repository's own settings define: they are programs, and
    /// opening a terminal in a directory is no consent to run them.
    pub fn without_its_filters(mut self) -> Result<Self> {
        let ask = ["config", "-z", "--show-scope", "--name-only", "--get-regexp", r"^filter\."];
        let listed = String::from_utf8(self.run(ask)?.stdout)?;
        for pair in listed.split('\0').collect::<Vec<_>>().chunks(2) {
            if let ["local" | "worktree", key] = pair
                && let Some((filter, _)) = key.rsplit_once('.')
            {
                ensure!(!filter.contains('='), "st cannot turn off git's {filter:?}; rename it");
                let off = ["clean=", "process=", "required=false"];
                self.settings.extend(off.map(|setting| format!("{filter}.{setting}")));
            }
        }
        Ok(self)
    }

    /// For the user's hooks, filters and signing program, which need the user's `PATH`.
    pub fn with_variables<'a>(
        mut self,
        variables: impl IntoIterator<Item = (&'a OsString, &'a OsString)>,
    ) -> Self {
        let kept = variables.into_iter().filter(|(name, _)| {
            let name = name.to_string_lossy();
            !name.starts_with("GIT_") || name.starts_with("GIT_CONFIG")
        });
        self.variables = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
        self
    }

    pub fn within(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// The commit that `revision` names, if it names one.
    pub fn commit(&self, revision: &str) -> Option<String> {
        let revision = format!("{revision}^{{commit}}");
        let found = (!revision.starts_with('-'))
            .then(|| self.text(["rev-parse", "--quiet", "--verify", &revision]));
        found?.ok().filter(|id| !id.starts_with('^'))
    }

    pub fn tip(&self, branch: &str) -> Option<String> {
        self.text(["show-ref", "--verify", "--hash", &format!("refs/heads/{branch}")]).ok()
    }

    /// `None` when the head is detached.
    pub fn branch(&self) -> Option<String> {
        let head = self.text(["symbolic-ref", "--quiet", "HEAD"]).ok()?;
        head.strip_prefix("refs/heads/").map(str::to_owned)
    }

    /// The tree of a commit, or the empty tree.
    pub fn tree(&self, commit: Option<&str>) -> Result<String> {
        match commit {
            Some(commit) => self.text(["rev-parse", "--verify", &format!("{commit}^{{tree}}")]),
            None => self.text(["hash-object", "-t", "tree", "--stdin"]),
        }
    }

    pub fn is_ancestor(&self, earlier: &str, later: &str) -> bool {
        self.text(["merge-base", "--is-ancestor", earlier, later]).is_ok()
    }

    pub fn is_on_a_remote(&self, commit: &str) -> bool {
        self.text(["rev-list", "-1", commit, "--not", "--remotes", "--"])
            .is_ok_and(|it| it.is_empty())
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Option<String> {
        self.text(["merge-base", one, other]).ok()
    }

    /// How many commits lead to one of `tips` and not to any of `known`.
    pub fn count_commits(&self, tips: &[String], known: &[String]) -> Result<usize> {
        let ends = tips.iter().map(String::as_str).chain(["--not"]);
        let ask = ["rev-list", "--count"].into_iter().chain(ends);
        Ok(self.text(ask.chain(known.iter().map(String::as_str)).chain(["--"]))?.parse()?)
    }

    /// What git has begun in this working tree and not finished.
    pub fn unfinished(&self) -> Option<&'static str> {
        let signs = [
            ("MERGE_HEAD", "merge"),
            ("rebase-merge", "rebase"),
            ("rebase-apply", "rebase"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
            ("BISECT_LOG", "bisect"),
        ];
        signs.into_iter().find(|(file, _)| self.git_dir.join(file).exists()).map(|(_, what)| what)
    }

    pub(crate) fn git(&self) -> Subprocess {
        let git = if self.is_own { plain_git(&self.top) } else { owners_git(&self.top) };
        git.with(|git| git.envs(self.variables.iter().cloned()))
            .env("GIT_OBJECT_DIRECTORY", &self.objects)
            .env("GIT_NO_LAZY_FETCH", "1")
            .args(self.settings.iter().flat_map(|setting| ["-c", setting]))
    }

    /// For a command that changes the repository, and may work in others.
    pub(crate) fn changing_git(&self) -> Subprocess {
        self.git()
            .with(|git| git.env_remove("GIT_OBJECT_DIRECTORY").env_remove("GIT_NO_LAZY_FETCH"))
    }

    pub(crate) fn change(
        &self,
        arguments: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Result<String> {
        limited::run(self.changing_git().args(arguments), Vec::new(), CHANGING)?.text()
    }

    pub(crate) fn finish(&self, git: Subprocess, input: Vec<u8>) -> Result<Output> {
        limited::run(git, input, self.patience)
    }

    pub(crate) fn run(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Output> {
        self.finish(self.git().args(arguments), Vec::new())
    }

    pub(crate) fn text(&self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<String> {
        self.run(arguments)?.text()
    }

    /// A commit that is st's own bookkeeping, and goes on no branch.
    pub(crate) fn scratch_commit(&self, tree: &str, parents: &[&str], why: &str) -> Result<String> {
        let author = crate::command::Author { name: "st", email: "st@localhost" };
        let git = self.git().with(|git| git.envs(author.variables()));
        let git = git.args(["commit-tree", "--no-gpg-sign", "-m", why, tree]);
        self.finish(git.args(parents.iter().flat_map(|parent| ["-p", parent])), Vec::new())?.text()
    }
}

/// The records of a command's `-z` output.
pub(crate) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|record| !record.is_empty())
}

/// A path or a line as text. Bytes that are not UTF-8 are spelled out, so that two never read as one.
pub fn spelled(bytes: &[u8]) -> String {
    let pieces = bytes.utf8_chunks();
    pieces
        .map(|piece| piece.valid().to_owned() + &piece.invalid().escape_ascii().to_string())
        .collect()
}
