//! What st's long-lived processes recorded when they failed.

use std::time::Duration;

use st_core::time::Moment;
use st_os::clock;
use st_os::dirs::Dirs;
use st_os::failures::{self, Failure, Kind, Process};

use super::finding::{Check, Finding};
use crate::cli::ls::report::age;

const FAILURES: Check = Check("failures");
/// An older failure is no longer shown.
const RECENT: Duration = Duration::from_secs(7 * 24 * 3600);
/// Of more different failures, the latest are shown.
const MAX_SHOWN: usize = 10;

pub fn check(dirs: &Dirs) -> Vec<Finding> {
    let now = clock::now();
    let uptime = now.since(Moment::default());
    // A shutdown ends processes without a word too, so only this boot's disappearances count.
    let matters = |failure: &Failure| match failure.kind {
        Kind::Vanished => now.wall.since(failure.at()) < RECENT.min(uptime),
        _ => now.wall.since(failure.at()) < RECENT,
    };
    let mut counted: Vec<(Failure, usize)> = Vec::new();
    for failure in failures::read(dirs).into_iter().rev().filter(matters) {
        let is_same = |it: &Failure| (&it.process, &it.cause) == (&failure.process, &failure.cause);
        match counted.iter_mut().find(|(latest, _)| is_same(latest)) {
            Some((_, times)) => *times += 1,
            None => counted.push((failure, 1)),
        }
    }
    if counted.is_empty() {
        return vec![FAILURES.ok("no process of st has failed in the last week")];
    }
    let finding = |(failure, times): &(Failure, usize)| {
        let ago = age(now.wall.since(failure.at()));
        let often = if *times > 1 { format!("{times} times, last ") } else { String::new() };
        let reason = format!("{}, {often}{ago} ago: {}", name(&failure.process), failure.cause);
        FAILURES.warning(reason, next_step(dirs, failure) + "; st doctor --clear forgets this")
    };
    counted.iter().take(MAX_SHOWN).map(finding).collect()
}

fn name(process: &Process) -> String {
    match process {
        Process::Daemon => "st agent".into(),
        Process::Holder { terminal } => format!("the holder of terminal {terminal}"),
        Process::Controller { run } => format!("the controller of run {run}"),
        Process::Gate { budget } => format!("the gate of budget {budget}"),
        Process::Relay => "st relay serve".into(),
    }
}

fn next_step(dirs: &Dirs, failure: &Failure) -> String {
    let recover = match &failure.process {
        Process::Daemon => format!("its log is {}", dirs.daemon_log().display()),
        Process::Holder { terminal } => {
            format!("if st ls shows that terminal as lost, st restore {terminal} reopens it")
        }
        Process::Controller { run } => format!("st run report {run} says how the run ended"),
        Process::Gate { budget } => format!("st limit {budget} starts it again"),
        Process::Relay => "its standard error has more".into(),
    };
    match failure.kind {
        Kind::Panic => {
            format!("this is a bug in st {}, so please report that line; {recover}", failure.st)
        }
        Kind::Vanished => format!("unless you killed it, see whether memory ran out; {recover}"),
        Kind::Fatal | Kind::Survived => recover,
    }
}
