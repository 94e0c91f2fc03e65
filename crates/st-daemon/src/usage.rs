//! The report of what all agents have spent, for `st usage` and for devices alike.

use anyhow::Result;
use st_core::usage::UsageReport;
use st_os::dirs::Dirs;
use st_usage::{Account, Query};

/// Of every account that st knows of and every contained run, unless the user has turned reading off.
pub fn report(dirs: &Dirs, query: &Query) -> Result<UsageReport> {
    crate::conversations::check_allowed()?;
    st_usage::report(dirs, &Account::all(dirs)?, &crate::runs::transcripts(dirs), query)
}
