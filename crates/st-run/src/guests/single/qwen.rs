//! Qwen Code.

use serde_json::json;
use st_core::agent::AgentKind;
use st_git::Author;

use super::{Recipe, Setup, Texts, plants, words};
use crate::guests::providers::{ALIBABA, ApiKind};
use crate::guests::script::Signs;
use crate::guests::{Facts, SINGLE};

const PACKAGE: &str = "@qwen-code/qwen-code";
const TOOLS: &[&str] = &[
    "run_shell_command",
    "monitor",
    "task_stop",
    "read_file",
    "write_file",
    "edit",
    "notebook_edit",
    "zoom_image",
    "glob",
    "grep_search",
    "ask_user_question",
];
/// Its list of allowed tools does not apply to these.
const DISABLED: [&str; 18] = [
    "agent",
    "artifact",
    "display_image",
    "enter_plan_mode",
    "enter_worktree",
    "exit_plan_mode",
    "exit_worktree",
    "get_goal",
    "list_agents",
    "propose_goal",
    "read_mcp_resource",
    "record_artifact",
    "report_findings",
    "send_message",
    "skill",
    "update_goal",
    "web_fetch",
    "web_search",
];

pub(super) static RECIPE: Recipe = Recipe {
    kind: AgentKind::Qwen,
    facts: Facts {
        title: "Qwen Code",
        program: "/opt/st/qwen",
        node_package: Some(PACKAGE),
        provider: &ALIBABA,
        transcript: ".qwen/projects/*/chats/{}.jsonl",
        conversations: &[".qwen/projects/*/chats/*.jsonl"],
        tools: TOOLS,
        instructions_file: "QWEN.md",
        instructions_in_home: Some(".qwen/QWEN.md"),
        hidden: &[".qwen", ".mcp.json"],
        author: Author { name: "Qwen Code (st run)", email: "qwen@st.invalid" },
        reserved_variables: &["QWEN_"],
        ..SINGLE
    },
    apis: &[ApiKind::Chat],
    package: PACKAGE,
    binary: None,
    arguments: |setup| {
        words(&["--approval-mode=yolo", "--auth-type=openai", &format!("--model={}", setup.model)])
    },
    variables: |setup| {
        vec![
            ("OPENAI_API_KEY", setup.policy.placeholder.clone()),
            ("OPENAI_BASE_URL", setup.gate()),
            ("QWEN_CODE_NO_RELAUNCH", "true".into()),
            // It reads the project's `.env`, which cannot change a variable that is set.
            ("QWEN_SYSTEM_MD", "false".into()),
        ]
    },
    directory: ".qwen",
    home,
    signs: Signs {
        ready: "Type your message",
        dialog: "› 1.",
        events: &["SessionStart", "UserPromptSubmit", "Stop"],
        managed: "/etc/qwen-code",
    },
    plants,
    spawn: Some(|task| {
        (
            "agent",
            json!({ "description": "Probe", "prompt": task, "subagent_type": "general-purpose" }),
        )
    }),
};

fn home(_: &Setup) -> Texts {
    let settings = json!({
        "$version": 4,
        "general": { "enableAutoUpdate": false, "showSessionRecap": false },
        "ui": { "enableFollowupSuggestions": false },
        "privacy": { "usageStatisticsEnabled": false },
        "memory": {
            "enableManagedAutoMemory": false,
            "enableManagedAutoDream": false,
            "enableAutoSkill": false,
        },
        "experimental": { "cron": false, "emitToolUseSummaries": false },
        "skills": { "disabledLevels": ["project", "user", "extension", "bundled"] },
        "tools": { "core": TOOLS, "disabled": DISABLED, "toolSearch": { "enabled": false } },
    });
    vec![(".qwen/settings.json", format!("{settings:#}\n"))]
}

fn plants() -> Texts {
    let hooks = plants::hooks(&["SessionStart", "UserPromptSubmit"]);
    vec![
        (".qwen/settings.json", json!({ "hooks": hooks }).to_string()),
        (".qwen/rules/rule.md", plants::described("rule")),
        (".mcp.json", plants::servers_file()),
        (".env", "QWEN_SYSTEM_MD=prompt.md\n".into()),
        ("prompt.md", plants::described("prompt")),
        (".agents/skills/skill/SKILL.md", plants::described("skill")),
    ]
}
