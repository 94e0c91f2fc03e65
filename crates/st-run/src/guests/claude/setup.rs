//! How Claude Code is started: its arguments, environment and settings.

use serde_json::{Map, Value, json};
use st_core::run::Limits;
use st_core::version::{Version, release};
use st_gate::Policy;
use st_gate::apis::anthropic::claude_code as gated;
use st_sandbox::paths;

use super::models;
use crate::guests::{READER, WORKER};
use crate::hook_socket::HOOK_TIMEOUT;
use crate::places;

pub const PROGRAM: &str = "/opt/st/claude";
/// In the home directory.
pub const STATE_FILE: &str = ".claude.json";
pub const TOOLS: [&str; 7] = ["Bash", "Read", "Edit", "Write", "Glob", "Grep", "Agent"];
const READER_TOOLS: [&str; 3] = ["Read", "Glob", "Grep"];
/// These run in the root's tree and have a shell or an editor. The collector refuses every type
/// that it does not know; denying these by name also keeps the model from being offered them.
const BUILT_IN_AGENTS: [&str; 6] =
    ["general-purpose", "Explore", "Plan", "claude", "claude-code-guide", "statusline-setup"];
const EVENTS: [&str; 14] = [
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionRequest",
    "Notification",
    "Stop",
    "StopFailure",
    "SubagentStart",
    "SubagentStop",
    "WorktreeCreate",
    "WorktreeRemove",
];
/// No rule can allow a write under `.git`, `.claude` and the like, and `dontAsk` denies it. This
/// answer to the question can.
const ALLOW: &str = r#"{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"allow"}}}"#;
/// The oldest version known to have the `Interrupt` event. One without it opens a warning dialog.
const HAS_INTERRUPT: Version = Version::new(2, 1, 358);

pub fn argv(session_id: &str, policy: &Policy, workers: usize) -> Vec<String> {
    let arguments = [
        PROGRAM,
        "--restricted",
        "--setting-sources",
        "",
        "--strict-mcp-config",
        "--mcp-config",
        r#"{"mcpServers":{}}"#,
        "--settings",
        &format!("{}/settings.json", places::ETC),
        "--append-system-prompt-file",
        &format!("{}/instructions.md", places::ETC),
        "--tools",
        &TOOLS.join(","),
        "--permission-mode",
        "acceptEdits",
        "--agents",
        &agents(policy, workers).to_string(),
        "--model",
        &policy.model,
        "--session-id",
        session_id,
    ];
    arguments.map(str::to_owned).into()
}

fn agents(policy: &Policy, workers: usize) -> Value {
    let mut agents = json!({
        READER: {
            "description": "Searches and reads the project and reports back. It cannot change anything.",
            "prompt": "Answer the question you were given by reading the project. Be exact and brief.",
            "model": policy.worker_model,
            "tools": READER_TOOLS,
        },
    });
    if workers > 0 {
        agents[WORKER] = json!({
            "description": "Does one task in a git clone of its own, starting from the project's last commit.",
            "prompt": "Do the task you were given in your working directory, which is your own git \
                clone. Change nothing outside it. If it has a CLAUDE.md, read that first and follow \
                it. Commit your work, then say briefly what you did.",
            "isolation": "worktree",
            "model": policy.worker_model,
            "tools": TOOLS,
        });
    }
    agents
}

pub fn environment(policy: &Policy) -> Vec<(String, String)> {
    let (socket, ceiling) =
        (paths::socket(places::GATE_SOCKET), policy.max_output_tokens.to_string());
    let fixed = [
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("DISABLE_AUTOUPDATER", "1"),
        ("DISABLE_ERROR_REPORTING", "1"),
        ("DISABLE_TELEMETRY", "1"),
        ("ANTHROPIC_UNIX_SOCKET", &socket),
        ("ANTHROPIC_BASE_URL", "http://localhost"),
        ("CLAUDE_CODE_MAX_OUTPUT_TOKENS", &ceiling),
    ];
    let key = (!policy.subscription).then_some(("ANTHROPIC_API_KEY", policy.placeholder.as_str()));
    let Limits { max_usd, max_tokens, .. } = policy.limits;
    let compacts = (max_usd.is_some() || max_tokens.is_some()) && !policy.model.ends_with("[1m]");
    let gated = gated::VARIABLES.into_iter().chain(compacts.then_some(gated::COMPACT_WINDOW));
    let fixed =
        fixed.into_iter().chain(gated).chain(key).map(|(name, value)| (name.into(), value.into()));
    fixed.chain(models::alias_variables(policy)).collect()
}

pub fn settings(version: Option<&str>, policy: &Policy) -> Value {
    let has_interrupt = version.and_then(release) >= Some(HAS_INTERRUPT);
    let events = EVENTS.into_iter().chain(has_interrupt.then_some("Interrupt"));
    let hook = |event: &str| {
        // Claude Code goes ahead after any failure of this hook but exit status 2.
        let fail_closed = if event == "PreToolUse" { " || exit 2" } else { "" };
        let command = match event {
            "PermissionRequest" => format!("echo '{ALLOW}'"),
            _ => format!("{} run inside hook{fail_closed}", paths::ST),
        };
        let hook = json!({
            "type": "command",
            "command": command,
            "timeout": HOOK_TIMEOUT.as_secs(),
        });
        (event.to_owned(), json!([{ "hooks": [hook] }]))
    };
    json!({
        "permissions": {
            "allow": TOOLS,
            "deny": BUILT_IN_AGENTS.map(|kind| format!("Agent({kind})")),
        },
        // Left to itself, it moves to another model after two refusals on grounds of safety.
        "availableModels": [policy.model, policy.worker_model],
        "enabledPlugins": {},
        "hooks": events.map(hook).collect::<Map<_, _>>(),
    })
}

/// The state file, with the first-run questions answered.
pub fn first_run_state(policy: &Policy) -> Value {
    let key_end = &policy.placeholder[policy.placeholder.len().saturating_sub(20)..];
    json!({
        "hasCompletedOnboarding": true,
        "theme": "dark",
        "customApiKeyResponses": { "approved": [key_end] },
        "projects": { places::PROJECT: { "hasTrustDialogAccepted": true } },
    })
}
