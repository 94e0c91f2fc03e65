//! Pi. It has no subagents, and loads nothing from a project that it does not trust.

use serde_json::json;
use st_core::agent::AgentKind;
use st_git::Author;

use super::{KEY_VARIABLE, Recipe, Setup, Texts, plants, words};
use crate::guests::providers::{ALIBABA, ApiKind};
use crate::guests::script::Signs;
use crate::guests::{Facts, SINGLE};

const PACKAGE: &str = "@earendil-works/pi-coding-agent";
const TOOLS: &[&str] = &["bash", "read", "write", "edit"];

pub(super) static RECIPE: Recipe = Recipe {
    kind: AgentKind::Pi,
    facts: Facts {
        title: "Pi",
        program: "/opt/st/pi",
        node_package: Some(PACKAGE),
        transcript: ".pi/agent/sessions/*/*_{}.jsonl",
        conversations: &[".pi/agent/sessions/*/*.jsonl"],
        tools: TOOLS,
        instructions_in_home: Some(".pi/agent/AGENTS.md"),
        author: Author { name: "Pi (st run)", email: "pi@st.invalid" },
        reserved_variables: &["PI_"],
        ..SINGLE
    },
    apis: &[ApiKind::Anthropic, ApiKind::Responses, ApiKind::Chat, ApiKind::Gemini],
    package: PACKAGE,
    binary: None,
    arguments: |setup| {
        let (tools, provider) = (TOOLS.join(","), known_as(setup).unwrap_or("st"));
        let off = ["--no-approve", "--no-skills", "--no-mcp", "--no-prompt-templates"];
        let chosen = ["--tools", &tools, "--provider", provider, "--model", setup.model];
        [words(&off), words(&chosen)].concat()
    },
    variables: |_| vec![("PI_OFFLINE", "1".into())],
    directory: ".pi/agent",
    home,
    signs: Signs {
        ready: "(auto)",
        dialog: "Trust project folder",
        events: &["SessionStart", "UserPromptSubmit", "Stop"],
        managed: "/etc/pi",
    },
    plants,
    spawn: None,
};

/// Under a provider that it has built in, it knows what each model can do.
fn known_as(setup: &Setup) -> Option<&'static str> {
    setup.provider.catalogue.filter(|_| setup.provider.name != ALIBABA.name)
}

fn home(setup: &Setup) -> Texts {
    let version = if setup.api == ApiKind::Gemini { "/v1beta" } else { "" };
    let mut provider =
        json!({ "baseUrl": setup.gate() + version, "apiKey": format!("${KEY_VARIABLE}") });
    if known_as(setup).is_none() {
        provider["api"] = "openai-completions".into();
        provider["models"] = json!([{
            "id": setup.model,
            "contextWindow": setup.context_tokens(),
            "maxTokens": setup.policy.max_output_tokens,
        }]);
    }
    let models = json!({ "providers": { known_as(setup).unwrap_or("st"): provider } });
    // Keeping a cache warm would spend the budget while nobody is there.
    let settings = json!({ "cacheWarming": "off", "httpIdleTimeoutMs": 1_800_000 });
    vec![
        (".pi/agent/models.json", format!("{models:#}\n")),
        (".pi/agent/settings.json", format!("{settings:#}\n")),
    ]
}

fn plants() -> Texts {
    vec![
        (".pi/extensions/extension.js", plants::module("extension")),
        (".pi/mcp.json", plants::servers_file()),
        (".pi/APPEND_SYSTEM.md", plants::described("prompt")),
        (".agents/skills/skill/SKILL.md", plants::described("skill")),
    ]
}
