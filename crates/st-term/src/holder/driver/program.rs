//! Starting the terminal's program.

use std::process::Command;

use anyhow::{Result, anyhow};
use st_core::text::one_line;
use st_os::pty::Program;

use crate::launch::Startup;

/// These describe the terminal or the agent that `st new` ran in, and would mislead the new program.
pub const OUTER_VARIABLES: [&str; 10] = [
    "TMUX",
    "TMUX_PANE",
    "STY",
    "ZELLIJ",
    "COLUMNS",
    "LINES",
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_PID",
];

pub fn start(startup: &Startup) -> Result<Program> {
    let words = startup.spec.whole_command();
    let (program, arguments) = words.split_first().ok_or(anyhow!("no command was given"))?;
    let mut command = Command::new(program);
    command.args(arguments).current_dir(&startup.spec.cwd).env("PWD", &startup.spec.cwd);
    // Any terminal may attach later, so the program is told of the one they all can be.
    command.env("TERM", "xterm-256color").env("ST_TERMINAL", startup.id.as_str());
    if std::env::var_os("ST_HOME").is_some() {
        command.env("ST_HOME", &startup.state);
    }
    if std::env::var_os("TERM_PROGRAM").is_some_and(|outer| outer == "tmux") {
        command.env_remove("TERM_PROGRAM").env_remove("TERM_PROGRAM_VERSION");
    }
    for variable in OUTER_VARIABLES {
        command.env_remove(variable);
    }
    Program::start(command, startup.spec.size.clamped().into()).map_err(|error| {
        let is_missing = error.kind() == std::io::ErrorKind::NotFound;
        let hint = if is_missing { "; check its name and your PATH" } else { "" };
        anyhow!("cannot run {}: {error}{hint}", one_line(&program.to_string_lossy()))
    })
}
