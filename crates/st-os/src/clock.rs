//! Reading the time.

use st_core::time::Moment;

pub use crate::sys::wall::wall;

/// Differs after every reboot.
pub fn boot_id() -> String {
    static BOOT: std::sync::LazyLock<String> =
        std::sync::LazyLock::new(crate::sys::kernel::boot_id);
    BOOT.clone()
}

pub fn now() -> Moment {
    Moment { uptime_us: crate::sys::clock::uptime_us(), wall: wall() }
}
