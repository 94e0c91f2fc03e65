//! Escape sequences, keys, and the frames of the holder's and the phone's protocols.

use st_core::wire;
use st_term::input::InputReader;
use st_term::keystroke::{Keystroke, Keystrokes};
use st_term::protocol::{self, Frame, Request};
use st_term::scan::Scanner;
use st_term::screen::{Screen, Scrollback};
use st_term::size::Size;

/// The terminal changes size between the parts.
pub fn screen(output: &[u8]) {
    let (mut screen, mut scanner) = (Screen::new(Size::default()), Scanner::default());
    for part in crate::parts(output) {
        screen.resize(Size { cols: part.len() as u16 % 23, rows: part.len() as u16 % 7 });
        scanner.feed(part, |token, _| {
            st_term::query::recognise(token, &screen);
            st_term::contain::allows(token);
            screen.apply(token);
        });
    }
    let (mut viewer, mut repaint) = (Screen::new(screen.size()), Vec::new());
    screen.write_repaint(screen.size(), Scrollback::ALL, &mut repaint);
    Scanner::default().feed(&repaint, |token, _| {
        assert_eq!(st_term::query::recognise(token, &viewer), None, "a repaint asks nothing");
        viewer.apply(token);
    });
    assert_eq!(viewer.text(), screen.text());
    assert!(!screen.text_with_history().contains(|it: char| it.is_control() && it != '\n'));

    let (mut reader, mut keys) = (InputReader::default(), output);
    while !keys.is_empty() {
        let (_, length) = reader.next(keys);
        assert!(length > 0);
        keys = &keys[length..];
    }
}

pub fn frames(input: &[u8]) {
    let mut buffer = input.to_vec();
    while let Ok(Some(frame)) = protocol::take_frame::<Request>(&mut buffer, 1 << 12) {
        if let Frame::Message(request) = &frame {
            let mut again = Vec::new();
            protocol::write_message(request, &mut again);
            assert_eq!(protocol::take_frame(&mut again, usize::MAX).unwrap(), Some(frame));
        }
    }
    let (header, body) = wire::split(input);
    let _ = serde_json::from_slice::<wire::Hello>(header);
    if let Ok(call) = serde_json::from_slice::<wire::Call>(header) {
        assert_eq!(wire::split(&wire::encode(&call, body).unwrap()).1, body);
    }
    let _ = String::from_utf8_lossy(input).parse::<st_term::keys::KeyPress>();
}

/// Each part is one read of a window.
pub fn keys(input: &[u8]) {
    let mut keys = Keystrokes::default();
    for stroke in crate::parts(input).flat_map(|part| keys.feed(part)) {
        assert!(!matches!(stroke, Keystroke::Char(character) if character.is_control()));
    }
}

pub fn status_format(input: &[u8]) {
    let format = String::from_utf8_lossy(input);
    if let Ok(line) = st_core::summary::Summary::default().format(&format) {
        assert!(line.len() <= format.len());
    }
}
