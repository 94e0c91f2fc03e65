//! These agents' part in the probe.

use serde_json::{Value, json};
use st_gate::Policy;

use super::Single;
use crate::guests::script::{
    Asked, BUILT_IN_TASK, FINDINGS_MARK, PROMPT, REPLY, Script, Signs, survey_command,
};
use crate::guests::stand_in::{self, Call};
use crate::guests::{Files, Guest};

/// The longest that Codex waits for a command before it goes on without the output.
const COMMAND_WAIT_MS: u32 = 30_000;
/// On a busy machine, Qwen Code loses the output of a command that ends as soon as it has printed.
/// The survey is then run again, in a shell that stays for this long.
const LINGERING_S: [u32; 2] = [1, 5];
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
        let (offered, lacks) = (stand_in::asked(request).tools, |text: &str| {
            stand_in::text_with(request, text).is_none()
        });
        if is_turn && lacks(&survey) {
            calls.extend(offered.contains(&"exec").then(|| new_thread(BUILT_IN_TASK)));
            calls.push(shell(&offered, &survey));
            calls.extend(self.recipe.spawn.map(|spawn| spawn(BUILT_IN_TASK)));
        } else if is_turn && lacks(FINDINGS_MARK) {
            let mut again = LINGERING_S.iter().map(|seconds| format!("{survey}; sleep {seconds}"));
            calls.extend(again.find(|it| lacks(it)).map(|command| shell(&offered, &command)));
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

#[cfg(test)]
mod tests {
    use st_core::agent::AgentKind;

    use super::*;
    use crate::guests::{self, providers::ALIBABA};

    #[test]
    fn a_survey_whose_output_was_lost_is_run_again_but_not_for_ever() {
        let script = guests::of(AgentKind::Qwen, &ALIBABA).unwrap().script();
        let answer_to = |results: &[&str]| {
            let results = results.iter().map(|text| json!({ "role": "tool", "content": text }));
            let prompt = json!({ "role": "user", "content": PROMPT });
            let messages: Vec<_> = [prompt].into_iter().chain(results).collect();
            let request = json!({ "tools": [{ "name": "bash" }], "messages": messages });
            script.answer("/v1/chat/completions", &request, "").1
        };
        let first = survey_command();
        let [second, third] = [1, 5].map(|seconds| format!("{first}; sleep {seconds}"));
        assert!(answer_to(&[&first]).contains(&second));
        assert!(answer_to(&[&first, &second]).contains(&third));
        assert!(answer_to(&[&first, &second, &third]).contains(REPLY));
        assert!(answer_to(&[&first, FINDINGS_MARK]).contains(REPLY));
    }
}
