//! Two homes, each with a daemon: one is the desk, and the other its machine `lab`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use st_testkit::pty::TermMode;
use st_testkit::{Home, free_address, wait_until};

use crate::link::Link;
use crate::project::Project;
use crate::{home, puppet, read_the_prompt, refused_under, top, wait_output, wait_selected};

pub fn pair(here: &Home, there: &Home, name: &str, flags: &[&str]) -> Link {
    there.set_env("ST_NOTIFY_HOLD", "0");
    let listen = free_address();
    let link = Link::to(&listen);
    let invited = there
        .st(&[&["pair", "--json", "--listen", &listen, "--url", &link.url], flags].concat())
        .json();
    let url = invited["url"].as_str().unwrap();
    assert_eq!(here.st(&["machines", "add", url, "--name", name]).ok(), format!("{name}\n"));
    link
}

#[test]
fn commands_reach_a_machine_through_a_relay() {
    let (here, lab) = (home(), Project::new());
    let mut relay = here.command("st");
    relay
        .args(["relay", "serve", "--listen", "127.0.0.1:0"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut relay = relay.spawn().unwrap();
    let line = BufReader::new(relay.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    lab.home.set_env("ST_MACHINE_NAME", "lab");
    lab.home.st(&["relay", "use", line.trim_start_matches("listening on ")]).ok();
    let link = lab.home.st(&["pair", "--json"]).ok();
    assert!(lab.home.st(&["machines", "add", &link]).fails(1).contains("this machine's own"));
    assert_eq!(here.st_with_input(&["machines", "add", "-"], &link).ok(), "lab\n");
    assert!(home().st(&["machines", "add", &link]).fails(1).contains("spent or expired"));

    let project = here.project();
    let new = ["new", "-d", "--worktree", "--cwd", project.to_str().unwrap(), "lab:task", "sh"];
    let term = here.st(&new).ok();
    assert_eq!(term, format!("lab:{}\n", lab.home.listing().terminals[0].id));
    here.terminal_with(&["--name", "near"], &["cat"]);
    let listed = here.st(&["ls", "--all"]).ok();
    assert!(listed.contains("lab:task") && listed.contains("near"), "{listed}");
    let all = here.st(&["ls", "--all", "--json"]).json();
    assert_eq!(
        (&all["terminals"][1]["term"], &all["machines"][0]["reachable"]),
        (&term.trim().into(), &true.into())
    );

    here.st(&[
        "send",
        "lab:ta",
        "seq 300000 >big; printf '\\377' >odd; echo made-$((6 * 7))",
        "--enter",
    ])
    .ok();
    assert_eq!(
        here.st(&["wait", "lab:task", "near", "--any", "--text", r"made-\d+"]).ok(),
        "lab:task\tmade-42\n"
    );
    assert!(here.st(&["read", "lab:task"]).ok().contains("made-42"));
    assert!(here.st(&["diff", "lab:task"]).ok() == lab.home.st(&["diff", "task"]).ok());
    for command in ["log", "merge"] {
        assert!(here.st(&[command, "lab:task"]).fails(1).contains("run it on lab"));
    }
    here.st(&["rename", "lab:task", "job"]).ok();
    here.st(&["send", term.trim(), "exit 7", "--enter"]).ok();
    assert_eq!(here.st(&["wait", "lab:job", "--exit"]).ok(), "7\n");
    here.st(&["kill", "lab:job"]).ok();
    assert_eq!(here.st(&["diff", "lab:task", "--json"]).json()["files"][0]["added"], 300_000);

    assert_eq!(here.st(&["machines", "forget", "lab"]).stderr, "");
    assert_eq!(lab.home.st(&["devices", "--json"]).json()["devices"], serde_json::json!([]));
    relay.kill().and_then(|()| relay.wait()).unwrap();
}

#[test]
fn a_remote_attach_survives_the_link_says_when_it_is_stale_and_types_nothing_late() {
    let (here, lab) = (home(), home());
    let link = pair(&here, &lab, "lab", &[]);
    let script = r"stty size; printf '\033[?2004h'; trap 'stty size' WINCH; while :; do read -r line && case $line in end) exit 5;; *) echo got-$line;; esac; done";
    let terminal = lab.terminal_with(&["--name", "far"], &["sh", "-c", script]);
    let window = here.pty(&["st", "attach", "lab:far"]);
    window.wait_text("30 100");
    window.send("one\r");
    window.wait_text("got-one");

    // This is on its way as the link stalls, and arrives long after.
    link.stall(true);
    let pressed = std::time::Instant::now();
    window.send("late\r");
    window.wait_text("lab is out of reach");
    window.send("dropped\r");
    terminal.submit("meanwhile");
    wait_until("the key to be late", || link.is_holding() && pressed.elapsed().as_millis() > 5500);
    link.stall(false);
    window.wait_screen("the screen again", |it| {
        it.contains("got-meanwhile") && !it.contains("out of reach")
    });

    for lose in [&|| link.cut(), &|| drop(lab.st(&["agent", "stop"]).ok())] as [&dyn Fn(); 2] {
        link.stall(true);
        lose();
        window.wait_text("lab is out of reach");
        lab.listing();
        link.stall(false);
        window.wait_screen("the link again", |it| !it.contains("out of reach"));
    }
    window.send("two\r");
    let screen = window.wait_text("got-two");
    assert!(
        !terminal.screen().contains("late") && !terminal.screen().contains("dropped"),
        "{screen}"
    );
    window.send("\x1c");
    assert_eq!(window.wait_exit(), 0);
    assert!(!window.mode().contains(TermMode::BRACKETED_PASTE));

    let window = here.pty(&["st", "attach", "lab:far"]);
    window.wait_text("got-two");
    window.send("end\r");
    assert_eq!(window.wait_exit(), 5);
}

#[test]
fn the_dashboard_spans_machines_and_one_that_is_out_of_reach_delays_no_other() {
    let (here, lab, away) = (home(), home(), home());
    pair(&here, &lab, "lab", &[]);
    pair(&here, &away, "away", &[]).stall(true);
    let (near, api) = (puppet(&here, "near"), puppet(&lab, "api"));
    let window = top(&here);
    window.wait_screen("both", |it| {
        it.contains("lab:api") && it.contains("near") && it.contains("Connecting to away")
    });
    let listed = here.st(&["ls", "--all"]).ok();
    assert!(
        listed.contains("lab:api") && listed.ends_with("away is out of reach: no answer in 3s\n"),
        "{listed}"
    );

    api.ask("cargo publish");
    wait_output(&window, "]9;st: lab:api is waiting");
    assert_eq!(here.st(&["wait", "lab:api", "--turn"]).ok(), "waiting\n");
    for command in [
        "st answer lab:api allow",
        "st send lab:api --key 1",
        "st new -d lab:x cat",
        "st attach lab:api",
        "st kill lab:api",
    ] {
        assert!(refused_under(&near, &here, command).contains("under an agent"));
    }
    assert!(
        here.st(&["send", "lab:api", "no", "--enter"])
            .fails(1)
            .contains("a dialog or a menu is open")
    );
    wait_selected(&window, "lab:api");
    read_the_prompt(&window, "cargo publish");
    window.send("y");
    api.wait_keys("1");
    api.finish("cargo publish");
    window.send("\r");
    wait_until("the terminal", || !window.mode().contains(TermMode::ALT_SCREEN));
    window.wait_text("Working");
    window.send("x\x1c");
    wait_selected(&window, "lab:api");
    api.assert_only_keys("1x");

    let device = lab.st(&["devices", "--json"]).json()["devices"][0]["id"].clone();
    lab.st(&["devices", "revoke", device.as_str().unwrap()]).ok();
    window.wait_screen("the truth", |it| {
        it.contains("lab is out of reach") && it.contains("unknown")
    });
}

#[cfg(target_os = "linux")]
#[path = "../runs/harness.rs"]
#[allow(dead_code, reason = "shared with other test programs")]
mod harness;

#[cfg(target_os = "linux")]
#[test]
fn a_script_gets_no_further_into_a_contained_run_from_afar_than_from_near() {
    let (here, site, watcher) = (home(), harness::Site::new(), home());
    pair(&here, &site.home, "lab", &[]);
    pair(&watcher, &site.home, "lab", &["--read-only"]);
    let (_run, _window) = site.start(&[]);
    let id = site.home.listing().terminals[0].id.to_string();
    let far = format!("lab:{id}");
    for (home, term) in [(&site.home, &id), (&here, &far)] {
        for command in [["send", term, "hello"], ["answer", term, "allow"]] {
            assert!(home.st(&command).fails(1).contains("only its owner types"));
        }
    }
    watcher.st(&["read", &far]).ok();
    assert!(watcher.st(&["new", "-d", "lab:x", "cat"]).fails(1).contains("may only watch"));
}
