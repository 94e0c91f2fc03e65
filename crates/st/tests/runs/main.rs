//! Contained runs, on the real Claude Code in a real sandbox.
#![cfg(target_os = "linux")]

mod check;
mod formats;
mod harness;
mod losing_nothing;
mod plan;
mod podman;
mod probe;
mod prompt;
mod resume;
mod sandbox;
mod start;
mod stop;
mod work;
mod workers;
