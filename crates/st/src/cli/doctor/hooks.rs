//! Each agent's hooks, from its settings file to the daemon.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use st_daemon::control::Request;
use st_daemon::hub::PROBE_EVENT;
use st_hooks::{AgentStatus, Installer, Standing};
use st_os::dirs::Dirs;

use super::comes_true;
use super::finding::{Check, Finding};

/// As long as an agent gives a hook.
const TIME_TO_RUN: Duration = Duration::from_secs(10);
const TIME_TO_ARRIVE: Duration = Duration::from_secs(3);

pub fn check(dirs: &Dirs, daemon_works: bool) -> Vec<Finding> {
    let installer = match Installer::current(dirs) {
        Ok(installer) => installer,
        Err(error) => {
            return vec![Check("hooks").problem(error, "see to that, then st hooks install")];
        }
    };
    let found = installer.status().agents.into_iter().filter(|it| it.status != Standing::NotFound);
    let finding = |agent: AgentStatus| {
        let commands = agent.agent.parse().map(|kind| installer.commands(kind)).unwrap_or_default();
        let try_all = || commands.iter().try_for_each(|command| send_probe(dirs, command));
        judge(&agent, daemon_works.then_some(try_all))
    };
    let mut findings: Vec<_> = found.map(finding).collect();
    if findings.is_empty() {
        findings.push(Check("hooks").skipped("no coding agent was found on this machine"));
    }
    if let Err(error) = installer.auto() {
        findings.push(
            Check("hooks").problem(error, "until then, st can neither install nor update hooks"),
        );
    }
    findings
}

fn judge(agent: &AgentStatus, try_hooks: Option<impl Fn() -> Result<()>>) -> Finding {
    let name = format!("hooks:{}", agent.agent);
    let (check, install) = (Check(&name), format!("st hooks install {}", agent.agent));
    let (title, reason) = (&agent.title, agent.reason.as_deref().unwrap_or_default());
    match agent.status {
        Standing::Unsupported => return check.skipped(reason),
        Standing::Error => {
            return check.problem(reason, format!("repair the file, then {install}"));
        }
        Standing::NotInstalled if !reason.is_empty() => {
            return check.warning(reason, format!("upgrade {title}, then {install}"));
        }
        Standing::NotInstalled => return check.warning(format!("{title} has no hooks"), install),
        _ => {}
    }
    let reinstall = match agent.status {
        Standing::Newer => format!("st hooks uninstall {}, then {install}", agent.agent),
        _ => install,
    };
    if let Some(warning) = agent.warnings.first() {
        return check.problem(&warning.cause, &warning.fix);
    }
    let Some(try_hooks) = try_hooks else { return check.without_daemon() };
    let version = agent.version.unwrap_or_default();
    match (try_hooks(), agent.status) {
        (Err(error), _) => check.problem(error, reinstall),
        (Ok(()), Standing::Current) => check.ok(format!("version {version}; a test event arrived")),
        (Ok(()), Standing::Newer) => {
            check.warning(format!("version {version} is from a newer st"), "upgrade this st")
        }
        (Ok(()), standing) => check.warning(format!("{}: {reason}", standing.words()), reinstall),
    }
}

/// Runs a hook as its agent would, with an event that the daemon notes and does not act on.
fn send_probe(dirs: &Dirs, command: &[String]) -> Result<()> {
    let (program, arguments) = command.split_first().context("the hook has no command")?;
    let shown = if program == "/bin/sh" { arguments[1..].join(" ") } else { command.join(" ") };
    let token = st_os::random::name::<16>()?;
    let mut hook = st_os::spawn::command(program, arguments);
    hook.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    st_os::spawn::in_own_group(&mut hook);
    let mut hook = hook.spawn().with_context(|| format!("cannot run {shown}"))?;
    if let Some(mut input) = hook.stdin.take() {
        let _ = write!(input, "{}", json!({"hook_event_name": PROBE_EVENT, "session_id": token}));
    }
    if !comes_true(TIME_TO_RUN, || Ok(hook.try_wait()?.is_some()))? {
        st_os::process::kill_group(&hook)?;
    }
    let ending = hook.wait()?;
    ensure!(ending.success(), "{shown} failed or hung ({ending})");
    let arrived = || crate::daemon::ask(dirs, &Request::ProbeArrived { token: token.clone() });
    ensure!(
        comes_true(TIME_TO_ARRIVE, arrived)?,
        "{shown} ran, but its event did not reach st agent"
    );
    Ok(())
}
