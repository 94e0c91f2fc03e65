//! The control socket: one JSON request on a line, then answers, each a line with `Ok` or `Err`.

mod client;
mod error;
mod server;

pub use client::{Answers, Interrupted, ask, open_session, tell};
pub use error::{Cause, RequestError};
use serde::{Deserialize, Serialize};
pub(crate) use server::{Services, serve};
use st_core::ids::TerminalId;
use st_core::listing::State;

use crate::hub::Message;

/// A request's line. A command of the first release sends the request alone, and reads only text
/// in `Err`.
#[derive(Serialize, Deserialize)]
struct Envelope<R> {
    #[serde(flatten)]
    request: R,
    #[serde(default)]
    typed_errors: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
pub enum Request {
    /// Gives a `Listing` that takes in every terminal and hook from before the request.
    List,
    /// Gives a `Listing` now and after every change.
    Watch,
    /// Gives the `Agent` once it is in one of these states.
    Wait {
        terminal: TerminalId,
        states: Vec<State>,
        /// Fails if the agent leaves.
        #[serde(default)]
        turn: bool,
    },
    /// The terminal has just been started on a prompt.
    ExpectTurn {
        terminal: TerminalId,
    },
    /// Gives a `Summary`.
    Summary,
    /// Gives a `Heard` for each alert from now on.
    Alerts,
    /// `st machines` has added or forgotten one.
    MachinesChanged,
    /// After an empty answer, the connection carries the device protocol.
    Session,
    Notify(crate::notifiers::Action),
    /// `from` is the terminal that the caller runs in.
    Send {
        terminal: TerminalId,
        message: Message,
        from: Option<TerminalId>,
    },
    /// Gives the `RestoreDetails` of a lost terminal.
    #[serde(rename = "particulars")]
    RestoreDetails {
        terminal: TerminalId,
    },
    /// The agent of `lost` has been started again in `attempt`.
    Resuming {
        lost: TerminalId,
        attempt: TerminalId,
    },
    /// Ends the terminal, and what its agent has running in a shared daemon.
    End {
        terminal: TerminalId,
    },
    /// Gives every `Conversation`, as fresh as `List`.
    Conversations,
    /// Has `text` typed and submitted once the terminal's agent shows its prompt box.
    FirstPrompt {
        terminal: TerminalId,
        text: String,
    },
    /// Has every terminal's changed lines counted again.
    Recount,
    /// Has every holder put back a socket or a record that is missing.
    Repair,
    /// Gives a `bool`: whether the caller runs under a coding agent.
    UnderAgent,
    Devices(crate::devices::control::Action),
    /// What `st relay use` and `st relay off` ask.
    Relay(crate::relay::Action),
    /// Gives a `bool`: whether the hook event that `st doctor` sent with this token has come.
    ProbeArrived {
        token: String,
    },
}
