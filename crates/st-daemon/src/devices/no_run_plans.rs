//! In place of `run_plans.rs`, on Windows.

use st_core::run::NEEDS_LINUX;
use st_core::wire::{NewRun, Reply};

use super::failure::{DeviceResult, Failure};
use crate::hub::Hub;

#[derive(Clone, Default)]
pub struct RunPlans(());

/// With no profile, the app offers no contained run.
pub async fn profiles(_hub: &Hub, _cwd: &str) -> DeviceResult {
    Ok(Reply::RunProfiles { profiles: Vec::new() })
}

impl RunPlans {
    pub async fn make(&self, _hub: &Hub, _device: String, _wanted: NewRun) -> DeviceResult {
        Err(Failure::invalid(NEEDS_LINUX))
    }

    pub async fn start(&self, _hub: &Hub, _device: &str, _run: &str) -> DeviceResult {
        Err(Failure::invalid(NEEDS_LINUX))
    }

    pub async fn discard(&self, _hub: &Hub, _device: &str, _run: &str) -> DeviceResult {
        Err(Failure::invalid(NEEDS_LINUX))
    }
}
