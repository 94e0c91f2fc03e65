//! `st kill`, and the other ways in which a terminal's processes end.

use st_core::ids::ProcessId;
use st_os::process::is_alive;
use st_testkit::{Home, programs};

use crate::support::{SHELL, identify, sh, wait_file};

/// `stubborn NAME` ignores polite signals, and leaves its pid in the file `NAME`.
fn home_with_stubborn_program() -> Home {
    let home = Home::new();
    home.script("stubborn", "trap '' HUP TERM; echo $$ >$1; exec sleep 300");
    home
}

fn started(home: &Home, name: &str) -> ProcessId {
    identify(wait_file(home, name, "\n").trim().parse().unwrap())
}

#[test]
fn kill_ends_all_that_the_program_started_and_names_the_daemons_that_left() {
    let home = home_with_stubborn_program();
    let terminal = home.terminal(&SHELL);
    terminal.submit("stubborn job & (stubborn orphan &); (setsid stubborn daemon &)");
    terminal.submit("sh -c 'stubborn child & setsid stubborn session & wait'");
    let work = ["job", "orphan", "child", "session"].map(|name| (name, started(&home, name)));
    let daemon = started(&home, "daemon");

    let ran = home.st(&["kill", &terminal.id]);
    for (name, process) in work {
        assert!(!is_alive(process), "{name}");
    }
    assert!(is_alive(daemon));
    assert!(ran.stderr.ends_with(&format!("still run: sleep (pid {})\n", daemon.pid)), "{ran:?}");
    ran.ok();
}

#[test]
fn kill_ends_the_children_in_a_terminal_from_before_the_upgrade_too() {
    let home = home_with_stubborn_program();
    home.install_st(&programs::RELEASES[0].path());
    let terminal = sh(&home, "stubborn child & wait");
    let child = started(&home, "child");
    home.install_st(&st_testkit::home::st_binary());
    home.st(&["kill", &terminal.id]).ok();
    assert!(!is_alive(child));
}

#[test]
#[cfg(target_os = "linux")]
fn kill_fails_and_names_a_process_that_it_may_not_end() {
    use st_testkit::{Ran, needs};

    use crate::support::kill;

    needs::root("run a process as another user");
    let home = Home::new();
    // Without this capability, root is to another user's processes as anyone is to those of sudo.
    let st = |args: &[&str]| {
        Ran::from(home.command("setpriv").args(["--bounding-set=-kill", "st"]).args(args), b"")
    };
    let script = "trap '' HUP; setpriv --reuid 65534 sh -c 'echo $$; exec sleep 300' >other; exit";
    let id = st(&["new", "-d", "sh", "-c", script]).ok();
    let other = started(&home, "other");
    let message = st(&["kill", id.trim()]).fails(1);
    assert!(
        message.contains("still run") && message.contains(&format!("sleep (pid {})", other.pid)),
        "{message}"
    );
    kill(other);
}

#[test]
fn what_a_finished_program_left_behind_runs_until_the_terminal_is_killed() {
    let home = home_with_stubborn_program();
    // A shell runs a trap only once its command has ended, and one that is just starting misses the signal.
    let script = "stubborn left &
        (trap 'echo told >hung-up; exit' HUP; touch ready; while :; do sleep 0.1; done) &
        until [ -s left -a -e ready ]; do sleep 0.05; done";
    let terminal = sh(&home, script);
    assert_eq!(terminal.wait_exit(), 0);
    wait_file(&home, "hung-up", "told");
    let left = started(&home, "left");
    assert_eq!(home.st(&["kill", &terminal.id]).stderr, "");
    assert!(!is_alive(left));
}

#[test]
fn kill_spares_the_terminals_and_the_daemon_that_were_started_from_inside() {
    let home = Home::new();
    let outer = sh(&home, "st agent stop; st new -d --name inner cat; st ls; echo ready; cat");
    outer.wait_text("ready");
    let daemon = crate::support::daemon(&home);
    assert_eq!(home.st(&["kill", &outer.id]).stderr, "");
    assert!(is_alive(daemon));
    home.st(&["send", "inner", "still here"]).ok();
}

#[test]
#[cfg(target_os = "linux")]
fn a_killed_holder_hangs_up_on_a_shell_and_so_on_its_jobs() {
    use st_testkit::wait_until;

    use crate::support::{kill, record};

    let home = Home::new();
    let terminal = home.terminal(&SHELL);
    terminal.submit("sleep 300 & echo $! >job; sh -c 'echo $$ >front; exec sleep 300'");
    let jobs = ["job", "front"].map(|name| started(&home, name));
    kill(record(&home, &terminal).holder);
    wait_until("the jobs to end", || !jobs.into_iter().any(is_alive));
}

#[test]
fn a_program_that_closed_its_terminal_can_still_ask_there_and_be_interrupted() {
    let home = Home::new();
    let script =
        "exec </dev/null >/dev/null 2>&1; echo >closed; until [ -e go ]; do sleep 0.05; done
        printf Password: >/dev/tty; read word </dev/tty; echo $word >word; exec sleep 300";
    let terminal = sh(&home, script);
    wait_file(&home, "closed", "\n");
    assert_eq!(terminal.screen().trim(), "");
    home.write("project/go", "");
    terminal.wait_text("Password:");
    terminal.submit("sesame");
    wait_file(&home, "word", "sesame");
    terminal.key("C-c");
    assert_eq!(terminal.wait_exit(), 130);
}
