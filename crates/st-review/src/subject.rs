//! Whose work is meant: a terminal's, a worktree's or a contained run's.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use st_core::ids::TerminalId;
use st_core::listing::Listing;
use st_core::review::SubjectKind;
use st_core::text::one_line;
use st_os::dirs::Dirs;
#[cfg(unix)]
use st_run::store::RunDir;
use st_term::record::Record;

use crate::worktree::{Worktree, slug};

pub enum Subject {
    Terminal {
        id: TerminalId,
        name: String,
        cwd: PathBuf,
    },
    Worktree(Worktree),
    #[cfg(unix)]
    Run(RunDir),
}

impl Subject {
    /// What a person means by `wanted`. A whole name goes before the start of a terminal's id.
    pub fn find(dirs: &Dirs, listing: &Listing, wanted: &str) -> Result<Self> {
        let terminal = Record::find(dirs, wanted);
        let (all, mut problems) = Worktree::all(dirs);
        if let Some(record) = terminal.as_ref().ok().filter(|record| record.answers_to(wanted)) {
            let subject = Self::of_terminal(dirs, listing, record)?;
            let is_another = |it: &Worktree| {
                it.name == wanted && !matches!(&subject, Self::Worktree(own) if own.name == wanted)
            };
            ensure!(
                record.id.as_str() == wanted || !all.iter().any(is_another),
                "{wanted} names both a worktree and a terminal that is not in it; give the \
                 terminal's id, {0}, or free the name with st rename {0} NAME",
                record.id
            );
            return Ok(subject);
        }
        let first_terminal =
            |it: &&Worktree| it.terminal.as_ref().is_some_and(|id| id.as_str() == wanted);
        let named = all.iter().find(|it| it.name == wanted || it.name == slug(wanted));
        if let Some(worktree) = named.or_else(|| all.iter().find(first_terminal)) {
            return Ok(Self::Worktree(worktree.clone()));
        }
        if let [worktree] = all.iter().filter(|it| it.branch == wanted).collect::<Vec<_>>()[..] {
            return Ok(Self::Worktree(worktree.clone()));
        }
        #[cfg(unix)]
        if let Ok(run) = st_run::plan::find(dirs, wanted) {
            return Ok(Self::Run(run));
        }
        match (terminal, problems.pop()) {
            (Ok(record), _) => Self::of_terminal(dirs, listing, &record),
            (.., Some(problem)) => Err(problem),
            _ => bail!(
                "\"{}\" names no one terminal, worktree or run; see st ls and st worktrees",
                one_line(wanted)
            ),
        }
    }

    /// What a device means, which says the kind.
    pub fn of_kind(dirs: &Dirs, listing: &Listing, kind: SubjectKind, name: &str) -> Result<Self> {
        match kind {
            SubjectKind::Terminal => Self::of_terminal(dirs, listing, &Record::find(dirs, name)?),
            SubjectKind::Worktree => Worktree::named(dirs, name).map(Self::Worktree),
            #[cfg(unix)]
            SubjectKind::Run => RunDir::open(dirs, name).map(Self::Run),
            #[cfg(windows)]
            SubjectKind::Run => bail!(st_core::run::NEEDS_LINUX),
        }
    }

    /// A terminal stands for the worktree that it was started in, or else is in.
    pub fn of_terminal(dirs: &Dirs, listing: &Listing, record: &Record) -> Result<Self> {
        #[cfg(unix)]
        if let Some(run) = &record.run_id {
            return RunDir::open(dirs, run).map(Self::Run);
        }
        let listed = listing.terminals.iter().find(|terminal| terminal.id == record.id);
        let cwd = listed.map_or(&record.cwd, |terminal| &terminal.cwd);
        let all = Worktree::all(dirs).0;
        let around = |dir| all.iter().find(|worktree| worktree.contains(dir));
        Ok(match around(&record.cwd).or_else(|| around(cwd)) {
            Some(worktree) => Self::Worktree(worktree.clone()),
            None => {
                Self::Terminal { id: record.id.clone(), name: record.name.clone(), cwd: cwd.into() }
            }
        })
    }

    /// st merges and discards nothing else.
    pub fn into_worktree(self) -> Result<Worktree> {
        match self {
            Self::Worktree(worktree) => Ok(worktree),
            Self::Terminal { name, .. } => {
                bail!(
                    "{name} is not in a worktree that st made, so use git; st worktrees lists st's own"
                )
            }
            #[cfg(unix)]
            Self::Run(run) => {
                let id = run.id();
                bail!("{id} is a contained run; use st run apply {id}, or st run rm {id}")
            }
        }
    }
}
