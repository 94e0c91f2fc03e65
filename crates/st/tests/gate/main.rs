//! The gate, its ledger and quota, and what `st run observe` and `st run report` make of a run.

#[cfg(target_os = "linux")]
mod claude;
mod crashes;
mod day;
#[cfg(target_os = "linux")]
#[path = "../runs/harness.rs"]
#[allow(dead_code, reason = "shared with other test programs")]
mod harness;
mod limits;
mod loopback;
mod observe;
mod passage;
mod quota;
mod rig;
mod unsandboxed;
