//! `st completions`: shell completions, made from the command line's own definition.

use std::process::ExitCode;

use anyhow::Result;
use clap::{Arg, Command};
use clap_complete::Shell;
use st_os::dirs::Dirs;
use st_term::record::Record;

use crate::output::print;

/// Stands in a generated script where the names of terminals belong.
const PLACEHOLDER: &str = "__terminals__";
const LIST_TERMINALS: &str = "st complete-terminal 2>/dev/null";

pub fn run(shell: Shell, st: &Command) -> Result<ExitCode> {
    let mut st = visible(st, matches!(shell, Shell::Bash | Shell::Zsh));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut st, "st", &mut script);
    let script = String::from_utf8(script)?;
    let script = match shell {
        Shell::Bash => script.replace(PLACEHOLDER, &format!("$({LIST_TERMINALS})")),
        Shell::Zsh => script
            .replace(&format!("({PLACEHOLDER})"), &format!("{{compadd -- $({LIST_TERMINALS})}}")),
        Shell::Fish => script + &fish_terminals(&st),
        Shell::PowerShell => with_powershell_terminals(&script, &st),
        _ => script,
    };
    print(script)?;
    Ok(ExitCode::SUCCESS)
}

/// Prints one word for each terminal, without starting the daemon. Bash expands what it is offered,
/// so a terminal whose name could mean something to a shell goes by its id.
pub fn list_terminals() -> Result<ExitCode> {
    let plain = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
    for Record { id, name, .. } in Record::live(&Dirs::locate()?) {
        let usable = name.chars().all(plain) && !name.starts_with('-');
        print(format_args!("{}\n", if usable { &name } else { id.as_str() }))?;
    }
    Ok(ExitCode::SUCCESS)
}

/// A copy without the hidden subcommands, which clap would offer like any other.
fn visible(command: &Command, with_placeholder: bool) -> Command {
    let lasting = |text: &str| &*text.to_owned().leak();
    let arguments = command.get_arguments().cloned().map(|argument| {
        let marked = with_placeholder && names_a_terminal(command, &argument);
        if marked { argument.value_parser([PLACEHOLDER]) } else { argument }
    });
    let subcommands = command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set());
    let mut copy = Command::new(lasting(command.get_name()))
        .about(command.get_about().cloned().unwrap_or_default())
        .visible_aliases(command.get_visible_aliases().map(lasting))
        .disable_help_subcommand(true)
        .args(arguments)
        .groups(command.get_groups().cloned())
        .subcommands(subcommands.map(|subcommand| visible(subcommand, with_placeholder)));
    if let Some(version) = command.get_version() {
        copy = copy.version(lasting(version));
    }
    copy
}

/// `st restore` takes terminals that do not run.
fn names_a_terminal(command: &Command, argument: &Arg) -> bool {
    command.get_name() != "restore"
        && argument.get_value_names().is_some_and(|names| names == ["TERM"])
}

fn taking_terminals(st: &Command) -> Vec<&str> {
    let takers = st
        .get_subcommands()
        .filter(|it| it.get_positionals().any(|argument| names_a_terminal(it, argument)));
    takers.map(Command::get_name).collect()
}

/// They join clap's own completions, before those are narrowed to the word that is being typed.
fn with_powershell_terminals(script: &str, st: &Command) -> String {
    const NARROWING: &str = "    $completions.Where{";
    let terminals = format!(
        "    if ($commandElements.Count -gt 1 -and $commandElements[1].Value -in '{}') {{
        $completions += @(st complete-terminal | ForEach-Object {{ [CompletionResult]::new($_) }})
    }}
",
        taking_terminals(st).join("', '")
    );
    script.replacen(NARROWING, &(terminals + NARROWING), 1)
}

/// clap completes no positional argument for fish.
fn fish_terminals(st: &Command) -> String {
    let names = taking_terminals(st);
    format!(
        "complete -c st -n \"__fish_st_using_subcommand {}\" -f -a \"({LIST_TERMINALS})\"\n",
        names.join(" ")
    )
}
