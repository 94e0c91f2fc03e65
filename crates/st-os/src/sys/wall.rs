//! The clock on the wall.

use std::time::{SystemTime, UNIX_EPOCH};

use st_core::time::Timestamp;

pub fn wall() -> Timestamp {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    Timestamp(0).plus(elapsed)
}
