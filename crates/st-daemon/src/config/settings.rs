//! Each setting: its key, its default, and what it may be.

use std::time::Duration;

use st_core::summary::Summary;
use st_core::wire::PushKind;
use st_term::attach::Mode;
use st_term::keys::KeyPress;
use st_term::size::Size;
use toml_edit::Item;

const VERSION: i64 = 1;
const MAX_HOLD_SECONDS: u64 = 3600;
const EVERY_KIND: [PushKind; 3] = [PushKind::Waiting, PushKind::Done, PushKind::Failed];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Config {
    /// Whether st may open agents' transcripts.
    pub read_conversations: bool,
    pub detach_key: u8,
    pub attach_mode: Mode,
    pub alerts: bool,
    pub alert_bell: bool,
    pub alert_notification: Notification,
    pub alert_on: Vec<PushKind>,
    /// Someone counts as being at a terminal for this long after a key.
    pub notification_hold: Duration,
    /// What notifiers and the desktop are told of. A phone chooses for itself.
    pub notify_on: Vec<PushKind>,
    /// What `st new` runs when it is given no command. Empty for the user's shell.
    pub new_command: Vec<String>,
    pub new_size: Option<Size>,
    pub machine_name: Option<String>,
    pub status_format: Option<String>,
    pub top_mouse: bool,
}

/// The escape sequence that makes a terminal show a notification.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notification {
    Auto,
    Off,
    Osc9,
    Osc99,
    Osc777,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            read_conversations: true,
            // Ctrl-\, which no agent uses.
            detach_key: 0x1c,
            attach_mode: Mode::Lent,
            alerts: true,
            alert_bell: true,
            alert_notification: Notification::Auto,
            alert_on: EVERY_KIND.into(),
            notification_hold: Duration::from_secs(10),
            notify_on: EVERY_KIND.into(),
            new_command: Vec::new(),
            new_size: None,
            machine_name: None,
            status_format: None,
            top_mouse: true,
        }
    }
}

/// Takes a setting's value, or says what it must be.
type Setter = fn(&mut Config, &Item) -> Result<(), &'static str>;

pub const SETTINGS: &[(&str, Setter)] = &[
    ("version", |_, value| match value.as_integer() {
        Some(VERSION) => Ok(()),
        _ => Err("1, unless a newer st is to read this file"),
    }),
    ("attach.detach_key", |config, value| {
        let key = value.as_str().and_then(|key| key.parse().ok()).and_then(KeyPress::control_byte);
        let key = key.filter(|byte| !b"\t\n\r\x1b".contains(byte));
        set(&mut config.detach_key, key, "a control key such as 'C-q', and not Enter, Tab or Esc")
    }),
    ("attach.mode", |config, value| {
        let mode = one_of(value, &[("lent", Mode::Lent), ("streamed", Mode::Streamed)]);
        set(&mut config.attach_mode, mode, "'lent' or 'streamed'")
    }),
    ("alerts.enabled", |config, value| switch(&mut config.alerts, value)),
    ("alerts.bell", |config, value| switch(&mut config.alert_bell, value)),
    ("alerts.notification", |config, value| {
        use Notification::{Auto, Off, Osc9, Osc99, Osc777};
        let named =
            [("auto", Auto), ("off", Off), ("osc9", Osc9), ("osc99", Osc99), ("osc777", Osc777)];
        let chosen =
            one_of(value, &named).or(value.as_bool().map(|on| if on { Auto } else { Off }));
        set(&mut config.alert_notification, chosen, "'auto', 'off', 'osc9', 'osc99' or 'osc777'")
    }),
    ("alerts.on", |config, value| kinds(&mut config.alert_on, value)),
    ("notifications.hold", |config, value| {
        let seconds = value.as_integer().and_then(|seconds| u64::try_from(seconds).ok());
        let hold = seconds.filter(|it| *it <= MAX_HOLD_SECONDS).map(Duration::from_secs);
        set(&mut config.notification_hold, hold, "a number of seconds, from 0 to 3600")
    }),
    ("notifications.on", |config, value| kinds(&mut config.notify_on, value)),
    ("new.command", |config, value| {
        let words = value.as_str().map_or_else(|| words(value), super::command::split);
        set(&mut config.new_command, words, "a command, such as 'claude --model opus'")
    }),
    ("new.size", |config, value| {
        let size = value.as_str().and_then(|size| size.parse().ok()).map(Some);
        set(&mut config.new_size, size, "columns and rows in quotes, such as '120x36'")
    }),
    ("machine.name", |config, value| {
        let name = value.as_str().filter(|name| !name.trim().is_empty());
        set(&mut config.machine_name, name.map(|name| Some(name.into())), "a name in quotes")
    }),
    ("status.format", |config, value| {
        let format = value.as_str().filter(|format| Summary::default().format(format).is_ok());
        let wanted = "a format such as '{waiting} waiting'; st status --format says what is wrong";
        set(&mut config.status_format, format.map(|format| Some(format.into())), wanted)
    }),
    ("top.mouse", |config, value| switch(&mut config.top_mouse, value)),
    ("conversations.read", |config, value| switch(&mut config.read_conversations, value)),
];

fn set<T>(setting: &mut T, value: Option<T>, wanted: &'static str) -> Result<(), &'static str> {
    *setting = value.ok_or(wanted)?;
    Ok(())
}

fn switch(setting: &mut bool, value: &Item) -> Result<(), &'static str> {
    set(setting, value.as_bool(), "true or false, without quotes")
}

fn one_of<T: Copy>(value: &Item, named: &[(&str, T)]) -> Option<T> {
    named.iter().find(|(name, _)| Some(*name) == value.as_str()).map(|(_, chosen)| *chosen)
}

fn words(value: &Item) -> Option<Vec<String>> {
    value.as_array()?.iter().map(|word| word.as_str().map(String::from)).collect()
}

fn kinds(setting: &mut Vec<PushKind>, value: &Item) -> Result<(), &'static str> {
    let kind = |word: String| serde_json::from_value(word.into()).ok();
    let kinds = words(value).and_then(|words| words.into_iter().map(kind).collect());
    let kinds = kinds.filter(|kinds: &Vec<_>| kinds.iter().all(|it| EVERY_KIND.contains(it)));
    set(setting, kinds, "a list such as ['waiting', 'done', 'failed']")
}
