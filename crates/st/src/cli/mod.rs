//! The command line: one module per command.

mod agent;
mod answer;
mod attach;
mod completions;
mod devices;
mod diff;
mod discard;
mod doctor;
mod events;
mod hooks;
mod kill;
mod limit;
mod log;
mod ls;
mod machines;
mod man;
mod merge;
mod new;
mod notify;
mod pair;
mod read;
mod relay;
mod rename;
mod reply;
mod restore;
#[cfg_attr(windows, path = "no_run.rs")]
mod run;
mod search;
mod send;
mod shell_init;
mod top;
mod usage;
mod wait;
mod worktrees;

use std::process::ExitCode;

use anyhow::Result;
use clap::error::{ContextKind, ContextValue};
use clap::{CommandFactory, Parser, Subcommand};
use st_core::agent::AgentKind;
use st_os::dirs::Dirs;

/// Shared terminals that know when a coding agent is waiting for you.
///
/// With no command, st shares a new shell and attaches to it. Ctrl-\ detaches.
#[derive(Parser)]
#[command(name = "st", version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
#[allow(clippy::large_enum_variant, reason = "there is only ever one")]
enum Command {
    /// Start a shared terminal
    New(new::Args),
    /// Show a terminal in this window, until its program ends or Ctrl-\ detaches
    #[command(visible_alias = "a")]
    Attach(attach::Args),
    /// List terminals and agents, with those that wait for you first
    Ls(ls::Args),
    /// Show every agent on every machine, and answer, attach and start from there
    Top,
    /// Print one line about the agents, for a tmux status bar or a shell prompt
    Status {
        /// Such as '{waiting?{waiting} waiting: {next}}'. The names are the states, total and next
        #[arg(long, allow_hyphen_values = true, value_parser = crate::status::check_format)]
        format: Option<String>,
    },
    /// Answer an agent's prompt, and never a later one
    Answer(answer::Args),
    /// Type into a terminal
    Send(send::Args),
    /// Print a terminal's screen as plain text
    Read(read::Args),
    /// Print an agent's last reply, whole, as the Markdown that it wrote
    Reply(reply::Args),
    /// Print an agent's conversation: prompts, replies and tool calls
    Log(log::Args),
    /// Find text in the conversations and histories of all terminals
    Search(search::Args),
    /// Add up the tokens and cost in all agents' transcripts
    Usage(usage::Args),
    /// Wait for the end of a turn, a state, text on the screen, or the end of the program
    Wait(wait::Args),
    /// Give a terminal another name
    Rename(rename::Args),
    /// End a terminal and forget it
    Kill(kill::Args),
    /// Show what an agent has spent against its limits, or change them
    Limit(limit::Args),
    /// List the worktrees that st new --worktree has made
    Worktrees(worktrees::Args),
    /// Show what has changed in a worktree, a terminal or a contained run
    Diff(diff::Args),
    /// Merge a worktree's work into the branch that it began from
    Merge(merge::Args),
    /// Remove a worktree, its branch and its terminal
    Discard(discard::Args),
    /// Print each change as a line of JSON, until interrupted
    Events(events::Args),
    /// Reopen the terminals that a reboot closed, and resume their agents' conversations
    Restore(restore::Args),
    /// Install, check or remove the hooks through which agents report their state
    #[command(subcommand)]
    Hooks(hooks::Command),
    /// Pair a phone or a browser with this machine
    Pair(Box<pair::Args>),
    /// List, revoke or test paired devices
    Devices(devices::Args),
    /// Be notified through ntfy, a webhook or a command, with no phone paired
    Notify(notify::Args),
    /// List, add or forget the other machines that this computer works on
    Machines(machines::Args),
    /// Reach this machine from anywhere, through a server that only copies ciphertext
    #[command(subcommand)]
    Relay(relay::Command),
    /// Run a coding agent in a sandbox, within a budget
    #[cfg_attr(unix, command(subcommand))]
    Run(Box<run::Command>),
    /// Control the background process that keeps states and serves phones
    #[command(subcommand)]
    Agent(agent::Command),
    /// Print functions that open an agent in a shared terminal when you type its name
    ///
    /// In ~/.bashrc or ~/.zshrc: eval "$(st shell-init bash)", or zsh.
    /// In fish's config.fish: st shell-init fish | source.
    /// In PowerShell's $PROFILE: st shell-init powershell | Out-String | Invoke-Expression
    ShellInit { shell: shell_init::Shell },
    /// Print a script that makes a shell complete st's commands and terminals
    Completions { shell: clap_complete::Shell },
    /// Write st's manual pages to a directory
    Man { directory: std::path::PathBuf },
    #[command(hide = true)]
    CompleteTerminal,
    #[command(hide = true, name = st_budget::process::COMMAND)]
    Gate { budget: String, starter: u32 },
    /// Try each part of st on this machine, and say how to fix what does not work
    Doctor(doctor::Args),
}

pub fn run() -> ExitCode {
    if cfg!(target_feature = "crt-static") {
        st_os::look_names_up_without_modules();
    }
    st_os::tty::allow_escapes();
    let cli = Cli::try_parse().unwrap_or_else(|error| with_tip_for_an_agent(error).exit());
    let command = cli.command.unwrap_or_else(|| Command::New(new::Args::for_a_shell()));
    carry_out(command).unwrap_or_else(|error| {
        crate::output::say(format_args!("st: {error:#}"));
        ExitCode::FAILURE
    })
}

/// People try `st claude`, and the command with the nearest spelling is no help to them.
fn with_tip_for_an_agent(mut error: clap::Error) -> clap::Error {
    let first = std::env::args_os().nth(1).and_then(|word| word.into_string().ok());
    if let Some(agent) = first.and_then(|word| word.parse::<AgentKind>().ok()) {
        let tip = format!("`st new {agent}` starts it in a shared terminal");
        error.remove(ContextKind::SuggestedSubcommand);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}

fn carry_out(command: Command) -> Result<ExitCode> {
    if !matches!(
        command,
        Command::Agent(_) | Command::Completions { .. } | Command::CompleteTerminal
    ) && !matches!(command, Command::Gate { .. })
        && !matches!(&command, Command::Run(part) if part.is_internal())
        && let Ok(dirs) = Dirs::locate()
        && let Err(error) = st_daemon::instance::replace_if_outdated(&dirs)
    {
        crate::output::say(format_args!("st: cannot replace the older st agent: {error:#}"));
    }
    match command {
        Command::New(args) => new::run(args),
        Command::Attach(args) => attach::run(args),
        Command::Ls(args) => ls::run(args),
        Command::Send(args) => send::run(args),
        Command::Read(args) => read::run(args),
        Command::Reply(args) => reply::run(args),
        Command::Log(args) => log::run(args),
        Command::Search(args) => search::run(args),
        Command::Usage(args) => usage::run(args),
        Command::Wait(args) => wait::run(args),
        Command::Kill(args) => kill::run(args),
        Command::Limit(args) => limit::run(args),
        Command::Gate { budget, starter } => limit::serve(&budget, starter),
        Command::Worktrees(args) => worktrees::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Merge(args) => merge::run(args),
        Command::Discard(args) => discard::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Events(args) => events::run(args),
        Command::Top => top::run(),
        Command::Status { format } => crate::status::run(format),
        Command::Answer(args) => answer::run(args),
        Command::Rename(args) => rename::run(args),
        Command::Notify(args) => notify::run(args),
        Command::Machines(args) => machines::run(args),
        Command::Restore(args) => restore::run(args),
        Command::Hooks(command) => hooks::run(command),
        Command::Pair(args) => pair::run(*args),
        Command::Devices(args) => devices::run(args),
        Command::Relay(command) => relay::run(command),
        Command::Run(command) => run::run(*command),
        Command::Agent(command) => agent::run(command),
        Command::ShellInit { shell } => shell_init::run(shell),
        Command::Completions { shell } => completions::run(shell, &Cli::command()),
        Command::Man { directory } => man::run(&directory, Cli::command()),
        Command::CompleteTerminal => completions::list_terminals(),
    }
}
