//! Claude Code. No hook fires on Esc, on a refusal or on an approval: its terminal tells of those,
//! in OSC 7501 from 2.1.295 and in the title before that.

mod dialog;
mod payload;
mod prompt_box;

use super::{CommandsInStatus, FirstPrompt, Names, Notes, PLAIN, Profile, Variables};
use crate::evidence::{Activity, Step};
use crate::listing::{PromptKind, Task};
use crate::payload::{HookEvent, ToolRole};
use crate::screen::marks;

pub const PROFILE: Profile = Profile {
    title: "Claude Code",
    resume: "--resume",
    first_prompt: FirstPrompt::Argument,
    variables: VARIABLES,
    read_payload: payload::read,
    dialogs: dialog::READER,
    prompt_box: prompt_box::find,
    programs: &["claude"],
    paths: &["/@anthropic-ai/claude-code/cli.js", "/claude/versions/"],
    services: &["mcp", "daemon"],
    apps: &["claude-code"],
    tools: &[
        ("AskUserQuestion", ToolRole::Question),
        ("ExitPlanMode", ToolRole::Plan),
        ("Agent", ToolRole::Spawn),
        ("Task", ToolRole::Spawn),
    ],
    hooks_have_gaps: true,
    hooks_name_errors: true,
    status_covers_background: true,
    commands_in_status: Some(CommandsInStatus {
        // The first letter names the sort: an agent, a teammate, a workflow, a remote agent.
        is_command: |id| !id.starts_with(['a', 't', 'w', 'r']),
        is_all_that_runs: |message| {
            message.starts_with(|first: char| first.is_ascii_digit())
                && message.ends_with(" still running")
        },
    }),
    // Its reminder comes after a minute at its input.
    confirms_stop_within_ms: Some(65_000),
    wakes_within_ms: 2000,
    activity_in_title,
    dialog_phrases: &["esc to cancel", "your message to answer", "❯ 1. yes", "❯ 1. submit answers"],
    busy_phrases: &["esc to interrupt", "… ("],
    interrupted_phrases: &["interrupted · what should", "user declined to answer"],
    error_on_screen: Some(|screen| marks::last_paragraph(screen, error_row, '❯')),
    steps,
    ..PLAIN
};

const VARIABLES: Variables = Variables {
    sign: Some("CLAUDECODE"),
    session: Names(
        "CLAUDECODE CLAUDE_PID CLAUDE_EFFORT CLAUDE_PROJECT_DIR CLAUDE_ENV_FILE AI_AGENT \
         CLAUDE_CODE_ENTRYPOINT CLAUDE_CODE_EXECPATH CLAUDE_CODE_SESSION_* \
         CLAUDE_CODE_CHILD_* CLAUDE_CODE_MESSAGING_* CLAUDE_CODE_STARTER_* \
         CLAUDE_CODE_PERSONS_* NoDefaultCurrentDirectoryInExePath",
    ),
    overrides: Names("GIT_EDITOR COREPACK_ENABLE_AUTO_PIN"),
    directories: &[],
    account: Names(
        "CLAUDE_CONFIG_DIR CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_VERTEX \
         CLAUDE_CODE_USE_FOUNDRY AWS_PROFILE AWS_REGION ANTHROPIC_VERTEX_PROJECT_ID \
         CLOUD_ML_REGION",
    ),
    keys: Names(
        "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN ANTHROPIC_BASE_URL",
    ),
};

fn activity_in_title(title: &str) -> Option<Activity> {
    match title.chars().next()? {
        '◐'..='◓' | '\u{2801}'..='\u{28ff}' => Some(Activity::Working),
        '✳' => Some(Activity::Paused),
        _ => None,
    }
}

fn error_row(row: &str) -> Option<&str> {
    let words = row.trim_start_matches(|letter: char| !letter.is_alphanumeric());
    words.starts_with("API Error").then_some(words)
}

fn steps(event: &HookEvent, _: &mut Notes) -> Vec<Step> {
    let step = match event.name.as_str() {
        "Notification" => match event.notification_type.as_deref() {
            Some("permission_prompt") => Some(Step::DialogOpen(PromptKind::Permission)),
            Some("elicitation_dialog" | "elicitation_url_dialog" | "agent_needs_input") => {
                Some(Step::DialogOpen(PromptKind::Question))
            }
            Some("idle_prompt") => Some(Step::AtInput),
            _ => None,
        },
        "TeammateIdle" => Some(Step::TeammateIdle { id: event.subagent_id.clone() }),
        name @ ("TaskCreated" | "TaskCompleted") => event.call_id.clone().map(|id| {
            let subject = event.task_subject.clone().unwrap_or_default();
            Step::Task(Task { id, subject, done: name == "TaskCompleted" })
        }),
        _ => return PROFILE.usual_steps(event),
    };
    step.into_iter().collect()
}
