//! Starting a terminal from the dashboard.

use std::process::Stdio;

use anyhow::{Context, Result, anyhow};
use st_core::agent::AgentKind;
use st_core::wire::{Reply, Request};
use st_daemon::config::command;
use st_link::session::Session;

use super::desk::Desk;
use super::fleet::Outcome;
use super::form::{Field, Form, Purpose, StartField};
use crate::remote::out_of_turn;

impl Desk {
    /// Like the selected one, unless the person says otherwise.
    pub fn ask_to_start(&mut self, worktree: bool) {
        let source = self.row().map_or(0, |row| row.source);
        let like = self.row().and_then(|row| row.kind.parse().ok());
        let agent = like.or_else(|| {
            AgentKind::ALL.into_iter().find(|agent| st_os::programs::find(agent.name()).is_some())
        });
        let command = Some(self.usual_command.as_str()).filter(|it| !it.is_empty());
        let here = std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned();
        // A worktree is made from the project, and not from another task's.
        let is_task = |row: &&super::rows::Row| {
            row.terminal().and_then(|it| it.git.as_ref()).is_some_and(|git| git.worktree.is_some())
        };
        let directory = self.row().filter(|row| !is_task(row)).map(|row| row.directory.as_str());
        let mut fields = vec![
            Field::new("Command", command.or(agent.map(AgentKind::name)).unwrap_or_default()),
            Field::new("Directory", directory.unwrap_or(if source == 0 { &here } else { "~" })),
            Field::new("Prompt", ""),
            Field::new("Name", ""),
            Field::one_of("Worktree", vec!["no".into(), "yes".into()], worktree.into()),
        ];
        if self.sources.len() > 1 {
            let names = self.sources.iter().map(|source| source.name().into()).collect();
            fields.push(Field::one_of("Machine", names, source));
        }
        let form = Form::new("Start".into(), source, Purpose::Start { setup: None }, fields);
        self.form = Some(Form { focus: StartField::Prompt as usize, ..form });
    }
}

/// Runs `st new`, so that a terminal from here is the same as one from the shell.
pub async fn start(
    session: Session,
    machine: Option<String>,
    form: Form,
    approved: Option<String>,
) -> Result<Outcome> {
    let text = |field: StartField| form.text(field as usize).trim();
    let (directory, in_worktree) =
        (text(StartField::Directory), text(StartField::Worktree) == "yes");
    if in_worktree && approved.is_none() {
        let cwd = match machine {
            None if !directory.starts_with('~') => {
                std::path::absolute(directory)?.to_string_lossy().into()
            }
            _ => directory.into(),
        };
        let Reply::Project { project } = session.ask(Request::Project { cwd }).await? else {
            return Err(out_of_turn());
        };
        if let Some(setup) = project.setup.filter(|_| !project.approved) {
            return Ok(Outcome::NeedsApproval(setup));
        }
    }
    let words =
        command::split(text(StartField::Command)).context("The command has an open quote.")?;
    let cwd = match (machine, directory.strip_prefix('~')) {
        (Some(machine), _) => format!("{machine}:{directory}"),
        (None, Some(rest)) => format!("{}{rest}", st_os::dirs::home()?.display()),
        (None, None) => directory.into(),
    };
    let mut new = tokio::process::Command::new(st_os::spawn::own_executable()?);
    new.args(["new", "-d"]).args(in_worktree.then_some("--worktree"));
    let flags = [
        ("cwd", cwd.as_str()),
        ("name", text(StartField::Name)),
        ("prompt", text(StartField::Prompt)),
        ("approve-setup", approved.as_deref().unwrap_or_default()),
    ];
    for (flag, value) in flags.into_iter().filter(|(_, value)| !value.is_empty()) {
        new.arg(format!("--{flag}={value}"));
    }
    new.arg("--").args(words).stdin(Stdio::null());
    // Its set-up command must not ask anything on this window.
    st_os::spawn::without_terminal(new.as_std_mut());
    let output = new.output().await?;
    let said = String::from_utf8_lossy(&output.stderr);
    match output.status.success() {
        true => Ok(Outcome::Started(String::from_utf8_lossy(&output.stdout).trim().into())),
        false => Err(anyhow!(
            "{}",
            said.rsplit("\nst: ").next().unwrap_or_default().trim_start_matches("st: ").trim()
        )),
    }
}
