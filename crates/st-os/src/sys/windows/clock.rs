//! The clock that counts from boot.

use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};

/// The same in every process, and counts time asleep too.
pub fn uptime_us() -> u64 {
    let (mut ticks, mut per_second) = (0, 1);
    // SAFETY: both pointers are to writable numbers.
    unsafe {
        QueryPerformanceCounter(&mut ticks);
        QueryPerformanceFrequency(&mut per_second);
    }
    (i128::from(ticks) * 1_000_000 / i128::from(per_second)) as u64
}
