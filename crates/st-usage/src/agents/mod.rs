//! Which of each agent's files hold usage, and what their records mean.

mod claude;
mod codex;
mod copilot;
mod gemini;
mod kimi;
pub mod opencode;
mod pi;
mod qwen;

use st_core::agent::AgentKind;

use crate::scan::Scan;

pub struct Format {
    /// Its transcripts, within its directory. `*` is any text, `**` any directories, and `{}` the
    /// session's id.
    pub files: &'static [&'static str],
    /// As `files`, for subagents.
    pub subagent_files: &'static [&'static str],
    /// Only a line that has one of these anywhere is read.
    pub marks: &'static [&'static str],
    /// Or one of these near its start, which is quicker to look for.
    pub early_marks: &'static [&'static str],
    /// Takes in one record. `None` when that is malformed.
    pub read: fn(&[u8], &mut Scan) -> Option<()>,
}

/// `None` for opencode, which has a database.
pub fn format(agent: AgentKind) -> Option<&'static Format> {
    Some(match agent {
        AgentKind::Claude => &claude::FORMAT,
        AgentKind::Codex => &codex::FORMAT,
        AgentKind::Gemini => &gemini::FORMAT,
        AgentKind::Opencode => return None,
        AgentKind::Pi => &pi::FORMAT,
        AgentKind::Kimi => &kimi::FORMAT,
        AgentKind::Qwen => &qwen::FORMAT,
        AgentKind::Copilot => &copilot::FORMAT,
    })
}

/// The four counters, from an `input` that includes what was read from the cache and written to it.
fn apart(
    input: Option<u64>,
    output: Option<u64>,
    [read, written]: [Option<u64>; 2],
) -> [Option<u64>; 4] {
    let (read, written) = (read.unwrap_or(0), written.unwrap_or(0));
    let uncached = input.and_then(|input| input.checked_sub(read)?.checked_sub(written));
    [uncached, output, Some(read), Some(written)]
}

/// A counter with a further part that may be absent.
fn plus(count: Option<u64>, more: Option<u64>) -> Option<u64> {
    count?.checked_add(more.unwrap_or(0))
}
