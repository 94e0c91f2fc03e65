//! Pi. Its extension reports every change, in Claude Code's words, and it speaks OSC 7501 too.

mod dialog;
mod payload;
mod prompt_box;

use super::{FirstPrompt, Names, PLAIN, Profile, Variables};
use crate::payload::ToolRole;

pub const PROFILE: Profile = Profile {
    title: "Pi",
    resume: "--session",
    first_prompt: FirstPrompt::Argument,
    variables: VARIABLES,
    read_payload: payload::read,
    dialogs: dialog::READER,
    prompt_box: prompt_box::find,
    programs: &["pi"],
    paths: &["/pi-coding-agent/"],
    apps: &["pi"],
    tools: &[("AskUserQuestion", ToolRole::Question)],
    hooks_name_errors: true,
    steps: |event, _| PROFILE.usual_steps(event),
    ..PLAIN
};

const VARIABLES: Variables = Variables {
    sign: Some("PI_CODING_AGENT"),
    session: Names(
        "PI_CODING_AGENT PI_SESSION_* PI_PROVIDER PI_MODEL PI_REASONING_LEVEL \
         PI_SKIP_VERSION_CHECK AI_AGENT",
    ),
    overrides: Names(""),
    directories: &["/.pi/agent/bin"],
    account: Names("PI_CODING_AGENT_DIR PI_CODING_AGENT_SESSION_DIR"),
    keys: Names(""),
};
