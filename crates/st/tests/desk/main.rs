//! The desk: `st top`, alerts, notifiers, other machines, scripts and settings.

mod agents;
mod alerts;
mod link;
mod machines;
mod notifiers;
#[path = "../worktrees/project.rs"]
#[allow(dead_code, reason = "shared with other test programs")]
mod project;
#[path = "../devices/puppet.rs"]
#[allow(dead_code, reason = "shared with other test programs")]
mod puppet;
mod scripts;
mod settings;
mod top;

use st_testkit::{Home, Pty, wait_for};

use self::puppet::Puppet;

/// Its daemon holds nothing back for someone typing.
fn home() -> Home {
    let home = Home::new();
    home.set_env("ST_NOTIFY_HOLD", "0");
    home.set_env("TMUX_TMPDIR", home.root().join("tmp"));
    home
}

fn puppet<'a>(home: &'a Home, name: &str) -> Puppet<'a> {
    Puppet::start_in(home, name, home.path().join(name))
}

/// What `command` says when the agent runs it, provided that it exits with 1.
#[track_caller]
fn refused_under(agent: &Puppet, home: &Home, command: &str) -> String {
    agent.run(&format!("{command} </dev/tty >~/said 2>&1; echo status $? >>~/said"));
    let said = home.read("said");
    assert!(said.ends_with("status 1\n"), "{command}: {said}");
    said
}

fn configure(home: &Home, text: impl AsRef<[u8]>) {
    home.write(home.dirs().state.join("config.toml"), text);
}

fn top(home: &Home) -> Pty {
    let mut command = home.command("st");
    command.arg("top");
    Pty::spawn(command, 80, 24)
}

#[track_caller]
fn wait_selected(window: &Pty, name: &str) -> String {
    let start = format!("> {name} ");
    window.wait_screen(&format!("{name} to be selected"), |it| {
        it.lines().any(|row| row.starts_with(&start))
    })
}

/// `st top` takes no answer until a prompt has stood still for a moment.
fn read_the_prompt(window: &Pty, text: &str) {
    window.wait_screen("the choices", |screen| {
        screen.contains(text) && screen.contains("y n answer")
    });
}

#[track_caller]
fn wait_output(window: &Pty, text: &str) -> String {
    wait_for(&format!("{text:?} in the window's output"), || {
        let output = String::from_utf8_lossy(&window.output()).into_owned();
        if output.contains(text) { Ok(output) } else { Err(format!("{output:?}")) }
    })
}
