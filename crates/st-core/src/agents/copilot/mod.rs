//! GitHub Copilot CLI. A notification tells of each dialog. No hook fires on an approval, a refusal,
//! an interrupt or a final error, and it tells its terminal nothing, so its screen has to.

mod dialog;
mod events;
mod payload;
mod prompt_box;

pub use self::events::Notes;
use super::{FirstPrompt, Names, PLAIN, Profile, Variables};
use crate::payload::ToolRole;
use crate::screen::marks;

pub const PROFILE: Profile = Profile {
    title: "GitHub Copilot CLI",
    resume: "--resume",
    first_prompt: FirstPrompt::Flag("--interactive"),
    variables: VARIABLES,
    read_payload: payload::read,
    dialogs: dialog::READER,
    prompt_box: prompt_box::find,
    programs: &["copilot"],
    paths: &["/@github/copilot/npm-loader"],
    services: &["--acp", "--server", "--headless"],
    tools: &[
        ("AskUserQuestion", ToolRole::Question),
        ("exit_plan_mode", ToolRole::Plan),
        ("Agent", ToolRole::Spawn),
    ],
    hooks_have_gaps: true,
    wakes_within_ms: 4000,
    dialog_phrases: &["↑/↓ to navigate", "enter accept"],
    busy_phrases: &["esc esc"],
    interrupted_phrases: &["operation cancelled by user"],
    rests_on_screen: Some(prompt_box::rests),
    error_on_screen: Some(error_on_screen),
    steps: events::steps,
    ..PLAIN
};

const VARIABLES: Variables = Variables {
    sign: Some("COPILOT_CLI"),
    session: Names(
        "COPILOT_CLI COPILOT_CLI_BINARY_VERSION COPILOT_CLI_RESOLVED_DIST_DIR COPILOT_LOADER_PID \
         COPILOT_AGENT_SESSION_ID",
    ),
    overrides: Names(
        "GIT_CONFIG_* GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS GIT_ASKPASS SSH_ASKPASS \
         GCM_INTERACTIVE",
    ),
    directories: &["/copilot/pkg/"],
    account: Names("COPILOT_HOME COPILOT_GH_HOST GH_HOST"),
    keys: Names(
        "COPILOT_GITHUB_TOKEN GH_TOKEN GITHUB_TOKEN COPILOT_PROVIDER_BASE_URL \
         COPILOT_PROVIDER_API_KEY COPILOT_PROVIDER_BEARER_TOKEN",
    ),
};

/// The last entry of the conversation, if it has the mark of a failure. So has a plan that was
/// turned down; any other call that fails is followed by more.
fn error_on_screen(screen: &str) -> Option<String> {
    let rows: Vec<_> = screen.lines().map(|row| row.trim_end().trim_end_matches('┃')).collect();
    let starts_an_entry = |row: &&str| {
        [" ✗ ", " ● ", " ○ ", " $ ", " ❯ ", "  ❯ "].iter().any(|mark| row.starts_with(mark))
    };
    let entry = rows[rows.iter().rposition(starts_an_entry)?..].join("\n");
    let message = marks::last_paragraph(&entry, |row| row.strip_prefix(" ✗ "), '❯')?;
    (entry.starts_with(" ✗ ") && !message.starts_with("Plan ready")).then_some(message)
}
