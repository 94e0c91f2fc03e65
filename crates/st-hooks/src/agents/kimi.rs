//! Kimi Code: one `[[hooks]]` table for each event, in its main configuration.

use st_core::agent::AgentKind;
use st_core::version::Version;
use toml_edit::{Item, TableLike};

use super::{Oldest, Settings};
use crate::command::{Shell, St};
use crate::editor::{Edited, Editor, settle};
use crate::set::{Entry, Event, Goal, HookSet, Step, Survey};
use crate::source::{Fault, Source};
use crate::splice::toml::{self, Toml};
use crate::status::Warning;

const SECONDS: u32 = 10;

const EVENTS: &[Event] = &[
    Event::new("SessionStart", 1, SECONDS),
    Event::new("TurnStarted", 1, SECONDS),
    Event::new("PreToolUse", 1, SECONDS),
    Event::new("PermissionRequest", 1, SECONDS),
    Event::new("PermissionResult", 1, SECONDS),
    Event::new("PostToolUse", 1, SECONDS),
    Event::new("PostToolUseFailure", 1, SECONDS),
    Event::new("SubagentStart", 1, SECONDS),
    Event::new("SubagentStop", 1, SECONDS),
    Event::new("Stop", 1, SECONDS),
    Event::new("StopFailure", 1, SECONDS),
    Event::new("Interrupt", 1, SECONDS),
    Event::new("SessionEnd", 1, SECONDS),
];

/// Any other key, in any hook, silently turns off every hook in the file.
const KEYS: [&str; 4] = ["event", "command", "timeout", "matcher"];

static SET: HookSet = HookSet {
    agent: AgentKind::Kimi,
    version: 1,
    events: EVENTS,
    shell: Shell::Posix.or_on_windows(Shell::Cmd),
    guard: "",
};

pub static SETTINGS: Settings = Settings {
    directory: |around| around.directory("KIMI_CODE_HOME", ".kimi-code"),
    files: &["config.toml"],
    oldest: Some(Oldest {
        package: "/kimi-code",
        version: Version::new(0, 33, 0),
        harm: "st's TurnStarted entry makes it ignore every hook",
    }),
    policy: None,
    editor: &Kimi,
};

struct Kimi;

fn hook(index: usize) -> [toml::Step; 2] {
    ["hooks".into(), toml::Step::Index(index)]
}

fn field(index: usize, name: &str) -> Vec<toml::Step> {
    hook(index).into_iter().chain([name.into()]).collect()
}

fn tables<'a>(config: &'a Toml) -> Result<Vec<&'a dyn TableLike>, Fault> {
    let path = ["hooks".into()];
    let wrong = || config.source.fault(config.offset(&path), "hooks is not an array of tables");
    match config.get(&path) {
        None => Ok(Vec::new()),
        Some(hooks) if hooks.is_array() || hooks.is_array_of_tables() => (0..)
            .map_while(|at| hooks.get(at))
            .map(|it| it.as_table_like().ok_or_else(wrong))
            .collect(),
        Some(_) => Err(wrong()),
    }
}

/// The positions of st's tables, and their entries.
fn own(st: St, tables: &[&dyn TableLike]) -> (Vec<usize>, Vec<Entry>) {
    let entry = |table: &dyn TableLike| {
        let string = |key| table.get(key).and_then(Item::as_str);
        Some(Entry {
            event: string("event")?.into(),
            invocation: SET.read(st, string("command")?)?,
            timeout: table.get("timeout").and_then(|it| it.as_integer()?.try_into().ok()),
            narrowed: string("matcher").is_some_and(|matcher| !matcher.is_empty()),
        })
    };
    tables.iter().enumerate().filter_map(|(at, table)| Some((at, entry(*table)?))).unzip()
}

impl Editor for Kimi {
    fn survey(&self, st: St, files: &[Source]) -> Result<Survey, Fault> {
        let config = Toml::parse(&files[0])?;
        let tables = tables(&config)?;
        let mut survey = SET.survey(st, &own(st, &tables).1);
        let unknown = tables.iter().enumerate().find_map(|(at, table)| {
            let (key, _) = table.iter().find(|(key, _)| !KEYS.contains(key))?;
            let cause = format!("the unknown key \"{key}\" makes Kimi Code ignore every hook");
            let cause = config.source.fault(config.offset(&field(at, key)), cause);
            Some(Warning::new(cause, "take it out"))
        });
        survey.warnings.extend(unknown);
        Ok(survey)
    }

    fn edit(&self, st: St, goal: Goal, files: &[Source]) -> Result<Edited, Fault> {
        let edited = settle(&files[0], |source| {
            let config = Toml::parse(source)?;
            let (positions, entries) = own(st, &tables(&config)?);
            let set = |at: usize, name, value: &str| config.set(&field(positions[at], name), value);
            let text = match SET.next_step(st, goal, &entries) {
                None => return Ok(None),
                Some(Step::Remove(at)) => {
                    return toml::remove(source, &hook(positions[at])).map(Some);
                }
                Some(Step::SetTimeout(at, timeout)) => set(at, "timeout", &timeout.to_string()),
                Some(Step::SetCommand(at, command)) => set(at, "command", &toml::string(&command)),
                Some(Step::Add { event, command }) => config.push_table(
                    "hooks",
                    &[
                        format!("event = {}", toml::string(event.name)),
                        format!("command = {}", toml::string(&command)),
                        format!("timeout = {}", event.timeout),
                    ],
                ),
            };
            Ok(Some(source.with_text(&text)))
        });
        edited.map(Edited::from)
    }
}
