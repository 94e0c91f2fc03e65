//! The files by which two trees differ.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use anyhow::Result;
use st_core::review::{ChangedFile, FileStatus};
use st_os::files::path_from_bytes;
use st_os::subprocess::Subprocess;

use crate::repo::{Repo, records, spelled};

const SUBMODULE: &str = "160000";
const LINK: &str = "120000";
/// Half of what a command line holds on Windows. Each path also takes quotes and a space.
const PATH_BYTES_AT_ONCE: usize = 16_000;
/// With more than 1,000 files added and deleted, git finds only the renames that change nothing.
const ASK: [&str; 7] = [
    "diff-tree",
    "-r",
    "--find-renames",
    "-l1000",
    "--no-ext-diff",
    "--no-textconv",
    "--ignore-submodules=none",
];

#[derive(Clone, Debug)]
pub struct Change {
    pub file: ChangedFile,
    /// The file's objects, on each side that has it.
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Repo {
    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        if from == to {
            return Ok(Vec::new());
        }
        let ask = [&ASK[..], &["-z", "--raw", "--numstat", from, to, "--"]].concat();
        Ok(parse(&self.finish(self.comparing(from).args(ask), Vec::new())?.bytes()?))
    }

    /// The files that the commits from `base` to `head` add and that `tree` no longer has. A
    /// merge would bring them into the history of `target`, though no diff shows them.
    pub fn only_in_history(
        &self,
        base: &str,
        head: &str,
        tree: &str,
        target: &str,
    ) -> Result<Vec<String>> {
        if base == head {
            return Ok(Vec::new());
        }
        let added = ["-z", "--name-only", "--no-renames", "--diff-filter=A"];
        let target = format!("refs/heads/{target}");
        let range = ["--ignore-missing", head, "--not", base, &target, "--"];
        let log = ["log", "--format=", "--no-show-signature"];
        let ever = self.run([&log[..], &added, &range].concat())?.bytes()?;
        let mut gone = BTreeSet::from_iter(records(&ever));
        // By name, since the list of a whole tree can be over the limit for git's output.
        let mut paths = records(&ever).peekable();
        while paths.peek().is_some() {
            let list = ["--literal-pathspecs", "ls-tree", "-r", "-z", "--name-only", tree, "--"];
            let (mut git, mut bytes) = (self.git().args(list), 0);
            while let Some(path) = paths.next_if(|_| bytes < PATH_BYTES_AT_ONCE) {
                (git, bytes) = (git.arg(path_from_bytes(path)), bytes + path.len() + 3);
            }
            for kept in records(&self.finish(git, Vec::new())?.bytes()?) {
                gone.remove(kept);
            }
        }
        Ok(gone.into_iter().map(spelled).collect())
    }

    /// The attributes are those of `from`, so that the work cannot mark itself as binary.
    fn comparing(&self, from: &str) -> Subprocess {
        self.git().env("GIT_ATTR_SOURCE", from)
    }

    /// Prints a patch. One that is `exact` has binary files too, so that `git apply` takes it.
    pub fn patch(&self, from: &str, to: &str, exact: bool) -> Command {
        let git = self.comparing(from).args(["-c", "core.quotePath=false"]).args(ASK);
        let git = git.args([if exact { "--binary" } else { "--patch" }, from, to, "--"]);
        git.with(|git| git.stderr(Stdio::inherit())).into_command()
    }
}

/// Reads `-z --raw --numstat`: every file's modes, objects and names, then their counts in the same order.
pub fn parse(output: &[u8]) -> Vec<Change> {
    let mut fields = output.split(|byte| *byte == 0).peekable();
    let mut changes = Vec::new();
    while let Some(heading) = fields.next_if(|field| field.starts_with(b":")) {
        let heading = String::from_utf8_lossy(&heading[1..]);
        let [old_mode, mode, before, after, letter] = heading.split(' ').collect::<Vec<_>>()[..]
        else {
            break;
        };
        let status = match letter.as_bytes() {
            [b'A', ..] => FileStatus::Added,
            [b'D', ..] => FileStatus::Deleted,
            [b'R', ..] => FileStatus::Renamed,
            _ => FileStatus::Changed,
        };
        let from = fields.next_if(|_| status == FileStatus::Renamed).map(spelled);
        let Some(path) = fields.next().map(spelled) else { break };
        let object = |id: &str| id.bytes().any(|digit| digit != b'0').then(|| id.to_owned());
        let (before, after) = (object(before), object(after));
        let has_new_mode = before.is_some() && after.is_some() && old_mode != mode;
        let file = ChangedFile {
            path,
            status,
            from,
            added: 0,
            removed: 0,
            binary: false,
            submodule: [old_mode, mode].contains(&SUBMODULE),
            link: mode == LINK,
            mode: has_new_mode.then(|| format!("{old_mode} → {mode}")),
            untracked: false,
            new: false,
        };
        changes.push(Change { file, before, after });
    }
    for Change { file, .. } in &mut changes {
        let Some(counts) = fields.next() else { break };
        let mut counts = counts.split(|byte| *byte == b'\t');
        let mut count = || str::from_utf8(counts.next()?).ok()?.parse().ok();
        match count().zip(count()) {
            Some(both) => (file.added, file.removed) = both,
            None => file.binary = true,
        }
        if file.from.is_some() {
            fields.nth(1);
        }
    }
    changes
}
