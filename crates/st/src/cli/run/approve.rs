//! `st run approve` and `st run profiles`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use st_core::text::{lines, one_line};
use st_os::dirs::Dirs;
use st_run::profiles::Profiles;

use super::launch::is_under_agent;
use super::{print, profile, status};
use crate::output::{confirm, print_json, say};

#[derive(clap::Args)]
pub struct Args {
    /// The repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// Approve without asking, if the file has this SHA-256
    #[arg(long, value_name = "HEX")]
    sha256: Option<String>,
    /// Take the approval back
    #[arg(long, conflicts_with = "sha256")]
    revoke: bool,
}

#[derive(clap::Args)]
pub struct ListArgs {
    /// The repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(Args { repo, sha256, revoke }: Args) -> Result<ExitCode> {
    let dirs = Dirs::open()?;
    let mut profiles = Profiles::of(&dirs, &repo)?;
    if revoke {
        return profiles.revoke(&dirs).map(|()| ExitCode::SUCCESS);
    }
    ensure!(
        !is_under_agent(&dirs),
        "a program under an agent may not approve a project's profiles; a person must"
    );
    ensure!(
        !profiles.project.profiles.is_empty(),
        "there is no .st.toml with a profile at the top of a repository around {}",
        repo.display()
    );
    profile::check(&profiles.project)?;
    match sha256 {
        Some(given) => ensure!(
            given.eq_ignore_ascii_case(&profiles.project.approval().sha256),
            "{} has another SHA-256; read it again",
            profiles.project.path.display()
        ),
        None => {
            let no_one = "there is no terminal to ask you on; pass the file's hash to --sha256";
            if !ask(&profiles).context(no_one)? {
                return Ok(status(false));
            }
        }
    }
    profiles.approve(&dirs).map(|()| ExitCode::SUCCESS)
}

/// Asks in passing, if a person is there. Says whether the project's file is now approved.
pub fn offer(dirs: &Dirs, profiles: &mut Profiles) -> Result<bool> {
    if let Err(error) = profile::check(&profiles.project) {
        say(format_args!("st: {error:#}"));
    } else if !is_under_agent(dirs) && ask(profiles) == Some(true) {
        profiles.approve(dirs)?;
    }
    Ok(profiles.is_approved)
}

/// The keys are repeated in the question, in case a long file has pushed some out of sight.
fn ask(Profiles { project, .. }: &Profiles) -> Option<bool> {
    let text = lines(project.text.trim_start_matches('\u{feff}').trim_end());
    let settings = project.profiles.iter().flat_map(|profile| &profile.settings);
    let keys = std::collections::BTreeSet::from_iter(settings.map(|it| one_line(&it.key)));
    confirm(&format!(
        "{} says:\n  | {}\nIts profiles set {}. Approve this text, until it changes?",
        one_line(&project.path.display().to_string()),
        text.replace('\n', "\n  | "),
        Vec::from_iter(keys).join(", ")
    ))
}

pub fn list(ListArgs { repo, json }: ListArgs) -> Result<ExitCode> {
    let Profiles { own, project, is_approved } = Profiles::of(&Dirs::locate()?, &repo)?;
    let mut rows = Vec::new();
    for (file, approved) in [(&own, true), (&project, is_approved)] {
        profile::check(file)?;
        rows.extend(file.profiles.iter().map(|it| (&it.name, file.path.display(), approved)));
    }
    if json {
        let profiles = rows.iter().map(|(name, file, approved)| {
            serde_json::json!({ "name": name, "file": file.to_string(), "approved": approved })
        });
        print_json(&serde_json::json!({ "profiles": Vec::from_iter(profiles) }))?;
    } else if rows.is_empty() {
        say(format_args!("There are none. Add [profiles.default] to {}.", own.path.display()));
    } else {
        let width = rows.iter().map(|row| row.0.chars().count()).max().unwrap_or(0);
        for (name, file, approved) in &rows {
            let state = if *approved { "" } else { "  not approved" };
            print(one_line(&format!("{name:width$}  {file}{state}")))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
