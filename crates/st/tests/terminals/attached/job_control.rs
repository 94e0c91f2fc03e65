//! Stopping: Ctrl-Z for the program, and signals for `st attach`.

use rustix::termios::{Action, LocalModes, tcflow, tcgetattr};
use st_os::job::Job;
use st_os::process;
use st_os::signal::Signal;
use st_testkit::{Pty, wait_for, wait_until};

use super::MODE;
use crate::support::{
    DETACH, SHELL, device, home_with_attach, identify, outer_shell, record, sh, wait_file,
};

const CTRL_Z: &str = "\x1a";

fn is_stopped(pid: u32) -> bool {
    Job::of(pid).unwrap().stopped
}

fn wait_raw(window: &Pty) {
    let is_raw = || !tcgetattr(window.master()).unwrap().local_modes.contains(LocalModes::ISIG);
    wait_for("the window to be lent", || is_raw().then_some(()).ok_or_else(|| window.screen()));
}

#[test]
fn keys_reach_only_the_shell_that_they_were_typed_at_while_attach_is_stopped() {
    let home = home_with_attach(MODE);
    let terminal = sh(&home, "stty raw -echo; echo ready; cat >keys");
    let window = outer_shell(&home);
    window.send(format!("st attach {}\r", terminal.id));
    window.wait_text("ready");
    let client = identify(process::children(window.pid())[0]);
    let mut inside = String::new();
    for (round, signal) in [Signal::STOP, Signal::TSTP, Signal::STOP].into_iter().enumerate() {
        process::signal(client, signal);
        wait_until("the shell to take the window", || {
            Job::of(client.pid).unwrap().is_in_background()
                && window.screen().trim_end().ends_with("outer>")
        });
        // Key by key, since each is a race between the shell and the holder.
        for key in format!("echo the quick brown fox {round} >>outer").chars() {
            let echoed = window.output().len();
            window.send(key.to_string());
            wait_until("the echo", || window.output().len() > echoed);
        }
        window.send("\r");
        wait_file(&home, "outer", &format!("the quick brown fox {round}\n"));
        // In the background it stops again. An `fg` before the shell has seen that continues nothing.
        window.send(if round == 2 { "bg; wait %1; fg\r" } else { "fg\r" });
        wait_raw(&window);
        inside += &format!("inside {round}.");
        window.send(format!("inside {round}."));
        assert_eq!(wait_file(&home, "keys", &inside), inside);
    }
    process::signal(client, Signal::TSTP);
    wait_until("attach to stop", || Job::of(client.pid).unwrap().is_in_background());
    window.send("kill %1\r");
    wait_until("attach to end", || !process::is_alive(client));
}

#[test]
fn the_detach_key_is_not_kept_for_an_inner_attach_that_is_stopped() {
    let home = home_with_attach(MODE);
    let (outer, inner) = (home.terminal(&SHELL), sh(&home, "echo inner; cat"));
    let window = home.pty(&["st", "attach", &outer.id]);
    outer.submit(&format!("st attach {}", inner.id));
    window.wait_text("inner");
    let client = identify(process::children(record(&home, &outer).program.pid)[0]);
    process::signal(client, Signal::STOP);
    window.wait_text("Stopped");
    window.send(DETACH);
    assert_eq!(window.wait_exit(), 0);
}

#[test]
fn ctrl_z_gives_the_window_to_its_shell_and_fg_brings_the_program_back() {
    let home = home_with_attach(MODE);
    let window = outer_shell(&home);
    window.send("st new sh -c 'echo rea''dy; while read line; do echo got $line; done'\r");
    window.wait_text("ready");
    let id = home.listing().terminals[0].id.to_string();
    window.send(CTRL_Z);
    window.wait_text("keeps running");
    window.wait_text("Stopped");
    window.send(format!("st send {id} --enter afar; st wait {id} --text 'got afar' && fg\r"));
    wait_raw(&window);
    window.send("near\r");
    window.wait_text("got near");
    window.send(DETACH);
    window.wait_text("Detached from");
}

#[test]
fn no_way_of_suspending_strands_a_program() {
    let home = home_with_attach(MODE);
    // As agents do: Ctrl-Z is a key, and after it nothing happens until SIGCONT.
    let agent = r#"stty raw -echo; echo ready
        while head -c1 >/dev/null; do
            trap 'woken=1' CONT; woken=; kill -$1 $2
            until [ "$woken" ]; do sleep 0.05; done; echo back $((n += 1))
        done"#;
    home.script("suspender", &agent.replace("$2", "${2:-$$}"));
    // As pagers do: it catches the signal, and then stops itself.
    home.script(
        "pager",
        "trap 'kill -STOP $$; echo back $((n += 1))' TSTP; echo ready; while :; do read key; done",
    );
    for command in [
        "exec suspender TSTP 0",
        "exec suspender STOP",
        "suspender TSTP; exit",
        "suspender STOP; exit",
        "exec pager",
    ] {
        let terminal = sh(&home, command);
        // With no shell around it, the window stays.
        let window = home.pty(&["st", "attach", &terminal.id]);
        window.wait_text("ready");
        window.send(CTRL_Z);
        window.wait_text("back 1");
        terminal.key("C-z");
        window.wait_text("back 2");
    }
}

#[test]
fn a_shells_own_jobs_and_a_program_that_was_sent_sigstop_stay_stopped() {
    let home = home_with_attach(MODE);
    let shell = home.terminal(&SHELL);
    shell.submit("sh -c 'echo $$ >job; exec cat'");
    let job = wait_file(&home, "job", "\n").trim().parse().unwrap();
    shell.key("C-z");
    shell.wait_text("Stopped");

    let frozen = home.terminal(&["cat"]);
    let program = record(&home, &frozen).program;
    process::signal(program, Signal::STOP);
    wait_until("the program to stop", || is_stopped(program.pid));
    frozen.send("typed");
    frozen.wait_text("typed");
    assert!(is_stopped(program.pid) && is_stopped(job));
    home.st(&["kill", &frozen.id, &shell.id]).ok();
    assert_eq!((Job::of(program.pid), Job::of(job)), (None, None));
}

#[test]
fn attach_ends_on_sigterm_though_its_window_takes_no_output_or_its_holder_is_frozen() {
    let home = home_with_attach(MODE);
    let terminal = sh(&home, "echo ready; cat");
    let [stalled, unserved] = [(); 2].map(|()| {
        let window = home.pty(&["st", "attach", &terminal.id]);
        window.wait_text("ready");
        window
    });
    tcflow(device(&stalled), Action::OOff).unwrap();
    process::signal(identify(stalled.pid()), Signal::TERM);
    assert_eq!(stalled.wait_exit(), 0);

    let holder = record(&home, &terminal).holder;
    process::signal(holder, Signal::STOP);
    process::signal(identify(unserved.pid()), Signal::TERM);
    unserved.wait_text("holder does not answer");
    process::signal(holder, Signal::CONT);
    assert_eq!(unserved.wait_exit(), 1);
}
