//! `st answer`, `st wait`, `st events`, `st rename` and the starts of names.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::{home, puppet, refused_under};

#[test]
fn an_answer_goes_to_its_own_prompt_or_types_nothing() {
    let home = home();
    let api = puppet(&home, "api");
    assert!(home.st(&["answer", "api", "allow"]).fails(1).contains("no prompt is open"));
    api.ask("cargo test");
    let prompt = || {
        home.wait_listing("the choices", |it| {
            it.terminals[0].agent.as_ref()?.prompt.clone().filter(|it| !it.choices.is_empty())
        })
    };
    let first = prompt();
    assert_eq!((first.choices[3].number, first.choices[3].label.as_str()), (4, "No"));
    assert!(home.st(&["answer", "api", "9"]).fails(1).contains("the choices are: 1 Yes"));
    home.st(&["answer", "api", "yes"]).fails(2);
    api.finish("cargo test");
    api.ask("rm -rf /");
    assert!(
        home.st(&["answer", "api", "1", "--prompt", &first.id]).fails(1).contains("no longer open")
    );
    for command in ["st answer api allow", "st notify add command true", "st machines add x"] {
        assert!(refused_under(&api, &home, command).contains("under an agent"));
    }

    let second = prompt();
    std::thread::scope(|scope| {
        let answer =
            scope.spawn(|| home.st(&["answer", "ap", "deny", "--prompt", &second.id]).ok());
        api.wait_keys("4");
        api.finish("rm -rf /");
        answer.join().unwrap();
    });
    api.assert_only_keys("4");
}

#[test]
fn wait_takes_several_terminals_and_a_turn_ends_however_it_ends() {
    let home = home();
    let (api, web) = (puppet(&home, "api"), puppet(&home, "web"));
    let wait = |arguments: &[&str]| home.st(&[&["wait"], arguments].concat());
    wait(&["api", "web", "--any", "--turn", "--timeout", "0"]).fails(124);
    web.ask("ls");
    assert_eq!(wait(&["api", "web", "--any", "--turn"]).ok(), "web\twaiting\n");
    let partly = wait(&["api", "web", "--turn", "--timeout", "1"]);
    assert_eq!((partly.code, partly.stdout.as_str()), (Some(124), "web\twaiting\n"));
    api.end_turn();
    assert_eq!(wait(&["api", "web", "--turn"]).ok(), "api\tdone\nweb\twaiting\n");
    let _looker = home.pty(&["st", "attach", "api"]);
    wait(&["api", "--state", "idle"]).ok();
    assert_eq!(wait(&["api", "--turn"]).ok(), "idle\n");
    assert!(wait(&["api", "nobody", "--turn"]).fails(1).contains("nobody"));
}

#[test]
fn events_can_start_with_a_snapshot_and_a_name_can_be_changed_or_shortened() {
    let home = home();
    for name in ["backend", "backups", "api-2"] {
        home.terminal_with(&["--name", name], &["cat"]);
    }
    let mut events =
        home.command("st").args(["events", "--snapshot"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(events.stdout.take().unwrap()).lines();
    let mut next = || {
        let line: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        json!([line["event"], line["name"]])
    };
    assert_eq!(
        [next(), next(), next()],
        ["backend", "backups", "api-2"].map(|it| json!(["snapshot", it]))
    );
    assert!(home.st(&["read", "back"]).fails(1).contains("could be any of"));
    assert!(home.st(&["kill", "api"]).fails(1).contains("there is api-2"));
    assert!(home.st(&["rename", "backe", "backups"]).fails(1).contains("already called"));
    home.st(&["rename", "backe", "server"]).ok();
    home.st(&["read", "server"]).ok();
    assert_eq!(next(), json!(["renamed", "server"]));
    events.kill().and_then(|()| events.wait()).unwrap();
    home.st(&["rename", "api-2", "api-codex"]).ok();
    assert!(home.st(&["kill", "api"]).fails(1).contains("there is api-codex"));
}
