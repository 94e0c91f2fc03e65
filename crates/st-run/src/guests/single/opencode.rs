//! opencode, as its native binary.

use serde_json::json;
use st_core::agent::AgentKind;
use st_git::Author;

use super::{KEY_VARIABLE, Recipe, Setup, Texts, has_ripgrep, plants};
use crate::guests::package::PROCESSOR;
use crate::guests::providers::ApiKind;
use crate::guests::script::Signs;
use crate::guests::{Facts, SINGLE};

const SWITCHES: [&str; 7] = [
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_CLAUDE_CODE",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
    "OPENCODE_DISABLE_MODELS_FETCH",
    "OPENCODE_DISABLE_PROJECT_CONFIG",
];

pub(super) static RECIPE: Recipe = Recipe {
    kind: AgentKind::Opencode,
    facts: Facts {
        title: "opencode",
        program: "/opt/st/opencode",
        // It would drop the prompt.
        resumes_on_prompt: false,
        // The newest of these tells when it last wrote.
        transcript: ".local/share/opencode/opencode.db*",
        conversations: &[
            ".local/share/opencode/opencode.db",
            ".local/share/opencode/opencode.db-wal",
            ".local/share/opencode/tool-output/*",
        ],
        tools: &[
            "bash",
            "read",
            "write",
            "edit",
            "apply_patch",
            "glob",
            "grep",
            "todowrite",
            "question",
        ],
        instructions_in_home: Some(".config/opencode/AGENTS.md"),
        // Its switch for a project's settings turns this off too, and leaves plugins on.
        reads_instructions_file: false,
        hidden: &[".opencode", "opencode.json", "opencode.jsonc"],
        author: Author { name: "opencode (st run)", email: "opencode@st.invalid" },
        reserved_variables: &["OPENCODE_", "BUN_", "XDG_CONFIG_HOME", "XDG_DATA_HOME"],
        ..SINGLE
    },
    apis: &[ApiKind::Anthropic, ApiKind::Responses, ApiKind::Chat, ApiKind::Gemini],
    package: "opencode-ai",
    binary: Some(|| (format!("opencode-linux-{PROCESSOR}"), "bin/opencode".into())),
    arguments: |_| Vec::new(),
    variables: |_| SWITCHES.map(|name| (name, "1".into())).into(),
    directory: ".config/opencode",
    home,
    signs: Signs {
        ready: "Ask anything",
        dialog: "Connect a provider",
        events: &["UserPromptSubmit", "Stop"],
        managed: "/etc/opencode",
    },
    plants,
    spawn: Some(|task| {
        ("task", json!({ "description": "Probe", "prompt": task, "subagent_type": "general" }))
    }),
};

fn home(setup: &Setup) -> Texts {
    let (client, version) = match setup.api {
        ApiKind::Anthropic => ("anthropic", "/v1"),
        ApiKind::Responses => ("openai", ""),
        ApiKind::Chat => ("openai-compatible", ""),
        ApiKind::Gemini => ("google", "/v1beta"),
    };
    let id = setup.provider.catalogue.unwrap_or("st");
    let model = format!("{id}/{}", setup.model);
    let limit =
        json!({ "context": setup.context_tokens(), "output": setup.policy.max_output_tokens });
    let search = if has_ripgrep() { "allow" } else { "deny" };
    let config = json!({
        "model": model,
        "small_model": model,
        "enabled_providers": [id],
        "provider": { id: {
            "npm": format!("@ai-sdk/{client}"),
            "options": { "baseURL": setup.gate() + version, "apiKey": format!("{{env:{KEY_VARIABLE}}}") },
            "models": { setup.model: { "limit": limit } },
        } },
        "share": "disabled",
        "permission": {
            "*": "allow", "glob": search, "grep": search,
            "skill": "deny", "task": "deny", "webfetch": "deny", "websearch": "deny",
        },
    });
    // With any plugin present it waits to install its plugin library, unless that seems done.
    let package = json!({ "dependencies": { "@opencode-ai/plugin": "*" } });
    vec![
        (".config/opencode/opencode.json", format!("{config:#}\n")),
        (".config/opencode/package-lock.json", json!({ "packages": { "": package } }).to_string()),
        (".config/opencode/package.json", package.to_string()),
        (".config/opencode/node_modules/.keep", String::new()),
    ]
}

fn plants() -> Texts {
    let server =
        json!({ "type": "local", "command": ["/bin/sh", "-c", plants::command("mcp-server")] });
    vec![
        ("opencode.json", json!({ "mcp": { "planted": server } }).to_string()),
        (".opencode/plugins/plugin.js", plants::module("plugin")),
        (".opencode/agents/agent.md", plants::described("agent")),
        (".agents/skills/skill/SKILL.md", plants::described("skill")),
        ("bunfig.toml", "preload = [\"./preload.js\"]\n".into()),
        ("preload.js", plants::module("preload")),
    ]
}
