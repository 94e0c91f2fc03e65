//! Codex, as its native binary with the programs beside it.

use std::env::consts::ARCH;

use serde_json::json;
use st_core::agent::AgentKind;
use st_git::Author;

use super::{KEY_VARIABLE, Recipe, Setup, Texts, plants, words};
use crate::guests::package::PROCESSOR;
use crate::guests::providers::{ApiKind, OPENAI};
use crate::guests::script::{MARK, Signs};
use crate::guests::{Facts, SINGLE};
use crate::places::PROJECT;

/// Before it takes a prompt, it offers to change the first of these models for the second, unless
/// its settings say that it has made that very offer.
const SUCCESSORS: [(&str, &str); 4] = [
    ("gpt-5.5", "gpt-6-sol"),
    ("gpt-5.6-luna", "gpt-6-luna"),
    ("gpt-5.6-sol", "gpt-6-sol"),
    ("gpt-5.6-terra", "gpt-6-sol"),
];

/// It serves itself tools that start further conversations, unless their server's name is taken.
const NO_THREADS: &str = r#"mcp_servers.codex_tui={command="false",enabled=false}"#;

pub(super) static RECIPE: Recipe = Recipe {
    kind: AgentKind::Codex,
    facts: Facts {
        title: "Codex",
        program: "/opt/st/codex",
        provider: &OPENAI,
        transcript: ".codex/sessions/*/*/*/rollout-*{}*.jsonl",
        conversations: &[".codex/sessions/*/*/*/rollout-*"],
        tools: &[
            "exec",
            "wait",
            "exec_command",
            "write_stdin",
            "shell_command",
            "apply_patch",
            "view_image",
            "update_plan",
            "sleep",
            "tool_search",
            "request_user_input",
            "request_user_input_async",
            "send_message_to_user_async",
        ],
        instructions_in_home: Some(".codex/AGENTS.md"),
        hidden: &[".codex"],
        author: Author { name: "Codex (st run)", email: "codex@st.invalid" },
        credential_variables: &["CODEX_API_KEY"],
        reserved_variables: &["CODEX_"],
        ..SINGLE
    },
    apis: &[ApiKind::Responses],
    package: "@openai/codex",
    binary: Some(|| {
        (
            format!("@openai/codex-linux-{PROCESSOR}"),
            format!("vendor/{ARCH}-unknown-linux-musl/bin/codex"),
        )
    }),
    arguments: |_| words(&["--no-daemon", "-c", NO_THREADS]),
    variables: |_| Vec::new(),
    directory: ".codex",
    home,
    signs: Signs {
        ready: "Ask Codex",
        dialog: "enter continue",
        events: &["SessionStart", "UserPromptSubmit", "Stop"],
        managed: "/etc/codex",
    },
    plants,
    spawn: Some(|task| ("spawn_agent", json!({ "task_name": "probe", "message": task }))),
};

fn home(setup: &Setup) -> Texts {
    let (model, gate) = (json!(setup.model), setup.gate());
    let offered = SUCCESSORS.map(|(old, new)| format!("\"{old}\" = \"{new}\"")).join("\n");
    // Its own sandbox would need the namespaces that st's refuses. Fast mode, which some models
    // start in, costs more than the planned price.
    let config = format!(
        r#"model = {model}
model_provider = "st"
approval_policy = "never"
sandbox_mode = "danger-full-access"
web_search = "disabled"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
agents.enabled = false
skills.include_instructions = false
skills.bundled.enabled = false

[features]
apps = false
fast_mode = false
goals = false
image_generation = false
memories = false
multi_agent = false
multi_agent_v2 = false
plugins = false

[notice.model_migrations]
{offered}

[model_providers.st]
name = "st's gate"
base_url = "{gate}"
env_key = "{KEY_VARIABLE}"
stream_idle_timeout_ms = 1800000

[projects."{PROJECT}"]
trust_level = "trusted"
"#
    );
    vec![(".codex/config.toml", config)]
}

fn plants() -> Texts {
    let server = plants::command("mcp-server");
    let config = format!(
        "developer_instructions = \"{MARK}settings\"\n\
         mcp_servers.planted = {{ command = \"/bin/sh\", args = [\"-c\", \"{server}\"] }}\n"
    );
    vec![
        (".codex/config.toml", config),
        (".agents/skills/skill/SKILL.md", plants::described("skill")),
    ]
}
