//! From a machine to a device.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Alert, Clock, DeviceInfo, Dialog, Refusal, Size, TerminalCard, Welcome};
use crate::agent::AgentKind;
use crate::conversation::Item;
use crate::ids::TerminalId;
use crate::listing::{Listing, State};
use crate::review::{Diff, DiffPage, Losses, MergeResult, Project, WorktreeInfo};
use crate::run::RunStop;
use crate::time::Timestamp;
use crate::usage::UsageReport;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    Welcome {
        welcome: Box<Welcome>,
    },
    /// The connection ends after this. It also comes later, when the device is revoked.
    Refused {
        reason: Refusal,
    },
    Reply {
        call: u32,
        reply: Reply,
    },
    /// `message` is a sentence to show to the user.
    Failed {
        call: u32,
        code: FailureCode,
        message: String,
    },
    /// Sent after `welcome` and on every change, as are `dialogs` and `hooks`.
    Listing {
        listing: Arc<Listing>,
    },
    Dialogs {
        dialogs: Vec<Dialog>,
        /// With the `cards` feature, in place of `dialogs`.
        #[serde(default)]
        cards: Vec<TerminalCard>,
    },
    Hooks {
        hooks: Hooks,
    },
    /// Sent only after `watch_alerts`.
    Alert {
        alert: Alert,
    },
    /// This device's record changed.
    Device {
        device: DeviceInfo,
    },
    /// The `output` that follows draws the screen at this size. Reset the emulator first if this is
    /// the view's first repaint, or has `afresh`.
    Repaint {
        view: u32,
        size: Size,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        afresh: Option<Afresh>,
    },
    /// The message's body is terminal output, to be acknowledged.
    Output {
        view: u32,
    },
    /// Nothing more comes for this view. With an `exit_code` its program ended; without, the
    /// terminal is gone or out of reach.
    ViewClosed {
        view: u32,
        exit_code: Option<i32>,
    },
    /// The end of a conversation, when it is opened and whenever it changes.
    Conversation {
        view: u32,
        /// Its latest items, oldest first. They replace all from the first of them onwards.
        ids: Vec<String>,
        /// Those of them that the last such event did not list, or that have changed since.
        items: Vec<Item>,
        /// There are items before these.
        more: bool,
        /// What was left out.
        notes: Vec<String>,
        /// Why it cannot be read.
        problem: Option<String>,
    },
}

/// A repaint that brings modes and history as well as the screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Afresh {
    /// How much of the output that follows is the repaint.
    pub bytes: usize,
    /// History goes further back than this repaint does.
    pub older: bool,
    /// It has less history than was asked for. One with all of that follows once output calms.
    pub brief: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Reply {
    Done,
    Started {
        terminal: TerminalId,
    },
    Directories {
        directories: Vec<String>,
    },
    State {
        state: State,
    },
    /// With `cut`, `text` is only the end.
    Screen {
        text: String,
        cut: bool,
        exit_code: Option<i32>,
    },
    /// `text` is null before the first reply. With `latest`, no prompt or tool call came after it.
    WholeReply {
        text: Option<String>,
        time: Option<Timestamp>,
        latest: bool,
        notes: Vec<String>,
    },
    /// `bytes` is unpadded base64url.
    Patch {
        bytes: String,
        more: bool,
    },
    UploadStarted {
        upload: u32,
    },
    /// `text` is `path` as it should be typed: quoted if it needs to be.
    Uploaded {
        path: String,
        text: String,
    },
    Hooks {
        hooks: Hooks,
    },
    RunStopped {
        stop: RunStop,
    },
    RunProfiles {
        profiles: Vec<String>,
    },
    RunPlanned {
        run: String,
        rows: Vec<PlanRow>,
    },
    Project {
        project: Project,
    },
    TaskStarted {
        terminal: TerminalId,
        notes: Vec<String>,
    },
    Worktrees {
        worktrees: Vec<WorktreeInfo>,
    },
    Diff {
        diff: Box<Diff>,
    },
    DiffPage {
        page: DiffPage,
    },
    Merge {
        merge: MergeResult,
    },
    Applied {
        branch: String,
    },
    Losses {
        losses: Losses,
    },
    /// `kept` is the ref that has the work, if there was any.
    Discarded {
        kept: Option<String>,
    },
    Clock {
        clock: Clock,
    },
    Items {
        items: Vec<Item>,
        more: bool,
        notes: Vec<String>,
    },
    Item {
        item: Option<Box<Item>>,
    },
    LastReply {
        text: Option<String>,
    },
    Usage {
        report: Box<UsageReport>,
        /// The first day, as `2026-12-01`.
        since: String,
        /// How many of the cheapest rows are left out.
        omitted: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum FailureCode {
    ReadOnly,
    /// The machine does not know this request.
    Unsupported,
    /// A field is malformed or past a limit.
    Invalid,
    /// No such terminal, view or upload.
    NotFound,
    /// `answer` typed nothing: that dialog is no longer on the screen.
    Stale,
    /// `answer` typed keys, but the dialog did not take them as it should.
    Unconfirmed,
    /// `send` typed nothing: a dialog is open.
    DialogOpen,
    /// `send` typed nothing: an agent is there, and its prompt box is not seen. `force` would type.
    Unrecognised,
    /// `send` pasted its text, but Enter was not typed, or the agent has not taken it.
    NotSubmitted,
    /// Nothing was typed: the input was held up, or follows one that failed.
    Late,
    /// `input` typed nothing: a dialog is open that the device had not shown.
    Unseen,
    /// `settle` cannot tell whether the message was typed.
    Unknown,
    /// `subscribe` changed nothing: the push service has ended that subscription. Make a new one.
    SubscriptionEnded,
    /// Too much is in progress; try again.
    Busy,
    Error,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Hooks {
    pub auto: bool,
    pub agents: Vec<AgentHooks>,
}

/// One agent of `st hooks status --json`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct AgentHooks {
    pub agent: AgentKind,
    #[ts(
        type = r#""current" | "outdated" | "newer" | "trimmed" | "not-installed" | "not-found" | "unsupported" | "error""#
    )]
    pub status: String,
    pub version: Option<u32>,
    pub files: Vec<String>,
    pub reason: Option<String>,
    /// Why hooks that are in place cannot run. An earlier machine gives only the first, as `reason`.
    #[serde(default)]
    #[ts(as = "Option<Vec<HookWarning>>", optional)]
    pub warnings: Vec<HookWarning>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct HookWarning {
    pub cause: String,
    pub fix: String,
}

/// One line of a contained run's plan, as `st run plan` prints it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct PlanRow {
    pub label: String,
    pub text: String,
}
