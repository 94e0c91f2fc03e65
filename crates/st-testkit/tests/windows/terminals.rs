//! Terminals on a pseudo-console, and the daemon beside them.

use st_core::listing::State;
use st_os::process::{self, is_alive};
use st_os::signal::Signal;
use st_testkit::{Home, wait_for, wait_until};

use crate::puppet;

fn daemon(home: &Home) -> st_core::ids::ProcessId {
    let pid = home.st(&["agent", "status", "--json"]).json()["pid"].as_u64().unwrap();
    process::inspect(pid as u32).unwrap().id
}

#[test]
fn a_program_is_typed_into_and_read_and_its_last_words_come_before_its_code() {
    let home = Home::new();
    let terminal = puppet::start(&home, "tool");
    terminal.wait_text(&format!("ready in {}", terminal.id));
    assert_eq!(terminal.listed().cwd, home.project().to_str().unwrap());
    terminal.submit("héllo wörld");
    terminal.wait_text("got <héllo wörld>");
    terminal.submit("leave");
    assert_eq!(terminal.wait_exit(), 7);
    assert!(terminal.screen().contains("last words"));
    assert!(
        home.st(&["new", "-d", "no-such"]).fails(1).contains("no such program; check its name")
    );
}

#[test]
fn a_batch_file_runs_by_its_bare_name_and_the_agent_behind_it_is_known() {
    let home = Home::new();
    puppet::install(&home, "real.exe");
    home.write(
        "bin/claude.cmd",
        format!("@\"%~dp0real.exe\" {} %*\r\n", puppet::ARGUMENTS.join(" ")),
    );
    let terminal = home.terminal(&["claude", "a & echo b", "é"]);
    terminal.wait_text(r#"["a & echo b", "é"]"#);
    puppet::ask_permission(&home, "make");
    assert_eq!(terminal.wait_state(State::Waiting).kind, "claude");
    assert!(home.st(&["new", "-d", "claude", "a\nb"]).fails(1).contains("no line break"));
}

#[test]
fn ending_a_terminal_ends_even_an_orphan_but_not_the_daemon() {
    let home = Home::new();
    let terminal = puppet::start(&home, "tool");
    terminal.submit("orphan");
    let orphan = wait_for("the orphan", || {
        let pid = std::fs::read_to_string(home.project().join("orphan.pid")).unwrap_or_default();
        pid.parse().ok().and_then(process::inspect).filter(|it| it.parent == 0).ok_or(pid)
    });
    let before = daemon(&home);
    home.st(&["kill", &terminal.id]).ok();
    assert!(!is_alive(orphan.id) && is_alive(before));
    home.wait_listing("no terminal", |listing| listing.terminals.is_empty().then_some(()));
}

#[test]
fn ending_a_terminal_spares_what_a_shared_service_runs() {
    let home = Home::new();
    puppet::install(&home, "codex.exe");
    let terminal = puppet::start(&home, "tool");
    terminal.submit("service");
    let turn = wait_for("the turn's command", || {
        let pid = std::fs::read_to_string(home.project().join("turn.pid")).unwrap_or_default();
        pid.parse().ok().and_then(process::inspect).ok_or(pid)
    });
    home.st(&["kill", &terminal.id]).ok();
    assert!(is_alive(turn.id));
    process::signal(turn.id, Signal::KILL);
}

#[test]
fn a_terminal_and_its_prompt_outlive_a_stop_a_kill_and_an_upgrade() {
    let home = Home::new();
    let terminal = puppet::start(&home, "claude");
    home.st(&["agent", "stop"]).ok();
    assert!(home.read(home.dirs().daemon_log()).contains("st agent stopped"));
    puppet::ask_permission(&home, "make");
    let prompt = terminal.wait_state(State::Waiting).prompts[0].clone();
    assert_eq!(prompt.detail.as_deref(), Some("make"));

    let killed = daemon(&home);
    process::signal(killed, Signal::KILL);
    wait_until("the daemon to end", || !is_alive(killed));
    assert_eq!(terminal.wait_state(State::Waiting).prompts[0].id, prompt.id);

    // As the installer does. Once the old daemon has gone, nothing runs the old file.
    let (old, st, aside) = (daemon(&home), home.bin().join("st.exe"), home.bin().join("st.old"));
    std::fs::rename(&st, &aside).unwrap();
    std::fs::write(&st, std::fs::read(&aside).unwrap()).unwrap();
    assert_eq!(terminal.wait_state(State::Waiting).prompts[0].id, prompt.id);
    assert!(!is_alive(old));
    wait_until("the old file to be free", || std::fs::remove_file(&aside).is_ok());
}

#[test]
fn a_window_attaches_types_and_detaches_and_the_terminal_outlives_it() {
    let home = Home::new();
    let inner = puppet::start(&home, "tool");
    let window = home.terminal(&["st", "attach", &inner.id]);
    window.wait_text("puppet ready");
    home.st(&["send", &window.id, "--force", "--enter", "through"]).ok();
    inner.wait_text("got <through>");
    window.wait_text("got <through>");
    window.key("C-\\");
    assert_eq!(window.wait_exit(), 0);
    home.st(&["kill", &window.id]).ok();
    inner.submit("still here");
    inner.wait_text("got <still here>");
}

#[test]
fn the_dashboard_shows_a_prompt_as_it_comes_and_quits() {
    let home = Home::new();
    let _agent = puppet::start(&home, "claude");
    let top = home.terminal(&["st", "top"]);
    // Single words, since Wine's console wraps escape sequences as if they were text.
    top.wait_text("project");
    puppet::ask_permission(&home, "cargo publish");
    top.wait_text("publish");
    home.st(&["send", &top.id, "--force", "q"]).ok();
    assert_eq!(top.wait_exit(), 0);
}

#[test]
fn the_usual_command_keeps_its_backslashes() {
    let home = Home::new();
    puppet::install(&home, "tool.exe");
    let command = format!(r"..\bin\tool {} a\b", puppet::ARGUMENTS.join(" "));
    home.write("st/config.toml", format!("[new]\ncommand = '{command}'\n"));
    home.terminal_with_id(home.st(&["new", "-d"]).ok().trim()).wait_text(r#"["a\\b"]"#);
}

#[test]
fn a_contained_run_says_to_use_wsl() {
    let home = Home::new();
    assert!(home.st(&["run", "claude", "--max-usd", "5"]).fails(1).contains("WSL 2"));
}
