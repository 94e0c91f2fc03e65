//! Which agent may have a terminal's keyboard, by the processes in front.

use super::Tracker;
use super::recognise::{self, Role};
use crate::agent::AgentKind;
use crate::ids::{Process, ProcessId, TerminalId};
use crate::time::Moment;

/// Programs that pass the keyboard on to processes that cannot be seen from here.
const RELAYS: [&str; 22] = [
    "tmux",
    "tmate",
    "screen",
    "zellij",
    "dtach",
    "abduco",
    "shpool",
    "herdr",
    "st",
    "ssh",
    "mosh",
    "mosh-client",
    "et",
    "tsh",
    "docker",
    "podman",
    "nerdctl",
    "kubectl",
    "lxc",
    "incus",
    "sudo",
    "wsl",
];
/// Programs, besides those and the shells, that start the one which their arguments name.
const LAUNCHERS: [&str; 9] = ["npx", "npm", "pnpm", "bunx", "uvx", "mise", "direnv", "nix", "env"];

/// What the processes in front say of who reads the keyboard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    Agent(AgentKind, ProcessId),
    /// Its command line names an agent, which has yet to appear or is out of sight.
    Launcher {
        process: ProcessId,
        relays: bool,
    },
    Relay,
    Other,
}

impl Reader {
    /// `front` has the processes that are not in the background, parents first.
    pub fn among(front: &[Process]) -> Self {
        let agent = front.iter().find_map(|process| {
            let (kind, role) = recognise::program(process)?;
            (role != Role::Service).then_some(Self::Agent(kind, process.id))
        });
        let relays = front.iter().any(is_relay);
        let launcher = front.iter().find(|process| {
            let launches =
                is_relay(process) || runs(process, &LAUNCHERS) || recognise::is_go_between(process);
            launches && process.argv.iter().any(|argument| names_an_agent(argument))
        });
        let launcher = launcher.map(|process| Self::Launcher { process: process.id, relays });
        agent.or(launcher).unwrap_or(if relays { Self::Relay } else { Self::Other })
    }
}

/// Whether a word of the command line `command` is an agent's program or package.
pub fn names_an_agent(command: &str) -> bool {
    let words = command.split([' ', ';', '&', '\'', '"']);
    let mut words = words.map(|word| word.strip_suffix("@latest").unwrap_or(word));
    let is_agent = |path: String| {
        let (id, name) = (ProcessId { pid: 0, start: 0 }, String::new());
        recognise::program(&Process { id, parent: 0, name, argv: vec![path] }).is_some()
    };
    words
        .any(|word| is_agent(word.into()) || word.starts_with('@') && is_agent(format!("/{word}/")))
}

pub fn is_tmux(process: &Process) -> bool {
    runs(process, &["tmux"])
}

fn is_relay(process: &Process) -> bool {
    runs(process, &RELAYS)
}

/// By its own name or, under an interpreter, its script's.
fn runs(process: &Process, names: &[&str]) -> bool {
    let process = super::windows::as_on_unix(process);
    let first = process.argv.first().unwrap_or(&process.name);
    let script = process.argv.get(1).filter(|_| file_name(first) == "node");
    names.contains(&file_name(script.unwrap_or(first)))
}

/// Some programs put a title after their name.
fn file_name(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.split([' ', ':']).next().unwrap_or(name)
}

impl Tracker {
    /// The coding agent that is listed for `terminal`, unless its process is not among `front`.
    pub fn agent_in_front(&self, terminal: &TerminalId, front: &[Process]) -> Option<AgentKind> {
        let agent = &self.agents[self.front(terminal)?];
        let is_in_front = |id| front.iter().any(|process| process.id == id);
        agent.state.kind.filter(|_| agent.process.is_none_or(is_in_front))
    }

    /// When the agent in `terminal` itself said that it was at its input, if that still stands.
    pub fn at_input_since(&self, terminal: &TerminalId) -> Option<Moment> {
        self.agents[self.front(terminal)?].state.at_input_since()
    }
}
