//! Giving an agent a second account.

use std::fs;

use st_core::agent::AgentKind::{self, Claude, Codex, Copilot, Gemini, Kimi, Opencode, Pi, Qwen};

use crate::Home;

impl Home {
    /// Moves the agent's directory, and gives the assignment that chooses it there.
    pub fn second_account(&self, kind: AgentKind) -> String {
        let (variable, usual, moved) = match kind {
            Claude => ("CLAUDE_CONFIG_DIR", ".claude", "work"),
            Codex => ("CODEX_HOME", ".codex", "work"),
            Gemini => ("GEMINI_CLI_HOME", ".gemini", "work/.gemini"),
            Opencode => ("XDG_DATA_HOME", ".local/share/opencode", "work/opencode"),
            Pi => ("PI_CODING_AGENT_DIR", ".pi/agent", "work"),
            Kimi => ("KIMI_CODE_HOME", ".kimi-code", "work"),
            Qwen => ("QWEN_HOME", ".qwen", "work"),
            Copilot => ("COPILOT_HOME", ".copilot", "work"),
        };
        let [usual, moved, work] = [usual, moved, "work"].map(|it| self.path().join(it));
        [&usual, &moved].into_iter().for_each(|it| fs::create_dir_all(it).unwrap());
        fs::rename(usual, moved).unwrap();
        if kind == Claude {
            fs::rename(self.path().join(".claude.json"), work.join(".claude.json")).unwrap();
        }
        format!("{variable}={}", work.display())
    }
}
