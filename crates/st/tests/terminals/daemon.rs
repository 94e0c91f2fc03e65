//! The daemon comes and goes, and nothing is lost.

use std::fs;

use serde_json::{Value, json};
use st_core::listing::State;
use st_os::process;
use st_os::signal::Signal;
use st_testkit::{Home, Ran};

use crate::support::{Puppet, SHELL, daemon, kill, record};

#[test]
fn twenty_commands_at_once_start_one_daemon() {
    let home = Home::new();
    std::thread::scope(|scope| {
        for _ in 0..10 {
            scope.spawn(|| home.listing());
            scope.spawn(|| home.terminal(&["cat"]));
        }
    });
    let names: std::collections::BTreeSet<_> =
        home.listing().terminals.into_iter().map(|it| it.name).collect();
    assert_eq!(names.len(), 10);
    assert_eq!(home.daemon_log().matches("started as pid").count(), 1);
    assert!(home.st(&["agent", "run"]).fails(1).contains("already running"));
    home.st(&["agent", "stop"]).ok();
    let status = home.st(&["agent", "status", "--json"]);
    assert_eq!((status.code, status.stdout.contains(r#""pid":null"#)), (Some(1), true));
    assert_eq!(home.listing().terminals.len(), 10);
}

#[test]
fn a_state_outlives_the_daemon_and_what_happens_without_one_is_caught_up() {
    let home = Home::new();
    let agent = Puppet::start(&home);
    agent.ask("cargo publish");
    let before = agent.terminal.wait_state(State::Waiting);
    crate::support::wait_file(&home, "../../st/states.json", "cargo publish");
    kill(daemon(&home));
    assert_eq!(agent.terminal.listed().agent, Some(before));

    let frozen = daemon(&home);
    process::signal(frozen, Signal::STOP);
    agent.hook("Stop", json!({}));
    kill(frozen);
    assert_eq!(agent.terminal.listed().agent.unwrap().state, State::Done);

    home.st(&["agent", "stop"]).ok();
    agent.hook("UserPromptSubmit", json!({}));
    kill(record(&home, &agent.terminal).program);
    let listed = agent.terminal.listed();
    assert_eq!((listed.agent, listed.exit_code), (None, Some(137)));
}

#[test]
fn a_frozen_daemon_is_named_and_can_be_stopped_while_terminals_work() {
    let home = Home::new();
    home.listing();
    let frozen = daemon(&home);
    process::signal(frozen, Signal::STOP);
    let terminal = home.terminal(&SHELL);
    let window = home.pty(&["st", "attach", &terminal.id]);
    window.send("echo $((40 + 2))\r");
    terminal.wait_text("42");
    let message = home.st(&["ls"]).fails(1);
    assert!(message.contains(&format!("pid {}) does not answer", frozen.pid)), "{message}");
    home.st(&["agent", "stop"]).ok();
    assert_eq!(home.listing().terminals.len(), 1);
}

#[test]
fn a_new_binary_replaces_the_daemon_and_keeps_old_terminals() {
    let home = Home::new();
    let installed = home.bin().join("st");
    let install = || {
        let mut copy = home.command("sh");
        copy.args(["-c", r#"cp "$0" "$1.new" && mv "$1.new" "$1""#]);
        Ran::from(copy.arg(st_testkit::home::st_binary()).arg(&installed), b"").ok();
    };
    let st = |arguments: &[&str]| Ran::from(home.command(&installed).args(arguments), b"").ok();
    install();
    let id = st(&["new", "-d", "cat"]);
    let (old, before) = (daemon(&home), home.listing());
    assert!(process::is_alive(old), "an older copy replaced the daemon");
    install();
    st(&["read", id.trim()]);
    assert!(!process::is_alive(old));
    let new = daemon(&home);
    st(&["send", id.trim(), "still here"]);
    st(&["wait", id.trim(), "--text", "still here"]);
    assert_eq!((home.listing(), daemon(&home)), (before, new));
}

#[test]
fn deleted_sockets_come_back_with_or_without_a_daemon() {
    let home = Home::new();
    let agent = Puppet::start(&home);
    for (daemon_dies, command) in [(false, "first"), (true, "second")] {
        crate::support::wait_file(&home, "../../st/terminals.json", &agent.terminal.id);
        fs::remove_dir_all(home.dirs().runtime).unwrap();
        if daemon_dies {
            kill(st_daemon::instance::running_process(&home.dirs()).unwrap());
        }
        assert_eq!(agent.terminal.screen(), "");
        agent.hook("Stop", json!({}));
        agent.ask(command);
        let prompt = agent.terminal.wait_state(State::Waiting).prompt.unwrap();
        assert_eq!(prompt.detail.as_deref(), Some(command));
    }
}

#[test]
fn a_damaged_state_file_is_set_aside_and_a_newer_one_is_left_alone() {
    let home = Home::new();
    let terminal = home.terminal(&["cat"]);
    terminal.listed();
    home.st(&["agent", "stop"]).ok();
    let (states, memory) =
        (home.dirs().state.join("states.json"), home.dirs().state.join("terminals.json"));
    fs::write(&states, r#"{"version": 1, "tra"#).unwrap();
    fs::write(st_term::record::Record::path(&home.dirs(), &terminal.id.parse().unwrap()), "")
        .unwrap();
    let listing = home.listing();
    assert_eq!(listing.terminals.len(), 1);
    assert!(listing.notices[0].contains("states.json.damaged"), "{:?}", listing.notices);

    home.st(&["agent", "stop"]).ok();
    fs::write(&memory, r#"{"version": 99}"#).unwrap();
    assert!(home.st(&["ls"]).ok().contains("terminals.json was written by a newer st"));
    home.terminal(&["cat"]).listed();
    home.st(&["agent", "stop"]).ok();
    assert_eq!(fs::read_to_string(&memory).unwrap(), r#"{"version": 99}"#);
}

#[test]
fn terminals_that_could_not_be_stored_are_stored_once_they_can_be() {
    let home = Home::new();
    home.listing();
    let memory = home.dirs().state.join("terminals.json");
    fs::write(&memory, r#"{"version": 99}"#).unwrap();
    let terminal = home.terminal(&["cat"]);
    home.wait_listing("the failed save", |listing| {
        listing.notices.iter().any(|notice| notice.contains("terminals.json")).then_some(())
    });
    fs::remove_file(&memory).unwrap();
    home.st(&["agent", "stop"]).ok();
    assert!(fs::read_to_string(&memory).unwrap().contains(terminal.id.as_str()));
}

#[test]
fn an_error_reaches_a_command_with_its_type_and_a_released_one_as_text() {
    use std::io::Write;

    use st_daemon::control::{Cause, Request, RequestError, ask};
    use st_daemon::hub::{Message, ProgramEnded};
    use st_term::protocol::Refusal;

    let home = Home::new();
    let ended = home.terminal(&["sh", "-c", "exit 3"]);
    home.st(&["wait", &ended.id, "--exit"]).ok();
    home.listing();
    let id = || ended.id.parse().unwrap();
    let send = |line: Value| {
        let mut socket = st_os::socket::connect(&home.dirs().control_socket()).unwrap();
        socket.write_all(format!("{line}\n").as_bytes()).unwrap();
        serde_json::from_reader::<_, Value>(socket).unwrap()
    };
    let cause = |request| {
        let error = ask::<Value>(&home.dirs(), &request).unwrap_err();
        error.downcast::<RequestError>().unwrap().cause
    };

    let wait = Request::Wait { terminal: id(), states: Vec::new(), turn: false };
    assert_eq!(cause(wait), Some(Cause::ProgramEnded(ProgramEnded { code: 3 })));
    let message = Message { text: "x".into(), ..Message::default() };
    let typing = Request::Send { terminal: id(), message, from: None };
    assert_eq!(cause(typing), Some(Cause::HolderRefused(Refusal::Ended)));
    let unknown = send(json!({"request": "fly", "typed_errors": true}));
    assert_eq!(unknown["Err"]["cause"], "unknown_request");
    let released = send(json!({"request": "wait", "terminal": ended.id, "states": []}));
    assert_eq!(released, json!({"Err": "its program ended with status 3"}));
}
