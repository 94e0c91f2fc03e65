//! What goes wrong inside a holder is told truly, and never ends its program.

use st_term::protocol::{Event, Frame, Refusal, Request};
use st_testkit::Home;

use crate::support::sh;

/// Only a debug build can be made to fault.
#[test]
#[cfg(debug_assertions)]
fn the_program_outlives_a_fault_in_the_emulator() {
    use st_testkit::pty::TermMode;

    let home = Home::new();
    let script = r#"trap 'echo redrawn at $(stty size)' WINCH; printf '\033[?2004h'; echo earlier words
        until read line; do :; done; printf 'before\033]7599;fault\007after\n'
        while :; do read line && echo "got $line"; done"#;
    let terminal = home.terminal_with(&["--size", "100x30"], &["sh", "-c", script]);
    let window = home.pty(&["st", "attach", &terminal.id]);
    window.wait_text("earlier words");
    window.send("\r");
    window.wait_text("a fault in st cleared this screen");
    window.wait_text("redrawn at 30 100");
    window.send("more\r");
    window.wait_text("got more");
    assert!(window.mode().contains(TermMode::BRACKETED_PASTE));
    assert_eq!(window.screen().trim_end(), terminal.screen().trim_end());
    let all = home.st(&["read", "--scrollback", &terminal.id]).ok();
    assert!(
        all.starts_with("earlier words\n\nbefore\nst: a fault") && all.contains("\nafter\n"),
        "{all}"
    );
    let failures = home.take_failures();
    assert!(matches!(&failures[..], [one] if one.cause.contains("panicked")), "{failures:?}");
}

#[test]
fn a_device_that_cannot_be_used_is_not_blamed_on_the_holders_age() {
    let home = Home::new();
    let terminal = sh(&home, "cat");
    let (mut holder, no_terminal) = (terminal.holder(), std::fs::File::open("/dev/null").unwrap());
    let request = Request::Attach { read_only: false, detach_key: 0x1c, after_enter: false };
    holder.send_with_descriptor(&request, &no_terminal).unwrap();
    let refused = Frame::Message(Event::Refused { reason: Refusal::Device });
    assert_eq!(holder.receive().unwrap(), Some(refused));
    let failures = home.take_failures();
    assert!(matches!(&failures[..], [one] if one.cause.contains("os error")), "{failures:?}");
}
