//! A listing in words.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use jiff::tz::TimeZone;
use st_core::agent::AgentKind;
use st_core::listing::{Agent, Elsewhere, Listing, PromptKind, State, Terminal};
use st_core::review::Checkout;
use st_core::run::Run;
use st_core::text::one_line;
use st_core::time::Timestamp;
use st_core::usage::AgentUsage;
use st_hooks::Installer;
use st_os::dirs::Dirs;

use super::table::{Cell, Look, cut, lay_out, leave_out, make_room};

const DIM: &str = "2";
const HEADINGS: [&str; 10] =
    ["NAME", "ID", "AGENT", "STATE", "FOR", "COST", "CONTEXT", "DIRECTORY", "BRANCH", "DETAIL"];
/// Places in `HEADINGS`.
const COST: usize = 5;
const CONTEXT: usize = 6;
const DIRECTORY: usize = 7;
const BRANCH: usize = 8;
/// Beside cost and context, the directory and then the branch give way to this much of the detail.
const LEAST_DETAIL: usize = 30;
/// The context and then the cost give way to this much of it, and to the time of a reset.
const BARE_DETAIL: usize = 20;
/// In a window, a name and a directory each get at most this share of the width.
const SHARE: usize = 5;

struct Context {
    now: Timestamp,
    /// The columns that a name or a directory may take.
    room: usize,
}

pub fn lines(dirs: &Dirs, listing: &Listing, look: Look) -> Vec<String> {
    let context = Context {
        now: st_os::clock::wall(),
        room: look.width.map_or(usize::MAX, |width| (width / SHARE).max(12)),
    };
    let mut listed: Vec<_> = (listing.terminals.iter())
        .map(|terminal| {
            let row =
                (context.terminal(terminal, &listing.runs), context.branch(terminal.git.as_ref()));
            (terminal.agent.as_ref(), row)
        })
        .collect();
    listed.extend(listing.elsewhere.iter().map(|other| {
        let place = [Cell::new(&whereabouts(other), DIM), Cell::new(&other.pid.to_string(), DIM)];
        (
            Some(&other.agent),
            (context.agent(place, &other.agent, other.cwd.as_deref()), context.branch(None)),
        )
    }));
    listed.sort_by_key(|(agent, _)| agent.is_none_or(|agent| agent.state != State::Waiting));
    listed.extend(listing.restorable.iter().map(|lost| {
        let row = [
            context.name(&lost.name),
            Cell::new(lost.id.as_str(), DIM),
            Cell::new(lost.agent.map_or("-", AgentKind::name), ""),
            Cell::new("lost", DIM),
            Cell::new("-", ""),
            context.directory(Some(&lost.cwd)),
            Cell::new(&lost.command.join(" "), DIM),
        ];
        (None, (row, context.branch(None)))
    }));

    let has_usage = listed.iter().any(|(agent, _)| agent.is_some_and(|it| it.usage.is_some()));
    let limits = listed.iter().filter_map(|(agent, _)| limit_text((*agent)?));
    let bare = limits.map(|text| text.len() + 1).fold(BARE_DETAIL, usize::max);
    let mut rows = vec![HEADINGS.map(|heading| Cell::new(heading, DIM))];
    rows.extend(listed.into_iter().map(|(agent, (row, branch))| {
        let [name, id, kind, state, age, place, detail] = row;
        let [cost, context] = usage_texts(agent).map(|text| Cell::new(&text, ""));
        [name, id, kind, state, age, cost, context, place, branch, detail]
    }));
    if listing.terminals.iter().all(|terminal| terminal.git.is_none()) {
        leave_out(&mut rows, BRANCH);
    }
    if has_usage {
        make_room(&mut rows, &[DIRECTORY, BRANCH], LEAST_DETAIL.max(bare), look);
        make_room(&mut rows, &[CONTEXT, COST], bare, look);
    } else {
        [COST, CONTEXT].into_iter().for_each(|column| leave_out(&mut rows, column));
    }

    let mut lines = match rows.len() {
        1 => vec!["No terminals. Start one with st, or with st new claude.".into()],
        _ => lay_out(&rows, look),
    };
    let notes = notes(dirs, listing, look);
    lines.extend((!notes.is_empty()).then(String::new));
    lines.extend(notes.iter().map(|note| one_line(note)));
    lines
}

fn notes(dirs: &Dirs, listing: &Listing, look: Look) -> Vec<String> {
    let own = listing.terminals.iter().filter(|terminal| terminal.run_id.is_none());
    let unhooked = own.filter_map(|terminal| terminal.agent.as_ref()).filter(|agent| !agent.hooked);
    let hints: BTreeSet<String> = unhooked.filter_map(|agent| hook_hint(dirs, agent)).collect();
    let lost = (!listing.restorable.is_empty()).then(|| {
        "A reboot or a crash closed the lost terminals. st restore reopens them; st kill forgets one.".into()
    });
    let warnings = listing.terminals.iter().filter_map(|terminal| {
        let id = terminal.run_id.as_ref().or(terminal.budget_id.as_ref())?;
        let budget = listing.runs.iter().find(|run| run.id == *id)?.budget.as_ref()?;
        let warning = budget
            .warning
            .as_ref()
            .filter(|_| budget.ended.is_none() && budget.limit_reached.is_none())?;
        Some(format!(
            "{} is near its --max-{}; st limit {} shows and changes it.",
            terminal.name,
            warning.limit.name(),
            terminal.id
        ))
    });
    let subscriptions =
        listing.subscriptions.iter().map(|it| it.text(st_os::clock::wall(), &TimeZone::system()));
    subscriptions
        .flat_map(|text| look.sentence(&text))
        .chain(hints)
        .chain(warnings)
        .chain(lost)
        .chain(listing.notices.iter().cloned())
        .collect()
}

/// No hook runs before a folder is trusted, and some agents run none before their first prompt.
fn hook_hint(dirs: &Dirs, agent: &Agent) -> Option<String> {
    let kind: AgentKind = agent.kind.parse().ok()?;
    let (title, status) = (kind.title(), Installer::current(dirs).ok()?.status_of(kind));
    if !status.status.is_installed() {
        return Some(format!(
            "{title} has no hooks. Run st hooks install {kind}, then restart it."
        ));
    }
    if let Some(warning) = status.warnings.first() {
        return Some(format!("{title}'s hooks cannot run: {warning}"));
    }
    matches!(agent.state, State::Done | State::Failed).then(|| {
        format!("No hook has come from {title}, though they are installed. Restart it, or run st doctor.")
    })
}

impl Context {
    fn terminal(&self, terminal: &Terminal, runs: &[Run]) -> [Cell; 7] {
        let place = [self.name(&terminal.name), Cell::new(terminal.id.as_str(), DIM)];
        if let Some(agent) = &terminal.agent {
            return self.agent(place, agent, Some(&terminal.cwd));
        }
        let run = runs.iter().find(|run| Some(&run.id) == terminal.run_id.as_ref());
        let (state, age) = match terminal.exit_code {
            // Its exit code is then only that of the signal.
            Some(129..) if let Some(stop) = run.and_then(|run| run.stop.as_ref()) => {
                (Cell::new(&stop.status, DIM), age(self.now.since(stop.at)))
            }
            Some(code) => (Cell::new(&format!("exited {code}"), DIM), "-".into()),
            None => (Cell::new("running", ""), age(self.now.since(terminal.started))),
        };
        let [name, id] = place;
        let directory = self.directory(Some(&terminal.cwd));
        let command = match &terminal.run_id {
            Some(run) => format!("contained run {run}"),
            None => terminal.command.join(" "),
        };
        [
            name,
            id,
            Cell::new("-", ""),
            state,
            Cell::new(&age, ""),
            directory,
            Cell::new(&command, DIM),
        ]
    }

    fn agent(&self, [name, id]: [Cell; 2], agent: &Agent, cwd: Option<&str>) -> [Cell; 7] {
        let sgr = match agent.state {
            State::Waiting => "1;33",
            State::Failed => "1;31",
            State::Done => "32",
            State::Working => "36",
            State::Idle | State::Unknown => "",
        };
        let state = format!("{}{}", agent.state.name(), if agent.stale { "?" } else { "" });
        [
            name,
            id,
            Cell::new(&cut(&agent.kind, self.room), ""),
            Cell::new(&state, sgr),
            Cell::new(&age(self.now.since(agent.since)), ""),
            self.directory(cwd),
            Cell::new(&detail(agent), ""),
        ]
    }

    fn branch(&self, checkout: Option<&Checkout>) -> Cell {
        let Some(Checkout { branch, files, added, removed, .. }) = checkout else {
            return Cell::new("-", "");
        };
        let lines = if *files > 0 { format!(" +{added} -{removed}") } else { String::new() };
        Cell::new(&(cut(branch.as_deref().unwrap_or("(detached)"), self.room) + &lines), "")
    }

    fn name(&self, name: &str) -> Cell {
        Cell::new(&cut(name, self.room), "1")
    }

    fn directory(&self, cwd: Option<&str>) -> Cell {
        Cell::new(&directory_text(cwd.unwrap_or("-"), self.room), "")
    }
}

/// Within `room` columns. Keeps the end, which tells directories apart.
pub fn directory_text(path: &str, room: usize) -> String {
    let home = st_os::dirs::home().ok();
    let shown = match home.and_then(|home| Path::new(path).strip_prefix(home).ok()) {
        Some(below) if below.as_os_str().is_empty() => "~".into(),
        Some(below) => Path::new("~").join(below).display().to_string(),
        None => path.to_owned(),
    };
    let backwards = |text: &str| text.chars().rev().collect::<String>();
    backwards(&cut(&backwards(&shown), room))
}

/// An agent's cost, and how full its context is.
pub fn usage_texts(agent: Option<&Agent>) -> [String; 2] {
    let usage = agent.and_then(|agent| agent.usage.as_ref());
    [AgentUsage::cost_text, AgentUsage::context_text].map(|text| usage.map_or("-".into(), text))
}

/// What stands for the name of an agent in no st terminal.
pub fn whereabouts(other: &Elsewhere) -> String {
    other.pane.as_ref().map_or("(elsewhere)".into(), |pane| format!("(tmux {})", pane.id))
}

fn limit_text(agent: &Agent) -> Option<String> {
    let usage = agent.usage.as_ref().filter(|usage| usage.limit.is_some())?;
    usage.limit_text(st_os::clock::wall(), &TimeZone::system())
}

pub fn detail(agent: &Agent) -> String {
    let mut parts = Vec::new();
    if let Some(prompt) = &agent.prompt {
        let what = match prompt.kind {
            PromptKind::Permission => prompt.tool.as_deref().unwrap_or("permission"),
            PromptKind::Question => "question",
            PromptKind::Plan => "plan",
            PromptKind::Limit => "limit",
        };
        let cut = if prompt.cut { " (cut short)" } else { "" };
        parts.push(prompt.detail.as_ref().map_or(what.into(), |it| format!("{what}{cut}: {it}")));
    }
    if agent.prompts.len() > 1 {
        parts.insert(0, format!("1 of {}", agent.prompts.len()));
    }
    parts.extend(limit_text(agent).iter().chain(&agent.error).chain(&agent.error_message).cloned());
    if agent.stale {
        parts.push("may be out of date".into());
    }
    parts.extend(agent.subagents.iter().map(|subagent| {
        let kind = subagent.kind.as_deref().unwrap_or("subagent");
        subagent.description.as_ref().map_or(kind.into(), |it| format!("{kind}: {it}"))
    }));
    if agent.background > 0 {
        parts.push(format!("{} in the background", agent.background));
    }
    if !agent.tasks.is_empty() {
        let done = agent.tasks.iter().filter(|task| task.done).count();
        parts.push(format!("{done} of {} tasks", agent.tasks.len()));
    }
    parts.extend(agent.last_reply.clone().filter(|_| agent.state == State::Done));
    parts.join(" · ")
}

pub fn age(span: Duration) -> String {
    match span.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86_400 => format!("{}h{:02}", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d", seconds / 86_400),
    }
}
