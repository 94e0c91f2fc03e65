use st_core::ids::ProcessId;
use st_core::time::Timestamp;

use super::*;
use crate::processes::GRACE;
use crate::protocol::{
    self, Event, Frame, MAX_EVENT, MAX_REQUEST, Parting, Refusal, Request, Typing,
};
use crate::size::Size;

const DETACH: u8 = 0x1c;
const WINDOW: usize = 4096;
const SMALL: Size = Size { cols: 40, rows: 10 };
const LARGE: Size = Size { cols: 90, rows: 30 };

/// A core with no driver, and a clock that moves only when it is told to.
struct Bench {
    core: Core,
    now: Instant,
    clients: u64,
}

#[derive(Clone, Copy)]
struct Window {
    id: ClientId,
    lent: bool,
}

impl Bench {
    fn new() -> Self {
        let process = ProcessId { pid: 1, start: 1 };
        let record = Record {
            id: "k3f9".parse().unwrap(),
            name: "test".into(),
            cwd: "/".into(),
            command: Vec::new(),
            started: Timestamp(0),
            run_id: None,
            budget_id: None,
            boot: String::new(),
            holder: process,
            program: process,
            device: 0,
        };
        let now = Instant::now();
        Self { core: Core::new(record, &Spec::default(), Moment::default, now), now, clients: 0 }
    }

    fn give(&mut self, input: Input<'_>) {
        self.core.handle(input, self.now);
        self.core.handle(Input::Tick, self.now);
    }

    /// Ticks at every deadline on the way.
    fn pass(&mut self, time: Duration) {
        let end = self.now + time;
        while let Some(due) = self.core.deadline().filter(|due| *due <= end && self.now < end) {
            self.now = due.max(self.now + Duration::from_millis(1));
            self.give(Input::Tick);
        }
        self.now = self.now.max(end);
    }

    fn effects(&mut self) -> Vec<Effect> {
        std::iter::from_fn(|| self.core.next_effect()).collect()
    }

    fn connect(&mut self, first: &Request) -> ClientId {
        self.clients += 1;
        let id = ClientId(self.clients);
        self.give(Input::Connected(id));
        self.request(id, first);
        id
    }

    fn request(&mut self, id: ClientId, request: &Request) {
        let mut frame = Vec::new();
        protocol::write_message(request, &mut frame);
        self.give(Input::Received(id, &frame));
    }

    /// The events and the bytes that a client has been sent.
    fn sent(&mut self, id: ClientId) -> (Vec<Event>, Vec<u8>) {
        let (mut sent, mut events, mut bytes) = (Vec::new(), Vec::new(), Vec::new());
        self.core.write_to_client(id, into(&mut sent));
        while let Some(frame) = protocol::take_frame(&mut sent, MAX_EVENT).unwrap() {
            match frame {
                Frame::Message(event) => events.push(event),
                Frame::Bytes(more) => bytes.extend(more),
                Frame::Unknown => panic!("the core sent a frame that it cannot read"),
            }
        }
        (events, bytes)
    }

    fn typed(&mut self) -> String {
        let mut typed = Vec::new();
        self.core.write_to_program(into(&mut typed));
        String::from_utf8(typed).unwrap()
    }

    fn attach(&mut self, lent: bool, size: Size) -> Window {
        self.attach_after(false, lent, size)
    }

    fn attach_after(&mut self, after_enter: bool, lent: bool, size: Size) -> Window {
        let (read_only, detach_key) = (false, DETACH);
        let id = if lent {
            let id = self.connect(&Request::Attach { read_only, detach_key, after_enter });
            assert_eq!(self.effects().pop(), Some(Effect::OpenTty(id)));
            self.give(Input::Tty(id, TtyInput::Opened(Some(size))));
            self.give(Input::Tty(id, TtyInput::UnderShell(true)));
            id
        } else {
            let (size, under_shell, window) = (Some(size), true, WINDOW);
            self.connect(&Request::AttachStreamed {
                read_only,
                detach_key,
                after_enter,
                under_shell,
                size,
                window,
            })
        };
        self.drawn(Window { id, lent });
        Window { id, lent }
    }

    fn press(&mut self, window: Window, keys: &[u8]) {
        self.now += Duration::from_micros(1);
        let mut frame = Vec::new();
        protocol::write_bytes(keys, &mut frame);
        self.give(match window.lent {
            true => Input::Tty(window.id, TtyInput::Keys(keys)),
            false => Input::Received(window.id, &frame),
        });
    }

    /// All that the window can be given now.
    fn drawn(&mut self, window: Window) -> String {
        let mut drawn = Vec::new();
        if window.lent {
            self.core.write_to_lent_tty(window.id, self.now, into(&mut drawn));
        }
        while let (_, bytes) = self.sent(window.id)
            && !bytes.is_empty()
        {
            self.request(window.id, &Request::Ack { bytes: bytes.len() });
            drawn.extend(bytes);
        }
        String::from_utf8(drawn).unwrap()
    }

    /// Writes until the program would have to wait for a window that takes nothing.
    fn flood(&mut self, window: Window) -> String {
        let mut written = String::new();
        while !self.core.waits_for_a_window() {
            assert!(written.len() < 1 << 20, "the program is never made to wait");
            let line = format!("{:0998}\r\n", written.len());
            self.give(Input::Output(line.as_bytes()));
            if window.lent {
                self.core.write_to_lent_tty(window.id, self.now, |_| 0);
            }
            written += &line;
        }
        written
    }
}

fn into(all: &mut Vec<u8>) -> impl FnMut(&[u8]) -> usize {
    |bytes| {
        all.extend_from_slice(bytes);
        bytes.len()
    }
}

fn with_each_link(test: impl Fn(&mut Bench, Window)) {
    for lent in [true, false] {
        println!("lent: {lent}");
        let mut bench = Bench::new();
        let window = bench.attach(lent, LARGE);
        assert_eq!(bench.effects(), [Effect::ResizeProgram(LARGE)]);
        test(&mut bench, window);
    }
}

#[test]
fn a_key_is_echoed_at_once_and_then_nothing_is_due() {
    with_each_link(|bench, window| {
        bench.press(window, b"a");
        assert_eq!(bench.typed(), "a");
        bench.give(Input::Output(b"a"));
        assert_eq!(bench.drawn(window), "a");
        assert_eq!((bench.core.deadline(), bench.effects()), (None, Vec::new()));
    });
}

#[test]
fn repeats_of_the_enter_that_attached_are_dropped_until_a_pause_or_another_key() {
    for lent in [true, false] {
        let mut bench = Bench::new();
        let held = bench.attach_after(true, lent, LARGE);
        // A report of focus is no key, and the kitty protocol has an Enter of its own.
        for (pause, keys) in [(660, "\r"), (30, "\x1b[I"), (30, "\n"), (660, "\x1b[13u")] {
            bench.pass(Duration::from_millis(pause));
            bench.press(held, keys.as_bytes());
        }
        assert_eq!(bench.typed(), "\x1b[I");
        bench.pass(crate::input::REPEAT_DELAY);
        bench.press(held, b"\r\r");
        assert_eq!(bench.typed(), "\r\r");

        let quick = bench.attach_after(true, lent, LARGE);
        bench.press(quick, b"\rls\r");
        assert_eq!(bench.typed(), "ls\r");
    }
}

#[test]
fn the_detach_key_ends_the_attachment_and_undoes_the_programs_modes() {
    with_each_link(|bench, window| {
        bench.give(Input::Output(b"\x1b[?2004h"));
        bench.drawn(window);
        bench.press(window, &[b'a', DETACH, b'b']);
        bench.press(window, b"c");
        assert_eq!(bench.typed(), "a");
        let (events, restore) = bench.sent(window.id);
        assert_eq!(events, [Event::Detached]);
        assert!(String::from_utf8_lossy(&restore).contains("\x1b[?2004l"));
        let returned =
            Effect::ReturnTty { client: window.id, restore_settings: true, last_bytes: Vec::new() };
        assert_eq!(bench.effects().pop(), window.lent.then_some(returned));
    });
}

#[test]
fn the_size_follows_whoever_typed_last_whatever_their_links() {
    with_each_link(|bench, first| {
        let second = bench.attach(!first.lent, SMALL);
        assert_eq!(bench.effects(), []);
        bench.press(second, b"a");
        assert_eq!(bench.effects(), [Effect::ResizeProgram(SMALL)]);
        bench.press(second, &[DETACH]);
        assert_eq!(bench.effects().pop(), Some(Effect::ResizeProgram(LARGE)));
        match first.lent {
            true => bench.give(Input::Tty(first.id, TtyInput::Resized(SMALL))),
            false => bench.request(first.id, &Request::WindowResized { size: SMALL }),
        }
        assert_eq!(bench.effects(), [Effect::ResizeProgram(SMALL)]);
    });
}

#[test]
fn a_query_gets_the_windows_answer_or_else_the_holders_but_never_both() {
    with_each_link(|bench, window| {
        bench.give(Input::Output(b"\x1b[6n"));
        assert_eq!((&*bench.drawn(window), &*bench.typed()), ("\x1b[6n", ""));
        bench.press(window, b"\x1b[7;7R");
        bench.pass(Duration::from_secs(5));
        assert_eq!(bench.typed(), "\x1b[7;7R");

        bench.give(Input::Output(b"\x1b[6n"));
        bench.drawn(window);
        bench.pass(Duration::from_secs(5));
        bench.press(window, b"\x1b[7;7R");
        assert_eq!(bench.typed(), "\x1b[1;1R");
    });
}

#[test]
fn the_program_waits_for_a_window_and_loses_no_byte() {
    with_each_link(|bench, window| {
        let written = bench.flood(window);
        assert!(!bench.core.program_interest().unwrap().read);
        assert!(bench.drawn(window) == written);
        assert!(bench.core.program_interest().unwrap().read);
    });
}

#[test]
fn a_streamed_window_is_sent_no_more_than_it_asked_for_and_is_not_waited_for_long() {
    let mut bench = Bench::new();
    let window = bench.attach(false, LARGE);
    bench.flood(window);
    assert_eq!(bench.sent(window.id).1.len(), WINDOW);
    bench.pass(Duration::from_secs(3));
    assert!(!bench.core.waits_for_a_window());
    assert_eq!(bench.sent(window.id).1.len(), 0);
}

#[test]
fn ctrl_c_throws_away_a_flood_that_is_on_its_way_to_the_window() {
    with_each_link(|bench, window| {
        bench.flood(window);
        bench.press(window, b"\x03");
        assert_eq!(bench.typed(), "\x03");
        match window.lent {
            true => assert_eq!(bench.effects(), [Effect::DiscardTtyOutput(window.id)]),
            false => assert_eq!(bench.sent(window.id).0, [Event::Discard]),
        }
        assert!(!bench.core.waits_for_a_window());
    });
}

#[test]
fn ctrl_c_overtakes_input_that_the_program_is_not_reading() {
    with_each_link(|bench, window| {
        bench.press(window, b"unread");
        bench.core.write_to_program(|_| 0);
        bench.press(window, b"\x03!");
        assert_eq!(bench.effects(), [Effect::DiscardUnread]);
        bench.give(Input::UnreadDiscarded);
        assert_eq!(bench.typed(), "\x03!");
    });
}

#[test]
fn ctrl_z_continues_the_program_and_suspends_only_the_window_where_it_was_pressed() {
    with_each_link(|bench, window| {
        let other = bench.attach(window.lent, LARGE);
        bench.give(Input::Stopped { by_sigstop: true });
        assert_eq!(bench.effects(), []);
        bench.press(window, b"\x1a");
        bench.give(Input::Stopped { by_sigstop: true });
        assert_eq!(bench.effects(), [Effect::Resume]);
        bench.give(Input::Resuming);
        let parting = Event::Parting(Parting { suspend: true, ..Parting::default() });
        assert_eq!(bench.sent(window.id).0, [parting, Event::Detached]);
        assert_eq!(bench.sent(other.id).0, []);
    });
}

#[test]
fn a_lent_window_whose_client_has_gone_is_put_back_by_the_driver() {
    let mut bench = Bench::new();
    let window = bench.attach(true, Size::default());
    bench.give(Input::Closed(window.id));
    let effects = bench.effects();
    let [Effect::ReturnTty { restore_settings: true, last_bytes, .. }, Effect::Close(_)] =
        &effects[..]
    else {
        panic!("{effects:?}");
    };
    assert!(!last_bytes.is_empty());
}

#[test]
fn a_request_that_is_unknown_is_refused_and_one_that_is_too_long_ends_its_connection() {
    let mut bench = Bench::new();
    let id = bench.connect(&Request::Type(Typing { text: "ls".into(), ..Typing::default() }));
    bench.give(Input::Received(id, b"\0\0\0\0\x02{}"));
    assert_eq!(bench.sent(id).0, [Event::Done, Event::Refused { reason: Refusal::Unsupported }]);
    assert_eq!(bench.typed(), "ls");
    let too_long = [&[0][..], &(MAX_REQUEST as u32 + 1).to_be_bytes()].concat();
    bench.give(Input::Received(id, &too_long));
    assert_eq!(bench.effects(), [Effect::Close(id)]);
}

#[test]
fn ending_hangs_up_then_kills_and_is_done_once_all_has_ended() {
    let mut bench = Bench::new();
    bench.connect(&Request::Kill);
    assert_eq!(bench.effects(), [Effect::HangUpTerminal, Effect::CheckProcesses { kill: false }]);
    bench.pass(GRACE / 2);
    assert!(!bench.effects().contains(&Effect::CheckProcesses { kill: true }));
    bench.pass(GRACE);
    assert!(bench.effects().contains(&Effect::CheckProcesses { kill: true }));
    bench.give(Input::Exited(137));
    assert!(!bench.core.is_done(bench.now));
    bench.give(Input::ProcessesEnded);
    assert!(bench.core.is_done(bench.now));
}

#[test]
fn after_a_fault_the_window_is_repainted_and_the_program_is_made_to_redraw() {
    with_each_link(|bench, window| {
        bench.give(Input::Fault);
        bench.pass(Duration::from_secs(1));
        assert!(bench.drawn(window).contains("a fault in st"));
        let narrower = Size { cols: LARGE.cols - 1, ..LARGE };
        assert_eq!(bench.effects(), [narrower, LARGE].map(Effect::ResizeProgram));
    });
}
