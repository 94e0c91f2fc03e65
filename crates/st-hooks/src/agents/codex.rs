//! Codex: hooks in `hooks.json`; their trust, and `notify`, in `config.toml`.

use std::path::PathBuf;

use jsonc_parser::common::Ranged;
use st_core::agent::AgentKind;

use super::{Settings, codex_trust as trust};
use crate::command::{Invocation, Shell, St};
use crate::editor::groups::{Extra, Groups};
use crate::editor::{Edited, Editor};
use crate::managed::{Policy, Switch};
use crate::set::{Event, Goal, HookSet, Survey};
use crate::source::{Fault, Source};
use crate::splice::json::Json;
use crate::splice::toml::{self, Step, Toml};
use crate::status::{Standing, Warning};
use crate::surroundings::Surroundings;

const SECONDS: u32 = 10;

const EVENTS: &[Event] = &[
    Event::new("SessionStart", 1, SECONDS),
    Event::new("UserPromptSubmit", 1, SECONDS),
    Event::new("PreToolUse", 2, SECONDS),
    Event::new("PermissionRequest", 2, SECONDS),
    Event::new("PostToolUse", 2, SECONDS),
    Event::new("SubagentStart", 3, SECONDS),
    Event::new("SubagentStop", 3, SECONDS),
    Event::new("Stop", 1, SECONDS),
    Event::new("Interrupt", 3, trust::MAX_CLOSING_SECONDS),
    Event::new("SessionEnd", 3, trust::MAX_CLOSING_SECONDS),
];

/// Codex starts `notify` with no shell, so on Windows one that has no console would open a window.
const USES_NOTIFY: bool = !cfg!(windows);
/// Any other top-level key makes Codex ignore `hooks.json`.
const TOP_LEVEL_KEYS: [&str; 2] = ["hooks", "description"];

pub(super) static HOOKS: Groups = Groups {
    set: HookSet {
        agent: AgentKind::Codex,
        version: 3,
        events: EVENTS,
        shell: Shell::PosixOrPowerShell,
        guard: "",
    },
    rejects: &[Extra::Comment, Extra::TrailingComma, Extra::ByteOrderMark],
    switched_off: |_, _| None,
};

pub static SETTINGS: Settings = Settings {
    // Trust keys hold this path as Codex sees it: it resolves links in `CODEX_HOME`, and no others.
    directory: |around| match around.named_directory("CODEX_HOME") {
        Some(named) => crate::disk::resolve_existing(&named),
        None => around.home.join(".codex"),
    },
    files: &["hooks.json", "config.toml"],
    oldest: None,
    policy: Some(policy),
    editor: &Codex,
};

const SWITCHES: &[Switch] = &[
    Switch {
        words: "features.hooks is false",
        stops: |file| toml_is(file, &["features".into(), "hooks".into()], false),
        spares_managed: false,
    },
    Switch {
        words: "allow_managed_hooks_only is true",
        stops: |file| toml_is(file, &["allow_managed_hooks_only".into()], true),
        spares_managed: true,
    },
];

fn policy(_: &Surroundings) -> Policy {
    let system = if cfg!(windows) { r"C:\ProgramData\OpenAI\Codex" } else { "/etc/codex" };
    Policy { files: vec![PathBuf::from(system).join("requirements.toml")], switches: SWITCHES }
}

fn toml_is(file: &Source, path: &[Step], stopping: bool) -> Result<Option<bool>, Fault> {
    Ok(Toml::parse(file)?.get(path).and_then(|it| it.as_bool()).map(|it| it == stopping))
}

struct Codex;

enum Notify {
    Absent,
    Own(Invocation),
    Users,
}

impl Notify {
    fn path() -> [Step; 1] {
        ["notify".into()]
    }

    fn read(st: St, config: &Toml) -> Self {
        let Some(notify) = config.get(&Self::path()) else { return Self::Absent };
        let argv: Option<Vec<&str>> =
            notify.as_array().and_then(|argv| argv.iter().map(|it| it.as_str()).collect());
        argv.and_then(|argv| st.read_argv(AgentKind::Codex, &argv)).map_or(Self::Users, Self::Own)
    }

    fn add(st: St, config: &Toml) -> Source {
        let argv = format!(r#"[{}, "hook", "codex"]"#, toml::string(st.path));
        config.source.with_text(&config.set(&Self::path(), &argv))
    }
}

impl Editor for Codex {
    fn survey(&self, st: St, files: &[Source]) -> Result<Survey, Fault> {
        let (json, config) = (Json::parse(&files[0])?, Toml::parse(&files[1])?);
        let mut survey = HOOKS.survey_file(st, &json)?;
        if let Notify::Own(notify) = Notify::read(st, &config) {
            survey = match survey.standing {
                Standing::NotInstalled => {
                    survey.with(Standing::Trimmed, "only notify is left".into())
                }
                Standing::Current if !st.answers_to(&notify.program) => survey.moved(&notify),
                _ => survey,
            };
            survey.invocations.push(notify);
        }
        let mut members = json.root.iter().flat_map(|root| &root.properties);
        if let Some(member) = members.find(|it| !TOP_LEVEL_KEYS.contains(&it.name.as_str())) {
            let cause = format!("Codex rejects a file with the key \"{}\"", member.name.as_str());
            survey
                .warnings
                .push(Warning::new(files[0].fault(member.start(), cause), "take it out"));
        }
        let feature = ["features".into(), "hooks".into()];
        if config.get(&feature).and_then(|it| it.as_bool()) == Some(false) {
            let cause = "hooks are switched off: features.hooks is false";
            let cause = files[1].fault(config.offset(&feature), cause);
            survey.warnings.push(Warning::new(cause, "remove that setting"));
        }
        survey.warnings.extend(trust::warnings(st, &json, &config)?);
        Ok(survey)
    }

    fn edit(&self, st: St, goal: Goal, files: &[Source]) -> Result<Edited, Fault> {
        let hooks = HOOKS.edit_file(st, goal, &files[0])?;
        let config = Toml::parse(&files[1])?;
        // Whoever has the current set without notify has taken it out.
        let adds_notify = goal == Goal::Install
            || (goal == Goal::Update && self.survey(st, files)?.version < Some(HOOKS.set.version));
        let mut notes = Vec::new();
        let config = match (Notify::read(st, &config), goal) {
            (Notify::Own(_), Goal::Uninstall) => toml::remove(&files[1], &Notify::path())?,
            (Notify::Own(notify), _) if !st.answers_to(&notify.program) => {
                let program = ["notify".into(), Step::Index(0)];
                files[1].with_text(&config.set(&program, &toml::string(st.path)))
            }
            (Notify::Absent, _) if adds_notify && USES_NOTIFY => Notify::add(st, &config),
            (Notify::Users, Goal::Install | Goal::Update) if USES_NOTIFY => {
                notes.push("Codex already has a notify program; left alone".into());
                files[1].clone()
            }
            _ => files[1].clone(),
        };
        let config = trust::follow(st, &files[0], &hooks, config)?;
        Ok(Edited { files: vec![hooks, config], notes })
    }

    /// Without trust, whose keys depend on the hooks already there. Codex's `/hooks` adds it.
    fn by_hand(&self, st: St, paths: &[PathBuf]) -> Result<Vec<Source>, Fault> {
        let config = Source { path: paths[1].clone(), content: None };
        let mut files = HOOKS.by_hand(st, &paths[..1])?;
        if USES_NOTIFY {
            files.push(Notify::add(st, &Toml::parse(&config)?));
        }
        Ok(files)
    }
}
