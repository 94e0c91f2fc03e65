//! `st hooks`: putting hooks into the agents' settings, and taking them out.

use std::io::{self, IsTerminal, Read, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand, ValueEnum};
use st_core::agent::AgentKind;
use st_core::text::one_line;
use st_hooks::{Effect, Goal, Installer, Report, Standing, Status};
use st_os::dirs::Dirs;

use crate::{hook, output};

const DRY_RUN: &str = "This was a dry run: nothing was changed.";

#[derive(Subcommand)]
pub enum Command {
    /// Add st's hooks to each agent's settings, or bring them up to date
    Install {
        #[command(flatten)]
        selection: Selection,
        /// Print what to add to each file by hand, and change nothing
        #[arg(long, conflicts_with = "dry_run")]
        print: bool,
    },
    /// Take st's hooks out again
    Uninstall(Selection),
    /// Show where each agent's hooks stand
    Status {
        /// Print one JSON document
        #[arg(long)]
        json: bool,
    },
    /// Show or choose whether `st agent` updates outdated hooks when it starts
    Auto { switch: Option<Switch> },
    /// Show or choose whether Claude Code's status line tells st of your subscription's limits
    ///
    /// st keeps only numbers, the model and the session's id. A status line of your own goes on working.
    StatusLine {
        switch: Option<Switch>,
        /// Print the diff and change nothing
        #[arg(long, requires = "switch")]
        dry_run: bool,
    },
    /// Read an agent's payload from standard input, and print what `st hook` would send for it
    Explain { agent: AgentKind },
}

fn agents_help() -> String {
    let [others @ .., last] = AgentKind::ALL.map(AgentKind::name);
    format!("{} or {last} [default: all on this machine]", others.join(", "))
}

#[derive(Args)]
pub struct Selection {
    #[arg(value_name = "AGENT", help = agents_help())]
    agents: Vec<AgentKind>,
    /// Print the diff and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Selection {
    fn chosen(&self, installer: &Installer) -> Vec<AgentKind> {
        let is_chosen = |kind: &AgentKind| match &self.agents[..] {
            [] => installer.has(*kind),
            named => named.contains(kind),
        };
        AgentKind::ALL.into_iter().filter(is_chosen).collect()
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Switch {
    On,
    Off,
}

pub fn run(command: Command) -> Result<ExitCode> {
    let installer = Installer::current(&Dirs::locate()?)?;
    match command {
        Command::Explain { agent } => explain(agent)?,
        Command::Install { selection, print: true } => {
            return print_entries(&installer, &selection);
        }
        Command::Install { selection, print: false } => {
            return Ok(change(&installer, Goal::Install, selection));
        }
        Command::Uninstall(selection) => return Ok(change(&installer, Goal::Uninstall, selection)),
        Command::Status { json: true } => output::print_json(&installer.status())?,
        Command::Status { json: false } => show(&installer.status()),
        Command::StatusLine { switch, dry_run } => status_line(&installer, switch, dry_run)?,
        Command::Auto { switch } => {
            if let Some(switch) = switch {
                installer.set_auto(switch == Switch::On)?;
            }
            print(auto_line(installer.auto()?));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn status_line(installer: &Installer, switch: Option<Switch>, dry_run: bool) -> Result<()> {
    if let Some(switch) = switch {
        let (report, diff) = installer.switch_status_line(switch == Switch::On, dry_run)?;
        tell(&report, &diff);
        if !report.files.is_empty() {
            if dry_run {
                output::say(DRY_RUN);
            }
            return Ok(());
        }
    }
    print(match installer.has_status_line()? {
        true => "Claude Code's status line reports to st.",
        false => {
            "Claude Code's status line does not report to st. To have it: st hooks status-line on"
        }
    });
    Ok(())
}

/// What to say the first time that there are agents without hooks.
pub fn introduction(dirs: &Dirs) -> Option<String> {
    let unhooked = st_hooks::introduction::unhooked(dirs);
    let titles = unhooked.into_iter().map(AgentKind::title).collect::<Vec<_>>().join(", ");
    (!titles.is_empty()).then(|| {
        format!(
            "Found without st's hooks: {titles}. Nothing was changed.\n\
             To be told what they are waiting for, run: st hooks install"
        )
    })
}

pub fn introduce(dirs: &Dirs) {
    introduction(dirs).into_iter().for_each(output::say);
}

fn explain(agent: AgentKind) -> Result<()> {
    if io::stdin().is_terminal() {
        output::say("Paste a payload, then press Enter and Ctrl-D.");
    }
    let mut payload = Vec::new();
    io::stdin()
        .take(hook::MAX_PAYLOAD as u64)
        .read_to_end(&mut payload)
        .context("cannot read standard input")?;
    let message = hook::message(agent, &payload, st_os::clock::now()).context(
        "st hook would send nothing for this: a payload is a JSON object with a hook_event_name",
    )?;
    output::print_json(&message)
}

/// Prints text that may quote people's files. A closed pipe must not stop the work half way.
fn print(text: impl ToString) {
    for line in text.to_string().lines() {
        let parts: Vec<String> = line.split('\t').map(one_line).collect();
        let _ = writeln!(io::stdout(), "{}", parts.join("\t"));
    }
}

fn print_entries(installer: &Installer, selection: &Selection) -> Result<ExitCode> {
    let chosen = selection.chosen(installer);
    let names = AgentKind::ALL.map(AgentKind::name).join(", ");
    ensure!(!chosen.is_empty(), "no agent was found; name one: {names}");
    let mut code = ExitCode::SUCCESS;
    for kind in chosen {
        match installer.by_hand(kind) {
            Ok(entries) => print(entries),
            Err(refusal) => {
                output::say(format_args!("st: {refusal}"));
                code = ExitCode::FAILURE;
            }
        }
    }
    Ok(code)
}

fn change(installer: &Installer, goal: Goal, selection: Selection) -> ExitCode {
    let mut reports = Vec::new();
    let mut refused = false;
    for kind in selection.chosen(installer) {
        let result = match selection.dry_run {
            true => installer.preview(kind, goal),
            false => installer.change(kind, goal).map(|report| (report, String::new())),
        };
        match result {
            Ok((report, diff)) => {
                tell(&report, &diff);
                reports.push(report);
            }
            Err(refusal) => {
                output::say(format!("st: {refusal}\n{}", refusal.by_hand()).trim_end());
                refused = true;
            }
        }
    }
    if !refused || !reports.is_empty() {
        conclude(goal, selection.dry_run, refused, &reports);
    }
    if refused { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

fn tell(report: &Report, diff: &str) {
    if !diff.is_empty() {
        // Into a pipe it goes byte for byte, so that `patch` can apply it.
        match io::stdout().is_terminal() {
            true => print(diff),
            false => drop(io::stdout().write_all(diff.as_bytes())),
        }
        report.notes.iter().for_each(output::say);
    } else if report.effect != Effect::Unchanged {
        print(report);
    }
    for warning in &report.warnings {
        output::say(format_args!("st: warning: {warning}"));
    }
}

fn conclude(goal: Goal, dry_run: bool, refused: bool, reports: &[Report]) {
    let changed = reports.iter().any(|report| !report.files.is_empty());
    let unchanged = reports.iter().filter(|report| report.effect == Effect::Unchanged);
    let unchanged = unchanged.map(|report| report.agent.title()).collect::<Vec<_>>().join(", ");
    match goal {
        _ if changed && dry_run => output::say(DRY_RUN),
        Goal::Uninstall if changed || refused => {}
        Goal::Uninstall => print("Nothing to do: no hooks are installed."),
        _ if changed => {
            if !unchanged.is_empty() {
                print(format!("Already up to date: {unchanged}"));
            }
            print("Hooks apply to agent sessions started from now on.");
            if reports.iter().any(|it| it.agent == AgentKind::Claude && !it.files.is_empty()) {
                print(
                    "The newest Claude Code also picks them up while running; older ones do not.",
                );
            }
        }
        _ if reports.is_empty() => {
            let names = AgentKind::ALL.map(AgentKind::name).join(", ");
            print(format!(
                "Nothing to do: no agent was found. To install ahead of one, name it: {names}."
            ));
        }
        _ if unchanged.is_empty() => {}
        _ if refused => print(format!("Already up to date: {unchanged}")),
        _ => print(format!("Nothing to do: hooks are already up to date for {unchanged}.")),
    }
}

fn show(status: &Status) {
    let width = status.agents.iter().map(|agent| agent.title.len()).max().unwrap_or(0);
    for agent in &status.agents {
        let version = agent.version.map(|it| format!(" (version {it})")).unwrap_or_default();
        let reason = agent.reason.as_ref().filter(|_| agent.status != Standing::Current);
        let standing = match (agent.status, reason) {
            (Standing::Unsupported, Some(reason)) => reason.clone(),
            (standing, Some(reason)) => format!("{}{version}: {reason}", standing.words()),
            (standing, None) => format!("{}{version}", standing.words()),
        };
        print(format!("{:width$}  {standing}", agent.title));
        for file in agent.files.iter().filter(|_| agent.status.is_installed()) {
            print(format!("{:width$}  {file}", ""));
        }
        for warning in &agent.warnings {
            print(format!("{:width$}  warning: {warning}", ""));
        }
    }
    print(format!("\n{}", auto_line(status.auto)));
    let wanting = (status.agents.iter())
        .filter(|agent| matches!(agent.status, Standing::NotInstalled | Standing::Outdated));
    let names: Vec<&str> = wanting.map(|agent| agent.agent.as_str()).collect();
    if !names.is_empty() {
        print(format!("Next: st hooks install {}", names.join(" ")));
    }
}

fn auto_line(on: bool) -> &'static str {
    if on { "Automatic updates are on." } else { "Automatic updates are off." }
}
