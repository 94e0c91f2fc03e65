//! A tracker with a made-up clock, processes and screen, which notes what a person would be shown.

use std::time::Duration;

use serde_json::{Value, json};
use st_core::agent::AgentKind;
use st_core::hook::{HookMessage, extract};
use st_core::ids::{Process, ProcessId, TerminalId};
use st_core::listing::{Agent, State};
use st_core::signal::{Key, Signal};
use st_core::time::Moment;
use st_core::tracker::{Effect, News, Observation, Tracker};

pub const SHELL_PID: u32 = 10;
pub const AGENT_PID: u32 = 20;

pub struct Simulation {
    pub tracker: Tracker,
    pub kind: AgentKind,
    /// The agent and the processes above it.
    pub ancestors: Vec<Process>,
    pub screen: String,
    pub now: Moment,
    /// Each thing that the listing said, in order.
    shown: Vec<String>,
    news: Vec<String>,
}

pub fn terminal() -> TerminalId {
    "k3f9".parse().unwrap()
}

pub fn process(pid: u32, parent: u32, command: &str) -> Process {
    let argv: Vec<String> = command.split(' ').map(Into::into).collect();
    Process { id: ProcessId { pid, start: pid.into() }, parent, name: argv[0].clone(), argv }
}

pub fn moment(ms: u64) -> Moment {
    Moment::default().plus(Duration::from_secs(1000) + Duration::from_millis(ms))
}

impl Simulation {
    /// The agent runs in a window that is not st's.
    pub fn elsewhere(kind: AgentKind) -> Self {
        Self {
            tracker: Tracker::default(),
            kind,
            ancestors: vec![
                process(AGENT_PID, SHELL_PID, kind.name()),
                process(SHELL_PID, 1, "bash"),
            ],
            screen: String::new(),
            now: moment(0),
            shown: Vec::new(),
            news: Vec::new(),
        }
    }

    /// An st terminal with only a shell in it.
    pub fn shell(kind: AgentKind) -> Self {
        let mut sim = Self::elsewhere(kind);
        sim.observe(Observation::TerminalOpened {
            terminal: terminal(),
            root: sim.ancestors[1].id,
        });
        sim
    }

    /// The agent was started from the shell of an st terminal.
    pub fn in_terminal(kind: AgentKind) -> Self {
        let mut sim = Self::shell(kind);
        sim.scan(&[]);
        sim
    }

    /// Tells of the terminal's processes, with `below` under the agent.
    pub fn scan(&mut self, below: &[Process]) {
        let tree = self.ancestors.iter().rev().chain(below).cloned().collect();
        self.observe(Observation::Processes { terminal: terminal(), tree });
    }

    pub fn agent(&self) -> Option<Agent> {
        self.tracker.agent(&terminal()).or_else(|| Some(self.tracker.elsewhere().pop()?.agent))
    }

    pub fn state(&self) -> State {
        self.agent().unwrap().state
    }

    /// What the listing has said since this was last called.
    pub fn shown(&mut self) -> String {
        let last = self.shown.last().cloned();
        std::mem::replace(&mut self.shown, last.into_iter().collect()).join(" > ")
    }

    /// Every announcement so far.
    pub fn news(&self) -> String {
        self.news.join(" ")
    }

    /// Something that happens now, a moment after the last thing.
    pub fn observe(&mut self, observation: Observation) {
        self.apply(observation, self.now);
        self.wait(20);
    }

    pub fn apply(&mut self, observation: Observation, at: Moment) {
        let effects = self.tracker.apply(observation, at);
        let described = self.agent().map_or("gone".into(), describe);
        if self.shown.last() != Some(&described) && !(self.shown.is_empty() && described == "gone")
        {
            self.shown.push(described);
        }
        for effect in effects {
            match effect {
                Effect::ReadScreen { terminal } => {
                    self.apply(
                        Observation::Screen { terminal, text: self.screen.clone() },
                        self.now,
                    );
                }
                Effect::FindSession { .. } => {}
                Effect::Announce(announcement) => self.news.push(match announcement.news {
                    News::Waiting(_) => "waiting".into(),
                    News::Done => "done".into(),
                    News::Failed => format!("failed:{}", announcement.agent.error.unwrap()),
                    other => panic!("the tracker announced {other:?}"),
                }),
            }
        }
    }

    pub fn wait(&mut self, ms: u64) {
        self.wait_until(self.now.plus(Duration::from_millis(ms)));
    }

    pub fn wait_until(&mut self, end: Moment) {
        while let Some(due) = self.tracker.next_deadline().filter(|due| *due <= end) {
            self.now = self.now.max(due);
            self.apply(Observation::Tick, self.now);
        }
        self.now = self.now.max(end);
    }

    /// A hook that the agent runs through `sh -c`.
    pub fn message(&self, payload: &Value, ancestors: &[Process], at: Moment) -> HookMessage {
        let event = extract(self.kind, payload.to_string().as_bytes()).unwrap();
        let shell = process(900, ancestors[0].id.pid, "/bin/sh -c hook");
        HookMessage::new(self.kind, event, at, Some(terminal()), [&[shell], ancestors].concat())
    }

    pub fn hook_under(&mut self, ancestors: &[Process], name: &str, mut fields: Value) {
        fields["hook_event_name"] = name.into();
        if fields["session_id"].is_null() {
            fields["session_id"] = format!("session-{}", ancestors[0].id.pid).into();
        }
        self.observe(Observation::Hook(self.message(&fields, ancestors, self.now)));
    }

    pub fn hook_with(&mut self, name: &str, fields: Value) {
        self.hook_under(&self.ancestors.clone(), name, fields);
    }

    pub fn hook(&mut self, name: &str) {
        self.hook_with(name, json!({}));
    }

    /// The two hooks before a shell command's dialog.
    pub fn ask(&mut self, command: &str) {
        let mut call = json!({"tool_name": "Bash", "tool_input": {"command": command}});
        let request = call.clone();
        call["tool_use_id"] = command.into();
        self.hook_with("PreToolUse", call);
        self.hook_with("PermissionRequest", request);
    }

    pub fn signal(&mut self, signal: Signal) {
        self.observe(Observation::Signal { terminal: terminal(), signal });
    }

    pub fn report(&mut self, body: &str) {
        self.signal(Signal::Status { body: body.into() });
    }

    pub fn title(&mut self, text: &str) {
        self.signal(Signal::Title { text: text.into() });
    }

    pub fn key(&mut self, key: Key) {
        self.signal(Signal::Key { key });
    }

    pub fn kill(&mut self) {
        self.observe(Observation::ProcessEnded(self.ancestors[0].id));
    }
}

/// Such as `waiting(touch a)`, `working[Explore: Find it]`, `done+1` with a background command, or
/// `idle?` when stale.
fn describe(agent: Agent) -> String {
    let mut text = agent.state.name().to_owned();
    let asked = agent.prompt.map(|prompt| prompt.detail.unwrap_or_default());
    text.extend(asked.or(agent.error).map(|note| format!("({})", note.trim().replace('\n', " "))));
    text.extend(agent.subagents.into_iter().map(|subagent| {
        format!(
            "[{}: {}]",
            subagent.kind.unwrap_or_default(),
            subagent.description.unwrap_or_default()
        )
    }));
    text.extend((agent.background > 0).then(|| format!("+{}", agent.background)));
    text.extend(agent.stale.then_some('?'));
    text
}
