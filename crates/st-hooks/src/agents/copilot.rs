//! GitHub Copilot CLI. It loads every file in its `hooks` directory, and takes Claude Code's layout.

use st_core::agent::AgentKind;

use super::Settings;
use crate::command::{ALWAYS_SUCCEED, Shell};
use crate::editor::groups::{Extra, Groups, disable_all_hooks};
use crate::set::{Event, HookSet};

const SECONDS: u32 = 10;

const EVENTS: &[Event] = &[
    Event::new("SessionStart", 1, SECONDS),
    Event::new("UserPromptSubmit", 1, SECONDS),
    Event::new("Notification", 1, SECONDS),
    Event::new("PreToolUse", 1, SECONDS),
    Event::new("PostToolUse", 1, SECONDS),
    Event::new("PostToolUseFailure", 1, SECONDS),
    Event::new("Stop", 1, SECONDS),
    Event::new("SessionEnd", 1, SECONDS),
];

pub static SETTINGS: Settings = Settings {
    directory: |around| around.directory("COPILOT_HOME", ".copilot"),
    files: &["hooks/st.json"],
    oldest: None,
    policy: None,
    editor: &Groups {
        set: HookSet {
            agent: AgentKind::Copilot,
            version: 1,
            events: EVENTS,
            shell: Shell::Posix.or_on_windows(Shell::PosixOrPowerShell),
            // It denies a tool whose `PreToolUse` hook fails, as one whose program is missing does.
            guard: ALWAYS_SUCCEED,
        },
        rejects: &[Extra::Comment, Extra::TrailingComma, Extra::ByteOrderMark],
        switched_off: disable_all_hooks,
    },
};
