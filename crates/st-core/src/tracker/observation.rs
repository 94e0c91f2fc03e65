//! What the tracker is told, and what it asks for in return.

use serde::{Deserialize, Serialize};

use crate::agent::AgentKind;
use crate::hook::HookMessage;
use crate::ids::{Process, ProcessId, TerminalId};
use crate::listing::{Agent, Elsewhere, Prompt};
use crate::signal::Signal;
use crate::time::Moment;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "observations are applied as they come, not kept")]
pub enum Observation {
    /// `root` is the terminal's program. Telling of a terminal again changes nothing.
    TerminalOpened {
        terminal: TerminalId,
        root: ProcessId,
    },
    TerminalClosed {
        terminal: TerminalId,
    },
    /// The root and its descendants, parents first, with `argv`.
    Processes {
        terminal: TerminalId,
        tree: Vec<Process>,
    },
    /// A tmux client in the terminal now shows the pane whose first process is `root`, or none does.
    /// That pane's processes count among the terminal's, below the client.
    Pane {
        terminal: TerminalId,
        root: Option<ProcessId>,
    },
    /// Everything that this session of a shared daemon was doing has been stopped.
    SessionStopped(String),
    /// The reply to [`Effect::FindSession`]. `nearby` has the programs that could be showing it.
    SessionFound {
        session: String,
        directory: String,
        nearby: Vec<Process>,
    },
    /// The commands that a Codex session has running, as found by way of `Tracker::command_owner`.
    Commands {
        session: String,
        processes: Vec<ProcessId>,
    },
    /// With `argv` for those ancestors that still run.
    Hook(HookMessage),
    Signal {
        terminal: TerminalId,
        signal: Signal,
    },
    /// The reply to [`Effect::ReadScreen`].
    Screen {
        terminal: TerminalId,
        text: String,
    },
    /// Someone looked at the terminal. A key counts as that too.
    Seen {
        terminal: TerminalId,
    },
    /// One of `Tracker::processes`, or a terminal's root.
    ProcessEnded(ProcessId),
    /// Hooks or signals were dropped.
    EvidenceLost,
    Tick,
}

#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "effects are carried out as they come, not kept")]
pub enum Effect {
    ReadScreen {
        terminal: TerminalId,
    },
    /// Unless it `was_prompted`, no program is known to show it, and none is to be looked for.
    FindSession {
        daemon: ProcessId,
        session: String,
        was_prompted: bool,
    },
    Announce(Announcement),
}

/// Something to tell a person: once per prompt, and once per finished or failed turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Announcement {
    /// None for an agent elsewhere.
    pub terminal: Option<TerminalId>,
    pub pid: Option<u32>,
    pub news: News,
    /// The agent as it was then.
    pub agent: Agent,
    pub at: Moment,
}

impl Announcement {
    /// The session of a Codex, whose pid may be that of a daemon with many sessions.
    pub fn shared_session(&self) -> Option<&str> {
        self.agent.session_id.as_deref().filter(|_| self.agent.kind == AgentKind::Codex.name())
    }

    pub fn is_about(&self, other: &Elsewhere) -> bool {
        match self.shared_session() {
            Some(session) => other.agent.session_id.as_deref() == Some(session),
            None => self.pid == Some(other.pid),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum News {
    Waiting(Prompt),
    Done,
    /// The kind is in the agent's `error`.
    Failed,
    /// The limit of a subscription, by name.
    LimitReset(String),
    /// A limit is nearly reached, in these words.
    Warning(String),
}
