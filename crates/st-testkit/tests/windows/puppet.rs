//! This test program, standing in for an agent or for any program in a terminal.

use std::io::BufRead;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use st_testkit::{Home, Ran, Terminal};

/// What makes a copy of this program run `obey` alone.
pub const ARGUMENTS: [&str; 4] = ["puppet::obey", "--exact", "--ignored", "--nocapture"];

pub fn install(home: &Home, name: &str) -> PathBuf {
    let path = home.bin().join(name);
    std::fs::copy(std::env::current_exe().unwrap(), &path).unwrap();
    path
}

#[track_caller]
pub fn start<'home>(home: &'home Home, name: &str) -> Terminal<'home> {
    install(home, &format!("{name}.exe"));
    let terminal = home.terminal(&[&[name], &ARGUMENTS[..]].concat());
    terminal.wait_text("puppet ready");
    terminal
}

/// Has it run Claude Code's hook as its child.
#[track_caller]
pub fn hook(home: &Home, event: &str, mut fields: Value) {
    (fields["hook_event_name"], fields["session_id"]) = (event.into(), "s1".into());
    let order = home.project().join("order.json");
    std::fs::rename(home.write("order.tmp", fields.to_string()), &order).unwrap();
    st_testkit::wait_until("the hook to run", || !order.exists());
}

#[track_caller]
pub fn ask_permission(home: &Home, command: &str) {
    hook(home, "UserPromptSubmit", json!({}));
    hook(
        home,
        "PermissionRequest",
        json!({"tool_name": "Bash", "tool_input": {"command": command}}),
    );
}

#[test]
#[ignore = "the other tests run it"]
fn obey() {
    let given = Vec::from_iter(std::env::args().skip(1 + ARGUMENTS.len()));
    println!(
        "\npuppet ready in {} with {given:?}",
        std::env::var("ST_TERMINAL").unwrap_or_default()
    );
    std::thread::spawn(|| {
        loop {
            if let Ok(payload) = std::fs::read("order.json") {
                Ran::from(Command::new("st").args(["hook", "claude", "--hv", "2"]), &payload).ok();
                std::fs::remove_file("order.json").unwrap();
            }
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
    });
    for line in std::io::stdin().lock().lines().map_while(Result::ok) {
        match line.as_str() {
            "leave" => {
                println!("last words");
                std::process::exit(7);
            }
            // Its parent ends, so only the job object knows whose it is.
            "orphan" => drop(another("adopt").wait()),
            // Codex's shared daemon by its command line, with a turn's command under it.
            "service" => {
                let mut service = Command::new("codex");
                service.args(["app-server", "puppet::serve", "--exact", "--ignored"]);
                st_os::spawn::without_terminal(service.stdin(Stdio::null()).stdout(Stdio::null()));
                drop(service.spawn().unwrap());
            }
            _ => println!("got <{line}>"),
        }
    }
}

fn another(test: &str) -> std::process::Child {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args([&format!("puppet::{test}"), "--exact", "--ignored"])
        .stdin(Stdio::null())
        .stdout(Stdio::null());
    st_os::spawn::without_terminal(&mut command);
    command.spawn().unwrap()
}

#[test]
#[ignore = "the other tests run it"]
#[allow(clippy::zombie_processes, reason = "it is to be an orphan")]
fn adopt() {
    std::fs::write("orphan.pid", another("linger").id().to_string()).unwrap();
}

#[test]
#[ignore = "the other tests run it"]
fn linger() {
    std::thread::sleep(st_testkit::wait::deadline() * 2);
}

#[test]
#[ignore = "the other tests run it"]
fn serve() {
    let mut turn = another("linger");
    std::fs::write("turn.pid", turn.id().to_string()).unwrap();
    turn.wait().unwrap();
}
