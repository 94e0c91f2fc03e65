//! Gemini CLI. Its title tells of answers and interrupts. Only its screen tells of an API error, and
//! its events carry neither call ids nor subagent ids.

pub(super) mod dialog;
mod payload;
mod prompt_box;

use super::{FirstPrompt, Names, Notes, PLAIN, Profile, Variables};
use crate::evidence::{Activity, Call, Ending, Step};
use crate::listing::PromptKind;
use crate::payload::{HookEvent, ToolRole, Word};
use crate::screen::marks;

pub const PROFILE: Profile = Profile {
    title: "Gemini CLI",
    resume: "--resume",
    first_prompt: FirstPrompt::Flag("--prompt-interactive"),
    variables: VARIABLES,
    read_payload: payload::read,
    dialogs: dialog::READER,
    prompt_box: prompt_box::find,
    programs: &["gemini"],
    paths: &["/@google/gemini-cli/"],
    tools: &[
        ("ask_user", ToolRole::Question),
        ("exit_plan_mode", ToolRole::Plan),
        ("invoke_agent", ToolRole::Spawn),
    ],
    hooks_have_gaps: true,
    activity_in_title,
    dialog_phrases: &["1. allow once", "answer questions", "enter to select", "do you trust"],
    busy_phrases: &["esc to cancel"],
    interrupted_phrases: &["request cancelled"],
    commands_on_screen: Some(|screen| marks::count_at_foot(screen, 8, &[" Background process"])),
    error_on_screen: Some(error_on_screen),
    fails_only_on_screen: true,
    steps,
    ..PLAIN
};

const VARIABLES: Variables = Variables {
    sign: Some("GEMINI_CLI"),
    session: Names("GEMINI_CLI GEMINI_CLI_IN_SHELL GEMINI_CLI_NO_RELAUNCH NODE_CHANNEL_*"),
    overrides: Names(
        "PAGER GIT_PAGER GIT_CONFIG_* GIT_TERMINAL_PROMPT GIT_ASKPASS SSH_ASKPASS \
         GH_PROMPT_DISABLED GCM_INTERACTIVE DISPLAY DBUS_SESSION_BUS_ADDRESS",
    ),
    directories: &[],
    account: Names(
        "GEMINI_CLI_HOME GOOGLE_GENAI_USE_VERTEXAI GOOGLE_CLOUD_PROJECT \
         GOOGLE_CLOUD_LOCATION GOOGLE_APPLICATION_CREDENTIALS",
    ),
    keys: Names("GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_GEMINI_BASE_URL"),
};

fn activity_in_title(title: &str) -> Option<Activity> {
    match title.chars().next()? {
        '✦' | '⏲' => Some(Activity::Working),
        '✋' => Some(Activity::Blocked(PromptKind::Permission)),
        '◇' => Some(Activity::Resting),
        _ => None,
    }
}

/// Its own marks stand in the first column, where the words of a reply never do.
fn error_on_screen(screen: &str) -> Option<String> {
    let conversation = screen.rfind("\n────").map_or(screen, |prompt_box| &screen[..prompt_box]);
    let (_, message) = conversation.rsplit_once("\n✕ [API Error")?;
    if message.contains("\n✦") || message.contains("\n > ") {
        return None;
    }
    let rows = message.lines().map(str::trim).take_while(|row| !row.is_empty());
    Some(format!("[API Error{}", rows.collect::<Vec<_>>().join(" ")))
}

fn steps(event: &HookEvent, _: &mut Notes) -> Vec<Step> {
    let spawns = PROFILE.tool_role(event.tool.as_deref()) == ToolRole::Spawn;
    match event.name.as_str() {
        "BeforeAgent" => vec![Step::TurnStarted],
        "AfterAgent" => vec![Step::TurnEnded(Ending::Done, None)],
        "BeforeTool" => {
            let mut steps = PROFILE.tool_started(event);
            steps.extend(spawns.then(|| Step::SubagentStarted { id: None, label: event.into() }));
            steps
        }
        "AfterTool" => {
            let stopped = spawns.then(|| Step::SubagentReturned { label: event.into() });
            stopped.into_iter().chain([Step::ToolFinished(PROFILE.call(event))]).collect()
        }
        "Notification" if event.notification_type.as_deref() == Some("ToolPermission") => {
            let kind = match event.status {
                Some(Word::AskUser) => PromptKind::Question,
                Some(Word::ExitPlanMode) => PromptKind::Plan,
                _ => PromptKind::Permission,
            };
            vec![Step::Asked(Call { kind, ..PROFILE.call(event) })]
        }
        _ => PROFILE.usual_steps(event),
    }
}
