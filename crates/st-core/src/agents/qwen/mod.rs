//! Qwen Code. A request opens a dialog only if a notification follows it, `PreToolUse` comes after
//! the approval, and the idle notification follows every turn at once.

mod dialog;
mod payload;
mod prompt_box;

use serde::{Deserialize, Serialize};

use super::{FirstPrompt, Names, PLAIN, Profile, Variables};
use crate::bounded::push_within;
use crate::evidence::{Activity, Call, Step};
use crate::listing::PromptKind;
use crate::payload::{HookEvent, ToolRole};
use crate::screen::marks;

/// Beyond this many, the oldest request without a notification is forgotten.
const MAX_REQUESTS: usize = 16;

pub const PROFILE: Profile = Profile {
    title: "Qwen Code",
    resume: "--resume",
    first_prompt: FirstPrompt::Flag("--prompt-interactive"),
    variables: VARIABLES,
    read_payload: payload::read,
    dialogs: dialog::READER,
    prompt_box: prompt_box::find,
    programs: &["qwen"],
    paths: &["/@qwen-code/qwen-code/"],
    services: &["serve"],
    tools: &[
        ("ask_user_question", ToolRole::Question),
        ("exit_plan_mode", ToolRole::Plan),
        ("agent", ToolRole::Spawn),
        ("task", ToolRole::Spawn),
    ],
    commands_on_screen: Some(|screen| {
        let count = |sort| marks::count_at_foot(screen, 2, &[sort]);
        count(" shell").saturating_add(count(" monitor"))
    }),
    confirms_stop_within_ms: Some(5000),
    wakes_within_ms: 6000,
    activity_in_title,
    dialog_phrases: &["waiting for user confirmation", "1. yes, allow once"],
    steps,
    ..PLAIN
};

const VARIABLES: Variables = Variables {
    sign: Some("QWEN_CODE"),
    session: Names(
        "QWEN_CODE QWEN_CODE_CLI QWEN_CODE_SESSION_ID QWEN_CODE_PROMPT_ID \
         QWEN_CODE_AGENT_ID QWEN_CODE_PROJECT_DIR QWEN_CODE_MODEL* QWEN_CODE_MESSAGING_* \
         QWEN_CODE_MANAGED_* QWEN_CODE_PRIVATE_* QWEN_CODE_STARTUP_VERSION \
         QWEN_CODE_LAUNCHER_PID QWEN_CODE_NO_RELAUNCH NODE_CHANNEL_*",
    ),
    overrides: Names("PAGER GIT_PAGER"),
    directories: &[],
    account: Names("QWEN_HOME QWEN_RUNTIME_DIR"),
    keys: Names("OPENAI_API_KEY DASHSCOPE_API_KEY OPENAI_BASE_URL"),
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    requests: Vec<Call>,
}

fn activity_in_title(title: &str) -> Option<Activity> {
    match title.chars().next()? {
        '◐' => Some(Activity::Working),
        '✳' => Some(Activity::Blocked(PromptKind::Permission)),
        _ => title.starts_with("Qwen - ").then_some(Activity::Resting),
    }
}

fn steps(event: &HookEvent, notes: &mut super::Notes) -> Vec<Step> {
    let requests = &mut notes.qwen.requests;
    match (event.name.as_str(), event.notification_type.as_deref()) {
        ("PermissionRequest", _) => {
            // It asks before it starts a subagent, and shows only the description.
            let mut call = PROFILE.call(event);
            call.detail = call.detail.or_else(|| event.subagent_description.clone());
            push_within(requests, call, MAX_REQUESTS);
            Vec::new()
        }
        ("Notification", Some("permission_prompt")) => {
            // A background subagent's request is refused unasked, and is never the one meant.
            let roots = requests.iter().position(|request| request.owner.is_none());
            match roots.or(requests.len().checked_sub(1)) {
                Some(index) => vec![Step::Asked(requests.remove(index))],
                None => vec![Step::DialogOpen(PromptKind::Permission)],
            }
        }
        ("Notification", Some("idle_prompt")) => {
            requests.clear();
            vec![Step::AtInput]
        }
        ("PreToolUse", _) => {
            let call = PROFILE.call(event);
            requests.retain(|request| !request.is(&call));
            [Step::Answered(call)].into_iter().chain(PROFILE.tool_started(event)).collect()
        }
        _ => PROFILE.usual_steps(event),
    }
}
