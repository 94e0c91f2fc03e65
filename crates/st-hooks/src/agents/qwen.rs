//! Qwen Code.

use st_core::agent::AgentKind;
use st_os::dirs::system_directory;

use super::Settings;
use crate::command::Shell;
use crate::editor::groups::{Extra, Groups, disable_all_hooks};
use crate::managed::{Policy, Switch, json_is};
use crate::set::{Event, HookSet};
use crate::surroundings::Surroundings;

/// Older releases count in milliseconds. Newer ones count in seconds, but only below 1000.
const MILLISECONDS: u32 = 10_000;

const EVENTS: &[Event] = &[
    Event::new("SessionStart", 1, MILLISECONDS),
    Event::new("UserPromptSubmit", 1, MILLISECONDS),
    Event::new("PermissionRequest", 1, MILLISECONDS),
    Event::new("Notification", 1, MILLISECONDS),
    Event::new("PreToolUse", 1, MILLISECONDS),
    Event::new("PostToolUse", 1, MILLISECONDS),
    Event::new("PostToolUseFailure", 1, MILLISECONDS),
    Event::new("SubagentStart", 1, MILLISECONDS),
    Event::new("SubagentStop", 1, MILLISECONDS),
    Event::new("Stop", 1, MILLISECONDS),
    Event::new("StopFailure", 1, MILLISECONDS),
    Event::new("SessionEnd", 1, MILLISECONDS),
];

pub static SETTINGS: Settings = Settings {
    directory: |around| around.directory("QWEN_HOME", ".qwen"),
    files: &["settings.json"],
    oldest: None,
    policy: Some(policy),
    editor: &Groups {
        set: HookSet {
            agent: AgentKind::Qwen,
            version: 1,
            events: EVENTS,
            shell: Shell::Posix.or_on_windows(Shell::Cmd),
            guard: "",
        },
        rejects: &[Extra::TrailingComma],
        switched_off: disable_all_hooks,
    },
};

const SWITCH: Switch = Switch {
    words: "disableAllHooks is true",
    stops: |file| json_is(file, &["disableAllHooks"], true),
    spares_managed: false,
};

fn policy(around: &Surroundings) -> Policy {
    let usual =
        system_directory("qwen-code", "QwenCode", r"ProgramData\qwen-code").join("settings.json");
    let file = around.named_directory("QWEN_CODE_SYSTEM_SETTINGS_PATH").unwrap_or(usual);
    Policy { files: vec![file], switches: &[SWITCH] }
}
