//! Gemini CLI.

use st_core::agent::AgentKind;
use st_os::dirs::system_directory;

use super::Settings;
use crate::command::{ALWAYS_SUCCEED, Shell};
use crate::editor::groups::{Extra, Groups};
use crate::managed::{Policy, Switch, json_is};
use crate::set::{Event, HookSet};
use crate::splice::json::Json;
use crate::surroundings::Surroundings;

const MILLISECONDS: u32 = 10_000;

const EVENTS: &[Event] = &[
    Event::new("SessionStart", 1, MILLISECONDS),
    Event::new("BeforeAgent", 1, MILLISECONDS),
    Event::new("AfterAgent", 1, MILLISECONDS),
    Event::new("Notification", 1, MILLISECONDS),
    Event::new("SessionEnd", 1, MILLISECONDS),
    Event::new("BeforeTool", 1, MILLISECONDS),
    Event::new("AfterTool", 1, MILLISECONDS),
];

pub static SETTINGS: Settings = Settings {
    // This override stands in for the home directory, not for the settings directory.
    directory: |around| around.directory("GEMINI_CLI_HOME", "").join(".gemini"),
    files: &["settings.json"],
    oldest: None,
    policy: Some(policy),
    editor: &Groups {
        set: HookSet {
            agent: AgentKind::Gemini,
            version: 1,
            events: EVENTS,
            shell: Shell::Posix.or_on_windows(Shell::PosixOrPowerShell),
            // Gemini takes the shell's "not found" for a denial, and would block every prompt.
            guard: ALWAYS_SUCCEED,
        },
        rejects: &[Extra::TrailingComma],
        switched_off,
    },
};

fn switched_off(json: &Json, commands: &[&str]) -> Option<String> {
    if json.is(&["hooksConfig", "enabled"], false) {
        return Some("hooksConfig.enabled is false".into());
    }
    let disabled = &json.get(&["hooksConfig", "disabled"])?.as_array()?.elements;
    let mut names = disabled.iter().filter_map(|name| name.as_string_lit());
    names
        .any(|name| commands.contains(&&*name.value))
        .then(|| "hooksConfig.disabled lists st".into())
}

const SWITCH: Switch = Switch {
    words: "hooksConfig.enabled is false",
    stops: |file| json_is(file, &["hooksConfig", "enabled"], false),
    spares_managed: false,
};

fn policy(around: &Surroundings) -> Policy {
    let usual = system_directory("gemini-cli", "GeminiCli", r"ProgramData\gemini-cli")
        .join("settings.json");
    let file = around.named_directory("GEMINI_CLI_SYSTEM_SETTINGS_PATH").unwrap_or(usual);
    Policy { files: vec![file], switches: &[SWITCH] }
}
