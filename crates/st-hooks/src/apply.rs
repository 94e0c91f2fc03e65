//! Writing a plan, so that all of an agent's files change or none does.
//!
//! Everything that needs disk space comes first: the new files and the backups are staged under
//! temporary names. Then come the renames. What is about to happen is recorded beforehand, so
//! that the next run can clear up after a kill, or make the second rename if the first was made.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use jiff::{ToSpan, ZonedDateTime};

use crate::disk::{self, parent};
use crate::plan::Plan;
use crate::receipt::digest;
use crate::record::{LockedRecord, Swap};
use crate::source::{Fault, Source};

/// A backup whose name is taken gets that of a later second, at most this much later.
const MAX_BACKUP_DELAY: i64 = 3600;

pub enum Applied {
    /// With these backups.
    Written(Vec<PathBuf>),
    /// Something else wrote a file since it was read. Nothing was changed.
    Overtaken,
}

fn fingerprint(file: &Source) -> Option<String> {
    file.content.as_deref().map(|content| digest([content]))
}

fn has_content(path: &Path, expected: &Option<String>) -> bool {
    disk::read(path).is_ok_and(|file| fingerprint(&file) == *expected)
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> Fault {
    move |error| Fault::new(path, format!("cannot write it: {error}"))
}

impl Swap {
    fn new(before: &Source, after: &Source) -> Result<Self, Fault> {
        let target = disk::writable_target(&before.path)?;
        // No agent loads a file with this ending.
        let temporary = |beside: &Path| {
            let name = st_os::random::name::<8>().map_err(cannot_write(&before.path))?;
            Ok::<_, Fault>(beside.with_added_extension(format!("st-{name}.tmp")))
        };
        Ok(Self {
            staged: temporary(&target)?,
            staged_backup: temporary(&before.path)?,
            target,
            before: fingerprint(before),
            after: fingerprint(after),
        })
    }

    fn stage(&self, before: &Source, after: &Source) -> io::Result<()> {
        st_os::permissions::create_private_dirs(parent(&self.target))?;
        for (path, file) in [(&self.staged, after), (&self.staged_backup, before)] {
            if let Some(content) = &file.content {
                disk::write_like(&self.target, path, content)?;
            }
        }
        Ok(())
    }

    fn commit(&self) -> io::Result<()> {
        match self.after {
            Some(_) => st_os::files::rename(&self.staged, &self.target),
            None => fs::remove_file(&self.target),
        }
    }

    fn undo(&self, before: &Source) -> io::Result<()> {
        if let Some(content) = &before.content {
            disk::write_like(&self.target, &self.staged, content)?;
        }
        Self { after: self.before.clone(), ..self.clone() }.commit()
    }

    /// The backup goes beside the name that the agent knows, not into a dotfiles repository.
    fn name_backup(&self, of: &Path) -> io::Result<PathBuf> {
        let now = ZonedDateTime::now();
        for delay in 0..MAX_BACKUP_DELAY {
            let time = now.saturating_add(delay.seconds());
            let name =
                of.with_added_extension(time.strftime("st-backup-%Y%m%d-%H%M%S").to_string());
            // Some network file systems have only the second way to refuse a name that is taken.
            let named = st_os::files::rename_unless_taken(&self.staged_backup, &name)
                .or_else(|_| fs::hard_link(&self.staged_backup, &name));
            match named {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                named => return named.map(|()| name),
            }
        }
        Err(io::Error::other("every name for its backup is taken"))
    }

    fn clear_up(&self) {
        let _ = fs::remove_file(&self.staged);
        let _ = fs::remove_file(&self.staged_backup);
        let _ = st_os::files::sync_directory(parent(&self.target));
    }
}

/// Deals with a write that an earlier run did not finish.
pub fn recover(locked: &mut LockedRecord) -> Result<(), Fault> {
    let swaps = std::mem::take(&mut locked.record.unfinished);
    let Some((first, rest)) = swaps.split_first() else { return Ok(()) };
    if has_content(&first.target, &first.after) {
        for swap in rest
            .iter()
            .filter(|it| has_content(&it.target, &it.before) && has_content(&it.staged, &it.after))
        {
            swap.commit().map_err(cannot_write(&swap.target))?;
        }
    }
    swaps.iter().for_each(Swap::clear_up);
    locked.save()
}

pub fn apply(locked: &mut LockedRecord, plan: &Plan) -> Result<Applied, Fault> {
    let swaps: Vec<Swap> =
        plan.changes().map(|(before, after)| Swap::new(before, after)).collect::<Result<_, _>>()?;
    locked.record.unfinished.clone_from(&swaps);
    locked.record.receipts.extend(plan.receipts.clone());
    locked.save()?;

    let applied = write(plan, &swaps);
    swaps.iter().for_each(Swap::clear_up);
    locked.record.unfinished.clear();
    if let Ok(Applied::Written(_)) = applied {
        let spent = |path: &PathBuf| plan.before.iter().any(|file| file.path == *path);
        locked.record.receipts.retain(|path, _| !spent(path) || plan.receipts.contains_key(path));
    }
    // The files are settled either way, and the next run makes good a record that says otherwise.
    let _ = locked.save();
    applied
}

fn write(plan: &Plan, swaps: &[Swap]) -> Result<Applied, Fault> {
    let steps: Vec<_> = swaps.iter().zip(plan.changes()).collect();
    for (swap, (before, after)) in &steps {
        swap.stage(before, after).map_err(cannot_write(&before.path))?;
    }
    if !plan.before.iter().all(|file| has_content(&file.path, &fingerprint(file))) {
        return Ok(Applied::Overtaken);
    }
    let mut backups = Vec::new();
    for (swap, (before, _)) in steps.iter().filter(|(swap, _)| swap.before.is_some()) {
        backups.push(swap.name_backup(&before.path).map_err(cannot_write(&before.path))?);
    }
    for (done, (swap, (before, _))) in steps.iter().enumerate() {
        let Err(error) = swap.commit() else { continue };
        for (swap, (before, _)) in &steps[..done] {
            swap.undo(before).map_err(|undoing| {
                let cause = format!("it changed alone ({error}; {undoing}); restore its backup");
                Fault::new(&before.path, cause)
            })?;
        }
        backups.iter().for_each(|backup| drop(fs::remove_file(backup)));
        return Err(cannot_write(&before.path)(error));
    }
    Ok(Applied::Written(backups))
}
