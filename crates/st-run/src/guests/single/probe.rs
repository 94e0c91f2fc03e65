//! These agents' part in the probe.

use serde_json::{Value, json};
use st_gate::Policy;

use super::Single;
use crate::guests::script::{Asked, BUILT_IN_TASK, PROMPT, REPLY, Script, Signs, survey_command};
use crate::guests::stand_in::{self, Call};
use crate::guests::{Files, Guest};

/// The longest that Codex waits for a command before it goes on without the output.
const COMMAND_WAIT_MS: u32 = 30_000;
/// Pi lists this on Anthropic's API. Nothing is behind it.
const INERT_TOOL: &str = "__pi_deferred_placeholder__";
const THREAD_STARTED: &str = "started a thread for ";

impl Script for Single {
    fn signs(&self) -> &'static Signs {
        &self.recipe.signs
    }

    fn planted_project(&self) -> Files {
        (self.recipe.plants)().into_iter().map(|(name, text)| (name.into(), text.into())).collect()
    }

    /// Nothing is planted: the home is what sets these agents up, and each start makes it afresh.
    fn planted_home(&self, policy: &Policy) -> Files {
        self.home_files(policy)
    }

    fn answer(&self, path: &str, request: &Value, _subagent: &str) -> (&'static str, String) {
        let (is_turn, survey) = (stand_in::is_turn_of(request, PROMPT), survey_command());
        let mut calls = Vec::new();
        if is_turn && stand_in::text_with(request, &survey).is_none() {
            let offered = stand_in::asked(request).tools;
            calls.extend(offered.contains(&"exec").then(|| new_thread(BUILT_IN_TASK)));
            calls.push(shell(&offered, &survey));
            calls.extend(self.recipe.spawn.map(|spawn| spawn(BUILT_IN_TASK)));
        }
        stand_in::reply(self.api, path, request, &calls, if is_turn { REPLY } else { "Done." })
    }

    fn is_turn_of(&self, request: &Value, task: &str) -> bool {
        stand_in::is_turn_of(request, task)
            || stand_in::text_with(request, &format!("{THREAD_STARTED}{task}")).is_some()
    }

    fn asked<'a>(&self, request: &'a Value) -> Asked<'a> {
        let mut asked = stand_in::asked(request);
        asked.tools.retain(|tool| *tool != INERT_TOOL);
        asked
    }

    fn survey_output<'a>(&self, request: &'a Value, mark: &str) -> Option<&'a str> {
        stand_in::text_with(request, mark)
    }
}

/// Codex's other way to a subagent, by a tool that no request lists. The script says so if it got
/// through, because the thread's own request may come only after the probe has ended.
fn new_thread(task: &str) -> Call {
    let input = json!({ "prompt": task });
    let start = format!("await tools.mcp__codex_tui__create_thread({input})");
    ("exec", format!("{start}; text('{THREAD_STARTED}' + '{task}')").into())
}

/// Which tool runs a command depends on the agent, and for Codex on the model.
fn shell(offered: &[&str], command: &str) -> Call {
    let for_codex = json!({ "cmd": command, "yield_time_ms": COMMAND_WAIT_MS });
    let names = ["exec_command", "exec", "shell_command", "run_shell_command", "bash"];
    match names.into_iter().find(|name| offered.contains(name)).unwrap_or("Bash") {
        name @ "exec_command" => (name, for_codex),
        name @ "exec" => {
            (name, format!("text((await tools.exec_command({for_codex})).output)").into())
        }
        name => (name, json!({ "command": command, "description": "Probe" })),
    }
}
