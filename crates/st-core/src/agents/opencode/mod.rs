//! opencode. Its plugin reports every change, in Claude Code's words.

mod dialog;
mod payload;
mod prompt_box;

use super::{FirstPrompt, Names, PLAIN, Profile, Variables};
use crate::payload::ToolRole;

pub const PROFILE: Profile = Profile {
    title: "opencode",
    resume: "--session",
    first_prompt: FirstPrompt::Flag("--prompt"),
    variables: VARIABLES,
    read_payload: payload::read,
    dialogs: dialog::READER,
    prompt_box: prompt_box::find,
    programs: &["opencode"],
    paths: &["/opencode-ai/bin/"],
    services: &["serve", "web"],
    tools: &[("AskUserQuestion", ToolRole::Question), ("apply_patch", ToolRole::Patch)],
    steps: |event, _| PROFILE.usual_steps(event),
    ..PLAIN
};

const VARIABLES: Variables = Variables {
    sign: Some("OPENCODE"),
    session: Names("OPENCODE OPENCODE_PID AGENT"),
    overrides: Names(""),
    directories: &[],
    account: Names("OPENCODE_CONFIG_DIR OPENCODE_CONFIG XDG_CONFIG_HOME XDG_DATA_HOME"),
    keys: Names(""),
};
