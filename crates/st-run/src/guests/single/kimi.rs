//! Kimi Code.

use serde_json::json;
use st_core::agent::AgentKind;
use st_git::Author;

use super::{KEY_VARIABLE, Recipe, Setup, Texts, has_ripgrep, plants, words};
use crate::guests::providers::{ApiKind, MOONSHOT};
use crate::guests::script::Signs;
use crate::guests::{Facts, SINGLE};
use crate::places::PROJECT;

const PACKAGE: &str = "@moonshot-ai/kimi-code";
const TOOLS: &[&str] = &[
    "Bash",
    "TaskList",
    "TaskOutput",
    "TaskStop",
    "Read",
    "ReadMediaFile",
    "Write",
    "Edit",
    "Glob",
    "Grep",
    "TodoList",
];
/// Its name ends with the start of the SHA-256 of the project's path.
const TRUST_FILE: &str = ".kimi-code/workspace-trust/wd_project_9dad1e4e08b0";

pub(super) static RECIPE: Recipe = Recipe {
    kind: AgentKind::Kimi,
    facts: Facts {
        title: "Kimi Code",
        program: "/opt/st/kimi",
        node_package: Some(PACKAGE),
        provider: &MOONSHOT,
        transcript: ".kimi-code/sessions/*/{}/agents/main/wire.jsonl",
        conversations: &[
            ".kimi-code/session_index.jsonl",
            ".kimi-code/sessions/*/*/state.json",
            ".kimi-code/sessions/*/*/agents/*/*",
            ".kimi-code/sessions/*/*/agents/*/*/*",
        ],
        tools: TOOLS,
        instructions_in_home: Some(".kimi-code/AGENTS.md"),
        hidden: &[".kimi-code", ".agents", ".mcp.json"],
        author: Author { name: "Kimi Code (st run)", email: "kimi@st.invalid" },
        credential_variables: &["KIMI_API_KEY", "KIMI_MODEL_API_KEY"],
        reserved_variables: &["KIMI_"],
        ..SINGLE
    },
    apis: &[ApiKind::Chat],
    package: PACKAGE,
    binary: None,
    arguments: |_| words(&["--auto"]),
    variables: |setup| {
        vec![
            ("KIMI_CODE_NO_AUTO_UPDATE", "1".into()),
            ("KIMI_DISABLE_TELEMETRY", "1".into()),
            ("KIMI_DISABLE_CRON", "1".into()),
            ("KIMI_MODEL_MAX_COMPLETION_TOKENS", setup.policy.max_output_tokens.to_string()),
        ]
    },
    directory: ".kimi-code",
    home,
    signs: Signs {
        ready: "context:",
        dialog: "Trust this folder",
        events: &["SessionStart", "TurnStarted", "Stop"],
        managed: "/etc/kimi-code",
    },
    plants,
    spawn: Some(|task| {
        ("Agent", json!({ "description": "Probe", "prompt": task, "subagent_type": "coder" }))
    }),
};

fn home(setup: &Setup) -> Texts {
    let works = |tool: &&&str| !matches!(**tool, "Glob" | "Grep") || has_ripgrep();
    let tools = json!(Vec::from_iter(TOOLS.iter().filter(works)));
    let (model, gate, context) = (json!(setup.model), setup.gate(), setup.context_tokens());
    let (kind, capabilities) = match setup.provider.name == MOONSHOT.name {
        true => ("kimi", json!(["tool_use", "thinking", "image_in"])),
        false => ("openai", json!(["tool_use"])),
    };
    let config = format!(
        r#"default_model = "st"

[providers.st]
type = "{kind}"
base_url = "{gate}"
api_key_env = "{KEY_VARIABLE}"

[models.st]
provider = "st"
model = {model}
max_context_size = {context}
capabilities = {capabilities}

[tools]
enabled = {tools}
"#
    );
    vec![
        (".kimi-code/config.toml", config),
        (TRUST_FILE, json!({ "root": PROJECT, "trustedAt": 1 }).to_string()),
    ]
}

fn plants() -> Texts {
    vec![
        (".mcp.json", plants::servers_file()),
        (".kimi-code/mcp.json", plants::servers_file()),
        (".kimi-code/agents/agent.md", plants::described("agent")),
        (".agents/skills/skill/SKILL.md", plants::described("skill")),
    ]
}
