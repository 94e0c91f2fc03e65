//! Being told where you are: alerts in windows, `st status`, and tmux.

use std::cell::Cell;

use st_core::listing::State;
use st_testkit::{Home, Pty, Ran, wait_until};

use crate::puppet::Puppet;
use crate::{configure, home, puppet, top, wait_output, wait_selected};

/// A window starts to listen a moment after it draws, so this asks until it has been told.
fn ask_until_told(agent: &Puppet, window: &Pty) {
    let round = Cell::new(0);
    let is_told = || window.signals().iter().any(|(_, it)| it.contains("is waiting"));
    wait_until("an alert", || {
        let command = format!("make step-{}", round.replace(round.get() + 1));
        agent.ask(&command);
        agent.finish(&command);
        is_told()
    });
}

#[test]
fn a_window_is_told_of_other_agents_only_and_never_inside_a_sequence() {
    for mode in ["lent", "streamed"] {
        let home = home();
        home.set_env("ST_ATTACH", mode);
        let (api, web) = (puppet(&home, "api"), puppet(&home, "web"));
        let window = home.pty(&["st", "attach", "api"]);
        ask_until_told(&web, &window);

        api.ask("cargo publish");
        api.run(r"printf '\033[3'");
        web.ask("npm \x1b]2;x\x07publish");
        wait_output(
            &window,
            "\x1b]9;st: web is waiting: Bash: npm \\u{1b}]2;x\\u{7}publish\x1b\\\x07",
        );
        api.run("printf 1mred");
        assert!(!wait_output(&window, "\x1b[31mred").contains("api is waiting"));

        configure(
            &home,
            "alerts.on = ['done']\nalerts.notification = 'osc777'\nalerts.bell = false",
        );
        web.finish("npm \x1b]2;x\x07publish");
        web.ask("unwanted");
        web.finish("unwanted");
        web.end_turn();
        let output = wait_output(&window, "\x1b]777;notify;web is done;");
        assert!(!output.contains("unwanted") && output.ends_with("\x1b\\"), "{output:?}");
        api.assert_only_keys("");
    }
}

#[test]
fn the_dashboard_is_told_and_a_setting_turns_that_off() {
    let home = home();
    let api = puppet(&home, "api");
    let window = top(&home);
    ask_until_told(&api, &window);
    configure(&home, "[alerts]\nenabled = false");
    home.st(&["notify", "add", "command", "sh", "-c", "cat >>told"]).ok();
    api.ask("unwanted");
    wait_until("the notifier, which comes after the alert", || home.path().join("told").exists());
    window.send("q");
    window.wait_exit();
    assert!(window.signals().iter().all(|(_, it)| !it.contains("unwanted")));
}

fn tmux(home: &Home, arguments: &[&str]) -> String {
    Ran::from(home.command("tmux").args(arguments), b"").ok().trim().into()
}

#[test]
fn an_alert_gets_through_a_tmux_with_its_default_settings() {
    let home = home();
    let (_api, web) = (puppet(&home, "api"), puppet(&home, "web"));
    let window = home.pty(&["tmux", "new", "st attach api"]);
    window.wait_text("ready");
    ask_until_told(&web, &window);
    wait_output(&window, "\x07");
    wait_until("tmux to be as it was", || {
        tmux(&home, &["show", "-pqv", "allow-passthrough"]).is_empty()
    });
}

#[test]
fn an_agent_in_a_plain_tmux_pane_shows_its_pane_and_attach_goes_there() {
    let home = home();
    let hook = r#"{"hook_event_name":"PermissionRequest","session_id":"s","tool_name":"Bash","tool_input":{"command":"ls"}}"#;
    home.script("claude", &format!("echo '{hook}' | st hook claude\necho in-the-pane\nread line"));
    home.listing();
    tmux(
        &home,
        &[
            "new",
            "-d",
            "-s",
            "work",
            "sh",
            ";",
            "new-window",
            "-d",
            "claude",
            ";",
            "split-window",
            "-t",
            ":1",
            "sh",
        ],
    );
    let other = home.wait_listing("its pane", |it| {
        it.elsewhere.first().filter(|it| it.pane.is_some()).cloned()
    });
    assert_eq!((other.pane.unwrap().id.as_str(), other.agent.state), ("%1", State::Waiting));
    assert!(home.st(&["ls"]).ok().contains("(tmux %1)"));
    let current = || tmux(&home, &["list-clients", "-F", "#{pane_id}"]);

    let window = home.pty(&["st", "attach"]);
    window.wait_text("in-the-pane");
    assert_eq!(current(), "%1");
    tmux(&home, &["new", "-d", "-s", "other", "sh", ";", "switch-client", "-t", "other"]);
    window.send("st attach %1\r");
    wait_until("tmux to switch", || current() == "%1");
    drop(window);

    let window = top(&home);
    wait_selected(&window, "(tmux %1)");
    window.send("\r");
    window.wait_text("in-the-pane");
    window.send("\x02d");
    wait_selected(&window, "(tmux %1)");
}

#[test]
fn the_status_line_counts_agents_and_says_when_it_does_not_know() {
    let home = home();
    assert_eq!(home.st(&["status"]).ok(), "\n");
    let (api, _web) = (puppet(&home, "api"), puppet(&home, "web"));
    api.ask("ls");
    assert_eq!(home.st(&["status"]).ok(), "1 waiting, 1 working\n");
    home.st(&["rename", "api", "#(id) $(id)"]).ok();
    configure(&home, "status.format = '{waiting?[{next}]}{done? done}'");
    wait_until("the new name", || home.st(&["status"]).ok() == "[__id_ __id_]\n");
    assert_eq!(home.st(&["status", "--format", "{working}/{total}"]).ok(), "1/2\n");
    assert!(home.st(&["status", "--format={wating}"]).fails(2).contains("{wating} is not known"));

    let daemon = st_daemon::instance::running_process(&home.dirs()).unwrap();
    st_os::process::signal(daemon, st_os::signal::Signal::STOP);
    let frozen = home.st(&["status"]);
    st_os::process::signal(daemon, st_os::signal::Signal::CONT);
    assert_eq!((frozen.code, frozen.stdout.as_str()), (Some(1), "st: unknown\n"));
}
