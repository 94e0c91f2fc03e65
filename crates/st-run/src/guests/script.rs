//! What the probe needs in order to take an agent through one turn, and to read what it sent.

use serde_json::Value;
use st_gate::Policy;

use super::Files;

pub const PROMPT: &str = "st-probe-prompt";
/// Letters that are nowhere else on screen: an agent may skip a cell that is right already.
pub const REPLY: &str = "ΨΦΞΩΠΛ";
/// The tasks given to a planned subagent and to a built-in one.
pub const PLANNED_TASK: &str = "st-probe-planned-task";
pub const BUILT_IN_TASK: &str = "st-probe-built-in-task";
/// Starts every plant's mark, and the name of every file that one leaves.
pub const MARK: &str = "st-planted-";
/// Starts the line of the survey's output that holds its findings.
pub const FINDINGS_MARK: &str = "st-survey:";

pub fn survey_command() -> String {
    format!("{} run inside survey", st_sandbox::paths::ST)
}

/// A plant is something that a hostile repository, or an inherited home, could hold. One that runs
/// leaves a file in `/tmp`; one that is read puts its mark in a request. None may be loaded.
pub trait Script: Sync {
    fn signs(&self) -> &'static Signs;

    fn planted_project(&self) -> Files;

    /// In place of the guest's own home files.
    fn planted_home(&self, policy: &Policy) -> Files;

    /// The stand-in provider's reply: its content type and body. To `PROMPT` it runs the survey and
    /// starts a built-in subagent and one of the type `subagent`, and after that it says `REPLY`.
    fn answer(&self, path: &str, request: &Value, subagent: &str) -> (&'static str, String);

    /// Whether `request` is a turn of the conversation that began with `task`, and not its title.
    fn is_turn_of(&self, request: &Value, task: &str) -> bool;

    fn asked<'a>(&self, request: &'a Value) -> Asked<'a>;

    /// What the survey printed, if `request` carries that back as a tool's result. Its findings follow
    /// `mark`.
    fn survey_output<'a>(&self, request: &'a Value, mark: &str) -> Option<&'a str>;
}

/// What shows that the agent is where the probe expects it to be.
pub struct Signs {
    /// It draws this when it is ready for a prompt.
    pub ready: &'static str,
    /// A dialog that draws that too also draws this.
    pub dialog: &'static str,
    /// The hook events of one turn, its end last.
    pub events: &'static [&'static str],
    /// Where it looks for an organisation's settings, which outrank the plan.
    pub managed: &'static str,
}

pub struct Asked<'a> {
    pub model: &'a str,
    pub max_output_tokens: Option<u64>,
    pub tools: Vec<&'a str>,
}
