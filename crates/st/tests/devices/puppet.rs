//! A stand-in for Claude Code that moves only when the test says so, for the races that a real
//! agent cannot be made to lose. It records its keys and runs the real `st hook`.

use std::cell::Cell;
use std::fs::{self, OpenOptions, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value, json};
use st_core::listing::State;
use st_testkit::{Home, Terminal, wait_for, wait_until};

const SCRIPT: &str = r#"#!/bin/bash
stty raw -echo opost
mkfifo orders
cat </dev/tty >keys &
exec 3<>orders
while [ ! -e keys ]; do sleep 0.01; done
echo ready
while read -r order <&3; do . "./$order"; : >"$order.done"; done
"#;

pub struct Puppet<'home> {
    home: &'home Home,
    pub terminal: Terminal<'home>,
    directory: PathBuf,
    steps: Cell<u32>,
}

impl<'home> Puppet<'home> {
    /// In a terminal called `api`, in the middle of a turn.
    pub fn start(home: &'home Home) -> Self {
        Self::start_in(home, "api", home.project())
    }

    /// Each needs a directory of its own.
    pub fn start_in(home: &'home Home, name: &str, directory: PathBuf) -> Self {
        let program = home.bin().join("claude");
        if fs::read(&program).ok().as_deref() != Some(SCRIPT.as_bytes()) {
            home.write(&program, SCRIPT);
            fs::set_permissions(program, Permissions::from_mode(0o755)).unwrap();
        }
        fs::create_dir_all(&directory).unwrap();
        let flags = ["--name", name, "--size", "100x40", "--cwd", directory.to_str().unwrap()];
        let terminal = home.terminal_with(&flags, &["claude"]);
        terminal.wait_text("ready");
        let puppet = Self { home, terminal, directory, steps: Cell::new(0) };
        puppet.hook("SessionStart", json!({"source": "startup"}));
        puppet.begin_turn();
        puppet
    }

    /// Runs shell commands in the agent's own process.
    pub fn run(&self, commands: &str) {
        let order = self.file(commands);
        let mut orders = OpenOptions::new().write(true).open(self.directory.join("orders"));
        writeln!(orders.as_mut().unwrap(), "{order}").unwrap();
        wait_until(commands, || self.directory.join(format!("{order}.done")).exists());
    }

    fn file(&self, content: &str) -> String {
        let name = format!("step-{}", self.steps.replace(self.steps.get() + 1));
        self.home.write(self.directory.join(&name), content);
        name
    }

    pub fn hook(&self, event: &str, mut fields: Value) {
        fields["hook_event_name"] = event.into();
        let is_first = self.directory == self.home.project();
        fields["session_id"] = if is_first { "session" } else { &self.terminal.id }.into();
        self.run(&format!("st hook claude <{}", self.file(&fields.to_string())));
    }

    pub fn draw(&self, screen: &str) {
        self.run(&format!("cat {}", self.file(&format!("\x1b[H\x1b[2J{screen}"))));
    }

    pub fn begin_turn(&self) {
        self.hook("UserPromptSubmit", json!({"prompt": "go"}));
        self.terminal.wait_state(State::Working);
    }

    pub fn end_turn(&self) {
        self.hook("Stop", json!({}));
        self.terminal.wait_agent("the turn to end", |agent| agent.state != State::Working);
    }

    /// Asks to run `command`, and draws the dialog.
    pub fn ask(&self, command: &str) {
        self.request(command);
        self.draw(&dialog(command));
        self.terminal.wait_agent("the prompt", |agent| {
            agent.prompts.iter().any(|prompt| prompt.detail.as_deref() == Some(command))
        });
    }

    pub fn request(&self, command: &str) {
        let call = json!({"tool_name": "Bash", "tool_input": {"command": command}});
        self.hook("PermissionRequest", call);
    }

    /// Takes the dialog down, and reports that `command` has run.
    pub fn finish(&self, command: &str) {
        self.draw("● Working… (esc to interrupt)\n");
        self.hook("PostToolUse", json!({"tool_name": "Bash", "tool_input": {"command": command}}));
        self.terminal.wait_state(State::Working);
    }

    #[track_caller]
    pub fn wait_keys(&self, expected: &str) {
        wait_for(&format!("the keys {expected:?}"), || {
            let keys = self.home.read(self.directory.join("keys"));
            assert!(expected.starts_with(&keys), "{keys:?} were typed, not {expected:?}");
            (keys == expected).then_some(()).ok_or(keys)
        });
    }

    /// Types a mark behind whatever is on its way, so that a stray key cannot come later.
    #[track_caller]
    pub fn assert_only_keys(&self, expected: &str) {
        self.terminal.key("Tab");
        self.wait_keys(&format!("{expected}\t"));
    }
}

pub fn dialog(command: &str) -> String {
    let [rule, divider] = ["─", "╌"].map(|line| line.repeat(100));
    format!(
        "{rule}\n Bash command\n{divider}\n {command}\n{divider}\n Do you want to proceed?\n ❯ 1. Yes\n   \
         2. Yes, and don't ask again in this project\n   3. Yes, and switch to auto mode\n   4. No\n\n \
         Esc to cancel · Tab to amend\n"
    )
}
