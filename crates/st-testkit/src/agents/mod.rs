//! Putting a real agent on a home's `PATH`, set up to talk to a scripted provider and nothing else.

mod account;
mod recipes;

use st_core::agent::AgentKind;

use crate::programs::{self, Program};
use crate::{Home, Provider, Terminal};

/// The key that every agent sends.
pub const FAKE_KEY: &str = "sk-ant-test-0000000000000000000000000000";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Agent {
    pub kind: AgentKind,
    pub program: Program,
    /// On screen once it takes a prompt.
    pub ready: &'static str,
    /// See [`Self::in_manual_mode`].
    manual: bool,
}

impl Agent {
    pub const CLAUDE: Self = Self::new(AgentKind::Claude, programs::CLAUDE, "❯");
    pub const CLAUDE_OLD: Self = Self { program: programs::CLAUDE_OLD, ..Self::CLAUDE };
    pub const CODEX: Self = Self::new(AgentKind::Codex, programs::CODEX, "GPT-");
    pub const GEMINI: Self = Self::new(AgentKind::Gemini, programs::GEMINI, "Type your message");
    pub const OPENCODE: Self = Self::new(AgentKind::Opencode, programs::OPENCODE, "Ask anything");
    pub const PI: Self = Self::new(AgentKind::Pi, programs::PI, recipes::OPENAI_MODEL);
    pub const KIMI: Self = Self::new(AgentKind::Kimi, programs::KIMI, "context:");
    pub const QWEN: Self = Self::new(AgentKind::Qwen, programs::QWEN, "Type your message");
    pub const COPILOT: Self = Self::new(AgentKind::Copilot, programs::COPILOT, "Manual Approval");

    /// The newest pinned version of each.
    pub const ALL: [Self; 8] = [
        Self::CLAUDE,
        Self::CODEX,
        Self::GEMINI,
        Self::OPENCODE,
        Self::PI,
        Self::KIMI,
        Self::QWEN,
        Self::COPILOT,
    ];

    const fn new(kind: AgentKind, program: Program, ready: &'static str) -> Self {
        Self { kind, program, ready, manual: false }
    }

    /// Out of its default permission mode, and in the one where it asks before every change. That
    /// differs for Claude Code and Qwen Code, which start in auto mode, and for Codex, which may
    /// write in its project.
    pub const fn in_manual_mode(self) -> Self {
        Self { manual: true, ..self }
    }

    pub fn of(kind: AgentKind) -> Self {
        Self::ALL.into_iter().find(|agent| agent.kind == kind).unwrap()
    }
}

impl Home {
    /// Writes `agent`'s first-run settings and puts it on `PATH` under its usual name. However it
    /// is then started, it runs in `provider`'s network namespace. Install hooks after this.
    #[track_caller]
    pub fn add_agent(&self, agent: Agent, provider: &Provider) {
        let launch = recipes::prepare(agent, self, &provider.url());
        let mut script = String::new();
        for (name, value) in launch.env {
            // A test's own setting wins.
            script += &format!("[ \"${{{name}+set}}\" ] || export {name}={}\n", quote(&value));
        }
        if launch.needs_node {
            let node = programs::NODE.path();
            script += &format!("PATH={}:$PATH\n", quote(node.parent().unwrap().to_str().unwrap()));
        }
        let executable = quote(agent.program.path().to_str().unwrap());
        script += &provider.shell_exec(&format!("{executable} {} \"$@\"", launch.flags));
        self.script(agent.kind.name(), &script);
    }

    /// Starts an agent that was added, in an `st` terminal, and waits for its prompt.
    #[track_caller]
    pub fn start_agent(&self, agent: Agent) -> Terminal<'_> {
        let terminal = self.terminal(&[agent.kind.name()]);
        terminal.wait_text(agent.ready);
        terminal
    }
}

fn quote(word: &str) -> String {
    shlex::try_quote(word).unwrap().into_owned()
}
