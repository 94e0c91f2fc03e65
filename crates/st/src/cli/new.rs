//! `st new`, and `st` alone.

mod remote;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use st_core::text::one_line;
use st_daemon::config::Config;
use st_daemon::control::{self, Request};
use st_os::dirs::Dirs;
use st_review::task::{self, InWorktree, Started, Task};
use st_term::launch::Spec;
use st_term::size::Size;

use super::attach::Window;
use super::hooks;
use super::limit::LimitArgs;
use crate::output;

#[derive(Default, clap::Args)]
pub struct Args {
    /// Stay detached, and print the terminal's id
    #[arg(short, long = "detach", alias = "detached")]
    detached: bool,
    /// What to call it [default: the directory's name]
    #[arg(long)]
    name: Option<String>,
    /// Where to start [default: here]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Its size until someone attaches [default: this window's, or 120x36]
    #[arg(long, value_name = "COLSxROWS")]
    size: Option<Size>,
    /// Start in a new git worktree, on a new branch [default: st/NAME]
    #[arg(long, value_name = "BRANCH", num_args = 0..=1, require_equals = true)]
    worktree: Option<Option<String>>,
    /// The branch or commit that the worktree begins from [default: HEAD]
    #[arg(long, value_name = "REV", requires = "worktree")]
    base: Option<String>,
    /// Approve the set-up command in .st.toml, which must be exactly this
    #[arg(long, value_name = "TEXT", requires = "worktree")]
    approve_setup: Option<String>,
    /// What the agent is to do first
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// The program and its arguments, after MACHINE:NAME to start it there [default: your shell]
    #[arg(trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
    /// `st` alone opens a shell, whatever the settings say.
    #[arg(skip)]
    is_for_a_shell: bool,
    #[command(flatten)]
    limits: LimitArgs,
    /// Under a limit, where requests go [default: where the agent would have sent them]
    #[arg(long, value_name = "URL", help_heading = "Limits")]
    upstream: Option<String>,
}

impl Args {
    fn budget(&self) -> Option<st_budget::Wanted> {
        let (limits, upstream) = (self.limits.limits(), self.upstream.clone());
        (limits != Default::default() || upstream.is_some())
            .then_some(st_budget::Wanted { limits, upstream })
    }

    pub fn for_a_shell() -> Self {
        Self { is_for_a_shell: true, ..Self::default() }
    }
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    let window = (!args.detached)
        .then(|| Window::this("add -d, before the command, to stay detached"))
        .transpose()?;
    let (dirs, config) = (Dirs::open()?, Config::load()?);
    let machine = remote::take_machine(&dirs, &mut args)?;
    if args.command.is_empty() && !args.is_for_a_shell {
        args.command = config.new_command.into_iter().map(Into::into).collect();
    }
    let size_set = config.new_size.filter(|_| args.detached);
    args.size = args.size.or(size_set).or_else(st_term::attach::own_size);
    if let Some(machine) = machine {
        return remote::run(&dirs, &machine, args, window);
    }
    // Attaching clears the window. A shell leaves a greeting in sight; other programs may not.
    let greets = window.is_some() && args.command.is_empty() && !cfg!(windows);
    let greeting = greets.then(|| hooks::introduction(&dirs)).flatten();
    let budget = args.budget();
    let mut spec = Spec {
        greeting: greeting.map(|text| text + "\n").unwrap_or_default(),
        name: args.name,
        command: args.command,
        cwd: args.cwd.unwrap_or_default().into(),
        size: args.size.unwrap_or_default(),
        expect_viewer: window.is_some(),
        ..Spec::default()
    };
    if let Some(wanted) = budget {
        st_budget::begin(&dirs, &mut spec, wanted)?;
    }
    let approve = |setup: &str| {
        if control::ask(&dirs, &Request::UnderAgent).unwrap_or(true) {
            output::say(
                "st: a program under an agent may not approve a set-up command; a person must",
            );
            return None;
        }
        args.approve_setup.clone().or_else(|| ask_approval(setup))
    };
    let worktree = args.worktree.as_ref().map(|branch| InWorktree {
        branch: branch.as_deref(),
        base: args.base.as_deref(),
        approve: &approve,
        is_watched: true,
    });
    let task = Task { prompt: args.prompt.as_deref(), worktree };
    let Started { record, to_type, notes } = task::start(&dirs, spec, task)?;
    notes.iter().for_each(|note| output::say(format_args!("st: {}", one_line(note))));
    if args.prompt.is_some() {
        let _ = control::ask::<()>(&dirs, &Request::ExpectTurn { terminal: record.id.clone() });
    }
    // A terminal works without the daemon, so only a prompt that needs it makes that an error.
    if let Some(text) = to_type {
        control::ask::<()>(&dirs, &Request::FirstPrompt { terminal: record.id.clone(), text })
            .with_context(|| format!("{} has started, but without its prompt", record.name))?;
    } else if let Err(error) = control::tell(&dirs, &Request::List) {
        output::say(format_args!("st: {error:#}"));
    }
    let ending = match window {
        Some(window) => window.attach(&dirs, &record, false),
        None => output::print(format_args!("{}\n", record.id)).map(|()| ExitCode::SUCCESS),
    };
    hooks::introduce(&dirs);
    ending
}

fn ask_approval(setup: &str) -> Option<String> {
    let text = setup.replace('\n', "\n  ");
    output::say(format_args!("This project's .st.toml sets a new worktree up with:\n  {text}"));
    let answer = output::confirm("Run that, now and in this project's later worktrees?");
    if answer.is_none() {
        output::say("To approve it, run this in a terminal, or give that text to --approve-setup.");
    }
    (answer == Some(true)).then(|| setup.into())
}
