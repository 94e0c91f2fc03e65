//! Input is typed on time and at the screen that it was meant for, or not at all.

use st_core::wire::{Answer, Clock, FailureCode, MAX_INPUT_AGE_MS, Reply, Request, Stamp};
use st_testkit::{Home, Terminal, wait_until};

use crate::phone::{DONE, Outcome, Phone, id};
use crate::puppet::{Puppet, dialog};

fn now(phone: &mut Phone) -> Clock {
    match phone.ask(Request::Clock) {
        Ok(Reply::Clock { clock }) => clock,
        other => panic!("{other:?}"),
    }
}

/// From a device that has heard of every outcome so far.
fn stamp(at: Clock) -> Stamp {
    Stamp { at, answered: u32::MAX, scrolled: false }
}

fn press(phone: &mut Phone, terminal: &Terminal, keys: &str, stamp: Stamp) -> Outcome {
    let (terminal, seq) = (id(terminal), phone.next_seq());
    phone.ask_with(Request::Input { terminal, seq, stamp: Some(stamp) }, keys.as_bytes())
}

fn press_now(phone: &mut Phone, terminal: &Terminal, keys: &str) -> Outcome {
    let stamp = stamp(now(phone));
    press(phone, terminal, keys, stamp)
}

fn send(phone: &mut Phone, terminal: &Terminal, text: &str, at: &Clock) -> Outcome {
    let (terminal, seq, stamp) = (id(terminal), phone.next_seq(), Some(stamp(at.clone())));
    let (text, id) = (text.to_owned(), Some(text.to_owned()));
    phone.ask(Request::Send { terminal, seq, text, enter: true, stamp, id, force: None })
}

fn recorder(home: &Home) -> Terminal<'_> {
    let terminal = home.terminal(&["sh", "-c", "stty raw -echo; echo ready; exec cat >keys"]);
    terminal.wait_text("ready");
    terminal
}

fn wait_keys(home: &Home, last: &str) -> String {
    let keys = || std::fs::read_to_string(home.project().join("keys")).unwrap_or_default();
    wait_until(last, || keys().ends_with(last));
    keys()
}

#[test]
fn late_input_is_refused_and_so_is_what_was_typed_in_ignorance_of_that() {
    let home = Home::new();
    let (terminal, mut phone) = (recorder(&home), Phone::pair(&home));
    let clock = now(&mut phone);
    for at in [
        Clock { ms: clock.ms - MAX_INPUT_AGE_MS - 1, ..clock.clone() },
        Clock { ms: clock.ms + 3_600_000, ..clock.clone() },
        Clock { daemon: "an earlier one".into(), ..clock.clone() },
    ] {
        assert_eq!(press(&mut phone, &terminal, "echo ", stamp(at)), Err(FailureCode::Late));
    }
    let unaware = Stamp { answered: 2, ..stamp(now(&mut phone)) };
    assert_eq!(press(&mut phone, &terminal, "rm x\r", unaware), Err(FailureCode::Late));
    let aware = Stamp { answered: 4, ..stamp(now(&mut phone)) };
    assert_eq!(press(&mut phone, &terminal, "ok", aware), DONE);
    assert_eq!(wait_keys(&home, "ok"), "ok");
}

#[test]
fn a_message_has_one_fate_whoever_asks_and_however_often_it_comes() {
    let home = Home::new();
    let (terminal, mut phone) = (recorder(&home), Phone::pair(&home));
    let at = now(&mut phone);
    assert_eq!(send(&mut phone, &terminal, "once", &at), DONE);
    assert_eq!(send(&mut phone, &terminal, "once", &at), DONE);

    let mut reloaded = phone.reconnect("another page").unwrap();
    let settle = |id: &str, at: &Clock| Request::Settle { id: id.into(), at: at.clone() };
    assert_eq!(reloaded.ask(settle("once", &at)), DONE);
    let at = now(&mut phone);
    assert_eq!(reloaded.ask(settle("held up", &at)), Err(FailureCode::Late));
    assert_eq!(send(&mut phone, &terminal, "held up", &at), Err(FailureCode::Late));

    home.st(&["agent", "stop"]).ok();
    home.st(&["agent", "start"]).ok();
    let link = crate::phone::link(&home);
    let hello = st_link::client::hello(&link, "phone", "page");
    let mut phone = Phone::connect(&link, &phone.key, &hello).unwrap();
    assert_eq!(phone.ask(settle("once", &at)), Err(FailureCode::Unknown));
    assert_eq!(press_now(&mut phone, &terminal, "."), DONE);
    assert_eq!(wait_keys(&home, "."), "once\r.");
}

#[test]
fn a_key_answers_only_a_dialog_that_the_device_has_drawn() {
    let home = Home::new();
    let (puppet, mut phone) = (Puppet::start(&home), Phone::pair(&home));
    let terminal = &puppet.terminal;
    phone.view(terminal);
    phone.wait_output("ready");
    puppet.ask("rm first");
    for key in ["\r", "1", "y"] {
        assert_eq!(press_now(&mut phone, terminal, key), Err(FailureCode::Unseen));
    }
    assert_eq!(press_now(&mut phone, terminal, "\x1b[B"), DONE);
    phone.wait_output("Tab to amend");
    let scrolled = Stamp { scrolled: true, ..stamp(now(&mut phone)) };
    wait_until("time to read it", || press_now(&mut phone, terminal, "1") == DONE);
    assert_eq!(press(&mut phone, terminal, "2", scrolled), Err(FailureCode::Unseen));

    // The next one is told of by no hook, as under tmux.
    puppet.finish("rm first");
    puppet.draw(&dialog("rm second"));
    assert_eq!(press_now(&mut phone, terminal, "\r"), Err(FailureCode::Unseen));
    puppet.assert_only_keys("\x1b[B1");
}

#[test]
fn a_key_waits_out_a_half_drawn_frame_but_not_until_a_new_dialog_has_been_seen() {
    let home = Home::new();
    let (puppet, mut phone) = (Puppet::start(&home), Phone::pair(&home));
    let terminal = &puppet.terminal;
    phone.view(terminal);
    phone.wait_output("ready");
    let menu = "\x1b[?25l❯ 1. Red\n  2. Blue\n";
    let rule = "─".repeat(100);
    let prompt_box = format!("\x1b[H\x1b[2J{rule}\n❯ \n{rule}\x1b[2;3H\x1b[?25h");
    puppet.draw(menu);
    puppet.run(&format!("(sleep 0.2; printf '{prompt_box}') &"));
    assert_eq!(press_now(&mut phone, terminal, "x"), DONE);

    puppet.draw(&dialog("rm second"));
    terminal.wait_text("Tab to amend");
    let (seq, stamp) = (phone.next_seq(), Some(stamp(now(&mut phone))));
    let call = phone.begin(Request::Input { terminal: id(terminal), seq, stamp }, b"1");
    // The device goes on drawing while the key waits.
    let mut colours = (0..=255).map(|colour| format!("\x1b[38;5;{colour}m"));
    while !phone.outcomes.contains_key(&call) {
        let colour = colours.next().unwrap();
        puppet.run(&format!("sleep 0.05; printf '{colour}'"));
        phone.wait_output(&colour);
    }
    assert_eq!(phone.outcome(call), Err(FailureCode::Unseen));
    puppet.assert_only_keys("x");
}

#[test]
fn an_answer_that_was_held_up_is_refused_and_leaves_its_card_unspent() {
    let home = Home::new();
    let (puppet, mut phone) = (Puppet::start(&home), Phone::pair(&home));
    puppet.ask("rm first");
    phone.wait_dialog("rm first");
    let (card, clock) = (phone.cards[0].card.id.clone(), now(&mut phone));
    let answer = |control, at| Request::AnswerCard {
        card: card.clone(),
        answer: Answer { control, ..Answer::default() },
        stamp: Some(stamp(at)),
    };
    let held_up = Clock { ms: clock.ms - MAX_INPUT_AGE_MS - 1, ..clock };
    assert_eq!(phone.ask(answer(0, held_up)), Err(FailureCode::Late));
    let on_time = now(&mut phone);
    phone.begin(answer(3, on_time), &[]);
    puppet.wait_keys("4");
}
