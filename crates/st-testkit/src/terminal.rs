//! An `st` terminal, driven through the commands that a script would use.

use st_core::dialog::{self, Basis, Choice, Reading, Step};
use st_core::listing::{self, Prompt, State};
use st_term::client::Client;
use st_term::protocol::{Event, Request, Typing};

use crate::{Home, wait_for};

pub struct Terminal<'home> {
    home: &'home Home,
    pub id: String,
}

impl Home {
    /// `st new -d`, 100 by 40.
    #[track_caller]
    pub fn terminal(&self, command: &[&str]) -> Terminal<'_> {
        self.terminal_with(&["--size", "100x40"], command)
    }

    #[track_caller]
    pub fn terminal_with(&self, flags: &[&str], command: &[&str]) -> Terminal<'_> {
        command.iter().take(1).for_each(|program| self.needs_program(program.as_ref()));
        let id = self.st(&[&["new", "-d"], flags, &["--"], command].concat()).ok();
        self.terminal_with_id(id.trim())
    }

    pub fn terminal_with_id(&self, id: &str) -> Terminal<'_> {
        Terminal { home: self, id: id.into() }
    }
}

impl Terminal<'_> {
    /// Types `text` and nothing else.
    #[track_caller]
    pub fn send(&self, text: &str) {
        self.home.st(&["send", &self.id, "--", text]).ok();
    }

    /// Types `text` and submits it.
    #[track_caller]
    pub fn submit(&self, text: &str) {
        self.home.st(&["send", &self.id, "--enter", "--", text]).ok();
    }

    /// Presses a key by its `st send --key` name.
    #[track_caller]
    pub fn key(&self, key: &str) {
        self.home.st(&["send", &self.id, "--key", key]).ok();
    }

    #[track_caller]
    pub fn screen(&self) -> String {
        self.home.st(&["read", &self.id]).ok()
    }

    /// This terminal's row of `st ls --json`.
    #[track_caller]
    pub fn listed(&self) -> listing::Terminal {
        self.home.wait_listing("the terminal to be listed", |listing| {
            listing.terminals.iter().find(|listed| listed.id.as_str() == self.id).cloned()
        })
    }

    #[track_caller]
    pub fn wait_screen(&self, what: &str, mut holds: impl FnMut(&str) -> bool) -> String {
        wait_for(what, || {
            let screen = self.screen();
            if holds(&screen) { Ok(screen) } else { Err(screen) }
        })
    }

    #[track_caller]
    pub fn wait_text(&self, text: &str) -> String {
        self.wait_screen(&format!("{text:?} on screen"), |screen| screen.contains(text))
    }

    /// Lists until `find` gives something for this terminal. A failure shows its row and screen.
    #[track_caller]
    pub fn wait_listed<T>(
        &self,
        what: &str,
        mut find: impl FnMut(&listing::Terminal) -> Option<T>,
    ) -> T {
        let start = std::time::Instant::now();
        wait_for(what, || {
            let listed = self.listed();
            find(&listed).ok_or_else(|| {
                // Reading the screen takes a process, so only a wait that is running out does.
                let late = start.elapsed() > crate::wait::deadline() * 9 / 10;
                format!("{listed:#?}\n{}", if late { self.screen() } else { String::new() })
            })
        })
    }

    #[track_caller]
    pub fn wait_agent(
        &self,
        what: &str,
        mut holds: impl FnMut(&listing::Agent) -> bool,
    ) -> listing::Agent {
        self.wait_listed(what, |listed| listed.agent.clone().filter(|agent| holds(agent)))
    }

    #[track_caller]
    pub fn wait_state(&self, state: State) -> listing::Agent {
        self.wait_agent(&format!("the state {}", state.name()), |agent| agent.state == state)
    }

    /// Waits for the dialog of an open prompt, as a phone does.
    #[track_caller]
    pub fn wait_dialog(&self) -> (Prompt, Reading) {
        self.wait_listed("a dialog whose choices can be read", |listed| {
            let agent = listed.agent.as_ref().filter(|agent| !agent.prompts.is_empty())?;
            let reading = dialog::read(agent.kind.parse().ok()?, &agent.prompts, &self.screen())
                .filter(|reading| reading.basis == Basis::Prompt)?;
            let prompt = agent.prompts.iter().find(|prompt| prompt.id == reading.prompt)?;
            Some((prompt.clone(), reading))
        })
    }

    /// Types the keys of a choice that is one step away.
    #[track_caller]
    pub fn choose(&self, choice: &Choice) {
        assert!(choice.step == Step::Makes && !choice.keys.is_empty(), "{choice:?}");
        crate::wait::until_a_dialog_listens();
        let (moves, keys): (Vec<_>, _) =
            choice.keys.iter().cloned().partition(|key| key.starts_with('\x1b'));
        let typing = Typing { text: moves.concat(), keys, ..Typing::default() };
        assert_eq!(self.holder().ask(&Request::Type(typing)).unwrap(), Event::Done);
    }

    /// A connection of the test's own to the terminal's holder.
    #[track_caller]
    pub fn holder(&self) -> Client {
        Client::connect(&self.home.dirs(), &self.listed().id).unwrap()
    }

    #[track_caller]
    pub fn wait_exit(&self) -> i32 {
        self.wait_listed("the program to exit", |listed| listed.exit_code)
    }
}
