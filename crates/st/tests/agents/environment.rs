//! The real agents and a terminal's environment.

use std::collections::BTreeMap;
use std::fs;

use rustix::process::{Pid, WaitOptions, waitpid};
use st_core::listing::State;
use st_core::wire::Effect;
use st_os::process;
use st_os::signal::Signal;
use st_term::record::Record;
use st_testkit::{Agent, Home, Reply, Terminal, wait_for, wait_until};

use crate::desk::{Desk, answer};

#[test]
fn a_terminal_that_an_agent_opens_has_none_of_that_agents_variables() {
    for agent in Agent::ALL {
        let (desk, kind) = (Desk::with_hooks(&[agent]), agent.kind);
        let home = &desk.home;
        home.set_env("PAGER", "less");
        home.write("project/show", "env >seen.tmp; mv seen.tmp seen");
        // Codex's shell finds no st on its PATH.
        let st = home.bin().join("st");
        fs::copy(
            home.script("open", &format!("exec {} \"$@\"", st.display())),
            home.project().join("open"),
        )
        .unwrap();
        desk.provider
            .on("open one", [Reply::shell("FOO=1 ./open new -d sh show"), Reply::text("Done.")]);
        let terminal = home.start_agent(agent);
        desk.prompt(kind, &terminal, "open one");
        answer(&terminal, Effect::Allow);
        let path = home.project().join("seen");
        let seen = wait_for("the new terminal", || {
            fs::read_to_string(&path).map_err(|_| terminal.screen())
        });

        let program = Record::find(&home.dirs(), &terminal.id).unwrap().program;
        let started_with = process::environment(program).unwrap();
        let mut added: BTreeMap<_, _> = seen.lines().filter_map(|it| it.split_once('=')).collect();
        added.retain(|name, value| {
            let is_the_shells =
                ["PATH", "PWD", "OLDPWD", "SHLVL", "_", "ST_TERMINAL"].contains(name);
            !is_the_shells
                && started_with.get(std::ffi::OsStr::new(name)).is_none_or(|it| it != value)
        });
        assert_eq!(added, BTreeMap::from([("FOO", "1")]), "{kind}");
        assert!(seen.lines().any(|line| line == "PAGER=less"), "{kind}");
        let directories = ["/codex-path", ".pi/agent/bin", "/copilot/pkg/"];
        assert!(!directories.iter().any(|it| seen.contains(it)), "{seen}");
    }
}

#[test]
fn claude_code_started_from_a_shell_under_a_second_account_is_restored_under_it() {
    let desk = Desk::without_hooks(&[Agent::CLAUDE]);
    let home = &desk.home;
    let work = home.path().join(".claude-work");
    home.write(".claude-work/.claude.json", home.read(".claude.json"));
    let line =
        "export CLAUDE_CONFIG_DIR=~/.claude-work; st hooks install claude >/dev/null; claude; :";
    let terminal = home.terminal(&["bash", "-c", line]);
    terminal.wait_text(Agent::CLAUDE.ready);
    desk.provider.on("remember", [Reply::text("The work account answers.")]);
    desk.prompt(Agent::CLAUDE.kind, &terminal, "remember");
    let session = terminal.wait_state(State::Done).session_id.unwrap();
    wait_until("the conversation to be stored", || {
        let mut grep = home.command("grep");
        grep.args(["-rqsF", "account answers"])
            .arg(work.join("projects"))
            .status()
            .unwrap()
            .success()
            && home.read("../st/terminals.json").contains(&session)
    });
    let record = lose(home, &terminal);

    fs::rename(work.join("projects"), work.join("unmounted")).unwrap();
    home.st(&["restore"]);
    home.wait_listing("it to be lost again", |listing| listing.restorable.first().cloned());
    assert!(home.st(&["read", &record.name]).ok().contains("No conversation found"));

    let _ = fs::remove_dir_all(work.join("projects"));
    fs::rename(work.join("unmounted"), work.join("projects")).unwrap();
    home.st(&["restore"]).ok();
    wait_until("the conversation", || {
        home.st(&["read", &record.name]).stdout.contains("account answers")
    });
    wait_until("the lost terminal to be forgotten", || {
        !Record::path(&home.dirs(), &record.id).exists()
    });
}

#[test]
fn copilot_is_restored_in_its_conversation() {
    let desk = Desk::with_hooks(&[Agent::COPILOT]);
    let (home, kind) = (&desk.home, Agent::COPILOT.kind);
    let terminal = home.start_agent(Agent::COPILOT);
    desk.provider.on("remember", [Reply::text("The kettle is on.")]);
    desk.prompt(kind, &terminal, "remember");
    let session = terminal.wait_state(State::Done).session_id.unwrap();
    wait_until("the conversation to be stored", || {
        let stored = format!(".copilot/session-state/{session}/events.jsonl");
        fs::read_to_string(home.path().join(stored)).is_ok_and(|it| it.contains("kettle is on"))
            && home.read("../st/terminals.json").contains(&session)
    });
    let record = lose(home, &terminal);

    home.st(&["restore"]).ok();
    wait_until("the conversation", || {
        home.st(&["read", &record.name]).stdout.contains("kettle is on")
    });
    home.st(&["send", &record.name, "go on", "--enter"]).ok();
    home.wait_listing("the same session", |listing| {
        let mut agents = listing.terminals.iter().filter_map(|it| it.agent.as_ref());
        agents
            .any(|it| it.state == State::Done && it.session_id.as_ref() == Some(&session))
            .then_some(())
    });
}

/// Ends the daemon and the terminal, as a power cut would.
pub fn lose(home: &Home, terminal: &Terminal) -> Record {
    let record = Record::find(&home.dirs(), &terminal.id).unwrap();
    let daemon = st_daemon::instance::running_process(&home.dirs()).unwrap();
    let all = [daemon].into_iter().chain(process::tree(record.holder).into_iter().map(|it| it.id));
    let all: Vec<_> = all.collect();
    for &id in &all {
        process::signal(id, Signal::KILL);
        wait_until("a process to end", || !process::is_alive(id));
    }
    // Copilot takes a conversation to be in use while its process is there, even as a zombie.
    for id in all {
        let _ = waitpid(Pid::from_raw(id.pid as i32), WaitOptions::NOHANG);
    }
    record
}
