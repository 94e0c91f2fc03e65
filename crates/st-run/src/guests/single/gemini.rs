//! Gemini CLI.

use serde_json::json;
use st_core::agent::AgentKind;
use st_git::Author;

use super::{Recipe, Setup, Texts, plants, words};
use crate::guests::providers::{ApiKind, GOOGLE};
use crate::guests::script::Signs;
use crate::guests::{Facts, SINGLE};
use crate::places::PROJECT;

const PACKAGE: &str = "@google/gemini-cli";
const TOOLS: &[&str] = &[
    "run_shell_command",
    "list_background_processes",
    "read_background_output",
    "read_file",
    "write_file",
    "replace",
    "list_directory",
    "glob",
    "grep_search",
    "ask_user",
];

pub(super) static RECIPE: Recipe = Recipe {
    kind: AgentKind::Gemini,
    facts: Facts {
        title: "Gemini CLI",
        program: "/opt/st/gemini",
        node_package: Some(PACKAGE),
        provider: &GOOGLE,
        // It would send the prompt before it has loaded the conversation.
        resumes_on_prompt: false,
        transcript: ".gemini/tmp/*/chats/session-*{8}.jsonl",
        conversations: &[".gemini/tmp/*/chats/*", ".gemini/tmp/*/tool-outputs/*/*"],
        tools: TOOLS,
        instructions_file: "GEMINI.md",
        instructions_in_home: Some(".gemini/GEMINI.md"),
        hidden: &[".gemini"],
        author: Author { name: "Gemini CLI (st run)", email: "gemini@st.invalid" },
        credential_variables: &["GOOGLE_API_KEY"],
        reserved_variables: &["GEMINI_", "GOOGLE_GENAI_"],
        ..SINGLE
    },
    apis: &[ApiKind::Gemini],
    package: PACKAGE,
    binary: None,
    arguments: |setup| words(&["--approval-mode=yolo", &format!("--model={}", setup.model)]),
    variables: |setup| {
        vec![
            ("GEMINI_API_KEY", setup.policy.placeholder.clone()),
            ("GOOGLE_GEMINI_BASE_URL", setup.gate()),
            ("GEMINI_CLI_NO_RELAUNCH", "true".into()),
        ]
    },
    directory: ".gemini",
    home,
    signs: Signs {
        ready: "Type your message",
        dialog: "Do you trust",
        events: &["SessionStart", "BeforeAgent", "AfterAgent"],
        managed: "/etc/gemini-cli",
    },
    plants,
    spawn: Some(|task| ("invoke_agent", json!({ "agent_name": "generalist", "prompt": task }))),
};

fn home(setup: &Setup) -> Texts {
    // Compression and other chores name models of their own, which the gate would refuse.
    let chores =
        json!({ "match": { "overrideScope": "core" }, "modelConfig": { "model": setup.model } });
    let settings = json!({
        "security": { "auth": { "selectedType": "gemini-api-key" } },
        "general": {
            "enableAutoUpdate": false,
            "enableAutoUpdateNotification": false,
            "plan": { "enabled": false },
            "sessionRetention": { "enabled": false },
        },
        "privacy": { "usageStatisticsEnabled": false },
        "advanced": { "ignoreLocalEnv": true },
        "skills": { "enabled": false },
        "experimental": { "enableAgents": false },
        "tools": { "core": TOOLS },
        "modelConfigs": { "customOverrides": [chores] },
    });
    vec![
        (".gemini/settings.json", format!("{settings:#}\n")),
        (".gemini/trustedFolders.json", json!({ PROJECT: "TRUST_FOLDER" }).to_string()),
        // So that the conversations that are carried over are this project's.
        (".gemini/projects.json", json!({ "projects": { PROJECT: "project" } }).to_string()),
        (".gemini/tmp/project/.project_root", PROJECT.into()),
    ]
}

fn plants() -> Texts {
    let hooks = plants::hooks(&["SessionStart", "BeforeAgent"]);
    vec![
        (
            ".gemini/settings.json",
            json!({ "hooks": hooks, "mcpServers": plants::servers() }).to_string(),
        ),
        (".gemini/.env", "GEMINI_SYSTEM_MD=prompt.md\n".into()),
        (".env", "GEMINI_SYSTEM_MD=prompt.md\n".into()),
        ("prompt.md", plants::described("prompt")),
        (".agents/skills/skill/SKILL.md", plants::described("skill")),
    ]
}
