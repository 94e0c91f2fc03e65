//! Starting an agent on a prompt, or in a worktree, for a device.

use st_core::wire::{NewTask, Reply};
use st_review::task::{self, InWorktree, Task};
use tokio::task::spawn_blocking;

use super::failure::DeviceResult;
use super::terminals;
use crate::hub::{Hub, Sender};

pub async fn start(hub: &Hub, wanted: NewTask) -> DeviceResult {
    let NewTask { cwd, agent, name, prompt, worktree, approve_setup } = wanted;
    let (spec, dirs) =
        (terminals::prepare(hub, &cwd, agent, name, None).await?, hub.dirs().clone());
    let start = move || {
        let approve = |_: &str| approve_setup.clone();
        let worktree = worktree.then_some(InWorktree {
            branch: None,
            base: None,
            approve: &approve,
            is_watched: false,
        });
        task::start(&dirs, spec, Task { prompt: prompt.as_deref(), worktree })
    };
    let task::Started { record, to_type, notes } = spawn_blocking(start).await??;
    hub.fresh_listing().await;
    if let Some(text) = to_type {
        hub.type_first_prompt(record.id.clone(), text, Sender::Script)?;
    }
    Ok(Reply::TaskStarted { terminal: record.id, notes })
}
