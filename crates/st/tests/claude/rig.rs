//! A home with Claude Code in manual mode and its hooks, and the steps that many tests share.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use st_core::agent::AgentKind;
use st_core::listing::{Prompt, State};
use st_testkit::{Agent, Home, Provider, Reply, Terminal, wait_for, wait_until};

pub struct Rig {
    pub home: Home,
    pub provider: Provider,
    /// Where its states between hooks come from: `status`, `title` or `screen`.
    pub voice: &'static str,
}

/// A command that needs approval, and then runs until the test lets it end.
pub const SLOW_TOOL: &str = "slow-tool";

impl Rig {
    pub fn newest() -> Self {
        Self::unhooked(Agent::CLAUDE, "status").hooked()
    }

    /// 2.1.250, which has a title and no status sequence.
    pub fn old() -> Self {
        Self::unhooked(Agent::CLAUDE_OLD, "title").hooked()
    }

    /// Told to report nothing to its terminal.
    pub fn silent() -> Self {
        let rig = Self::unhooked(Agent::CLAUDE, "screen").hooked();
        rig.home.set_env("CLAUDE_CODE_DISABLE_TERMINAL_TITLE", "1");
        rig
    }

    pub fn unhooked(agent: Agent, voice: &'static str) -> Self {
        let (home, provider) = (Home::new(), Provider::start());
        home.add_agent(agent.in_manual_mode(), &provider);
        home.script(SLOW_TOOL, "touch started; until [ -e finish ]; do sleep 0.05; done");
        Self { home, provider, voice }
    }

    fn hooked(self) -> Self {
        self.home.st(&["hooks", "install", "claude"]).ok();
        self
    }

    pub fn start(&self) -> Terminal<'_> {
        self.start_as(&["claude"])
    }

    /// Waits until it is at its input and its first hook has come.
    pub fn start_as(&self, command: &[&str]) -> Terminal<'_> {
        let claude = self.home.terminal(command);
        claude.wait_text(Agent::CLAUDE.ready);
        claude.wait_agent("a session", |agent| agent.hooked && agent.state == State::Idle);
        claude
    }

    /// Submits `prompt`, to which the model answers with `replies`.
    pub fn turn(&self, claude: &Terminal, prompt: &str, replies: impl IntoIterator<Item = Reply>) {
        self.provider.on(prompt, replies);
        claude.submit(prompt);
    }

    pub fn has_file(&self, name: &str) -> bool {
        self.home.project().join(name).exists()
    }

    pub fn wait_file(&self, name: &str) {
        wait_until(&format!("the file {name}"), || self.has_file(name));
    }

    pub fn finish_slow_tool(&self) {
        self.home.write("project/finish", "");
    }

    /// Starts `st events`, and waits until it listens.
    pub fn events(&self, claude: &Terminal) -> Events {
        let path = self.home.root().join("events");
        let mut command = self.home.command("st");
        let child = command.arg("events").stdout(File::create(&path).unwrap()).spawn().unwrap();
        wait_until("st events to tell of a new terminal", || {
            self.home.terminal(&["true"]);
            fs::metadata(&path).unwrap().len() > 0
        });
        Events { child, path, terminal: claude.id.clone() }
    }
}

pub struct Events {
    child: Child,
    path: PathBuf,
    terminal: String,
}

impl Events {
    pub fn text(&self) -> String {
        fs::read_to_string(&self.path).unwrap()
    }

    fn states(&self) -> Vec<String> {
        let text = self.text();
        let lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let mut states: Vec<String> = lines
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|event| event["terminal"] == self.terminal.as_str())
            .map(|event| event["state"].as_str().unwrap_or("gone").into())
            .collect();
        states.dedup();
        states
    }

    /// Checks that these, and no other states, were told.
    #[track_caller]
    pub fn told(&self, expected: &str) {
        let told = wait_for(expected, || {
            let told = self.states().join(" ");
            if told != expected && expected.starts_with(&told) { Err(told) } else { Ok(told) }
        });
        assert_eq!(told, expected);
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Waits until st lists a prompt about `detail` and its dialog is drawn.
#[track_caller]
pub fn wait_dialog(claude: &Terminal, detail: &str) -> Prompt {
    let is_it = |prompt: &Prompt| prompt.detail.as_deref().is_some_and(|it| it.contains(detail));
    let agent = claude.wait_agent(detail, |agent| agent.prompt.as_ref().is_some_and(is_it));
    assert_eq!(agent.state, State::Waiting);
    claude.wait_screen("a dialog", |screen| st_core::dialog::is_open(AgentKind::Claude, screen));
    agent.prompt.unwrap()
}

/// Its choices may have been listed since, as they are read from the screen after the hook.
#[track_caller]
pub fn assert_still_asks(claude: &Terminal, prompt: Prompt) {
    let now = claude.listed().agent.unwrap().prompt.unwrap();
    let choices = if prompt.choices.is_empty() { now.choices.clone() } else { prompt.choices };
    assert_eq!(now, Prompt { choices, ..prompt });
}

/// Presses the digit of the dialog's choice that begins with `label`.
#[track_caller]
pub fn choose(claude: &Terminal, label: &str) {
    let screen = claude.wait_text(&format!(". {label}"));
    let end = screen.rfind(&format!(". {label}")).unwrap();
    claude.key(&screen[end - 1..end]);
}

pub fn question(text: &str) -> Reply {
    let options = ["Red", "Blue"].map(|label| json!({"label": label, "description": "A colour"}));
    let question =
        json!({"question": text, "header": "Colour", "multiSelect": false, "options": options});
    Reply::tool("AskUserQuestion", json!({"questions": [question]}))
}

pub fn kill(pid: u32) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL).unwrap();
}
