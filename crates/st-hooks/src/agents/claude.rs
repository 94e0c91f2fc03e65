//! Claude Code.

use jsonc_parser::ast::Value;
use st_core::agent::AgentKind;
use st_os::dirs::system_directory;

use super::Settings;
use crate::command::Shell;
use crate::editor::groups::{Extra, Groups, disable_all_hooks};
use crate::editor::status_line::WithStatusLine;
use crate::managed::{Policy, Switch, json_is};
use crate::set::{Event, HookSet};
use crate::source::{Fault, Source};
use crate::splice::json::Json;
use crate::surroundings::Surroundings;

const SECONDS: u32 = 10;

/// An event that some version in use does not know stops that version at start-up.
const EVENTS: &[Event] = &[
    Event::new("UserPromptSubmit", 1, SECONDS),
    Event::new("Stop", 1, SECONDS),
    Event::new("StopFailure", 1, SECONDS),
    Event::new("PermissionRequest", 1, SECONDS),
    Event::new("Notification", 1, SECONDS),
    Event::new("SubagentStart", 1, SECONDS),
    Event::new("SubagentStop", 1, SECONDS),
    Event::new("SessionStart", 1, SECONDS),
    Event::new("SessionEnd", 1, SECONDS),
    Event::new("TeammateIdle", 1, SECONDS),
    Event::new("TaskCreated", 1, SECONDS),
    Event::new("TaskCompleted", 1, SECONDS),
    Event::new("PreToolUse", 2, SECONDS),
    Event::new("PostToolUse", 2, SECONDS),
];

pub static SETTINGS: Settings = Settings {
    directory: |around| around.directory("CLAUDE_CONFIG_DIR", ".claude"),
    files: &["settings.json"],
    oldest: None,
    policy: Some(policy),
    editor: &WithStatusLine(Groups {
        set: HookSet {
            agent: AgentKind::Claude,
            version: 2,
            events: EVENTS,
            // On Windows it is Git Bash if that is installed.
            shell: Shell::Posix.or_on_windows(Shell::PosixOrPowerShell),
            guard: "",
        },
        rejects: &[Extra::Comment, Extra::TrailingComma],
        switched_off: disable_all_hooks,
    }),
};

const SWITCHES: &[Switch] = &[
    Switch {
        words: "disableAllHooks is true",
        stops: |file| json_is(file, &["disableAllHooks"], true),
        spares_managed: false,
    },
    Switch {
        words: "allowManagedHooksOnly is true",
        stops: |file| json_is(file, &["allowManagedHooksOnly"], true),
        spares_managed: true,
    },
    Switch {
        words: "strictPluginOnlyCustomization covers hooks",
        stops: only_plugins_have_hooks,
        spares_managed: true,
    },
];

fn policy(around: &Surroundings) -> Policy {
    let system = system_directory("claude-code", "ClaudeCode", r"Program Files\ClaudeCode");
    let parts =
        std::fs::read_dir(system.join("managed-settings.d")).into_iter().flatten().flatten();
    let is_read = |name: &str| name.ends_with(".json") && !name.starts_with('.');
    let parts = parts.filter(|part| is_read(&part.file_name().to_string_lossy()));
    let mut files: Vec<_> = parts.map(|part| part.path()).collect();
    files.sort();
    files.insert(0, system.join("managed-settings.json"));
    // Its copy of what the organisation's server last sent.
    files.push((SETTINGS.directory)(around).join("remote-settings.json"));
    Policy { files, switches: SWITCHES }
}

fn only_plugins_have_hooks(file: &Source) -> Result<Option<bool>, Fault> {
    let is_hooks = |it: &Value| it.as_string_lit().is_some_and(|it| it.value == "hooks");
    Ok(match Json::parse(file)?.get(&["strictPluginOnlyCustomization"]) {
        Some(Value::BooleanLit(all)) => Some(all.value),
        // Lists from several files are joined, so one without hooks takes nothing back.
        Some(Value::Array(some)) => some.elements.iter().any(is_hooks).then_some(true),
        _ => None,
    })
}
