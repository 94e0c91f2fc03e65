//! The `st` executable.

mod alerts;
mod cli;
mod console;
mod conversation;
mod daemon;
mod hook;
mod names;
mod output;
mod remote;
mod status;
mod status_line;
mod target;

use std::process::ExitCode;

use st_term::environment::login;

fn main() -> ExitCode {
    // These come before the argument parser: they must be quick and silent, or small.
    let command = std::env::args_os().nth(1);
    st_os::spawn::go_between_if_asked(command.as_deref());
    match command.as_ref().and_then(|command| command.to_str()) {
        Some("hook") => hook::run(),
        Some("status") => status::run_quickly().unwrap_or_else(cli::run),
        Some("status-line") => status_line::run(),
        Some(login::REPORT_COMMAND) => login::report(),
        Some(st_term::launch::HOLDER_COMMAND) => match st_term::holder::run() {
            Ok(()) => ExitCode::SUCCESS,
            Err(error) => {
                output::say(format_args!("st: {error:#}"));
                ExitCode::FAILURE
            }
        },
        _ => cli::run(),
    }
}
