// Generated from crates/st-core/src/wire. Do not edit; to regenerate, run
// ST_UPDATE_WIRE=1 cargo nextest run --workspace --test typescript

export const VERSION = 1;
export const NOISE_SUITE = "Noise_IK_25519_ChaChaPoly_SHA256";
export const NOISE_PROLOGUE = "st-link/1";
export const MAX_FRAGMENT = 16384;
export const MAX_REQUEST = 262144;
export const MAX_EVENT = 8388608;
export const VIEW_WINDOW = 32768;
export const MAX_ANSWER = 16384;
export const MAX_INPUT_AGE_MS = 5000;
export const MAX_UPLOAD = 104857600;

export const AGENT_TITLES: Record<AgentKind, string> = {
  claude: "Claude Code",
  codex: "Codex",
  gemini: "Gemini CLI",
  opencode: "opencode",
  pi: "Pi",
  kimi: "Kimi Code",
  qwen: "Qwen Code",
  copilot: "GitHub Copilot CLI",
};

/**
 * A repaint that brings modes and history as well as the screen.
 */
export type Afresh = {
/**
 * How much of the output that follows is the repaint.
 */
bytes: number,
/**
 * History goes further back than this repaint does.
 */
older: boolean,
/**
 * It has less history than was asked for. One with all of that follows once output calms.
 */
brief: boolean, };

export type Agent = {
/**
 * An `AgentKind` name, or the `app` of any other program that reports its status.
 */
kind: string, hooked: boolean, state: State, since: Timestamp,
/**
 * What set the state, such as `hook:Stop`.
 */
evidence: string,
/**
 * The state may have changed in a way that `st` cannot see.
 */
stale: boolean, session_id: string | null,
/**
 * The kind of error, when `failed`.
 */
error: string | null,
/**
 * What the agent's screen says of that error, where `st` can read it.
 */
error_message: string | null,
/**
 * The prompt on screen, when `waiting`.
 */
prompt: Prompt | null,
/**
 * Every open prompt, `prompt` first.
 */
prompts: Array<Prompt>, subagents: Array<Subagent>, tasks: Array<Task>,
/**
 * How many commands it has running in the background.
 */
background: number,
/**
 * Codex only.
 */
last_reply: string | null,
/**
 * Null until its transcript has been read, and while the user has turned reading off.
 */
usage: AgentUsage | null, };

/**
 * One agent of `st hooks status --json`.
 */
export type AgentHooks = { agent: AgentKind, status: "current" | "outdated" | "newer" | "trimmed" | "not-installed" | "not-found" | "unsupported" | "error", version: number | null, files: Array<string>, reason: string | null,
/**
 * Why hooks that are in place cannot run. An earlier machine gives only the first, as `reason`.
 */
warnings?: Array<HookWarning>, };

export type AgentKind = "claude" | "codex" | "gemini" | "opencode" | "pi" | "kimi" | "qwen" | "copilot";

/**
 * One agent's present conversation, with its subagents.
 */
export type AgentUsage = {
/**
 * Null when a price is missing.
 */
usd: number | null,
/**
 * The part that has a price.
 */
priced_usd: number, tokens: number,
/**
 * Nothing is known to be left out.
 */
complete: boolean,
/**
 * Where the cost and the tokens come from.
 */
source: UsageSource, model: string | null,
/**
 * Null before the first reply, and from a compaction until the next.
 */
context: ContextUse | null,
/**
 * The window of its subscription that is used up.
 */
limit: UsageWindow | null, };

/**
 * News that an agent needs a person, for someone who is looking at something else.
 */
export type Alert = { kind: PushKind,
/**
 * Null for an agent in no `st` terminal.
 */
terminal: TerminalId | null, title: string, body: string, };

export type Amount = { tokens: number,
/**
 * Null when some of it has no price.
 */
usd: number | null, };

/**
 * Sets a card's ticks and fields, and then uses one of its other controls.
 */
export type Answer = {
/**
 * The index of a `button` or `words` control.
 */
control: number,
/**
 * For `words`.
 */
text: string | null,
/**
 * Ticks and fields that are not listed stay as they are.
 */
entries: Array<Entry>, };

/**
 * What the gate has let through so far.
 */
export type Budget = { limits: Limits,
/**
 * Requests sent to the provider, those in flight included.
 */
forwarded: number, refused: number, in_flight: number,
/**
 * Requests that ended with no usage figures.
 */
unknown: number,
/**
 * What the provider has reported.
 */
settled: Amount,
/**
 * The worst case of the requests in flight and of the unknown ones. Limits count it too.
 */
reserved: Amount,
/**
 * `max_minutes` counts from here.
 */
started: Timestamp | null, ended: Timestamp | null, quota: Quota,
/**
 * The refusal that the run is waiting on its owner for.
 */
hold: LimitReached | null,
/**
 * The latest limit to be nearly reached, until that limit is changed.
 */
warning: LimitWarning | null, subagents: Array<SubagentSpend>, };

/**
 * Every message after `Hello`.
 */
export type Call = {
/**
 * Comes back in one `reply` or `failed` event. Without it the outcome is not reported.
 */
call?: number, } & ({ "type": "ping" } | { "type": "open_view", view: number, terminal: TerminalId,
/**
 * The most history that a repaint brings. Without it, 128 KiB.
 */
history_bytes?: number, } | { "type": "close_view", view: number, } | { "type": "ack", view: number, bytes: number, } | { "type": "resize", terminal: TerminalId, size: Size, } | { "type": "input", terminal: TerminalId, seq: number, stamp?: Stamp, } | { "type": "send", terminal: TerminalId, seq: number, text: string, enter: boolean, stamp?: Stamp,
/**
 * With a stamp, it is typed at most once under this name, and `settle` can ask after it.
 */
id?: string,
/**
 * The person vouches for a screen that the machine does not recognise.
 */
force?: boolean, } | { "type": "settle", id: string, at: Clock, } | { "type": "clock" } | { "type": "answer", dialog: string, choice: number, } | { "type": "answer_card", card: string, answer: Answer, stamp?: Stamp, } | { "type": "start", cwd: string, agent: AgentKind | null, name: string | null, size: Size | null, } | { "type": "rename", terminal: TerminalId, name: string, } | { "type": "end", terminal: TerminalId, } | { "type": "directories", prefix: string, } | { "type": "upload_start", name: string, size: number, } | { "type": "upload_chunk", upload: number, } | { "type": "upload_finish", upload: number, } | { "type": "upload_cancel", upload: number, } | { "type": "subscribe", subscription: Subscription | null, } | { "type": "set_notifications", notifications: Notifications, } | { "type": "test_push" } | { "type": "hooks_status" } | { "type": "install_hooks", agents: Array<AgentKind>, } | { "type": "set_hooks_auto", on: boolean, } | { "type": "limit_run", run: string, change: LimitChange, } | { "type": "stop_run", run: string, } | { "type": "run_profiles", cwd: string, } | { "type": "plan_run", wanted: NewRun, } | { "type": "start_run", run: string, } | { "type": "discard_plan", run: string, } | { "type": "open_conversation", view: number, of: string, } | { "type": "close_conversation", view: number, } | { "type": "older_items", of: string, before: string, } | { "type": "whole_item", of: string, item: string, } | { "type": "waiting_call", of: string, prompt: string, } | { "type": "last_reply", of: string, } | { "type": "usage", by: Grouping, days: number,
/**
 * An IANA name. Without one that the machine knows, days are the machine's.
 */
time_zone: string | null, } | { "type": "project", cwd: string, } | { "type": "start_task", task: NewTask, } | { "type": "worktrees" } | { "type": "diff", kind: SubjectKind, name: string, part: string | null, } | { "type": "diff_page", diff: string, file: number, from: number, } | { "type": "merge", diff: string, squash: boolean, message: string | null, } | { "type": "apply", diff: string, } | { "type": "losses", worktree: string, } | { "type": "discard", worktree: string, losses: string, } | { "type": "glance" } | { "type": "watch_alerts" } | { "type": "send_keys", terminal: TerminalId, text: string, keys: Array<string>, enter: boolean, force: boolean, stamp: Stamp, } | { "type": "answer_prompt", terminal: TerminalId, prompts: Array<string>, pick: Pick, text: string | null, stamp: Stamp, } | { "type": "start_command", new: NewCommand, stamp: Stamp, } | { "type": "wait", terminal: TerminalId, states: Array<State>, turn: boolean, } | { "type": "read_screen", terminal: TerminalId, history: boolean, } | { "type": "whole_reply", of: string, } | { "type": "patch", diff: string, exact: boolean, from: number, } | { "type": "unpair" });

export type ChangedFile = {
/**
 * Bytes that are not UTF-8 are spelled `\xff`.
 */
path: string, status: FileStatus,
/**
 * The earlier path of a renamed file.
 */
from: string | null, added: number, removed: number, binary: boolean, submodule: boolean,
/**
 * A symbolic link, whose one line is where it leads.
 */
link: boolean,
/**
 * Such as `100644 → 100755`, when the mode has changed.
 */
mode: string | null, untracked: boolean,
/**
 * It has changed since the last look. False for every file on the first.
 */
new: boolean, };

/**
 * A terminal's place in a git repository, and the totals of its diff.
 */
export type Checkout = {
/**
 * Null when the head is detached.
 */
branch: string | null,
/**
 * The worktree's name, if st made it.
 */
worktree: string | null, files: number, added: number, removed: number, };

export type Choice = {
/**
 * The words on the screen.
 */
label: string, effect: Effect, };

/**
 * A time on a daemon's own clock, which never jumps.
 */
export type Clock = {
/**
 * Differs each time the daemon starts.
 */
daemon: string, ms: number, };

export type ContextUse = {
/**
 * The latest request's prompt and reply.
 */
tokens: number,
/**
 * Null unless the agent itself names one. It may use far less than its model takes.
 */
window: number | null, };

export type Control = { label: string, effect: Effect, } & ({ "kind": "button" } | { "kind": "words" } | { "kind": "tick", on: boolean, } | { "kind": "field", text: string, });

export type DeviceInfo = { id: string, name: string, read_only: boolean,
/**
 * Whether it may see conversations and diffs.
 */
may_read: boolean,
/**
 * Set for a pairing made over plain HTTP.
 */
expires: Timestamp | null, notifications: Notifications,
/**
 * Whether the machine holds a push subscription for this device.
 */
subscribed: boolean,
/**
 * Why the latest push was not delivered.
 */
push_error: string | null, };

/**
 * The part of a card that an app without the `cards` feature can show and answer.
 */
export type Dialog = {
/**
 * Good for one answer.
 */
id: string, terminal: TerminalId,
/**
 * The `Prompt.id` that the screen shows, which need not be the first of `prompts`.
 */
prompt: string,
/**
 * The dialog's own question.
 */
question: string | null, choices: Array<Choice>, };

export type Diff = {
/**
 * Names the files as they were when this was made.
 */
id: string, kind: SubjectKind, name: string,
/**
 * Null in a repository that had no commit.
 */
base: string | null, branch: string | null,
/**
 * The branch that a worktree is merged into.
 */
target: string | null,
/**
 * Where its agent is, or was.
 */
terminal: TerminalId | null,
/**
 * The piece of a contained run's work that this is, and all its pieces.
 */
part: string | null, parts: Array<string>, files: Array<ChangedFile>,
/**
 * What is missing from `files`, or may surprise.
 */
notes: Array<string>, };

export type DiffLine = { kind: LineKind,
/**
 * In the earlier file for a removed line, and otherwise in the later.
 */
number: number, text: string,
/**
 * It was added since the last look.
 */
new: boolean, };

/**
 * A stretch of one file's hunks.
 */
export type DiffPage = { lines: Array<DiffLine>,
/**
 * How many lines follow these.
 */
more: number, };

export type Effect = "allow" | "allow_more" | "deny" | "other" | "terminal";

/**
 * An agent that runs in no `st` terminal.
 */
export type Elsewhere = { pid: number, cwd: string | null, agent: Agent,
/**
 * Null unless it runs in a tmux pane.
 */
pane?: TmuxPane | null, };

export type Entry = { control: number, value: Value, };

export type Event = { "type": "welcome", welcome: Welcome, } | { "type": "refused", reason: Refusal, } | { "type": "reply", call: number, reply: Reply, } | { "type": "failed", call: number, code: FailureCode, message: string, } | { "type": "listing", listing: Listing, } | { "type": "dialogs", dialogs: Array<Dialog>,
/**
 * With the `cards` feature, in place of `dialogs`.
 */
cards: Array<TerminalCard>, } | { "type": "hooks", hooks: Hooks, } | { "type": "alert", alert: Alert, } | { "type": "device", device: DeviceInfo, } | { "type": "repaint", view: number, size: Size, afresh?: Afresh, } | { "type": "output", view: number, } | { "type": "view_closed", view: number, exit_code: number | null, } | { "type": "conversation", view: number,
/**
 * Its latest items, oldest first. They replace all from the first of them onwards.
 */
ids: Array<string>,
/**
 * Those of them that the last such event did not list, or that have changed since.
 */
items: Array<Item>,
/**
 * There are items before these.
 */
more: boolean,
/**
 * What was left out.
 */
notes: Array<string>,
/**
 * Why it cannot be read.
 */
problem: string | null, };

export type FailureCode = "read_only" | "unsupported" | "invalid" | "not_found" | "stale" | "unconfirmed" | "dialog_open" | "unrecognised" | "not_submitted" | "late" | "unseen" | "unknown" | "subscription_ended" | "busy" | "error";

export type FileStatus = "added" | "changed" | "deleted" | "renamed";

export type Grouping = "day" | "agent" | "model" | "project" | "session";

/**
 * A device's first message. The answer is a `welcome` or a `refused` event.
 */
export type Hello = { version: number,
/**
 * Random, at most 64 bytes, and the same for every reconnect of one open page.
 */
session: string, pair: Pair | null, };

export type HookWarning = { cause: string, fix: string, };

export type Hooks = { auto: boolean, agents: Array<AgentHooks>, };

export type Item = {
/**
 * The same each time that the conversation is read.
 */
id: string, kind: ItemKind,
/**
 * Markdown from the assistant or in a plan. Of another tool call: its command, file or subject.
 */
text: string, topic: Topic | null, time: Timestamp | null, tool: ToolCall | null,
/**
 * Some text here is only the start of what the transcript has.
 */
cut: boolean, };

export type ItemKind = "user" | "assistant" | "tool" | "notice";

/**
 * What the owner asks of a run's limits. Those not named stay as they are.
 */
export type LimitChange = { set: Limits, remove: Array<LimitKind>,
/**
 * Let one request go to fetch a new quota reading.
 */
recheck_quota: boolean, };

export type LimitKind = "requests" | "tokens" | "usd" | "minutes" | "quota";

export type LimitReached = {
/**
 * Differs for each time that one run reaches a limit.
 */
number: number, since: Timestamp, limit: LimitKind, reason: string,
/**
 * The lowest limit that would have let the request through. Null when raising is no cure.
 */
needed: number | null, };

export type LimitWarning = {
/**
 * Differs for each warning of one budget.
 */
number: number, limit: LimitKind, reason: string, };

/**
 * Null means no limit.
 */
export type Limits = { max_requests: number | null, max_tokens: number | null, max_usd: number | null, max_minutes: number | null,
/**
 * Percent of either subscription window.
 */
max_quota: number | null, };

export type LineKind = "hunk" | "same" | "added" | "removed" | "note";

export type Listing = {
/**
 * Those waiting for a person come first, longest wait first.
 */
terminals: Array<Terminal>, elsewhere: Array<Elsewhere>, notices: Array<string>,
/**
 * One for each terminal that has a `run_id` or a `budget_id`.
 */
runs: Array<Run>,
/**
 * Terminals that a reboot or a crash took, which `st restore` opens again.
 */
restorable: Array<Restorable>,
/**
 * Those that agents have reported on, and that have a window still running.
 */
subscriptions: Array<SubscriptionUsage>, };

/**
 * What discarding a worktree would take away, each as a phrase.
 */
export type Losses = {
/**
 * Work that is not merged. A ref keeps it.
 */
recoverable: Array<string>,
/**
 * What git cannot keep.
 */
for_good: Array<string>,
/**
 * Stands for all that is lost for good, including what `for_good` only counts.
 */
id: string, };

export type MachineInfo = { id: string, name: string,
/**
 * `linux` or `macos`.
 */
os: string, st_version: string, home: string,
/**
 * The agents that `start` can start.
 */
agents: Array<AgentKind>, };

export type MergeResult = { "result": "merged", target: string, commit: string, } | { "result": "conflict", target: string, files: Array<string>, request: string, };

/**
 * The arguments of `st new`.
 */
export type NewCommand = { cwd: string, name: string | null,
/**
 * Empty for the user's shell.
 */
command: Array<string>, size: Size | null, prompt: string | null, worktree: boolean, branch: string | null, base: string | null, approve_setup: string | null, };

export type NewRun = { cwd: string, profile: string, prompt: string | null, name: string | null, };

export type NewTask = { cwd: string, agent: AgentKind | null, name: string | null, prompt: string | null, worktree: boolean,
/**
 * The set-up command that the person has read and agreed to.
 */
approve_setup: string | null, };

export type Notifications = { waiting: boolean, done: boolean, failed: boolean, };

export type Pair = {
/**
 * `s` of the pairing link, as it stands there.
 */
secret: string,
/**
 * What `st devices` calls this device.
 */
name: string, };

/**
 * A script's answer, which it gives without having seen a card.
 */
export type Pick = "allow" | "deny" | { "numbers": Array<number> };

/**
 * One line of a contained run's plan, as `st run plan` prints it.
 */
export type PlanRow = { label: string, text: string, };

/**
 * What a new worktree of a repository would begin with.
 */
export type Project = { branch: string | null,
/**
 * The set-up command of its `.st.toml`.
 */
setup: string | null, approved: boolean, };

export type Prompt = {
/**
 * Never reused, so that an answer cannot land on a later prompt.
 */
id: string, kind: PromptKind, tool: string | null,
/**
 * The command, file path, URL, plan or question.
 */
detail: string | null,
/**
 * `detail` is only the start of what was asked.
 */
cut: boolean,
/**
 * Where the command is to run, if its agent says. It may be relative to the agent's own.
 */
directory: string | null,
/**
 * Those of a patch's files that it deletes.
 */
deletes: Array<string>,
/**
 * What `st answer` can pick. Empty where the prompt cannot be answered from outside.
 */
choices?: Array<PromptChoice>, };

export type PromptChoice = { number: number, label: string, effect: Effect,
/**
 * It needs a text.
 */
text: boolean,
/**
 * It is a box, of which several can be ticked.
 */
tick: boolean, };

export type PromptKind = "permission" | "question" | "plan" | "limit";

/**
 * What stays with a notification that Safari shows unaided, for the app to withdraw it by.
 */
export type PushData = { kind: PushKind, machine: string, terminal: TerminalId | null,
/**
 * When it was sent, which orders those that share a tag.
 */
sent: Timestamp, };

export type PushKind = "waiting" | "done" | "failed" | "warning" | "test";

export type PushNotification = { title: string, body: string,
/**
 * `<app_url>#/m/<machine>/t/<terminal>`, or `<app_url>#/m/<machine>`.
 */
navigate: string,
/**
 * The same for one agent, so that its newer notification replaces its older.
 */
tag: string,
/**
 * As in `PushPayload`. This is where iOS 18.4 looks.
 */
mutable: boolean, data: PushData, };

/**
 * A push's plaintext. It is a Declarative Web Push message, so Safari shows it unaided.
 */
export type PushPayload = {
/**
 * Always 8030.
 */
web_push: number,
/**
 * Safari wakes the service worker before it shows this one. The standard has it here.
 */
mutable: boolean, notification: PushNotification, version: number, kind: PushKind,
/**
 * The machine's id.
 */
machine: string,
/**
 * Null for a test, and for an agent in no `st` terminal.
 */
terminal: TerminalId | null, };

export type Quota = { "status": "not-applicable" } | { "status": "unknown", reason: string, } | { "status": "read" } & QuotaReading;

/**
 * The provider's word on a subscription, from the headers of one reply.
 */
export type QuotaReading = { at: Timestamp,
/**
 * The finest identity that replies give: not a person or a seat.
 */
organization: string,
/**
 * Usage included in the subscription is permitted.
 */
ordinary_usage: boolean,
/**
 * Requests are being served as paid overage.
 */
overage: boolean,
/**
 * The provider may leave either window out.
 */
five_hour: QuotaWindow | null, seven_day: QuotaWindow | null,
/**
 * When the provider's present verdict lapses.
 */
resets: Timestamp | null, };

export type QuotaWindow = {
/**
 * Can pass 100.
 */
percent: number, resets: Timestamp, };

/**
 * Why a machine will not talk to a device. Trying again changes nothing, except after `busy`.
 */
export type Refusal = "not_paired" | "bad_secret" | "version" | "busy";

export type Reply = { "type": "done" } | { "type": "started", terminal: TerminalId, } | { "type": "directories", directories: Array<string>, } | { "type": "state", state: State, } | { "type": "screen", text: string, cut: boolean, exit_code: number | null, } | { "type": "whole_reply", text: string | null, time: Timestamp | null, latest: boolean, notes: Array<string>, } | { "type": "patch", bytes: string, more: boolean, } | { "type": "upload_started", upload: number, } | { "type": "uploaded", path: string, text: string, } | { "type": "hooks", hooks: Hooks, } | { "type": "run_stopped", stop: RunStop, } | { "type": "run_profiles", profiles: Array<string>, } | { "type": "run_planned", run: string, rows: Array<PlanRow>, } | { "type": "project", project: Project, } | { "type": "task_started", terminal: TerminalId, notes: Array<string>, } | { "type": "worktrees", worktrees: Array<WorktreeInfo>, } | { "type": "diff", diff: Diff, } | { "type": "diff_page", page: DiffPage, } | { "type": "merge", merge: MergeResult, } | { "type": "applied", branch: string, } | { "type": "losses", losses: Losses, } | { "type": "discarded", kept: string | null, } | { "type": "clock", clock: Clock, } | { "type": "items", items: Array<Item>, more: boolean, notes: Array<string>, } | { "type": "item", item: Item | null, } | { "type": "last_reply", text: string | null, } | { "type": "usage", report: UsageReport,
/**
 * The first day, as `2026-12-01`.
 */
since: string,
/**
 * How many of the cheapest rows are left out.
 */
omitted: number, };

export type Request = { "type": "ping" } | { "type": "open_view", view: number, terminal: TerminalId,
/**
 * The most history that a repaint brings. Without it, 128 KiB.
 */
history_bytes?: number, } | { "type": "close_view", view: number, } | { "type": "ack", view: number, bytes: number, } | { "type": "resize", terminal: TerminalId, size: Size, } | { "type": "input", terminal: TerminalId, seq: number, stamp?: Stamp, } | { "type": "send", terminal: TerminalId, seq: number, text: string, enter: boolean, stamp?: Stamp,
/**
 * With a stamp, it is typed at most once under this name, and `settle` can ask after it.
 */
id?: string,
/**
 * The person vouches for a screen that the machine does not recognise.
 */
force?: boolean, } | { "type": "settle", id: string, at: Clock, } | { "type": "clock" } | { "type": "answer", dialog: string, choice: number, } | { "type": "answer_card", card: string, answer: Answer, stamp?: Stamp, } | { "type": "start", cwd: string, agent: AgentKind | null, name: string | null, size: Size | null, } | { "type": "rename", terminal: TerminalId, name: string, } | { "type": "end", terminal: TerminalId, } | { "type": "directories", prefix: string, } | { "type": "upload_start", name: string, size: number, } | { "type": "upload_chunk", upload: number, } | { "type": "upload_finish", upload: number, } | { "type": "upload_cancel", upload: number, } | { "type": "subscribe", subscription: Subscription | null, } | { "type": "set_notifications", notifications: Notifications, } | { "type": "test_push" } | { "type": "hooks_status" } | { "type": "install_hooks", agents: Array<AgentKind>, } | { "type": "set_hooks_auto", on: boolean, } | { "type": "limit_run", run: string, change: LimitChange, } | { "type": "stop_run", run: string, } | { "type": "run_profiles", cwd: string, } | { "type": "plan_run", wanted: NewRun, } | { "type": "start_run", run: string, } | { "type": "discard_plan", run: string, } | { "type": "open_conversation", view: number, of: string, } | { "type": "close_conversation", view: number, } | { "type": "older_items", of: string, before: string, } | { "type": "whole_item", of: string, item: string, } | { "type": "waiting_call", of: string, prompt: string, } | { "type": "last_reply", of: string, } | { "type": "usage", by: Grouping, days: number,
/**
 * An IANA name. Without one that the machine knows, days are the machine's.
 */
time_zone: string | null, } | { "type": "project", cwd: string, } | { "type": "start_task", task: NewTask, } | { "type": "worktrees" } | { "type": "diff", kind: SubjectKind, name: string, part: string | null, } | { "type": "diff_page", diff: string, file: number, from: number, } | { "type": "merge", diff: string, squash: boolean, message: string | null, } | { "type": "apply", diff: string, } | { "type": "losses", worktree: string, } | { "type": "discard", worktree: string, losses: string, } | { "type": "glance" } | { "type": "watch_alerts" } | { "type": "send_keys", terminal: TerminalId, text: string, keys: Array<string>, enter: boolean, force: boolean, stamp: Stamp, } | { "type": "answer_prompt", terminal: TerminalId, prompts: Array<string>, pick: Pick, text: string | null, stamp: Stamp, } | { "type": "start_command", new: NewCommand, stamp: Stamp, } | { "type": "wait", terminal: TerminalId, states: Array<State>, turn: boolean, } | { "type": "read_screen", terminal: TerminalId, history: boolean, } | { "type": "whole_reply", of: string, } | { "type": "patch", diff: string, exact: boolean, from: number, } | { "type": "unpair" };

export type Restorable = { id: TerminalId, name: string, cwd: string, command: Array<string>, started: Timestamp,
/**
 * The agent that ran in it.
 */
agent: AgentKind | null,
/**
 * That agent's conversation.
 */
session_id: string | null,
/**
 * The budget that it goes on under.
 */
budget_id: string | null, };

export type Run = {
/**
 * The `run_id` or the `budget_id` of its terminal.
 */
id: string,
/**
 * Null when the ledger cannot be read; `error` then says why.
 */
budget: Budget | null, error: string | null, subagents: Array<RunSubagent>,
/**
 * Null until someone has looked at whether it stopped.
 */
stop: RunStop | null, };

/**
 * A stop receipt in brief.
 */
export type RunStop = {
/**
 * `stopped` or `stop-unconfirmed`.
 */
status: string, at: Timestamp,
/**
 * What the second look found.
 */
detail: string, };

export type RunSubagent = { id: string, kind: string | null,
/**
 * Null for a child of the root.
 */
parent: string | null, clone: string | null, started: Timestamp, ended: Timestamp | null, requests: number,
/**
 * Null when one of its requests has no usage figures.
 */
tokens: number | null, };

export type Size = { cols: number, rows: number, };

/**
 * What the device knew when the person typed.
 */
export type Stamp = {
/**
 * The last reading that it was given, plus the time that has passed since that arrived.
 */
at: Clock,
/**
 * The highest `seq` whose outcome it had been told.
 */
answered: number,
/**
 * The person was looking at history, and not at the screen.
 */
scrolled: boolean, };

export type State = "working" | "waiting" | "done" | "failed" | "idle" | "unknown";

export type Subagent = { id: string, kind: string | null, description: string | null, };

export type SubagentSpend = { id: string, requests: number, tokens: number | null, };

export type SubjectKind = "terminal" | "worktree" | "run";

/**
 * A browser's push subscription. Keys are unpadded base64url.
 */
export type Subscription = { endpoint: string, p256dh: string, auth: string,
/**
 * The 32-byte P-256 private key whose public half the browser subscribed with. The device
 * makes it and gives the same one to all its machines.
 */
vapid_key: string,
/**
 * The app's address, without a fragment.
 */
app_url: string,
/**
 * The app's service worker can take a declarative push, so pushes may be `mutable`.
 */
mutable: boolean, };

/**
 * What an agent last reported of its subscription.
 */
export type SubscriptionUsage = { agent: AgentKind,
/**
 * The directory of the account's transcripts. Null for the usual one.
 */
account: string | null,
/**
 * Set for a limit that covers only some models.
 */
name: string | null, at: Timestamp,
/**
 * Shortest first.
 */
windows: Array<UsageWindow>, };

export type Task = { id: string, subject: string, done: boolean, };

export type Terminal = { id: TerminalId, name: string, pid: number, cwd: string, command: Array<string>, started: Timestamp,
/**
 * Null while the program lives; 128 + N after signal N.
 */
exit_code: number | null,
/**
 * The contained run that this terminal shows.
 */
run_id: string | null,
/**
 * Its budget, if it has one and no sandbox.
 */
budget_id: string | null, agent: Agent | null,
/**
 * Null outside a git repository, in a contained run, and until it is first counted.
 */
git: Checkout | null, };

export type TerminalCard = { terminal: TerminalId,
/**
 * Good for one answer.
 */
id: string,
/**
 * The `Prompt.id` that the screen shows. Null if that is not certain: show no prompt's detail.
 */
prompt: string | null,
/**
 * The dialog's own question: of a question in parts, the part that is asked now.
 */
question: string | null,
/**
 * What else the dialog says, such as a diff or a tool's arguments.
 */
text: string | null,
/**
 * The screen has only a part of that text, and the prompt's detail does not have the rest.
 */
cut: boolean, controls: Array<Control>,
/**
 * Why there are no controls, or fewer than the dialog has. A sentence.
 */
reason: string | null, };

/**
 * A terminal's short random id, such as `k3f9`. It is also a file name.
 */
export type TerminalId = string;

/**
 * Wall-clock time in milliseconds since 1970. In JSON it is an RFC 3339 string.
 */
export type Timestamp = string;

export type TmuxPane = {
/**
 * Such as `%3`.
 */
id: string,
/**
 * Its server's.
 */
socket: string, };

export type ToolCall = { name: string,
/**
 * Its arguments, where the item's text and `diff` do not say it all.
 */
input: string | null,
/**
 * Lines that start with `+`, `-` or a space, under headings that start with `@@`.
 */
diff: string | null,
/**
 * Null until the call has ended.
 */
result: string | null, failed: boolean, };

/**
 * What a tool call or a notice is about.
 */
export type Topic = "command" | "edit" | "plan" | "question" | "subagent" | "error" | "interruption" | "compaction";

/**
 * The provider's four counters, which do not overlap.
 */
export type Usage = { input_tokens: number, output_tokens: number, cache_read_input_tokens: number, cache_creation_input_tokens: number, };

/**
 * What `st usage --json` prints.
 */
export type UsageReport = { by: Grouping,
/**
 * The time zone that days begin and end in.
 */
time_zone: string,
/**
 * Days oldest first, and anything else dearest first.
 */
rows: Array<UsageRow>, total: UsageSum, subscriptions: Array<SubscriptionUsage>,
/**
 * Always false: transcripts at list prices are not the bill.
 */
authoritative: boolean, };

export type UsageRow = { key: string, agents: Array<AgentKind>,
/**
 * Of a session: the directory that it began in.
 */
project: string | null,
/**
 * When its latest request was made.
 */
last: Timestamp | null, usage: Usage, requests: number,
/**
 * Null when a price is missing.
 */
usd: number | null,
/**
 * The part that has a price.
 */
priced_usd: number,
/**
 * What these figures leave out.
 */
unknown: Array<string>, };

export type UsageSource = "transcripts" | "ledger";

export type UsageSum = { usage: Usage, requests: number,
/**
 * Null when a price is missing.
 */
usd: number | null,
/**
 * The part that has a price.
 */
priced_usd: number,
/**
 * What these figures leave out.
 */
unknown: Array<string>, };

export type UsageWindow = { minutes: number | null, percent: number, resets: Timestamp, };

export type Value = boolean | string;

export type Welcome = { version: number, machine: MachineInfo, device: DeviceInfo,
/**
 * The machine's clock, which all times in events are on.
 */
now: Timestamp,
/**
 * The highest `seq` typed for this session. Null when the machine does not know the session:
 * it is new, or the daemon has restarted.
 */
last_input: number | null,
/**
 * What this machine can do beyond version 1, whose machines leave it out. An older machine
 * ignores a field that it does not know, so a device looks here before it sends one.
 */
features: Array<string>,
/**
 * What stamps count from.
 */
clock?: Clock, };

/**
 * A worktree that st made.
 */
export type WorktreeInfo = { name: string, path: string, repository: string, branch: string,
/**
 * The commit that it began from, or that was last merged.
 */
base: string,
/**
 * The branch that it is merged into. Null if it began on a detached head.
 */
target: string | null, terminal: TerminalId | null,
/**
 * Its directory has been deleted.
 */
missing: boolean, };
