//! A device's orders for a contained run or a budget.

use st_core::run::LimitChange;
use st_core::wire::{FailureCode, Reply};
use st_gate::budget::{ChangeError, ChangeErrorKind};
use st_gate::control::{self, Order};
use tokio::task::spawn_blocking;

use super::failure::{DeviceResult, Failure};
use crate::hub::Hub;
use crate::runs::Gated;

pub async fn limit(hub: &Hub, device: &str, id: &str, change: LimitChange) -> DeviceResult {
    change.set.check().map_err(Failure::invalid)?;
    let run = open(hub, id)?;
    let order = Order { change, by: format!("device {device}"), may_raise: true };
    let (dir, opening) = (run.gate(), spawn_blocking(move || run.opening()).await??);
    control::change_limits(&dir, opening, order).await.map_err(|error| {
        match error.downcast_ref() {
            Some(ChangeError { kind: ChangeErrorKind::Invalid, message }) => {
                Failure::invalid(message)
            }
            _ => error.into(),
        }
    })?;
    Ok(Reply::Done)
}

pub async fn stop(hub: &Hub, id: &str) -> DeviceResult {
    match open(hub, id)? {
        #[cfg(unix)]
        Gated::Run(run) => {
            let receipt = spawn_blocking(move || {
                st_run::stop::await_last_reply(&run);
                st_run::stop::stop(&run)
            });
            let receipt = receipt.await??;
            Ok(Reply::RunStopped { stop: (&receipt).into() })
        }
        Gated::Budget(_) => {
            Err(Failure::invalid("This agent has no sandbox to stop. End its terminal instead."))
        }
    }
}

fn open(hub: &Hub, id: &str) -> DeviceResult<Gated> {
    Gated::open(hub.dirs(), id)
        .map_err(|_| Failure::new(FailureCode::NotFound, "That run is gone."))
}
