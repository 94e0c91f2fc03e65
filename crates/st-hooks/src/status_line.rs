//! `st hooks status-line`: the opt-in that has Claude Code's status line report to st.

use st_core::agent::AgentKind::Claude;

use crate::agents::Settings;
use crate::disk;
use crate::editor::status_line;
use crate::installer::Installer;
use crate::plan::Plan;
use crate::record::Record;
use crate::report::{Effect, Refusal, Report};
use crate::source::Fault;

fn refusal(fault: Fault) -> Refusal {
    Refusal { agent: Claude, fault, entries: Vec::new() }
}

impl Installer {
    pub fn has_status_line(&self) -> Result<bool, Refusal> {
        self.read(Claude).and_then(|files| status_line::is_on(&files[0])).map_err(refusal)
    }

    /// In a dry run nothing is written, and the report comes with a diff.
    pub fn switch_status_line(&self, on: bool, dry_run: bool) -> Result<(Report, String), Refusal> {
        let make_plan = |record: &Record| {
            let (editor, files) = (Settings::of(Claude).editor, self.read(Claude)?);
            if on && !st_os::user::posix_shell().is_absolute() {
                let cause = "st's status line needs Git Bash; install Git for Windows";
                return Err(Fault::new(&files[0].path, cause));
            }
            self.with_st(Claude, |st| {
                let after = vec![status_line::switch(st, on, &files[0])?];
                Plan::leading_to(after, editor, st, files, &record.receipts)
            })
        };
        let switch = || {
            if dry_run {
                let plan = make_plan(&Record::read(&self.dirs)?)?;
                plan.changes()
                    .try_for_each(|(file, _)| disk::writable_target(&file.path).map(drop))?;
                return Ok((plan.diff(), plan, Vec::new()));
            }
            self.keep_copy(on)?;
            self.carry_out(Claude, make_plan)
                .map(|(plan, _, backups)| (String::new(), plan, backups))
        };
        let (diff, plan, backups) = switch().map_err(refusal)?;
        let report = Report {
            agent: Claude,
            effect: if plan.is_empty() { Effect::Unchanged } else { Effect::StatusLine(on) },
            files: plan.changes().map(|(file, _)| file.path.clone()).collect(),
            backups,
            notes: Vec::new(),
            warnings: if on { self.status_of(Claude).warnings } else { Vec::new() },
        };
        Ok((report, diff))
    }
}
