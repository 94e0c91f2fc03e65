//! What `git status --porcelain=v2 -z` says.

use crate::repo::records;

pub(crate) const ASK: [&str; 7] = [
    "status",
    "--porcelain=v2",
    "-z",
    "--branch",
    "--no-ahead-behind",
    "--no-renames",
    "--ignore-submodules=dirty",
];

#[derive(Debug, Default)]
pub struct Status<'a> {
    /// `None` before the first commit.
    pub head: Option<String>,
    pub branch: Option<String>,
    pub entries: Vec<(State, &'a [u8])>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// The index has it as it is on the disk.
    Staged,
    Changed,
    Deleted,
    Conflicted,
    Untracked,
    Ignored,
}

pub fn parse(output: &[u8]) -> Status<'_> {
    let mut status = Status::default();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    for record in records(output) {
        let (state, fields) = match record {
            [b'1', b' ', _, b'.', ..] => (State::Staged, 8),
            [b'1', b' ', _, b'D', ..] => (State::Deleted, 8),
            [b'1', ..] => (State::Changed, 8),
            [b'u', ..] => (State::Conflicted, 10),
            [b'?', ..] => (State::Untracked, 1),
            [b'!', ..] => (State::Ignored, 1),
            _ => {
                if let Some(head) = record.strip_prefix(b"# branch.oid ") {
                    status.head = (head != b"(initial)").then(|| text(head));
                } else if let Some(branch) = record.strip_prefix(b"# branch.head ") {
                    status.branch = (branch != b"(detached)").then(|| text(branch));
                }
                continue;
            }
        };
        let path = record.splitn(fields + 1, |byte| *byte == b' ').nth(fields);
        status.entries.extend(path.map(|path| (state, path)));
    }
    status
}
