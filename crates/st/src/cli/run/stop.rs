//! `st run stop`.

use std::process::ExitCode;

use anyhow::Result;
use st_run::status::Status;
use st_run::stop;

use super::{Target, print, status};
use crate::output::print_json;

pub fn run(target: Target) -> Result<ExitCode> {
    let run = target.open()?;
    stop::await_last_reply(&run);
    let receipt = stop::stop(&run)?;
    match target.json {
        true => print_json(&receipt)?,
        false => print(&receipt)?,
    }
    Ok(status(receipt.status == Status::Stopped))
}
