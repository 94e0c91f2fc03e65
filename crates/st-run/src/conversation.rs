//! The agent's conversation in a run's home. It is found by a session's id alone.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result};
use st_core::agent::AgentKind;
use st_core::text::prefix;
use st_transcript::{Reader, Transcript, is_session_id};
use tempfile::TempDir;

use crate::observe::hook_log;
use crate::plan::Plan;
use crate::store::RunDir;
use crate::transcripts::MAX_BYTES;
use crate::untrusted::each_file;

/// Sessions before these are not looked for.
const MAX_SESSIONS: usize = 64;

/// The live transcript of `session`, or else of the latest. `None` if there is none.
pub fn open_transcript(run: &RunDir, session: Option<&str>) -> Result<Option<File>> {
    Ok(find(run, &Plan::of(run)?, session)?.map(|(_, file)| file))
}

/// As `open_transcript`, to be read.
pub fn read_conversation(run: &RunDir, session: Option<&str>) -> Result<Option<Reader>> {
    let plan = Plan::of(run)?;
    let Some((session, file)) = find(run, &plan, session)? else { return Ok(None) };
    read(run, &plan, &session, file)
}

fn read(run: &RunDir, plan: &Plan, session: &str, file: File) -> Result<Option<Reader>> {
    let name = format!("the transcript of run {}", run.id());
    if plan.agent != AgentKind::Opencode {
        return Reader::of_file(plan.agent, &name, file).map(Some);
    }
    // SQLite opens files by name and maps them, so it gets a copy, which it keeps open once removed.
    let copy = private_copy(run, plan).with_context(|| format!("cannot read {name}"))?;
    let database = copy.path().join(plan.guest().facts().transcript.trim_end_matches('*'));
    Transcript::find(plan.agent, &database, session).map(|found| found.read()).transpose()
}

/// A home that has nothing but the conversations, for readers that open files by name.
pub(crate) fn private_copy(run: &RunDir, plan: &Plan) -> io::Result<TempDir> {
    let copy = tempfile::Builder::new().prefix("reading-").tempdir_in(run.path())?;
    copy_to(run, plan, copy.path()).map(|()| copy)
}

/// The session that the agent was last in, of those in which anything was said. Claude Code makes
/// a transcript before it writes the first message, and refuses to resume that.
pub(crate) fn latest_session(run: &RunDir, plan: &Plan) -> Result<Option<String>> {
    let is_empty = |session: &str, file| match read(run, plan, session, file) {
        Ok(reader) => reader.is_none_or(|mut reader| reader.is_empty()),
        Err(_) => false,
    };
    for session in sessions(run, plan) {
        if find(run, plan, Some(&session))?.is_some_and(|(_, file)| !is_empty(&session, file)) {
            return Ok(Some(session));
        }
    }
    Ok(None)
}

/// Latest first.
fn sessions(run: &RunDir, plan: &Plan) -> Vec<String> {
    let mut heard = hook_log::sessions(&run.hooks(), MAX_SESSIONS);
    heard.extend(plan.guest().facts().takes_session_id.then(|| plan.session_id.clone()));
    heard
}

fn pattern(plan: &Plan, session: &str) -> String {
    plan.guest().facts().transcript.replace("{}", session).replace("{8}", prefix(session, 8))
}

fn find(run: &RunDir, plan: &Plan, session: Option<&str>) -> Result<Option<(String, File)>> {
    let home = run.mount().join("home");
    let sessions = session.map_or_else(|| sessions(run, plan), |session| vec![session.to_owned()]);
    // An id is the sandbox's word, and goes into a path and onto a command line.
    for session in sessions.into_iter().filter(|id| is_session_id(id) && !id.starts_with('-')) {
        let mut newest = None;
        each_file(&home, &pattern(plan, &session), &mut |_, file| {
            let written = file.metadata()?.modified()?;
            if newest.as_ref().is_none_or(|(before, _)| *before <= written) {
                newest = Some((written, file));
            }
            Ok(())
        })
        .with_context(|| format!("cannot read the transcript of run {}", run.id()))?;
        if let Some((_, file)) = newest {
            return Ok(Some((session, file)));
        }
    }
    Ok(None)
}

/// Gives the `home` of a run that goes on its conversations.
pub(crate) fn carry_over(run: &RunDir, plan: &Plan, home: &Path) -> Result<()> {
    copy_to(run, plan, home)?;
    // The planned session begins afresh, and its empty transcript would make that id taken.
    if plan.guest().facts().takes_session_id && latest_session(run, plan)?.is_none() {
        let empty = pattern(plan, &plan.session_id);
        each_file(home, &empty, &mut |path, _| fs::remove_file(home.join(path)))?;
    }
    Ok(())
}

/// Copies every file of its conversations into `home`, which no sandbox has seen.
fn copy_to(run: &RunDir, plan: &Plan, home: &Path) -> io::Result<()> {
    let mut room = MAX_BYTES;
    let mut copy = |path: &Path, file: File| {
        let (metadata, target) = (file.metadata()?, home.join(path));
        let too_long =
            || io::Error::other(format!("the transcripts pass {MAX_BYTES} bytes in all"));
        room = room.checked_sub(metadata.len()).ok_or_else(too_long)?;
        target.parent().map_or(Ok(()), fs::create_dir_all)?;
        let mut copy = File::create(target)?;
        io::copy(&mut file.take(metadata.len()), &mut copy)?;
        copy.set_modified(metadata.modified()?)
    };
    let mut patterns = plan.guest().facts().conversations.iter();
    patterns.try_for_each(|pattern| each_file(&run.mount().join("home"), pattern, &mut copy))
}
