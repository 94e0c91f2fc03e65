//! What `st ls --json` prints and the phone shows. Fields may be added, never renamed.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::agent::AgentKind;
use crate::ids::TerminalId;
use crate::review::Checkout;
use crate::run::Run;
use crate::time::Timestamp;
use crate::usage::{AgentUsage, SubscriptionUsage};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct Listing {
    /// Those waiting for a person come first, longest wait first.
    pub terminals: Vec<Terminal>,
    pub elsewhere: Vec<Elsewhere>,
    pub notices: Vec<String>,
    /// One for each terminal that has a `run_id` or a `budget_id`.
    #[serde(default)]
    pub runs: Vec<Run>,
    /// Terminals that a reboot or a crash took, which `st restore` opens again.
    #[serde(default)]
    pub restorable: Vec<Restorable>,
    /// Those that agents have reported on, and that have a window still running.
    #[serde(default)]
    pub subscriptions: Vec<SubscriptionUsage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Restorable {
    pub id: TerminalId,
    pub name: String,
    pub cwd: String,
    pub command: Vec<String>,
    pub started: Timestamp,
    /// The agent that ran in it.
    pub agent: Option<AgentKind>,
    /// That agent's conversation.
    pub session_id: Option<String>,
    /// The budget that it goes on under.
    #[serde(default)]
    pub budget_id: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Terminal {
    pub id: TerminalId,
    pub name: String,
    pub pid: u32,
    pub cwd: String,
    pub command: Vec<String>,
    pub started: Timestamp,
    /// Null while the program lives; 128 + N after signal N.
    pub exit_code: Option<i32>,
    /// The contained run that this terminal shows.
    pub run_id: Option<String>,
    /// Its budget, if it has one and no sandbox.
    #[serde(default)]
    pub budget_id: Option<String>,
    pub agent: Option<Agent>,
    /// Null outside a git repository, in a contained run, and until it is first counted.
    #[serde(default)]
    pub git: Option<Checkout>,
}

/// An agent that runs in no `st` terminal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Elsewhere {
    pub pid: u32,
    pub cwd: Option<String>,
    pub agent: Agent,
    /// Null unless it runs in a tmux pane.
    #[serde(default)]
    #[ts(optional = nullable)]
    pub pane: Option<TmuxPane>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct TmuxPane {
    /// Such as `%3`.
    pub id: String,
    /// Its server's.
    pub socket: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Agent {
    /// An `AgentKind` name, or the `app` of any other program that reports its status.
    pub kind: String,
    pub hooked: bool,
    pub state: State,
    pub since: Timestamp,
    /// What set the state, such as `hook:Stop`.
    pub evidence: String,
    /// The state may have changed in a way that `st` cannot see.
    pub stale: bool,
    pub session_id: Option<String>,
    /// The kind of error, when `failed`.
    pub error: Option<String>,
    /// What the agent's screen says of that error, where `st` can read it.
    #[serde(default)]
    pub error_message: Option<String>,
    /// The prompt on screen, when `waiting`.
    pub prompt: Option<Prompt>,
    /// Every open prompt, `prompt` first.
    pub prompts: Vec<Prompt>,
    pub subagents: Vec<Subagent>,
    pub tasks: Vec<Task>,
    /// How many commands it has running in the background.
    #[serde(default)]
    pub background: u32,
    /// Codex only.
    pub last_reply: Option<String>,
    /// Null until its transcript has been read, and while the user has turned reading off.
    #[serde(default)]
    pub usage: Option<AgentUsage>,
}

impl Agent {
    /// One that nothing has been heard from.
    pub fn unheard(kind: AgentKind, since: Timestamp) -> Self {
        Self {
            kind: kind.name().into(),
            hooked: false,
            state: State::Unknown,
            since,
            evidence: String::new(),
            stale: false,
            session_id: None,
            error: None,
            error_message: None,
            prompt: None,
            prompts: Vec::new(),
            subagents: Vec::new(),
            tasks: Vec::new(),
            background: 0,
            last_reply: None,
            usage: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Working,
    Waiting,
    Done,
    Failed,
    Idle,
    Unknown,
}

impl State {
    pub const ALL: [Self; 6] =
        [Self::Working, Self::Waiting, Self::Done, Self::Failed, Self::Idle, Self::Unknown];

    pub fn name(self) -> &'static str {
        match self {
            Self::Working => "working",
            Self::Waiting => "waiting",
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Idle => "idle",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Prompt {
    /// Never reused, so that an answer cannot land on a later prompt.
    pub id: String,
    pub kind: PromptKind,
    pub tool: Option<String>,
    /// The command, file path, URL, plan or question.
    pub detail: Option<String>,
    /// `detail` is only the start of what was asked.
    pub cut: bool,
    /// Where the command is to run, if its agent says. It may be relative to the agent's own.
    #[serde(default)]
    pub directory: Option<String>,
    /// Those of a patch's files that it deletes.
    #[serde(default)]
    pub deletes: Vec<String>,
    /// What `st answer` can pick. Empty where the prompt cannot be answered from outside.
    #[serde(default)]
    #[ts(as = "Option<Vec<PromptChoice>>", optional)]
    pub choices: Vec<PromptChoice>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct PromptChoice {
    pub number: u32,
    pub label: String,
    pub effect: Effect,
    /// It needs a text.
    pub text: bool,
    /// It is a box, of which several can be ticked.
    pub tick: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Allows this once.
    Allow,
    /// Allows this and more: always, for the session, or by switching mode.
    AllowMore,
    Deny,
    /// An answer to a question, or anything else.
    Other,
    /// Cannot be picked from a device: open the terminal.
    Terminal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum PromptKind {
    Permission,
    Question,
    Plan,
    Limit,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Subagent {
    pub id: String,
    pub kind: Option<String>,
    pub description: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Task {
    pub id: String,
    pub subject: String,
    pub done: bool,
}
