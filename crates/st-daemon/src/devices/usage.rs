//! The usage screen's reports.

use jiff::ToSpan;
use jiff::tz::TimeZone;
use st_core::usage::Grouping;
use st_core::wire::Reply;
use st_usage::Query;
use tokio::sync::Mutex;

use super::failure::{DeviceResult, Failure};
use crate::hub::Hub;

const MAX_DAYS: u16 = 366;
/// The cheapest rows are left out beyond this, and a row's later reasons. The total has them all.
const MAX_ROWS: usize = 400;
const MAX_REASONS: usize = 3;

/// Reports take turns, so that each finds what the last has read.
static TURN: Mutex<()> = Mutex::const_new(());

pub async fn report(hub: &Hub, by: Grouping, days: u16, zone: Option<String>) -> DeviceResult {
    if !(1..=MAX_DAYS).contains(&days) {
        return Err(Failure::invalid(format!("Ask for 1 to {MAX_DAYS} days.")));
    }
    let (dirs, _turn) = (hub.dirs().clone(), TURN.lock().await);
    tokio::task::spawn_blocking(move || {
        let zone = zone.and_then(|name| TimeZone::get(&name).ok()).unwrap_or_else(TimeZone::system);
        let until = zone.to_datetime(jiff::Timestamp::now()).date();
        let since = until.saturating_sub(i32::from(days - 1).days());
        let query = Query { by, since: Some(since), until: Some(until), zone };
        let mut report = crate::usage::report(&dirs, &query)?;
        let omitted = report.rows.split_off(report.rows.len().min(MAX_ROWS)).len() as u32;
        report.rows.iter_mut().for_each(|row| row.sum.unknown.truncate(MAX_REASONS));
        Ok(Reply::Usage { report: report.into(), since: since.to_string(), omitted })
    })
    .await?
}
