//! Whether a contained run could start here.

#[cfg(unix)]
use st_run::check;
#[cfg(unix)]
use st_sandbox::Runtime;

use super::finding::{Check, Finding};

/// Only contained runs need a sandbox, so having none is no more than a warning.
#[cfg(unix)]
pub fn check() -> Finding {
    let missing = |runtime| check::machine(runtime).capabilities.into_iter().find(|it| !it.ok);
    let Some(lack) = missing(Runtime::Bwrap) else {
        return Check("sandbox").ok("bubblewrap can make one");
    };
    let mut reason = format!("contained runs cannot use bubblewrap: {}", lack.reason);
    let other = [Runtime::Podman, Runtime::Docker].into_iter().find(|it| missing(*it).is_none());
    reason.extend(other.map(|runtime| format!("; {runtime} is installed")));
    Check("sandbox").warning(reason, lack.fix.unwrap_or_else(|| "st run check says more".into()))
}

#[cfg(windows)]
pub fn check() -> Finding {
    Check("sandbox").skipped(st_core::run::NEEDS_LINUX)
}
