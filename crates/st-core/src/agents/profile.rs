//! What a profile says.

use super::{Names, Notes, Variables};
use crate::evidence::{Activity, Step};
use crate::payload::{HookEvent, Object, ToolRole};
use crate::screen::DialogReader;
use crate::screen::page::Page;
use crate::screen::prompt_box::DrawnBox;

/// All that `st` knows of one agent, apart from how its hooks are installed.
pub struct Profile {
    /// The name its makers use.
    pub(crate) title: &'static str,
    /// The argument that, before a session's id, opens that conversation again.
    pub resume: &'static str,
    pub first_prompt: FirstPrompt,
    pub variables: Variables,
    /// What may leave of a hook's payload; `None` if that names no event.
    pub(crate) read_payload: fn(&Object) -> Option<HookEvent>,
    pub(crate) dialogs: DialogReader,
    /// Finds its lowest prompt box, whether or not that has the keyboard.
    pub(crate) prompt_box: fn(&Page) -> Option<DrawnBox>,
    /// File names of its program, less any extension or version.
    pub(crate) programs: &'static [&'static str],
    /// Parts of a path that only its program has, whatever the file is called.
    pub(crate) paths: &'static [&'static str],
    /// First arguments that make the program a server for many sessions.
    pub(crate) services: &'static [&'static str],
    /// Its `app` in OSC 7501.
    pub(crate) apps: &'static [&'static str],
    pub(crate) tools: &'static [(&'static str, ToolRole)],
    /// An event that ends a turn but is no hook's, and comes for its other sessions too.
    pub(crate) notify_event: Option<&'static str>,
    /// Some answer, interrupt or error fires no hook.
    pub(crate) hooks_have_gaps: bool,
    /// A hook names the kind of an error that OSC 7501 reports.
    pub(crate) hooks_name_errors: bool,
    /// OSC 7501 says `working` for as long as a subagent runs.
    pub(crate) status_covers_background: bool,
    /// Where OSC 7501 tells of background commands: how.
    pub(crate) commands_in_status: Option<CommandsInStatus>,
    /// Where only its screen does: how many it shows.
    pub(crate) commands_on_screen: Option<fn(&str) -> u32>,
    /// How soon another hook confirms a `Stop`, unless one of the user's own hooks overruled it.
    pub(crate) confirms_stop_within_ms: Option<u64>,
    /// How long after background work ends it may start a turn to read the result.
    pub(crate) wakes_within_ms: u64,
    /// What its window title says that it is doing.
    pub(crate) activity_in_title: fn(&str) -> Option<Activity>,
    /// Whether a title says that something is asked, where that need not stop the turn.
    pub(crate) title_asks: fn(&str) -> bool,
    /// Lowercase phrases near the foot of its screen: in a dialog, during a turn, after an interrupt.
    pub(crate) dialog_phrases: &'static [&'static str],
    pub(crate) busy_phrases: &'static [&'static str],
    pub(crate) interrupted_phrases: &'static [&'static str],
    /// Where nothing else tells of some endings: whether its screen says that nothing runs.
    pub(crate) rests_on_screen: Option<fn(&str) -> bool>,
    /// The error that its screen shows for the latest turn.
    pub(crate) error_on_screen: Option<fn(&str) -> Option<String>>,
    /// Nothing else tells a failed turn from a finished one.
    pub(crate) fails_only_on_screen: bool,
    /// What a hook event means.
    pub(crate) steps: fn(&HookEvent, &mut Notes) -> Vec<Step>,
}

/// How it is given a prompt to begin with, and still stays open afterwards.
#[derive(Clone, Copy)]
pub enum FirstPrompt {
    /// After `--`.
    Argument,
    /// As this flag's value.
    Flag(&'static str),
    Typed,
}

pub(crate) struct CommandsInStatus {
    /// Whether the record with this id stands for a command, and not for an agent.
    pub(crate) is_command: fn(&str) -> bool,
    /// Whether `working` with this message means that the turn is over and commands still run.
    pub(crate) is_all_that_runs: fn(&str) -> bool,
}

/// Any other program, known only by what it reports in OSC 7501.
pub(crate) const PLAIN: Profile = Profile {
    title: "",
    resume: "",
    first_prompt: FirstPrompt::Typed,
    variables: Variables {
        sign: None,
        session: Names(""),
        overrides: Names(""),
        directories: &[],
        account: Names(""),
        keys: Names(""),
    },
    read_payload: |_| None,
    dialogs: DialogReader { is_open: |_| false, find: |_| None },
    prompt_box: |_| None,
    programs: &[],
    paths: &[],
    services: &[],
    apps: &[],
    tools: &[],
    notify_event: None,
    hooks_have_gaps: false,
    hooks_name_errors: false,
    status_covers_background: false,
    commands_in_status: None,
    commands_on_screen: None,
    confirms_stop_within_ms: None,
    wakes_within_ms: 0,
    activity_in_title: |_| None,
    title_asks: |_| false,
    dialog_phrases: &[],
    busy_phrases: &[],
    interrupted_phrases: &[],
    rests_on_screen: None,
    error_on_screen: None,
    fails_only_on_screen: false,
    steps: |_, _| Vec::new(),
};
