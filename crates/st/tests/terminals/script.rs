//! What a script does with terminals.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use st_core::listing::State;
use st_os::process::is_alive;
use st_testkit::{Home, wait_until};

use crate::support::{Puppet, SHELL, record, sh, wait_file};

#[test]
fn a_terminal_is_started_typed_in_read_and_listed() {
    let home = Home::new();
    home.write("api/.keep", "");
    let cwd = home.path().join("api");
    let flags = ["--name", "api", "--cwd", cwd.to_str().unwrap(), "--size", "61x7"];
    let terminal = home.terminal_with(&flags, &SHELL);
    home.st(&["send", "api", "echo $ST_TERMINAL $(stty size); seq 20", "--enter"]).ok();
    assert_eq!(home.st(&["wait", &terminal.id[..3], "--text", "^2[0]$"]).ok(), "20\n");
    assert!(!terminal.screen().contains("7 61"));
    let all = home.st(&["read", "api", "--scrollback"]).ok();
    assert!(all.contains(&format!("{} 7 61\n1\n2\n", terminal.id)), "{all}");

    let listed = &home.st(&["ls", "--json"]).json()["terminals"][0];
    assert_eq!((&listed["name"], &listed["cwd"]), (&json!("api"), &json!(cwd)));
    assert_eq!((&listed["agent"], &listed["exit_code"]), (&Value::Null, &Value::Null));
    assert_eq!(listed["command"], json!(SHELL));
    terminal.submit("cd /usr");
    terminal.wait_listed("the directory to follow", |it| (it.cwd == "/usr").then_some(()));
}

#[test]
fn a_finished_program_stays_readable_until_it_is_killed() {
    let home = Home::new();
    for (script, code) in
        [("echo last words; exit 3", "3\n"), ("echo last words; kill -9 $$", "137\n")]
    {
        let terminal = sh(&home, script);
        assert_eq!(home.st(&["wait", &terminal.id, "--exit"]).ok(), code);
        assert_eq!(terminal.screen(), "last words\n");
        assert_eq!(format!("{}\n", terminal.wait_exit()), code);
        assert!(home.st(&["send", &terminal.id, "x"]).fails(1).contains("has ended"));
        assert!(home.st(&["wait", &terminal.id, "--text", "never"]).fails(1).contains("ended"));
        assert!(home.st(&["wait", &terminal.id, "--state", "done"]).fails(1).contains("ended"));
        home.st(&["kill", &terminal.id]).ok();
        let listing = home.listing();
        assert_eq!((listing.terminals, listing.restorable), (vec![], vec![]));
    }
}

#[test]
fn kill_ends_a_program_that_ignores_the_hang_up() {
    let home = Home::new();
    let terminal = sh(&home, "trap '' HUP TERM; echo ready; while :; do sleep 1; done");
    terminal.wait_text("ready");
    let record = record(&home, &terminal);
    home.st(&["kill", &terminal.id]).ok();
    assert!(!is_alive(record.program));
    wait_until("the holder to end", || !is_alive(record.holder));
}

#[test]
fn mistakes_get_the_right_status_and_a_next_step() {
    let home = Home::new();
    home.terminal_with(&["--name", "a"], &["cat"]);
    for (arguments, code, words) in [
        (&["read", "nothing"][..], 1, "st ls shows them all"),
        (&["kill", "nothing"], 1, "st ls shows them all"),
        (&["new", "-d", "no-such-program"], 1, "check its name and your PATH"),
        (&["new", "-d", "--cwd", "/no/where"], 1, "/no/where"),
        (&["new", "-d", "--name", "a"], 1, "already called a"),
        (&["new", "-d", "--name", "\x1b[2J"], 1, "no control character"),
        (&["new", "-d", "--size", "0x9999"], 2, "COLSxROWS"),
        (&["new", "cat"], 1, "add -d"),
        (&["attach", "a"], 1, "needs a terminal"),
        (&["send", "a"], 2, "required"),
        (&["send", "a", "--key", "Hyper-q"], 2, "unknown key"),
        (&["wait", "a"], 2, "required"),
        (&["wait", "a", "--state", "asleep"], 2, "working, waiting"),
        (&["wait", "a", "--text", "("], 2, "--text"),
        (&["wait", "a", "--exit", "--timeout", "soon"], 2, "seconds"),
        (&["wait", "a", "--exit", "--timeout", "0"], 124, "timed out"),
        (&["wait", "a", "--text", "x", "--timeout", "0.3"], 124, "timed out"),
        (&["wait", "a", "--state", "done", "--timeout", "0.3"], 124, "timed out"),
    ] {
        let message = home.st(arguments).fails(code);
        assert!(message.contains(words), "{arguments:?}: {message}");
    }
    assert_eq!(home.listing().terminals.len(), 1);
}

#[test]
fn keys_are_sent_as_the_program_asked_for_them() {
    let home = Home::new();
    let keys = ["--key", "Up", "--key", "C-c", "--key", "Esc", "--key", "S-Tab", "--key", "."];
    for (modes, bytes) in [
        ("", "é\x1b[A\x03\x1b\x1b[Z."),
        (r"\033[?1h\033[>1u", "é\x1bOA\x1b[99;5u\x1b[27u\x1b[9;2u."),
    ] {
        let terminal =
            sh(&home, &format!("stty raw -echo; exec 3>keys; printf '{modes}ready'; cat >&3"));
        terminal.wait_text("ready");
        home.st(&[&["send", &terminal.id, "é"], &keys[..]].concat()).ok();
        assert_eq!(wait_file(&home, "keys", "."), bytes);
    }
}

#[test]
fn nothing_but_a_key_from_outside_answers_a_dialog() {
    let home = Home::new();
    let agent = Puppet::start(&home);
    let id = &agent.terminal.id;
    agent.ask("rm -r build");
    for arguments in [&["no", "--enter"][..], &["--enter"], &["no\r"], &["no\nmore"]] {
        let message = home.st(&[&["send", id], arguments].concat()).fails(1);
        assert!(message.contains("--key"), "{message}");
    }
    let other = Puppet::with_prompt_box(&home);
    for puppet in [&agent, &other] {
        for command in ["send ID --key 1", "send ID 1", "attach ID </dev/tty"] {
            let output =
                puppet.run(&format!("env -u ST_TERMINAL st {}", command.replace("ID", id)));
            assert!(
                output.contains("under an agent") && output.ends_with("status 1\n"),
                "{output}"
            );
        }
    }
    agent.terminal.key("4");
    assert_eq!(wait_file(&home, "typed", "4"), "4");
    assert_eq!(agent.run(&format!("st send {} hello", other.terminal.id)), "status 0\n");
}

#[test]
fn text_for_an_agent_is_a_paste_that_cannot_end_itself() {
    let home = Home::new();
    let agent = Puppet::with_prompt_box(&home);
    agent.terminal.submit("one\x1b[201~\ntwo");
    assert_eq!(wait_file(&home, "typed", "\r"), "\x1b[200~one[201~\ntwo\x1b[201~\r");
}

#[test]
fn text_is_added_only_to_a_draft_that_the_last_send_left() {
    let home = Home::new();
    let agent = Puppet::with_prompt_box(&home);
    let id = &agent.terminal.id;
    home.st(&["send", id, "own"]).ok();
    agent.terminal.wait_text("own");
    agent.terminal.submit("added");

    let window = home.pty(&["st", "attach", id]);
    window.wait_text("❯");
    window.send("half");
    window.wait_text("half");
    let message = home.st(&["send", id, "stray", "--enter"]).fails(1);
    assert!(message.contains("already holds a draft"), "{message}");
    home.st(&["send", id, "meant", "--enter", "--force"]).ok();
    let typed = home.read("project/typed").replace("\x1b[200~", "").replace("\x1b[201~", "");
    assert_eq!(typed, "ownadded\rhalfmeant\r");
}

#[test]
fn wait_after_send_is_not_met_by_the_turn_before() {
    let home = Home::new();
    let agent = Puppet::with_prompt_box(&home);
    agent.hook("UserPromptSubmit", json!({}));
    agent.hook("StopFailure", json!({"error": "rate_limit"}));
    let wait = ["wait", &agent.terminal.id, "--state", "done,failed,idle"];
    assert_eq!(home.st(&wait).ok(), "failed\n");
    agent.terminal.submit("again");
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| home.st(&wait).ok());
        agent.hook("UserPromptSubmit", json!({}));
        agent.hook("Stop", json!({}));
        assert_eq!(waiting.join().unwrap(), "done\n");
    });
}

#[test]
fn the_longest_wait_is_listed_first_and_agents_text_stays_text() {
    let home = Home::new();
    home.terminal(&["cat"]);
    let [second, first] = [(); 2].map(|()| Puppet::start(&home));
    first.ask("echo \x1b]0;title\x07\u{9b}2J\u{202e}\nrm x");
    second.ask("ls");
    let order: Vec<_> = home.listing().terminals.iter().map(|it| it.id.to_string()).collect();
    assert_eq!(order[..2], [first.terminal.id.clone(), second.terminal.id.clone()]);
    for arguments in [&["ls"][..], &["ls", "--json"]] {
        let output = home.st(arguments).ok();
        assert!(output.contains("rm x"), "{output}");
        assert!(!output.replace('\n', "").contains(st_core::text::steers_display), "{output:?}");
    }
    home.pty(&["st", "attach"]);
    let coloured = home.pty(&["st", "ls"]);
    coloured.wait_exit();
    assert!(coloured.output().windows(7).any(|bytes| bytes == b"\x1b[1;33m"));
    let plain = home.pty(&["env", "NO_COLOR=1", "st", "ls"]);
    plain.wait_exit();
    assert!(!plain.output().contains(&0x1b));
}

#[test]
fn events_and_the_watched_list_follow_each_change_across_a_restart() {
    let home = Home::new();
    let agent = Puppet::start(&home);
    let _events = sh(&home, "exec st events >events");
    let window = home.pty(&["st", "ls", "--watch"]);
    wait_until("st events to listen", || {
        home.terminal(&["true"]);
        std::fs::metadata(home.project().join("events")).is_ok_and(|file| file.len() > 0)
    });
    agent.ask("make");
    window.wait_text("Bash: make");
    wait_file(&home, "events", r#""state":"waiting""#);
    crate::support::kill(crate::support::daemon(&home));
    agent.hook("Stop", json!({}));
    window.wait_text("done");
    wait_file(&home, "events", r#""state":"done""#);
    home.st(&["kill", &agent.terminal.id]).ok();
    let events = wait_file(&home, "events", r#""closed""#);
    let events = events.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let states: Vec<_> = events
        .filter(|event| event["terminal"] == *agent.terminal.id && event["event"] == "state")
        .filter_map(|event| serde_json::from_value::<State>(event["state"].clone()).ok())
        .collect();
    assert_eq!(states, [State::Working, State::Waiting, State::Done]);
    window.send("\x03");
    assert_eq!((window.wait_exit(), window.screen().trim()), (0, ""));
}

#[test]
fn everything_is_private_under_a_home_of_any_length() {
    let home = Home::new();
    let state = home.root().join("long".repeat(50));
    home.set_env("ST_HOME", &state);
    let agent = Puppet::start(&home);
    agent.ask("ls");
    agent.terminal.wait_state(State::Waiting);
    home.st(&["agent", "stop"]).ok();
    let mut found = st_testkit::files::below(&state);
    let sockets = found.iter().filter(|(path, _)| path.extension().is_some_and(|it| it == "sock"));
    assert_eq!(sockets.count(), 3, "{found:?}");
    found.push((state.clone(), state.metadata().unwrap()));
    for (path, about) in found {
        assert_eq!(about.permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn an_agents_name_in_place_of_a_command_is_told_how_to_start_it() {
    let home = Home::new();
    let said = home.st(&["claude", "--resume"]).fails(2);
    assert!(said.contains("`st new claude`") && !said.contains("similar"), "{said}");
    assert!(home.st(&["atach"]).fails(2).contains("'attach'"));
}
