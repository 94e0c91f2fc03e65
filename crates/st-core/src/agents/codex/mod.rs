//! Codex. An approval and an API error fire no hook, but OSC 7501 tells of both. Its hooks usually
//! come from a daemon that all its terminals share: see `tracker::shared`.

mod dialog;
mod payload;
mod prompt_box;

use serde::{Deserialize, Serialize};

use super::{FirstPrompt, Names, PLAIN, Profile, Variables};
use crate::evidence::{Ending, Step};
use crate::payload::{HookEvent, ToolRole};
use crate::screen::marks;

/// What its `notify` program is told when a turn ends.
const NOTIFY: &str = "agent-turn-complete";
/// This tool returns at once, and its question stands beside the prompt box while the turn goes on.
const ASKS_ASIDE: &str = "request_user_input_async";

pub const PROFILE: Profile = Profile {
    title: "Codex",
    resume: "resume",
    first_prompt: FirstPrompt::Argument,
    variables: VARIABLES,
    read_payload: payload::read,
    dialogs: dialog::READER,
    prompt_box: prompt_box::find,
    programs: &["codex"],
    paths: &["/@openai/codex/bin/"],
    services: &["app-server", "daemon", "exec-server", "mcp-server"],
    apps: &["codex"],
    tools: &[
        ("request_user_input", ToolRole::Question),
        (ASKS_ASIDE, ToolRole::Question),
        ("spawn_agent", ToolRole::Spawn),
        ("collaborationspawn_agent", ToolRole::Spawn),
        ("apply_patch", ToolRole::Patch),
    ],
    notify_event: Some(NOTIFY),
    hooks_have_gaps: true,
    title_asks: |title| title.contains("] Action Required"),
    dialog_phrases: &["esc to cancel", "› 1. yes", "enter to submit"],
    busy_phrases: &["esc to interrupt"],
    interrupted_phrases: &["conversation interrupted"],
    commands_on_screen: Some(|screen| {
        let phrases = [" background terminal running ·", " background terminals running ·"];
        marks::count_at_foot(screen, 12, &phrases)
    }),
    confirms_stop_within_ms: Some(5000),
    error_on_screen: Some(|screen| marks::last_paragraph(screen, |row| row.strip_prefix('■'), '›')),
    steps,
    ..PLAIN
};

const VARIABLES: Variables = Variables {
    sign: Some("CODEX_THREAD_ID"),
    session: Names(
        "CODEX_THREAD_ID CODEX_SESSION_ID CODEX_TOOL_CALL_ID CODEX_VERSION CODEX_CI \
         CODEX_SANDBOX* CODEX_MANAGED_* CODEX_INTERNAL_* CODEX_APPLY_PATCH_*",
    ),
    overrides: Names("NO_COLOR COLORTERM PAGER GIT_PAGER GH_PAGER LANG LC_ALL LC_CTYPE"),
    directories: &["/codex-path", "/tmp/arg0/"],
    account: Names("CODEX_HOME CODEX_SQLITE_HOME"),
    keys: Names("OPENAI_API_KEY CODEX_API_KEY OPENAI_BASE_URL"),
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// Hooks run, so `notify` is only needed when a `Stop` is lost.
    hooks_run: bool,
    turn_is_open: bool,
}

fn steps(event: &HookEvent, notes: &mut super::Notes) -> Vec<Step> {
    let notes = &mut notes.codex;
    if event.name == NOTIFY {
        let is_news = std::mem::take(&mut notes.turn_is_open) || !notes.hooks_run;
        return is_news.then_some(Step::TurnEnded(Ending::Done, None)).into_iter().collect();
    }
    notes.hooks_run = true;
    let mut steps = PROFILE.usual_steps(event);
    match steps.first() {
        Some(Step::TurnStarted) => notes.turn_is_open = true,
        Some(Step::TurnEnded(..)) => notes.turn_is_open = false,
        Some(Step::ToolStarted(call)) if call.tool.as_deref() == Some(ASKS_ASIDE) => {
            steps.push(Step::AskedAside(call.clone()));
        }
        // A question comes with no PermissionRequest.
        Some(Step::ToolStarted(call)) if call.is_question() => {
            steps.push(Step::Asked(call.clone()))
        }
        _ => {}
    }
    steps
}
