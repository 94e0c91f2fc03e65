//! Starting, renaming, resizing and ending terminals for a device.

use std::path::Path;

use anyhow::anyhow;
use st_core::agent::AgentKind;
use st_core::ids::TerminalId;
use st_core::wire::{self, FailureCode, Reply};
use st_term::client::AsyncClient;
use st_term::environment::login::{self, For};
use st_term::launch::{self, Spec};
use st_term::protocol::Request;
use st_term::record::{Record, check_name};
use st_term::size::Size;

use super::directories;
use super::failure::{DeviceResult, Failure};
use crate::hub::{Hub, forget_what_it_resumes};

pub async fn holder(hub: &Hub, terminal: &TerminalId) -> DeviceResult<AsyncClient> {
    let gone = |_| Failure::new(FailureCode::NotFound, "That terminal is gone.");
    hub.holder(terminal).await.map_err(gone)
}

pub async fn start(
    hub: &Hub,
    cwd: &str,
    agent: Option<AgentKind>,
    name: Option<String>,
    size: Option<wire::Size>,
) -> DeviceResult {
    let spec = prepare(hub, cwd, agent, name, size).await?;
    Ok(Reply::Started { terminal: hub.start_terminal(spec).await? })
}

/// With the environment that the user's shell has in `cwd`.
pub async fn prepare(
    hub: &Hub,
    cwd: &str,
    agent: Option<AgentKind>,
    name: Option<String>,
    size: Option<wire::Size>,
) -> DeviceResult<Spec> {
    let directory = directories::resolve(cwd, &st_os::dirs::home()?);
    let spec = Spec {
        name: name.filter(|name| !name.is_empty()),
        command: agent.iter().map(|agent| agent.name().into()).collect(),
        cwd: directory.clone().into(),
        size: size.map(checked).transpose()?.unwrap_or_default(),
        ..Spec::default()
    };
    let (dirs, purpose) = (hub.dirs().clone(), agent.map_or(For::Shell, |_| For::Program));
    let ask = move || {
        st_os::darwin::check_privacy(&directory).map(|()| login::ask(&dirs, &directory, purpose))
    };
    let login = tokio::task::spawn_blocking(ask).await??;
    if let Some(agent) = agent.filter(|agent| login.environment.find(agent.name()).is_none())
        && Path::new(&spec.cwd).is_dir()
    {
        let why = login.problem.unwrap_or("add it in your shell's start-up files".into());
        return Err(anyhow!("your login shell has no {agent} on its PATH there; {why}").into());
    }
    Ok(spec.with_login(login))
}

pub async fn rename(hub: &Hub, terminal: &TerminalId, name: String) -> DeviceResult {
    let mut holder = holder(hub, terminal).await?;
    let dirs = hub.dirs().clone();
    let reserve = move || anyhow::Ok((launch::lock_names(&dirs)?, Record::live(&dirs)));
    let (_naming, records) = tokio::task::spawn_blocking(reserve).await??;
    check_name(&name, records.iter().filter(|other| other.id != *terminal))
        .map_err(|error| Failure::invalid(error.to_string()))?;
    holder.ask(&Request::Rename { name }).await?;
    Ok(Reply::Done)
}

pub async fn resize(hub: &Hub, terminal: &TerminalId, size: wire::Size) -> DeviceResult {
    let request = Request::Resize { size: checked(size)? };
    holder(hub, terminal).await?.ask(&request).await?;
    Ok(Reply::Done)
}

pub async fn end(hub: &Hub, terminal: &TerminalId) -> DeviceResult {
    holder(hub, terminal).await?;
    if let Ok(record) = Record::find(hub.dirs(), terminal.as_str()) {
        forget_what_it_resumes(hub.dirs(), &record);
    }
    hub.end_terminal(terminal).await?;
    Ok(Reply::Done)
}

fn checked(wire::Size { cols, rows }: wire::Size) -> DeviceResult<Size> {
    Some(Size { cols, rows })
        .filter(|size| *size == size.clamped())
        .ok_or_else(|| Failure::invalid(format!("A terminal cannot be {cols} by {rows}.")))
}
