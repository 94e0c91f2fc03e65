//! From a device to a machine.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Answer, Clock, NewCommand, Notifications, Pick, Stamp, Subscription};
use crate::agent::AgentKind;
use crate::ids::TerminalId;
use crate::listing::State;
use crate::review::SubjectKind;
use crate::run::LimitChange;
use crate::usage::Grouping;

/// Every message after `Hello`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Call {
    /// Comes back in one `reply` or `failed` event. Without it the outcome is not reported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    pub call: Option<u32>,
    #[serde(flatten)]
    pub request: Request,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Request {
    Ping,
    /// Starts `repaint` and `output` events. `view` is a number new to this connection.
    OpenView {
        view: u32,
        terminal: TerminalId,
        /// The most history that a repaint brings. Without it, 128 KiB.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        history_bytes: Option<u32>,
    },
    CloseView {
        view: u32,
    },
    /// `bytes` more of this view's output have been drawn.
    Ack {
        view: u32,
        bytes: u32,
    },
    /// Gives the terminal this size until someone types at the desk.
    Resize {
        terminal: TerminalId,
        size: Size,
    },
    /// Types the message's body as it is.
    Input {
        terminal: TerminalId,
        seq: u32,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        stamp: Option<Stamp>,
    },
    /// Pastes `text`, then Enter if asked. An agent gets it only in its prompt box.
    Send {
        terminal: TerminalId,
        seq: u32,
        text: String,
        enter: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        stamp: Option<Stamp>,
        /// With a stamp, it is typed at most once under this name, and `settle` can ask after it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        id: Option<String>,
        /// The person vouches for a screen that the machine does not recognise.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        force: Option<bool>,
    },
    /// Gives the outcome of the `send` with this id and time. One that has not come never will be typed.
    Settle {
        id: String,
        at: Clock,
    },
    /// Gives a new reading for stamps.
    Clock,
    /// Picks `choices[choice]` of the `Dialog` with this id, if it is still on the screen.
    Answer {
        dialog: String,
        choice: u32,
    },
    /// Answers the `Card` with this id, if its dialog is still on the screen.
    AnswerCard {
        card: String,
        answer: Answer,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[ts(optional)]
        stamp: Option<Stamp>,
    },
    /// Starts an agent, or a shell when `agent` is null. `cwd` may begin with `~`.
    Start {
        cwd: String,
        agent: Option<AgentKind>,
        name: Option<String>,
        size: Option<Size>,
    },
    Rename {
        terminal: TerminalId,
        name: String,
    },
    /// Ends the terminal's program and forgets the terminal.
    End {
        terminal: TerminalId,
    },
    /// Directories that complete `prefix`; for an empty one, those in use and home.
    Directories {
        prefix: String,
    },
    UploadStart {
        name: String,
        size: u32,
    },
    /// Appends the message's body.
    UploadChunk {
        upload: u32,
    },
    UploadFinish {
        upload: u32,
    },
    UploadCancel {
        upload: u32,
    },
    /// Replaces this device's push subscription; null removes it.
    Subscribe {
        subscription: Option<Subscription>,
    },
    SetNotifications {
        notifications: Notifications,
    },
    /// Sends this device a notification, and fails if the push service does not take it.
    TestPush,
    HooksStatus,
    /// An empty list means every agent on the machine.
    InstallHooks {
        agents: Vec<AgentKind>,
    },
    SetHooksAuto {
        on: bool,
    },
    /// Changes a contained run's limits. Its owner then tells Claude Code to go on.
    LimitRun {
        run: String,
        change: LimitChange,
    },
    /// Kills a contained run and looks again. The reply is the receipt, confirmed or not.
    StopRun {
        run: String,
    },
    /// The profiles that a contained run in `cwd` may be started from.
    RunProfiles {
        cwd: String,
    },
    /// Plans a contained run and probes it, in place of this device's last plan. It starts nothing.
    PlanRun {
        wanted: NewRun,
    },
    /// Starts the run whose plan this device was last given, if that has not changed.
    StartRun {
        run: String,
    },
    /// Removes that run instead.
    DiscardPlan {
        run: String,
    },
    /// Starts `conversation` events, in place of those of any other on this connection. Here and
    /// below, `of` is a terminal's id, or the `session_id` of an agent elsewhere.
    OpenConversation {
        view: u32,
        of: String,
    },
    CloseConversation {
        view: u32,
    },
    /// Gives the `items` just before the one with this id.
    OlderItems {
        of: String,
        before: String,
    },
    /// Gives an `item` with more of its texts than a page has.
    WholeItem {
        of: String,
        item: String,
    },
    /// Gives the `item` that an open prompt asks about, if that is certain and says more than it.
    WaitingCall {
        of: String,
        prompt: String,
    },
    /// Gives the start of the reply that the conversation ends with.
    LastReply {
        of: String,
    },
    /// Gives `st usage` for the last `days` days, today included.
    Usage {
        by: Grouping,
        days: u16,
        /// An IANA name. Without one that the machine knows, days are the machine's.
        time_zone: Option<String>,
    },
    /// What a worktree made from `cwd` would begin with.
    Project {
        cwd: String,
    },
    /// As `start`, on a prompt or in a new worktree.
    StartTask {
        task: NewTask,
    },
    Worktrees,
    /// Looks at a terminal's, a worktree's or a run's changes. `part` is a piece of a run's work.
    Diff {
        kind: SubjectKind,
        name: String,
        part: Option<String>,
    },
    /// Lines of `files[file]` of the `Diff` with this id, beginning at the line `from`.
    DiffPage {
        diff: String,
        file: u32,
        from: u32,
    },
    /// Merges the worktree of the `Diff` with this id, if it holds exactly that.
    Merge {
        diff: String,
        squash: bool,
        message: Option<String>,
    },
    /// Makes a branch of the contained run's work that the `Diff` with this id shows.
    Apply {
        diff: String,
    },
    Losses {
        worktree: String,
    },
    /// Ends a worktree's terminals and removes it, if its `Losses` still have this id.
    Discard {
        worktree: String,
        losses: String,
    },
    /// From here on, opening a view, a conversation or a diff does not count as having seen it.
    Glance,
    /// Starts `alert` events.
    WatchAlerts,
    /// As `st send`: it may press keys at a dialog, and is refused in a contained run.
    SendKeys {
        terminal: TerminalId,
        text: String,
        keys: Vec<String>,
        enter: bool,
        force: bool,
        stamp: Stamp,
    },
    /// As `st answer`: answers whichever of these prompts is on the screen.
    AnswerPrompt {
        terminal: TerminalId,
        prompts: Vec<String>,
        pick: Pick,
        text: Option<String>,
        stamp: Stamp,
    },
    /// As `st new`.
    StartCommand {
        new: NewCommand,
        stamp: Stamp,
    },
    /// Gives the `state` once it is one of these. With `turn`, it fails if the agent leaves.
    Wait {
        terminal: TerminalId,
        states: Vec<State>,
        turn: bool,
    },
    /// Gives the `screen` as text.
    ReadScreen {
        terminal: TerminalId,
        history: bool,
    },
    /// Gives the agent's last reply, as `st reply` does.
    WholeReply {
        of: String,
    },
    /// Gives git's `patch` for the `Diff` with this id, from this byte on.
    Patch {
        diff: String,
        exact: bool,
        from: u32,
    },
    /// Revokes this device.
    Unpair,
}

impl Request {
    /// A read-only device may make these only if it was paired for conversations and diffs.
    pub fn reads_work(&self) -> bool {
        matches!(
            self,
            Self::OpenConversation { .. }
                | Self::CloseConversation { .. }
                | Self::OlderItems { .. }
                | Self::WholeItem { .. }
                | Self::WaitingCall { .. }
                | Self::LastReply { .. }
                | Self::WholeReply { .. }
                | Self::Patch { .. }
                | Self::Usage { .. }
                | Self::Worktrees
                | Self::Diff { .. }
                | Self::DiffPage { .. }
        )
    }

    /// Anything not listed here or above is refused to a read-only device.
    pub fn only_watches(&self) -> bool {
        matches!(
            self,
            Self::Ping
                | Self::Clock
                | Self::Glance
                | Self::WatchAlerts
                | Self::Wait { .. }
                | Self::ReadScreen { .. }
                | Self::OpenView { .. }
                | Self::CloseView { .. }
                | Self::Ack { .. }
                | Self::Subscribe { .. }
                | Self::SetNotifications { .. }
                | Self::TestPush
                | Self::HooksStatus
                | Self::Unpair
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Size {
    pub cols: u16,
    pub rows: u16,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct NewTask {
    pub cwd: String,
    pub agent: Option<AgentKind>,
    pub name: Option<String>,
    pub prompt: Option<String>,
    pub worktree: bool,
    /// The set-up command that the person has read and agreed to.
    pub approve_setup: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct NewRun {
    pub cwd: String,
    pub profile: String,
    pub prompt: Option<String>,
    pub name: Option<String>,
}
