//! `st.exe`, as a user of Windows runs it. `scripts/test-windows` runs these there, or under Wine.
#![cfg(windows)]

mod codex;
mod devices;
mod hooks;
mod login;
#[allow(dead_code, reason = "the tests of devices use the rest")]
#[path = "../../../st/tests/devices/phone.rs"]
mod phone;
mod puppet;
#[allow(dead_code, reason = "the tests of devices use the rest")]
#[path = "../../../st/tests/devices/push_service.rs"]
mod push_service;
mod system;
mod terminals;
mod worktrees;
