//! The git command, and what it may take from its surroundings.

use std::env;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use st_core::version::{Version, release};
use st_os::programs;
use st_os::subprocess::Subprocess;

/// The first with `fetch --no-write-fetch-head` and `init --object-format`.
pub const MIN_VERSION: Version = Version::new(2, 29, 0);

/// Whom commits are said to be by.
#[derive(Clone, Copy)]
pub struct Author {
    pub name: &'static str,
    pub email: &'static str,
}

impl Author {
    pub fn variables(self) -> [(&'static str, &'static str); 4] {
        [
            ("GIT_AUTHOR_NAME", self.name),
            ("GIT_AUTHOR_EMAIL", self.email),
            ("GIT_COMMITTER_NAME", self.name),
            ("GIT_COMMITTER_EMAIL", self.email),
        ]
    }
}

/// What the git on `PATH` calls itself, provided that it is new enough.
pub fn version() -> Result<String> {
    let program = programs::find("git").context("there is no git on PATH")?;
    let version = Subprocess::new(program).arg("--version").text()?;
    let number = version.split(' ').nth(2).and_then(release);
    ensure!(number >= Some(MIN_VERSION), "{version} is too old");
    Ok(version)
}

/// git in `dir`, with the owner's configuration but no hooks and no background work.
pub fn owners_git(dir: &Path) -> Subprocess {
    let settings = [&no_hooks(), "gc.auto=0", "maintenance.auto=false"];
    Subprocess::new("git")
        .with(|git| {
            // Under a git hook or alias these would point every command at another repository.
            let redirects = env::vars_os().map(|(name, _)| name).filter(|name| {
                name.to_str()
                    .is_some_and(|name| name.starts_with("GIT_") && !name.starts_with("GIT_CONFIG"))
            });
            redirects.fold(git, |git, name| git.env_remove(name))
        })
        .env("GIT_OPTIONAL_LOCKS", "0")
        .env("GIT_TERMINAL_PROMPT", "0")
        .arg("-C")
        .arg(dir)
        .args(settings.into_iter().flat_map(|setting| ["-c", setting]))
}

/// On Windows `/dev/null` is a directory that anyone may make, and Git LFS makes one in the working
/// tree. Nothing can be put under a file.
fn no_hooks() -> String {
    let file = cfg!(windows).then(st_os::spawn::own_executable).and_then(Result::ok);
    format!("core.hooksPath={}", file.as_deref().unwrap_or("/dev/null".as_ref()).display())
}

/// git in `dir` with no configuration but that repository's, so no filter or driver can run.
pub fn plain_git(dir: &Path) -> Subprocess {
    owners_git(dir)
        .with(|git| git.env_remove("GIT_CONFIG_COUNT").env_remove("GIT_CONFIG_PARAMETERS"))
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env("GIT_CONFIG_NOSYSTEM", "1")
}
