//! One file's changes, line by line.

use anyhow::Result;
use st_core::review::{DiffLine, LineKind};
use st_core::text::prefix;

use crate::repo::{Repo, spelled};

/// The rest of a longer line is replaced by a count.
const MAX_LINE_BYTES: usize = 2000;
/// The rest of a file's hunks is replaced by a note.
const MAX_LINES: usize = 200_000;

impl Repo {
    /// Compares two blobs, so no attribute can hide a text file's lines. `None` is an empty one.
    pub fn hunks(&self, before: Option<&str>, after: Option<&str>) -> Result<Vec<DiffLine>> {
        let blob = |id: Option<&str>| match id {
            Some(id) => Ok(id.to_owned()),
            None => self.text(["hash-object", "-w", "--stdin"]),
        };
        let ask = ["diff", "--no-ext-diff", "--no-textconv", "--no-color", "--unified=3"];
        let git = self.git().args(ask).args([blob(before)?, blob(after)?]).arg("--");
        let output = self.finish(git, Vec::new())?;
        let is_cut = output.is_cut();
        let mut lines = parse(&if is_cut { output.stdout } else { output.bytes()? });
        if is_cut || lines.len() > MAX_LINES {
            lines.truncate(MAX_LINES);
            let text = "The rest is too long to show here. st diff prints all of it.".into();
            lines.push(DiffLine { kind: LineKind::Note, number: 0, text, new: false });
        }
        Ok(lines)
    }
}

/// Reads the patch of one file, as far as one line past the limit.
pub fn parse(patch: &[u8]) -> Vec<DiffLine> {
    let patch = patch.strip_suffix(b"\n").unwrap_or(patch);
    let body = patch.split(|byte| *byte == b'\n').skip_while(|line| !line.starts_with(b"@@"));
    let (mut old, mut new) = (0_u32, 0_u32);
    let step = |number: &mut u32| std::mem::replace(number, number.saturating_add(1));
    let read = |line: &[u8]| {
        let (kind, number, text) = match line {
            [b'@', ..] => {
                let mut words = line.splitn(5, |byte| *byte == b' ').skip(1);
                let mut start = || words.next().and_then(first_number).unwrap_or(0);
                (old, new) = (start(), start());
                (LineKind::Hunk, new, words.nth(1).unwrap_or_default())
            }
            [b'+', text @ ..] => (LineKind::Added, step(&mut new), text),
            [b'-', text @ ..] => (LineKind::Removed, step(&mut old), text),
            [b'\\', text @ ..] => (LineKind::Note, 0, text.trim_ascii()),
            _ => {
                step(&mut old);
                (LineKind::Same, step(&mut new), line.get(1..).unwrap_or_default())
            }
        };
        DiffLine { kind, number, text: shortened(text), new: false }
    };
    body.take(MAX_LINES + 1).map(read).collect()
}

/// The 12 of `-12,3`.
fn first_number(range: &[u8]) -> Option<u32> {
    str::from_utf8(range).ok()?.get(1..)?.split(',').next()?.parse().ok()
}

fn shortened(line: &[u8]) -> String {
    if line.len() <= MAX_LINE_BYTES {
        return spelled(line);
    }
    // A character may straddle the limit.
    let start = spelled(&line[..line.len().min(MAX_LINE_BYTES + 3)]);
    format!("{}… (a line of {} bytes)", prefix(&start, MAX_LINE_BYTES), line.len())
}
