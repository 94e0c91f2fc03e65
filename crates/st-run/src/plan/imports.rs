//! The files that a repository's instructions name with `@path`. They are read from the planned
//! commit, so nothing outside the repository can be named.

use std::collections::VecDeque;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};
use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};
use st_git::repository::read_file;

use crate::supplies::{Brought, Supplies};

const MAX_DEPTH: usize = 5;
/// Of the names that are looked up. Most text with an `@` names no file.
const MAX_NAMES: usize = 200;
const MAX_BYTES: u64 = 1 << 20;

/// The text that follows the instructions, which are the file `name` of `commit`. Unless the imports
/// are `wanted` there is none, and only a note.
pub(super) fn gather(
    (vault, commit): (&Path, &str),
    (name, instructions): (&str, &[u8]),
    wanted: bool,
    supplies: &mut Supplies,
) -> Result<Vec<u8>> {
    let (mut text, mut seen, mut names) = (Vec::new(), vec![PathBuf::from(name)], Vec::new());
    let mut pending = VecDeque::from([(PathBuf::from(name), instructions.to_vec(), 0)]);
    while let Some((from, contents, depth)) = pending.pop_front() {
        for named in mentioned(&String::from_utf8_lossy(&contents)) {
            let Some(path) = within(&from, &named) else {
                let note = || format!("@{named} is outside the repository, and is not imported");
                supplies.notes.extend(wanted.then(note));
                continue;
            };
            if seen.contains(&path) || depth == MAX_DEPTH || seen.len() > MAX_NAMES {
                continue;
            }
            seen.push(path.clone());
            let shown = path.display().to_string();
            let read = read_file(vault, commit, &shown, MAX_BYTES);
            if !wanted && !matches!(read, Ok(None)) {
                supplies.notes.push(format!("{name} imports {shown}; --imports takes that in"));
                return Ok(text);
            }
            let Some(contents) = read?.filter(|bytes| !bytes.contains(&0)) else { continue };
            text.extend(
                format!("\n\nThe project's {shown}, which that imports, follows.\n\n").bytes(),
            );
            text.extend(&contents);
            ensure!(text.len() as u64 <= MAX_BYTES, "{name} imports over {MAX_BYTES} bytes");
            names.push(shown);
            pending.push_back((path, contents, depth + 1));
        }
    }
    let brought = || Brought { name: "imports".into(), what: names.join(", ") };
    supplies.brought.extend((!names.is_empty()).then(brought));
    Ok(text)
}

/// Code and comments import nothing.
fn mentioned(markdown: &str) -> Vec<String> {
    let (mut names, mut in_code) = (Vec::new(), false);
    for event in TextMergeStream::new(Parser::new(markdown.trim_start_matches('\u{feff}'))) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(text) if !in_code => {
                let text = text.replace("\\ ", "\0");
                let words = text.split_whitespace().filter_map(|word| word.strip_prefix('@'));
                let paths = words.filter_map(|word| word.split('#').next());
                let paths = paths.map(|path| path.trim_end_matches(['.', ',', ';', ':', ')']));
                names.extend(paths.filter(|it| !it.is_empty()).map(|it| it.replace('\0', " ")));
            }
            _ => {}
        }
    }
    names
}

/// `named`, as seen from the file `from`, if that stays in the repository.
fn within(from: &Path, named: &str) -> Option<PathBuf> {
    let mut path = from.parent().filter(|_| !named.starts_with('~'))?.to_owned();
    for part in Path::new(named).components() {
        match part {
            Component::Normal(name) => path.push(name),
            Component::CurDir => {}
            Component::ParentDir if path.pop() => {}
            _ => return None,
        }
    }
    Some(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_is_a_word_that_begins_with_an_at_sign_outside_code() {
        let text = "@AGENTS.md\r\nSee @docs/a_b.md, me@example.com, `@no` and @my\\ notes.md#top.\n\n\
                    ```\n@no\n```\n<!-- @no -->\n";
        assert_eq!(mentioned(text), ["AGENTS.md", "docs/a_b.md", "my notes.md"]);
        let from = Path::new("docs/a.md");
        assert_eq!(within(from, "../b.md"), Some("b.md".into()));
        assert!(["../../b", "/etc/passwd", "~/b"].iter().all(|it| within(from, it).is_none()));
    }
}
