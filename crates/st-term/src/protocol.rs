//! What a holder and its clients say to each other.
//!
//! A holder outlives upgrades, so this only grows: new fields get defaults, and each side skips
//! messages it does not know. A frame holds either one JSON message or raw terminal bytes.

use std::io;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use st_core::focus::Cursor;
use st_core::ids::TerminalId;
use st_core::signal::Signal;
use st_core::time::Moment;
use st_core::wire::Afresh;
use st_os::frame;

use crate::record::Record;
use crate::size::Size;

pub const VERSION: u32 = 1;
/// A client that sends a larger frame is disconnected. It fits `MAX_TEXT` at JSON's worst.
pub const MAX_REQUEST: usize = 8 << 20;
pub const MAX_EVENT: usize = 64 << 20;
/// The most text that one `Type` may carry.
pub const MAX_TEXT: usize = 1 << 20;
/// The most input from an attached terminal that waits for the program. Past it, that one is detached.
pub const MAX_PASTE: usize = 32 << 20;

const MESSAGE: u8 = 0;
const BYTES: u8 = 1;

/// From a client, `Bytes` is a viewer's input; from a holder, output for a viewer.
#[derive(Debug, PartialEq)]
pub enum Frame<M> {
    Message(M),
    Bytes(Vec<u8>),
    /// From a newer version.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
pub enum Request {
    /// Answered by `Info`.
    Info,
    /// Answered by `Screen`.
    Read {
        history: bool,
    },
    /// Answered by `Done` or `Refused`.
    Type(Typing),
    /// Answered by `Info`, every kept `Signal` numbered above `after`, and `CaughtUp`. From then on
    /// signals, `Activity`, `Attached` and new `Info` come as they happen.
    Watch {
        after: u64,
    },
    /// Hands the holder a terminal device, passed with this frame, to draw on and read keys from.
    /// Ends with the bytes that restore that terminal, then `Detached` or `Exited`.
    Attach {
        read_only: bool,
        detach_key: u8,
        /// A press of Enter asked for this, so its repeats are dropped.
        #[serde(default)]
        after_enter: bool,
    },
    /// The lent device may have another size.
    WindowChanged,
    /// As `Attach`, but keys and output cross this connection as bytes. It is answered by `Done`
    /// before any output, and by a holder of the first release with `Refusal::Unsupported`.
    AttachStreamed {
        read_only: bool,
        detach_key: u8,
        #[serde(default)]
        after_enter: bool,
        /// A shell takes the window when its client stops, so Ctrl-Z may detach it.
        under_shell: bool,
        size: Option<Size>,
        /// At most this many bytes of output go without an `Ack`.
        window: usize,
    },
    /// The new size of a streamed terminal.
    WindowResized {
        size: Size,
    },
    /// Writes `text` to this client's own window, between two of the program's escape sequences.
    /// It must move nothing there. A holder of the first release answers `Refusal::Unsupported`.
    Alert {
        text: String,
    },
    Detach,
    /// Streams the terminal: `Repaint` and its bytes, then the program's own, and `Exited` at the end.
    /// At most `window` bytes go unacknowledged, and the first repaint has at most `history_bytes` of
    /// history. Such a viewer is asked no queries, and its input never changes the size.
    View {
        window: usize,
        history_bytes: usize,
        /// The viewer resets itself at each `Repaint`, so each must bring modes and history too.
        #[serde(default)]
        afresh: bool,
    },
    Ack {
        bytes: usize,
    },
    /// Answered by `Done`. The size holds until someone at an attached terminal types.
    Resize {
        size: Size,
    },
    /// Answered by `Done` or `Refused`.
    Rename {
        name: String,
    },
    /// For as long as this connection lasts, an `st attach` in this terminal shows another one.
    /// Answered by `Done`.
    Showing {
        terminal: TerminalId,
    },
    /// Ends the program, all that it started, and the holder. Then the connection closes.
    Kill,
}

/// Text, then keys, typed in one step.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Typing {
    pub text: String,
    /// Mark the text as a paste, if the program has asked for that.
    pub paste: bool,
    /// Names for `keys::KeyPress`.
    pub keys: Vec<String>,
    /// It comes from a script, not from the owner's hands. A contained terminal refuses that.
    pub scripted: bool,
    pub only_if: Option<Unchanged>,
}

/// A condition on the terminal, checked in the same step as the typing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Unchanged {
    /// `Snapshot::typed` is still this: nobody has typed since.
    pub typed: u64,
    /// Each is still part of the screen's text.
    pub lines: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Info(Info),
    Screen(Snapshot),
    Done,
    Refused {
        reason: Refusal,
    },
    Signal {
        number: u64,
        at: Moment,
        signal: Signal,
    },
    /// `lost`: some signals that were asked for are no longer kept.
    CaughtUp {
        lost: bool,
    },
    /// The program wrote something. Sent a few times a second at most.
    Activity,
    /// Someone attached a terminal.
    Attached,
    /// The next bytes draw the whole screen, at this size. They need no reset before them, unless
    /// they come with `afresh`. A holder of the first release never sends that.
    Repaint {
        size: Size,
        #[serde(default)]
        afresh: Option<Afresh>,
    },
    /// Ctrl-C was pressed in a flood. A streamed terminal throws away the output that it has not
    /// shown, and acknowledges it.
    Discard,
    /// Comes before `Detached` or `Exited`, when there is more to say.
    Parting(Parting),
    Detached,
    Exited {
        code: i32,
    },
}

/// What `st attach` should know as it gets its terminal back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Parting {
    /// Ctrl-Z was pressed there: it should stop, and attach again when it is continued.
    pub suspend: bool,
    /// A paste is still arriving, and must not reach the shell. The terminal has been left raw.
    pub pasting: bool,
    /// More was typed there than the holder keeps for a program that does not read.
    pub overflowed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Info {
    pub protocol: u32,
    pub record: Record,
    pub size: Size,
    pub exit_code: Option<i32>,
    /// The terminals that an `st attach` inside this one shows.
    pub showing: Vec<TerminalId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub text: String,
    pub size: Size,
    /// Goes up with every key from anyone.
    pub typed: u64,
    /// Goes up with every byte from the program.
    pub written: u64,
    /// The program has written nothing since the last key, so the screen may not show its effect.
    pub silent_since_key: bool,
    pub bracketed_paste: bool,
    /// A holder of protocol 1's first release does not tell it.
    #[serde(default)]
    pub cursor: Option<Cursor>,
    pub exit_code: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    #[error("its program has ended")]
    Ended,
    #[error("it is a contained run, where only its owner types; use st attach")]
    Contained,
    #[error("its screen changed, so nothing was typed")]
    Changed,
    #[error("its program is not reading its input; nothing was typed")]
    Full,
    #[error("it has too many viewers")]
    Crowded,
    #[error("its holder cannot use this window's terminal device; st doctor has the cause")]
    Device,
    #[error("its holder met a fault in st; try again, and see st doctor for the cause")]
    Fault,
    #[error("its holder cannot do that; a terminal started with this version of st can")]
    #[serde(other)]
    Unsupported,
}

pub fn write_message(message: &impl Serialize, out: &mut Vec<u8>) {
    // These types hold nothing that JSON cannot.
    frame::write(MESSAGE, &serde_json::to_vec(message).unwrap_or_default(), out);
}

pub fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    frame::write(BYTES, bytes, out);
}

/// Takes the first frame off `buffer`, if all of it is there.
pub fn take_frame<M: DeserializeOwned>(
    buffer: &mut Vec<u8>,
    limit: usize,
) -> io::Result<Option<Frame<M>>> {
    frame::take(buffer, limit, |kind, payload| match kind {
        MESSAGE => serde_json::from_slice(payload).map_or(Frame::Unknown, Frame::Message),
        BYTES => Frame::Bytes(payload.to_vec()),
        _ => Frame::Unknown,
    })
}
