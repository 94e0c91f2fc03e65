//! Merging a snapshot into a branch. The result is worked out, passed by the user's hooks and
//! committed before any branch or file changes, so whatever fails leaves nothing to undo.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use st_core::review::FileStatus;
use st_core::text::{one_line, without_colours};
use st_core::version::{Version, release};
use st_os::subprocess::Subprocess;

use crate::limited;
use crate::repo::{CHANGING, Repo, records, spelled};
use crate::snapshot::PrivateIndex;
use crate::status;

/// The first with `merge-tree --write-tree`.
const MIN_VERSION: Version = Version::new(2, 38, 0);
/// How many of a failing hook's last lines are shown.
const HOOK_LINES: usize = 40;
/// Its reflog has what was staged in a worktree, and then changed again, before each merge.
const STAGED_REF: &str = "refs/st/staged";

pub struct Merge<'a> {
    /// The working tree that the worktree was made from. Its hooks are the ones that run.
    pub repository: &'a Repo,
    /// `None` if its directory is gone, and with it all that a hook could check.
    pub worktree: Option<&'a Repo>,
    /// The branch receives what differs from `base` to `tree`, and nothing else.
    pub base: &'a str,
    pub tree: &'a str,
    /// The worktree's commit.
    pub head: &'a str,
    pub target: &'a str,
    pub squash: bool,
    /// The user's. It always ends up in a commit.
    pub message: Option<&'a str>,
    /// For a commit of the work, where the user gave no message.
    pub title: &'a str,
}

pub enum Merged {
    /// `commit` is the target's new tip, and `work` the worktree's commit that has the tree.
    Done {
        commit: String,
        work: String,
    },
    Conflict(Vec<String>),
}

impl Merge<'_> {
    pub fn carry_out(&self) -> Result<Merged> {
        let Self { repository, base, head, tree, target, .. } = *self;
        let version = crate::command::version()?;
        ensure!(
            version.split(' ').nth(2).and_then(release) >= Some(MIN_VERSION),
            "merging needs git {MIN_VERSION} or later, and this is {version}; upgrade it"
        );
        let tip = repository.tip(target).with_context(|| {
            format!("the branch {target} is gone; make it again, or merge the work with git")
        })?;
        ensure!(
            self.squash || repository.is_ancestor(base, &tip),
            "{target} lacks the commit {base:.10} that this work began from, so a merge would bring \
             more than the diff shows; bring {target} up to date, or squash to take only the diff"
        );
        let checkout = self.clean_checkout()?;
        let result = match self.merged_tree(&tip)? {
            Ok(result) => result,
            Err(files) => return Ok(Merged::Conflict(files)),
        };
        ensure!(result != repository.tree(Some(&tip))?, "{target} has all of this work already");
        checkout.map_or(Ok(()), |checkout| self.ensure_room(&checkout, &tip, &result))?;

        let message = self.message.unwrap_or(self.title);
        let is_committed = repository.tree(Some(head))? == tree;
        let work = match is_committed {
            true => head.to_owned(),
            false => self.commit(Some("pre-commit"), tree, &[head], message)?,
        };
        let has_used_message = self.message.is_none() || !is_committed;
        let commit = if self.squash {
            self.commit(is_committed.then_some("pre-commit"), &result, &[&tip], message)?
        } else if result == tree && has_used_message && repository.is_ancestor(&tip, &work) {
            work.clone()
        } else {
            let usual = format!("Merge \"{}\"", self.title);
            let message = self.message.unwrap_or(&usual);
            self.commit(Some("pre-merge-commit"), &result, &[&tip, &work], message)?
        };
        self.advance(&tip, &commit)?;
        Ok(Merged::Done { commit, work })
    }

    /// The working tree that has the target, if one does. The hooks may take long, so it is asked twice.
    fn clean_checkout(&self) -> Result<Option<PathBuf>> {
        let target = self.target;
        let mut listed = self.repository.worktrees()?.into_iter();
        let found = listed.find(|it| it.branch.as_deref() == Some(target) && it.path.exists());
        // A branch that is being rebased is checked out nowhere.
        let checkout =
            found.as_ref().map_or(Ok(self.repository.clone()), |it| Repo::at(&it.path))?;
        let place = checkout.top.display();
        if let Some(what) = checkout.unfinished() {
            bail!("a {what} is in progress in {place}; finish or abort it first");
        }
        let Some(found) = found else { return Ok(None) };
        let listed =
            checkout.run([&status::ASK[..], &["--untracked-files=no"]].concat())?.bytes()?;
        if let Some((_, path)) = status::parse(&listed).entries.first() {
            bail!(
                "{target} has uncommitted changes in {place}, such as {}; commit or stash them first",
                one_line(&spelled(path))
            );
        }
        Ok(Some(found.path))
    }

    /// git refuses to overwrite a file too, but only after the hooks, and after moving `ORIG_HEAD`.
    fn ensure_room(&self, checkout: &Path, tip: &str, result: &str) -> Result<()> {
        let files =
            Vec::from_iter(self.repository.changes(tip, result)?.into_iter().map(|it| it.file));
        // Where case does not count, a name that goes may be the one that comes.
        let going = files.iter().filter_map(|file| {
            file.from.as_ref().or((file.status == FileStatus::Deleted).then_some(&file.path))
        });
        let going: HashSet<_> = going.map(|path| path.to_lowercase()).collect();
        for file in
            files.iter().filter(|file| file.status == FileStatus::Added || file.from.is_some())
        {
            let path = checkout.join(&file.path);
            let is_behind_link = path
                .parent()
                .is_some_and(|dir| st_os::files::canonical(dir).is_ok_and(|real| real != dir));
            ensure!(
                !fs::symlink_metadata(&path).is_ok_and(|found| !found.is_dir())
                    || is_behind_link
                    || going.contains(&file.path.to_lowercase()),
                "the work would overwrite {path:?}, which is not in git; move that away first"
            );
        }
        Ok(())
    }

    /// The target's files with the work's changes, or the files that conflict.
    fn merged_tree(&self, tip: &str) -> Result<Result<String, Vec<String>>> {
        let repository = self.repository;
        // As children of the base, they can have no other common ancestor.
        let side =
            |tree: &str| repository.scratch_commit(tree, &[self.base], "One side of a merge");
        let (ours, theirs) = (side(&repository.tree(Some(tip))?)?, side(self.tree)?);
        let ask = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"];
        let git = repository.changing_git().args(ask).args([ours, theirs]);
        let output = limited::run(git, Vec::new(), CHANGING)?;
        if output.code == Some(1) && !output.stdout.is_empty() {
            return Ok(Err(records(&output.stdout).skip(1).map(spelled).collect()));
        }
        Ok(Ok(output.text()?.trim_end_matches('\0').to_owned()))
    }

    /// Runs `hook` and the message's hooks, and signs if the user's settings say so.
    fn commit(
        &self,
        hook: Option<&str>,
        tree: &str,
        parents: &[&str],
        message: &str,
    ) -> Result<String> {
        let repository = self.repository;
        let scratch = tempfile::tempdir()?;
        let file = scratch.path().join("COMMIT_EDITMSG");
        fs::write(&file, format!("{}\n", message.trim()))?;
        if let Some(worktree) = self.worktree {
            let (index, name) = (PrivateIndex::of(worktree)?, file.to_string_lossy());
            let is_unchanged = || index.add_all().map(|now| now.tree == self.tree);
            ensure!(is_unchanged()?, "the files have just changed; look at them again");
            let for_message = [
                vec!["prepare-commit-msg", "--", &name, "message"],
                vec!["commit-msg", "--", &name],
            ];
            for call in hook.map(|hook| vec![hook]).into_iter().chain(for_message) {
                self.run_hook(worktree, &index.path(), &call)?;
            }
            ensure!(is_unchanged()?, "a commit hook has edited the files; look at them again");
        }
        let signs = repository.text(["config", "--type=bool", "commit.gpgSign"]);
        let git = repository.changing_git().args(["commit-tree", tree, "-F"]).arg(&file);
        let git = git.args(signs.is_ok_and(|signs| signs == "true").then_some("-S"));
        let git = git.args(parents.iter().flat_map(|parent| ["-p", parent]));
        limited::run(git, Vec::new(), CHANGING)?.text().context("cannot make the commit")
    }

    fn run_hook(&self, worktree: &Repo, index: &Path, call: &[&str]) -> Result<()> {
        let git = self.with_hooks(worktree)?.env("GIT_INDEX_FILE", index).env("GIT_EDITOR", ":");
        let git = git.args(["hook", "run", "--ignore-missing"]).args(call);
        let output = limited::run(git, Vec::new(), CHANGING)?;
        if output.code == Some(0) {
            return Ok(());
        }
        let said = without_colours(&String::from_utf8_lossy(&output.stderr));
        let lines: Vec<_> =
            said.lines().map(|line| format!("\n  {:.300}", one_line(line))).collect();
        let (earlier, last) = lines.split_at(lines.len().saturating_sub(HOOK_LINES));
        let cut = match earlier.len() {
            0 => String::new(),
            count => format!("\n  ({count} earlier lines; git commit in the worktree shows them)"),
        };
        bail!(
            "the {} hook failed; fix what it reports, then merge again{cut}{}",
            call[0],
            last.concat()
        )
    }

    /// Hooks that a package manager generates are ignored files, which a worktree may lack.
    fn with_hooks(&self, repo: &Repo) -> Result<Subprocess> {
        let repository = self.repository;
        let ask = ["config", "-z", "--show-scope", "--type=path", "--get-all", "core.hooksPath"];
        let listed = String::from_utf8(repository.run(ask)?.stdout)?;
        let fields: Vec<_> = listed.split_terminator('\0').collect();
        let chosen = fields.chunks_exact(2).rfind(|pair| pair[0] != "command");
        let hooks = match chosen {
            Some(pair) => pair[1].to_owned(),
            None => repository.text(["rev-parse", "--git-common-dir"])? + "/hooks",
        };
        let setting = format!("core.hooksPath={}", repository.top.join(hooks).display());
        Ok(repo.changing_git().args(["-c", &setting]))
    }

    fn advance(&self, tip: &str, commit: &str) -> Result<()> {
        let (repository, target) = (self.repository, self.target);
        let checkout = self.clean_checkout()?;
        ensure!(
            repository.tip(target).as_deref() == Some(tip),
            "{target} has just moved; merge again"
        );
        let git = self.with_hooks(repository)?;
        let git = match checkout {
            Some(path) => git
                .arg("-C")
                .arg(path)
                .args(["-c", &format!("branch.{target}.mergeOptions="), "merge", "--quiet"])
                .args(["--ff-only", "--no-autostash", "--no-overwrite-ignore", commit]),
            None => git.args([
                "update-ref",
                "-m",
                "st merge",
                &format!("refs/heads/{target}"),
                commit,
                tip,
            ]),
        };
        // Once the branch has moved, a slow or failing post-merge hook does not undo the merge.
        let outcome = limited::run(git, Vec::new(), CHANGING).and_then(limited::Output::bytes);
        match repository.tip(target) {
            Some(now) if repository.is_ancestor(commit, &now) => Ok(()),
            _ => outcome.and_then(|_| bail!("git did not move {target}")),
        }
    }
}

impl Repo {
    /// Moves this working tree's head and index to `commit`, and leaves its files as they are.
    pub fn adopt(&self, head: &str, commit: &str, name: &str) -> Result<()> {
        self.change(["update-ref", "-m", "st merge", "HEAD", commit, head])?;
        // What cannot be kept elsewhere stays staged.
        if self.keep_only_staged(head, commit, name).is_ok() {
            self.change(["reset", "--quiet", "--mixed"])?;
        }
        Ok(())
    }

    /// Keeps the index if it has a version of a file that neither commit has.
    fn keep_only_staged(&self, head: &str, commit: &str, name: &str) -> Result<()> {
        let tree = self.staged_tree().context("cannot read what is staged")?;
        let unlike = |commit: &str| -> Result<HashSet<String>> {
            let changes = self.changes(commit, &tree)?.into_iter();
            Ok(changes.filter(|it| it.after.is_some()).map(|it| it.file.path).collect())
        };
        if !unlike(head)?.is_disjoint(&unlike(commit)?) {
            let message = format!("Staged in {name} before its merge");
            let staged = self.scratch_commit(&tree, &[head], &message)?;
            self.change(["update-ref", "--create-reflog", "-m", &message, STAGED_REF, &staged])?;
        }
        Ok(())
    }
}
