//! The clock that counts from boot.

pub fn uptime_us() -> u64 {
    let uptime = rustix::time::clock_gettime(crate::sys::kernel::UPTIME_CLOCK);
    uptime.tv_sec.unsigned_abs() * 1_000_000 + uptime.tv_nsec.unsigned_abs() / 1000
}
