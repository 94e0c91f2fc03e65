//! The agents on this machine: reading their files, planning, and applying.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use st_core::agent::AgentKind;
use st_core::text::one_line;
use st_os::dirs::Dirs;

use crate::agents::Settings;
use crate::apply::{self, Applied};
use crate::command::{St, needs_no_quotes};
use crate::plan::Plan;
use crate::record::{LockedRecord, Record};
use crate::report::{self, Effect, Refusal, Report};
use crate::set::{Goal, Survey};
use crate::source::{Fault, Source};
use crate::status::{AgentStatus, Standing, Status, Warning};
use crate::surroundings::Surroundings;
use crate::{UNSUPPORTED, disk};

/// How often a plan is made afresh when something else writes the file first.
const MAX_ATTEMPTS: usize = 5;

pub struct Installer {
    pub(crate) dirs: Dirs,
    around: Surroundings,
    st: String,
    /// The same by the short names that Windows may have for it.
    short: Option<String>,
}

/// Every shell on Windows takes a path with slashes, and Git Bash no other.
fn as_written(path: &str) -> String {
    path.replace(std::path::MAIN_SEPARATOR, "/")
}

impl Installer {
    pub fn current(dirs: &Dirs) -> Result<Self> {
        Self::new(dirs, Surroundings::current()?)
    }

    pub fn new(dirs: &Dirs, around: Surroundings) -> Result<Self> {
        let path = around.lasting_st();
        let st = path.to_str().filter(|st| !st.contains(char::is_control)).with_context(|| {
            format!("{path:?} cannot be written into a settings file; move st to a plainer path")
        })?;
        let short = st_os::files::short_name(&path).and_then(|it| Some(as_written(it.to_str()?)));
        Ok(Self { dirs: dirs.clone(), st: as_written(st), short, around })
    }

    /// Whether the agent is here, going by its settings directory and by `PATH`.
    pub fn has(&self, kind: AgentKind) -> bool {
        self.finds(kind.name(), &(Settings::of(kind).directory)(&self.around))
    }

    fn finds(&self, program: &str, settings: &Path) -> bool {
        settings.exists() || self.around.find(program).is_some()
    }

    pub fn auto(&self) -> Result<bool> {
        Ok(!Record::read(&self.dirs)?.auto_off)
    }

    pub fn set_auto(&self, on: bool) -> Result<()> {
        let mut locked = LockedRecord::take(&self.dirs)?;
        locked.record.auto_off = !on;
        Ok(locked.save()?)
    }

    /// The agents that st has hooks for, then those found that st has no hooks for. Writes nothing.
    pub fn status(&self) -> Status {
        let others =
            UNSUPPORTED.iter().filter(|it| self.finds(it.name, &(it.settings)(&self.around)));
        let others = others.map(|other| AgentStatus {
            agent: other.name.into(),
            title: other.title.into(),
            status: Standing::Unsupported,
            version: None,
            files: Vec::new(),
            reason: Some(other.reason.into()),
            warnings: Vec::new(),
        });
        Status {
            // A record that cannot be read stops the updating too.
            auto: self.auto().unwrap_or(false),
            agents: AgentKind::ALL
                .map(|kind| self.status_of(kind))
                .into_iter()
                .chain(others)
                .collect(),
        }
    }

    pub fn status_of(&self, kind: AgentKind) -> AgentStatus {
        let survey = self.read(kind).and_then(|files| self.survey(kind, &files));
        let (status, version, reason, warnings) = match survey {
            _ if !self.has(kind) => (Standing::NotFound, None, None, Vec::new()),
            Ok(it) => (it.standing, it.version, it.reason, it.warnings),
            Err(fault) => (Standing::Error, None, Some(fault.to_string()), Vec::new()),
        };
        AgentStatus {
            agent: kind.name().into(),
            title: kind.title().into(),
            status,
            version,
            files: self.paths(kind).iter().map(|path| path.display().to_string()).collect(),
            reason: reason
                .or_else(|| warnings.first().map(Warning::to_string))
                .as_deref()
                .map(one_line),
            warnings,
        }
    }

    /// Each different command of st's in the agent's files, as the agent would run it.
    pub fn commands(&self, kind: AgentKind) -> BTreeSet<Vec<String>> {
        let survey = self.read(kind).and_then(|files| self.survey(kind, &files));
        survey.into_iter().flat_map(|it| it.invocations).map(|it| it.argv).collect()
    }

    pub fn install(&self, kind: AgentKind) -> Result<Report, Refusal> {
        self.change(kind, Goal::Install)
    }

    pub fn uninstall(&self, kind: AgentKind) -> Result<Report, Refusal> {
        self.change(kind, Goal::Uninstall)
    }

    pub fn change(&self, kind: AgentKind, goal: Goal) -> Result<Report, Refusal> {
        self.try_change(kind, goal).map_err(|fault| self.refusal(kind, goal, fault))
    }

    /// What `change` would do, with its diff. Writes nothing.
    pub fn preview(&self, kind: AgentKind, goal: Goal) -> Result<(Report, String), Refusal> {
        let preview = || {
            let plan = self.plan(kind, goal, &Record::read(&self.dirs)?)?;
            plan.changes().try_for_each(|(file, _)| disk::writable_target(&file.path).map(drop))?;
            Ok((self.report(kind, goal, &plan, &plan.after, Vec::new())?, plan.diff()))
        };
        preview().map_err(|fault| self.refusal(kind, goal, fault))
    }

    /// What to add without st, file by file, whatever the files hold. Writes nothing.
    pub fn by_hand(&self, agent: AgentKind) -> Result<String, Refusal> {
        let refusal = |fault| Refusal { agent, fault, entries: Vec::new() };
        Ok(report::by_hand(agent, &self.entries(agent).map_err(refusal)?))
    }

    fn try_change(&self, kind: AgentKind, goal: Goal) -> Result<Report, Fault> {
        if goal != Goal::Uninstall {
            self.keep_copy(true)?;
        }
        let (plan, result, backups) =
            self.carry_out(kind, |record| self.plan(kind, goal, record))?;
        self.report(kind, goal, &plan, &result, backups)
    }

    /// Returns the plan that was followed, the files as they were read back, and their backups.
    pub(crate) fn carry_out(
        &self,
        kind: AgentKind,
        make_plan: impl Fn(&Record) -> Result<Plan, Fault>,
    ) -> Result<(Plan, Vec<Source>, Vec<PathBuf>), Fault> {
        let unchanged = |plan: Plan| {
            let files = plan.after.clone();
            Ok((plan, files, Vec::new()))
        };
        // With nothing to do, not even the lock file is made.
        let record = Record::read(&self.dirs)?;
        let plan = make_plan(&record)?;
        if plan.is_empty() && record.unfinished.is_empty() {
            return unchanged(plan);
        }
        let mut locked = LockedRecord::take(&self.dirs)?;
        apply::recover(&mut locked)?;
        for _ in 0..MAX_ATTEMPTS {
            let plan = make_plan(&locked.record)?;
            if plan.is_empty() {
                return unchanged(plan);
            }
            let Applied::Written(backups) = apply::apply(&mut locked, &plan)? else { continue };
            // An agent that saves its settings just now may have put the old ones back.
            let again = make_plan(&locked.record)?;
            if again.is_empty() {
                return Ok((plan, again.before, backups));
            }
        }
        Err(Fault::new(&self.paths(kind)[0], "another program keeps changing it; try again"))
    }

    /// Renews the copy of st that hooks may run, and makes it if new hooks are `wanted` and would.
    pub(crate) fn keep_copy(&self, wanted: bool) -> Result<(), Fault> {
        let copy = self.around.copy();
        if copy.exists() || (wanted && Path::new(&self.st) == copy) {
            let fault = |error| Fault::new(&copy, format!("cannot copy st there: {error}"));
            self.around.renew_copy().map_err(fault)?;
        }
        Ok(())
    }

    fn report(
        &self,
        agent: AgentKind,
        goal: Goal,
        plan: &Plan,
        result: &[Source],
        backups: Vec<PathBuf>,
    ) -> Result<Report, Fault> {
        let now = self.survey(agent, result)?;
        let effect = match (plan.survey.version, now.version) {
            (_, Some(version)) if now.standing == Standing::Newer => Effect::Newer(version),
            _ if plan.is_empty() => Effect::Unchanged,
            (Some(from), Some(to)) => Effect::Updated { from, to },
            (None, Some(version)) => Effect::Installed { version },
            (_, None) => Effect::Removed,
        };
        let adds = !plan.is_empty() && goal != Goal::Uninstall;
        Ok(Report {
            agent,
            effect,
            files: plan.changes().map(|(file, _)| file.path.clone()).collect(),
            backups,
            notes: if adds { plan.notes.clone() } else { Vec::new() },
            warnings: if adds { now.warnings } else { Vec::new() },
        })
    }

    fn refusal(&self, agent: AgentKind, goal: Goal, fault: Fault) -> Refusal {
        let entries = match goal {
            Goal::Uninstall => Vec::new(),
            _ => self.entries(agent).unwrap_or_default(),
        };
        Refusal { agent, fault, entries }
    }

    fn entries(&self, kind: AgentKind) -> Result<Vec<Source>, Fault> {
        match self.too_old(kind) {
            Some(fault) => Err(fault),
            None => {
                self.with_st(kind, |st| Settings::of(kind).editor.by_hand(st, &self.paths(kind)))
            }
        }
    }

    fn paths(&self, kind: AgentKind) -> Vec<PathBuf> {
        Settings::of(kind).paths(&self.around)
    }

    pub(crate) fn read(&self, kind: AgentKind) -> Result<Vec<Source>, Fault> {
        self.paths(kind).iter().map(|path| disk::read(path)).collect()
    }

    fn plan(&self, kind: AgentKind, goal: Goal, record: &Record) -> Result<Plan, Fault> {
        let files = self.read(kind)?;
        let plan = self.with_st(kind, |st| {
            Plan::new(Settings::of(kind).editor, st, goal, files, &record.receipts)
        })?;
        let adds = goal != Goal::Uninstall && !plan.is_empty();
        self.too_old(kind).filter(|_| adds).map_or(Ok(plan), Err)
    }

    fn too_old(&self, kind: AgentKind) -> Option<Fault> {
        Settings::of(kind).oldest.as_ref()?.fault(kind, &self.around)
    }

    fn survey(&self, kind: AgentKind, files: &[Source]) -> Result<Survey, Fault> {
        let mut survey = self.with_st(kind, |st| Settings::of(kind).editor.survey(st, files))?;
        let programs: BTreeSet<_> = survey.invocations.iter().map(|it| &it.program).collect();
        let gone = programs.into_iter().filter(|program| self.around.find(program).is_none());
        let warning = |program| {
            let fix = match survey.standing {
                Standing::Newer => format!("put it back, or run st hooks uninstall {kind}"),
                _ => format!("run st hooks install {kind}"),
            };
            Warning::new(format!("the hooks run {program}, which is missing"), fix)
        };
        survey.warnings.extend(gone.map(warning));
        let policy = Settings::of(kind).policy.map(|policy| policy(&self.around));
        survey.warnings.extend(policy.iter().flat_map(|policy| policy.warnings(kind.name())));
        survey.warnings.extend(self.st_for(kind).1);
        let too_old = self.too_old(kind);
        survey.warnings.extend(too_old.iter().map(|fault| Warning::new(fault, "upgrade it")));
        if !survey.standing.is_installed() {
            survey.reason = too_old.map(|fault| fault.to_string());
            survey.warnings.clear();
        }
        Ok(survey)
    }

    /// On Windows, Qwen Code spoils the quotes in a command as it hands that to cmd.exe.
    fn st_for(&self, kind: AgentKind) -> (&str, Option<Warning>) {
        if !cfg!(windows) || kind != AgentKind::Qwen || needs_no_quotes(&self.st) {
            return (&self.st, None);
        }
        match self.short.as_deref().filter(|short| needs_no_quotes(short)) {
            Some(short) => (short, None),
            None => {
                let cause = format!("Qwen Code cannot run {}, which needs quotes", self.st);
                (&self.st, Some(Warning::new(cause, "move st to a path without spaces")))
            }
        }
    }

    pub(crate) fn with_st<T>(&self, kind: AgentKind, work: impl FnOnce(St) -> T) -> T {
        // The executable's own path is no match for a symlink: the next upgrade may remove it.
        let around = &self.around;
        let is_alias = |program: &str| {
            let lasts = Path::new(program) != around.executable
                && !around.names_a_version(Path::new(program));
            let found = around.find(program);
            found.is_some_and(|path| path == around.copy() || (lasts && around.is_this_st(&path)))
        };
        work(St { path: self.st_for(kind).0, is_alias: &is_alias })
    }
}
