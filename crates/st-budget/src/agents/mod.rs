//! Where each agent would send its requests, and how it is told to send them to a gate instead.
//!
//! In doubt about either, st refuses: a guess could send a credential to the wrong host, or leave an
//! agent spending with no limit.

mod claude;
mod codex;
mod preload;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use st_core::agent::AgentKind::{Claude, Codex, Copilot, Gemini, Kimi, Opencode, Pi, Qwen};
use st_core::arguments;
use st_gate::Route;
use st_os::dirs::{HOME_VARIABLE, system_directory};
use st_term::environment::Environment;

use crate::store::{BudgetDir, Setup};

pub const NAMES: &str = "claude, codex, gemini, opencode, pi, kimi and qwen";
/// A larger settings file is refused. Claude Code's state grows with use.
const MAX_SETTINGS: u64 = 64 << 20;
/// Only this much of a script is looked at.
const MAX_SCRIPT: u64 = 64 << 10;
/// Where a company's device management puts its settings on a Mac, for all users or for one.
const PROFILES: &str = "/Library/Managed Preferences";

/// An agent as it would start with no budget.
pub struct Launch<'a> {
    pub command: &'a [OsString],
    pub cwd: &'a Path,
    pub environment: &'a Environment,
    pub setup: &'a Setup,
    pub budget: &'a BudgetDir,
}

/// The base URL at the gate of each route, by its number.
pub type Bases<'a> = &'a dyn Fn(usize) -> String;

pub struct Way {
    pub routes: Vec<Route>,
    /// Its proxy and roots, where its settings name them.
    pub network: Vec<(&'static str, String)>,
    pub directions: Box<dyn FnOnce(Bases) -> Result<Directions>>,
}

#[derive(Default)]
pub struct Directions {
    pub variables: Vec<(&'static str, String)>,
    /// With their place in the command.
    pub arguments: (usize, Vec<OsString>),
}

pub fn way(launch: &Launch) -> Result<Way> {
    let agent = launch.setup.agent;
    ensure!(
        launch.setup.limits.max_quota.is_none() || !matches!(agent, Gemini | Kimi | Qwen),
        "--max-quota is for a Claude or ChatGPT subscription"
    );
    match agent {
        Claude => claude::way(launch),
        Codex => codex::way(launch),
        Gemini | Opencode | Pi | Kimi | Qwen => preload::way(launch),
        Copilot => bail!("st has no way to lead it to a gate; budgets are for {NAMES}"),
    }
}

pub fn with_loopback(hosts: Option<&str>) -> String {
    match hosts {
        Some("*") => "*".into(),
        Some(hosts) => format!("{hosts},127.0.0.1"),
        None => "127.0.0.1".into(),
    }
}

impl Launch<'_> {
    fn variable(&self, name: &str) -> Option<String> {
        self.environment.get(name).map(|value| value.to_string_lossy().into())
    }

    /// The directory that `variable` names, or else `usual` in the home directory.
    fn directory(&self, variable: &str, usual: &str) -> Result<PathBuf> {
        Ok(match (self.environment.get(variable), self.environment.get(HOME_VARIABLE)) {
            (Some(named), _) => self.cwd.join(named),
            (None, Some(home)) => Path::new(home).join(usual),
            (None, None) => st_os::dirs::home()?.join(usual),
        })
    }

    fn words(&self) -> impl Iterator<Item = String> {
        self.command.iter().map(|word| word.to_string_lossy().into_owned())
    }

    fn options(&self) -> impl Iterator<Item = (usize, String)> {
        arguments::options(self.words())
    }

    /// The first of these flags or commands that it is given.
    fn has<'n>(&self, names: &[&'n str]) -> Option<&'n str> {
        let is_given =
            |name: &&str| self.options().any(|(_, word)| word.split('=').next() == Some(*name));
        names.iter().copied().find(is_given)
    }

    /// Each value of a flag, with the place after it.
    fn values(&self, long: &str, short: Option<&str>) -> Vec<(usize, String)> {
        arguments::values(self.words(), long, short)
    }

    fn program(&self) -> Result<PathBuf> {
        let name = self.command.first().context("no command was given")?;
        let found = match Path::new(name).parent().is_some_and(|dir| !dir.as_os_str().is_empty()) {
            true => Some(self.cwd.join(name)).filter(|path| path.is_file()),
            false => self.environment.find(&name.to_string_lossy()),
        };
        found.with_context(|| {
            format!("cannot find {}; check its name and your PATH", name.display())
        })
    }

    /// If the program is a shell script with one of these words in it: says so.
    fn script_with(&self, words: &[&str]) -> Result<Option<String>> {
        let (path, mut bytes) = (self.program()?, Vec::new());
        let read =
            std::fs::File::open(&path).and_then(|it| it.take(MAX_SCRIPT).read_to_end(&mut bytes));
        let text = String::from_utf8_lossy(&bytes);
        let first = text.lines().next().filter(|line| read.is_ok() && line.starts_with("#!"));
        let is_batch = |ending: &std::ffi::OsStr| {
            ["cmd", "bat"].iter().any(|it| ending.eq_ignore_ascii_case(it))
        };
        let is_shell = path.extension().is_some_and(is_batch)
            || first.is_some_and(|line| line.split_whitespace().any(|it| it.ends_with("sh")));
        let word = words.iter().find(|word| is_shell && text.contains(**word));
        Ok(word.map(|word| format!("{} is a script that mentions {word}", path.display())))
    }
}

/// `None` when there is no such file.
fn read(path: &Path) -> Result<Option<String>> {
    let bytes = match st_os::files::read_bounded(path, MAX_SETTINGS) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        bytes => bytes.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let text =
        String::from_utf8(bytes).with_context(|| format!("{} is not UTF-8", path.display()))?;
    Ok(Some(text.trim_start_matches('\u{feff}').into()))
}

/// Null when there is no such file.
fn read_json(path: &Path) -> Result<Value> {
    jsonc_parser::parse_to_serde_value(&read(path)?.unwrap_or_default(), &Default::default())
        .with_context(|| format!("cannot tell what {} says; repair it", path.display()))
}

/// Refuses a managed profile that has one of these words, which a property list holds as they are.
fn check_profiles(root: &Path, domain: &str, words: &[&str]) -> Result<()> {
    let users = std::fs::read_dir(root).into_iter().flatten().flatten().map(|user| user.path());
    for path in users.chain([root.into()]).map(|dir| dir.join(format!("{domain}.plist"))) {
        // One that cannot be read is another user's, or the agent cannot read it either.
        let bytes = st_os::files::read_bounded(&path, MAX_SETTINGS).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        if let Some(word) = words.iter().find(|word| text.contains(**word)) {
            bail!("{} sets {word}, which nothing may override", path.display());
        }
    }
    Ok(())
}

/// `source` says where the URL is from.
fn route_to(url: &str, source: &str) -> Result<Route> {
    st_gate::check_route(url).with_context(|| format!("cannot use the base URL from {source}"))?;
    Ok(Route::To(url.into()))
}
