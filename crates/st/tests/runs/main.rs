//! Contained runs, on the real Claude Code in a real sandbox.
#![cfg(target_os = "linux")]

mod check;
mod formats;
mod guests;
mod harness;
mod losing_nothing;
mod opt_ins;
mod plan;
mod podman;
mod probe;
mod profiles;
mod prompt;
mod resume;
mod sandbox;
mod start;
mod stop;
mod supplies;
mod toolchains;
mod work;
mod workers;
