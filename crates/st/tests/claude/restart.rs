//! `kill -9` of the daemon in the middle of a turn, and of a whole terminal after one.

use std::fs;

use st_core::listing::State;
use st_term::record::Record;
use st_testkit::{Hold, Reply, wait_until};

use crate::rig::{Rig, kill, wait_dialog};

on_each!([newest, old]:
    killing_the_daemon_mid_turn_loses_nothing,
    a_lost_terminal_is_restored_with_its_conversation,
);

fn kill_daemon(rig: &Rig) {
    let pid = rig.home.st(&["agent", "status", "--json"]).json()["pid"].as_u64().unwrap() as u32;
    let daemon = st_os::process::inspect(pid).unwrap().id;
    kill(pid);
    wait_until("the daemon to end", || !st_os::process::is_alive(daemon));
}

fn killing_the_daemon_mid_turn_loses_nothing(rig: &Rig) {
    let (claude, hold) = (rig.start(), Hold::new());
    let window = rig.home.pty(&["st", "attach", &claude.id]);
    rig.turn(&claude, "run it", [Reply::shell("touch a").held(&hold), Reply::text("All over.")]);
    hold.wait_reached();
    claude.wait_state(State::Working);
    // Each daemon reads the usage afresh, a moment after it starts.
    let stored = || st_core::listing::Agent { usage: None, ..claude.listed().agent.unwrap() };
    let working = stored();
    kill_daemon(rig);
    assert_eq!(stored(), working);

    // The dialog opens while no daemon runs.
    kill_daemon(rig);
    hold.release();
    window.wait_text("Do you want to proceed?");
    wait_dialog(&claude, "touch a");
    let waiting = stored();
    kill_daemon(rig);
    assert_eq!(stored(), waiting);

    // And so do the answer and the end of the turn.
    kill_daemon(rig);
    window.answer("1");
    window.wait_text("All over.");
    let done = claude.wait_state(State::Done);
    assert_eq!((done.session_id, done.stale, done.prompt), (working.session_id, false, None));
}

fn a_lost_terminal_is_restored_with_its_conversation(rig: &Rig) {
    const REPLY: &str = "The word is marzipan.";
    let (home, mut claude) = (&rig.home, rig.start());
    rig.turn(&claude, "pick a word", [Reply::text(REPLY)]);
    let session = claude.wait_state(State::Done).session_id.unwrap();
    wait_until("the session id in terminals.json", || {
        let stored = fs::read_to_string(home.dirs().state.join("terminals.json"));
        stored.is_ok_and(|stored| stored.contains(&session))
    });
    wait_until("the reply in Claude Code's transcript", || {
        let transcript = format!("--include={session}.jsonl");
        let mut grep = home.command("grep");
        grep.args(["-rqsF", &transcript, REPLY]).arg(home.path()).status().unwrap().success()
    });

    // As in a power cut, none of them outlives the others.
    let record = Record::find(&home.dirs(), &claude.id).unwrap();
    kill_daemon(rig);
    kill(record.holder.pid);
    st_os::process::signal(record.program, st_os::signal::Signal::KILL);
    wait_until("the terminal to end", || {
        !st_os::process::is_alive(record.holder) && !st_os::process::is_alive(record.program)
    });

    let said = home.st(&["restore"]).ok();
    assert!(said.contains(&format!("--resume {session}")), "{said}");
    claude.id = home.wait_listing("a new terminal", |listing| {
        let new = listing.terminals.iter().find(|terminal| terminal.id != record.id)?;
        Some(new.id.as_str().to_owned())
    });
    claude.wait_text(REPLY);
    claude.wait_agent("the same session", |agent| {
        agent.hooked && agent.session_id.as_ref() == Some(&session)
    });
}
