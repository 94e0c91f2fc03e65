//! Writing results and messages.

use std::fmt::Display;
use std::io::{self, BufRead, ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};
use serde::Serialize;
use st_core::text::steers_display;

/// Writes a result. When the reader has gone, as `head` does, there is nothing left to do.
pub fn print(text: impl Display) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.to_string().as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => std::process::exit(0),
        written => written.context("cannot write to standard output"),
    }
}

/// One line of JSON, in which nothing can steer a terminal.
pub fn print_json(document: &impl Serialize) -> Result<()> {
    let mut json = serde_json::to_string(document)?;
    // JSON itself escapes only the controls below the space.
    if json.bytes().any(|byte| byte >= 0x7f) {
        let mut escaped = String::with_capacity(json.len());
        for character in json.chars() {
            if steers_display(character) {
                escaped += &format!("\\u{:04x}", u32::from(character));
            } else {
                escaped.push(character);
            }
        }
        json = escaped;
    }
    print(json + "\n")
}

/// A pipe gets the exact bytes, which `git apply` takes. A terminal gets no control character.
pub fn print_patch(mut diff: impl BufRead) -> io::Result<()> {
    let mut out = io::stdout().lock();
    if !out.is_terminal() {
        return io::copy(&mut diff, &mut out).map(drop);
    }
    let in_colour = wants_color();
    for line in diff.split(b'\n') {
        let mut text = String::new();
        for character in String::from_utf8_lossy(&line?).chars() {
            match character != '\t' && steers_display(character) {
                true => text.extend(character.escape_default()),
                false => text.push(character),
            }
        }
        let styles = [("diff ", 1), ("+++ ", 1), ("--- ", 1), ("@@", 36), ("+", 32), ("-", 31)];
        match styles.iter().find(|(start, _)| in_colour && text.starts_with(start)) {
            Some((_, style)) => writeln!(out, "\x1b[{style}m{text}\x1b[m")?,
            None => writeln!(out, "{text}")?,
        }
    }
    Ok(())
}

/// Asks for a yes or a no. `None` when there is nobody to ask.
pub fn confirm(question: &str) -> Option<bool> {
    (io::stdin().is_terminal() && io::stderr().is_terminal()).then(|| {
        let (_, mut answer) = (write!(io::stderr(), "{question} [y/N] "), String::new());
        io::stdin().read_line(&mut answer).is_ok()
            && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
    })
}

/// Writes a message, to a terminal that may have closed.
pub fn say(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

pub fn wants_color() -> bool {
    io::stdout().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}
