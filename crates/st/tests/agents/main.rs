//! The agents beside Claude Code, and all of them together: the real programs in `st` terminals.

#[cfg(target_os = "linux")]
mod budgets;
mod codex_daemon;
mod codex_ending;
mod conversations;
mod desk;
mod environment;
mod habits;
mod suspend;
mod tmux;
mod together;
mod tour;
mod typing;
mod unhooked;
mod usage;
