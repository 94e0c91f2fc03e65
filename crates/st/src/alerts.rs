//! Ringing a window's bell, and having its terminal show a notification, when an agent needs someone.

use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use st_core::ids::TerminalId;
use st_core::text::{one_line, prefix};
use st_daemon::config::{Config, Notification};
use st_daemon::control::{Answers, Request};
use st_daemon::devices::alerts::Heard;
use st_os::dirs::Dirs;
use st_os::mailbox::Mailbox;

/// While no daemon runs, one is looked for this often. A window starts none.
const RETRY: Duration = Duration::from_secs(1);
/// While a window takes no output, alerts beyond these are dropped.
const MAX_UNSENT: usize = 16;
/// Longer texts are cut.
const MAX_TITLE: usize = 120;
const MAX_BODY: usize = 240;
/// How long tmux is asked to pass a pane's notification on.
const PASSTHROUGH_SECONDS: &str = "2";

/// A terminal, and the machine that it is on if that is not this one.
pub type Shown = (Option<String>, TerminalId);

pub struct Alerts {
    /// What is to be written to the window.
    pub unsent: Mailbox<String>,
    shown: Arc<Mutex<Option<Shown>>>,
}

impl Alerts {
    pub fn listen(dirs: &Dirs) -> Result<Self> {
        let (unsent, shown) = (Mailbox::new()?, Arc::default());
        let (dirs, in_view, window) = (dirs.clone(), Arc::clone(&shown), unsent.clone());
        std::thread::Builder::new().spawn(move || {
            st_os::signal::leave_to_main_thread();
            loop {
                let _ = pass_on(&dirs, &in_view, &window);
                std::thread::sleep(RETRY);
            }
        })?;
        Ok(Self { unsent, shown })
    }

    /// The terminal that the window shows needs no alert.
    pub fn set_shown(&self, shown: Option<Shown>) {
        *self.shown.lock().unwrap_or_else(PoisonError::into_inner) = shown;
    }
}

fn pass_on(dirs: &Dirs, shown: &Mutex<Option<Shown>>, window: &Mailbox<String>) -> Result<()> {
    let mut answers = Answers::if_running(dirs, &Request::Alerts)?;
    loop {
        let Heard { machine, alert } = answers.next(None)?;
        let about = alert.terminal.map(|terminal| (machine.clone(), terminal));
        let is_shown =
            about.is_some() && about == *shown.lock().unwrap_or_else(PoisonError::into_inner);
        let config = Config::load().unwrap_or_default();
        let is_wanted = config.alerts && config.alert_on.contains(&alert.kind.chosen_as());
        if is_wanted && !is_shown && window.unread() < MAX_UNSENT {
            let title = machine.map(|it| it + ":").unwrap_or_default() + &alert.title;
            let bell = if config.alert_bell { "\x07" } else { "" };
            let shown = notification(config.alert_notification, &title, &alert.body);
            window.post(shown + bell);
        }
    }
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

fn notification(style: Notification, title: &str, body: &str) -> String {
    // GNU screen would cut the sequence short and print the rest.
    if style == Notification::Off || !variable("STY").is_empty() {
        return String::new();
    }
    let own = variable("TERM");
    let in_tmux =
        !variable("TMUX").is_empty() || own.starts_with("tmux") || own.starts_with("screen");
    let terminal = in_tmux.then(open_tmux).flatten().unwrap_or(own);
    let style = match style {
        Notification::Auto if terminal.contains("kitty") => Notification::Osc99,
        Notification::Auto
            if ["foot", "rxvt", "ghostty"].iter().any(|name| terminal.contains(name))
                || ["VTE_VERSION", "KONSOLE_VERSION"].iter().any(|it| !variable(it).is_empty()) =>
        {
            Notification::Osc777
        }
        chosen => chosen,
    };
    let sequence = sequence(style, title, body);
    match in_tmux {
        true => format!("\x1bPtmux;{}\x1b\\", sequence.replace('\x1b', "\x1b\x1b")),
        false => sequence,
    }
}

fn sequence(style: Notification, title: &str, body: &str) -> String {
    let text = |text: &str, limit| prefix(&one_line(text), limit).to_owned();
    let (title, body) = (text(title, MAX_TITLE), text(body, MAX_BODY));
    match style {
        Notification::Osc99 => {
            format!("\x1b]99;i=st:d=0;{title}\x1b\\\x1b]99;i=st:p=body;{body}\x1b\\")
        }
        Notification::Osc777 => {
            let [title, body] = [title, body].map(|text| text.replace(';', "；"));
            format!(
                "\x1b]777;notify;{};{}\x1b\\",
                prefix(&title, MAX_TITLE),
                prefix(&body, MAX_BODY)
            )
        }
        // A text that began with a number would be one of ConEmu's commands.
        _ => format!("\x1b]9;st: {title}: {body}\x1b\\"),
    }
}

/// Gives the `TERM` of the terminal around this pane's tmux. Since 3.3 tmux drops what a pane asks
/// it to pass on, so it is told not to, for this pane and for a moment. It undoes that by itself.
fn open_tmux() -> Option<String> {
    let pane = variable("TMUX_PANE");
    pane.strip_prefix('%')?.parse::<u32>().ok()?;
    let tmux = |arguments: &[&str]| {
        let output = Command::new("tmux").args(arguments).stdin(Stdio::null()).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    let set_for_pane = tmux(&["show-options", "-pqv", "-t", &pane, "allow-passthrough"]);
    if set_for_pane.is_some_and(|value| value.is_empty()) {
        let undo = format!("set-option -pqu -t {pane} allow-passthrough");
        let later = ["run-shell", "-bC", "-d", PASSTHROUGH_SECONDS, &undo, ";"];
        let allow = |value| ["set-option", "-p", "-t", pane.as_str(), "allow-passthrough", value];
        // 3.3 knows only `on`, which covers the panes in view.
        let _ = tmux(&[&later[..], &allow("all")].concat()).or_else(|| tmux(&allow("on")));
    }
    tmux(&["display-message", "-p", "-t", &pane, "#{client_termname}"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_text_ends_its_sequence_or_outgrows_its_limit() {
        let text = "\x1b\\\x07\u{9c};é".repeat(200);
        for style in [Notification::Osc9, Notification::Osc99, Notification::Osc777] {
            let (plain, hostile) = (sequence(style, "a", "b"), sequence(style, &text, &text));
            let controls = |text: &str| text.matches(char::is_control).count();
            assert_eq!(controls(&hostile), controls(&plain));
            assert!(hostile.len() < 480);
        }
    }
}
