//! The machine's side of the phone app: the real `st`, a device written in Rust, and a stand-in
//! push service on loopback.

mod access;
mod answers;
mod bounds;
mod conversations;
mod doctor;
mod environment;
mod hooks;
mod notifications;
mod pairing;
mod phone;
mod prompts;
mod puppet;
mod push_service;
#[cfg(target_os = "linux")]
mod runs;
mod terminals;
mod timing;
#[cfg(target_os = "linux")]
mod told_once;
mod usage;

use st_testkit::{Home, free_address};

/// Its daemon may push to loopback, and holds nothing back for someone typing.
fn home() -> Home {
    let home = Home::new();
    home.set_env("ST_MACHINE_NAME", "desk");
    home.set_env("ST_PUSH_LOOPBACK", "1");
    home.set_env("ST_NOTIFY_HOLD", "0");
    home
}

/// The first row of `st devices --json`.
#[track_caller]
fn first_device(home: &Home) -> serde_json::Value {
    home.st(&["devices", "--json"]).json()["devices"][0].clone()
}
