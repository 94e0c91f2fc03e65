//! A versioned set of hooks, and how the entries found in a file compare with it.

use st_core::agent::AgentKind;

use crate::command::{Invocation, OLDEST_VERSION, Shell, St};
use crate::status::{Standing, Warning};

#[derive(Debug)]
pub struct HookSet {
    pub agent: AgentKind,
    /// Goes up whenever the events, the command or a plugin's code change.
    pub version: u32,
    pub events: &'static [Event],
    pub shell: Shell,
    /// Ends the command, where a missing program would otherwise harm the agent.
    pub guard: &'static str,
}

#[derive(Debug)]
pub struct Event {
    pub name: &'static str,
    /// The first version that had it, which tells an older set from a trimmed one.
    pub since: u32,
    /// In the agent's own unit.
    pub timeout: u32,
}

impl Event {
    pub const fn new(name: &'static str, since: u32, timeout: u32) -> Self {
        Self { name, since, timeout }
    }
}

/// One of st's entries in a file.
#[derive(Clone, Debug)]
pub struct Entry {
    pub event: String,
    pub invocation: Invocation,
    pub timeout: Option<u64>,
    /// Under a matcher, so it may miss some of its events.
    pub narrowed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// The whole current set, unless a newer one is there.
    Install,
    /// The same, but only over a set that is outdated.
    Update,
    Uninstall,
}

/// One edit. Numbers are positions among the entries.
pub enum Step {
    Add { event: &'static Event, command: String },
    SetTimeout(usize, u32),
    SetCommand(usize, String),
    Remove(usize),
}

/// Where an agent's files stand.
#[derive(Clone, Debug)]
pub struct Survey {
    pub standing: Standing,
    pub version: Option<u32>,
    pub reason: Option<String>,
    /// The commands of st's entries.
    pub invocations: Vec<Invocation>,
    pub warnings: Vec<Warning>,
}

impl HookSet {
    /// The command for a program, which is already quoted.
    pub fn command(&self, word: &str) -> String {
        format!("{word} hook {} --hv {}{}", self.agent, self.version, self.guard)
    }

    pub fn read(&self, st: St, command: &str) -> Option<Invocation> {
        st.read_command(self.agent, self.shell, self.guard, command)
    }

    fn event(&self, name: &str) -> Option<&'static Event> {
        self.events.iter().find(|event| event.name == name)
    }

    pub fn listens_to(&self, name: &str) -> bool {
        self.event(name).is_some()
    }

    /// The one entry for `event` that an install keeps.
    pub fn keeper(&self, entries: &[Entry], event: &str) -> Option<usize> {
        self.event(event)?;
        (0..entries.len())
            .filter(|at| entries[*at].event == event)
            .min_by_key(|at| entries[*at].narrowed)
    }

    fn runs_this_st(&self, st: St, invocation: &Invocation) -> bool {
        st.answers_to(&invocation.program) && self.shell.runs(&invocation.word)
    }

    /// The next edit on the way to `goal`; `None` once there.
    pub fn next_step(&self, st: St, goal: Goal, entries: &[Entry]) -> Option<Step> {
        if goal == Goal::Uninstall {
            return entries.len().checked_sub(1).map(Step::Remove);
        }
        // A name that already leads to this st, such as a symlink, is the user's choice.
        let named = entries.iter().map(|it| &it.invocation).find(|it| self.runs_this_st(st, it));
        let command =
            self.command(&named.map_or_else(|| self.shell.quote(st.path), |it| it.word.clone()));
        for event in self.events {
            let Some(at) = self.keeper(entries, event.name) else {
                return Some(Step::Add { event, command });
            };
            let Entry { invocation, timeout, .. } = &entries[at];
            let same_version = invocation.version == Some(self.version);
            if !same_version && *timeout != Some(event.timeout.into()) {
                return Some(Step::SetTimeout(at, event.timeout));
            }
            if !same_version || !self.runs_this_st(st, invocation) {
                return Some(Step::SetCommand(at, command));
            }
        }
        let surplus = |at: &usize| self.keeper(entries, &entries[*at].event) != Some(*at);
        (0..entries.len()).rfind(surplus).map(Step::Remove)
    }

    pub fn survey(&self, st: St, entries: &[Entry]) -> Survey {
        let mut survey = self.survey_versions(entries.iter().map(|entry| &entry.invocation));
        let Some(version) = survey.version.filter(|_| survey.standing != Standing::Newer) else {
            return survey;
        };
        let missing: Vec<&str> = (self.events.iter())
            .filter(|event| event.since <= version && self.keeper(entries, event.name).is_none())
            .map(|event| event.name)
            .collect();
        if !missing.is_empty() {
            return survey.with(Standing::Trimmed, format!("taken out: {}", missing.join(", ")));
        }
        if survey.standing == Standing::Current {
            survey = match self.next_step(st, Goal::Install, entries) {
                None => survey,
                Some(Step::SetCommand(at, _)) => survey.moved(&entries[at].invocation),
                Some(_) => survey.with(Standing::Outdated, "there are entries too many".into()),
            };
        }
        survey
    }

    /// How commands stand by their versions alone.
    pub fn survey_versions<'a>(&self, found: impl Iterator<Item = &'a Invocation>) -> Survey {
        let found: Vec<_> = found.cloned().collect();
        let versions = || found.iter().map(|it| it.version.unwrap_or(OLDEST_VERSION));
        let newer = versions().max().filter(|newest| *newest > self.version);
        let version = newer.or(versions().min());
        let survey = Survey {
            standing: Standing::Current,
            version,
            reason: None,
            invocations: found.clone(),
            warnings: vec![],
        };
        let ours = format!("this st has version {}", self.version);
        match version {
            None => Survey { standing: Standing::NotInstalled, ..survey },
            Some(_) if newer.is_some() => survey.with(Standing::Newer, ours),
            Some(version) if version < self.version => survey.with(Standing::Outdated, ours),
            Some(_) if found.iter().any(|it| it.version.is_none()) => {
                survey.with(Standing::Outdated, "the command has no --hv".into())
            }
            Some(_) => survey,
        }
    }
}

impl Survey {
    pub fn with(self, standing: Standing, reason: String) -> Self {
        Self { standing, reason: Some(reason), ..self }
    }

    pub fn moved(self, found: &Invocation) -> Self {
        self.with(Standing::Outdated, format!("the command is {}, not this st", found.word))
    }
}
