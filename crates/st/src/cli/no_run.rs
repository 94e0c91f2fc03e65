//! In place of `st run`, on Windows.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, bail};
use st_core::run::NEEDS_LINUX;

#[derive(clap::Args)]
#[command(after_help = NEEDS_LINUX)]
pub struct Command {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, hide = true)]
    words: Vec<OsString>,
}

impl Command {
    pub fn is_internal(&self) -> bool {
        false
    }
}

pub fn run(_command: Command) -> Result<ExitCode> {
    bail!(NEEDS_LINUX)
}

pub mod limit {
    use crate::cli::limit::Limited;

    pub fn find(_dirs: &st_os::dirs::Dirs, _wanted: &str) -> Option<anyhow::Result<Limited>> {
        None
    }
}
