//! A command as one line of text, quoted as for sh.

/// On Windows a backslash is part of a path, so it is hidden behind a character that no text has.
const BACKSLASH: &str = if cfg!(windows) { "\u{fffe}" } else { "\\" };

/// `None` if a quote is left open.
pub fn split(line: &str) -> Option<Vec<String>> {
    let words = shlex::split(&line.replace('\\', BACKSLASH))?;
    Some(words.iter().map(|word| word.replace(BACKSLASH, "\\")).collect())
}

pub fn join(words: &[String]) -> anyhow::Result<String> {
    let words = Vec::from_iter(words.iter().map(|word| word.replace('\\', BACKSLASH)));
    Ok(shlex::try_join(words.iter().map(String::as_str))?.replace(BACKSLASH, "\\"))
}
