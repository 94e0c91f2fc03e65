//! A release of an agent whose screens st has never seen, and programs that only look like one.

use std::os::unix::fs::PermissionsExt;

use st_core::listing::State;
use st_testkit::{Home, Terminal, wait_until};

/// It shows its input in a frame of its own, and `?` opens a form that names no keys.
const FUTURE_RELEASE: &str = r#"#!/bin/bash
stty -icanon -echo
printf '\033[?2004h\033[?25l'
while :; do
  printf '\033[H\033[2J+-- say --+\n| %s\n+---------+\n\nmodel 9\nready\n' "$line"
  [ "$line" ] || printf '\033]7501;state=%s:app=claude-code\033\\' working idle
  IFS= read -rn1 key
  case $key in
    '?') printf '\033[H\033[2JDelete everything\n[ yes ]  no\n'; IFS= read -r form; echo "form $form" >>taken ;;
    '') echo "line $line" >>taken; line= ;;
    $'\033') read -rn5 ;;
    *) line+=$key ;;
  esac
done
"#;

fn taken(home: &Home, expected: &str) {
    let path = home.project().join("taken");
    wait_until(expected, || std::fs::read_to_string(&path).is_ok_and(|it| it.contains(expected)));
}

fn start_as<'a>(home: &'a Home, name: &str, script: &str) -> Terminal<'a> {
    let program = home.write(home.bin().join(name), script);
    std::fs::set_permissions(program, std::fs::Permissions::from_mode(0o755)).unwrap();
    home.terminal(&[name])
}

#[test]
fn enter_waits_until_the_suggestions_for_a_command_have_narrowed() {
    let script = r#"#!/bin/bash
stty -icanon -echo
rule=$(printf '─%.0s' {1..40})
draw() { printf '\033[H\033[2J%s\n❯ %s\n%s\n  %s\033[2;%dH' $rule "$1" $rule "$2" $((3 + ${#1})); }
draw
read -rn9 line
for left in {30..1}; do
  draw "$line" "/clear and $left more"
  if read -rt0.03; then echo /clear >taken; exit; fi
done
draw "$line" "$line"
read -r && echo "$line" >taken
"#;
    let home = Home::new();
    start_as(&home, "claude", script).submit("/compress");
    taken(&home, "/c");
    assert_eq!(home.read("project/taken"), "/compress\n");
}

/// Codex hides its cursor while it draws, and a numbered list in its box then looks like a menu.
#[test]
fn a_half_drawn_prompt_box_is_no_dialog_but_a_menu_that_stays_is() {
    let script = r#"#!/bin/bash
stty -icanon -echo
draw() { printf '\033[?25l\033[H\033[2J› 1. Red\n  2. Blue\n\n  model 9\033[1;3H'; }
box() { printf '\033[H\033[2J› %s\n\n  model 9\033[1;%dH\033[?25h' "$1" $((3 + ${#1})); }
draw
until [ -e sending ]; do sleep 0.05; done
sleep 0.4
box
read -rn5 line
draw
sleep 0.2
box "$line"
read -r && echo "$line" >taken
box
read -rn6
draw
read -r && echo picked >taken
"#;
    let home = Home::new();
    let agent = start_as(&home, "codex", script);
    agent.wait_text("Blue");
    let message = home.st(&["send", &agent.id, "early", "--enter"]).fails(1);
    assert!(message.contains("nothing was typed"), "{message}");
    home.write("project/sending", "");
    agent.submit("first");
    taken(&home, "first");
    let message = home.st(&["send", &agent.id, "second", "--enter"]).fails(1);
    assert!(message.contains("Enter was not"), "{message}");
    assert_eq!(home.read("project/taken"), "first\n");
}

#[test]
fn its_own_report_stands_for_the_box_until_a_key_may_have_opened_something() {
    let home = Home::new();
    let agent = start_as(&home, "claude", FUTURE_RELEASE);
    agent.submit("first");
    agent.submit("second");
    taken(&home, "line first\nline second\n");
    agent.wait_state(State::Idle);

    agent.key("?");
    agent.wait_text("Delete everything");
    let message = home.st(&["send", &agent.id, "third", "--enter"]).fails(1);
    assert!(message.contains("nothing was typed") && message.contains("--force"), "{message}");
    let mut inside = home.command("st");
    inside.env("ST_TERMINAL", &agent.id).args(["send", &agent.id, "mine", "--enter", "--force"]);
    assert!(st_testkit::Ran::from(&mut inside, b"").fails(1).contains("a person must"));
    home.st(&["send", &agent.id, "meant", "--enter", "--force"]).ok();
    taken(&home, "meant");
    assert_eq!(home.read("project/taken").lines().count(), 3);
}

#[test]
fn an_agent_that_never_takes_the_text_makes_the_send_fail() {
    let home = Home::new();
    let rule = "─".repeat(40);
    let draw = format!("printf '\\033[H\\033[2J{rule}\\n❯ %s\\n{rule}\\n\\033[2;3H'");
    home.script(
        "claude",
        &format!("stty raw -echo opost; {draw} ''; {draw} \"$(head -c 5)\"; sleep 600; :"),
    );
    let agent = home.terminal(&["claude"]);
    let message = home.st(&["send", &agent.id, "hello", "--enter"]).fails(1);
    assert!(message.contains("has not taken them"), "{message}");
}

#[test]
fn a_menu_with_no_sign_of_an_agent_takes_text_as_any_program_does() {
    let home = Home::new();
    let menu = r"printf '\033[?25lPick one\n❯ 1. Red\n  2. Blue\n\nEnter to select\n'; read -r x; echo got $x";
    let terminal = home.terminal(&["sh", "-c", menu]);
    terminal.wait_text("Blue");
    terminal.submit("2");
    terminal.wait_text("got 2");
}

#[test]
fn standard_input_is_refused_past_its_limit_or_when_it_is_not_text() {
    let home = Home::new();
    let terminal = home.terminal(&["sh", "-c", "stty raw -echo; echo ready; exec cat >keys"]);
    terminal.wait_text("ready");
    let send = ["send", &terminal.id, "--stdin", "--enter"];
    assert!(home.st_with_input(&send, vec![b'x'; (1 << 20) + 1]).fails(1).contains("over 1 MiB"));
    assert!(home.st_with_input(&send, b"caf\xe9").fails(1).contains("not UTF-8"));
    home.st_with_input(&send, "\u{feff}one\r\ntwo\r\n").ok();
    home.st_with_input(&send, vec![b'x'; 1 << 20]).ok();
    let expected = format!("one\ntwo\r{}\r", "x".repeat(1 << 20));
    wait_until("the text", || home.read("project/keys") == expected);
}
