//! The settings, the notifiers and the other machines.

use st_core::text::one_line;
use st_daemon::config::Config;
use st_daemon::notifiers::{Action, Listed};
use st_os::dirs::Dirs;

use super::finding::{Check, Finding};
use crate::cli::ls::report::age;
use crate::cli::{machines, notify};

pub fn settings() -> Finding {
    let check = Check("settings");
    match (Config::load(), Config::path()) {
        (Err(error), _) | (_, Err(error)) => {
            check.problem(error, "correct that, or move the file away")
        }
        (_, Ok(path)) if path.exists() => check.ok(path.display()),
        (_, Ok(path)) => check.skipped(format!("there is no {}", path.display())),
    }
}

pub fn notifiers(dirs: &Dirs, daemon_works: bool) -> Vec<Finding> {
    let all = match daemon_works.then(|| notify::ask::<Vec<Listed>>(dirs, Action::List)) {
        None => return vec![Check("notify").without_daemon()],
        Some(Err(error)) => return vec![Check("notify").problem(error, "see to that file")],
        Some(Ok(all)) if all.is_empty() => {
            return vec![Check("notify").skipped("there is no notifier; st notify add makes one")];
        }
        Some(Ok(all)) => all,
    };
    let finding = |Listed { id, kind, target, failure, .. }| {
        let name = format!("notify:{id}");
        let Some(failure) = failure else {
            return Check(&name).ok(format!("{kind} {target} has not failed"));
        };
        let ago = age(st_os::clock::wall().since(failure.at));
        Check(&name).problem(
            format!("{kind} {target} failed {ago} ago: {}", failure.reason),
            format!("see to that and run st notify test, or run st notify rm {id}"),
        )
    };
    all.into_iter().map(finding).collect()
}

/// A machine that is asleep is nothing to repair here.
pub fn machines(dirs: &Dirs) -> Vec<Finding> {
    let finding = |(machines::Status { name, error, .. }, _)| {
        let check = format!("machine:{}", one_line(&name));
        match error {
            None => Check(&check).ok("it is reachable"),
            Some(error) => Check(&check)
                .warning(error, format!("run st doctor there, or st machines forget {name} here")),
        }
    };
    match machines::reach_all(dirs) {
        Ok(reached) => reached.into_iter().map(finding).collect(),
        Err(error) => vec![Check("machines").problem(error, "see to that file")],
    }
}
